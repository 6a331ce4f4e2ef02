"""Reduce the data once, to class means and the smaller scatter matrix, and solve from that.

Every solve is with S = a·W + b·Ω and the centred class means M (K × p).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import cho_solve

from widelda.core.blocks import Blocks
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.core.moments import (
    ClassMoments,
    class_moments,
    class_residuals,
    fold_moments,
    moments_about_zero,
    side_by_side,
    weighted_squares,
)
from widelda.core.penalties import Penalty
from widelda.core.spectrum import (
    CovarianceMix,
    SampleGram,
    ScatterSpectrum,
    noise_trace,
    tall_spectrum,
)
from widelda.machine.memory import require_memory
from widelda.machine.threads import Result, threaded_map
from widelda.messages import at_command_line

_SINGLE_PRECISION_WORK = 4e8  # from this many multiplications, folds' products use float32
_ROUGH_SIZE = 1000  # and from this many samples, so do their decompositions
_FOLD_GRAM_VALUES = 2**25  # folds share a pass while their Gram matrices stay this small


@dataclass(frozen=True, eq=False)
class Reduction(ABC):
    """The class moments, and enough of the scatter to solve with any mix of it and Ω."""

    moments: ClassMoments
    penalty: Penalty

    @abstractmethod
    def directions(self, mix: CovarianceMix) -> np.ndarray:
        """S⁻¹M', penalties × p × K. A singular S gets the limit of a vanishing penalty."""

    @property
    @abstractmethod
    def spectrum(self) -> ScatterSpectrum:
        """The decomposition of the whitened scatter, with the class means in its terms."""

    def mean_noise_offsets(self, mix: CovarianceMix, labels: Labels) -> np.ndarray:
        """Each class's intercept correction, for the one penalty in `mix`."""
        return self.spectrum.mean_noise_offsets(mix, labels)[0]

    @abstractmethod
    def total_eigenvalues(self) -> np.ndarray:
        """The eigenvalues of the whitened total scatter T."""

    @abstractmethod
    def fold_spectra(
        self, X: Blocks, labels: Labels, folds: list[Fold]
    ) -> Iterator[ScatterSpectrum]:
        """Each fold's spectrum and held-out points, all learned from its training rows."""


@dataclass(frozen=True, eq=False)
class TallReduction(Reduction):
    """Holds all of W in `moments`."""

    @cached_property
    def _whitening(self) -> np.ndarray:
        return self.penalty.whitening(self.moments)

    def _whitened(self, rows: np.ndarray) -> np.ndarray:
        return rows * self._whitening if self._whitening.ndim == 1 else rows @ self._whitening

    @cached_property
    def _scatter(self) -> np.ndarray:
        return self._whitened(self._whitened(self.moments.scatter).T)

    @cached_property
    def _means(self) -> np.ndarray:
        return self._whitened(self.moments.centred_means)

    @cached_property
    def spectrum(self) -> ScatterSpectrum:
        return tall_spectrum(self._scatter, self._means, len(self._means))

    def directions(self, mix: CovarianceMix) -> np.ndarray:
        if len(mix.ridge) == 1 and (factor := _cholesky(self._scatter, mix)) is not None:
            solved = cho_solve((factor, True), self._means.T, check_finite=False)[None]
        else:
            spectrum = self.spectrum
            inverse = spectrum.inverse_eigenvalues(self._floored(mix))
            solved = spectrum.basis @ (inverse[:, :, None] * spectrum.loadings)
        whitening = self._whitening
        return whitening[:, None] * solved if whitening.ndim == 1 else whitening @ solved

    def _floored(self, mix: CovarianceMix) -> CovarianceMix:
        eigenvalues = self.spectrum.eigenvalues
        if eigenvalues[0] > 1e-12 * eigenvalues[-1]:
            return mix
        return floored(mix, eigenvalues[-1], 1e-12 if self.penalty.matrix is None else 1e-16)

    def total_eigenvalues(self) -> np.ndarray:
        between = (self._means.T * self.moments.counts) @ self._means
        return np.linalg.eigvalsh(self._scatter + between).clip(0)

    def fold_spectra(
        self, X: Blocks, labels: Labels, folds: list[Fold]
    ) -> Iterator[ScatterSpectrum]:
        for fold in folds:
            moments = training_moments(X, labels, self.moments, fold)
            train = TallReduction(moments, self.penalty)
            tests = train._whitened(X.take(fold.test_rows).dense() - moments.centre)
            yield tall_spectrum(train._scatter, np.vstack([train._means, tests]), labels.n_classes)


@dataclass(frozen=True, eq=False)
class WideReduction(Reduction):
    """Holds `stacked`: a Gram matrix under Ω⁻¹, in the form that `SampleGram.of` takes."""

    X: Blocks
    labels: Labels
    stacked: np.ndarray
    dtype: DTypeLike

    @cached_property
    def gram(self) -> SampleGram:
        return SampleGram.of(self.stacked, self.labels)

    @cached_property
    def spectrum(self) -> ScatterSpectrum:
        return self.gram.spectrum()

    @cached_property
    def rough_spectrum(self) -> ScatterSpectrum:
        """The spectrum, good enough to rank penalties."""
        return self.gram.spectrum(rough=True) if self._may_round else self.spectrum

    @property
    def _may_round(self) -> bool:
        return len(self.stacked) > _ROUGH_SIZE and self.penalty.matrix is None

    def mean_noise_offsets(self, mix: CovarianceMix, labels: Labels) -> np.ndarray:
        if "rough_spectrum" in self.__dict__:  # it is cached already, so it costs nothing
            return self.rough_spectrum.mean_noise_offsets(mix, labels)[0]
        return (
            noise_trace(self.gram.eigenvalues(self._may_round), mix, labels) * labels.mean_noise / 2
        )

    def directions(self, mix: CovarianceMix) -> np.ndarray:
        tolerance = 1e-11 if self.dtype == np.float64 else 1e-7
        if self.penalty.matrix is not None:
            tolerance = 1e-14  # its spectrum is steep, so the trace overstates the rounding
        mix = floored(mix, np.trace(self.gram.residuals), tolerance)
        means = self.moments.centred_means.T
        directions = self._solved(mix, means, self.gram.cross)
        if self.penalty.matrix is None:
            return directions
        pairs = zip(mix.scatter, mix.ridge, directions, strict=True)
        return np.array([self._refined(*pair) for pair in pairs])

    def _solved(self, mix: CovarianceMix, right: np.ndarray, cross: np.ndarray) -> np.ndarray:
        """S⁻¹ @ right for each penalty, given cross = R·Ω⁻¹ @ right."""
        # One penalty needs only a Cholesky factor, unless the spectrum is cached already.
        by_spectrum = "spectrum" in self.__dict__ or len(mix.ridge) > 1
        if not by_spectrum and (factor := _cholesky(self.gram.residuals, mix)) is not None:
            duals = cho_solve((factor, True), cross, check_finite=False)[None]
        else:
            inverse, basis = self.spectrum.inverse_eigenvalues(mix), self.spectrum.basis
            duals = basis @ (inverse[:, :, None] * (basis.T @ cross))
        duals = np.hstack(list(mix.scatter[:, None, None] * duals))
        in_span = residual_product(self.X, self.labels, duals, self.dtype, self.moments.origin)
        left = (right[:, None] - in_span.reshape(len(right), -1, right.shape[1])) / mix.ridge[
            :, None
        ]
        solved = self.penalty.inverse_times(self.moments, left.reshape(len(right), -1))
        return solved.reshape(left.shape).transpose(1, 0, 2)

    def _refined(self, scatter: float, ridge: float, directions: np.ndarray) -> np.ndarray:
        """Iterative refinement against Ω as given, which undoes the floor under a singular one."""
        X, labels, moments, penalty = self.X, self.labels, self.moments, self.penalty
        mix = CovarianceMix(np.array([scatter]), np.array([ridge]))
        for _ in range(4):
            spread = residual_product(X, labels, residual_scores(X, labels, directions), np.float64)
            penalised = penalty.size(moments) * (penalty.matrix @ directions)
            missing = moments.centred_means.T - scatter * spread - ridge * penalised
            cross = residual_scores(X, labels, penalty.inverse_times(moments, missing))
            directions = directions + self._solved(mix, missing, cross)[0]
        return directions

    def total_eigenvalues(self) -> np.ndarray:
        roots, gram = np.sqrt(self.labels.counts), self.gram
        cross = gram.cross * roots
        total = np.block([[gram.residuals, cross], [cross.T, gram.inner * np.outer(roots, roots)]])
        return np.linalg.eigvalsh(total).clip(0)

    def fold_spectra(
        self, X: Blocks, labels: Labels, folds: list[Fold]
    ) -> Iterator[ScatterSpectrum]:
        return self.map_fold_grams(
            lambda gram, fold: SampleGram.of(gram, fold.train, fold.test_rows).spectrum(
                self._may_round
            ),
            folds,
        )

    def map_fold_grams(
        self, work: Callable[[np.ndarray, Fold], Result], folds: list[Fold]
    ) -> Iterator[Result]:
        """Yield `work(stacked, fold)`, with `stacked` under the scales of the training rows."""
        batch = max(2, _FOLD_GRAM_VALUES // self.stacked.size)
        for start in range(0, len(folds), batch):
            some = folds[start : start + batch]
            grams = (
                self._fold_grams(some) if self.penalty.learns_scales else [self.stacked] * len(some)
            )
            pairs = list(zip(grams, some, strict=True))
            # Large decompositions keep BLAS's own threads busy.
            yield from threaded_map(lambda pair: work(*pair), pairs, 1 if self._may_round else None)

    def _fold_grams(self, folds: list[Fold]) -> tuple:
        labels, penalty = self.labels, self.penalty
        dtype = tuning_dtype(self.X)

        def grams(block: np.ndarray, _: slice) -> tuple:
            moments, stacked = stacked_block(block, labels)
            trained = fold_moments(moments, stacked[: len(block)], [fold.train for fold in folds])
            stacked = stacked.astype(dtype, copy=False)
            scaled = np.empty_like(stacked)
            scales = (np.sqrt(penalty.precisions(train)).astype(dtype) for train in trained)
            return tuple(np.multiply(stacked, scale, out=scaled) @ scaled.T for scale in scales)

        return self.X.over_columns(grams, self.dtype, rounds=dtype != self.dtype)


def reduce_data(
    X: Blocks, labels: Labels, penalty: Penalty, dtype: DTypeLike | None = None, quick: bool = False
) -> Reduction:
    """One pass over X, in `dtype` (by default its own).

    `quick` skips centring where means are modest. It costs digits that a vanishing penalty needs.
    """
    require_room_to_decompose(X, labels)
    dtype = dtype or X.dtype
    if not X.is_wide:
        return TallReduction(class_moments(X, labels, True, dtype, quick), penalty)
    if penalty.matrix is not None:
        moments = class_moments(X, labels, dtype=np.float64)
        stacked = _gram_under_matrix(X, labels, moments, penalty)
        return WideReduction(moments, penalty, X, labels, stacked, np.float64)

    def gram(block: np.ndarray, _: slice) -> tuple:
        if quick and (moments := moments_about_zero(block, labels)):
            scaled = (
                block * np.sqrt(penalty.precisions(moments)) if penalty.learns_scales else block
            )
            return [moments], 0.0, scaled @ scaled.T
        moments, stacked = stacked_block(block, labels)
        if penalty.learns_scales:
            stacked *= np.sqrt(penalty.precisions(moments))
        return [moments], stacked @ stacked.T, 0.0

    parts, centred, uncentred = X.over_columns(gram, dtype)
    stacked = np.zeros((X.shape[0] + labels.n_classes,) * 2)
    stacked[: X.shape[0], : X.shape[0]] = uncentred
    stacked += centred
    moments = side_by_side(parts)
    return WideReduction(moments, penalty, X, labels, stacked / penalty.size(moments), dtype)


def decomposition_bytes(X: Blocks, labels: Labels) -> int:
    return 64 * min(X.shape) ** 2 + 40 * X.shape[1] * labels.n_classes


def require_room_to_decompose(X: Blocks, labels: Labels, copies: int = 1) -> None:
    """`copies` is how many scatter matrices and sets of class means are held at once."""
    n, p = X.shape
    require_memory(
        copies * decomposition_bytes(X, labels),
        f"Decomposing {n:,} samples × {p:,} features",
        "Use fewer samples or features"
        + ("." if at_command_line.get() else ", or PenalizedLDA, which can iterate."),
    )


def stacked_block(block: np.ndarray, labels: Labels) -> tuple[ClassMoments, np.ndarray]:
    """A block's diagonal moments, and its residuals with the centred class means below them."""
    stacked = np.empty((len(block) + labels.n_classes, block.shape[1]), block.dtype)
    origin, offsets, residuals = class_residuals(block, labels, out=stacked[: len(block)])
    squares = weighted_squares(residuals, labels.weights)
    moments = ClassMoments(labels.counts, origin, offsets, squares)
    stacked[len(block) :] = moments.centred_means
    return moments, stacked


def residual_product(
    X: Blocks, labels: Labels, duals: np.ndarray, dtype: DTypeLike, origin: np.ndarray | None = None
) -> np.ndarray:
    """R' @ duals, for the weighted class residuals R of the rows that have weight.

    An `origin` of 0 from the moments says that X needs no centring to keep its digits.
    """
    return residual_products(X, [(labels, duals)], dtype, origin)[0]


def residual_products(
    X: Blocks,
    pairs: Sequence[tuple[Labels, np.ndarray]],
    dtype: DTypeLike,
    origin: np.ndarray | None = None,
) -> list[np.ndarray]:
    """The same for several labels with their duals, in one pass."""
    left = np.hstack([_on_samples(*pair) for pair in pairs]).T.astype(dtype)
    if origin is not None and not origin.any():
        return np.hsplit(X.transposed_product(left.T), len(pairs))
    first = np.argmax(pairs[0][0].weights > 0)
    (pieces,) = X.over_columns(lambda block, _: ([left @ (block - block[first])],), dtype)
    return np.hsplit(np.concatenate(pieces, axis=1).T, len(pairs))


def _on_samples(labels: Labels, duals: np.ndarray) -> np.ndarray:
    """The weights on the samples themselves that give `duals` on their residuals."""
    rows = np.flatnonzero(labels.weights)
    weighted = np.zeros((len(labels.codes), duals.shape[1]))
    weighted[rows] = np.sqrt(labels.weights[rows])[:, None] * duals
    sums = np.zeros((labels.n_classes, duals.shape[1]))
    np.add.at(sums, labels.codes, weighted)
    return weighted - labels.shares_of_class[:, None] * sums[labels.codes]


def residual_scores(X: Blocks, labels: Labels, directions: np.ndarray) -> np.ndarray:
    """R @ directions, for the same R."""
    (scores,) = X.over_columns(
        lambda block, span: ((block - block[0]) @ directions[span],), np.float64
    )
    scores -= labels.class_means(scores)[labels.codes]
    return (np.sqrt(labels.weights)[:, None] * scores)[labels.weights > 0]


def training_moments(X: Blocks, labels: Labels, whole: ClassMoments, fold: Fold) -> ClassMoments:
    """A fold's full moments, by taking its few left-out rows from those of all rows."""
    left_out = labels.weights - fold.train.weights
    if (
        (left_out < 0).any()
        or not 0 < left_out.sum() <= labels.weights.sum() / 2
        or X.dtype != float
    ):
        return class_moments(X, fold.train, True)
    return whole - class_moments(X, labels.reweighted(left_out), True)


def tuning_dtype(X: Blocks) -> np.dtype:
    """Large products that only rank settings run in float32, at twice the speed."""
    n, p = X.shape
    return np.dtype(np.float32) if n * p * min(n, p) > _SINGLE_PRECISION_WORK else X.dtype


def floored(mix: CovarianceMix, largest_eigenvalue: float, tolerance: float) -> CovarianceMix:
    """Keep the ridge above the scatter's rounding error."""
    floor = tolerance * np.maximum(mix.scatter * largest_eigenvalue, 1.0)
    return CovarianceMix(mix.scatter, np.maximum(mix.ridge, floor))


def _cholesky(scatter: np.ndarray, mix: CovarianceMix) -> np.ndarray | None:
    """The factor of a·scatter + b·I, or None where that is singular. One penalty needs no more."""
    matrix = mix.scatter[0] * scatter
    matrix.flat[:: len(matrix) + 1] += mix.ridge[0]
    try:
        factor = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return None
    return factor if (np.diagonal(factor) ** 2 > 1e-11 * np.diagonal(matrix)).all() else None


def _gram_under_matrix(
    X: Blocks, labels: Labels, moments: ClassMoments, penalty: Penalty
) -> np.ndarray:
    """Ω⁻¹ mixes the features, so the Gram matrix is built a few whole rows at a time."""
    n, p = X.shape

    def inner_products(rows: np.ndarray) -> np.ndarray:
        solved = penalty.inverse_times(moments, rows.T)
        return X.over_columns(
            lambda block, span: (stacked_block(block, labels)[1] @ solved[span],), np.float64
        )[0]

    def residuals(rows: np.ndarray) -> np.ndarray:
        return X.take(rows).dense(np.float64) - moments.origin - moments.offsets[labels.codes[rows]]

    batches = np.array_split(np.arange(n), min(n, 16, 1 + n * p // 2**22))
    columns = [inner_products(residuals(rows)) for rows in batches]
    stacked = np.hstack([*columns, inner_products(moments.centred_means)])
    return (stacked + stacked.T) / 2
