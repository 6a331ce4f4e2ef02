"""From solved directions to a linear rule and its discriminant axes."""

from dataclasses import dataclass

import numpy as np

from widelda.core.moments import ClassMoments


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Class k scores (x − centre)'directions[:, k] + intercepts[k], before the priors.

    `axes` (p × q) are the discriminant axes about `axes_centre`, best first, and `shares`
    the share of the separation that each explains.
    """

    centre: np.ndarray
    directions: np.ndarray
    intercepts: np.ndarray
    axes_centre: np.ndarray
    axes: np.ndarray
    shares: np.ndarray


def canonical_axes(between: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve the between-against-within eigenproblem in the K-dimensional span of the means.

    `between` is M·S⁻¹·M' and `weights` are the classes' counts or priors. Returns the K − 1
    eigenvalues, largest first, and the K × (K − 1) mixing for which A = S⁻¹M' @ mixing has
    A'SA = I. An axis with nothing to separate is 0. Each axis points away from the first class
    that it moves, so signs do not depend on rounding.
    """
    weighted = _weighted(_weighted(between + between.T, weights).T, weights)
    values, vectors = np.linalg.eigh(weighted / 2)
    return _mixing(values[:0:-1], vectors[:, :0:-1], weights)


def _canonical_axes_of_many(
    means: np.ndarray, directions: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first p of those axes where classes far outnumber features, with nothing K × K."""
    left, right = _weighted(means, weights), _weighted(directions.T, weights)
    span = np.linalg.qr(np.hstack([left, right]))[0]
    between = (span.T @ left) @ (right.T @ span)
    values, vectors = np.linalg.eigh((between + between.T) / 2)
    leading = slice(-1, -1 - len(directions), -1)
    return _mixing(values[leading], span @ vectors[:, leading], weights)


def _weighted(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(weights)[:, None] * (rows - weights @ rows / weights.sum())


def _mixing(
    values: np.ndarray, vectors: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    values = np.where(values > 1e-12 * abs(values[0]), values, 0.0)
    first_moved = np.argmax(np.abs(vectors) > 1e-3, axis=0)
    signs = -np.sign(vectors[first_moved, np.arange(len(values))])
    lengths = np.divide(signs, np.sqrt(values), out=np.zeros_like(values), where=values > 0)
    mixing = np.sqrt(weights)[:, None] * vectors * lengths
    return values, mixing - np.outer(weights / weights.sum(), mixing.sum(axis=0))


def discriminant(
    moments: ClassMoments,
    directions: np.ndarray,
    priors: np.ndarray,
    *,
    offsets: np.ndarray | float = 0.0,
    inverse_temperature: float = 1.0,
    rank: int | None = None,
) -> Discriminant:
    """The Gaussian rule for directions S⁻¹M', on its first `rank` axes if that is given."""
    means = moments.centred_means
    lengths = np.einsum("kj,jk->k", means, directions)
    if len(means) > 2 * len(directions):
        values, mixing = _canonical_axes_of_many(means, directions, priors)
    else:
        values, mixing = canonical_axes(means @ directions, priors)
    n_axes = min(len(values), len(directions))
    shares = values / values.sum() if values.any() else np.full(len(values), 1 / n_axes)
    axes = directions @ mixing[:, : min(n_axes, rank or n_axes)]
    centre = moments.centre
    axes_centre = centre + priors @ means
    if axes.shape[1] < n_axes:
        centroids = (means - priors @ means) @ axes
        centre, directions, lengths = axes_centre, axes @ centroids.T, (centroids**2).sum(axis=1)
    intercepts = inverse_temperature * (offsets - lengths / 2)
    return Discriminant(
        centre,
        inverse_temperature * directions,
        intercepts,
        axes_centre,
        axes,
        shares[: axes.shape[1]],
    )
