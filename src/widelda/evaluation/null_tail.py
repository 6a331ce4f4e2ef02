"""How often an F test's small p-values really occur when the labels are shuffled.

With sparse counts or heavy tails, and unequal classes, that is far more often than they say.
"""

import numpy as np
from scipy.special import betaincc

_BINS = 2**13  # on the scale of a correlation


def tail_counts(explained: np.ndarray) -> np.ndarray:
    """A histogram of the shares of variance that shuffled labels explain."""
    return np.bincount(_bins(explained).ravel(), minlength=_BINS)


def checked_p_values(
    explained: np.ndarray, counts: np.ndarray, between_df: int, within_df: int
) -> np.ndarray:
    """The F test's p-values, raised where the shuffles' `counts` show them to be too small."""
    nominal = betaincc(between_df / 2, within_df / 2, explained.astype(np.float64).clip(0, 1))
    # From the bin below, so that a tie with the observed value counts despite rounding.
    reached = np.cumsum(counts[::-1])[::-1][np.maximum(_bins(explained) - 1, 0)]
    # Two standard errors less, so that normal data keeps its exact p-values.
    return np.maximum(nominal, np.maximum(np.sqrt(reached) - 1, 0) ** 2 / counts.sum())


def _bins(explained: np.ndarray) -> np.ndarray:
    return np.minimum((np.sqrt(explained) * _BINS).astype(np.int32), _BINS - 1)
