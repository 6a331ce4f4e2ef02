"""Data frames, whose typed columns go through the same decisions as those of a text table."""

from collections.abc import Sequence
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
from widelda.io.cells.numbers import as_texts
from widelda.io.layout.measurements import table_from_grid
from widelda.io.layout.outline import Outline
from widelda.io.name_lists import distinct
from widelda.io.table import Request, Sheet, Table


def table_from_columns(columns: Sequence[pl.Series], request: Request, format_name: str) -> Table:
    dtypes = [column.dtype for column in columns]
    grid = _grid(columns, request)
    numeric = (grid.kinds[1:] == NUMBER).any(axis=0) & ~(grid.kinds[1:] == WORD).any(axis=0)
    numeric |= [dtype.is_float() for dtype in dtypes]
    body = np.arange(1, len(grid.kinds))
    # A row of labels makes every column text. Then the outline is inferred, as for a text file.
    outline = Outline(grid.row(0), body[:0], body, numeric, []) if numeric.any() else None
    table = table_from_grid(grid, request, format_name, outline)
    if {dtype for dtype in dtypes if dtype.is_float()} == {pl.Float32}:
        narrow = table.X.astype(np.float32)
        if np.array_equal(narrow, table.X, equal_nan=True):  # large integers may not fit
            table.X = narrow
    return table


def sheet_from_columns(columns: Sequence[pl.Series], path: Path) -> Sheet:
    heading = [column.name.strip() for column in columns]
    texts = dict(zip(distinct(heading)[0], map(column_texts, columns), strict=True))
    return Sheet(path, texts, tuple(heading))


def column_texts(column: pl.Series) -> np.ndarray:
    return as_texts((column if column.dtype.is_float() else column.cast(pl.String)).to_numpy())


def _grid(columns: Sequence[pl.Series], request: Request) -> Grid:
    names = [column.name for column in columns]
    wanted = set(request.positions(names))
    numbers, texts = np.empty((len(columns[0]), len(columns)), order="F"), {}
    for at, column in enumerate(columns):
        dtype = column.dtype
        if dtype.is_float() or (dtype.is_integer() and at >= MARGIN and at not in wanted):
            numbers[:, at] = column.to_numpy()
        elif dtype == pl.Boolean and at not in wanted:
            numbers[:, at] = column.cast(pl.Float64).to_numpy()
        else:  # whole numbers that may be names or labels keep their spelling too
            texts[at] = column.cast(pl.String)
    parser = CellParser(".", np.arange(len(columns)), lambda cells: cells)
    header = parser(pl.Series([*names, END_OF_ROW]))
    return parser.settled(
        joined([header, (grid_of_columns(numbers, texts), 0)], numbers.size + len(columns))
    )
