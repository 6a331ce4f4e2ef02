"""The penalty Ω of the covariance (1 − λ)·Ĉ + λ·Ω, as a whitening of the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from widelda.core.moments import VARIANCE_FLOOR, ClassMoments, reciprocal

# A singular Ω gets this share of its mean diagonal added, so that it has an inverse.
_SINGULAR_FLOOR = 1e-7


@dataclass(frozen=True, eq=False)
class Penalty:
    """Ω = size · shape.

    `kind` is "diagonal" (within-class variances), "total" (total variances), "unit" (I),
    "identity" (I, sized to Ĉ's trace), "smooth" (`matrix`, sized likewise) or "matrix" (as given).
    """

    kind: str
    matrix: Any = None
    solve: Any = None  # applies the inverse of `matrix`, with its floor, to an array's columns

    @property
    def learns_scales(self) -> bool:
        """Whether the shape is learned from the samples, and so again in every fold."""
        return self.kind in ("diagonal", "total")

    def precisions(self, moments: ClassMoments) -> np.ndarray:
        """The inverse of a diagonal shape."""
        if self.kind == "diagonal":
            return reciprocal(moments.within_variances)
        if self.kind == "total":
            return reciprocal(moments.total_variances)
        return np.ones_like(moments.origin)

    def size(self, moments: ClassMoments) -> float:
        if self.kind not in ("identity", "smooth"):
            return 1.0
        trace = len(moments.origin) if self.matrix is None else self.matrix.diagonal().sum()
        within = max(moments.within_squares.sum(), VARIANCE_FLOOR * moments.total_squares.sum())
        return float(within / moments.degrees_of_freedom / trace) or 1.0

    def inverse_times(self, moments: ClassMoments, columns: np.ndarray) -> np.ndarray:
        """Ω⁻¹ @ columns."""
        if self.matrix is None:
            return (self.precisions(moments) / self.size(moments))[:, None] * columns
        return self.solve(columns) / self.size(moments)

    def whitening(self, moments: ClassMoments) -> np.ndarray:
        """F with F·F' = Ω⁻¹, for few features: a vector where it is diagonal, else p × p."""
        if self.matrix is None:
            return np.sqrt(self.precisions(moments) / self.size(moments))
        dense = self.matrix.toarray() if sparse.issparse(self.matrix) else self.matrix
        values, vectors = np.linalg.eigh(dense + np.diag(_floor(dense)) / 1e4)
        return vectors / np.sqrt(abs(values) * self.size(moments))


def make_penalty(penalty: Any, n_features: int) -> Penalty:
    """Check a user's `penalty`, and factor it where it is a matrix."""
    if isinstance(penalty, str):
        if penalty in ("auto", "diagonal", "identity"):
            return Penalty("diagonal" if penalty == "auto" else penalty)
        if penalty != "smooth":
            raise ValueError(
                f"Unknown penalty {penalty!r}. "
                "Use 'auto', 'diagonal', 'identity', 'smooth' or a matrix."
            )
        if n_features < 3:
            raise ValueError(f"penalty='smooth' needs 3 features, but n_features={n_features}.")
        differences = sparse.diags_array(
            [1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(n_features - 2, n_features)
        )
        return _factored("smooth", differences.T @ differences)
    matrix = (
        sparse.csc_array(penalty, dtype=float)
        if sparse.issparse(penalty)
        else np.asarray(penalty, dtype=float)
    )
    if matrix.shape != (n_features, n_features):
        raise ValueError(
            f"The penalty matrix has shape {matrix.shape}, but {n_features} features "
            f"need {n_features} × {n_features}."
        )
    largest = abs(matrix).max()
    if not 0 < largest < np.inf or abs(matrix - matrix.T).max() > 1e-8 * largest:
        raise ValueError("The penalty matrix must be finite, symmetric and not all zero.")
    return _factored("matrix", matrix)


def _floor(matrix: Any) -> np.ndarray:
    diagonal = matrix.diagonal()
    return _SINGULAR_FLOOR * np.where(diagonal > 0, diagonal, abs(diagonal).mean())


def _factored(kind: str, matrix: Any) -> Penalty:
    try:
        if not sparse.issparse(matrix):
            factor = linalg.cho_factor(matrix + np.diag(_floor(matrix)))
            return Penalty(kind, matrix, lambda columns: linalg.cho_solve(factor, columns))
        floored = sparse.csc_array(matrix + sparse.diags_array(_floor(matrix)))
        # Without row exchanges the pivots have the signs of the eigenvalues.
        factor = splu(
            floored, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
        if (factor.U.diagonal() > 0).all():
            return Penalty(kind, matrix, factor.solve)
    except (linalg.LinAlgError, RuntimeError):
        pass
    raise ValueError("The penalty matrix has a negative eigenvalue; it must be semi-definite.")
