"""Workbooks from Excel and LibreOffice."""

import datetime
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from python_calamine import (
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from widelda.io.cells.grid import NUMBER, Grid, grid_of_rows
from widelda.io.cells.numbers import as_text
from widelda.io.exports.catalogue import EXPORTS
from widelda.io.exports.export import Export, first_match, matches
from widelda.io.exports.recognition import sample_sheet
from widelda.io.formats.workbook_xml import (
    Range,
    check_declared_sizes,
    count_bare_formulas,
    merged_in_ods,
)
from widelda.io.headings import names_features
from widelda.io.layout.measurements import table_from_grid
from widelda.io.layout.outline import sheet_from_grid
from widelda.io.matching import COLUMNS, NameSet, find_name, match_names
from widelda.io.samples.joins import best_join
from widelda.io.table import Annotations, Request, Sheet, Table
from widelda.messages import counted, listed, option

# Of the worksheets that were not asked for, those with such names are searched for annotation.
_ABOUT_FEATURES = re.compile(
    r"(?!.*\bdata\b)(.*(peak|feature|annot|compound|chemical|metabolite|gene|protein|variable|tax"
    r"|probe|assay|analyte|lipid))|.*(feature|variable|row|gene) ?(meta ?)?data",
    re.IGNORECASE,
)


def read_table(path: Path, request: Request) -> Table:
    with _opened(path) as book:
        export, chosen = _candidates(book, request.worksheet)
        grids = book.grids(chosen, request.wanted)
        name = _worksheet_of_data(grids, request)
        others = [other for other in book.names if other != name]
        about_samples = [other for other in others if matches(export.sample_worksheet, other)]
        extra = [each for each in others if each in about_samples or _ABOUT_FEATURES.match(each)]
        grids |= book.grids([other for other in extra if other not in chosen], request.wanted)
    grid = grids.pop(name)
    if request.label and not request.sheet and not about_samples and not _mentions(grid, request):
        for other in (other for other in grids if _mentions(grids[other], request)):
            raise ValueError(
                f"{request.label!r} is in the worksheet {other!r}, and the measurements in "
                f"{name!r}{request.asked_by(request.label)}. To read the first alone, pass "
                f"{option('worksheet', other)}. To join the two, add: "
                f"{option('samples', str(path))}"
            )
    try:
        table = table_from_grid(grid, request, f"worksheet {name!r}")
    except ValueError:
        _refuse_bare_formulas(path, name)
        raise
    if "empty" in table.ignored.values() or np.isnan(table.X).any():
        _refuse_bare_formulas(path, name)
    for other in list(grids):
        if other in about_samples:
            found = _described(table.sample_names, (), grids[other], path)
            table.annotations = found | table.annotations
        else:
            found = _described(table.feature_names, table.sample_names or (), grids[other], path)
            table.feature_annotations = found | table.feature_annotations
        if found:
            others.remove(other)
            what = "samples" if other in about_samples else "features"
            table.notes.append(f"The worksheet {other!r} describes the {what}.")
    if others:
        table.notes.append(f"Other worksheets: {listed(others)}.")
    return table


def read_sheet(path: Path, request: Request) -> Sheet:
    """The worksheet that has the wanted columns or, of several, the one with fewest numbers."""
    with _opened(path) as book:
        grids = book.grids(book.visible, None)
    if not grids:
        raise ValueError("It is empty.")

    def merit(name: str) -> tuple[bool, bool, int]:
        grid = grids[name]
        has_wanted = grid.spellings.str.strip_chars().is_in(request.wanted).any()
        return has_wanted, min(grid.kinds.shape) > 1, -int((grid.kinds == NUMBER).sum())

    return sample_sheet(grids[max(grids, key=merit)], path, request)


class _Book:
    def __init__(self, path: Path, workbook: CalamineWorkbook) -> None:
        self.workbook, self.merged = workbook, merged_in_ods(path)
        sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        self.names = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]

    def grids(self, names: list[str], wanted: list[str] | None) -> dict[str, Grid]:
        """Those of these worksheets that hold anything."""
        grids = {}
        for name in names:
            rows = _rows(self.workbook, name, self.merged.get(name, []))
            if any(cell != "" for row in rows for cell in row):
                grids[name] = grid_of_rows((list(map(_text, row)) for row in rows), wanted)
        return grids


@contextmanager
def _opened(path: Path) -> Iterator[_Book]:
    if zipfile.is_zipfile(path):
        check_declared_sizes(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        yield _Book(path, workbook)


def _candidates(book: _Book, worksheet: str | None) -> tuple[Export, list[str]]:
    """The export whose worksheets these are, and those that may hold the measurements."""
    names = book.names
    export = next((e for e in EXPORTS if first_match(e.worksheets, names) is not None), Export(""))
    if worksheet is None:
        at = first_match(export.worksheets, names)
        return export, book.visible if at is None else [names[at]]
    at = find_name(worksheet, names)
    if at is None and worksheet.isdecimal() and 0 < int(worksheet) <= len(names):
        at = int(worksheet) - 1
    if at is None:
        raise ValueError(
            f"It has no worksheet {worksheet!r}, only {listed(names, 20)}. Choose one with "
            f"{option('worksheet')}."
        )
    return export, [names[at]]


def _worksheet_of_data(grids: dict[str, Grid], request: Request) -> str:
    """The one with by far the most numbers or, of several, the one that has what was asked for."""
    if not grids:
        raise ValueError("It is empty.")
    counts = {name: int((grid.kinds == NUMBER).sum()) for name, grid in grids.items()}
    most = max(counts.values())
    large = [name for name in grids if 2 * counts[name] >= most]
    fitting = [name for name in large if _mentions(grids[name], request)] or large
    if len(fitting) > 1 and most:
        raise ValueError(
            f"The worksheets {listed(fitting)} could each be the table. Choose one with "
            f"{option('worksheet', 'NAME')}."
        )
    return fitting[0]


def _described(
    names: list[str] | None, across: Sequence[str], grid: Grid, path: Path
) -> Annotations:
    """What a worksheet with a row for each of these names says about them, in their order.

    One that has the names `across` as well holds measurements, and describes nothing.
    """
    try:
        columns = sheet_from_grid(grid, path, []).columns
    except ValueError:  # notes or a legend
        return {}
    if not names or not columns or 2 * len(columns.keys() & set(across)) > len(across):
        return {}
    wanted = NameSet(names)
    counts = {
        title: len(wanted.paired_with(NameSet(texts), COLUMNS)) for title, texts in columns.items()
    }
    best = max(counts, key=lambda title: (counts[title], names_features(title)))
    if 2 * counts[best] <= len(wanted.names):
        return {}
    order = match_names(names, columns[best], COLUMNS)
    return {title: np.append(texts, "")[order] for title, texts in columns.items() if title != best}


def _refuse_bare_formulas(path: Path, worksheet: str) -> None:
    if count := count_bare_formulas(path, worksheet):
        raise ValueError(
            f"The worksheet {worksheet!r} has {counted(count, 'formula')} without a stored value. "
            "Open it in Excel or LibreOffice and save it, which calculates them."
        ) from None


def _rows(book: CalamineWorkbook, name: str, merged: list[Range]) -> list[list]:
    """A heading merged over several columns, or a class over several rows, is given to each."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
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
