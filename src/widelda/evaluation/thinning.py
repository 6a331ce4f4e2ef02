"""Thin counts to one depth, so that depth cannot pass for a difference between the classes."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from widelda.core.blocks import Blocks
from widelda.evaluation.units import Units

_SUSPICIOUS = 0.2  # a p-value: needless thinning costs a little power, and none costs the level


def may_follow_depth(totals: np.ndarray, units: Units) -> bool:
    """Whether the totals go with the class, within any groups that hold several classes."""
    if np.ptp(totals) <= 1e-4 * totals.max():
        return False
    logs = units.centred(units.rows(np.log1p(totals)[:, None]))
    return bool(units.f_test(np.hstack([logs, rankdata(logs, axis=0)]))[1].min() <= _SUSPICIOUS)


def deep_enough(totals: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The rows to keep. A few failed libraries are left out, and do not set everyone's depth."""
    # Three quarters of each class stay.
    limit = min(np.quantile(totals[codes == k], 0.25, method="lower") for k in np.unique(codes))
    depths = np.sort(totals)
    information = np.arange(len(depths), 0, -1) * np.sqrt(depths) * (depths <= limit)
    return np.flatnonzero(totals >= depths[information.argmax()])


def rarefied(X: Blocks, totals: np.ndarray, seed: int) -> Blocks:
    """log(1 + counts thinned at random to the least depth), with no trace of a sample's own."""
    depth = totals[totals > 0].min()
    kept = X.by_row(depth / np.maximum(totals, depth))

    def thinned(block: np.ndarray, rows: Any, columns: Any) -> np.ndarray:
        first = columns.start or 0 if isinstance(columns, slice) else columns[0]
        counts = np.nan_to_num(block).astype(np.int64)
        draws = np.random.default_rng([seed, first]).binomial(counts, kept[rows, None])
        return np.log1p(draws, dtype=np.float64).astype(block.dtype)

    return X.mapped(thinned)
