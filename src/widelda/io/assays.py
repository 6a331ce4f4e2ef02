"""Join several assays of the same samples into one dataset, by sample name."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from widelda.core.blocks import as_blocks, side_by_side
from widelda.io.dataset import Dataset
from widelda.io.matching import CLASSES, SAMPLES, are_alike, match_names
from widelda.io.name_lists import as_array, distinct, numbered
from widelda.messages import counted, listed, quoted

# A dataset's fields for classes, groups and batches, each with the field that names its column.
_ROLES = {"y": "label", "groups": "group_name", "batches": "batch_name"}


def join_assays(assays: Mapping[str, Dataset]) -> Dataset:
    """The samples that every assay has, in the first one's order, with all their features."""
    if len(assays) == 1:
        ((name, only),) = assays.items()
        return replace(only, assays=np.full(only.X.shape[1], name, dtype=object))
    rows, about_join = _common_rows(assays)
    parts = {name: each.take(rows[name]) for name, each in assays.items()}
    datasets = list(parts.values())
    names, about_names = _feature_names(parts)
    sizes = ", ".join(f"{quoted(name)} ({each.X.shape[1]:,})" for name, each in parts.items())
    notes = [f"Features by assay: {sizes}.", *about_join, *about_names]
    notes += [note for each in datasets for note in each.notes]
    below = _by_feature(datasets, [each.below_detection for each in datasets], False)
    kinds = dict.fromkeys(kind for each in datasets for kind in each.feature_annotations)
    X = side_by_side([as_blocks(each.X) for each in datasets]).data
    return Dataset(
        X,
        feature_names=names,
        sample_names=next(filter(has_sample_names, datasets), datasets[0]).sample_names,
        ignored=_merged(each.ignored for each in datasets),
        notes=tuple(dict.fromkeys(notes)),
        label_candidates=tuple(dict.fromkeys(c for d in datasets for c in d.label_candidates)),
        layout="; ".join(dict.fromkeys(each.layout for each in datasets if each.layout)),
        files=tuple(dict.fromkeys(file for each in datasets for file in each.files)),
        annotations=_columns(parts, "annotations"),
        covariates=_columns(parts, "covariates"),
        below_detection=below if below.any() else None,
        feature_annotations={
            kind: _by_feature(datasets, [d.feature_annotations.get(kind) for d in datasets], None)
            for kind in kinds
        },
        has_chosen_classes=any(each.has_chosen_classes for each in datasets),
        assays=np.repeat(as_array(parts), [each.X.shape[1] for each in datasets]),
        **_roles(parts),
    )


def qualified(assay: str, names: Iterable[str]) -> list[str]:
    """The names that an assay's features take where another assay has the same ones."""
    return [f"{assay}:{name}" for name in names]


def unqualified(assay: str, names: Iterable[str]) -> list[str]:
    """The names as the assay itself has them."""
    return [name.removeprefix(f"{assay}:") for name in names]


def has_sample_names(dataset: Dataset) -> bool:
    """False where the samples are only counted, from 0 or from 1."""
    names = dataset.sample_names.tolist()
    return names not in (numbered(len(names)), list(map(str, range(len(names)))))


def _common_rows(assays: Mapping[str, Dataset]) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each assay's rows for the samples that all of them have, and notes on the join."""
    first = next(iter(assays.values())).sample_names
    rows = np.array([match_names(first, each.sample_names, SAMPLES) for each in assays.values()])
    rows = rows[:, (rows >= 0).all(axis=0)]
    found = dict(zip(assays, rows, strict=True))
    n_common, sizes = rows.shape[1], [each.X.shape[0] for each in assays.values()]
    nameless = [name for name, each in assays.items() if not has_sample_names(each)]
    # Samples named 1, 2, 3, ... usually have no real names, and are joined by position. But if most
    # of those numbers are real names in another assay, they are joined by name.
    if nameless and (len(nameless) == len(assays) or 2 * n_common <= min(sizes)):
        return _rows_in_order(assays, nameless)
    if not n_common:
        starts = (f"{quoted(k)} has {listed(d.sample_names, 2)}" for k, d in assays.items())
        raise ValueError(
            f"No sample is in every assay: {'; '.join(starts)}. Several tables are taken for "
            "assays of the same samples, so use the same sample names in each."
        )
    lost = [
        f"{len(names):,} of {quoted(name)} ({listed(names, 3)})"
        for name, each in assays.items()
        if len(names := np.delete(each.sample_names, found[name]))
    ]
    notes = [f"Joined by name: {counted(n_common, 'sample')} in every assay."]
    if lost:
        notes.append(f"Left out, as another assay lacks them: {'; '.join(lost)}.")
    return found, notes


def _rows_in_order(
    assays: Mapping[str, Dataset], nameless: list[str]
) -> tuple[dict[str, np.ndarray], list[str]]:
    sizes = {name: each.X.shape[0] for name, each in assays.items()}
    orders = {tuple(each.sample_names) for name, each in assays.items() if name not in nameless}
    if len(set(sizes.values())) > 1 or len(orders) > 1:
        counts = ", ".join(f"{quoted(name)} has {n:,}" for name, n in sizes.items())
        raise ValueError(
            f"The samples of {listed(nameless)} have no names, so every assay must hold the same "
            f"samples in the same order ({counts}). Name the samples in each."
        )
    note = f"Joined by position, as the samples of {listed(nameless)} have no names."
    return {name: np.arange(n) for name, n in sizes.items()}, [note]


def _feature_names(parts: Mapping[str, Dataset]) -> tuple[np.ndarray, list[str]]:
    """Prefix the assay to names that several assays share, and to those that are only positions."""
    counts = Counter(name for each in parts.values() for name in each.feature_names)
    names = [
        long if counts[name] > 1 or not each.names_features else name
        for assay, each in parts.items()
        for name, long in zip(each.feature_names, qualified(assay, each.feature_names), strict=True)
    ]
    if not (changed := [name for name in names if name not in counts]):
        return as_array(names), []
    note = f"To keep them apart, some features are named with their assay: {listed(changed, 2)}."
    return as_array(distinct(names)[0]), [note]


def _by_feature(datasets: list[Dataset], entries: list[Any], absent: Any) -> np.ndarray:
    pairs = zip(datasets, entries, strict=True)
    return np.concatenate([np.full(d.X.shape[1], absent) if e is None else e for d, e in pairs])


def _merged(mappings: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: value for mapping in mappings for key, value in mapping.items()}


def _columns(parts: Mapping[str, Dataset], field: str) -> dict[str, np.ndarray]:
    """Columns about the samples. Two that share a name and differ, like batches, are both kept."""
    columns: dict[str, np.ndarray] = {}
    for assay, each in parts.items():
        for name, values in getattr(each, field).items():
            if not pd.Series(columns.setdefault(name, values)).equals(pd.Series(values)):
                columns[qualified(assay, [name])[0]] = values
    return columns


def _roles(parts: Mapping[str, Dataset]) -> dict[str, Any]:
    """Labels and subjects must agree. Each assay may have been run in batches of its own."""
    roles: dict[str, Any] = {"y": None}
    for field, name_field in _ROLES.items():
        holders = {name: each for name, each in parts.items() if getattr(each, field) is not None}
        if holders:
            roles[name_field] = getattr(next(iter(holders.values())), name_field)
            roles[field] = _crossed(holders) if field == "batches" else _agreed(holders, field)
    return roles


def _crossed(holders: Mapping[str, Dataset]) -> np.ndarray:
    columns = dict.fromkeys(tuple(map(str, np.asarray(d.batches))) for d in holders.values())
    return as_array(map(" / ".join, zip(*columns, strict=True)))


def _agreed(holders: Mapping[str, Dataset], field: str) -> np.ndarray:
    (first, dataset), *others = holders.items()
    values = np.array(getattr(dataset, field), dtype=object)
    for name, each in others:
        own = getattr(each, field)
        values = np.where(pd.isna(values), own, values)
        for sample, ours, theirs in zip(dataset.sample_names, values, own, strict=True):
            if theirs is not None and not are_alike(str(ours), str(theirs), CLASSES):
                raise ValueError(
                    f"The assays disagree on the {'class' if field == 'y' else 'subject'} of "
                    f"{quoted(sample)}: {quoted(ours)} in {quoted(first)}, and {quoted(theirs)} in "
                    f"{quoted(name)}. Correct one, or give it in one sample sheet."
                )
    return values


def named_like(dataset: Dataset, named: Dataset) -> Dataset:
    """Give an array the sample names of another assay, if that has as many samples."""
    is_alike = dataset.X.shape[0] == named.X.shape[0]
    return replace(dataset, sample_names=named.sample_names) if is_alike else dataset
