"""Candidate rules: a scaling of the features, nested subsets of them, and a grid of ridges."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, block_moments
from widelda.core.reduction import residual_product, tuning_dtype
from widelda.core.spectrum import CovarianceMix, SampleGram, ScatterSpectrum, tall_spectrum

# Ridges are multiples of the scatter's mean nonzero eigenvalue.
DENSE_RIDGES = np.logspace(2, -4, 9)
SCREENED_RIDGES = np.logspace(1.5, -3, 7)
_ROUGH_SIZE = 600  # samples; a larger fold is decomposed in float32, which is enough to rank rules


@dataclass(frozen=True, eq=False)
class RidgePath:
    """The ridge rules on some scaled features, fitted to `labels`, with any held-out points.

    Scores are put in units of their expected spread on new samples. A factor that calibrates
    them in the folds then carries over to the fit on all samples, even near n = p.
    """

    spectrum: ScatterSpectrum
    labels: Labels
    columns: np.ndarray | None
    scales: np.ndarray
    ridges: np.ndarray
    in_span: np.ndarray | None = None  # R' @ `duals`, where a shared pass has found it already

    @property
    def n_features(self) -> int:
        return len(self.scales)

    @property
    def mix(self) -> CovarianceMix:
        spectrum = self.spectrum
        rank = min(self.labels.independent_residuals, len(self.scales))
        lengths = spectrum.loadings[:, : spectrum.n_classes] ** 2
        if spectrum.inner is not None:
            lengths = np.diagonal(spectrum.inner)
        # Where the classes have no spread at all, the distance between them sets the scale.
        total = max(spectrum.eigenvalues.sum(), 1e-6 * lengths.sum()) or 1.0
        return CovarianceMix(np.ones(len(self.ridges)), self.ridges * total / rank)

    def units(self, mix: CovarianceMix) -> np.ndarray:
        """1 / the standard deviation of each ridge's scores, by generalised cross-validation."""
        spectrum, labels = self.spectrum, self.labels
        inverse = spectrum.inverse_eigenvalues(mix)
        squares = spectrum.loadings[:, : spectrum.n_classes] ** 2 @ labels.shares
        if spectrum.inner is None:
            squares *= spectrum.eigenvalues
        between = spectrum.lengths(mix) @ labels.shares
        residual_share = np.maximum(
            1 - inverse @ spectrum.eigenvalues / labels.independent_residuals, 1e-9
        )
        spread = np.sqrt(inverse**2 @ squares / labels.degrees_of_freedom) / residual_share
        spread = np.maximum(spread, 1e-3 * between)
        return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)

    def scores(self) -> np.ndarray:
        """Ridges × held-out points × K."""
        mix = self.mix
        return self.spectrum.scores(mix, self.labels) * self.units(mix)[:, None, None]

    def duals(self, weights: np.ndarray) -> np.ndarray:
        """Samples × K: the residuals' part in the sum of the ridges' rules, for a wide spectrum."""
        spectrum, mix = self.spectrum, self.mix
        inverse = (weights * self.units(mix) / mix.ridge) @ spectrum.inverse_eigenvalues(mix)
        return spectrum.basis @ (inverse[:, None] * spectrum.loadings)

    def weighted_rule(
        self, X: Blocks, moments: ClassMoments, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sum of the ridges' rules: directions on `columns`, and the classes' offsets."""
        spectrum, mix = self.spectrum, self.mix
        factors = weights * self.units(mix)
        offsets = factors @ spectrum.mean_noise_offsets(mix, self.labels)
        if spectrum.inner is None:
            inverse = factors @ spectrum.inverse_eigenvalues(mix)
            solved = spectrum.basis @ (inverse[:, None] * spectrum.loadings)
            return self.scales[:, None] * solved, offsets
        means = moments.centred_means.T
        if self.columns is not None:
            X, means = X.select(self.columns), means[self.columns]
        if (in_span := self.in_span) is None:
            in_span = residual_product(X, self.labels, self.duals(weights), np.float64)
        return self.scales[:, None] ** 2 * (factors @ (1 / mix.ridge) * means - in_span), offsets


def scaled_gram(
    X: Blocks, centre: np.ndarray, scalings: list[np.ndarray], dtype: np.dtype
) -> tuple[np.ndarray, ...]:
    """The samples' Gram matrix about `centre` under each scaling of the features, in one pass."""

    def grams(block: np.ndarray, span: slice) -> tuple:
        centred = block - centre[span].astype(block.dtype)
        scaled = np.empty_like(centred, dtype)
        return tuple(np.multiply(centred, s[span], out=scaled) @ scaled.T for s in scalings)

    return X.over_columns(grams, rounds=dtype != X.dtype)


def sample_gram(gram: np.ndarray, train: Labels, test_rows: np.ndarray | None) -> SampleGram:
    n = len(gram)
    stacked = np.zeros((n + train.n_classes, n + train.n_classes))
    stacked[:n, :n] = gram
    return SampleGram.of(stacked, train, test_rows)


@dataclass(frozen=True, eq=False)
class NestedSubsets:
    """The first `size` features of `order`, for each of the rising `sizes`.

    Subsets smaller than the training set share one scatter matrix of the features, and
    larger ones share a running sum of the samples' Gram matrix.
    """

    moments: ClassMoments
    train: Labels
    test_rows: np.ndarray | None
    order: np.ndarray
    scales: np.ndarray
    sizes: list[int]

    @property
    def _has_scatter(self) -> bool:
        return self.moments.scatter.ndim == 2

    @property
    def _small(self) -> list[int]:
        n = np.count_nonzero(self.train.weights)
        return [size for size in self.sizes if self._has_scatter or size < n]

    @property
    def head(self) -> np.ndarray:
        """The features of the subsets that share a scatter matrix."""
        return self.order[: max(self._small, default=0)]

    @property
    def bands(self) -> list[np.ndarray]:
        """The sorted features that each larger subset adds to the Gram matrix."""
        ends = [0, *self.sizes[len(self._small) :]]
        return [np.sort(self.order[start:stop]) for start, stop in pairwise(ends)]

    def paths(self, X: Blocks, ridges: np.ndarray) -> list[RidgePath]:
        """A path for each size."""
        view, values = X.select(self.head), None
        if len(self.head) and not self._has_scatter:
            values = view.dense(np.float64)
        elif len(self.head) and self.test_rows is not None:
            values = view.take(self.test_rows).dense(np.float64)
        centre, dtype = self.moments.centre, tuning_dtype(X)
        grams = (
            scaled_gram(X.select(band), centre[band], [self.scales[band]], dtype)[0]
            for band in self.bands
        )
        return self.paths_from(values, grams, ridges)

    def paths_from(
        self, values: np.ndarray | None, grams: Iterable[np.ndarray], ridges: np.ndarray
    ) -> list[RidgePath]:
        """From the `head`'s values (only the held-out rows', given W) and the `bands`' Grams."""
        train, test_rows, scales, head = self.train, self.test_rows, self.scales, self.head
        paths = []
        if len(head):
            if self._has_scatter:
                own, tests = self.moments.select(head), values
            else:
                assert values is not None
                own = block_moments(values, train, full=True)
                tests = None if test_rows is None else values[test_rows]
            points = own.centred_means
            points = points if tests is None else np.vstack([points, tests - own.centre])
            points = points * scales[head]
            scatter = own.scatter * np.outer(scales[head], scales[head])
            for size in self._small:
                spectrum = tall_spectrum(scatter[:size, :size], points[:, :size], train.n_classes)
                paths.append(RidgePath(spectrum, train, head[:size], scales[head[:size]], ridges))
        for size, gram in zip(self.sizes[len(paths) :], accumulate(grams), strict=True):
            is_rough = test_rows is not None and len(gram) > _ROUGH_SIZE
            spectrum = sample_gram(gram, train, test_rows).spectrum(is_rough)
            columns = np.sort(self.order[:size])
            paths.append(RidgePath(spectrum, train, columns, scales[columns], ridges))
        return paths
