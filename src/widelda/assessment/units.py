"""The independent units of a study: its samples or, with groups, their means."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import kruskal


@dataclass(frozen=True, eq=False)
class Units:
    """What is independent under the null: samples, or the means of groups that have one label.

    `averaging` (units × samples) is None without groups. Labels are shuffled within `strata`:
    stratum 0 holds the one-label groups, and each group with several labels is one more.
    """

    codes: np.ndarray
    strata: np.ndarray
    averaging: Any

    @classmethod
    def of(cls, codes: np.ndarray, groups: np.ndarray | None) -> "Units":
        n = len(codes)
        if groups is None:
            return cls(codes, np.zeros(n, dtype=int), None)
        some_label = np.zeros(groups.max() + 1, dtype=int)
        some_label[groups] = codes
        mixed = np.bincount(groups, codes != some_label[groups])[groups] > 0
        # Within a mixed group too, samples of one label may be mere replicates.
        _, first, unit = np.unique(
            groups * (codes.max() + 1) + codes, return_index=True, return_inverse=True
        )
        rows = _comparable_rows(unit, codes[first])
        shares = 1 / np.bincount(unit[rows])[unit[rows]]
        averaging = sparse.csr_array((shares, (unit[rows], rows)), shape=(len(first), n))
        return cls(codes[first], np.where(mixed, groups + 1, 0)[first], averaging)

    def rows(self, block: np.ndarray) -> np.ndarray:
        return block if self.averaging is None else self.averaging @ block


def _comparable_rows(unit: np.ndarray, unit_codes: np.ndarray) -> np.ndarray:
    """The rows to average: all or, where the units' sizes go with their class, as many of each.

    A larger unit's mean is less noisy, and that alone would tell the classes apart.
    """
    sizes = np.bincount(unit)
    by_class = [sizes[unit_codes == code] for code in np.unique(unit_codes)]
    if not np.ptp(sizes) or len(by_class) < 2 or kruskal(*by_class).pvalue > 0.2:
        return np.arange(len(unit))
    order = np.lexsort((np.random.default_rng(0).random(len(unit)), unit))
    return order[np.arange(len(unit)) - (np.cumsum(sizes) - sizes)[unit[order]] < sizes.min()]
