"""Each class's error under LDA, from the squared Mahalanobis distances between Gaussian classes.

Training on n_k samples a class in d dimensions costs twice (Deev; Raudys). Each mean is off by a
squared distance d / n_k, and the covariance leaves a share k = 1 − d / m of the precision.
"""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

_INTEGRATION_POINTS = 2**13  # over all classes: errors to about two decimals, in milliseconds


def known_errors(squares: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Sizes × K errors with the true statistics, from squared distances (sizes × K × K)."""
    return _errors(squares, priors, np.zeros(squares.shape[:2]), np.ones(len(squares)))


def trained_errors(
    squares: np.ndarray, priors: np.ndarray, sizes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The same, with statistics estimated from `counts` samples in `sizes` dimensions."""
    return _errors(
        squares, priors, sizes[:, None] / counts, 1 - sizes / (counts.sum() - len(counts))
    )


def squared_distances(between: np.ndarray) -> np.ndarray:
    """Squared distances between the class means, from their inner products (... × K × K)."""
    lengths = np.einsum("...kk->...k", between)
    return np.maximum(lengths[..., None] + lengths[..., None, :] - 2 * between, 0)


def symmetric_root(matrices: np.ndarray) -> np.ndarray:
    """The semi-definite square root, which does not depend on the signs of eigenvectors."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.sqrt(values.clip(0))[..., None, :]) @ vectors.mT


def _errors(
    squares: np.ndarray, priors: np.ndarray, noise: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """A sample of class i has Gaussian scores, with mean `expected[:, i]`."""
    expected = precision[:, None, None] * np.log(priors) - (squares + noise[:, None]) / 2
    n_classes = len(priors)
    if n_classes == 2:
        deficit = expected[:, [0, 1], [1, 0]] - expected[:, [0, 1], [0, 1]]
        spread = np.sqrt((squares[:, 0, 1] + noise.sum(axis=1)) / precision)
        # Classes that coincide leave the choice to the priors, and infinitely far ones none.
        return ndtr(deficit / spread.clip(1e-150, 1e150)[:, None])
    identity = np.eye(n_classes)
    centring = identity - 1 / n_classes
    covariance = centring @ (noise[:, None] * identity - squares / 2) @ centring
    deviations = symmetric_root(covariance / precision[:, None, None]) @ _normal_points(n_classes)
    lead = np.einsum("lkk->lk", expected)[:, :, None] - expected
    errors = np.empty(noise.shape)
    for own in range(n_classes):
        rivals = (deviations - lead[:, own, :, None]).max(axis=1)
        errors[:, own] = (rivals > deviations[:, own]).mean(axis=1)
    return errors


@cache
def _normal_points(n_classes: int) -> np.ndarray:
    """Evenly spread standard normal points, K × points: always the same, so curves are smooth."""
    from scipy.stats import qmc

    exponent = max(6, int(np.log2(_INTEGRATION_POINTS / n_classes)))
    return ndtri(qmc.Sobol(n_classes, rng=0).random_base2(exponent).T.clip(1e-12))
