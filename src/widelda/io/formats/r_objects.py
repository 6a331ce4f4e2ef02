"""The matrices, frames and vectors in R's objects, each under its path, as in study$counts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from rdata.parser import RObject
from scipy import sparse

from widelda.io.formats.r_stream import attributes, members, strings
from widelda.io.limits import check_shape
from widelda.io.name_lists import numbered

ObjectPath = tuple[str, ...]

_DEEPEST = 5  # as in object$assays$RNA$layers$counts; what lies deeper is not data
_MATRIX_CLASS = re.compile(r"[dl]g([CRTe])Matrix")  # the Matrix package's general matrices
_MICROSECONDS = {"Date": 86_400e6, "POSIXct": 1e6}  # in the units that R counts from 1970


@dataclass(frozen=True, eq=False)
class Frame:
    """A data frame or, with `is_vector`, a vector as its one column."""

    columns: list[pl.Series]
    row_names: list[str] | None = None
    is_vector: bool = False


@dataclass(frozen=True, eq=False)
class Matrix:
    """A matrix, with what its container says of it. An experiment's first assay is the main one."""

    values: Any
    row_names: list[str] | None = None
    column_names: list[str] | None = None
    features_in_rows: bool | None = None
    about_features: list[pl.Series] = field(default_factory=list)
    about_samples: list[pl.Series] = field(default_factory=list)
    is_main_assay: bool = False


def contents(item: RObject, path: ObjectPath) -> Iterator[tuple[ObjectPath, Frame | Matrix]]:
    slots = attributes(item)
    if {"assays", "colData"} <= slots.keys():
        yield from _summarized_experiment(slots, path)
    elif {"assayData", "phenoData"} <= slots.keys():
        yield from _expression_set(slots, path)
    elif (frame := _frame(item)) is not None:
        if frame.columns and len(frame.columns[0]):
            yield path, frame
    elif (matrix := _matrix(item)) is not None and matrix.values.shape[1] > 1:
        yield path, matrix
    elif columns := _columns(item, path[-1] if path else ""):
        names = _dimnames(slots)[0] or _names(slots.get("names"))
        yield path, Frame(columns, names, is_vector=len(columns) == 1)
    elif len(path) < _DEEPEST and _type(item) in ("VEC", "S4"):
        slots.pop("class", None)
        for name, member in members(item) if _type(item) == "VEC" else slots.items():
            yield from contents(member, (*path, name))


def class_name(item: RObject) -> str:
    return str(next(iter(_classes(item)), "list" if _type(item) == "VEC" else "value"))


def _summarized_experiment(
    slots: dict[str, RObject], path: ObjectPath
) -> Iterator[tuple[ObjectPath, Matrix]]:
    """Also its subclasses, such as DESeqDataSet and SingleCellExperiment."""
    holder = attributes(slots["assays"])
    holder |= dict(members(holder.get(".xData")))  # before 2019, assays were kept in here
    assays = members(attributes(holder.get(".->data") or holder.get("data")).get("listData"))
    # A RangedSummarizedExperiment keeps rowData and the features' names in its rowRanges.
    ranges = attributes(slots.get("rowRanges"))
    named = attributes(ranges.get("ranges") or ranges.get("partitioning")) or slots
    features = _frame((ranges or slots).get("elementMetadata")) or Frame([])
    features = replace(features, row_names=_names(named.get("NAMES")))
    return _assays(assays, features, _frame(slots["colData"]) or Frame([]), path)


def _expression_set(
    slots: dict[str, RObject], path: ObjectPath
) -> Iterator[tuple[ObjectPath, Matrix]]:
    assays = sorted(members(slots["assayData"]), key=lambda pair: (pair[0] != "exprs", pair[0]))
    features, samples = (
        _frame(attributes(slots.get(name)).get("data")) or Frame([])
        for name in ("featureData", "phenoData")
    )
    return _assays(assays, features, samples, path)


def _assays(
    assays: list[tuple[str, RObject]], features: Frame, samples: Frame, path: ObjectPath
) -> Iterator[tuple[ObjectPath, Matrix]]:
    readable = [(name, matrix) for name, item in assays if (matrix := _matrix(item)) is not None]
    for at, (name, matrix) in enumerate(readable):
        names = features.row_names or matrix.row_names, samples.row_names or matrix.column_names
        about = features.columns, samples.columns
        yield (*path, name), Matrix(matrix.values, *names, True, *about, is_main_assay=at == 0)


def _frame(item: RObject | None) -> Frame | None:
    """A data.frame, with its subclasses, or Bioconductor's DataFrame."""
    slots = attributes(item)
    if {"listData", "nrows"} <= slots.keys():
        item, row_names = slots["listData"], slots.get("rownames")
    elif (row_names := slots.get("row.names")) is None:
        return None
    columns = [column for name, member in members(item) for column in _columns(member, name)]
    names = _names(row_names)
    return Frame(columns, None if names == numbered(len(names or ())) else names)


def _columns(item: RObject, name: str) -> list[pl.Series]:
    """A vector as one column, and a matrix as several, named as write.csv names them."""
    slots = attributes(item)
    if (values := _vector(item)) is None or len(shape := _shape(slots) or [len(values)]) > 2:
        return []
    if shape[1:] in ([], [1]):
        return [values.alias(name)]
    titles = _dimnames(slots)[1] or range(1, shape[1] + 1)
    prefix = f"{name}." if name and values.dtype.is_numeric() else ""
    return [
        values.slice(at * shape[0], shape[0]).alias(f"{prefix}{title}")
        for at, title in enumerate(titles)
    ]


def _vector(item: RObject) -> pl.Series | None:
    slots, kind = attributes(item), _type(item)
    if {"values", "lengths"} <= slots.keys() and (runs := _vector(slots["values"])) is not None:
        check_shape((int(slots["lengths"].value.sum()),))  # Bioconductor's run-length encoding
        return runs.gather(np.repeat(np.arange(len(runs)), slots["lengths"].value))
    if kind == "STR":
        return pl.Series(strings(item), dtype=pl.String)
    if kind not in ("LGL", "INT", "REAL"):
        return None
    classes = _classes(item)
    if "integer64" in classes:  # the bit64 package keeps its integers in the bytes of doubles
        return pl.Series(item.value.view(np.int64)).replace(np.iinfo(np.int64).min, None)
    values = pl.Series(np.ma.getdata(item.value), nan_to_null=True)
    if np.ma.is_masked(item.value):
        values = values.scatter(np.flatnonzero(item.value.mask), None)
    if (levels := strings(slots.get("levels"))) is not None and kind == "INT":
        return pl.Series([None, *levels], dtype=pl.String).gather(values.fill_null(0))
    for name in _MICROSECONDS.keys() & classes:
        times = (values * _MICROSECONDS[name]).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        return times.dt.to_string("%Y-%m-%d" if name == "Date" else "%Y-%m-%d %H:%M:%S")
    return values


def _matrix(item: RObject) -> Matrix | None:
    slots = attributes(item)
    shape = _shape(slots)
    storage = _MATRIX_CLASS.fullmatch(class_name(item))
    if len(shape) != 2 or not (storage or _type(item) in ("LGL", "INT", "REAL")):
        return None
    check_shape(shape, stored=0)
    values = (slots["x"] if storage else item).value
    if np.ma.is_masked(values):
        values = values.astype(np.float64).filled(np.nan)
    values, index = np.asarray(values), {name: slot.value for name, slot in slots.items()}
    match storage[1] if storage else None:
        case "C":
            values = sparse.csc_array((values, index["i"], index["p"]), tuple(shape))
        case "R":
            values = sparse.csr_array((values, index["j"], index["p"]), tuple(shape))
        case "T":
            values = sparse.coo_array((values, (index["i"], index["j"])), tuple(shape)).tocsc()
        case _:
            values = values.reshape(shape, order="F")
    in_rows = bool(index["taxa_are_rows"][0]) if "taxa_are_rows" in slots else None  # phyloseq
    return Matrix(values, *_dimnames(slots), in_rows, is_main_assay=in_rows is not None)


def _shape(slots: dict[str, RObject]) -> list[int]:
    sides = slots.get("dim") or slots.get("Dim")
    return [] if sides is None else list(map(int, sides.value))


def _dimnames(slots: dict[str, RObject]) -> tuple[list[str] | None, list[str] | None]:
    sides = [_names(side) for _, side in members(slots.get("dimnames") or slots.get("Dimnames"))]
    rows, columns, *_ = *sides, None, None
    return rows, columns


def _names(item: RObject | None) -> list[str] | None:
    """Names, which a frame may keep as integers. Automatic row numbers begin with NA."""
    if item is not None and _type(item) == "INT" and not np.ma.is_masked(item.value):
        return list(map(str, item.value.tolist()))
    return [(name or "").strip() for name in strings(item) or ()] or None


def _classes(item: RObject) -> list[str | None]:
    return strings(attributes(item).get("class")) or []


def _type(item: RObject) -> str:
    return item.info.type.name
