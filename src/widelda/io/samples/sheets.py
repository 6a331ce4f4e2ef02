"""Join a sample sheet to a table's samples."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from widelda.io.headings import is_identifier, is_row_index
from widelda.io.matching import CLASSES, COLUMNS, SAMPLES, are_alike, find_name, spellings
from widelda.io.name_lists import as_array, numbered
from widelda.io.samples.joins import Join, all_joins
from widelda.io.samples.labels import is_missing
from widelda.io.table import Annotations, Request, Sheet, Table
from widelda.messages import counted, listed, option


def join_sheet(table: Table, request: Request) -> tuple[Annotations, list[str]]:
    """The sheet's other columns in the order of the table's samples, and notes on the match."""
    sheet = request.sheet
    if sheet is None:
        return {}, []
    if sheet.by_position or table.sample_names is None:
        return _by_position(table, sheet, request)
    join = _chosen_join(table, sheet, request)
    if not join.count:
        if len(sheet.columns) == 1 and table.sample_names == numbered(len(table.sample_names)):
            return _by_position(table, sheet, request)
        raise _unmatched(table.sample_names, next(iter(sheet.columns.values())), sheet)
    position = list(sheet.columns).index(join.column)
    if sheet.heading and 0 in join.rows([sheet.heading[position], *sheet.columns[join.column]]):
        # The heading is one of the samples, so the sheet has no header.
        sheet, join = _without_header(sheet), replace(join, column=str(position + 1))
    rows, entries = join.rows(sheet.columns[join.column]), join.bare(sheet.columns[join.column])
    matched = {entries[row] for row in rows[rows >= 0].tolist()}
    _refuse_contradictions(sheet, join, matched, request)
    notes = list(sheet.notes)
    if join.is_by_number:
        notes.append(
            f"Samples were matched by their numbers in the sheet's column {join.column!r}."
        )
    if join.decorations:
        notes.append(f"Sample names were matched as {str(join.decorations[0])!r}.")
    if join.rung == SAMPLES:
        notes.append("Sample names were matched apart from case, punctuation and file endings.")
    if unmatched := [name for name, row in zip(join.names, rows, strict=True) if row < 0]:
        count = counted(len(unmatched), "sample")
        notes.append(f"Not in {sheet.path.name}: {count} ({listed(unmatched, 3)}).")
    if extra := len(set(entries) - matched - {""}):
        notes.append(f"In {sheet.path.name} but not in the data: {counted(extra, 'sample')}.")
    columns = {name: np.append(texts, "")[rows] for name, texts in sheet.columns.items()}
    if not request.positions([join.column]):
        del columns[join.column]
    return columns, notes


def about_conflicts(table: Table, from_sheet: Annotations, used: list[str | None]) -> list[str]:
    """A sentence for each of the sheet's `used` columns that the table contradicts."""
    notes, own = [], [name for name in table.annotations if name != table.name_column]
    for name in dict.fromkeys(used):
        if name is None or name not in from_sheet or (at := find_name(name, own)) is None:
            continue
        pairs = zip(from_sheet[name], table.annotations[own[at]], strict=True)
        if count := sum(
            not are_alike(theirs, ours, CLASSES) and not is_missing(ours) for theirs, ours in pairs
        ):
            notes.append(
                f"The table and the sheet both have {name!r}, and they differ for "
                f"{counted(count, 'sample')}. The sheet's was used."
            )
    return notes


def _chosen_join(table: Table, sheet: Sheet, request: Request) -> Join:
    """The best join. One by numbers is refused if another is as good, or if the names disagree."""
    own = {table.name_column or "sample names": table.sample_names or []}
    for name, texts in table.annotations.items():
        if name not in request.wanted and 2 * len(set(texts)) > len(texts):
            own.setdefault(name, texts.tolist())
    titles = list(own)
    headings = dict(zip(sheet.columns, sheet.heading or sheet.columns, strict=True))
    joins = all_joins(own.values(), sheet)
    joins = [join for join in joins if join.column not in request.drop] or joins
    most = max((join.evidence for join in joins), default=0)

    def merit(join: Join) -> tuple:
        ours, theirs = titles[join.source], headings[join.column]
        is_same = are_alike(ours, theirs, COLUMNS) and not is_row_index(ours)
        n_leftovers = is_row_index(ours) + is_row_index(theirs) if join.is_by_number else 0
        is_close = 2 * join.evidence > most if join.is_by_number else join.evidence == most
        return is_same and is_close, join.evidence, -n_leftovers

    best = max(joins, key=merit, default=Join())
    if len(best.decorations) > 1:
        raise ValueError(
            f"It has the samples of {sheet.path.name} in several forms: "
            f"{listed(best.decorations, 3)}. Write the names in the sheet in full, in the form "
            "that you want."
        )
    if not best.is_by_number:
        return best
    if is_row_index(titles[best.source]) or is_row_index(headings[best.column]):
        _refuse_row_numbers(best, own, sheet, headings, request)
    for rival in joins:
        if merit(rival) == merit(best) and _differ(rival, best, sheet, request):
            sides = [titles[best.source], titles[rival.source]]
            sides = sides if best.column == rival.column else [best.column, rival.column]
            raise ValueError(
                f"Its samples' numbers match {sheet.path.name} in two ways that give different "
                f"labels: by {sides[0]!r} and by {sides[1]!r}. Leave the wrong column out with "
                f"{option('drop', 'NAME')}."
            )
    return best


def _refuse_row_numbers(
    join: Join, own: dict[str, list[str]], sheet: Sheet, headings: dict[str, str], request: Request
) -> None:
    """Refuse a join by row numbers if both files also have real names, which did not match."""
    numbers = filter(str.isdecimal, spellings(join.bare(join.names), join.rung))
    if any(int(number) > max(len(join.names), len(sheet)) for number in numbers):
        return  # too large to be positions: they are identifiers

    def are_names(title: str, texts: Sequence[str]) -> bool:
        if is_row_index(title) or request.positions([title]) or 2 * len(set(texts)) <= len(texts):
            return False
        return is_identifier(title) or all(any(map(str.isalpha, text)) for text in texts)

    ours = [texts for title, texts in own.items() if are_names(title, texts)]
    theirs = [t for name, t in sheet.columns.items() if are_names(headings[name], t.tolist())]
    if ours and theirs:
        raise _unmatched(ours[0], theirs[0], sheet)


def _differ(first: Join, second: Join, sheet: Sheet, request: Request) -> bool:
    """Whether two joins give some sample different entries, in the columns that are read."""
    names = list(sheet.columns)
    read = [names[at] for at in request.positions(names)]
    read = read or [name for name in names if name not in (first.column, second.column)]

    def entries(join: Join) -> list[tuple | None]:
        rows = join.rows(sheet.columns[join.column])
        return [
            tuple(sheet.columns[name][row] for name in read) if row >= 0 and read else None
            for row in rows
        ]

    return entries(first) != entries(second)


def _unmatched(ours: Iterable[str], theirs: Iterable[str], sheet: Sheet) -> ValueError:
    return ValueError(
        f"None of its samples ({listed(ours, 3)}) is named in {sheet.path.name} "
        f"({listed(theirs, 3)}). Use the same names in both, and check {option('features_in')}."
    )


def _refuse_contradictions(sheet: Sheet, join: Join, matched: set[str], request: Request) -> None:
    """Stop if the sheet has two rows for a matched sample, and they differ in what is read."""
    names, written = list(sheet.columns), sheet.columns[join.column]
    read = [sheet.columns[names[at]] for at in request.positions(names)]
    row_of: dict[str, int] = {}
    for row, name in enumerate(join.bare(written)):
        first = row_of.setdefault(name, row)
        if first == row or name not in matched:
            continue
        if any(texts[row] != texts[first] for texts in read or sheet.columns.values()):
            raise ValueError(
                f"{sheet.path.name} lists the sample {written[row]!r} twice, with different "
                "entries. Keep one of the two rows."
            )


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
    """The sheet as a list of samples. A heading that recurs in its column is the first sample's."""
    is_named = any(request.sheet_has(name) and not name.isdigit() for name in request.wanted)
    pairs = zip(sheet.heading, sheet.columns.values(), strict=False)
    recurs = any(cell != "" and cell in texts for cell, texts in pairs)
    return _without_header(sheet) if recurs and not is_named else sheet


def _without_header(sheet: Sheet) -> Sheet:
    rows = zip(numbered(len(sheet.heading)), sheet.heading, sheet.columns.values(), strict=True)
    return replace(sheet, columns={name: as_array([top, *rest]) for name, top, rest in rows})
