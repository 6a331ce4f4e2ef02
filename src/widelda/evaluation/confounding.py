"""Whether batches, covariates or sample totals could explain a separation."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.stats import kruskal
from scipy.stats.contingency import association, crosstab

from widelda.core.fold import Split
from widelda.core.labels import Labels
from widelda.evaluation.held_out import HeldOut
from widelda.inference.study_units import units_of
from widelda.messages import listed, quoted
from widelda.study.confounders import Confounders
from widelda.study.study import Study, recoded

# Two classes overlap too little where what compares them is worth under ten samples, five a class,
# and under a third of what it would be without the confounder.
_LEAST_INFORMATION, _LEAST_SHARE = 2.5, 1 / 3
_MOST_BATCH_FOLDS = 10  # each costs a fit, so more batches are held out several at a time


@dataclass(frozen=True, eq=False)
class BatchCheck:
    """How well the model does on a batch that it has not seen.

    Attributes
    ----------
    n_batches : int
    association : float
        Cramér's V of batch and label.
    error, balanced_error : float or None
        Over all batches. None where holding a batch out leaves fewer than two classes to learn.
    by_batch : DataFrame
        A row for each batch that could be held out: `batch`, `samples`, `error`, `low` and `high`.
    """

    n_batches: int
    association: float
    error: float | None
    balanced_error: float | None
    by_batch: pd.DataFrame

    def describe(self) -> str:
        if self.n_batches < 2:
            return "All samples are in one batch, so no other batch could be tested."
        level = int(np.searchsorted([0.3, 0.6, 0.999], self.association))
        degree = ("hardly", "partly", "strongly", "completely")[level]
        start = f"Batch and label are {degree} confounded (Cramér's V {self.association:.2f})."
        if self.error is None:
            return (
                f"{start} Holding out a batch, with any groups that reach into it, leaves under "
                "two classes to learn. So there is no leave-one-batch-out error."
            )
        worst = self.by_batch.sort_values("error", ascending=False, kind="stable").head(6)
        each = ", ".join(
            f"{quoted(row.batch)} {row.error:.0%} ({row.low:.0%} to {row.high:.0%})"
            for row in worst.itertuples()
        )
        which = "By batch" if len(worst) == len(self.by_batch) else "In the worst batches"
        return (
            f"{start} Leave-one-batch-out error over {len(self.by_batch)} batches: "
            f"{self.error:.1%} (balanced {self.balanced_error:.1%}). "
            f"{which}, with 95% intervals: {each}."
        )


def batch_splits(study: Study) -> list[Split]:
    """Hold out each batch in turn, where that leaves at least two classes to learn."""
    if study.confounders is None or study.confounders.batches is None:
        return []
    splits, groups = [], study.groups
    folds = recoded(study.confounders.batches) % _MOST_BATCH_FOLDS
    for held in folds == np.unique(folds)[:, None]:
        barred = held if groups is None else np.isin(groups, groups[held])
        if len(np.unique(study.labels.codes[~barred])) > 1:
            splits.append(Split(np.flatnonzero(~barred), np.flatnonzero(held)))
    return splits


def batch_check(study: Study, held_out: HeldOut | None) -> BatchCheck | None:
    if study.confounders is None or (batches := study.confounders.batches) is None:
        return None
    table = crosstab(batches, study.labels.codes).count
    strength = float(association(table)) if len(table) > 1 else 0.0
    columns = ["batch", "samples", "error", "low", "high"]
    if held_out is None:
        return BatchCheck(len(table), strength, None, None, pd.DataFrame(columns=columns))
    held_out, rows = replace(held_out, confounders=None), []
    for batch in np.unique(batches[held_out.rows]):
        error, interval = (part := held_out.of_samples(batches == batch)).error()
        rows.append((study.confounders.batch_names[batch], len(part.rows), error, *interval))
    errors = held_out.error().value, held_out.balanced_error().value
    return BatchCheck(len(table), strength, *errors, pd.DataFrame(rows, columns=columns))


def inseparable_cause(study: Study) -> str | None:
    """In words, what the label cannot be separated from; None if the classes overlap enough."""
    if (confounders := study.confounders) is None:
        return None
    weights = study.labels.weights
    if study.groups is not None:  # a subject's samples of one class count once
        unit_of = units_of(study).unit_of
        weights = 1 / np.bincount(unit_of)[unit_of]
    labels = study.labels.reweighted(weights)
    if (apart := _classes_apart(confounders, labels)) is None:
        return None
    alone = [
        n for n in confounders.names if _classes_apart(confounders.only(n), labels) is not None
    ]
    cause = " or ".join(alone) or " together with ".join(confounders.names)
    if labels.n_classes > 2 and len(np.unique(apart)) < labels.n_classes:
        isolated = study.classes[apart == np.bincount(apart).argmin()].tolist()
        cause += f", which alone sets apart {listed(isolated)}"
    return cause


def _classes_apart(confounders: Confounders, labels: Labels) -> np.ndarray | None:
    """Codes for the sets of classes that overlap, pair by pair; None if there is only one set."""
    counts = labels.counts
    unconfounded = np.outer(counts, counts) / np.add.outer(counts, counts)
    enough = np.minimum(_LEAST_INFORMATION, _LEAST_SHARE * unconfounded)
    n_sets, sets = connected_components(confounders.overlap(labels).information() >= enough)
    return None if n_sets == 1 else sets


def totals_error(totals: np.ndarray, study: Study, splits: list[Split]) -> float | None:
    """The held-out balanced error of each sample's total alone, or None where it tells nothing."""
    units, codes = units_of(study), study.labels.codes
    if np.ptp(totals) <= 1e-4 * abs(totals).max():
        return None
    test = kruskal(*(units.rows(totals)[members > 0] for members in units.indicators.T))
    if not (test.pvalue <= 0.02 and test.statistic > 0.05 * len(units.codes)):
        return None  # no more than chance, or too little to matter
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
    return error if error < 0.8 * (1 - 1 / len(study.classes)) else None
