"""Turn a grid into a table: decide which cells are names, labels, annotation and measurements."""

from collections import Counter

import numpy as np

from widelda.io.cells.grid import BLANK, MISSING, WORD, Grid, as_slice
from widelda.io.cells.numbers import refuse_pointed_counts
from widelda.io.exports.application import Settled, mark_not_detected, settle
from widelda.io.exports.export import first_match, matches
from widelda.io.exports.recognition import recognised
from widelda.io.layout import non_samples, set_aside
from widelda.io.layout.clinical import CLINICAL
from widelda.io.layout.long_tables import reshaped
from widelda.io.layout.name_column import feature_naming_column, naming_column
from widelda.io.layout.orientation import has_features_in_rows, undecided
from widelda.io.layout.outline import Outline, check_lengths, find_outline
from widelda.io.layout.set_aside import ABOUT_FEATURES, IDENTIFIERS, TEXT, UNREPORTED, Side
from widelda.io.layout.summaries import SUMMARY, UNASSIGNED, find_summaries, unassigned_reads
from widelda.io.name_lists import as_array, distinct, numbered
from widelda.io.table import Annotations, Request, Table, described
from widelda.messages import counted

_OPENING = 60  # units, labels and titles stand within this many rows or columns of the start
_MOST_KINDS = 30  # annotations that are kept for each feature
_NO_ANNOTATIONS = (UNREPORTED, set_aside.DROPPED, SUMMARY, UNASSIGNED)


def table_from_grid(
    grid: Grid, request: Request, format_name: str, outline: Outline | None = None
) -> Table:
    """Read a known export as it is described, and infer the rest."""
    export, top = recognised(grid, request)
    source = (
        format_name if export is None or not export.is_certain else f"{export.name}, {format_name}"
    )
    is_typed, settled = outline is not None, Settled()
    if export is None or export.features_in == "long":
        outline = outline or find_outline(grid, request, top)
        table = reshaped(grid, outline, request, export, source)
    else:
        table, (outline, settled) = None, settle(export, grid, top or 0, request, outline)
    table = table or _wide_table(grid, outline, settled, request, source)
    if not is_typed:
        refuse_pointed_counts(table.X)
    if export is not None:
        mark_not_detected(table, settled.export if settled.export.name else export)
        if (at := first_match(export.label, list(table.annotations))) is not None:
            table.usual_label = list(table.annotations)[at]
    return table


def _wide_table(
    grid: Grid, outline: Outline, settled: Settled, request: Request, format_name: str
) -> Table:
    body, every_column = outline.body, np.arange(grid.kinds.shape[1])
    kinds = grid.kinds[as_slice(body)]
    is_used = kinds.max(axis=0) > BLANK
    first = int(np.argmax(is_used))
    margin = {first, *(at for at in outline.margin if is_used[at]), settled.name_column or first}
    margins = {at: grid.names(body, at) for at in sorted(margin)}
    words = np.divmod(np.flatnonzero(kinds == WORD), kinds.shape[1])
    columns = Side(grid, False, every_column, body, kinds.T, words[::-1], outline.header)
    rows = Side(grid, True, body, every_column, kinds, words, margins[first])
    _name_the_unnamed(columns, request)
    _name_the_unnamed(rows, request)
    request = request.knowing(outline.header, *margins.values())
    titles = _description_titles(grid, outline, request)
    sides = outline.header[first:], list(margins.values())
    export, in_rows = settled.export, None
    if not (export.name and export.is_certain):
        in_rows = has_features_in_rows(*sides, [name for name, _ in titles], request)
    if in_rows is None and not export.name:
        raise undecided(*sides, _all_text(rows, columns, outline, titles), request)
    in_rows = export.features_in == "rows" if in_rows is None else in_rows
    table = Table(None, described(format_name, in_rows), has_only_features=True)
    table.notes = outline.notes
    columns.set_aside([at for at in np.flatnonzero(~is_used) if not outline.header[at]], UNREPORTED)
    if in_rows:
        _read_samples_in_columns(table, rows, columns, outline, margins, titles, settled, request)
        if settled.header_title is not None:
            title, row = settled.header_title
            table.annotations[title] = grid.texts(row, np.flatnonzero(columns.kept))
    else:
        _read_samples_in_rows(table, rows, columns, outline, titles, settled, request)
    for side in (columns, rows):
        table.ignored |= {side.title(at): why for at, why in sorted(side.aside.items()) if why}
    kept_rows, kept_columns = np.flatnonzero(rows.kept), np.flatnonzero(columns.kept)
    if not len(kept_rows) or not len(kept_columns):
        asked = request.asked_by(*request.wanted, *request.drop)
        raise ValueError(f"No measurements are left once names and labels are set aside{asked}.")
    if (rows.kept[words[0]] & columns.kept[words[1]]).any():
        row_names = as_array(rows.names)[kept_rows]
        set_aside.refuse_words(grid, body[kept_rows], kept_columns, row_names, outline.header)
    table.below_detection = grid.below_detection(body[kept_rows], kept_columns, 0 if in_rows else 1)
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
    set_aside.refuse_words(grid, rows[kept], columns, as_array(names)[kept], header)
    return names, grid.extract(rows, columns)


def _name_the_unnamed(side: Side, request: Request) -> None:
    """Name an unnamed row or column by its place, as in "column 3", if an option uses it."""
    asked = {
        name for name in (*request.wanted, *request.drop) if name.startswith(("row ", "column "))
    }
    for at, name in enumerate(side.names) if asked else ():
        if not name and side.title(at) in asked:
            side.names[at] = side.title(at)


def _set_aside_settled(rows: Side, columns: Side, settled: Settled, request: Request) -> None:
    in_rows = settled.export.features_in == "rows"
    known = request.known_features
    for at, reason in settled.other_rows.items():
        if rows.names[at] not in known:
            rows.set_aside(at, reason)
    for at in settled.other_columns:
        name = columns.names[at]
        if in_rows:
            columns.set_aside(at, ABOUT_FEATURES if name else UNREPORTED)
        elif name not in known:
            columns.set_aside(at, TEXT if (columns.kinds[at] == WORD).any() else CLINICAL)


def _read_samples_in_rows(
    table: Table,
    rows: Side,
    columns: Side,
    outline: Outline,
    titles: list[tuple[str, int]],
    settled: Settled,
    request: Request,
) -> None:
    wanted = set_aside.named(columns, rows, request)
    _set_aside_settled(rows, columns, settled, request)
    first_sample = int(np.argmax((rows.kinds[:_OPENING, outline.numeric] != WORD).any(axis=1)))
    units = np.flatnonzero(rows.kinds[: first_sample + 1].max(axis=1) == WORD).tolist()
    rows.set_aside([row for row in units if set_aside.is_text(rows, row, outline.numeric)], TEXT)
    # An export's empty lines are no longer empty once a user has added a column.
    if settled.name_column is not None:
        is_empty = rows.kinds[:, outline.numeric].max(axis=1) <= MISSING
        rows.set_aside(
            np.flatnonzero(is_empty & (rows.kinds[:, settled.name_column] <= BLANK)), UNREPORTED
        )
    if 0 not in wanted:  # a first column of labels holds no names such as "LOD"
        non_samples.set_aside_rows(rows, outline.numeric, request)
    rows.set_aside(find_summaries(rows, outline.numeric, are_samples=True), SUMMARY)
    set_aside.text(columns, rows.kept, request.model_features)
    if not settled.knows_values:
        set_aside.identifiers(columns, rows.kept, request)
    set_aside.ends(columns, request.known_features)
    _set_aside_summaries(columns, rows.kept, request)
    if not settled.knows_values:
        set_aside.clinical(columns, rows.kept, request)
    samples, features = np.flatnonzero(rows.kept), np.flatnonzero(columns.kept)
    above = zip(outline.descriptions.tolist(), titles, strict=True)
    about_features = {name: row for row, (name, _) in above} | {
        rows.title(at): rows.positions[at]
        for at, why in sorted(rows.aside.items())
        if why in (TEXT, ABOUT_FEATURES)
    }
    for name, row in list(about_features.items())[:_MOST_KINDS]:
        table.feature_annotations[name] = rows.grid.texts(row, features)
    if count := len(outline.descriptions):
        table.notes.append(
            f"Took {counted(count, 'row')} above the header to describe the features."
        )
    about = [at for at, why in sorted(columns.aside.items()) if why not in _NO_ANNOTATIONS]
    about = [*about[: set_aside.MOST_ANNOTATIONS], *wanted]
    texts = {at: columns.texts(at, samples) for at in about}
    naming = settled.name_column
    if naming not in texts or naming in wanted:
        free = {at: texts[at] for at in texts if at not in wanted}
        naming = naming_column(columns, rows.kept, free)
    if naming is not None:
        table.sample_names = [name.strip() for name in texts[naming]]
        table.name_column = columns.title(naming)
        rows.names = columns.grid.names(rows.positions, naming)
        if columns.aside[naming] in (TEXT, CLINICAL):
            columns.aside[naming] = UNREPORTED
    elif columns.kept[0]:
        rows.names = [""] * len(rows.names)
    table.annotations = {columns.title(at): texts[at] for at in sorted(texts)}
    table.feature_names = as_array(columns.names)[features].tolist()


def _read_samples_in_columns(
    table: Table,
    rows: Side,
    columns: Side,
    outline: Outline,
    margins: dict[int, list[str]],
    titles: list[tuple[str, int]],
    settled: Settled,
    request: Request,
) -> None:
    grid, naming = rows.grid, settled.name_column
    if naming is None or (
        request.model_features and request.model_features.isdisjoint(margins[naming])
    ):
        naming = feature_naming_column(columns, outline, margins, request)
    rows.names = numbered(len(rows.names)) if naming is None else list(margins[naming])
    if naming is not None:
        is_dropped = columns.names[naming] in request.drop
        columns.set_aside(naming, set_aside.DROPPED if is_dropped else UNREPORTED)
    # A row of labels may carry its name in any column of the margin.
    for at, names in margins.items():
        if at != naming and not outline.numeric[at]:
            for row in request.positions(names):
                rows.names[row] = names[row]
    _name_the_unnamed(rows, request)
    wanted = set_aside.named(rows, columns, request)
    _set_aside_settled(rows, columns, settled, request)
    label_rows = rows.positions[wanted].tolist()
    for row, (name, at) in zip(outline.descriptions, titles, strict=True):
        if request.positions([name]):
            label_rows.append(row)
            # The title of a row above the header stands just left of the first sample.
            if outline.numeric[at + 1 :].any():
                columns.set_aside(np.arange(at + 1), ABOUT_FEATURES)
    non_samples.set_aside_named_columns(columns, request)
    columns.set_aside(find_summaries(columns, rows.kept, are_samples=True), SUMMARY)
    set_aside.text(rows, outline.numeric & columns.kept, request.model_features)
    set_aside.text(columns, rows.kept, frozenset())
    set_aside.ends(columns, request.sheet_entries)
    if not settled.export.values:
        labels = grid.row(label_rows[0]) if label_rows else []
        non_samples.set_aside_columns(columns, rows.kept, labels, request)
    set_aside.identifiers(rows, columns.kept, request)
    _set_aside_summaries(rows, columns.kept, request)
    if not settled.knows_values:
        set_aside.clinical(rows, columns.kept, request)
    samples, features = np.flatnonzero(columns.kept), np.flatnonzero(rows.kept)
    above = {name: row for row, (name, _) in zip(outline.descriptions, titles, strict=True)}
    for name, row in above.items():
        table.annotations[name] = grid.texts(row, samples)
        table.ignored[name] = "a description above the header"
    about = [at for at, why in sorted(rows.aside.items()) if why in (TEXT, IDENTIFIERS, CLINICAL)]
    for at in sorted({*about[: set_aside.MOST_ANNOTATIONS], *wanted}):
        table.annotations[rows.title(at)] = rows.texts(at, samples)
    header = as_array(columns.names)[samples]
    if naming is not None and request.positions([columns.names[naming]]):
        table.annotations.setdefault(columns.names[naming], header)
    elif request.header:
        table.sample_names = header.tolist()
    if naming is not None:
        table.feature_names = as_array(rows.names)[features].tolist()
    # A repeated heading, such as "call" after each sample, describes single values and not the
    # features.
    uses = Counter(columns.names)
    about = [
        at
        for at, why in sorted(columns.aside.items())
        if why in (TEXT, IDENTIFIERS, ABOUT_FEATURES)
        and uses[columns.names[at]] == 1
        and matches(settled.export.describes, columns.title(at))
    ]
    for at in about[:_MOST_KINDS]:
        table.feature_annotations[columns.title(at)] = columns.texts(at, features)


def _set_aside_summaries(features: Side, samples: np.ndarray, request: Request) -> None:
    known = request.known_features
    features.set_aside(find_summaries(features, samples, known), SUMMARY)
    features.set_aside(unassigned_reads(features.names, known), UNASSIGNED)


def _description_titles(grid: Grid, outline: Outline, request: Request) -> list[tuple[str, int]]:
    """The name of each row above the header, and the column in which that name stands."""
    titles = []
    first_numeric = max(int(np.argmax(outline.numeric)), 1)
    reach = first_numeric + _OPENING
    for row in outline.descriptions:
        cells = [
            cell.rstrip(":") for cell in grid.names(row, np.arange(len(outline.header))[:reach])
        ]
        at = next((at for at, cell in enumerate(cells) if cell), len(cells))
        at = next(iter(request.positions(cells)), at if at < first_numeric else -1)
        titles.append((cells[at] if at >= 0 else f"row {grid.lines[row]}", at))
    # A row whose title was not found may have it in the column where an option's name was found.
    at = next((at for name, at in titles if request.positions([name])), -1)
    for place, row in enumerate(outline.descriptions):
        if titles[place][1] < 0 < at and np.argmax(grid.kinds[row] > BLANK) == at:
            titles[place] = (grid.names(row, at)[0].rstrip(":"), at)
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
