"""The one step from any format's table to a dataset: join the sheet, and apply the options."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from widelda.io.blame import naming_options
from widelda.io.dataset import Dataset
from widelda.io.layout.clinical import CLINICAL, find_clinical
from widelda.io.layout.majority import Items
from widelda.io.layout.set_aside import DROPPED
from widelda.io.layout.summaries import UNASSIGNED, unassigned_reads
from widelda.io.matching import find_class, find_name
from widelda.io.name_lists import as_array, distinct, numbered
from widelda.io.samples import labels
from widelda.io.samples.annotations import as_written, typed
from widelda.io.samples.recodings import set_aside_recodings
from widelda.io.samples.replicates import refuse_long_table, replicate_groups
from widelda.io.samples.sheets import about_conflicts, join_sheet
from widelda.io.table import NONE, Annotations, Request, Table
from widelda.messages import counted, listed, option


def assemble(table: Table, request: Request, path: Path) -> Dataset:
    set_aside_non_features(table, request)
    # A dropped column is a suspect only if another option needs it.
    needed = next((name for name in request.drop if request.positions([name])), None)
    with naming_options(drop=needed):
        _check_table(table, request)
        from_sheet, notes = join_sheet(table, request)
        annotations = table.annotations | from_sheet
        label = _label_name(table, request, annotations, from_sheet)
        group = _resolved("group", request.group, annotations, table)
        batch = _resolved("batch", request.batch, annotations, table)
        covariates = [_resolved("covariates", c, annotations, table) for c in request.covariates]
    used = [label, group, batch, *covariates]
    notes += about_conflicts(table, from_sheet, used)
    y = None
    if label is not None:
        y, mergers = labels.tidy_labels(annotations[label], request.exact_labels)
        notes += [*mergers, *labels.about_missing(annotations[label], y)]
        if not request.is_for_model:
            with naming_options(drop=needed):
                labels.require_classes(label, y, annotations)
            same = set_aside_recodings(table, label, y, request)
            both = table.annotations | from_sheet
            annotations = {key: both[key] for key in both if key in used or key not in same}
    feature_names = _distinct_names(table.feature_names, table.X.shape[1], "feature", notes)
    sample_names = _distinct_names(table.sample_names, table.X.shape[0], "sample", notes)
    groups = _memberships(group, "Groups", annotations, request, notes)
    if request.group is None and y is not None and table.sample_names:
        groups = replicate_groups(table.sample_names, sample_names, y, notes)
    described = _described(table, annotations, used, request)
    dataset = Dataset(
        table.X,
        y,
        feature_names,
        sample_names,
        groups,
        _memberships(batch, "Batches", annotations, request, notes),
        {name: why for name, why in table.ignored.items() if name not in used},
        (*table.notes, *notes),
        label,
        tuple(labels.could_be_labels(annotations)),
        table.layout,
        (path, *table.companions, *([request.sheet.path] if request.sheet else [])),
        table.feature_names is not None and (request.header or table.layout.endswith("columns")),
        annotations=described,
        covariates={name: described[name] for name in covariates if name is not None},
        group_name=group,
        batch_name=batch,
        below_detection=table.below_detection,
        feature_annotations=_about_features(table),
    )
    dataset = only_classes(_without_dropped(dataset, request, annotations), request)
    if dataset.groups is not None:
        lacking = dataset.sample_names[dataset.is_labelled & ~dataset.groups.astype(bool)]
        if len(lacking):
            raise ValueError(
                f"{group!r} is empty for {counted(len(lacking), 'labelled sample')} "
                f"({listed(lacking, 3)}), and {option('group')} needs an entry for each. Fill "
                f"them in, or leave those samples out with {option('drop', 'NAME')}."
            )
    return dataset


def set_aside_non_features(table: Table, request: Request, texts: Sequence[float] = ()) -> None:
    """Take unassigned reads and columns about the samples out of X, if the reader left them in.

    `texts` are the positions at which columns of text stood among the features.
    """
    if table.feature_names is None:
        return
    table.set_aside(unassigned_reads(table.feature_names, request.known_features), UNASSIGNED)
    X, names = table.X, table.feature_names
    is_table = type(X) is np.ndarray and table.layout.endswith("rows")
    if is_table and not table.has_only_features and len(names) != request.model_width:
        items = Items(names, np.arange(len(names)), len(X), lambda at, rows: X[rows, at])
        table.set_aside(find_clinical(items, texts, request.known_features), CLINICAL, True)
    for name in (request.group, request.batch, *request.covariates):
        if name and find_name(name, list(table.annotations)) is None:
            at = find_name(name, table.feature_names, name == NONE or request.sheet_has(name))
            table.set_aside([] if at is None else [at], CLINICAL, True)


def _check_table(table: Table, request: Request) -> None:
    """Refuse a table that is empty or long, or that contradicts the options."""
    for name in sorted(request.keep.difference(table.feature_names or ())) if request.keep else ():
        if name in table.ignored:
            raise ValueError(
                f"{name!r} cannot be kept as a feature ({table.ignored[name]}). Leave out "
                f"{option('keep', name)}."
            )
        raise labels.not_found("keep", name, table.annotations, table.feature_names or ())
    n, p = table.X.shape
    if not n or not p:
        raise ValueError(
            f"It holds {counted(n, 'sample')} and {counted(p, 'feature')}"
            f"{request.asked_by(*table.ignored, *table.annotations)}."
        )
    if request.features_in is not None and table.layout.endswith(request.features_in):
        raise ValueError(
            f"Its format fixes the layout ({table.layout}). Leave out {option('features_in')}."
        )
    refuse_long_table(table, request)


def _described(
    table: Table, annotations: Annotations, used: list[str | None], request: Request
) -> Annotations:
    """All that is known about the samples, but for their label and names."""
    label, *design = used
    if label is not None and label in design[2:]:
        raise ValueError(
            f"{label!r} is the label, so it cannot be a covariate too{request.asked_by(label)}."
        )
    names = list(annotations)
    dropped = [names[at] for name in request.drop if (at := find_name(name, names)) is not None]
    left_out = {*dropped, label, table.name_column}
    return {
        name: typed(texts, request.exact_labels)
        for name, texts in annotations.items()
        if name in design or (name not in left_out and not all(map(labels.is_missing, texts)))
    }


def _about_features(table: Table) -> Annotations:
    columns = {name: as_written(texts) for name, texts in table.feature_annotations.items()}
    return {name: entries for name, entries in columns.items() if entries.astype(bool).any()}


def _label_name(
    table: Table, request: Request, annotations: Annotations, from_sheet: Annotations
) -> str | None:
    if request.label is not None:
        return _resolved("label", request.label, annotations, table)
    if request.model_label in annotations:
        return request.model_label
    taken = {list(from_sheet)[at] for at in request.positions(list(from_sheet))}
    if len(others := from_sheet.keys() - taken) == 1:
        return others.pop()
    return None if request.sheet else table.usual_label


def _resolved(
    argument: str, name: str | None, annotations: Annotations, table: Table
) -> str | None:
    if name is None or (
        name == NONE and argument in ("group", "batch") and NONE not in annotations
    ):
        return None
    at = find_name(name, list(annotations))
    if at is None:
        raise labels.not_found(argument, name, annotations, table.feature_names or ())
    return list(annotations)[at]


def _distinct_names(names: list[str] | None, count: int, what: str, notes: list[str]) -> np.ndarray:
    if names is None:
        return as_array(numbered(count))
    names, repeated = distinct(names)
    if repeated:
        notes.append(
            f"Repeated {what} names ({listed(repeated, 3)}) were all kept, and numbered .1, .2, "
            "... after the first."
        )
    return as_array(names)


def _memberships(
    name: str | None, what: str, annotations: Annotations, request: Request, notes: list[str]
) -> np.ndarray | None:
    if name is None:
        return None
    members, mergers = labels.tidy_labels(annotations[name], request.exact_labels)
    notes += [f"{what} from {name!r}: {len(set(members) - {None}):,}.", *mergers]
    if what == "Batches":
        members[~members.astype(bool)] = "(none)"
    return members


def _without_dropped(dataset: Dataset, request: Request, annotations: Annotations) -> Dataset:
    """Leave out the features and samples in `drop` that the format's reader did not."""
    if not request.drop:
        return dataset
    ignored = dict(dataset.ignored)
    sides = dataset.feature_names.tolist(), dataset.sample_names.tolist()
    features, samples = (np.ones(len(names), dtype=bool) for names in sides)
    for name in request.drop:
        if find_name(name, [*ignored]) is not None or name in annotations:
            continue
        for names, keep in zip(sides, (features, samples), strict=True):
            if (at := find_name(name, names)) is not None:
                keep[at], ignored[names[at]] = False, DROPPED
                break
        else:
            raise labels.not_found("drop", name, annotations, [*sides[0], *sides[1]])
    if not features.any() or not samples.any():
        raise ValueError(f"{option('drop')} leaves no measurements.")
    if not features.all():
        dataset = dataset.take_features(features)
    return replace(dataset.take(samples), ignored=ignored)


def only_classes(dataset: Dataset, request: Request) -> Dataset:
    if request.classes is None:
        return dataset
    if dataset.y is None:
        raise ValueError(f"{option('classes')} needs labels. {labels.suggestion({})}")
    wanted = request.classes
    if find_class(",".join(wanted), list(dataset.class_counts or ())) is not None:
        wanted = (",".join(wanted),)  # one class, with a comma in its name
    chosen = labels.chosen_classes(wanted, dataset.y)
    keep = np.array([label is None or label in chosen for label in dataset.y])
    if keep.all():
        return replace(dataset, has_chosen_classes=True)
    others = listed(sorted(set(dataset.y[~keep])))
    note = f"Left out {counted(int((~keep).sum()), 'sample')} of other classes ({others})."
    return replace(dataset.take(keep), notes=(*dataset.notes, note), has_chosen_classes=True)
