"""False findings and the intervals' coverage, where only something other than the label acts.

Usage: python benchmarks/studies.py [RUNS [DESIGN ...]]

Each run evaluates the classifier that `analyze` uses, with five folds. Without an effect its true
balanced error is that of chance, which the interval should cover.
"""

import sys

import numpy as np
from designs import DESIGNS

from widelda import FlexibleLDA, evaluate


def run(design, rng):
    X, y, options = design(rng, 0)
    result = evaluate(FlexibleLDA(), X, y, cv=5, **options)
    low, high = result.balanced_interval
    return (
        result.verdict in ("predictive", "different"),
        (result.features["fdr"] <= 0.05).any(),
        result.balanced_error,
        result.balanced_chance_error,
        low <= result.balanced_chance_error <= high,
    )


def main():
    runs, names = int(sys.argv[1]) if len(sys.argv) > 1 else 200, sys.argv[2:]
    print("| Design | Findings | Runs with a discovery | Balanced error | Chance | Coverage |")
    for design in DESIGNS:
        if not names or design.__name__ in names:
            means = np.mean([run(design, rng) for rng in np.random.default_rng(7).spawn(runs)], 0)
            print(f"| {design.__name__} |", *(f"{mean:.1%} |" for mean in means), flush=True)


if __name__ == "__main__":
    main()
