"""False findings and the intervals' coverage, where only something other than the label acts.

Usage: python benchmarks/studies.py [RUNS [DESIGN ...]]

Each run evaluates the classifier that `analyze` uses, with five folds. Without an effect its true
balanced error is that of chance, which the interval should cover. Plain cross-validation gets the
same samples, and finds something if its held-out scores separate the classes (p ≤ 0.05).
"""

import sys

import numpy as np
from designs import DESIGNS
from scipy.stats import mannwhitneyu
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widelda import FlexibleLDA, evaluate

HEADINGS = (
    "Plain cross-validation",
    "Findings",
    "Discoveries",
    "Balanced error",
    "Chance",
    "Coverage",
)


def plain_finding(X, y):
    model = make_pipeline(
        SimpleImputer(keep_empty_features=True), StandardScaler(), RidgeClassifier(X.shape[1])
    )
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_predict(model, X, y == 0, cv=folds, method="decision_function")
    return mannwhitneyu(scores[y == 0], scores[y != 0], alternative="greater").pvalue <= 0.05


def run(design, rng):
    X, y, options = design(rng, 0)
    result = evaluate(FlexibleLDA(), X, y, cv=5, **options)
    low, high = result.balanced_interval
    return (
        plain_finding(X, y),
        result.verdict in ("predictive", "different"),
        (result.features["fdr"] <= 0.05).any(),
        result.balanced_error,
        result.balanced_chance_error,
        low <= result.balanced_chance_error <= high,
    )


def main():
    runs, names = int(sys.argv[1]) if len(sys.argv) > 1 else 200, sys.argv[2:]
    print("| Design |", *(f"{heading} |" for heading in HEADINGS))
    for design in DESIGNS:
        if not names or design.__name__ in names:
            means = np.mean([run(design, rng) for rng in np.random.default_rng(7).spawn(runs)], 0)
            print(f"| {design.__name__} |", *(f"{mean:.1%} |" for mean in means), flush=True)


if __name__ == "__main__":
    main()
