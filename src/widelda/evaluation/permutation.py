"""A quick permutation test of whether the classes' means differ.

Shuffling the labels leaves the total scatter as it is, so one label-free decomposition serves
every shuffle. A dense statistic (how well a ridge fit to the other samples agrees with each
label) and a sparse one (the largest studentised F statistic) are combined by their smaller rank.
Both are taken on what batches and covariates leave of the values.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.core.moments import reciprocal
from widelda.core.study import Study
from widelda.evaluation.null_tail import tail_counts, tail_shares
from widelda.evaluation.units import Units

N_SHUFFLES = 999
# Times the mean eigenvalue: from a signal under the scatter of spectra to one in plain noise.
_RIDGES = np.array([1e-3, 0.03, 1.0, 30.0])
_SHUFFLES_FOR_FEATURES = 200  # times thousands of features, they reach far into the tail
_BATCH_VALUES = 2**20  # class sums at a time, which then stay in the processor's cache
_FEWEST_FOR_SPREAD = 20  # features; with fewer, scaling a unit would shrink its one telling value
_MOST_FOR_SPREAD = 2000  # features; they give a unit's spread to 3%
_NEARLY_EQUAL = 1.2  # up to this ratio of class sizes, unequal spread does not mislead an F test
_LEAST_SPREAD = 0.25  # of the pooled variance, or a tiny class's chance agreement would win


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The result of the quick test.

    Attributes
    ----------
    p_value : float
    dense, sparse : arrays of shape (1000,)
        Each statistic for the true labels, and then for each shuffle. `dense` is in standard
        deviations of the shuffles, and `sparse` is the largest F statistic.
    least_p_value : float
        The share of shuffles that give the true classes again.
    feature_tails : array of shape (n_features,), or None
        How often a shuffled feature differs as much as each feature does. None where only a
        part of a large study was tested.
    """

    p_value: float
    dense: np.ndarray
    sparse: np.ndarray
    least_p_value: float
    feature_tails: np.ndarray | None


def permutation_test(study: Study, rng: np.random.Generator) -> PermutationTest:
    """Test that the labels are exchangeable. The values must have been prepared without them."""
    if (rows := _affordable_rows(study, rng)) is not None:
        study = study.take(rows)
    X, units = study.X, Units.of(study).for_shuffling()
    classes = _ShuffledClasses(units.shuffles(N_SHUFFLES, rng))
    is_wide, precisions = X.shape[1] > len(units.codes), _precisions(X, units)
    # Shuffles that resemble the true labels still see a real effect, so they are no null for it.
    likeness = classes.between_squares(units.class_contrasts).sum(axis=1).round(4)
    unlike = np.argsort(likeness, kind="stable")[:_SHUFFLES_FOR_FEATURES]

    def summarise(block: np.ndarray, _: slice) -> tuple:
        raw = units.rows(block - block[0])
        values = scaled = _standardised(raw, units, precisions)
        if X.shape[1] < _FEWEST_FOR_SPREAD:
            values = _standardised(raw, units, None)
        largest, own, tail = classes.feature_statistics(values, unlike)
        return scaled @ scaled.T if is_wide else [scaled], [largest], [own], tail

    found, largest, by_feature, tail = X.over_columns(summarise, rounds=True)
    if is_wide:
        eigenvalues, basis = np.linalg.eigh(found)
        coordinates = basis * np.sqrt(eigenvalues.clip(0))
    else:
        values = np.hstack(found)
        eigenvalues, basis = np.linalg.eigh((values.T @ values).astype(np.float64))
        coordinates = values @ basis
    dense = _ridge_agreement(coordinates, eigenvalues.clip(0), classes, units)
    largest_f = np.max(largest, axis=0).astype(np.float64)

    # Rounding first makes ties ties, whatever order the sums were taken in.
    statistics = dense.round(4), (largest_f / (largest_f + len(units.codes))).round(4)
    smaller = np.minimum(*(rankdata(-statistic, method="max") for statistic in statistics))
    return PermutationTest(
        float(np.mean(smaller <= smaller[0])),
        dense,
        largest_f,
        float(np.mean(likeness >= likeness[0] - 1e-3)),
        tail_shares(np.concatenate(by_feature), tail) if rows is None else None,
    )


def _affordable_rows(study: Study, rng: np.random.Generator) -> np.ndarray | None:
    """Of very many units only a random part is tested, which keeps the test exact."""
    n, p = study.X.shape
    most, units = int(np.clip(2**23 // p, 2000, 10_000)), Units.of(study).unit_of
    if units.max() < most:
        return None
    groups = np.arange(n) if study.groups is None else study.groups
    count = max(2, (groups.max() + 1) * most // (units.max() + 1))
    return np.flatnonzero(np.isin(groups, rng.choice(groups.max() + 1, count, replace=False)))


class _ShuffledClasses:
    """Sums over each class of each shuffle, for columns whose values sum to 0."""

    def __init__(self, shuffles: np.ndarray) -> None:
        self.shuffles, self.counts = shuffles, np.bincount(shuffles[0]).astype(np.float32)
        (n_shuffles, n), n_summed = shuffles.shape, max(len(self.counts) - 1, 1)
        # The last class's sum is minus that of the others, so it needs no rows.
        at, unit = np.nonzero(shuffles < n_summed)
        entries = np.ones(len(at), np.float32), (shuffles[at, unit] * n_shuffles + at, unit)
        matrix = sparse.csr_array(entries, (n_summed * n_shuffles, n))
        is_cheap = len(self.counts) <= 12 and len(self.counts) * n <= 25_000  # for dense BLAS
        self._members: Any = matrix.toarray() if is_cheap else matrix
        self._step = max(32, _BATCH_VALUES // matrix.shape[0])

    def _weighted_squares(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Σ_k w_k·(sum of class k)² for each row w of `weights`, as shuffles × columns."""
        sums = (self._members @ values).reshape(-1, len(self.shuffles), values.shape[1])
        if len(sums) == 1:
            return weights.sum(axis=1)[:, None, None] * np.square(sums, out=sums)
        last = sums.sum(axis=0) ** 2
        squares = np.tensordot(weights[:, :-1], np.square(sums, out=sums), 1)
        return squares + weights[:, -1:, None] * last

    def _batches(self, values: np.ndarray) -> list[np.ndarray]:
        values = values.astype(np.float32, copy=False)
        return [values[:, at : at + self._step] for at in range(0, values.shape[1], self._step)]

    def between_squares(self, values: np.ndarray) -> np.ndarray:
        """Shuffles × columns: the between-class sum of squares."""
        parts = [self._weighted_squares(v, 1 / self.counts[None])[0] for v in self._batches(values)]
        return np.hstack([np.empty((len(self.shuffles), 0)), *parts])

    def feature_statistics(self, values: np.ndarray, unlike: np.ndarray) -> tuple:
        """For columns of unit length: each shuffle's largest F, as in Brown and Forsythe; the
        share of each column that the true classes explain; and the `unlike` shuffles' tail."""
        counts, n = self.counts, len(values)
        pooling = max(len(counts) - 1, 1) / max(n - len(counts), 1)
        weights = (1 - counts / n) / np.maximum(counts - 1, 1)  # of each class's own scatter
        is_uneven = counts.max() > _NEARLY_EQUAL * counts.min()
        by_class = np.array([1 / counts, weights / counts][: 1 + is_uneven])
        by_unit = weights[self.shuffles]
        largest, own, tail = np.zeros(len(self.shuffles), np.float32), [], 0
        for batch in self._batches(values):
            explained, *rest = self._weighted_squares(batch, by_class)
            own.append(explained[0].copy())
            tail += tail_counts(explained[unlike])
            if not is_uneven:
                explained = explained.max(axis=1, keepdims=True)
            expected = pooling * np.maximum(1 - explained, 1e-6)
            if is_uneven:
                expected = np.maximum(by_unit @ batch**2 - rest[0], _LEAST_SPREAD * expected)
            largest = np.maximum(largest, (explained / expected).max(axis=1))
        return largest, np.concatenate(own), tail


def _precisions(X: Blocks, units: Units) -> np.ndarray | None:
    """1 / each unit's variance across the features, where there are several.

    Units are put on one scale, or a class that only varies more would seem to have another mean.
    """
    if X.shape[1] < 2:
        return None
    sample = X.select(evenly_spaced(X.shape[1], _MOST_FOR_SPREAD)).dense()
    values = _standardised(units.rows(sample - sample[0]), units, None)
    variances = np.einsum("ij,ij->i", values, values, dtype=np.float64)
    variances /= units.residual_shares.clip(0.01)
    return 1 / np.maximum(variances, variances.mean() / 10 or 1.0)


def _standardised(values: np.ndarray, units: Units, precisions: np.ndarray | None) -> np.ndarray:
    """Adjusted columns of unit length, from rows scaled to equal precision."""
    if precisions is not None:
        values = units.residuals(values, precisions)
    centred = units.residuals(values)
    centred *= np.sqrt(reciprocal(np.einsum("ij,ij->j", centred, centred)))
    return centred.astype(np.float32)


def _ridge_agreement(
    coordinates: np.ndarray, eigenvalues: np.ndarray, classes: _ShuffledClasses, units: Units
) -> np.ndarray:
    """Σ_k y_k'(H − diag H)y_k / n_k for the ridge hat matrix H at which it stands out most.

    Adjusting for covariates leaves holes in H, which are filled at its mean eigenvalue; otherwise
    a shuffle would score by how far it happens to avoid the covariates.
    """
    if not eigenvalues.any():
        return np.zeros(len(classes.shuffles))
    gains = 1 / (eigenvalues[:, None] + _RIDGES * eigenvalues.mean())
    mean_gain = eigenvalues @ gains / max(units.residual_shares.sum(), 1)
    gains = np.vstack([gains, np.tile(mean_gain, (units.basis.shape[1], 1))])
    coordinates = np.hstack([coordinates, units.basis])
    leverages = coordinates**2 @ gains
    fit = classes.between_squares(coordinates) @ gains
    fit -= (1 / classes.counts)[classes.shuffles] @ leverages
    spread = np.maximum(fit.std(axis=0), 1e-4 * abs(leverages).mean())
    return ((fit - fit.mean(axis=0)) / spread).max(axis=1)
