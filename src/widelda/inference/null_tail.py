"""How often an F test's small p-values really occur when the labels are shuffled.

With sparse counts or heavy tails, and unequal classes, that is far more often than they say.
"""

import numpy as np

_BINS = 2**13  # evenly spaced in the square root of the share of variance explained


def tail_counts(explained: np.ndarray) -> np.ndarray:
    """A histogram of the shares of variance that shuffled labels explain."""
    return np.bincount(_bins(explained).ravel(), minlength=_BINS)


def tail_shares(explained: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The share of shuffled features that reach each value: a floor under its p-value."""
    # From the bin below, so that a tie with the observed value counts despite rounding.
    reached = np.cumsum(counts[::-1])[::-1][np.maximum(_bins(explained) - 1, 0)]
    # Two standard errors less, so that normal data keeps its exact p-values.
    return np.maximum(np.sqrt(reached) - 1, 0) ** 2 / counts.sum()


def _bins(explained: np.ndarray) -> np.ndarray:
    return np.minimum((np.sqrt(explained) * _BINS).astype(np.int32), _BINS - 1)
