"""How often an F test's small p-values really occur when the labels are shuffled.

With sparse counts or heavy tails, and unequal classes, that is far more often than they say.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc

_SHUFFLES = 200
_BINS = 2**13  # on the scale of a correlation


def tail_counts(explained: np.ndarray) -> np.ndarray:
    """A histogram of the shuffles' shares of explained variance. Row 0 has the true labels'."""
    bins = (np.sqrt(explained[1 : _SHUFFLES + 1]) * _BINS).astype(np.int32)
    return np.bincount(np.minimum(bins, _BINS - 1).ravel(), minlength=_BINS)


@dataclass(frozen=True, eq=False)
class NullTail:
    """Rising `nominal` p-values, and the `actual` share of shuffled features that reach each."""

    nominal: np.ndarray
    actual: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, between_df: int, within_df: int) -> "NullTail":
        bins = np.flatnonzero(counts)[::-1]
        # A bin's upper edge, so that a tie with the observed value counts.
        nominal = betaincc(between_df / 2, within_df / 2, ((bins + 1) / _BINS) ** 2)
        # Two standard errors less, so that normal data keeps its exact p-values.
        reached = np.maximum(np.sqrt(np.cumsum(counts[bins])) - 1, 0) ** 2
        return cls(nominal, reached / counts.sum())

    def corrected(self, p_values: np.ndarray) -> np.ndarray:
        """The p-values, raised where the shuffles show them to be too small."""
        actual = np.append(0.0, self.actual)[np.searchsorted(self.nominal, p_values, "right")]
        return np.maximum(p_values, actual)
