"""Parquet. Its columns go through the same decisions as those of a text table."""

import json
from pathlib import Path

import polars as pl

from widelda.io.formats.frames import sheet_from_columns, table_from_columns
from widelda.io.limits import check_shape
from widelda.io.table import Request, Sheet, Table


def read_table(path: Path, request: Request) -> Table:
    return table_from_columns(_columns(path), request, "Parquet")


def read_sheet(path: Path, request: Request) -> Sheet:
    return sheet_from_columns(_columns(path), path)


def _columns(path: Path) -> list[pl.Series]:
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
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype == pl.Binary:
            raise ValueError(
                f"The column {name!r} holds {dtype}. Give each feature a column of its own."
            )
    return sorted(frame.get_columns(), key=lambda column: column.name not in index)
