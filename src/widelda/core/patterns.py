"""Activation patterns (Haufe et al., 2014): A = Σ·W·(W'ΣW)⁺, for weights W and covariance Σ of X.

A column of A regresses every feature on one score. So a feature that only cancels noise, and has
a large weight, has no pattern.
"""

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.moments import ClassMoments

_RANK_TOLERANCE = 1e-6  # K scores span K − 1 dimensions, and the last is float32 rounding


def patterns_of_values(X: Blocks, weights: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """In the shape of `coef` (scores × p), from two products with the samples."""
    if len(coef) > coef.shape[1]:  # no more scores than features can be independent
        turn, coef = np.linalg.qr(coef)
        return turn @ patterns_of_values(X, weights, coef)
    scores = X.product(coef.T).astype(np.float64)
    scores -= weights @ scores / weights.sum()
    weighted = scores * weights[:, None]
    return _regressed(X.transposed_product(weighted.astype(coef.dtype)), weighted.T @ scores, coef)


def patterns_of_moments(moments: ClassMoments, coef: np.ndarray) -> np.ndarray:
    """The same from the full scatter matrix, without the samples."""
    if len(coef) > coef.shape[1]:
        turn, coef = np.linalg.qr(coef)
        return turn @ patterns_of_moments(moments, coef)
    means = moments.centred_means
    cross = moments.scatter @ coef.T + (means.T * moments.counts) @ (means @ coef.T)
    return _regressed(cross, coef @ cross, coef)


def _regressed(cross: np.ndarray, squares: np.ndarray, coef: np.ndarray) -> np.ndarray:
    return (np.linalg.pinv(squares, _RANK_TOLERANCE, hermitian=True) @ cross.T).astype(coef.dtype)
