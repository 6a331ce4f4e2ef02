"""Class means and within-class scatter, which merge and subtract without losing digits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels, averaged

# A feature that is constant within classes is a perfect predictor. This share of its own
# total variance stands in for its within-class variance.
VARIANCE_FLOOR = 1e-6


@dataclass(frozen=True, eq=False)
class ClassMoments:
    """Counts (K), class means as `origin` (p) plus `offsets` (K × p), and within-class scatter.

    `scatter` is W (p × p) or only its diagonal (p). `origin` is one of the samples, so a constant
    feature has offsets and scatter of exactly 0, and large means cost no digits.
    """

    counts: np.ndarray
    origin: np.ndarray
    offsets: np.ndarray
    scatter: np.ndarray

    @cached_property
    def _centre_offset(self) -> np.ndarray:
        return (self.counts / self.counts.sum()).astype(self.offsets.dtype) @ self.offsets

    @property
    def centre(self) -> np.ndarray:
        """The mean of all samples."""
        return self.origin + self._centre_offset

    @cached_property
    def centred_means(self) -> np.ndarray:
        return self.offsets - self._centre_offset

    @property
    def within_squares(self) -> np.ndarray:
        """diag(W)."""
        return self.scatter if self.scatter.ndim == 1 else np.diagonal(self.scatter)

    @cached_property
    def total_squares(self) -> np.ndarray:
        """diag(T)."""
        return self.within_squares + self.counts.astype(self.offsets.dtype) @ self.centred_means**2

    @property
    def degrees_of_freedom(self) -> float:
        return max(float(self.counts.sum() - np.count_nonzero(self.counts)), 1.0)

    @property
    def within_variances(self) -> np.ndarray:
        """diag(Ĉ) with its floor. It is 0 only for a constant feature."""
        floor = VARIANCE_FLOOR * self.total_squares
        return np.maximum(self.within_squares, floor) / self.degrees_of_freedom

    @property
    def total_variances(self) -> np.ndarray:
        return self.total_squares / float(self.counts.sum())

    @property
    def f_statistics(self) -> np.ndarray:
        """Each feature's one-way analysis-of-variance F."""
        between = self.counts @ self.centred_means**2 / (len(self.counts) - 1)
        return between * reciprocal(self.within_variances)

    def select(self, columns: np.ndarray) -> "ClassMoments":
        at = columns if self.scatter.ndim == 1 else np.ix_(columns, columns)
        offsets = self.offsets[:, columns]
        return ClassMoments(self.counts, self.origin[columns], offsets, self.scatter[at])

    def __add__(self, other: "ClassMoments") -> "ClassMoments":
        return self._merged(other, 1.0)

    def __sub__(self, other: "ClassMoments") -> "ClassMoments":
        """The moments of the other rows, once `other`'s rows are left out."""
        return self._merged(other, -1.0).without_rounding(self.total_squares, np.float64)

    def without_rounding(self, squares_before: np.ndarray, dtype: DTypeLike) -> "ClassMoments":
        """Make exactly constant the features in which a subtraction left only rounding error."""
        varies = self.total_squares > 256 * np.finfo(dtype).eps * squares_before
        if varies.all():
            return self
        mask = varies if self.scatter.ndim == 1 else np.outer(varies, varies)
        origin = np.where(varies, self.origin, self.centre)
        return ClassMoments(self.counts, origin, self.offsets * varies, self.scatter * mask)

    def _merged(self, other: "ClassMoments", sign: float) -> "ClassMoments":
        """The pairwise update of Chan, Golub and LeVeque, class by class."""
        counts = self.counts + sign * other.counts
        share = np.divide(other.counts, counts, out=np.zeros_like(counts), where=counts > 0)
        step = (other.origin.astype(np.float64) - self.origin) + other.offsets - self.offsets
        weighted = (self.counts * share)[:, None] * step
        extra = (weighted * step).sum(axis=0) if self.scatter.ndim == 1 else weighted.T @ step
        extra += other.scatter
        extra *= sign
        extra += self.scatter
        offsets = self.offsets + sign * share[:, None] * step
        return ClassMoments(counts, self.origin, offsets, extra)


def side_by_side(parts: list[ClassMoments]) -> ClassMoments:
    """Join the diagonal moments of blocks of columns, in float64."""
    return ClassMoments(
        parts[0].counts,
        np.concatenate([part.origin for part in parts], dtype=np.float64),
        np.concatenate([part.offsets for part in parts], axis=1, dtype=np.float64),
        np.concatenate([part.scatter for part in parts], dtype=np.float64),
    )


def class_residuals(
    block: np.ndarray, labels: Labels, out: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split a block into an origin, class offsets from it, and each row's residual."""
    origin = block[np.argmax(labels.weights > 0)].copy()
    residuals = np.subtract(block, origin, out=out, order="C")
    offsets = labels.class_means(residuals)
    # A few rows at a time: a second array of the block's size costs more in page faults than this.
    step = max(1, 2**15 // max(block.shape[1], 1))
    for at in range(0, len(block), step):
        residuals[at : at + step] -= offsets[labels.codes[at : at + step]]
    return origin, offsets, residuals


def weighted_squares(residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if (weights == 1).all():
        return np.einsum("ij,ij->j", residuals, residuals)
    return weights.astype(residuals.dtype) @ residuals**2


def moments_about_zero(block: np.ndarray, labels: Labels) -> ClassMoments | None:
    """Diagonal moments from plain sums, with no copy; None if large means would cost digits."""
    if labels.n_classes == 2:  # a matrix product would first copy the block
        means = np.array([row @ block for row in labels.averaging.astype(block.dtype, copy=False)])
    else:
        means = labels.class_means(block)
    squares = weighted_squares(block, labels.weights)
    within = squares - labels.counts.astype(block.dtype) @ means**2
    if (squares > (1e4 if block.dtype == np.float64 else 4) * within).any():
        return None
    return ClassMoments(labels.counts, np.zeros_like(within), means, within)


def block_moments(
    block: np.ndarray, labels: Labels, full: bool = False, quick: bool = False
) -> ClassMoments:
    if (
        quick
        and full
        and (labels.weights == 1).all()
        and (plain := moments_about_zero(block, labels))
    ):
        scatter = block.T @ block
        scatter -= (plain.offsets.T * labels.counts) @ plain.offsets
        return replace(plain, scatter=scatter)
    origin, offsets, residuals = class_residuals(block, labels)
    if not full:
        squares = weighted_squares(residuals, labels.weights)
        return ClassMoments(labels.counts, origin, offsets, squares)
    if (labels.weights != 1).any():
        residuals *= np.sqrt(labels.weights).astype(block.dtype)[:, None]
    return ClassMoments(labels.counts, origin, offsets, residuals.T @ residuals)


def class_moments(
    X: Blocks,
    labels: Labels,
    full: bool = False,
    dtype: DTypeLike | None = None,
    quick: bool = False,
) -> ClassMoments:
    """One pass over X, with a result in float64. `full` asks for all of W, not its diagonal.

    `quick` gives up as many as four digits where that saves centring the blocks.
    """
    if X.prefers_products and not full:
        return moments_by_fold(X, labels, [labels])[0]
    if not labels.weights.all():
        rows = np.flatnonzero(labels.weights)
        X, labels = X.take(rows), labels.take(rows)
    if X.is_wide and not full:
        parts = X.over_columns(lambda block, _: ([block_moments(block, labels)],), dtype)[0]
        return side_by_side(parts)
    (found,) = X.over_rows(
        lambda block, rows: (block_moments(block, labels.take(rows), full, quick),), dtype
    )
    arrays = (found.origin, found.offsets, found.scatter)
    return ClassMoments(found.counts, *(np.asarray(array, np.float64) for array in arrays))


def fold_moments(
    moments: ClassMoments, residuals: np.ndarray, folds: list[Labels]
) -> list[ClassMoments]:
    """The diagonal moments of each fold's training rows, from the residuals of a whole block."""
    dtype = residuals.dtype
    squares = np.array([fold.weights for fold in folds], dtype) @ residuals**2
    shifts = averaged(folds, residuals)
    return [
        ClassMoments(
            fold.counts,
            moments.origin,
            moments.offsets + shift,
            np.maximum(square - fold.counts.astype(dtype) @ shift**2, 0),
        ).without_rounding(moments.total_squares, dtype)
        for fold, square, shift in zip(folds, squares, np.split(shifts, len(folds)), strict=True)
    ]


def moments_by_fold(X: Blocks, labels: Labels, folds: list[Labels]) -> list[ClassMoments]:
    """The diagonal moments of each fold's training rows, in one pass."""
    if X.prefers_products:
        squares = X.squared().transposed_product(np.array([fold.weights for fold in folds]).T)
        return [_from_sums(X, *pair) for pair in zip(folds, squares.T, strict=True)]

    def moments(block: np.ndarray, _: slice) -> tuple:
        origin, offsets, residuals = class_residuals(block, labels)
        squares = weighted_squares(residuals, labels.weights)
        whole = ClassMoments(labels.counts, origin, offsets, squares)
        return tuple([part] for part in fold_moments(whole, residuals, folds))

    return [side_by_side(parts) for parts in X.over_columns(moments)]


def _from_sums(X: Blocks, labels: Labels, squares: np.ndarray) -> ClassMoments:
    means = (labels.sparse_averaging @ X.nonzeros).toarray()
    within = np.maximum(squares - labels.counts @ means**2, 0)
    moments = ClassMoments(labels.counts, np.zeros(X.shape[1]), means, within)
    return moments.without_rounding(64 * squares, np.float64)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / values, and 0 for 0: a constant feature gets no weight."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
