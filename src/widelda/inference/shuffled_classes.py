"""Statistics of every feature under a thousand shuffles of the labels, by matrix products."""

from typing import Any

import numpy as np
from scipy import sparse

from widelda.inference.null_tail import tail_counts

_BATCH_VALUES = 2**20  # class sums at a time, which then stay in the processor's cache
# Of the pooled variance. Without this floor, a tiny class whose values agree by chance would have
# the largest F. In tests/evaluation/test_safeguards.py, a class of two is often missed without it,
# and a class that really varies less is often missed at twice this floor.
_LEAST_SPREAD = 0.25


class ShuffledClasses:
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
        """Three results, for columns of unit length.

        They are each shuffle's largest F, as in Brown and Forsythe; the share of each column that
        the true classes explain; and `tail_counts` of those shares under the `unlike` shuffles.
        """
        counts, n = self.counts, len(values)
        pooling = max(len(counts) - 1, 1) / max(n - len(counts), 1)
        weights = (1 - counts / n) / np.maximum(counts - 1, 1)  # of each class's own scatter
        by_class = np.array([1 / counts, weights / counts])
        by_unit = weights[self.shuffles]
        largest, own, tail = np.zeros(len(self.shuffles), np.float32), [], 0
        for batch in self._batches(values):
            explained, of_means = self._weighted_squares(batch, by_class)
            own.append(explained[0].copy())
            tail += tail_counts(explained[unlike])
            pooled = pooling * np.maximum(1 - explained, 1e-6)
            expected = np.maximum(by_unit @ batch**2 - of_means, _LEAST_SPREAD * pooled)
            largest = np.maximum(largest, (explained / expected).max(axis=1))
        return largest, np.concatenate(own), tail

    def largest_when_flipped(self, values: np.ndarray, signs: np.ndarray) -> np.ndarray:
        """The largest F for each row of `signs`, which flip the residuals from the true classes.

        Unlike a shuffle, that leaves each class its own spread (the wild bootstrap).
        """
        counts, codes, n = self.counts, self.shuffles[0], len(values)
        largest = np.zeros(len(signs), np.float32)
        weights = (1 - counts / n) / np.maximum(counts - 1, 1)
        pooling = (len(counts) - 1) / max(n - len(counts), 1)
        for batch in self._batches(values):
            between, own, pooled, total = np.zeros((4, 1, 1), np.float32)
            for code, (count, weight) in enumerate(zip(counts, weights, strict=True)):
                residuals = batch[codes == code] - batch[codes == code].mean(axis=0)
                sums = signs[:, codes == code] @ residuals
                explained = sums**2 / count
                within = np.einsum("ij,ij->j", residuals, residuals) - explained
                between, total = between + explained, total + sums
                own, pooled = own + weight * within, pooled + within
            expected = np.maximum(own, _LEAST_SPREAD * pooling * pooled + 1e-9)
            largest = np.maximum(largest, ((between - total**2 / n) / expected).max(axis=1))
        return largest
