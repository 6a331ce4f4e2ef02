"""How often `evaluate`'s interval covers the fitted model's true error, and its test errs on noise.

    python benchmarks/interval_coverage.py [STUDIES] [wide]

By default the model is PenalizedLDA(0.5), which is quick; `wide` uses WideLDA.
"""

import sys

import numpy as np
from sklearn.base import clone
from timing import report

from widelda import PenalizedLDA, WideLDA, evaluate
from widelda.inference.intervals import wilson
from widelda.inference.permutation import permutation_test
from widelda.study.inputs import check_training

P = 100


def study(rng, n, shift, group_size):
    """Two classes that differ in 8 features. Half of a grouped sample's variance is its group's."""
    groups = np.arange(n) // group_size
    X = rng.normal(size=(n, P))
    if group_size > 1:
        X = (X + rng.normal(size=(groups[-1] + 1, P))[groups]) / np.sqrt(2)
    X[:, :8] += shift * (groups % 2)[:, None]
    return X, groups % 2, groups if group_size > 1 else None


def coverage(model, rng, n, group_size, n_studies):
    covered, widths = [], []
    for shift in np.resize([0, 0.35, 0.6, 0.9, 1.3], n_studies):
        X, y, groups = study(rng, n, shift, group_size)
        result = evaluate(model, X, y, groups=groups)
        truth = 1 - clone(model).fit(X, y, groups=groups).score(*study(rng, 5000, shift, 1)[:2])
        covered.append(result.interval[0] <= truth <= result.interval[1])
        widths.append(np.ptp(result.interval) / np.ptp(wilson(result.error, n)))
    name = f"{n} samples" + (f" in groups of {group_size}" if group_size > 1 else "")
    report(f"coverage, {name}", 100 * np.mean(covered), at_least=90, unit="%")
    if group_size == 1:
        report(f"greatest width against Wilson's, {name}", max(widths), at_most=1.5)


def false_alarms(rng, group_size, n_studies=1000):
    alarms = 0
    for _ in range(n_studies):
        X, y, groups = study(rng, 48, 0, group_size)
        alarms += permutation_test(check_training(None, X, y, groups=groups), rng).p_value <= 0.05
    report(f"p ≤ 0.05 on noise, groups of {group_size}", 100 * alarms / n_studies, unit="%")


def main(n_studies=200, wide=None):
    rng = np.random.default_rng(0)
    for group_size in (1, 3):
        for n in (30, 90, 300):
            coverage(WideLDA() if wide else PenalizedLDA(0.5), rng, n, group_size, int(n_studies))
        false_alarms(rng, group_size)


if __name__ == "__main__":
    main(*sys.argv[1:])
