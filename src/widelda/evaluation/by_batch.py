"""The error with each batch held out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats.contingency import association, crosstab

from widelda.evaluation.held_out import HeldOut
from widelda.study.study import Study


@dataclass(frozen=True, eq=False)
class ByBatch:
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


def by_batch(study: Study, held_out: HeldOut | None) -> ByBatch | None:
    if study.confounders is None or (batches := study.confounders.batches) is None:
        return None
    table = crosstab(batches, study.labels.codes).count
    strength = float(association(table)) if len(table) > 1 else 0.0
    columns = ["batch", "samples", "error", "low", "high"]
    if held_out is None:
        return ByBatch(len(table), strength, None, None, pd.DataFrame(columns=columns))
    held_out, rows = replace(held_out, confounders=None), []
    for batch in np.unique(batches[held_out.rows]):
        error, interval = (part := held_out.of_samples(batches == batch)).error()
        rows.append((study.confounders.batch_names[batch], len(part.rows), error, *interval))
    errors = held_out.error().value, held_out.balanced_error().value
    return ByBatch(len(table), strength, *errors, pd.DataFrame(rows, columns=columns))
