"""Recover counts from samples that were scaled to a total, as in counts per million.

Scaling leaves a sample's values on a lattice, whose step is one read.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.preprocessing.step import Step

_N_LEVELS = 8  # so many randomly spaced values fit a lattice in about one sample in eleven
TOLERANCE = 0.2  # of a read: room for values that were rounded when they were saved
_MOST_COLUMNS = 5000  # they hold each of the lowest counts many times over
_DIVISORS = np.arange(1, 5)  # the closest two values are seldom more than four reads apart


@dataclass(frozen=True, eq=False)
class ReadCounts(Step):
    """Divide each sample by the value of one read, and round."""

    def one_read(self, X: Blocks) -> np.ndarray:
        if X.shape[1] > _MOST_COLUMNS:
            X = X.select(evenly_spaced(X.shape[1], _MOST_COLUMNS))
        if X.stays_sparse:
            (levels,) = X.over_sparse_rows(lambda rows, _: ([lowest_levels(_packed(rows), 0)[0]],))
        else:
            (levels,) = X.over_rows(lambda block, _: ([lowest_levels(block, 0.0)[0]],))
        return lattice(np.concatenate(levels))[0]

    def apply(self, X: Blocks) -> Blocks:
        steps = X.by_row(self.one_read(X))

        def counts(block: np.ndarray, rows: Any, _: Any) -> np.ndarray:
            return np.rint(block / steps[rows].astype(block.dtype))

        return X.mapped_entries(counts)

    def describe(self) -> str:
        return "counts recovered from the steps between each sample's lowest values"

    def inputs_of(self, outputs: np.ndarray) -> np.ndarray:
        return np.ones_like(outputs)


def _packed(rows: Any) -> np.ndarray:
    """Each CSR row's stored values side by side, and then zeros."""
    lengths = np.diff(rows.indptr)
    packed = np.zeros((len(lengths), lengths.max(initial=1)), rows.dtype)
    packed[np.arange(packed.shape[1]) < lengths[:, None]] = rows.data
    return packed


def lowest_levels(block: np.ndarray, zero: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each row's lowest distinct values above `zero`, padded with NaN; and how many hold them."""
    values = np.sort(np.where(block > zero, block, np.nan), axis=1)
    is_new = np.diff(values, axis=1, prepend=-np.inf) > 0
    ranks = np.cumsum(is_new, axis=1) - 1
    is_low = (ranks < _N_LEVELS) & ~np.isnan(values)
    rows, columns = np.nonzero(is_new & is_low)
    levels = np.full((len(block), _N_LEVELS), np.nan)
    levels[rows, ranks[rows, columns]] = values[rows, columns]
    return levels, is_low.sum(axis=1)


def lattice(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's widest step that fits its levels, or 1; and the worst miss, in steps."""
    spacings = np.diff(levels, axis=1, prepend=0)
    guesses = (
        np.nan_to_num(np.fmin.reduce(spacings, axis=1), nan=1.0).clip(1e-300) / _DIVISORS[:, None]
    )
    reads = np.cumsum(np.rint(spacings / guesses[:, :, None]), axis=2)
    steps = np.nansum(levels * reads, axis=2) / np.nansum(reads**2, axis=2).clip(1)
    steps[steps == 0] = 1
    misses = np.fmax.reduce(abs(levels / steps[:, :, None] - reads), axis=2, initial=0)
    chosen = np.where(misses < TOLERANCE, 0, misses).argmin(axis=0), np.arange(len(levels))
    return steps[chosen], misses[chosen]
