"""How often `compare`'s paired intervals cover the true differences, and how long it takes.

    python benchmarks/comparison.py [STUDIES] [own]
    python benchmarks/comparison.py speed

The truth is the difference between the models fitted to all samples, on 3,000 new ones. By default
the models are quick ones, from near twins to an unstable tree; `own` uses those of `compare`.
"""

import sys
import time

import numpy as np
from interval_coverage import study
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from timing import classes, report

from widelda import PenalizedLDA, compare
from widelda.core.validation import check_matrix, check_training
from widelda.evaluation.fitting import fit_copy

QUICK = [
    PenalizedLDA(0.5),
    PenalizedLDA(0.95),
    KNeighborsClassifier(),
    DecisionTreeClassifier(max_depth=2),
]


def true_figures(model, X, y, groups, new_X, new_y):
    fitted = fit_copy(model, check_training(None, X, y, groups=groups), X, 0)
    new_X = check_matrix(new_X) if hasattr(model, "fit_study") else new_X
    scores = getattr(fitted, "predict_proba", None) or fitted.decision_function
    return np.mean(fitted.predict(new_X) != new_y), roc_auc_score(new_y, scores(new_X)[:, 1])


def coverage(models, rng, n, group_size, n_studies):
    covered = []
    for shift in np.resize([0, 0.35, 0.6, 0.9, 1.3], n_studies):
        X, y, groups = study(rng, n, shift, group_size)
        result = compare(X, y, models, groups="none" if groups is None else groups)
        new = study(rng, 3000, shift, 1)[:2]
        truths = np.array([true_figures(m, X, y, groups, *new) for m in result.estimators.values()])
        lows, highs = (
            result.table[[f"difference_{end}", f"auc_difference_{end}"]].to_numpy()[1:]
            for end in ("low", "high")
        )
        covered.append((lows <= (gaps := truths[1:] - truths[0])) & (gaps <= highs))
    name = f"{n} samples" + (f" in groups of {group_size}" if group_size > 1 else "")
    for figure, shares in zip(("error", "AUC"), 100 * np.mean(covered, axis=0).T, strict=True):
        each = ", ".join(f"{share:.0f}" for share in shares)
        report(
            f"coverage, {figure}, {name} (by model: {each})", shares.mean(), at_least=90, unit="%"
        )


def speed():
    """Each model's share of the work at 200 × 20,000, as a multiple of widelda's."""
    ends = {}
    start = time.process_time()
    compare(
        *classes(200, 20_000),
        progress=lambda text: ends.update({text.split(":")[0]: time.process_time()}),
    )
    seconds = np.diff([start, *ends.values()])
    for name, own in zip([*ends, "all four"], [*seconds, seconds.sum()], strict=True):
        report(f"{name}, against widelda's folds", own / seconds[0])


def main(n_studies="100", own=None):
    if n_studies == "speed":
        return speed()
    rng = np.random.default_rng(0)
    for n, group_size in (40, 1), (100, 1), (300, 1), (120, 3):
        coverage(None if own else QUICK, rng, n, group_size, int(n_studies))


if __name__ == "__main__":
    main(*sys.argv[1:])
