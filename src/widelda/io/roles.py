"""Turn a grid into a table: decide which cells are names, labels, annotation and measurements."""

from dataclasses import dataclass, field

import numpy as np

from widelda.io import names as meaning
from widelda.io.grid import BLANK, MARGIN, NUMBER, WORD, Grid
from widelda.io.names import as_array, distinct, find_name, numbered
from widelda.io.orientation import has_features_in_rows, undecided
from widelda.io.outline import Outline, check_lengths, find_outline
from widelda.io.sheets import best_join
from widelda.io.spelling import CENSORED
from widelda.io.table import Annotations, Request, Table, described
from widelda.io.wording import counted, quoted

DROPPED = "dropped as asked"
TEXT = "text, not measurements"
IDENTIFIERS = "identifiers, not measurements"
_ROW_NUMBERS = "it numbers the samples, so it is not a feature"
_ABOUT_FEATURES = "annotation of the features"
_UNREPORTED = ""
_MOST_ANNOTATIONS = 1000


@dataclass(eq=False)
class _Side:
    """The body's rows, or its columns. Item i is at `positions[i]` in the grid."""

    grid: Grid
    is_rows: bool
    positions: np.ndarray
    across: np.ndarray
    kinds: np.ndarray
    names: list[str]
    aside: dict[int, str] = field(default_factory=dict)

    @property
    def kept(self) -> np.ndarray:
        kept = np.ones(len(self.positions), dtype=bool)
        kept[list(self.aside)] = False
        return kept

    def cells(self, item: int | np.ndarray, others: np.ndarray) -> tuple:
        at = self.positions[item], self.across[others]
        return at if self.is_rows else at[::-1]

    def texts(self, item: int, others: np.ndarray) -> np.ndarray:
        return self.grid.texts(*self.cells(item, others))

    def values(self, item: int, others: np.ndarray) -> np.ndarray:
        return self.grid.values[self.cells(item, others)]

    def title(self, item: int) -> str:
        """Its name or, for want of one, its place."""
        if self.names[item]:
            return self.names[item]
        position = self.positions[item]
        return f"row {self.grid.lines[position]}" if self.is_rows else f"column {position + 1}"

    def set_aside(self, items: object, reason: str) -> None:
        for item in np.ravel(np.asarray(items, dtype=int)).tolist():
            self.aside.setdefault(item, reason)


def table_from_grid(
    grid: Grid, request: Request, format_name: str, outline: Outline | None = None
) -> Table:
    outline = outline or find_outline(grid, request)
    body, every_column = outline.body, np.arange(grid.kinds.shape[1])
    kinds = grid.kinds[body]
    is_used = kinds.max(axis=0) > BLANK
    margins = {at: grid.names(body, at) for at in outline.margin if is_used[at]}
    first = int(np.argmax(is_used))
    margins = {first: margins.get(first) or grid.names(body, first)} | margins
    columns = _Side(grid, False, every_column, body, kinds.T, outline.header)
    rows = _Side(grid, True, body, every_column, kinds, margins[first])
    titles = _description_titles(grid, outline, request)
    sides = outline.header[first:], list(margins.values())
    in_rows = has_features_in_rows(*sides, [name for name, _ in titles], request)
    if in_rows is None:
        raise undecided(*sides, _all_text(rows, columns, outline, titles), request)
    table = Table(None, described(format_name, in_rows), notes=outline.notes)
    columns.set_aside(
        [at for at in np.flatnonzero(~is_used) if not outline.header[at]], _UNREPORTED
    )
    if in_rows:
        _read_samples_in_columns(table, rows, columns, outline, margins, titles, request)
    else:
        _read_samples_in_rows(table, rows, columns, outline, request)
    for side in (columns, rows):
        table.ignored |= {side.title(at): why for at, why in sorted(side.aside.items()) if why}
    kept_rows, kept_columns = np.flatnonzero(rows.kept), np.flatnonzero(columns.kept)
    if not len(kept_rows) or not len(kept_columns):
        raise ValueError("No measurements are left once names and labels are set aside.")
    row_names = as_array(rows.names)[kept_rows]
    _refuse_words(grid, body[kept_rows], kept_columns, row_names, outline.header)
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


def numbers_the_samples(values: np.ndarray, is_first: bool) -> bool:
    """Whether these values are too orderly to be measurements."""
    n, steps = len(values), np.diff(values)
    if n < (4 if is_first else 8) or (values % 1 != 0).any():
        return False
    is_shuffled_count = values.min() in (0, 1) and (np.diff(np.sort(values)) == 1).all()
    rises = n >= 12 and (steps > 0).all()
    return bool((steps == 1).all() or (is_first and (rises or (is_shuffled_count and n >= 6))))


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
        "--drop NAME."
    )


def _read_samples_in_rows(
    table: Table, rows: _Side, columns: _Side, outline: Outline, request: Request
) -> None:
    first_sample = int(np.argmax((rows.kinds[:50, outline.numeric] != WORD).any(axis=1)))
    units = np.flatnonzero(rows.kinds[: first_sample + 1].max(axis=1) == WORD)
    rows.set_aside([row for row in units if _is_text(rows, row, outline.numeric)], TEXT)
    rows.set_aside(_trailing_summaries(rows), "a summary of the others")
    if count := len(outline.descriptions):
        table.notes.append(f"Skipped {counted(count, 'row')} above the header.")
    wanted = _set_aside_named(columns, rows, request)
    _set_aside_text(columns, rows.kept, request.model_features)
    _set_aside_identifiers(columns, rows.kept, request)
    _set_aside_ends(columns, request.model_features)
    samples = np.flatnonzero(rows.kept)
    about = [at for at, why in sorted(columns.aside.items()) if why not in (_UNREPORTED, DROPPED)]
    texts = {at: columns.texts(at, samples) for at in [*about[:_MOST_ANNOTATIONS], *wanted]}
    naming = _naming_column(columns, {at: texts[at] for at in texts if at not in wanted})
    if naming is not None:
        table.sample_names = [name.strip() for name in texts[naming]]
        rows.names = columns.grid.names(rows.positions, naming)
        if columns.aside[naming] == TEXT:
            columns.aside[naming] = _UNREPORTED
    elif columns.kept[0]:
        rows.names = [""] * len(rows.names)
    table.annotations = {columns.title(at): texts[at] for at in sorted(texts)}
    table.feature_names = as_array(columns.names)[columns.kept].tolist()


def _read_samples_in_columns(
    table: Table,
    rows: _Side,
    columns: _Side,
    outline: Outline,
    margins: dict[int, list[str]],
    titles: list[tuple[str, int]],
    request: Request,
) -> None:
    naming = _feature_naming_column(columns, outline, margins, request)
    rows.names = numbered(len(rows.names)) if naming is None else list(margins[naming])
    if naming is not None:
        columns.set_aside(naming, _UNREPORTED)
    # A row of labels may carry its name in any column of the margin, and samples come after it.
    name_cells = [at for name, at in titles if request.positions([name])]
    for at, names in margins.items():
        if at != naming and not outline.numeric[at]:
            for row in request.positions(names):
                rows.names[row] = names[row]
                name_cells.append(at)
    wanted = _set_aside_named(rows, columns, request)
    columns.set_aside(np.arange(max(name_cells, default=-1) + 1), _ABOUT_FEATURES)
    in_sheet = set().union(*request.sheet.columns.values()) if request.sheet else set()
    for at in _edges(len(columns.names), 40):
        name = columns.names[at]
        if name not in in_sheet and meaning.describes_features(name):
            columns.set_aside(at, _ABOUT_FEATURES)
        elif name not in in_sheet and name.lower().endswith("id") and meaning.is_identifier(name):
            columns.set_aside(at, IDENTIFIERS)
    columns.set_aside(_trailing_summaries(columns), "a summary of the others")
    _set_aside_text(rows, outline.numeric & columns.kept, request.model_features)
    _set_aside_text(columns, rows.kept, frozenset())
    _set_aside_ends(columns, frozenset(in_sheet))
    _set_aside_identifiers(rows, columns.kept, request)
    rows.set_aside(_trailing_summaries(rows, request.model_features), "a summary of the others")
    for at in _edges(len(rows.names), 5):
        if rows.names[at] in meaning.UNASSIGNED_READS:
            rows.set_aside(at, "reads that belong to no gene")
    samples = np.flatnonzero(columns.kept)
    about = [at for at, why in sorted(rows.aside.items()) if why in (TEXT, IDENTIFIERS)]
    for row, (name, _) in zip(outline.descriptions, titles, strict=True):
        table.annotations[name] = rows.grid.texts(row, samples)
        table.ignored[name] = "a description above the header"
    for at in sorted({*about[:_MOST_ANNOTATIONS], *wanted}):
        table.annotations[rows.title(at)] = rows.texts(at, samples)
    header = as_array(columns.names)[samples]
    if naming is not None and request.positions([columns.names[naming]]):
        table.annotations.setdefault(columns.names[naming], header)
    elif request.header:
        table.sample_names = header.tolist()
    if naming is not None:
        table.feature_names = as_array(rows.names)[rows.kept].tolist()


def _description_titles(grid: Grid, outline: Outline, request: Request) -> list[tuple[str, int]]:
    """The name of each row above the header, and the column in which that name stands."""
    titles = []
    first_numeric = max(int(np.argmax(outline.numeric)), 1)
    for row in outline.descriptions:
        cells = [cell.rstrip(":") for cell in grid.names(row, np.arange(len(outline.header))[:60])]
        at = next((at for at, cell in enumerate(cells) if cell), len(cells))
        at = next(iter(request.positions(cells)), at if at < first_numeric else -1)
        titles.append((cells[at] if at >= 0 else f"row {grid.lines[row]}", at))
    names, _ = distinct([name for name, _ in titles])
    return [(name, at) for name, (_, at) in zip(names, titles, strict=True)]


def _all_text(
    rows: _Side, columns: _Side, outline: Outline, titles: list[tuple[str, int]]
) -> Annotations:
    """The rows and columns that might hold labels, whichever way round the table is."""
    numeric, every_row = np.flatnonzero(outline.numeric), np.arange(len(rows.names))
    texts = {
        name: rows.grid.texts(row, numeric)
        for row, (name, _) in zip(outline.descriptions, titles, strict=True)
    }
    for row in np.flatnonzero(rows.kinds[:50, numeric].max(axis=1) == WORD):
        texts[rows.title(row)] = rows.texts(row, numeric)
    for at in {*np.flatnonzero(~outline.numeric)[:50].tolist(), 0, len(columns.names) - 1}:
        texts[columns.title(at)] = columns.texts(at, every_row)
    return texts


def _set_aside_named(features: _Side, samples: _Side, request: Request) -> list[int]:
    """Set aside what the options name. Returns the items that describe the samples."""
    wanted = request.positions(features.names)
    features.set_aside(wanted, _UNREPORTED)
    for name in request.drop:
        for side in (features, samples):
            if (first := find_name(name, side.names)) is not None:
                side.set_aside(np.flatnonzero(as_array(side.names) == side.names[first]), DROPPED)
                break
    return wanted


def _is_text(side: _Side, item: int, others: np.ndarray) -> bool:
    words = np.flatnonzero(others & (side.kinds[item] == WORD))[:20]
    censored = sum(bool(CENSORED.match(text.strip())) for text in side.texts(item, words))
    return 2 * censored < len(words)


def _set_aside_text(side: _Side, others: np.ndarray, model_features: frozenset[str]) -> None:
    """Set aside items that are mostly text. A little text among numbers is an error, later."""
    is_word = (side.kinds == WORD) & others
    for item in np.flatnonzero(is_word.any(axis=1) & side.kept).tolist():
        name = side.names[item]
        if name in model_features:
            continue
        n_numbers = np.count_nonzero((side.kinds[item] == NUMBER) & others)
        is_unused = bool(model_features) and name.rpartition(".")[0] not in model_features
        names_rows = not side.is_rows and (meaning.is_identifier(name) or (item == 0 and not name))
        mostly_words = np.count_nonzero(is_word[item]) > n_numbers
        if is_unused or names_rows or (mostly_words and _is_text(side, item, others)):
            side.set_aside(item, TEXT)
        if len(side.aside) > _MOST_ANNOTATIONS and not model_features:
            raise ValueError(
                f"Over {_MOST_ANNOTATIONS:,} of its {'rows' if side.is_rows else 'columns'} hold "
                f"text, such as {quoted(name)}. Features must be numbers."
            )


def _set_aside_identifiers(side: _Side, others: np.ndarray, request: Request) -> None:
    """Set aside whole numbers that count or name the samples."""
    samples, items = np.flatnonzero(others), np.flatnonzero(side.kept)
    n = len(samples)
    if not n or not len(items):
        return
    suspects = set(items[_edges(len(items), 30)].tolist())
    if n >= 8:
        rises = side.values(items, samples[1]) - side.values(items, samples[0]) == 1
        ends = side.values(items, samples[-1]) - side.values(items, samples[0]) == n - 1
        suspects.update(items[rises & ends].tolist())
    for item in suspects:
        name, values = side.names[item], side.values(item, samples)
        present = values[~np.isnan(values)]
        if name in request.model_features or not len(present) or (present % 1).any():
            continue
        is_first = item == items[0] and not side.is_rows
        all_differ = len(np.unique(present)) == n
        if numbers_the_samples(values, is_first):
            side.set_aside(item, _ROW_NUMBERS)
        elif meaning.is_identifier(name) or (
            is_first and request.header and all_differ and meaning.is_counter(name)
        ):
            side.set_aside(item, IDENTIFIERS)


def _set_aside_ends(columns: _Side, known: frozenset[str]) -> None:
    """Set aside empty columns on either side of the measurements, and scribbles to their right."""
    is_blank = columns.kinds.max(axis=1) <= BLANK
    for order in (range(len(is_blank)), range(len(is_blank) - 1, -1, -1)):
        for at in order:
            name = columns.names[at]
            if at in columns.aside:
                continue
            if name in known or not (is_blank[at] or (order.step < 0 and not name)):
                break
            columns.set_aside(at, "empty" if is_blank[at] else "it has no name")


def _trailing_summaries(side: _Side, known: frozenset[str] = frozenset()) -> list[int]:
    """Totals and means that close a table."""
    found = []
    for item in np.flatnonzero(side.kept)[:1:-1].tolist():
        if side.names[item] in known or not meaning.is_summary(side.names[item]):
            break
        found.append(item)
    return found


def _naming_column(columns: _Side, texts: dict[int, np.ndarray]) -> int | None:
    """The column that names the samples: distinct text first, and row numbers last."""

    def merit(at: int) -> tuple:
        share = len(set(texts[at]) - {""}) / len(texts[at])
        says_so = meaning.is_identifier(columns.names[at]) or not columns.names[at]
        fits = share == 1 or (share > 0.8 and at == 0) or (share > 0 and says_so and at == 0)
        fits = fits and columns.aside[at] in (TEXT, IDENTIFIERS, _ROW_NUMBERS)
        is_near = says_so or at < MARGIN
        return fits, share == 1, is_near, columns.aside[at] != _ROW_NUMBERS, says_so, -at

    best = max(texts, key=merit, default=None)
    return best if best is not None and merit(best)[0] else None


def _feature_naming_column(
    columns: _Side, outline: Outline, margins: dict[int, list[str]], request: Request
) -> int | None:
    """The column that names the features: the first, unless it is a sample or counts rows."""
    first, *others = margins
    if request.model_features:
        best = max(margins, key=lambda at: len(request.model_features.intersection(margins[at])))
        numbers_only = request.model_features == frozenset(numbered(len(request.model_features)))
        if not numbers_only and not request.model_features.isdisjoint(margins[best]):
            return best
    kinds = columns.kinds[first]
    if np.count_nonzero(kinds == WORD) > np.count_nonzero(kinds == NUMBER):
        return first
    corner, second = [*outline.header[first:], ""][:2]
    values = columns.values(first, np.flatnonzero(kinds == NUMBER))
    steps = np.diff(values)
    counts = len(values) > 2 and bool((steps == 1).all())
    is_counter = meaning.is_counter(corner) or corner.lower() in ("idx", "index")
    if counts and is_counter and first + 1 in others:
        columns.set_aside(first, "it numbers the rows")
        return first + 1
    if not request.header:
        return first if counts or (kinds == WORD).any() else None
    if request.sheet is not None and best_join([[corner]], request.sheet).names_many:
        return None
    is_sample = corner[-1:].isdigit() and corner.rstrip("0123456789") == second.rstrip("0123456789")
    is_ordered = len(values) > 5 and bool((steps > 0).all() or (steps < 0).all())
    is_code = not (values % 1).any() and len(np.unique(values)) == len(values)
    is_code = is_code and not corner[-1:].isdigit()
    says_so = not corner or meaning.names_features(corner) or meaning.describes_features(corner)
    has_names = says_so or is_ordered or is_code or (kinds == WORD).any()
    return first if has_names and not is_sample else None


def _edges(length: int, depth: int) -> list[int]:
    return sorted({*range(min(depth, length)), *range(max(length - depth, 0), length)})
