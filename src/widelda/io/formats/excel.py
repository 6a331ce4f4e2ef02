"""Workbooks from Excel and LibreOffice."""

import datetime
import re
import zipfile
from pathlib import Path

from python_calamine import (
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from widelda.core.phrases import listed, option
from widelda.io.cells.grid import NUMBER, Grid, grid_of_rows
from widelda.io.cells.numbers import as_text
from widelda.io.layout.measurements import table_from_grid
from widelda.io.layout.outline import sheet_from_grid
from widelda.io.limits import check_archive, check_shape
from widelda.io.name_lists import find_name
from widelda.io.samples.joins import best_join
from widelda.io.table import Request, Sheet, Table

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d+)"')
_CELL_BYTES = 100


def read_table(path: Path, request: Request) -> Table:
    grids, names = _grids(path, request.worksheet, request.wanted)
    counts = {name: int((grid.kinds == NUMBER).sum()) for name, grid in grids.items()}
    most = max(counts.values())
    large = [name for name in grids if 2 * counts[name] >= most]
    fitting = [name for name in large if _mentions(grids[name], request)] or large
    if len(fitting) > 1 and most:
        raise ValueError(
            f"The worksheets {listed(fitting)} could each be the table. Choose one with "
            f"{option('worksheet', 'NAME')}."
        )
    name = fitting[0]
    others = {other: grid for other, grid in grids.items() if other != name}
    label = request.label
    if label and not request.sheet and not _mentions(grids[name], request):
        for other, grid in others.items():
            if _mentions(grid, request):
                raise ValueError(
                    f"{label!r} is in the worksheet {other!r}, and the measurements in {name!r}. "
                    f"To read the first alone, pass {option('worksheet', other)}. "
                    f"To join the two, add: {option('samples', str(path))}"
                )
    table = table_from_grid(grids[name], request, f"worksheet {name!r}")
    if unread := [other for other in names if other != name]:
        table.notes.append(f"Other worksheets: {listed(unread)}.")
    return table


def read_sheet(path: Path, request: Request) -> Sheet:
    """The worksheet that has the wanted columns or, of several, the one with fewest numbers."""
    grids, _ = _grids(path, None, None)

    def merit(name: str) -> tuple[bool, bool, int]:
        grid = grids[name]
        has_wanted = grid.spellings.str.strip_chars().is_in(request.wanted).any()
        return has_wanted, min(grid.kinds.shape) > 1, -int((grid.kinds == NUMBER).sum())

    return sheet_from_grid(grids[max(grids, key=merit)], path, request.wanted)


def _grids(
    path: Path, worksheet: str | None, wanted: list[str] | None
) -> tuple[dict[str, Grid], list[str]]:
    """The worksheets that hold anything, or the one asked for, and the names of them all."""
    if zipfile.is_zipfile(path):
        _check_declared_sizes(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets]
        chosen = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if worksheet is not None:
            at = find_name(worksheet, names)
            if at is None and worksheet.isdecimal() and 0 < int(worksheet) <= len(names):
                at = int(worksheet) - 1
            if at is None:
                raise ValueError(f"It has no worksheet {worksheet!r}, only {listed(names, 20)}.")
            chosen = [names[at]]
        grids = {}
        for name in chosen:
            rows = _rows(book, name)
            if any(cell != "" for row in rows for cell in row):
                grids[name] = grid_of_rows((list(map(_text, row)) for row in rows), wanted)
    if not grids:
        raise ValueError("It is empty.")
    return grids, names


def _rows(book: CalamineWorkbook, name: str) -> list[list]:
    """A heading merged over several columns, or a class over several rows, is given to each."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in merged:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value, is_title = rows[top][left], sum(cell != "" for cell in rows[top]) == 1
        for row in rows[top : bottom + 1] if isinstance(value, str) and not is_title else ():
            row[left : right + 1] = [value] * len(row[left : right + 1])
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    return as_text(cell)


def _mentions(grid: Grid, request: Request) -> bool:
    """Whether a worksheet has the label, the sheet's samples or the model's features."""
    words = grid.spellings.str.strip_chars().drop_nulls().unique().to_list()
    if request.model_features:
        return not request.model_features.isdisjoint(words)
    if request.sheet is not None:
        return best_join([words], request.sheet).count > 0
    return request.label is not None and find_name(request.label, words) is not None


def _check_declared_sizes(path: Path) -> None:
    """One stray cell in a far corner makes a worksheet as large as the rectangle around it."""
    check_archive(path)
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as member:
                    corner = _DIMENSION.search(member.read(4096))
                if corner:
                    places = enumerate(reversed(corner[1]))
                    n_columns = sum((letter - 64) * 26**place for place, letter in places)
                    check_shape((int(corner[2]), n_columns), value_bytes=_CELL_BYTES)
