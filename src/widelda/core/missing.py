"""Fill missing values without a copy of the matrix, and without looking at the labels."""

from functools import partial
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks


def mean_filled(X: Blocks, rows: np.ndarray | None = None) -> Blocks:
    """A view of all of X's columns in which NaN is its column's mean, or 0 where it has none.

    The means are those of `rows`, if that is given.
    """
    known = X if rows is None else X.take(rows)
    return X.mapped(partial(_filled, present_means(known, np.ones(known.shape[0]))))


def present_means(X: Blocks, weights: np.ndarray) -> np.ndarray:
    """Each column's weighted mean over the values that are present, or 0 where none is."""

    def means(block: np.ndarray, _: slice) -> tuple:
        present = ~np.isnan(block)
        # Counting from a value that is there keeps a constant feature exactly constant.
        origin = np.nan_to_num(np.fmax.reduce(block))
        sums = weights @ np.where(present, block - origin, 0)
        return ([origin + sums / np.maximum(weights @ present, 1e-300)],)

    return np.concatenate(X.over_columns(means)[0])


def _filled(values: np.ndarray, block: np.ndarray, _: Any, columns: Any) -> np.ndarray:
    return np.where(np.isnan(block), values[columns].astype(block.dtype), block)
