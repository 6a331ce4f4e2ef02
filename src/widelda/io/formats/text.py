"""Delimited text, including QIIME's OTU tables and featureCounts' output."""

from pathlib import Path

from widelda.io.cells.delimited import read_grid
from widelda.io.exports.recognition import sample_sheet
from widelda.io.layout.measurements import table_from_grid
from widelda.io.table import Request, Sheet, Table


def read_table(path: Path, request: Request) -> Table:
    grid = read_grid(path, request.wanted, request.separator, request.encoding)
    return table_from_grid(grid, request, "text")


def read_sheet(path: Path, request: Request) -> Sheet:
    return sample_sheet(read_grid(path, None, encoding=request.encoding), path, request)
