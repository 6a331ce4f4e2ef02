"""Which covariance a projected classifier uses. The fit and its forecast both read it here.

With m = n − K, the projected covariance is singular beyond d = m, and plain LDA is no better than
a guess near that size. So from d = m − 1 a ridge holds the effective dimension to m / 2.
"""

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.core.spectrum import unbiased_trace
from widelda.study.copies import copy_codes
from widelda.theory.ridge import ridge_for_size

ROUNDING = 1e-14  # of the total scatter: eigenvalues below this are rounding error


def independent_residuals(X: Blocks, labels: Labels) -> float:
    """m, less the rows that copy another: they add nothing to the scatter's rank."""
    if (copies := copy_codes(X, labels)) is None:
        return labels.degrees_of_freedom
    repeats = len(copies) - len(np.unique(copies * labels.n_classes + labels.codes))
    return max(labels.degrees_of_freedom - repeats, 1.0)


def smallest_class_df(X: Blocks, labels: Labels) -> float:
    """The same for the class with the fewest distinct samples, which limits plain QDA."""
    if (copies := copy_codes(X, labels)) is None:
        return float(labels.counts.min() - 1)
    distinct = np.unique(copies * labels.n_classes + labels.codes)
    return float(np.bincount(distinct % labels.n_classes).min() - 1)


def is_saturated(sizes: np.ndarray | int, residual_df: float) -> np.ndarray:
    """Whether this many independent residuals are too few for plain LDA at these sizes."""
    return np.asarray(sizes) >= residual_df - 1


def ridge_floor(trace: np.ndarray | float) -> np.ndarray:
    """The least ridge. It keeps a noiseless direction that separates the classes, and uses it."""
    return np.where(np.asarray(trace) > 0, ROUNDING * trace, 1.0)


def saturated_ridge(eigenvalues: np.ndarray, residual_df: float) -> tuple[float, float]:
    """The ridge on a scatter matrix with these eigenvalues, and the dimensions that it leaves."""
    positive = eigenvalues[eigenvalues > ROUNDING * eigenvalues.sum()]
    ridge = ridge_for_size(positive, np.array([residual_df / 2]))[0]
    return float(ridge), min(len(positive), residual_df / 2)


def noise_trace(dimensions: np.ndarray, labels: Labels) -> np.ndarray:
    """tr(S⁻¹C) for a rule in this many effective dimensions. Half of it over n_k is added to
    class k's score, because a small class's noisy mean looks further from every new sample."""
    m = labels.degrees_of_freedom
    return unbiased_trace(m * dimensions, np.array(1 / m), labels)
