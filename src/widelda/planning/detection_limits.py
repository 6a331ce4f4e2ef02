"""How small a value each sample can show, which is a sign of its sequencing depth."""

import numpy as np

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.preprocessing.counts import FEWEST_PARTS, has_ceiling

_OFTEN_UNDETECTED = 0.2  # of the samples: such a feature's lowest values are single reads
_LOW = 0.1  # the quantile that finds single reads, and that stray tiny values cannot move
_MOST_VALUES = 2**22  # of the matrix; the limits are then steady to a few percent


def detection_limits(X: Blocks) -> np.ndarray | None:
    """The logarithm of one read in each sample; None unless many features often go undetected.

    One read is a sample's factor times a feature's, such as a gene's length in TPM. Each is a low
    quantile of the values over the other.
    """
    n, p = X.shape
    if p < FEWEST_PARTS:
        return None
    values = X.select(evenly_spaced(p, max(_MOST_VALUES // n, 10 * FEWEST_PARTS))).dense()
    zero = np.fmin.reduce(values, axis=None)
    undetected = (values == zero).mean(axis=0)
    faint = values[:, (undetected >= _OFTEN_UNDETECTED) & (undetected < 1 - 2 / n)]
    if faint.shape[1] < FEWEST_PARTS or _is_bounded(faint - zero):
        return None
    logs = np.log(np.where(faint > zero, faint - zero, np.nan), dtype=np.float64)
    limits = _low_quantile(logs)
    for _ in range(3):
        limits = _low_quantile(logs - _low_quantile((logs - limits[:, None]).T))
    return np.where(np.isnan(limits), np.nanmedian(limits), limits)  # it had none of them


def _is_bounded(amounts: np.ndarray) -> bool:
    """Like pixels or genotypes, whose zeros are not a matter of detection."""
    return has_ceiling(Blocks(amounts), amounts) or len(np.unique(amounts)) < FEWEST_PARTS


def _low_quantile(values: np.ndarray) -> np.ndarray:
    """Of the values that are present in each row."""
    places = (_LOW * (~np.isnan(values)).sum(axis=1)).astype(int)
    return np.sort(values, axis=1)[np.arange(len(values)), places]
