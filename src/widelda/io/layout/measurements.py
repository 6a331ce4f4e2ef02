"""Turn a grid into a table: decide which cells are names, labels, annotation and measurements."""

import numpy as np

from widelda.core.phrases import counted, option, quoted
from widelda.io import headings
from widelda.io.cells.grid import BLANK, WORD, Grid, as_slice
from widelda.io.layout import set_aside
from widelda.io.layout.clinical import CLINICAL
from widelda.io.layout.name_column import feature_naming_column, naming_column
from widelda.io.layout.orientation import has_features_in_rows, undecided
from widelda.io.layout.outline import Outline, check_lengths, find_outline
from widelda.io.layout.set_aside import ABOUT_FEATURES, IDENTIFIERS, TEXT, UNREPORTED, Side
from widelda.io.layout.summaries import SUMMARY, UNASSIGNED, find_summaries, unassigned_reads
from widelda.io.name_lists import as_array, distinct, numbered
from widelda.io.samples.joins import best_join
from widelda.io.table import Annotations, Request, Table, described

_OPENING = 60  # units, labels and titles stand within this many rows or columns of the start
_NO_ANNOTATIONS = (UNREPORTED, set_aside.DROPPED, SUMMARY, UNASSIGNED)


def table_from_grid(
    grid: Grid, request: Request, format_name: str, outline: Outline | None = None
) -> Table:
    outline = outline or find_outline(grid, request)
    body, every_column = outline.body, np.arange(grid.kinds.shape[1])
    kinds = grid.kinds[as_slice(body)]
    is_used = kinds.max(axis=0) > BLANK
    margins = {at: grid.names(body, at) for at in outline.margin if is_used[at]}
    first = int(np.argmax(is_used))
    margins = {first: margins.get(first) or grid.names(body, first)} | margins
    words = np.divmod(np.flatnonzero(kinds == WORD), kinds.shape[1])
    columns = Side(grid, False, every_column, body, kinds.T, words[::-1], outline.header)
    rows = Side(grid, True, body, every_column, kinds, words, margins[first])
    request = request.knowing(outline.header, *margins.values())
    titles = _description_titles(grid, outline, request)
    sides = outline.header[first:], list(margins.values())
    in_rows = has_features_in_rows(*sides, [name for name, _ in titles], request)
    if in_rows is None:
        raise undecided(*sides, _all_text(rows, columns, outline, titles), request)
    table = Table(
        None, described(format_name, in_rows), notes=outline.notes, has_only_features=True
    )
    columns.set_aside([at for at in np.flatnonzero(~is_used) if not outline.header[at]], UNREPORTED)
    if in_rows:
        _read_samples_in_columns(table, rows, columns, outline, margins, titles, request)
    else:
        _read_samples_in_rows(table, rows, columns, outline, request)
    for side in (columns, rows):
        table.ignored |= {side.title(at): why for at, why in sorted(side.aside.items()) if why}
    kept_rows, kept_columns = np.flatnonzero(rows.kept), np.flatnonzero(columns.kept)
    if not len(kept_rows) or not len(kept_columns):
        raise ValueError("No measurements are left once names and labels are set aside.")
    if (rows.kept[words[0]] & columns.kept[words[1]]).any():
        row_names = as_array(rows.names)[kept_rows]
        _refuse_words(grid, body[kept_rows], kept_columns, row_names, outline.header)
    table.below_detection = grid.below_detection(body[kept_rows], kept_columns, int(not in_rows))
    values = grid.extract(body[kept_rows], kept_columns)
    table.X = values.T if in_rows else values
    return table


def measured_block(
    grid: Grid, rows: np.ndarray, columns: np.ndarray, header: list[str], request: Request
) -> tuple[list[str], np.ndarray]:
    """The names and values of a block whose place a format fixes."""
    check_lengths(grid, rows, columns[-1], columns[-1] + 1)
    names = grid.names(rows, 0)
    kept = np.array([name not in request.drop for name in names]) if request.drop else ...
    _refuse_words(grid, rows[kept], columns, as_array(names)[kept], header)
    return names, grid.extract(rows, columns)


def _refuse_words(
    grid: Grid, rows: np.ndarray, columns: np.ndarray, row_names: np.ndarray, header: list[str]
) -> None:
    """Stop at the first cell of text among the measurements."""
    is_word = grid.kinds[rows] == WORD
    is_word[:, np.setdiff1d(np.arange(is_word.shape[1]), columns, assume_unique=True)] = False
    if not is_word.any():
        return
    row, column = divmod(int(np.argmax(is_word)), is_word.shape[1])
    name = f" ({quoted(row_names[row])})" if row_names[row] else ""
    others = int(is_word.sum()) - 1
    raise ValueError(
        f"Row {grid.lines[rows[row]]}{name}, column {quoted(header[column] or column + 1)} holds "
        f"{quoted(grid.names(rows[row], column)[0])} where a finite number should be"
        f"{f' (and there is text in {others:,} more)' if others else ''}. Write a number there, "
        "or leave the cell empty for a missing value, or leave the whole row or column out with "
        f"{option('drop', 'NAME')}."
    )


def _read_samples_in_rows(
    table: Table, rows: Side, columns: Side, outline: Outline, request: Request
) -> None:
    first_sample = int(np.argmax((rows.kinds[:_OPENING, outline.numeric] != WORD).any(axis=1)))
    units = np.flatnonzero(rows.kinds[: first_sample + 1].max(axis=1) == WORD)
    rows.set_aside(
        [row for row in units.tolist() if set_aside.is_text(rows, row, outline.numeric)], TEXT
    )
    rows.set_aside(find_summaries(rows, outline.numeric, are_samples=True), SUMMARY)
    if count := len(outline.descriptions):
        table.notes.append(f"Skipped {counted(count, 'row')} above the header.")
    wanted = set_aside.named(columns, rows, request)
    set_aside.text(columns, rows.kept, request.model_features)
    set_aside.identifiers(columns, rows.kept, request)
    set_aside.ends(columns, request.known_features)
    _set_aside_summaries(columns, rows.kept, request)
    set_aside.clinical(columns, rows.kept, request)
    samples = np.flatnonzero(rows.kept)
    about = [at for at, why in sorted(columns.aside.items()) if why not in _NO_ANNOTATIONS]
    texts = {
        at: columns.texts(at, samples) for at in [*about[: set_aside.MOST_ANNOTATIONS], *wanted]
    }
    naming = naming_column(columns, rows.kept, {at: texts[at] for at in texts if at not in wanted})
    if naming is not None:
        table.sample_names = [name.strip() for name in texts[naming]]
        table.name_column = columns.title(naming)
        rows.names = columns.grid.names(rows.positions, naming)
        if columns.aside[naming] == TEXT:
            columns.aside[naming] = UNREPORTED
    elif columns.kept[0]:
        rows.names = [""] * len(rows.names)
    table.annotations = {columns.title(at): texts[at] for at in sorted(texts)}
    table.feature_names = as_array(columns.names)[columns.kept].tolist()


def _read_samples_in_columns(
    table: Table,
    rows: Side,
    columns: Side,
    outline: Outline,
    margins: dict[int, list[str]],
    titles: list[tuple[str, int]],
    request: Request,
) -> None:
    naming = feature_naming_column(columns, outline, margins, request)
    rows.names = numbered(len(rows.names)) if naming is None else list(margins[naming])
    if naming is not None:
        columns.set_aside(naming, UNREPORTED)
    # A row of labels may carry its name in any column of the margin.
    for at, names in margins.items():
        if at != naming and not outline.numeric[at]:
            for row in request.positions(names):
                rows.names[row] = names[row]
    wanted = set_aside.named(rows, columns, request)
    for name, at in titles:  # above the header, it stands just before the samples
        if request.positions([name]) and outline.numeric[at + 1 :].any():
            columns.set_aside(np.arange(at + 1), ABOUT_FEATURES)
    in_sheet = set().union(*request.sheet.columns.values()) if request.sheet else set()
    for at in set_aside.edges(len(columns.names)):
        name = columns.names[at]
        if name not in in_sheet and headings.describes_features(name):
            columns.set_aside(at, ABOUT_FEATURES)
        elif name not in in_sheet and name.lower().endswith("id") and headings.is_identifier(name):
            columns.set_aside(at, IDENTIFIERS)
    columns.set_aside(find_summaries(columns, rows.kept, are_samples=True), SUMMARY)
    set_aside.text(rows, outline.numeric & columns.kept, request.model_features)
    set_aside.text(columns, rows.kept, frozenset())
    set_aside.ends(columns, frozenset(in_sheet))
    set_aside.identifiers(rows, columns.kept, request)
    _set_aside_summaries(rows, columns.kept, request)
    set_aside.clinical(rows, columns.kept, request)
    _set_aside_undecorated(columns, request)
    samples = np.flatnonzero(columns.kept)
    about = [at for at, why in sorted(rows.aside.items()) if why in (TEXT, IDENTIFIERS, CLINICAL)]
    for row, (name, _) in zip(outline.descriptions, titles, strict=True):
        table.annotations[name] = rows.grid.texts(row, samples)
        table.ignored[name] = "a description above the header"
    for at in sorted({*about[: set_aside.MOST_ANNOTATIONS], *wanted}):
        table.annotations[rows.title(at)] = rows.texts(at, samples)
    header = as_array(columns.names)[samples]
    if naming is not None and request.positions([columns.names[naming]]):
        table.annotations.setdefault(columns.names[naming], header)
    elif request.header:
        table.sample_names = header.tolist()
    if naming is not None:
        table.feature_names = as_array(rows.names)[rows.kept].tolist()


def _set_aside_undecorated(columns: Side, request: Request) -> None:
    """Where the samples are "Area S1", "Area S2", ..., the column "Score" is none."""
    if request.sheet is None or request.sheet.by_position:
        return
    found = best_join([as_array(columns.names)[columns.kept].tolist()], request.sheet).decorations
    if len(found) == 1:
        others = [at for at, name in enumerate(columns.names) if not found[0].wraps(name)]
        columns.set_aside(others, "not named like the samples")


def _set_aside_summaries(features: Side, samples: np.ndarray, request: Request) -> None:
    known = request.known_features
    features.set_aside(find_summaries(features, samples, known), SUMMARY)
    features.set_aside(unassigned_reads(features.names, known), UNASSIGNED)


def _description_titles(grid: Grid, outline: Outline, request: Request) -> list[tuple[str, int]]:
    """The name of each row above the header, and the column in which that name stands."""
    titles = []
    first_numeric = max(int(np.argmax(outline.numeric)), 1)
    for row in outline.descriptions:
        cells = [
            cell.rstrip(":") for cell in grid.names(row, np.arange(len(outline.header))[:_OPENING])
        ]
        at = next((at for at, cell in enumerate(cells) if cell), len(cells))
        at = next(iter(request.positions(cells)), at if at < first_numeric else -1)
        titles.append((cells[at] if at >= 0 else f"row {grid.lines[row]}", at))
    names, _ = distinct([name for name, _ in titles])
    return [(name, at) for name, (_, at) in zip(names, titles, strict=True)]


def _all_text(
    rows: Side, columns: Side, outline: Outline, titles: list[tuple[str, int]]
) -> Annotations:
    """The rows and columns that might hold labels, whichever way round the table is."""
    numeric, every_row = np.flatnonzero(outline.numeric), np.arange(len(rows.names))
    texts = {
        name: rows.grid.texts(row, numeric)
        for row, (name, _) in zip(outline.descriptions, titles, strict=True)
    }
    for row in np.flatnonzero(rows.kinds[:_OPENING, numeric].max(axis=1) == WORD).tolist():
        texts[rows.title(row)] = rows.texts(row, numeric)
    # Numbers at either end may be labels too, unless the table is all counts.
    has_decimals = (columns.values(numeric[len(numeric) // 2], every_row) % 1 > 0).any()
    ends = [0, len(columns.names) - 1] if has_decimals else []
    for at in [*np.flatnonzero(~outline.numeric)[:_OPENING].tolist(), *ends]:
        texts[columns.title(at)] = columns.texts(at, every_row)
    return texts
