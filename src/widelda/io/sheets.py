"""Join a sample sheet to a table's samples."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from widelda.io.names import as_array, find_name, is_identifier, numbered
from widelda.io.table import Annotations, Request, Sheet, Table
from widelda.io.wording import counted, listed

_FILE_PARTS = re.compile(
    r".*[/\\](?=.*\.(bam|sam|cram)$)"
    r"|([._]?Aligned|\.sorted\w*|_sorted|\.out)*\.(bam|sam|cram|cel|mzml|mzxml|raw)(\.gz)?$",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[\d.]+")
_NAME_WEIGHT = 100
_PUNCTUATION = re.compile(r"[\W_]")
_PADDING = re.compile(r"^x(?=\d)0*(?=\d)|^0+(?=\d)|(?<=^\d)\.0$")


@dataclass(frozen=True)
class Join:
    """A match between a list of names and a sheet's column.

    `evidence` is the number of names in common, weighted by how unlikely that is by chance.
    """

    count: int = 0
    evidence: float = 0
    names: Sequence[str] = ()
    column: str = ""
    key: Callable[[str], str] = str.strip


def best_join(candidates: Iterable[Sequence[str]], sheet: Sheet) -> Join:
    """Compare names as they are and, if that leaves some unmatched, as programs rewrite them."""
    best = Join()
    candidates = list(candidates)
    for key in (str.strip, _loose_key):
        columns = {name: set(map(key, texts)) - {""} for name, texts in sheet.columns.items()}
        columns = {name: known for name, known in columns.items() if 2 * len(known) > len(sheet)}
        for names in candidates:
            if key is _loose_key and len(names) > 50 * len(sheet) + 1000 and best.count:
                continue
            keys = set(map(key, names))
            if key is _loose_key and len(keys) < len(set(names)):
                continue
            for column, known in columns.items():
                shared = keys & known
                evidence = len(shared) * _weight(column, shared, known)
                if evidence > best.evidence:
                    best = Join(len(shared), evidence, names, column, key)
        if best.evidence == _NAME_WEIGHT * len(sheet):
            break
    return best


def _weight(column: str, shared: set[str], known: set[str]) -> float:
    """Any two tables have their row numbers in common, so those count least."""
    if not all(_NUMBER.fullmatch(name) for name in shared):
        return _NAME_WEIGHT
    is_count = known <= set(map(str, range(len(known) + 1)))
    return (1 if is_count else 1.5) * (1.2 if is_identifier(column) else 1)


def join_sheet(table: Table, request: Request) -> tuple[Annotations, list[str]]:
    """The sheet's other columns in the order of the table's samples, and notes on the match."""
    sheet = request.sheet
    if sheet is None:
        return {}, []
    if sheet.by_position or table.sample_names is None:
        return _by_position(table, sheet, request)
    own = [texts for name, texts in table.annotations.items() if name not in request.wanted]
    candidates = [table.sample_names, *(t.tolist() for t in own if 2 * len(set(t)) > len(t))]
    join = best_join(candidates, sheet)
    if not join.count:
        if len(sheet.columns) == 1 and table.sample_names == numbered(len(table.sample_names)):
            return _by_position(table, sheet, request)
        first_column = next(iter(sheet.columns.values()))
        raise ValueError(
            f"None of its samples ({listed(table.sample_names, 3)}) is named in {sheet.path.name} "
            f"({listed(first_column, 3)}). Use the same names in both, and check --features-in."
        )
    keys = list(map(join.key, join.names))
    position = list(sheet.columns).index(join.column)
    if sheet.heading and join.key(sheet.heading[position]) in set(keys) - {""}:
        sheet, join = _without_header(sheet), replace(join, column=str(position + 1))
    row_of = _rows_by_key(sheet, join, set(keys), request)
    rows = np.array([row_of.get(key, -1) for key in keys])
    notes = list(sheet.notes)
    if join.evidence < _NAME_WEIGHT * join.count:
        notes.append(
            f"Samples were matched by their numbers in the sheet's column {join.column!r}."
        )
    if join.key is _loose_key:
        notes.append("Sample names were matched apart from case, punctuation and file endings.")
    if unmatched := [name for name, row in zip(join.names, rows, strict=True) if row < 0]:
        count = counted(len(unmatched), "sample")
        notes.append(f"Not in {sheet.path.name}: {count} ({listed(unmatched, 3)}).")
    if extra := len(row_of.keys() - set(keys)):
        notes.append(f"In {sheet.path.name} but not in the data: {counted(extra, 'sample')}.")
    columns = {name: np.append(texts, "")[rows] for name, texts in sheet.columns.items()}
    if not request.positions([join.column]):
        del columns[join.column]
    return columns, notes


def _rows_by_key(sheet: Sheet, join: Join, used: set[str], request: Request) -> dict[str, int]:
    names = list(sheet.columns)
    read = [sheet.columns[names[at]] for at in request.positions(names)]
    row_of: dict[str, int] = {}
    for row, name in enumerate(sheet.columns[join.column]):
        if key := join.key(name):
            first = row_of.setdefault(key, row)
            if key in used and any(t[row] != t[first] for t in read or sheet.columns.values()):
                raise ValueError(
                    f"{sheet.path.name} lists the sample {name!r} twice, with different entries. "
                    "Keep one of the two rows."
                )
    return row_of


def _by_position(table: Table, sheet: Sheet, request: Request) -> tuple[Annotations, list[str]]:
    n = table.X.shape[0]
    sheet = as_list(sheet, request)
    if len(sheet) != n:
        raise ValueError(
            f"It has {counted(n, 'sample')}, and {sheet.path.name} lists {len(sheet):,}. Without "
            "sample names in both they are matched by position, so the numbers must be equal."
        )
    columns = dict(sheet.columns)
    first = next(iter(columns))
    names_samples = len(columns) > 1 and len(set(columns[first])) == n
    if names_samples and all(find_name(name, [first]) is None for name in request.wanted):
        names = [name.strip() for name in columns.pop(first)]
        table.sample_names = table.sample_names or names
    note = f"{sheet.path.name} was matched by position: its first entry is the first sample."
    return columns, [*sheet.notes, note]


def as_list(sheet: Sheet, request: Request) -> Sheet:
    """A first row that holds a class which comes again is a sample, and no header."""
    is_named = any(request.sheet_has(name) and not name.isdigit() for name in request.wanted)
    pairs = zip(sheet.heading, sheet.columns.values(), strict=False)
    recurs = any(cell and cell in texts for cell, texts in pairs)
    return _without_header(sheet) if recurs and not is_named else sheet


def _without_header(sheet: Sheet) -> Sheet:
    rows = zip(numbered(len(sheet.heading)), sheet.heading, sheet.columns.values(), strict=True)
    return replace(sheet, columns={name: as_array([top, *rest]) for name, top, rest in rows})


def _loose_key(name: str) -> str:
    """What survives R's make.names, a spreadsheet, and an aligner's file names."""
    bare = _FILE_PARTS.sub("", name.strip()).casefold()
    return _PUNCTUATION.sub(".", _PADDING.sub("", bare))
