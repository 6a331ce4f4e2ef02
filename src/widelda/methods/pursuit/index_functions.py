"""The indices as functions of projected samples Z (n × q), with their gradients in Z."""

import numpy as np

from widelda.core.labels import Labels
from widelda.core.moments import reciprocal


def scatters(Z: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The between-class and within-class scatter of Z, or of each Z in a stack."""
    means = labels.averaging @ Z
    residuals = Z - means[..., labels.codes, :]
    means -= (labels.shares @ means)[..., None, :]
    return means.mT * labels.counts @ means, residuals.mT * labels.weights @ residuals


def determinant_index(between: np.ndarray, within: np.ndarray) -> np.ndarray:
    """1 − |within| / |within + between|, and 0 where the denominator is 0."""
    total = between + within
    squares = np.einsum("...jj->...j", total)
    lengths = np.sqrt(np.where(squares > 0, squares, 1.0))
    units = lengths[..., :, None] * lengths[..., None, :]
    values, vectors = np.linalg.eigh(total / units)
    regular = values[..., 0] > 1e-13
    sphering = vectors / np.sqrt(np.where(regular[..., None], values, 1.0))[..., None, :]
    unexplained = np.linalg.det(sphering.mT @ (within / units) @ sphering)
    return np.where(regular, 1 - unexplained.clip(0, 1), 0.0)


def pda(Z: np.ndarray, labels: Labels, shrinkage: float) -> tuple[float, np.ndarray]:
    """Lee and Cook's index, for the Z of an orthonormal frame."""
    means = (labels.averaging @ Z)[labels.codes]
    residuals, centred = Z - means, Z - Z.mean(axis=0)
    ridge = max(len(Z) * shrinkage, 1e-14 * np.vdot(centred, centred)) * np.eye(Z.shape[1])
    within = (1 - shrinkage) * residuals.T @ residuals + ridge
    total = (1 - shrinkage) * centred.T @ centred + ridge
    ratio = np.linalg.det(np.linalg.solve(total, within))
    slope = centred @ np.linalg.inv(total) - residuals @ np.linalg.inv(within)
    return 1 - ratio, 2 * (1 - shrinkage) * ratio * slope


def lr(Z: np.ndarray, labels: Labels, r: float, rounding: float = 0.0) -> tuple[float, np.ndarray]:
    """The ratio of the L_r norms of the between-class and within-class deviations.

    `rounding` rounds off the corner of |x| at 0, over that share of the deviations' size.
    """
    Z = Z - Z[0]
    size = np.abs(Z).max() or 1.0  # keeps high powers in range
    means = labels.averaging @ Z / size
    residuals, means = Z / size - means[labels.codes], means - labels.shares @ means
    between, pull_between = _power_sum(means, labels.counts, r, rounding)
    within, pull_within = _power_sum(residuals, labels.weights, r, rounding)
    if not (between > 0 and within > 0):
        return (np.inf if between > 0 else 0.0), np.zeros_like(Z)
    value = (between / within) ** (1 / r)
    pull_between -= labels.shares @ pull_between
    per_class = pull_between / between + labels.averaging @ pull_within / within
    return value, value / size * (per_class[labels.codes] - pull_within / within)


def holes(Z: np.ndarray) -> tuple[float, np.ndarray]:
    """High where few samples lie near the origin."""
    nearness = np.exp(-np.einsum("ij,ij->i", Z, Z) / 2)
    ceiling = -np.expm1(-Z.shape[1] / 2)
    return (1 - nearness.mean()) / ceiling, nearness[:, None] * Z / (len(Z) * ceiling)


def central_mass(Z: np.ndarray) -> tuple[float, np.ndarray]:
    value, gradient = holes(Z)
    return 1 - value, -gradient


def check_power(r: object) -> float:
    if isinstance(r, bool) or not isinstance(r, int | float | np.number) or not 1 <= r < np.inf:
        raise ValueError(f"r must be a number of at least 1, not {r!r}.")
    return float(r)


def _power_sum(
    rows: np.ndarray, weights: np.ndarray, r: float, rounding: float
) -> tuple[float, np.ndarray]:
    """Σ weight·|x|^r, and its slope in each x over r·weight."""
    squares = rows**2
    share = rounding**2 / (weights.sum() * rows.shape[1])
    squares += share * (weights @ squares).sum()
    powers = squares ** (r / 2)
    slopes = powers * reciprocal(squares)
    return float((weights @ powers).sum()), rows * (slopes + share * (weights @ slopes).sum())
