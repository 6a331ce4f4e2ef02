"""The span of the training samples, on its principal axes.

A direction outside the span moves no training sample, so every pursuit happens inside it, in
r ≤ min(n − 1, p) coordinates. There the total scatter T is diagonal.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments
from widelda.core.penalties import Penalty
from widelda.core.reduction import (
    Reduction,
    WideReduction,
    reduce_data,
    training_moments,
    tuning_dtype,
)

_ROUNDING = {np.dtype(np.float64): 1e-13, np.dtype(np.float32): 3e-7}  # of the largest eigenvalue


@dataclass(frozen=True, eq=False)
class Span(ABC):
    """`squares` (r) is T's diagonal, largest first; `means` (K × r) the centred class means.

    The features are whitened by the penalty first. Axes whose `squares` are 0 are padding, which
    leaves room for a view of more dimensions than the samples span.
    """

    X: Blocks
    labels: Labels
    squares: np.ndarray
    means: np.ndarray

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.squares))

    @abstractmethod
    def coordinates(self, axes: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Rows of X, training or not, on `axes` (r × m)."""

    def views(self, frames: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Rows of X in each of `frames` (views × r × q): views × rows × q."""
        return _at_once(lambda axes: self.coordinates(axes, rows), frames)


@dataclass(frozen=True, eq=False)
class _SampleSpan(Span):
    """Wide data: `scores` (n × r) are all rows' coordinates."""

    scores: np.ndarray

    def coordinates(self, axes: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        return (self.scores if rows is None else self.scores[rows]) @ axes


@dataclass(frozen=True, eq=False)
class _FeatureSpan(Span):
    """Tall data: a row's coordinates are (x − centre) @ weights."""

    centre: np.ndarray
    weights: np.ndarray

    def coordinates(self, axes: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        X = self.X if rows is None else self.X.take(rows)
        return centred_product(X, self.centre, self.weights @ axes)


@dataclass(frozen=True, eq=False)
class Decomposition:
    """One reduction of X: its span, the way back to the features, and each fold's own span."""

    X: Blocks
    labels: Labels
    reduction: Reduction
    n_axes: int

    @classmethod
    def of(cls, X: Blocks, labels: Labels, penalty: Penalty, n_axes: int) -> "Decomposition":
        """Spans get at least `n_axes` axes."""
        return cls(X, labels, reduce_data(X, labels, penalty, np.float64), n_axes)

    @property
    def moments(self) -> ClassMoments:
        return self.reduction.moments

    @cached_property
    def span(self) -> Span:
        if isinstance(self.reduction, WideReduction):
            return self._sample_span(self.reduction.stacked, self.labels, np.dtype(np.float64))
        return self._feature_span(self.moments, self.labels)

    def fold_spans(self, folds: list[Fold]) -> Iterator[Span]:
        """Each learned, scales included, from the fold's training rows alone."""
        if isinstance(self.reduction, WideReduction):
            dtype = tuning_dtype(self.X) if self.reduction.penalty.learns_scales else np.float64
            return self.reduction.map_fold_grams(
                lambda stacked, fold: self._sample_span(stacked, fold.train, np.dtype(dtype)), folds
            )
        return (
            self._feature_span(training_moments(self.X, self.labels, self.moments, f), f.train)
            for f in folds
        )

    def feature_weights(self, axes: np.ndarray) -> np.ndarray:
        """For `axes` (views × r × q) of the span, their weights on the centred features."""
        return _at_once(self._feature_weights, axes)

    def _feature_weights(self, axes: np.ndarray) -> np.ndarray:
        span = self.span
        if isinstance(span, _FeatureSpan):
            return span.weights @ axes
        # A principal axis is a sum of the training samples, in proportion to their scores.
        per_square = axes / np.where(span.squares > 0, span.squares, np.inf)[:, None]
        duals = (self.labels.weights[:, None] * span.coordinates(per_square)).T
        duals -= duals.sum(axis=1, keepdims=True) * self.labels.weights / self.labels.weights.sum()
        centre, variances = self.moments.centre, self.moments.total_variances
        if (centre**2 * (variances > 0) <= 1e6 * variances).all():
            # The duals sum to 0, so means this small cancel with no need to subtract them.
            sums = self.X.transposed_product(duals.T).T * (variances > 0)
        else:
            (pieces,) = self.X.over_columns(
                lambda block, columns: ([duals @ (block - centre[columns])],), np.float64
            )
            sums = np.hstack(pieces)
        return (sums * self.reduction.penalty.precisions(self.moments)).T

    def span_axes(self, weights: np.ndarray) -> np.ndarray:
        """The axes (r × m) that give the training samples the coordinates that `weights` do."""
        span = self.span
        if isinstance(span, _FeatureSpan):
            products = span.weights.T @ (_total_scatter(self.moments) @ weights)
        else:
            projected = centred_product(self.X, self.moments.centre, weights)
            weighted = self.labels.weights[:, None] * projected
            products = span.coordinates(np.eye(len(span.squares))).T @ weighted
        return products / np.where(span.squares > 0, span.squares, np.inf)[:, None]

    def _sample_span(self, stacked: np.ndarray, train: Labels, dtype: np.dtype) -> Span:
        n, codes = len(train.codes), train.codes
        rows = np.flatnonzero(train.weights)
        # A sample is its residual plus its class's mean.
        gram = stacked[:n] + stacked[n + codes]
        gram = gram[:, rows] + gram[:, n + codes[rows]]
        shares = train.weights[rows] / train.weights.sum()
        gram -= shares @ gram[rows]
        gram -= (gram @ shares)[:, None]
        roots = np.sqrt(train.weights[rows])
        squares, basis = self._principal(roots[:, None] * gram[rows] * roots, dtype)
        scores = np.empty((n, len(squares)))
        scores[rows] = basis * np.sqrt(squares) / roots[:, None]
        others = train.weights == 0
        scores[others] = (gram[others] * roots) @ basis / np.sqrt(np.where(squares, squares, 1))
        return _SampleSpan(self.X, train, squares, train.averaging @ scores, scores)

    def _feature_span(self, moments: ClassMoments, train: Labels) -> Span:
        whitening = self.reduction.penalty.whitening(moments)[:, None]
        whitened = whitening * _total_scatter(moments) * whitening.T
        squares, basis = self._principal(whitened, np.dtype(np.float64))
        weights = whitening * basis * (moments.total_squares > 0)[:, None]
        means = moments.centred_means @ weights
        return _FeatureSpan(self.X, train, squares, means, moments.centre, weights)

    def _principal(self, scatter: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        values, vectors = np.linalg.eigh(scatter)
        rank = int(np.count_nonzero(values > _ROUNDING[dtype] * abs(values[-1])))
        squares = np.zeros(max(rank, self.n_axes))
        basis = np.zeros((len(scatter), len(squares)))
        squares[:rank], basis[:, :rank] = values[::-1][:rank], vectors[:, ::-1][:, :rank]
        return squares, basis


def centred_product(X: Blocks, centre: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(X − centre) @ weights, in float64, and with no digits lost to large means."""
    if X.is_sparse:
        return X.product(weights) - centre @ weights
    if X.is_wide:
        return X.over_columns(
            lambda block, span: ((block - centre[span]) @ weights[span],), np.float64
        )[0]
    (pieces,) = X.over_rows(lambda block, _: ([(block - centre) @ weights],), np.float64)
    return np.concatenate(pieces)


def feature_scales(moments: ClassMoments, standardize: bool) -> np.ndarray:
    """Total standard deviations (divisor n), with 1 for a constant feature; or all ones."""
    variances = moments.total_variances
    return (
        np.sqrt(np.where(variances > 0, variances, 1)) if standardize else np.ones_like(variances)
    )


def scaling_penalty(standardize: bool) -> Penalty:
    """The penalty that whitens the features by `feature_scales`."""
    return Penalty("total" if standardize else "unit")


def between_scatter(moments: ClassMoments) -> np.ndarray:
    return (moments.centred_means.T * moments.counts) @ moments.centred_means


def _at_once(product: Callable[[np.ndarray], np.ndarray], frames: np.ndarray) -> np.ndarray:
    """Apply a linear map to a stack of frames, in one pass over the data."""
    flat = product(frames.transpose(1, 0, 2).reshape(frames.shape[1], -1))
    return np.ascontiguousarray(flat.reshape(len(flat), len(frames), -1).transpose(1, 0, 2))


def _total_scatter(moments: ClassMoments) -> np.ndarray:
    return moments.scatter + between_scatter(moments)
