"""Columns that go with both the label and the values, and a drift along the rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from widelda.evaluation.notes import Note
from widelda.inference.association import association
from widelda.inference.levels import CAUTION_LEVEL
from widelda.inference.study_units import units_of
from widelda.inference.units import Units
from widelda.messages import option, quoted
from widelda.planning.columns import SAMPLES_A_BATCH, as_categories, unused_columns
from widelda.planning.plan import StudyPlan
from widelda.study.confounders import covariate_terms

_MOST_CODES = 8  # numbers with so few values may well be codes for categories
_N_COMPONENTS = 10  # a cause that matters is among the leading ones
_DRIFT_LEVEL = 0.001  # below that of a column, which must pass two tests where a drift has one


def about_other_causes(plan: StudyPlan) -> list[Note]:
    # Only named subjects count as units here. Samples that were grouped for being alike may be
    # alike because of the very column that is being tested.
    units = units_of(replace(plan.study, groups=plan.subjects.named))
    notes = []
    for name, values in unused_columns(plan.dataset).items():
        notes += _about_column(plan, units, name, values[plan.rows])
    if any(not note.needs_finding for note in notes):  # the rows are often sorted by that column
        return notes
    p_value = _with_values(plan, units, plan.rows.astype(float)[:, None])
    if p_value is not None and p_value < _DRIFT_LEVEL:
        text = "Within the classes, the values drift along the order of the samples."
        advice = (
            "If that is the order of measurement, add it as a column and pass it with "
            f"{option('covariates')}."
        )
        notes.append(Note(text, is_caution=True, advice=advice))
    return notes


def _about_column(plan: StudyPlan, units: Units, name: str, values: np.ndarray) -> list[Note]:
    is_number, n_levels = values.dtype.kind == "f", len(pd.unique(values))
    if n_levels < 2 or (not is_number and n_levels > len(values) / SAMPLES_A_BATCH):
        return []
    is_category = not is_number or n_levels <= _MOST_CODES
    terms = covariate_terms(as_categories(values) if is_category else values)
    with_label = association(units, units.indicators[:, 1:], units.rows(terms))
    if with_label >= CAUTION_LEVEL:
        return []
    with_values = _with_values(plan, units, terms)
    is_within_classes = with_values is None or with_values < CAUTION_LEVEL
    # Where the classes differ, whatever goes closely with them goes with the values too.
    if not is_within_classes and with_label >= CAUTION_LEVEL**2:
        return []
    is_batch = plan.dataset.batches is None and is_category and n_levels > 2
    text = f"{quoted(name)} goes with both the label and the data."
    remedy = option("batches" if is_batch else "covariates", name)
    advice = f"If it could be a cause of the difference, pass {remedy}."
    return [Note(text, is_caution=True, advice=advice, needs_finding=not is_within_classes)]


def _with_values(plan: StudyPlan, units: Units, terms: np.ndarray) -> float | None:
    """The p-value that these columns, a row a sample, explain no leading component within classes.

    None where they only restate the class and the design, and so cannot be tested.
    """
    units, terms = units.within_classes(), units.rows(terms)
    if not units.contrasts(terms).size:
        return None
    components = plan.subjects.likeness.spectrum[0][:, :_N_COMPONENTS]
    return association(units, units.rows(components), terms) if components.size else 1.0
