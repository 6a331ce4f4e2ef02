"""How often `compare`'s paired intervals cover the true differences, and how long it takes.

    python benchmarks/comparison.py [STUDIES] [own]
    python benchmarks/comparison.py speed

The truth is the difference between the models fitted to all samples, on 3,000 new ones. By default
four quick rules stand in for them, from near twins to an unstable one; `own` runs `compare` itself.
"""

import sys
import time

import numpy as np
from interval_coverage import study
from sklearn.metrics import roc_auc_score
from timing import classes, report

from widelda import compare
from widelda.evaluation.differences import auc_difference, error_difference
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.learners import seeded_copy
from widelda.planning.folds import decide_folds
from widelda.study.inputs import check_matrix, check_training


def quick_scores(X, y, new):
    """Rules × new samples: ridge, centroids, centroids on three features, and five neighbours."""
    X, new, signs = X - X.mean(axis=0), new - X.mean(axis=0), 2 * y - 1
    pulls = signs @ X / len(X)
    ridge = np.linalg.solve(X.T @ X / len(X) + np.eye(len(pulls)), pulls)
    few = pulls * (abs(pulls) >= np.sort(abs(pulls))[-3])
    nearest = np.argpartition((X**2).sum(axis=1) - 2 * new @ X.T, 5)[:, :5]
    return np.array([new @ ridge, new @ pulls, new @ few, signs[nearest].sum(axis=1)])


def quick(X, y, groups, new):
    """Each rule's held-out predictions on `compare`'s folds, and its final scores for `new`."""
    splits = decide_folds(check_training(None, X, y, groups=groups), {}, None, 0, groups)[0]
    rows = np.concatenate([test for _, test in splits])
    folds = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    held_out = []
    for own in np.hstack([quick_scores(X[train], y[train], X[test]) for train, test in splits]):
        predicted, scores = (own > 0).astype(int), np.c_[-own, own]
        held_out.append(HeldOut(y, groups, rows, folds, predicted, predicted, scores, scores))
    return held_out, quick_scores(X, y, new)


def own(X, y, groups, new):
    result = compare(X, y, groups="none" if groups is None else groups)
    training, scores = check_training(None, X, y, groups=groups), []
    for model in result.estimators.values():
        found = seeded_copy(model, 0).fit_study(training).decision_function(check_matrix(new))
        scores.append(found if found.ndim == 1 else found[:, 1] - found[:, 0])
    return list(result.held_out.values()), scores


def coverage(models, rng, n, group_size, n_studies):
    covered = []
    for shift in np.resize([0, 0.35, 0.6, 0.9, 1.3], n_studies):
        new, labels, _ = study(rng, 3000, shift, 1)
        (first, *others), scores = models(*study(rng, n, shift, group_size), new)
        truths = np.array([[np.mean((s > 0) != labels), roc_auc_score(labels, s)] for s in scores])
        ends = np.array(
            [
                [f(each, first).interval for f in (error_difference, auc_difference)]
                for each in others
            ]
        )
        gaps = truths[1:] - truths[0]
        covered.append((ends[..., 0] <= gaps) & (gaps <= ends[..., 1]))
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
    for name, spent in zip([*ends, "all four"], [*seconds, seconds.sum()], strict=True):
        report(f"{name}, against widelda's folds", spent / seconds[0])


def main(n_studies="200", which=None):
    if n_studies == "speed":
        return speed()
    rng = np.random.default_rng(0)
    for n, group_size in (40, 1), (100, 1), (300, 1), (120, 3):
        coverage(own if which else quick, rng, n, group_size, int(n_studies))


if __name__ == "__main__":
    main(*sys.argv[1:])
