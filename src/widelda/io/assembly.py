"""The one step from any format's table to a dataset: join the sheet, and apply the options."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from widelda.core.phrases import counted, listed, option
from widelda.io.dataset import Dataset
from widelda.io.layout.set_aside import DROPPED
from widelda.io.layout.summaries import UNASSIGNED, unassigned_reads
from widelda.io.name_lists import as_array, distinct, find_name, numbered
from widelda.io.samples import labels
from widelda.io.samples.replicates import refuse_long_table, replicate_groups
from widelda.io.samples.sheets import about_conflicts, join_sheet
from widelda.io.subsets import subset
from widelda.io.table import Annotations, Request, Table


def assemble(table: Table, request: Request, path: Path) -> Dataset:
    _remove_unassigned(table, request)
    n, p = table.X.shape
    if not n or not p:
        raise ValueError(f"It holds {counted(n, 'sample')} and {counted(p, 'feature')}.")
    if request.features_in is not None and table.layout.endswith(request.features_in):
        raise ValueError(
            f"Its format fixes the layout ({table.layout}). Leave out {option('features_in')}."
        )
    refuse_long_table(table, request)
    from_sheet, notes = join_sheet(table, request)
    annotations = table.annotations | from_sheet
    label = _label_name(table, request, annotations, from_sheet)
    group = _resolved("group", request.group, annotations, table)
    batch = _resolved("batch", request.batch, annotations, table)
    notes += about_conflicts(table, from_sheet, [label, group, batch])
    y = None
    if label is not None:
        y, mergers = labels.tidy_labels(annotations[label], request.exact_labels)
        notes += [*mergers, *labels.about_missing(annotations[label], y)]
        if not request.is_for_model:
            labels.require_classes(label, y, annotations)
    feature_names = _distinct_names(table.feature_names, p, "feature", notes)
    sample_names = _distinct_names(table.sample_names, n, "sample", notes)
    groups = _memberships(group, "Groups", annotations, request, notes)
    if groups is None and y is not None and table.sample_names and not request.is_for_model:
        groups = replicate_groups(table.sample_names, sample_names, y, notes)
    dataset = Dataset(
        table.X,
        y,
        feature_names,
        sample_names,
        groups,
        _memberships(batch, "Batches", annotations, request, notes),
        {name: why for name, why in table.ignored.items() if name not in (label, group, batch)},
        (*table.notes, *notes),
        label,
        tuple(labels.could_be_labels(annotations)),
        table.layout,
        (path, *table.companions, *([request.sheet.path] if request.sheet else [])),
        table.feature_names is not None and (request.header or table.layout.endswith("columns")),
    )
    dataset = _only_classes(_without_dropped(dataset, request, annotations), request)
    if dataset.groups is not None:
        lacking = dataset.sample_names[dataset.is_labelled & ~dataset.groups.astype(bool)]
        if len(lacking):
            raise ValueError(
                f"{group!r} is empty for {counted(len(lacking), 'labelled sample')} "
                f"({listed(lacking, 3)}). Give each a group, or leave it out with "
                f"{option('drop', 'NAME')}."
            )
    return dataset


def _remove_unassigned(table: Table, request: Request) -> None:
    """For the formats whose readers set nothing aside."""
    names = table.feature_names or []
    if found := unassigned_reads(names, request.model_features):
        table.ignored |= {names[at]: UNASSIGNED for at in found}
        kept = np.delete(np.arange(len(names)), found)
        is_run = len(kept) and kept[-1] - kept[0] + 1 == len(kept)
        table.X = table.X[:, kept[0] : kept[-1] + 1] if is_run else subset(table.X, kept, 1)
        table.feature_names = as_array(names)[kept].tolist()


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
    if name is None:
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
    """Apply what is left of `drop`: a table's reader has already set aside what it could."""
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
        X, kept = subset(dataset.X, np.flatnonzero(features), 1), dataset.feature_names[features]
        dataset = replace(dataset, X=X, feature_names=kept)
    return replace(dataset.take(samples), ignored=ignored)


def _only_classes(dataset: Dataset, request: Request) -> Dataset:
    if request.classes is None:
        return dataset
    if dataset.y is None:
        raise ValueError(f"{option('classes')} needs labels. {labels.suggestion({})}")
    wanted = request.classes
    keys = {labels.label_key(name) for name in dataset.class_counts or ()}
    if labels.label_key(",".join(wanted)) in keys:  # one class, with a comma in its name
        wanted = (",".join(wanted),)
    chosen = labels.chosen_classes(wanted, dataset.y)
    keep = np.array([label is None or label in chosen for label in dataset.y])
    if keep.all():
        return dataset
    others = listed(sorted(set(dataset.y[~keep])))
    note = f"Left out {counted(int((~keep).sum()), 'sample')} of other classes ({others})."
    return replace(dataset.take(keep), notes=(*dataset.notes, note))
