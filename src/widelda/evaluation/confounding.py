"""Checks for things other than the measurements that could explain a separation."""

from dataclasses import dataclass

import numpy as np
from scipy.stats.contingency import association, crosstab

from widelda.evaluation.splits import Split
from widelda.evaluation.units import Units
from widelda.preprocessing.survey import totals_differ


@dataclass(frozen=True)
class BatchCheck:
    """Cramér's V of batch and label, and the errors when each batch in turn is held out.

    The errors are None where holding a batch out leaves fewer than two classes to learn.
    """

    n_batches: int
    association: float
    error: float | None
    balanced_error: float | None


def totals_error(
    totals: np.ndarray, codes: np.ndarray, groups: np.ndarray | None, splits: list[Split]
) -> float | None:
    """The held-out balanced error of each sample's total alone, or None where it tells nothing."""
    units = Units.of(codes, groups)
    classes = np.arange(codes.max() + 1)
    if not totals_differ(units.rows(totals), units.codes):
        return None
    logs = np.log1p(totals / totals.mean() * 100)
    wrong = []
    for split in splits:
        present = np.unique(codes[split.train])
        medians = [np.median(logs[split.train][codes[split.train] == k]) for k in present]
        wrong.append(
            present[abs(logs[split.test, None] - medians).argmin(axis=1)] != codes[split.test]
        )
    error = balanced_mean(np.concatenate(wrong), codes[np.concatenate([s.test for s in splits])])
    return error if error < 0.8 * (1 - 1 / len(classes)) else None


def batch_splits(batches: np.ndarray, codes: np.ndarray, groups: np.ndarray | None) -> list[Split]:
    """Hold out each batch in turn; none if that ever leaves fewer than two classes."""
    splits = []
    for batch in range(batches.max() + 1):
        held = batches == batch
        barred = held if groups is None else np.isin(groups, groups[held])
        if len(np.unique(codes[~barred])) < 2:
            return []
        splits.append(Split(np.flatnonzero(~barred), np.flatnonzero(held)))
    return splits


def batch_check(batches: np.ndarray, codes: np.ndarray, wrong: np.ndarray | None) -> BatchCheck:
    """`wrong` marks each sample's leave-one-batch-out mistakes, where there could be any."""
    table = crosstab(batches, codes).count
    strength = float(association(table)) if len(table) > 1 else 0.0
    if wrong is None:
        return BatchCheck(len(table), strength, None, None)
    return BatchCheck(len(table), strength, float(wrong.mean()), balanced_mean(wrong, codes))


def balanced_weights(codes: np.ndarray) -> np.ndarray:
    """Sample weights that sum to 1 and give every class the same say."""
    counts = np.bincount(codes)
    return 1 / (counts[codes] * np.count_nonzero(counts))


def balanced_mean(values: np.ndarray, codes: np.ndarray) -> float:
    return float(balanced_weights(codes) @ values)
