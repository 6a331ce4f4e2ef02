"""The error of QDA between two Gaussian classes whose means and covariances are known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from widelda.theory.known_statistics import (
    above_rounding,
    checked_pair,
    checked_projection,
    checked_statistics,
)

_CERTAIN = 25  # standard deviations: a quadratic form goes further once in 10⁸ at most
# The trapezoid rule in log t errs by about exp(−2π·angle / step), and the ends by less.
_ANGLE, _LOG_STEP, _LOG_RANGE = 0.1, 0.02, (-30, 50)


def quadratic_error(
    mean_difference: ArrayLike,
    covariance_0: ArrayLike,
    covariance_1: ArrayLike,
    projection: ArrayLike | None = None,
    *,
    priors: ArrayLike = (0.5, 0.5),
    per_class: bool = False,
) -> Any:
    """The error of QDA after one given projection P, or with none the Bayes error.

    The log ratio of the two densities is a quadratic form in normal variables, so each class's
    error is one integral of its characteristic function.

    Parameters
    ----------
    mean_difference : array of shape (p,)
        The mean of class 0 minus that of class 1.
    covariance_0, covariance_1 : arrays of shape (p, p)
        Each class's covariance. They may be singular.
    projection : array of shape (d, p), default=None
        P. By default, all the features are used.
    priors : pair of floats, default=(0.5, 0.5)
        The classes' shares among new samples.
    per_class : bool, default=False
        Return the two classes' errors, and not their prior-weighted mean.

    Returns
    -------
    float, or array of shape (2,)

    See Also
    --------
    projected_error : The same for LDA, where the classes share one covariance.

    References
    ----------
    Imhof (1961), for the distribution of a quadratic form in normal variables.

    Examples
    --------
    >>> round(quadratic_error(np.zeros(5), np.eye(5), 9 * np.eye(5)), 4)
    0.0515
    >>> round(quadratic_error(np.zeros(5), np.eye(5), 9 * np.eye(5), np.eye(2, 5)), 4)
    0.1623
    """
    mean, first = checked_statistics(mean_difference, covariance_0)
    second = checked_statistics(mean_difference, covariance_1)[1]
    shares = checked_pair("priors", priors)
    shares = shares / shares.sum()
    if projection is not None:
        P = checked_projection(projection, len(mean))
        mean, first, second = P @ mean, P @ first @ P.T, P @ second @ P.T
    errors = np.zeros(2)
    if (diagonal := _diagonalised(mean, first, second)) is not None:
        (shift, ratios), log_odds = diagonal, np.log(shares[0] / shares[1])
        if (abs(ratios - 1) < 1e-9).all() and shift @ shift < 1e-18:
            # Classes that coincide leave the choice to the priors, so the rarer is always missed.
            errors[1 if log_odds >= 0 else 0] = 1
        else:
            errors[0] = _class_error(shift, ratios, log_odds)
            errors[1] = _class_error(shift / np.sqrt(ratios), 1 / ratios, -log_odds)
    return errors if per_class else float(errors @ shares)


def _diagonalised(
    mean: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The mean difference and class 1's variances, on axes where class 0 is standard normal.

    None where the classes lie in different subspaces, and so are never confused.
    """
    total = first + second + np.outer(mean, mean)
    scales = np.sqrt(np.where(np.diagonal(total) > 0, np.diagonal(total), 1))
    values, vectors = eigh(total / np.outer(scales, scales))
    kept = above_rounding(values)
    sphering = vectors[:, kept] / np.sqrt(values[kept]) / scales[:, None]
    first, second = sphering.T @ first @ sphering, sphering.T @ second @ sphering
    if not kept.any():
        return np.zeros(0), np.ones(0)
    if min(np.linalg.eigvalsh(first)[0], np.linalg.eigvalsh(second)[0]) < 1e-12:
        return None
    ratios, axes = eigh(second, first)
    return mean @ sphering @ axes, ratios


def _class_error(shift: np.ndarray, other: np.ndarray, log_odds: float) -> float:
    """The error of a standard normal class, against one with this mean and `other` variances."""
    c = log_odds + np.sum(shift**2 / other + np.log(other)) / 2
    return _chance_negative((1 / other - 1) / 2, shift / other, c)


def _chance_negative(a: np.ndarray, b: np.ndarray, c: float) -> float:
    """P(Q < 0) for Q = Σ (a·z² + b·z) + c, with independent standard normal z.

    With φ the characteristic function of Q, it is 1/2 − ∫ Im φ(t) dt / (π·t) over t > 0. That
    oscillates and may fade slowly, so t runs along a ray at an angle θ, where it fades fast.
    """
    spread = np.sqrt(2 * a @ a + b @ b)
    if abs(mean := c + a.sum()) >= _CERTAIN * spread:
        return float(mean < 0)
    t = np.exp(np.arange(*_LOG_RANGE, _LOG_STEP) + 1j * _ANGLE * np.array([[1], [-1]])) / spread
    logs = 1j * c * t
    for square, linear in zip(a, b, strict=True):
        logs -= (np.log(shrunk := 1 - 2j * square * t) + (linear * t) ** 2 / shrunk) / 2
    logs[np.minimum.accumulate(logs.real, axis=1) < _LOG_RANGE[0]] = -np.inf
    side = np.argmin(logs.real.max(axis=1))  # on the other side, φ may grow
    integral = np.exp(logs[side]).imag.sum() * _LOG_STEP + _ANGLE * (1 - 2 * side)
    return float(np.clip(0.5 - integral / np.pi, 0, 1))
