"""Parquet. Its columns go through the same decisions as those of a text table."""

import json
from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl

from widelda.io.cells.grid import (
    END_OF_ROW,
    MARGIN,
    NUMBER,
    WORD,
    CellParser,
    Grid,
    grid_of_columns,
    joined,
)
from widelda.io.layout.measurements import table_from_grid
from widelda.io.layout.outline import Outline, sheet_from_grid
from widelda.io.limits import check_shape
from widelda.io.table import Request, Sheet, Table


def read_table(path: Path, request: Request) -> Table:
    frame = _frame(path)
    grid = _grid(frame, request.wanted)
    numeric = (grid.kinds[1:] == NUMBER).any(axis=0) & ~(grid.kinds[1:] == WORD).any(axis=0)
    numeric |= [dtype.is_float() for dtype in frame.dtypes]
    if not numeric.any():
        raise ValueError("It holds no columns of numbers.")
    body = np.arange(1, frame.height + 1)
    table = table_from_grid(
        grid, request, "Parquet", Outline(grid.row(0), body[:0], body, numeric, [])
    )
    if {dtype for dtype in frame.dtypes if dtype.is_float()} == {pl.Float32}:
        table.X = table.X.astype(np.float32)
    return table


def read_sheet(path: Path, request: Request) -> Sheet:
    frame = _frame(path)
    return sheet_from_grid(_grid(frame, frame.columns), path, request.wanted)


def _frame(path: Path) -> pl.DataFrame:
    """The table, with the index that pandas stores last moved to the front."""
    with path.open("rb") as file:
        scan = pl.scan_parquet(file)
        shape = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        check_shape(shape, value_bytes=20)
        if not all(shape):
            raise ValueError("It is empty.")
        file.seek(0)
        about = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}"))
        frame = scan.collect()
    index = [name for name in about.get("index_columns", ()) if isinstance(name, str)]
    columns = sorted(frame.get_columns(), key=lambda column: column.name not in index)
    return pl.DataFrame(columns) if index else frame


def _grid(frame: pl.DataFrame, wanted: Collection[str]) -> Grid:
    numbers, texts = np.empty(frame.shape, order="F"), {}
    for at, column in enumerate(frame.get_columns()):
        dtype = column.dtype
        if dtype.is_nested() or dtype == pl.Binary:
            raise ValueError(
                f"The column {column.name!r} holds {dtype}. Give each feature a column of its own."
            )
        may_be_names = at < MARGIN or column.name in wanted
        if dtype.is_float() or (dtype.is_integer() and not may_be_names):
            numbers[:, at] = column.to_numpy()
        else:
            texts[at] = column.cast(pl.String)
    parser = CellParser(".", np.arange(frame.width), lambda cells: cells)
    header = parser(pl.Series([*frame.columns, END_OF_ROW]))
    return parser.settled(
        joined([header, (grid_of_columns(numbers, texts), 0)], numbers.size + frame.width)
    )
