"""95% intervals for the error of the model fitted to all samples, from cross-validated mistakes."""

import numpy as np

Z_95 = 1.959963984540054  # the normal quantile for 95%
# Folds share training samples, so their mistakes are not independent, and the final model is
# not quite any fold's model. Wilson's interval is stretched by this much to cover both.
FOLD_STRETCH = 1.3  # benchmarks/interval_coverage.py measures the coverage
# The weight, in groups, of the prior that a group's samples all err together. In the study of
# tests/evaluation/test_safeguards.py, coverage is 72% without it, and 99% for any from 2 to 20.
_PRIOR_GROUPS = 5


def wilson(rate: float, n: float) -> tuple[float, float]:
    """Wilson's score interval for a rate seen in n independent trials."""
    centre = (rate + Z_95**2 / (2 * n)) / (1 + Z_95**2 / n)
    half = Z_95 * np.sqrt(rate * (1 - rate) / n + Z_95**2 / (4 * n**2)) / (1 + Z_95**2 / n)
    return float(centre - half), float(centre + half)


def error_interval(
    mistakes: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None,
    stretch: float = FOLD_STRETCH,
) -> tuple[float, float]:
    """The interval for `weights @ mistakes`, where the weights sum to 1.

    `mistakes` holds each sample's share of wrong predictions, so repeats add no samples.
    `stretch` is 1 for the mistakes of one fixed model on new samples.
    """
    rate = float(np.clip(weights @ mistakes, 0, 1))
    low, high = wilson(rate, effective_size(mistakes, weights, groups))
    return max(0.0, rate - stretch * (rate - low)), min(1.0, rate + stretch * (high - rate))


def effective_size(mistakes: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> float:
    """Kish's effective sample size, reduced by how far a group's samples err together."""
    alone = weights @ weights
    if groups is None:
        return float(1 / alone)
    together = (np.bincount(groups, weights) ** 2).sum()
    if together <= alone * (1 + 1e-9):
        return float(1 / alone)
    deviations = weights * (mistakes - weights @ mistakes)
    own = deviations @ deviations
    pairs = (np.bincount(groups, deviations) ** 2).sum() - own
    correlation = np.clip(pairs / (together - alone) / (own / alone), 0, 1) if own > 0 else 1.0
    # Few groups, or few mistakes, say little about the correlation: then assume the worst.
    rate = weights @ mistakes
    evidence = 4 * rate * (1 - rate) / together
    correlation = (evidence * correlation + _PRIOR_GROUPS) / (evidence + _PRIOR_GROUPS)
    return float(1 / (alone + correlation * (together - alone)))
