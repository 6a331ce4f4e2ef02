"""Turn the arguments of `analyze` into one dataset."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from widelda.core.blocks import Blocks
from widelda.io.assays import has_sample_names, join_assays, named_like
from widelda.io.assembly import set_aside_non_features
from widelda.io.cells.numbers import BELOW_DETECTION, as_numbers, as_text, as_texts
from widelda.io.dataset import Dataset
from widelda.io.headings import is_identifier
from widelda.io.layout.clinical import is_usual_name
from widelda.io.layout.set_aside import TEXT
from widelda.io.matching import find_name
from widelda.io.name_lists import as_array, distinct, numbered
from widelda.io.samples.annotations import typed
from widelda.io.samples.labels import is_missing, not_found
from widelda.io.table import NONE, Annotations, Request, Table
from widelda.messages import quoted
from widelda.study.alignment import aligned
from widelda.study.inputs import check_matrix, is_named

_BELOW_DETECTION = re.compile(BELOW_DETECTION)


def as_dataset(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    batches: Any = None,
    covariates: Any = None,
    feature_names: Any = None,
    sample_names: Any = None,
    model: Any = None,
    keeps_columns: bool = False,
) -> Dataset:
    """Each argument replaces X's own. A str names a column, and a Series joins by its index.

    With a fitted `model`, X holds new samples for it, which need no `y`. With `keeps_columns`,
    every column of X stays a feature, as a pipeline needs them.
    """
    if isinstance(X, Mapping) and not sparse.issparse(X):
        X, (y, groups, batches, covariates) = _joined(X, [y, groups, batches, covariates])
    if isinstance(X, str | os.PathLike):
        raise ValueError(f"X must be data, not a path: pass widelda.read({str(X)!r}, ...).")
    if y is None and model is None and not isinstance(X, Dataset):
        raise ValueError("analyze needs y, each sample's class, or a dataset from widelda.read.")
    if isinstance(X, Dataset):
        dataset = X
        if feature_names is not None:
            names = _names(_entries("feature_names", feature_names, X.X.shape[1]))
            dataset = replace(dataset, feature_names=names, names_features=True)
    elif keeps_columns:
        dataset = _whole_dataset(X, feature_names)
    else:
        dataset = _bare_dataset(X, feature_names, model)
    features = dataset
    if sample_names is not None:
        names = _names(_entries("sample_names", sample_names, dataset.X.shape[0]))
        dataset = replace(dataset, sample_names=names)

    def joined(what: str, given: Any) -> Any:
        return aligned(given, _index(X, dataset, given), what)

    roles = {"y": "label", "groups": "group_name", "batches": "batch_name"}
    for (what, role), given in zip(roles.items(), (y, groups, batches), strict=True):
        if given is not None:
            dataset, name, values = _per_sample(dataset, what, joined(what, given))
            dataset = replace(dataset, **{what: values, role: name})
    if covariates is not None:
        dataset = _with_covariates(dataset, covariates, joined)
    if keeps_columns:
        dataset = replace(dataset, X=features.X, feature_names=features.feature_names)
        dataset = replace(dataset, annotations={}, has_chosen_classes=True)
    if dataset is X:
        return dataset
    used = {dataset.label, dataset.group_name, dataset.batch_name, *dataset.covariates}
    return replace(
        dataset,
        annotations={
            key: each for key, each in dataset.annotations.items() if key != dataset.label
        },
        ignored={name: why for name, why in dataset.ignored.items() if name not in used},
    )


def _joined(assays: Mapping, arguments: list[Any]) -> tuple[Dataset, list[Any]]:
    """One dataset. Arguments without names go with the first assay's rows."""
    if not assays:
        raise ValueError("X is an empty dict. It should map each assay's name to its matrix.")
    columns = [name for given in arguments for name in _column_names(given)]
    parts = {str(name): _assay(str(name), X, columns) for name, X in assays.items()}
    if named := next(filter(has_sample_names, parts.values()), None):
        for name, X in assays.items():
            if not isinstance(X, Dataset | pd.DataFrame):
                parts[str(name)] = named_like(parts[str(name)], named)
    dataset, first = join_assays(parts), next(iter(parts.values()))
    if len(dataset.sample_names) == (n := len(first.sample_names)):
        return dataset, arguments
    rows = np.flatnonzero(pd.Index(first.sample_names).isin(dataset.sample_names))

    def kept(given: Any) -> Any:
        if isinstance(given, Mapping):
            return {name: kept(each) for name, each in given.items()}
        has_index = isinstance(given, pd.Series | pd.DataFrame) and is_named(
            given.index.to_series()
        )
        is_by_row = not has_index and np.shape(given)[:1] == (n,)
        return _safe_indexing(given, rows) if is_by_row else given

    return dataset, [kept(given) for given in arguments]


def _column_names(given: Any) -> list[Any]:
    """The columns that an argument names, or was taken from."""
    if isinstance(given, str | pd.Series):
        return [getattr(given, "name", given)]
    return list(given) if isinstance(given, list | tuple | pd.DataFrame) else []


def _assay(name: str, X: Any, columns: list[Any]) -> Dataset:
    """`columns` are about the samples, and are no features of any assay."""
    if not isinstance(X, Dataset) and np.ndim(X) != 2:
        raise ValueError(
            f"The assay {quoted(name)} must be a matrix or frame of samples × features, or what "
            f"widelda.read returns; not a {type(X).__name__} of shape {np.shape(X)}."
        )
    try:
        dataset = X if isinstance(X, Dataset) else _bare_dataset(X, None)
    except ValueError as error:
        raise ValueError(f"The assay {quoted(name)}: {error}") from error
    for column in {c for c in columns if isinstance(c, str)}.intersection(dataset.feature_names):
        dataset = with_annotation(dataset, "y", column)[0]
    for column, values in dataset.annotations.items():
        is_key = is_identifier(column) and pd.Series(values).nunique() == len(values)
        if is_key and not has_sample_names(dataset):
            dataset = replace(dataset, sample_names=_names(as_texts(values)))
    return dataset


def _index(X: Any, dataset: Dataset, given: Any) -> Any:
    """The samples' names. Those that X itself lacks count only where `given` has them all."""
    if isinstance(X, pd.DataFrame):
        return X.index
    if not isinstance(given, pd.Series | pd.DataFrame):
        return None
    names = dataset.sample_names.tolist()
    if names == list(map(str, range(len(names)))):
        return None
    is_own = isinstance(X, Dataset) and names != numbered(len(names))
    return names if is_own or set(names) <= set(map(str, given.index)) else None


def _per_sample(dataset: Dataset, what: str, given: Any) -> tuple[Dataset, str | None, Any]:
    """Labels, groups or batches, and the name of their column, which is then no feature."""
    if not isinstance(given, str):
        name = given.name if isinstance(getattr(given, "name", None), str) else None
        values = _entries(what, given, dataset.X.shape[0])
        return _without_copy(dataset, name, values), name or None, values
    if given == NONE and what != "y" and NONE not in [*dataset.annotations, *dataset.feature_names]:
        return dataset, None, None
    if what == "y" and given == dataset.label:
        return dataset, given, dataset.y
    dataset, name = with_annotation(dataset, what, given)
    absent = "(none)" if what == "batches" else None
    return dataset, name, as_array(text or absent for text in as_texts(dataset.annotations[name]))


def _with_covariates(dataset: Dataset, given: Any, joined: Any) -> Dataset:
    n, columns = dataset.X.shape[0], {}
    given = [given] if isinstance(given, str) else given
    known = {*dataset.annotations, *dataset.feature_names}
    is_list = isinstance(given, list | tuple) and all(isinstance(name, str) for name in given)
    if is_list and (len(given) != n or known.issuperset(given)):
        for name in given:
            dataset, name = with_annotation(dataset, "covariates", name)
            columns[name] = dataset.annotations[name]
        return replace(dataset, covariates=columns)
    if isinstance(given, Mapping):
        named = list(given.items())
    elif hasattr(given, "columns"):
        named = [(name, given[name]) for name in given.columns]
    elif np.ndim(given) == 2:
        named = [(None, column) for column in np.array(given, dtype=object).T]
    else:
        named = [(getattr(given, "name", None), given)]
    for number, (name, column) in enumerate(named, 1):
        name = name if isinstance(name, str) and name else f"covariate {number}"
        values = _entries("covariates", joined("covariates", column), n)
        dataset = _without_copy(dataset, name, values)
        columns[name] = _annotation(values, _is_categorical(column))
        if columns[name].dtype.kind == "f" and np.isinf(columns[name]).any():
            raise ValueError(f"The covariate {quoted(name)} contains infinity.")
    return replace(dataset, covariates=columns)


def with_annotation(dataset: Dataset, what: str, name: str) -> tuple[Dataset, str]:
    """The dataset with this column among its annotations, and the name as it has it."""
    annotations, features = list(dataset.annotations), dataset.feature_names.tolist()
    if (at := find_name(name, annotations, exact=name in features)) is not None:
        return dataset, annotations[at]
    if (at := find_name(name, features)) is None:
        raise not_found(what, name, dataset.annotations, features)
    column = Blocks(dataset.X[:, at : at + 1]).dense()[:, 0].astype(np.float64)
    dataset = dataset.take_features(np.arange(len(features)) != at)
    return replace(dataset, annotations=dataset.annotations | {features[at]: column}), features[at]


def _without_copy(dataset: Dataset, name: str | None, values: np.ndarray) -> Dataset:
    """In analyze(frame, frame["class"]), the column "class" is no feature."""
    if name is None or dataset.X.shape[1] < 2 or name not in dataset.feature_names:
        return dataset
    without, name = with_annotation(dataset, "y", name)
    numbers = pd.to_numeric(pd.Series(values), errors="coerce").astype(float)
    return without if np.allclose(numbers, without.annotations[name], equal_nan=True) else dataset


def _entries(what: str, given: Any, count: int) -> np.ndarray:
    values = np.array(given, dtype=object)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.shape != (count,):
        raise ValueError(
            f"{what} has the shape {values.shape}, but X has {count:,} "
            f"{'features' if what == 'feature_names' else 'samples'}. X needs a row a sample and "
            "a column a feature."
        )
    values[pd.isna(values)] = None
    return values


def _is_categorical(column: Any) -> bool:
    return isinstance(getattr(column, "dtype", None), pd.CategoricalDtype)


def _annotation(values: np.ndarray, is_categorical: bool) -> np.ndarray:
    if is_categorical:  # its numbers are codes
        return as_array(text or None for text in as_texts(values))
    return typed(as_texts(values))


def _whole_dataset(X: Any, feature_names: Any) -> Dataset:
    view = check_matrix(X, allow_nan=True)
    n, p = view.shape
    names = getattr(X, "columns", None) if feature_names is None else feature_names
    if names is not None and len(names) != p:
        raise ValueError(f"feature_names has {len(names)} names, but X has {p} features.")
    return Dataset(
        X if isinstance(X, Blocks) else view.data,
        None,
        _names((f"x{j}" for j in range(p)) if names is None else names),
        _names(X.index if isinstance(X, pd.DataFrame) else range(n)),
        names_features=names is not None,
    )


def _bare_dataset(X: Any, feature_names: Any, model: Any = None) -> Dataset:
    if hasattr(X, "schema") and not all(dtype.is_numeric() for dtype in X.schema.values()):
        X = pd.DataFrame({column.name: column.to_numpy() for column in X})  # from polars
    columns = getattr(X, "columns", None)
    if feature_names is not None:
        width = np.shape(X)[1] if np.ndim(X) == 2 else check_matrix(X, allow_nan=True).shape[1]
        columns = _names(_entries("feature_names", feature_names, width))
    table, annotations, texts = Table(X, "samples in rows"), Annotations(), np.arange(0)
    if isinstance(X, pd.DataFrame):
        texts = _split_frame(table, _names(columns), annotations)
        columns = np.delete(np.asarray(columns, dtype=object), texts)
    view = check_matrix(table.X, allow_nan=True)
    table.X, (n, p) = X if isinstance(X, Blocks) else view.data, view.shape
    has_names = columns is not None and all(isinstance(name, str) for name in columns)
    if has_names:
        table.feature_names = _names(columns).tolist()
    elif columns is not None and any(isinstance(name, str) for name in columns):
        table.feature_names = _names(c if isinstance(c, str) else f"x{c}" for c in columns).tolist()
    if hasattr(X, "columns"):
        places = (texts - np.arange(len(texts)) - 0.5).tolist()  # between the columns that are left
        known = frozenset(map(str, getattr(model, "feature_names_in_", ())))
        request = Request(model_features=known, model_width=getattr(model, "n_features_in_", 0))
        set_aside_non_features(table, request.knowing(table.feature_names or ()), places)
    return Dataset(
        table.X,
        None,
        _names(table.feature_names or (f"x{j}" for j in range(p))),
        _names(X.index if isinstance(X, pd.DataFrame) else range(n)),
        ignored=table.ignored,
        names_features=has_names,
        annotations=annotations | {key: typed(each) for key, each in table.annotations.items()},
        below_detection=table.below_detection,
    )


def _split_frame(table: Table, names: np.ndarray, annotations: Annotations) -> np.ndarray:
    """Move a frame's columns of text from X to `annotations`, and return where they were."""
    frame = table.X
    others = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiub"]
    if not others:
        return np.arange(0)
    numbers, below, texts = {}, np.zeros(frame.shape[1], dtype=bool), []
    for at in others:
        column = frame.iloc[:, at]
        entries, is_categorical = _entries("X", column, len(frame)), _is_categorical(column)
        cells = as_texts(entries)
        is_low = np.array([bool(_BELOW_DETECTION.match(cell)) for cell in cells], dtype=bool)
        values = None if is_categorical else as_numbers(np.where(is_low, "", cells))
        if values is not None:
            numbers[at], below[at] = values, is_low.any()
            continue
        if not is_categorical:
            _refuse_stray_text(entries[~is_low], frame.index[~is_low], names[at])
        annotations[names[at]], table.ignored[names[at]] = (
            _annotation(entries, is_categorical),
            TEXT,
        )
        texts.append(at)
    frame = frame.copy(deep=False)
    for at, values in numbers.items():
        frame.isetitem(at, values)
    kept = np.delete(np.arange(frame.shape[1]), texts)
    if not len(kept):
        raise ValueError("X has no column of numbers.")
    table.X = frame.iloc[:, kept].set_axis(range(len(kept)), axis=1)
    table.below_detection = below[kept] if below.any() else None
    return np.array(texts, dtype=int)


def _refuse_stray_text(entries: np.ndarray, index: pd.Index, name: str) -> None:
    """A little text among numbers is a mistake, and does not make their column an annotation."""
    is_number = pd.to_numeric(pd.Series(entries), errors="coerce").notna().to_numpy()
    is_word = ~is_number & [not is_missing(as_text(entry)) for entry in entries]
    if 0 < is_word.sum() <= is_number.sum() and not is_identifier(name) and not is_usual_name(name):
        at = int(np.argmax(is_word))
        raise ValueError(
            f"Row {quoted(index[at])}, column {quoted(name)} of X holds {quoted(entries[at])} "
            f"where "
            "a number should be. Write a number there, or NaN for a missing value, or make the "
            "column an annotation with astype('category')."
        )


def _names(values: Any) -> np.ndarray:
    return as_array(distinct([str(value) for value in values])[0])
