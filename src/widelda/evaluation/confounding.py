"""Checks for things other than the measurements that could explain a separation."""

from dataclasses import dataclass

import numpy as np
from scipy.stats.contingency import association, crosstab

from widelda.core.folds import Split
from widelda.core.study import Study
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.units import Units
from widelda.preprocessing.counts import totals_differ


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
    held = codes[np.concatenate([split.test for split in splits])]
    error = float(np.average(np.concatenate(wrong), weights=1 / np.bincount(held)[held]))
    return error if error < 0.8 * (1 - 1 / len(classes)) else None


def batch_splits(study: Study) -> list[Split]:
    """Hold out each batch in turn; none if that ever leaves fewer than two classes."""
    splits, batches, groups = [], study.batches, study.groups
    for batch in range(0 if batches is None else batches.max() + 1):
        held = batches == batch
        barred = held if groups is None else np.isin(groups, groups[held])
        if len(np.unique(study.labels.codes[~barred])) < 2:
            return []
        splits.append(Split(np.flatnonzero(~barred), np.flatnonzero(held)))
    return splits


def batch_check(study: Study, by_batch: HeldOut | None) -> BatchCheck | None:
    if study.batches is None:
        return None
    table = crosstab(study.batches, study.labels.codes).count
    strength = float(association(table)) if len(table) > 1 else 0.0
    if by_batch is None:
        return BatchCheck(len(table), strength, None, None)
    return BatchCheck(len(table), strength, by_batch.error().value, by_batch.error(True).value)
