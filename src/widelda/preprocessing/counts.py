"""Recognise counts, and whether their totals go with the class."""

import numpy as np
from scipy.stats import kruskal

from widelda.core.blocks import Blocks

FEWEST_PARTS = 20  # a handful of whole-number columns are not parts of one total


def are_counts(X: Blocks, sample: np.ndarray) -> bool:
    """Whole numbers with no ceiling. Genotypes, ratings and pixels crowd their highest value."""
    if X.shape[1] < FEWEST_PARTS or (sample % 1 > 0).any():
        return False

    def look(block: np.ndarray, _: slice) -> tuple:
        top = np.fmax.reduce(block, axis=None)
        unlike = (block < 0).any() or (np.floor(block) < block).any()
        return ([(top, (block == top).sum(), (block == top - 1).sum(), unlike)],)

    over = X.over_columns if X.is_wide else X.over_rows
    tops, at_top, below_top, unlike = np.nan_to_num(np.array(over(look)[0], dtype=float)).T
    top = tops.max()
    crowd = at_top[tops == top].sum()
    runners_up = below_top[tops == top].sum() + at_top[tops == top - 1].sum()
    has_ceiling = top <= 2 or (crowd > 10 and (crowd > runners_up / 2 or top > 50))
    return not (unlike.any() or has_ceiling or (top < 256 and _fills_its_range(sample, top)))


def totals_differ(totals: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the classes' totals differ beyond chance and enough to matter (Kruskal–Wallis)."""
    if np.ptp(totals) <= 1e-4 * abs(totals).max():
        return False
    test = kruskal(*(totals[codes == code] for code in np.unique(codes)))
    return bool(test.pvalue <= 0.02 and test.statistic > 0.05 * len(totals))


def _fills_its_range(sample: np.ndarray, top: float) -> bool:
    """Like 8-bit pixels: mostly mid-range, with far more scatter than counting would give."""
    values = np.nan_to_num(sample)
    if values.mean() <= top / 4:
        return False
    expected = np.outer(values.sum(axis=1), values.sum(axis=0)) / values.sum()
    return bool(((values - expected) ** 2).sum() > 4 * expected.sum())
