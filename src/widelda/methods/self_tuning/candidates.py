"""Candidate rules: a scaling of the features, nested subsets of them, and a grid of ridges."""

from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, block_moments
from widelda.core.reduction import residual_product, tuning_dtype
from widelda.core.spectrum import Blend, SampleGram, ScatterSpectrum, tall_spectrum

# Ridges are multiples of the scatter's mean nonzero eigenvalue.
DENSE_RIDGES = np.logspace(2, -4, 9)
SCREENED_RIDGES = np.logspace(1.5, -3, 7)
_ROUGH_SIZE = 600  # from so many samples a fold, which only ranks rules, decomposes in float32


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

    @property
    def n_features(self) -> int:
        return len(self.scales)

    @property
    def blend(self) -> Blend:
        spectrum = self.spectrum
        rank = min(self.labels.independent_residuals, len(self.scales))
        lengths = spectrum.loadings[:, : spectrum.n_classes] ** 2
        if spectrum.inner is not None:
            lengths = np.diagonal(spectrum.inner)
        # Where the classes have no spread at all, the distance between them sets the scale.
        total = max(spectrum.eigenvalues.sum(), 1e-6 * lengths.sum()) or 1.0
        return Blend(np.ones(len(self.ridges)), self.ridges * total / rank)

    def units(self, blend: Blend) -> np.ndarray:
        """1 / the standard deviation of each ridge's scores, by generalised cross-validation."""
        spectrum, labels = self.spectrum, self.labels
        inverse = spectrum.inverse_eigenvalues(blend)
        squares = spectrum.loadings[:, : spectrum.n_classes] ** 2 @ labels.shares
        if spectrum.inner is None:
            squares *= spectrum.eigenvalues
        between = spectrum.lengths(blend) @ labels.shares
        residual_share = np.maximum(
            1 - inverse @ spectrum.eigenvalues / labels.independent_residuals, 1e-9
        )
        spread = np.sqrt(inverse**2 @ squares / labels.degrees_of_freedom) / residual_share
        spread = np.maximum(spread, 1e-3 * between)
        return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)

    def scores(self) -> np.ndarray:
        """Ridges × held-out points × K."""
        blend = self.blend
        return self.spectrum.scores(blend, self.labels) * self.units(blend)[:, None, None]

    def weighted_rule(
        self, X: Blocks, moments: ClassMoments, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sum of the ridges' rules: directions on `columns`, and the classes' offsets."""
        spectrum, blend = self.spectrum, self.blend
        weights = weights * self.units(blend)
        inverse = spectrum.inverse_eigenvalues(blend)
        offsets = weights @ spectrum.mean_noise_offsets(blend, self.labels)
        if spectrum.inner is None:
            solved = spectrum.basis @ ((weights @ inverse)[:, None] * spectrum.loadings)
            return self.scales[:, None] * solved, offsets
        weights = weights / blend.ridge
        duals = spectrum.basis @ ((weights @ inverse)[:, None] * spectrum.loadings)
        means = moments.centred_means.T
        if self.columns is not None:
            X, means = X.select(self.columns), means[self.columns]
        in_span = residual_product(X, self.labels, duals, np.float64)
        return self.scales[:, None] ** 2 * (weights.sum() * means - in_span), offsets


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


def nested_paths(
    X: Blocks,
    moments: ClassMoments,
    train: Labels,
    test_rows: np.ndarray | None,
    order: np.ndarray,
    scales: np.ndarray,
    sizes: list[int],
    ridges: np.ndarray,
) -> list[RidgePath]:
    """A path on the first `size` features of `order`, for each of the rising `sizes`.

    Subsets smaller than the training set share one scatter matrix of the features, and
    larger ones share a running sum of the samples' Gram matrix.
    """
    n_classes, paths = train.n_classes, []
    has_scatter = moments.scatter.ndim == 2
    small = [size for size in sizes if has_scatter or size < np.count_nonzero(train.weights)]
    if small:
        head = order[: small[-1]]
        view = X.select(head)
        if has_scatter:
            own = moments.select(head)
            tests = None if test_rows is None else view.take(test_rows).dense(np.float64)
        else:
            values = view.dense(np.float64)
            own = block_moments(values, train, full=True)
            tests = None if test_rows is None else values[test_rows]
        points = own.centred_means
        points = (points if tests is None else np.vstack([points, tests - own.centre])) * scales[
            head
        ]
        scatter = own.scatter * np.outer(scales[head], scales[head])
        for size in small:
            spectrum = tall_spectrum(scatter[:size, :size], points[:, :size], n_classes)
            paths.append(RidgePath(spectrum, train, head[:size], scales[head[:size]], ridges))
    gram, done, dtype = np.zeros(()), 0, tuning_dtype(X)
    for size in sizes[len(small) :]:
        added = np.sort(order[done:size])
        gram = gram + scaled_gram(X.select(added), moments.centre[added], [scales[added]], dtype)[0]
        is_rough = test_rows is not None and len(gram) > _ROUGH_SIZE
        spectrum, done = sample_gram(gram, train, test_rows).spectrum(is_rough), size
        columns = np.sort(order[:size])
        paths.append(RidgePath(spectrum, train, columns, scales[columns], ridges))
    return paths
