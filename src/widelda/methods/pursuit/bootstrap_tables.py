"""What all the splits of one tree share: its bootstrap's values, and their moments by class.

Whole classes go to each side of a split, so a node is a set of classes. Its means and variances are
sums over those, and its scatter needs only their residuals.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dposv

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.core.labels import Labels
from widelda.core.moments import VARIANCE_FLOOR, class_residuals

_LINEAR_RANGE = 2.0  # typical deviations, beyond which a feature's tails are compressed
_ENOUGH_FOR_MEDIANS = 128  # samples: their median is within about a tenth of a standard deviation
_CACHED_VALUES = 2**16  # compressed at once: the temporaries stay in the processor's cache
_LEAST_SHRINKAGE = 1e-8  # gives the limit of the LDA index where the scatter is singular
_ROUNDING = 1e-24  # of a feature's squared class means: a total scatter below this is rounding


@dataclass(frozen=True, eq=False)
class NodeMoments:
    """A node's class `means` (classes × features) less its `centre`, diag(W) and diag(T)."""

    counts: np.ndarray
    centre: np.ndarray
    means: np.ndarray
    within: np.ndarray
    total: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, means: np.ndarray, within: np.ndarray) -> "NodeMoments":
        """It centres `means` in place."""
        n = counts.sum()
        means -= (centre := counts @ means / n)
        total = within + counts @ means**2
        return cls(counts, centre, means, within, total * (total > _ROUNDING * n * centre**2))

    def by_side(self, left: np.ndarray) -> "NodeMoments":
        """The same samples as two classes."""
        weights = np.array([left, ~left]) * self.counts
        counts = weights.sum(axis=1)
        means = weights / counts[:, None] @ self.means
        within = np.maximum(self.total - counts @ means**2, 0)
        return NodeMoments(counts, self.centre, means, within, self.total)

    def directions(self, residuals: np.ndarray, shrinkage: float) -> np.ndarray:
        """S⁻¹M' (features × classes), for S = (1 − λ)·W + λ·diag(W). It overwrites `residuals`.

        Those are R, with W = RR'. This is the solve of `tree.fixed_axis` on plain arrays, as a
        forest makes thousands of small ones.
        """
        floored = np.maximum(self.within, VARIANCE_FLOOR * self.total)
        scales = np.where(self.total > 0, floored, np.inf)[:, None] ** -0.5
        residuals *= scales * (1 - shrinkage) ** 0.5
        means, is_wide = scales * self.means.T, len(residuals) > residuals.shape[1]
        scatter = residuals.T @ residuals if is_wide else residuals @ residuals.T
        scatter.flat[:: len(scatter) + 1] += (ridge := max(shrinkage, _LEAST_SHRINKAGE))
        solved = dposv(scatter.T, residuals.T @ means if is_wide else means, overwrite_a=1)[1]
        return scales / ridge * (means - residuals @ solved) if is_wide else scales * solved

    def select(self, kept: np.ndarray) -> "NodeMoments":
        if len(kept) == len(self.total):
            return self
        parts = self.centre, self.means, self.within, self.total
        return NodeMoments(self.counts, *(part.take(kept, axis=-1) for part in parts))

    def best(self, count: int, among: np.ndarray) -> np.ndarray:
        """The `count` of these features with most of their variance between the classes."""
        if count >= len(among):
            return among
        total = self.total[among]
        shares = np.divide(self.within[among], total, out=np.full(len(among), 2.0), where=total > 0)
        # Rounded, so that a copy of a feature in other units does not change places by chance.
        return np.sort(among[np.argpartition(shares.round(12), count)[:count]])


class BootstrapTables:
    """Each feature is compressed when a split first needs it, and gets the next free slot.

    By slot, it holds the `tail_scales`, the class `means` and `variances` (K × slots), and
    `values`: the drawn samples' residuals from their class means, then the out-of-bag samples.
    """

    def __init__(self, X: Blocks, labels: Labels, most_slots: int, robust: bool) -> None:
        self.X, self.robust = X, robust
        self.rows, self.oob_rows = (
            np.flatnonzero(labels.weights),
            np.flatnonzero(labels.weights == 0),
        )
        self.labels = labels.take(self.rows)
        self.slots, self.n_used = np.full(X.shape[1], -1), 0
        self.tail_scales = np.empty((2, most_slots))
        self.means, self.variances = np.empty((2, labels.n_classes, most_slots))
        self.values = np.empty((most_slots, X.shape[0]))
        if most_slots == X.shape[1]:
            self.slots_of(np.arange(most_slots))

    def screened(self, classes: np.ndarray, features: np.ndarray, count: int) -> np.ndarray:
        """The `count` of these features that best separate the classes."""
        if count >= len(features):
            return features
        counts, (means, variances) = self.labels.counts[classes], self._screening_tables
        return NodeMoments.of(counts, means[classes], counts @ variances[classes]).best(
            count, features
        )

    def moments(self, classes: np.ndarray, slots: np.ndarray) -> NodeMoments:
        counts, at = self.labels.counts[classes], (classes * len(self.values))[:, None] + slots
        return NodeMoments.of(counts, self.means.take(at), counts @ self.variances.take(at))

    def values_at(self, slots: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.values.take((slots * self.values.shape[1])[:, None] + rows)

    def slots_of(self, features: np.ndarray) -> np.ndarray:
        if len(new := features[self.slots[features] < 0]):
            block = self.X.select(new).dense(np.float64)
            step = max(1, _CACHED_VALUES // len(block))
            for start in range(0, len(new), step):
                self._add(new[start : start + step], block[:, start : start + step])
        return self.slots[features]

    def _add(self, features: np.ndarray, block: np.ndarray) -> None:
        span, n = slice(self.n_used, self.n_used + len(features)), len(self.rows)
        self.slots[features], self.n_used = np.arange(span.start, span.stop), span.stop
        values, averaging = self.values[span], self.labels.averaging
        block.T.take(np.append(self.rows, self.oob_rows), axis=1, out=values, mode="clip")
        if self.robust:
            self.tail_scales[:, span] = _tail_scales(values[:, :n])
            compress(values, self.tail_scales[:, span])
        means = values[:, :n] @ averaging.T
        values[:, :n] -= means.take(self.labels.codes, axis=1)
        self.means[:, span], self.variances[:, span] = means.T, averaging @ (values[:, :n] ** 2).T

    @cached_property
    def _screening_tables(self) -> tuple[np.ndarray, np.ndarray]:
        """Every feature's class means and variances: before compression, unless all have a slot."""
        if len(self.values) == self.X.shape[1]:
            return self.means, self.variances

        def moments(block: np.ndarray, _: slice) -> tuple:
            offsets, residuals = class_residuals(block, self.labels)[1:]
            return [offsets], [self.labels.averaging @ np.square(residuals, out=residuals)]

        means, variances = self.X.take(self.rows).over_columns(moments, np.float64)
        return np.hstack(means), np.hstack(variances)


def compress(values: np.ndarray, tail_scales: np.ndarray) -> None:
    """asinh((x − centre) / spread) of each row, in place: linear at first, then logarithmic."""
    values -= tail_scales[0, :, None]
    values *= 1 / tail_scales[1, :, None]
    # Spelled out, because np.arcsinh takes twice as long.
    size = np.square(values)
    size += 1
    np.sqrt(size, out=size)
    size += np.abs(values)
    np.copysign(np.log(size, out=size), values, out=values)


def _tail_scales(values: np.ndarray) -> np.ndarray:
    """Each row's median, and a multiple of the median of its nonzero deviations from it."""
    sample = values.take(evenly_spaced(values.shape[1], _ENOUGH_FOR_MEDIANS), axis=1)
    sample.sort()
    n = sample.shape[1]
    centre = (sample[:, (n - 1) // 2] + sample[:, n // 2]) / 2
    sample -= centre[:, None]
    np.abs(sample, out=sample).sort()
    middle = np.minimum(n - (np.count_nonzero(sample, axis=1) + 1) // 2, n - 1)
    spread = _LINEAR_RANGE * sample[np.arange(len(sample)), middle]
    if n < values.shape[1]:  # the sample may have missed a rare value
        spread[spread == 0] = np.linalg.norm((values - centre[:, None])[spread == 0], axis=1)
    return np.array([centre, np.where(spread > 0, spread, 1)])
