"""Whether each sample's total alone predicts the label."""

import numpy as np

from widelda.core.blocks import row_sums
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.notes import Note
from widelda.evaluation.performance import Performance
from widelda.inference.intervals import FOLD_STRETCH
from widelda.inference.study_units import depths_go_with_class
from widelda.messages import option
from widelda.planning.plan import StudyPlan
from widelda.preprocessing.counts import FEWEST_PARTS
from widelda.preprocessing.value_sample import value_sample


def totals_error(plan: StudyPlan) -> float | None:
    """The held-out balanced error of the assay whose totals do best; None if none beats chance."""
    errors = []
    for part in plan.study.by_assay().values():
        if part.X.shape[1] < FEWEST_PARTS or (value_sample(part) < 0).any():
            continue
        totals = row_sums(part.X)
        log_totals = np.log1p(100 * totals / (totals.mean() or 1))  # a total of 0 stays finite
        if depths_go_with_class(plan.study, log_totals):
            performance = Performance(_by_nearest_median(log_totals, plan), part.classes, None)
            if performance.beats_chance:
                errors.append(performance.balanced_error)
    return min(errors, default=None)


def about_totals(plan: StudyPlan, error: float | None) -> list[Note]:
    if error is None:
        return []
    text = f"Sample totals alone predict the label (balanced error {error:.0%})."
    if plan.study.depth_matters or plan.prepared.is_normalised:
        text += " They were taken for depth or loading, and earn no finding."
        cure = option("normalize" if plan.prepared.is_normalised else "depth", "none")
        advice = f"If they are biology, use {cure}."
    else:
        advice = f"If totals reflect only depth or loading, use {option('normalize', 'total')}."
    return [Note(text, is_caution=True, advice=advice)]


def _by_nearest_median(values: np.ndarray, plan: StudyPlan) -> HeldOut:
    study, codes, calls = plan.study, plan.study.labels.codes, []
    for train, test in plan.splits:
        present = np.unique(codes[train])
        medians = [np.median(values[train][codes[train] == code]) for code in present]
        calls.append(present[abs(values[test, None] - medians).argmin(axis=1)])
    rows = np.concatenate([split.test for split in plan.splits])
    folds = np.repeat(np.arange(len(calls)), list(map(len, calls)))
    called = np.concatenate(calls)
    votes = np.eye(len(study.classes))[called]
    return HeldOut(
        codes,
        study.groups,
        rows,
        folds,
        called,
        called,
        votes,
        votes,
        study.confounders,
        FOLD_STRETCH,
    )
