"""R's .rds and .RData: one frame or matrix, with the objects beside it that describe it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from widelda.io.formats.arrays import LABEL_NAMES, measurements
from widelda.io.formats.frames import column_texts, sheet_from_columns, table_from_columns
from widelda.io.formats.r_objects import Frame, Matrix, ObjectPath, class_name, contents
from widelda.io.formats.r_stream import load
from widelda.io.headings import is_identifier
from widelda.io.layout.orientation import has_features_in_rows, orient_by_count, undecided
from widelda.io.layout.set_aside import MOST_ANNOTATIONS
from widelda.io.matching import find_name
from widelda.io.name_lists import numbered
from widelda.io.samples.joins import best_join
from widelda.io.table import Annotations, Request, Sheet, Table, described
from widelda.messages import listed, option

Objects = dict[ObjectPath, Frame | Matrix]


def read_table(path: Path, request: Request) -> Table:
    objects = _objects(path)
    chosen = _chosen(objects, request.worksheet)
    main, beside = objects[chosen], _beside(objects, chosen, request)
    if request.features_in is None and (in_rows := _orientation(main, beside, request)) is not None:
        request = replace(request, features_in="rows" if in_rows else "columns")
    if isinstance(main, Frame):
        table = table_from_columns(_with_row_names(main), request, "R data frame")
    else:
        table = _from_matrix(main, beside, request)
    used = [where for where, frame in beside.items() if _attach(table, where, frame, request)]
    table.usual_label = table.usual_label or _usual_label(beside, table)
    others = [where for where in _tables(objects) if where != chosen and where not in used]
    if others:
        table.notes.append(
            f"Read {_spelled(chosen)!r}; {option('worksheet')} can choose "
            f"{listed(map(_spelled, others))}."
        )
    return table


def read_sheet(path: Path, request: Request) -> Sheet:
    """The frame or vector that has the wanted columns."""
    frames = {where: each for where, each in _objects(path).items() if isinstance(each, Frame)}
    fitting = [where for where in frames if _holds_wanted(frames[where], request)] or list(frames)
    if len(fitting) != 1:
        raise ValueError(
            f"A sample sheet is one data frame or vector, and it holds "
            f"{listed(map(_spelled, fitting)) or 'none'}. Save the sheet alone, with saveRDS."
        )
    frame = frames[fitting[0]]
    if frame.is_vector:
        frame = replace(frame, columns=[frame.columns[0].alias(frame.columns[0].name or path.stem)])
    sheet = sheet_from_columns(_with_row_names(frame), path)
    return replace(sheet, by_position=len(sheet.columns) == 1)


def _objects(path: Path) -> Objects:
    saved = load(path)
    objects = {
        where: each
        for name, item in saved.items()
        for where, each in contents(item, (name,) if name else ())
    }
    if not objects:
        kinds = listed(dict.fromkeys(map(class_name, saved.values())))
        raise ValueError(
            f"It holds no data frame or matrix, only objects of class {kinds}. In R, save the "
            "values with saveRDS(as.matrix(...)); an experiment's assays must be in memory."
        )
    return objects


def _tables(objects: Objects) -> dict[ObjectPath, int]:
    """What could be the measurements, with its count of numbers."""
    counts = {
        where: int(np.prod(each.values.shape))
        if isinstance(each, Matrix)
        else sum(len(column) for column in each.columns if column.dtype != pl.String)
        for where, each in objects.items()
        if isinstance(each, Matrix) or not each.is_vector
    }
    return {where: count for where, count in counts.items() if count}


def _chosen(objects: Objects, wanted: str | None) -> ObjectPath:
    """Of the objects whose path has the wanted part, an experiment's main assay.

    Of several, or without any, it is the one with by far the most numbers.
    """
    counts = _tables(objects)
    if not counts:
        # Numbers may be stored as text, as they are once a frame with labels is transposed.
        counts = {
            where: 1
            for where, each in objects.items()
            if isinstance(each, Frame) and not each.is_vector
        }
    if not counts:
        raise ValueError(
            f"It holds only vectors. If they are labels, pass it with {option('samples')}."
        )
    fitting = list(counts)
    if wanted is not None:
        at = find_name(wanted, list(map(_spelled, counts)))
        part = f"${wanted}$".casefold()
        within = [where for where in counts if part in f"${_spelled(where)}$".casefold()]
        fitting = within if at is None else [fitting[at]]
        if not fitting:
            raise ValueError(
                f"It has no table or assay {wanted!r}, only {listed(map(_spelled, counts), 20)}. "
                f"Choose one with {option('worksheet')}."
            )
    matrices = {where: each for where in fitting if isinstance(each := objects[where], Matrix)}
    usual = [where for where, each in matrices.items() if each.is_main_assay] or fitting
    most = max(counts[where] for where in usual)
    large = [where for where in usual if 2 * counts[where] >= most]
    if len(large) > 1:
        raise ValueError(
            f"The objects {listed(map(_spelled, large), 20)} could each be the table. Choose one "
            f"with {option('worksheet', 'NAME')}."
        )
    return large[0]


def _beside(objects: Objects, chosen: ObjectPath, request: Request) -> dict[ObjectPath, Frame]:
    """The frames and vectors that may describe the table, from the lists that it is in.

    A frame of numbers only is another assay, unless it has a wanted column.
    """
    return {
        where: each
        for where, each in objects.items()
        if isinstance(each, Frame)
        and where != chosen
        and where[:-1] == chosen[: len(where) - 1]
        and len(each.columns[0]) > 1
        and len(each.columns) <= MOST_ANNOTATIONS
        and (
            each.is_vector
            or _holds_wanted(each, request)
            or any(column.dtype == pl.String for column in each.columns)
        )
    }


def _orientation(
    main: Frame | Matrix, beside: dict[ObjectPath, Frame], request: Request
) -> bool | None:
    """Whether features are in rows, if the container or the labels beside the table tell."""
    if isinstance(main, Matrix):
        if main.features_in_rows is not None:
            return main.features_in_rows
        rows, columns, shape = main.row_names, main.column_names, main.values.shape
    else:
        texts = (column_texts(each).tolist() for each in main.columns if each.dtype == pl.String)
        rows = main.row_names or next(texts, None)
        columns = [column.name for column in main.columns if column.dtype != pl.String]
        shape = len(main.columns[0]), len(columns)
        if _holds_wanted(main, request):
            return None
    for frame in beside.values():
        is_usual = frame.is_vector and frame.columns[0].name.lower() in LABEL_NAMES
        if _holds_wanted(frame, request) or (is_usual and not request.sheet):
            down, across = (_rows_by_name(frame, names) is not None for names in (rows, columns))
            if down == across:
                down, across = (side == len(frame.columns[0]) for side in shape)
            if down != across:
                return across
    return None


def _from_matrix(matrix: Matrix, beside: dict[ObjectPath, Frame], request: Request) -> Table:
    values, rows, columns = matrix.values, matrix.row_names, matrix.column_names
    in_rows, label = matrix.features_in_rows, request.label
    known = _texts([column for frame in beside.values() for column in frame.columns])
    is_within = (
        label is not None
        and not request.sheet_has(label)
        and find_name(label, list(known)) is None
        and any(find_name(label, names or []) is not None for names in (rows, columns))
    )
    if is_within and in_rows is None and not sparse.issparse(values):
        frame = Frame(list(map(pl.Series, columns or numbered(values.shape[1]), values.T)), rows)
        return table_from_columns(_with_row_names(frame), request, "R matrix")
    if in_rows is None:
        header = ["", *(columns or [""] * values.shape[1])]
        margins = [rows or [""] * values.shape[0]]
        in_rows = has_features_in_rows(header, margins, [], request.knowing(header, *margins))
        if in_rows is None and ((rows and columns) or (label and not request.sheet)):
            raise undecided(header, margins, known, request)
        if in_rows is None:
            in_rows = orient_by_count(values.shape, (), request, usual=None)
    return Table(
        measurements(values.T if in_rows else values),
        described("R matrix", in_rows),
        *((rows, columns) if in_rows else (columns, rows)),
        _texts(matrix.about_samples),
        feature_annotations=_texts(matrix.about_features),
        has_only_features=matrix.features_in_rows is not None,
    )


def _attach(table: Table, where: ObjectPath, frame: Frame, request: Request) -> bool:
    """Give a frame's columns to the samples or the features, by name or else by position."""
    sides = (
        ("samples", table.sample_names, table.X.shape[0], table.annotations),
        ("features", table.feature_names, table.X.shape[1], table.feature_annotations),
    )
    height = len(frame.columns[0])
    has_own_names = not all(map(str.isdecimal, frame.row_names or ()))
    for how in ("name", "position"):
        for side, names, count, annotations in sides:
            if how == "name":
                rows = _rows_by_name(frame, names)
            else:
                fits = height == count and not (has_own_names and names)
                rows = np.arange(count) if fits else None
            if rows is not None:
                for name, texts in _texts(frame.columns).items():
                    title = f"{_spelled(where)}${name}" if name in annotations else name
                    annotations[title] = np.append(texts, "")[rows]
                table.notes.append(f"{_spelled(where)!r} was matched to the {side} by {how}.")
                return True
    own = list(table.annotations)
    if _holds_wanted(frame, request) and not request.sheet and not request.positions(own):
        asked = request.asked_by(*(column.name for column in frame.columns))
        examples = f" ({listed(frame.row_names, 3)})" if frame.row_names else ""
        raise ValueError(
            f"The {height:,} rows of {_spelled(where)!r}{examples} do not match the table's "
            f"{table.X.shape[0]:,} samples ({listed(table.sample_names or ['unnamed'], 3)}). "
            f"Give each sample one row, under the same name{asked}."
        )
    return False


def _rows_by_name(frame: Frame, names: list[str] | None) -> np.ndarray | None:
    """The frame's row for each name, or -1. None unless most match, and each just one row."""
    keys = [
        column
        for column in _with_row_names(frame)
        if column.dtype == pl.String or is_identifier(column.name)
    ]
    if not names or not keys:
        return None
    sheet = sheet_from_columns(keys, Path())
    join = best_join([names], sheet)
    if 2 * join.count <= min(len(names), len(sheet)):
        return None
    entries = sheet.columns[join.column]
    return join.rows(entries) if len(set(join.bare(entries))) == len(entries) else None


def _usual_label(beside: dict[ObjectPath, Frame], table: Table) -> str | None:
    names = (frame.columns[0].name for frame in beside.values() if frame.is_vector)
    found = [name for name in names if name.lower() in LABEL_NAMES and name in table.annotations]
    return found[0] if len(found) == 1 else None


def _holds_wanted(frame: Frame, request: Request) -> bool:
    return bool(request.positions([column.name for column in frame.columns]))


def _with_row_names(frame: Frame) -> list[pl.Series]:
    """The columns as write.csv gives them: row names come first, under no heading."""
    return [pl.Series("", frame.row_names), *frame.columns] if frame.row_names else frame.columns


def _texts(columns: list[pl.Series]) -> Annotations:
    return sheet_from_columns(columns, Path()).columns


def _spelled(where: ObjectPath) -> str:
    return "$".join(where)
