"""Read a study's design off its other columns: controls, batches, subjects and further causes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from widelda.evaluation.design import Design
from widelda.evaluation.notes import Note, how_to_turn_off
from widelda.evaluation.replicates import share_labels, units_by_class
from widelda.inference.study_units import units_of
from widelda.io.dataset import CONTROLS, Dataset
from widelda.io.headings import words_of
from widelda.messages import counted, listed, option, quoted
from widelda.study.confounders import covariate_terms
from widelda.study.study import recoded

_SUFFIX = r" ?(id|no|nr|num|number|name|code)?"
_BATCH = re.compile(rf"(.* )?(batch|plate|run|lane){_SUFFIX}|.*batch{_SUFFIX}")
_SUBJECT = re.compile(
    rf"(.* )?(subject|subj|patient|donor|participant|individual|person|volunteer|animal|mouse|rat)"
    rf"{_SUFFIX}|(case|sample|specimen) ?id|pid|id"
)
_CONTROL = re.compile(
    r"(pool(ed)?|qc|blank|quality control)s?( ?(qc|pool|blank|sample)s?)*( ?\d+)?"
    r"|(solvent|extraction|process|procedural|method) blanks?"
)
_SAMPLES_A_BATCH = 2.5  # on average; a run for each sample, as in an archive, is no batch
_FEWEST_SUBJECTS, _SAMPLES_A_SUBJECT = 8, 12  # fewer and larger sets are more likely subtypes
_MOST_CODES = 8  # numbers with so few values may well be codes for categories
_CLEAR = 3.0  # standard errors
_LEVEL = 0.01  # for each of a column's two links, with the label and with the data
_DRIFT_LEVEL = 0.001  # every study is tested for it


def with_design(
    dataset: Dataset, finds_groups: bool, finds_batches: bool
) -> tuple[Dataset, list[Note]]:
    """Set aside control samples, and take batches and subjects from columns that plainly are."""
    dataset, notes = _without_controls(dataset)
    if not dataset.is_labelled.any():
        return dataset, notes
    if finds_batches and dataset.batches is None:
        dataset, notes = _with_batches(dataset, notes)
    if finds_groups and dataset.groups is None:
        dataset, notes = _with_subjects(dataset, notes)
    return dataset, notes


def _without_controls(dataset: Dataset) -> tuple[Dataset, list[Note]]:
    counts = {
        name: n
        for name, n in (dataset.class_counts or {}).items()
        if _CONTROL.fullmatch(words_of(name))
    }
    if (
        not counts
        or dataset.has_chosen_classes
        or len(dataset.class_counts or ()) - len(counts) < 2
    ):
        return dataset, []
    y = np.asarray(dataset.y)
    is_control = np.array([str(label) in counts for label in y])
    how_many = counted(int(is_control.sum()), "sample")
    note = Note(
        f"Set aside as controls: {how_many} labelled {listed(counts)}.",
        advice=f"To analyse them as a class, name all classes with {option('classes')}.",
    )
    none = np.array(None)
    annotations = dataset.annotations | {CONTROLS: np.where(is_control, y, none)}
    return replace(dataset, y=np.where(is_control, none, y), annotations=annotations), [note]


def _unused_columns(dataset: Dataset) -> dict[str, np.ndarray]:
    used = {dataset.label, dataset.group_name, dataset.batch_name, *dataset.covariates}
    return {name: values for name, values in dataset.annotations.items() if name not in used}


def _as_names(values: np.ndarray) -> np.ndarray:
    names = ("(none)" if pd.isna(v) else f"{v:.15g}" if isinstance(v, float) else v for v in values)
    return np.array(list(names), dtype=object)


def _with_batches(dataset: Dataset, notes: list[Note]) -> tuple[Dataset, list[Note]]:
    """The first such column gives the batches, and any other is adjusted for as well."""
    rows = dataset.is_labelled
    found = {
        name: _as_names(values)
        for name, values in _unused_columns(dataset).items()
        if _BATCH.fullmatch(words_of(name))
        and 1 < len(set(_as_names(values[rows]))) <= rows.sum() / _SAMPLES_A_BATCH
    }
    if not found:
        return dataset, notes
    note = Note(f"Taken for batches by name: {listed(found)}.", advice=how_to_turn_off("batches"))
    batches = found.pop(name := next(iter(found)))
    dataset = replace(
        dataset, batches=batches, batch_name=name, covariates=dataset.covariates | found
    )
    return dataset, [*notes, note]


def _with_subjects(dataset: Dataset, notes: list[Note]) -> tuple[Dataset, list[Note]]:
    """A column whose values repeat, and that is named like a subject or behaves like one."""
    rows, found = dataset.is_labelled, []
    codes = recoded(np.asarray(dataset.y)[rows].astype(str))
    for name, values in _unused_columns(dataset).items():
        # A sample without an entry is a subject of its own.
        own = np.where(pd.isna(values), "sample " + dataset.sample_names, _as_names(values))
        groups = recoded(own[rows].astype(str))
        is_named = bool(_SUBJECT.fullmatch(words_of(name)))
        if 0 < groups.max() < len(groups) - 1 and (
            is_named or _behaves_like_subjects(groups, codes)
        ):
            found.append((not is_named, groups.max() + 1, name, own, groups))
    if not found:
        return dataset, notes
    _, count, name, own, groups = min(found, key=lambda each: each[:2])
    if units_by_class(groups, codes).min() < 2:  # a class is one subject, which confounds it
        return replace(dataset, covariates=dataset.covariates | {name: own}), notes
    text = (
        f"Repeated samples: {quoted(name)} shows {count:,} subjects. Each was held out, and "
        "tested, as one."
    )
    note = Note(text, advice=how_to_turn_off("groups"))
    return replace(dataset, groups=own, group_name=name), [*notes, note]


def _behaves_like_subjects(groups: np.ndarray, codes: np.ndarray) -> bool:
    """Many small sets that each have one class, or each class once, beyond any chance."""
    n, n_groups, n_units = len(groups), groups.max() + 1, units_by_class(groups, codes).sum()
    if n_groups < max(_FEWEST_SUBJECTS, n / _SAMPLES_A_SUBJECT):
        return False
    agreement = share_labels(groups, codes)
    # Among many classes, two samples differ by chance as a rule, so agreement cannot fall far.
    is_crossed = agreement < -_CLEAR or n >= max(2, (codes.max() + 1) / 2) * n_groups
    table = np.zeros((n_groups, codes.max() + 1))
    np.add.at(table, (groups, codes), 1)
    is_balanced = n_units == n or np.ptp(table) == 0
    return bool((n_units == n_groups and agreement > _CLEAR) or (is_balanced and is_crossed))


def other_causes(dataset: Dataset, design: Design) -> list[Note]:
    """Columns that go with both the label and the data, and a drift along the rows."""
    rows, notes = dataset.is_labelled, []
    units = units_of(replace(design.study, groups=design.given_groups))
    for name, values in _unused_columns(dataset).items():
        values = values[rows]
        is_number, n_levels = values.dtype.kind == "f", len(pd.unique(values))
        if n_levels < 2 or (not is_number and n_levels > len(values) / _SAMPLES_A_BATCH):
            continue
        is_category = not is_number or n_levels <= _MOST_CODES
        terms = covariate_terms(_as_names(values) if is_category else values)
        contrasts = units.contrasts(units.rows(terms))
        p_values = units.f_test(units.indicators[:, 1:], contrasts)[1]
        if (with_label := p_values.min() * len(p_values)) >= _LEVEL:
            continue
        # Where the classes differ, whatever goes closely with them goes with the data too.
        is_within_classes = design.likeness.goes_with(terms, 0.0) < _LEVEL
        if is_within_classes or with_label < _LEVEL**2:
            is_batch = dataset.batches is None and is_category and n_levels > 2
            text = f"{quoted(name)} goes with both the label and the data."
            remedy = option("batches" if is_batch else "covariates", name)
            advice = f"If it could be a cause of the difference, pass {remedy}."
            notes.append(Note(text, True, advice, needs_finding=not is_within_classes))
    if any(not note.needs_finding for note in notes):  # rows are often sorted by that column
        return notes
    position = np.flatnonzero(rows).astype(float)[:, None]
    if design.likeness.goes_with(position, if_untestable=1.0) < _DRIFT_LEVEL:
        text = "Within the classes, the values drift along the order of the samples."
        advice = (
            "If that is the order of measurement, add it as a column and pass it with "
            f"{option('covariates')}."
        )
        notes.append(Note(text, is_caution=True, advice=advice))
    return notes
