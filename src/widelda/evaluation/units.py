"""The independent units of a study: its samples or, with groups, their means."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import fdtrc
from scipy.stats import kruskal

from widelda.core.labels import Labels
from widelda.core.moments import block_moments


@dataclass(frozen=True, eq=False)
class Units:
    """What is independent under the null: samples, or the means of groups that have one label.

    `averaging` (units × samples) is None without groups. Labels are shuffled within `strata`:
    one stratum holds the one-label groups, and each group with several labels is one more.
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
        strata = np.unique(np.where(mixed, groups + 1, 0)[first], return_inverse=True)[1]
        return cls(codes[first], strata, averaging)

    def rows(self, block: np.ndarray) -> np.ndarray:
        return block if self.averaging is None else self.averaging @ block

    @property
    def degrees_of_freedom(self) -> tuple[int, int]:
        """Between the classes, and within them once the strata's means are spent."""
        n_classes = len(np.unique(self.codes))
        return max(n_classes - 1, 1), max(len(self.codes) - n_classes - int(self.strata.max()), 1)

    def centred(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The units' values less their stratum's mean."""
        n, strata = len(self.codes), self.strata
        weights = np.ones(n) if weights is None else weights
        shares = weights / np.bincount(strata, weights)[strata]
        return values - (sparse.csr_array((shares, (strata, np.arange(n)))) @ values)[strata]

    def f_test(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's F statistic and p-value, with the strata as blocks."""
        moments = block_moments(self.centred(values), Labels.unweighted(self.codes))
        between, within = self.degrees_of_freedom
        f_values = moments.f_statistics * within / moments.degrees_of_freedom
        return f_values, fdtrc(between, within, f_values)


def _comparable_rows(unit: np.ndarray, unit_codes: np.ndarray) -> np.ndarray:
    """The rows to average: all or, where the units' sizes go with their class, sizes that match.

    A larger unit's mean is less noisy, and that alone would tell the classes apart.
    """
    sizes = np.bincount(unit)
    classes = [np.flatnonzero(unit_codes == code) for code in np.unique(unit_codes)]
    by_class = [sizes[members] for members in classes]
    if not np.ptp(sizes) or len(classes) < 2 or kruskal(*by_class).pvalue > 0.2:
        return np.arange(len(unit))
    kept = sizes.copy()
    for members in classes:  # each keeps the least size that any class has at its rank
        ranks = (np.arange(len(members)) + 0.5) / len(members)
        matched = [np.quantile(own, ranks, method="inverted_cdf") for own in by_class]
        kept[members[np.argsort(sizes[members], kind="stable")]] = np.min(matched, axis=0)
    order = np.lexsort((np.random.default_rng(0).random(len(unit)), unit))
    place = np.arange(len(unit)) - (np.cumsum(sizes) - sizes)[unit[order]]
    return order[place < kept[unit[order]]]
