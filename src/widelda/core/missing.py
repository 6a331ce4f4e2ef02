"""Fill missing values without a copy of the matrix, and without looking at the labels."""

from functools import partial
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks


def mean_filled(X: Blocks, rows: np.ndarray | None = None) -> Blocks:
    """A view of all of X's columns in which NaN is its column's mean, or 0 where it has none.

    The means are those of `rows`, if that is given.
    """
    sums, counts = (X if rows is None else X.take(rows)).over_rows(_sums_and_counts, np.float64)
    return X.mapped(partial(_filled, sums / np.maximum(counts, 1)))


def _sums_and_counts(block: np.ndarray, _: slice) -> tuple:
    present = ~np.isnan(block)
    return block.sum(axis=0, where=present), present.sum(axis=0)


def _filled(values: np.ndarray, block: np.ndarray, _: Any, columns: Any) -> np.ndarray:
    return np.where(np.isnan(block), values[columns].astype(block.dtype), block)
