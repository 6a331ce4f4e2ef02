"""Apply an export's description to a grid."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from widelda.io.cells.grid import BLANK, NUMBER, Grid
from widelda.io.exports.export import Export, first_match, matches
from widelda.io.layout.outline import HEADER_WITHIN, Outline, find_outline
from widelda.io.layout.set_aside import ABOUT_FEATURES
from widelda.io.matching import Rung, spelling, spellings
from widelda.io.samples.joins import best_join
from widelda.io.table import Request, Table
from widelda.messages import counted, listed


@dataclass(eq=False)
class Settled:
    """What an export's description settles, by position. The default settles nothing.

    `other_columns` hold no measurements, and `other_rows` (of the body) are left out for the reason
    given. `header_title` names the annotation that the header's own row holds, if it does.
    """

    export: Export = field(default_factory=lambda: Export(""))
    name_column: int | None = None
    other_columns: list[int] = field(default_factory=list)
    other_rows: dict[int, str] = field(default_factory=dict)
    header_title: tuple[str, int] | None = None

    @property
    def knows_values(self) -> bool:
        return bool(self.other_columns)


def settle(
    export: Export, grid: Grid, top: int, request: Request, outline: Outline | None
) -> tuple[Outline, Settled]:
    """The outline under the header at `top`, with the measurements' columns and their names."""
    if outline is None:
        keeps, notes = _first_table(export, grid, top)
        outline = find_outline(grid, request, top, keeps)
        outline.notes.extend(notes)
    header = list(outline.header)
    settled = Settled(export, first_match(export.names, header))
    is_value = np.array([not matches(export.not_values, name) for name in header])
    last = first_match(export.after, header)
    if last is not None and last >= (settled.name_column or 0):  # unless the user moved the columns
        is_value[: last + 1] = False
    if export.marked_by and (found := _titled_row(grid, export.marked_by[0])):
        is_value &= [bool(matches(export.marked_by[1], mark)) for mark in grid.row(found[0])]
    if found := _titled_row(grid, export.column_names, top):
        row, at = found
        is_value[: at + 1] = False
        header[at + 1 :] = grid.row(row)[at + 1 :]
        if len(titles := header[at].split(maxsplit=1)) == 2:  # one cell heads a row and a column
            settled.header_title, header[at] = (titles[0], top), titles[1]
    if kinds := _kinds(export, header, is_value):
        pattern, names = _chosen_kind(export, kinds, header, request)
        is_value = np.isin(np.arange(len(header)), list(names))
        if len(kinds) > 1:
            shown = listed((header[at] for at in names), 2)
            outline.notes.append(
                f"Of its kinds of measurement, read the columns {shown}. A sheet that names other "
                "columns in full chooses those."
            )
        header = [names.get(at, name) for at, name in enumerate(header)]
        if pattern not in export.values:
            settled.export = replace(export, not_detected="")
    settled.other_rows = excluded_rows(export, grid, outline)
    if export.about_rows and settled.name_column is not None:
        for row, name in enumerate(grid.names(outline.body, settled.name_column)):
            if matches(export.about_rows, name):
                settled.other_rows[row] = ABOUT_FEATURES
    settled.other_columns = np.flatnonzero(~is_value).tolist()
    numeric = outline.numeric & is_value
    if not numeric.any():
        raise ValueError(f"It looks like a table from {export.name}, but has no measurements.")
    return replace(outline, header=header, numeric=numeric), settled


def excluded_rows(export: Export, grid: Grid, outline: Outline) -> dict[int, str]:
    """The rows of the body that the program marked as no measurements, with the reasons."""
    reasons: dict[int, str] = {}
    for column, mark in export.excluded:
        if (at := first_match(column, outline.header)) is not None:
            entries = grid.names(outline.body, at)
            marks = {entry for entry in set(entries) if matches(mark, entry)}
            reason = f"marked in the column {outline.header[at]!r}"
            reasons = {row: reason for row, entry in enumerate(entries) if entry in marks} | reasons
    return reasons


def mark_not_detected(table: Table, export: Export) -> None:
    """Turn what the program writes for "not detected" into missing values below the limit."""
    if not export.not_detected:
        return
    # Once a table has been centred or logged, 0 is a value like any other.
    has_zeros = export.not_detected == "zero" and not (table.X < 0).any()
    if has_zeros and (count := np.count_nonzero(is_zero := table.X == 0)):
        table.X[is_zero] = np.nan
        table.notes.append(f"Read {counted(int(count), 'zero')} as not detected.")
    below = np.isnan(table.X).any(axis=0)
    table.below_detection = below if below.any() else None


def _first_table(export: Export, grid: Grid, top: int) -> tuple[np.ndarray | None, list[str]]:
    """Which rows belong to the first of several tables, and a note if there are others."""
    if not export.first_of or (at := first_match(export.first_of, grid.row(top))) is None:
        return None, []
    entries = grid.column(at)
    rows = top + 1 + np.flatnonzero((grid.kinds[top + 1 :] == NUMBER).any(axis=1))
    first, *others = dict.fromkeys(entries[row] for row in rows) or [""]
    note = f"Read the rows whose {entries[top]} is {first!r}, and not {listed(others)}."
    return ~np.isin(entries, others), [note] if others else []


def _titled_row(grid: Grid, title: str, before: int = HEADER_WITHIN) -> tuple[int, int] | None:
    """The row whose first entry is this title, and that entry's column."""
    rows = np.arange(min(before if title else 0, len(grid.kinds)))
    columns = np.argmax(grid.kinds[rows] > BLANK, axis=1)
    row = first_match(tuple(title.split("|")), grid.names(rows, columns)) if len(rows) else None
    return None if row is None else (row, int(columns[row]))


def _kinds(export: Export, header: list[str], is_value: np.ndarray) -> dict[str, dict[int, str]]:
    """For each kind of measurement that is there, its columns with their samples' names."""
    patterns = (*export.values, *export.counts)
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for at in np.flatnonzero(is_value).tolist() if patterns else ():
        fits = {each: matches(each, header[at]) for each in patterns}
        names = {each: fit[fit.lastindex or 0] for each, fit in fits.items() if fit}
        if names:  # "A1 Razor Intensity" is the razor intensity of A1, and no other sample's
            pattern = min(names, key=lambda each: len(names[each]))
            found[pattern][at] = names[pattern]
    return {pattern: found[pattern] for pattern in patterns if pattern in found}


def _chosen_kind(
    export: Export, kinds: dict[str, dict[int, str]], header: list[str], request: Request
) -> tuple[str, dict[int, str]]:
    """The kind whose columns the sheet names in full, or else the first that has its samples."""
    sheet = request.sheet
    if sheet is not None and export.features_in == "rows":
        known = set(spellings(request.sheet_entries, Rung.PUNCTUATION)) - {""}
        named = {at for at, name in enumerate(header) if spelling(name, Rung.PUNCTUATION) in known}
        best = max(kinds, key=lambda pattern: len(named & kinds[pattern].keys()))
        if 2 * len(named & kinds[best].keys()) >= len(named) > 0:
            return best, {at: header[at] for at in kinds[best]}
        if 2 * len(named) > len(sheet):
            return "", {at: header[at] for at in sorted(named)}
        joined = {
            p: names for p, names in kinds.items() if best_join([[*names.values()]], sheet).count
        }
        kinds = joined or kinds
    pattern, names = next(iter(kinds.items()))
    is_distinct = len(set(names.values())) == len(names)
    return pattern, names if is_distinct else {at: header[at] for at in names}
