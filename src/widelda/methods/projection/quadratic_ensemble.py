"""Fit QDA in each of several projections, and average the members' log densities.

Each member is the best of its own candidates (Cannings and Samworth). An axis-aligned projection
is a few of the features, so its candidates are judged from one covariance matrix a class, with no
pass over the samples.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks, as_blocks
from widelda.core.labels import Labels
from widelda.core.moments import VARIANCE_FLOOR, class_residuals, reciprocal
from widelda.machine.memory import require_memory
from widelda.methods.projection.covariance_ridge import independent_residuals
from widelda.methods.projection.draws import Projections, best_candidates, coordinates
from widelda.methods.projection.quadratic import (
    ClassDensities,
    Pooling,
    class_scatters,
    criterion_matrices,
    information,
    total_scatter,
)

# Axis-aligned candidates come from this many features. CANDIDATES triples then hold most of their
# pairs, so an interaction is found even where neither feature differs by itself.
_SCREENED = 200
CANDIDATES = 2**13
_BATCH_VALUES = 2**20  # values worked on at once, which bounds the memory


@dataclass(frozen=True)
class EnsembleSettings:
    """`n_members` projections of one kind and `size`, each the best of `n_candidates`."""

    distribution: str
    size: int
    n_members: int
    n_candidates: int


@dataclass(frozen=True, eq=False)
class QuadraticEnsemble:
    """`members` are numbers among `projections` (M), or without those, features (M × d)."""

    members: np.ndarray
    projections: Projections | None
    densities: ClassDensities

    def scores(self, X: Any) -> np.ndarray:
        """Samples × K: the members' mean log density, with no priors and no calibration."""
        X, (n_members, n_classes, size) = as_blocks(X), self.densities.means.shape
        total = np.zeros((X.shape[0], n_classes))
        for span in _spans(n_members, X.shape[0] * max(size, n_classes)):
            Z = coordinates(X, self.members[span], self.projections)
            total += self.densities.summed_scores(Z, span)
        return (total - total.max(axis=1, keepdims=True)) / n_members

    def feature_shares(self, n_features: int) -> np.ndarray:
        """Each feature's share of the members' coordinates. Dense projections use all alike."""
        if self.projections is not None:
            return np.full(n_features, 1 / n_features)
        return np.bincount(self.members.ravel(), minlength=n_features) / self.members.size


def fit_axis_ensemble(
    X: Any, labels: Labels, seed: int = 0, size: int = 3, n_members: int = 16
) -> QuadraticEnsemble:
    """QDA on the best of many random sets of `size` features, for an array or `Blocks`.

    `labels.weights` are frequencies; rows of weight 0 take no part, and every class needs some.
    """
    settings = EnsembleSettings("axis", size, n_members, max(CANDIDATES // n_members, 1))
    return ScreenedFeatures.of(as_blocks(X), labels, size).ensemble(settings, seed)


def fit_dense_ensemble(
    X: Blocks, labels: Labels, settings: EnsembleSettings, seed: int, regularised: bool = True
) -> QuadraticEnsemble:
    """QDA on Gaussian, Bernoulli or sparse projections of all the features."""
    (n, p), size = X.shape, settings.size
    require_memory(
        8 * size * (4 * n + 4096 + 5 * settings.n_members * labels.n_classes * size),
        f"QDA on {n:,} samples in {size:,} dimensions",
        "Pass a smaller n_components.",
    )
    projections = Projections(seed, settings.distribution, size, p)
    pooling = Pooling.of(labels, size, regularised)

    def moments(numbers: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for span in _spans(len(numbers), size * max(n, labels.n_classes * size)):
            yield class_scatters(coordinates(X, numbers[span], projections), labels)

    members = np.arange(settings.n_members * settings.n_candidates)
    if settings.n_candidates > 1:
        matrices = (criterion_matrices(*pair, pooling) for pair in moments(members))
        found = np.concatenate([information(each, labels.shares) for each in matrices])
        members = best_candidates(-found, settings.n_members)
    means, scatters = map(np.concatenate, zip(*moments(members), strict=True))
    densities = ClassDensities.of(means, scatters, pooling, independent_residuals(X, labels))
    return QuadraticEnsemble(members, projections, densities)


@dataclass(frozen=True, eq=False)
class ScreenedFeatures:
    """The P `columns` that axis-aligned members draw from, with their standard deviations.

    `means` (K × P) and `scatters` (K × P × P) are the classes', in units of those `scales`.
    """

    labels: Labels
    columns: np.ndarray
    scales: np.ndarray
    means: np.ndarray
    scatters: np.ndarray
    _judged: dict = field(default_factory=dict)

    @classmethod
    def of(cls, X: Blocks, labels: Labels, largest_size: int) -> "ScreenedFeatures":
        columns = _differing_features(X, labels, max(_SCREENED, largest_size))
        require_memory(
            8 * len(columns) * (3 * X.shape[0] + 5 * labels.n_classes * len(columns)),
            f"QDA on {X.shape[0]:,} samples of {labels.n_classes:,} classes",
            "Pass distribution='gaussian', or fewer samples.",
        )
        means, scatters = class_scatters(coordinates(X, columns[None], None), labels)
        squares = np.diagonal(total_scatter(means, scatters, labels.counts)[0])
        scales = np.sqrt(np.where(squares > 0, squares / labels.counts.sum(), 1))
        return cls(
            labels, columns, scales, means[0] / scales, scatters[0] / np.outer(scales, scales)
        )

    def ensemble(self, settings: EnsembleSettings, seed: int) -> QuadraticEnsemble:
        """Ensembles of one size and one total number of candidates share those candidates."""
        size = min(settings.size, len(self.columns))
        if (key := (size, settings.n_members * settings.n_candidates, seed)) not in self._judged:
            self._judged[key] = self._candidates(*key)
        candidates, found = self._judged[key]
        chosen = candidates[best_candidates(-found, settings.n_members)]
        densities = ClassDensities.of(
            self.means[:, chosen].swapaxes(0, 1),
            self.scatters[:, chosen[:, :, None], chosen[:, None]].swapaxes(0, 1),
            Pooling.of(self.labels, size),
            self.labels.independent_residuals,
        )
        scales = self.scales[chosen][:, None]
        means, whitening = densities.means * scales, densities.whitening / scales[:, :, None]
        densities = replace(densities, means=means, whitening=whitening)
        return QuadraticEnsemble(self.columns[chosen], None, densities)

    def _candidates(self, size: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Sets of positions among the columns (count × size), and each set's information."""
        # Cutting shuffles into sets draws every feature equally often.
        per_shuffle = len(self.columns) // size
        shuffles = np.tile(np.arange(len(self.columns)), (-(-count // per_shuffle), 1))
        shuffles = np.random.default_rng(seed).permuted(shuffles, axis=1)
        sets = shuffles[:, : per_shuffle * size].reshape(-1, size)[:count]
        pooling = Pooling.of(self.labels, size)
        matrices = criterion_matrices(self.means[None], self.scatters[None], pooling)
        entries = matrices.reshape(len(self.columns) ** 2, -1)
        found = np.empty(count)
        for span in _spans(count, size**2 * entries.shape[1]):
            positions = sets[span].T[:, None] * len(self.columns) + sets[span].T
            found[span] = information(entries.take(positions, axis=0), self.labels.shares)
        # Rounded, so that the features' units do not choose between equal sets.
        return sets, found.round(9)


def _differing_features(X: Blocks, labels: Labels, count: int) -> np.ndarray:
    """Up to `count` features that vary, by the information of each alone; in their own order."""
    pooling = Pooling.of(labels, 1)

    def one_feature_information(block: np.ndarray, _: slice) -> tuple:
        offsets, residuals = class_residuals(block, labels)[1:]
        within = labels.counts[:, None] * (labels.averaging @ np.square(residuals, out=residuals))
        pooled = within.sum(axis=0)
        total = pooled + labels.counts @ (offsets - labels.shares @ offsets) ** 2
        shrunk = pooling.own_weights[:, None] * within + pooling.pooled_weight * pooled
        found = -labels.shares @ np.log(shrunk * reciprocal(total) + VARIANCE_FLOOR**2)
        return ([np.where(total > 0, found, -np.inf)],)

    found = np.concatenate(X.over_columns(one_feature_information, np.float64)[0])
    count = min(count, max(int(np.isfinite(found).sum()), 1))
    return np.sort(np.argsort(-found.round(9), kind="stable")[:count])


def _spans(length: int, values_each: int) -> list[slice]:
    step = max(1, _BATCH_VALUES // max(values_each, 1))
    return [slice(start, start + step) for start in range(0, length, step)]
