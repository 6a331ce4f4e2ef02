"""Find a grid's header, the descriptions above it and the body below."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from widelda.core.blocks import evenly_spaced
from widelda.io.cells.grid import ABSENT, BLANK, MISSING, NUMBER, WORD, Grid
from widelda.io.headings import is_scale, names_features, telling_words, words_of
from widelda.io.name_lists import distinct, numbered
from widelda.io.table import Request, Sheet
from widelda.messages import counted, listed, option

HEADER_WITHIN = 200  # rows; instruments write long preambles, but none this long
_PROBES = 100  # columns looked at in each row, so that width costs nothing
_MOST_FOOTNOTES = 50  # more lines without numbers at the end mean that the table is damaged
_MOST_NAME_COLUMNS = 12  # the rows' names are looked for in only so many of the first columns
_UNITS = re.compile(r"|\W*units?\W*", re.IGNORECASE)
_REMARK = re.compile(r"[*†‡]|[^:]*[^\W\d]\s?:(\s|$)")


@dataclass(frozen=True, eq=False)
class Outline:
    """A grid's header, with the numbers of the rows that describe its columns and of the body's.

    `numeric` says which columns mostly hold numbers.
    """

    header: list[str]
    descriptions: np.ndarray
    body: np.ndarray
    numeric: np.ndarray
    notes: list[str]

    @property
    def margin(self) -> list[int]:
        """The columns that may name the rows: the first, and early ones of text or identifiers."""
        early = enumerate(self.header[:_MOST_NAME_COLUMNS])
        identifiers = [at for at, name in early if words_of(name).endswith(" id")]
        return sorted(
            {0, *identifiers, *np.flatnonzero(~self.numeric)[:_MOST_NAME_COLUMNS].tolist()}
        )


def find_outline(
    grid: Grid, request: Request, top: int | None = None, keeps: np.ndarray | None = None
) -> Outline:
    """`top` is the header's row, if that is known, and `keeps` marks the rows that may be data."""
    numeric, has_data = _where_numbers_are(grid)
    columns = np.flatnonzero(numeric)
    probes = columns[np.linspace(0, len(columns) - 1, min(len(columns), _PROBES)).astype(int)]
    notes: list[str] = []
    if top is not None:
        header, start = _header_at(grid, top, _shift(grid, top, int(probes[-1])), notes), top + 1
        header += [""] * (int(columns[-1]) + 1 - len(header))
    elif request.header:
        top, header = _header(grid, probes, has_data, request, notes)
        start = top + 1
    else:
        top = start = _first_row_of_data(grid, probes)
        header = numbered(int(np.count_nonzero(grid.kinds[start:].max(axis=0) > ABSENT)))
    describes = np.count_nonzero(grid.kinds[:top, columns] > BLANK, axis=1) >= min(2, len(columns))
    describes &= grid.kinds[:top, columns[-1]] > ABSENT
    describes &= np.array(
        [not text.startswith("!") for text in grid.names(np.arange(top), 0)], bool
    )
    body = _body(grid, start, columns, header)
    n_header_rows = 1 if request.header else 0
    if skipped := len(grid.kinds) - len(body) - int(describes.sum()) - n_header_rows:
        notes.append(f"Skipped {counted(skipped, 'line')} of titles or comments.")
    body = body if keeps is None else body[keeps[body]]
    check_lengths(grid, body, columns[-1], len(header))
    header += [""] * (len(numeric) - len(header))
    return Outline(header, np.flatnonzero(describes), body, numeric, notes)


def sheet_from_grid(grid: Grid, path: Path, wanted: list[str]) -> Sheet:
    """A sample sheet: its header is the first row that is about as full as the others."""
    filled = np.count_nonzero(grid.kinds > BLANK, axis=1)
    lengths = np.count_nonzero(grid.kinds > ABSENT, axis=1)
    openings = grid.column(0)
    is_comment = np.array([text.startswith(("# ", "##", "#q2:")) for text in openings])
    usual = int(np.median(filled[len(filled) // 2 :]))
    width = int(np.median(lengths[len(lengths) // 2 :]))
    fits = (filled >= usual - 1) & (lengths >= width - 1) & ~is_comment
    is_title = (filled == 1) & (usual > 1) & (grid.kinds[:, 0] > BLANK)
    is_title &= (lengths > 1) | np.array([not text.isidentifier() for text in openings])
    is_title[:-1] |= (filled[:-1] == 1) & (usual > 1) & (grid.kinds[1:, 0] <= BLANK)
    is_title[:-1] |= (filled[:-1] == 1) & np.array([names_features(t) for t in openings[1:]], bool)
    top = int(np.argmax(fits & ~is_title))
    for row in range(min(len(filled), HEADER_WITHIN) - 1) if wanted else ():
        if wanted[0] in grid.row(row) and not wanted[0].isdecimal() and not is_title[row]:
            top = row
            break
    is_remark = np.array([text.startswith("#") for text in openings]) & (filled < usual)
    body = np.flatnonzero((np.arange(len(filled)) > top) & ~is_comment & ~is_remark)
    if not len(body):
        raise ValueError("It has a header, but no rows under it.")
    shift = int(lengths[top] == width - 1 and (grid.kinds[body, width - 1] > BLANK).any())
    header = grid.row(top)
    if shift:  # R writes no heading above the row names
        header = ["", *header[:-1]]
    check_lengths(grid, body, 0, int(lengths[top]) + shift)
    used = [at for at, name in enumerate(header) if name or (grid.kinds[body, at] > BLANK).any()]
    names, _ = distinct([header[at] for at in used])
    columns = {name: grid.texts(body, at) for name, at in zip(names, used, strict=True)}
    return Sheet(path, columns, tuple(header[at] for at in used))


def _where_numbers_are(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Which columns and rows mostly hold numbers, judged on up to a few hundred rows."""
    n_rows = len(grid.kinds)
    rows = np.union1d(np.arange(min(n_rows, HEADER_WITHIN)), evenly_spaced(n_rows, HEADER_WITHIN))
    kinds = grid.kinds[rows]
    numbers, words = (kinds == NUMBER).sum(axis=1), (kinds == WORD).sum(axis=1)
    if not numbers.any():
        raise ValueError(
            f"It holds no numbers. Its first row is {listed(grid.row(0))}. If this is the sample "
            f"sheet, pass it with {option('samples')}, beside the table of measurements."
        )
    has_data = (numbers > 0) & ((2 * numbers >= numbers.max()) | (numbers >= words))
    kinds = kinds[has_data]
    in_column = (kinds == NUMBER).sum(axis=0, dtype=np.int32)
    is_numeric = (in_column > 0) & (in_column >= (kinds == WORD).sum(axis=0, dtype=np.int32))
    usual_length = np.sort(np.count_nonzero(kinds, axis=1))[len(kinds) // 2]
    is_numeric[usual_length:] = False
    return is_numeric, has_data


def _first_row_of_data(grid: Grid, probes: np.ndarray) -> int:
    kinds = grid.kinds[:HEADER_WITHIN]
    for row in np.flatnonzero(kinds[:, probes[-1]] > ABSENT):
        if (kinds[row, probes] > BLANK).any() and not grid.names(row, 0)[0].startswith("#"):
            return int(row)
    return 0


def _header(
    grid: Grid, probes: np.ndarray, has_data: np.ndarray, request: Request, notes: list[str]
) -> tuple[int, list[str]]:
    """The header is the row near the top that best tells the numeric columns apart."""
    best: tuple[tuple, int, int] | None = None
    seen: set[tuple[str, ...]] = set()
    last = int(probes[-1])
    for row in range(min(len(grid.kinds) - 1, HEADER_WITHIN)):
        if seen and has_data[:row].sum() > has_data[row:].sum():
            break
        is_text = 2 * np.count_nonzero(grid.kinds[row, probes] == NUMBER) < len(probes)
        is_wordy = _has_more_words(grid, row, last)
        if not is_text and not is_wordy and seen and has_data[:row].sum() > 3:
            continue
        shift = _shift(grid, row, last)
        at = np.maximum(probes - shift, 0)
        kinds = grid.kinds[row, at]
        n_words, n_filled = np.count_nonzero(kinds == WORD), np.count_nonzero(kinds > BLANK)
        if 2 * n_filled < len(at) or kinds[-1] == ABSENT:
            continue
        is_text = 2 * n_words > n_filled
        corner = grid.names(row, 0)[0]
        could_head = not corner or names_features(corner)
        if not is_text and not is_wordy and seen and not (could_head and _are_whole(grid, row, at)):
            continue
        cells = tuple(grid.names(row, at))
        if cells in seen:
            continue
        seen.add(cells)
        filled = np.count_nonzero(grid.kinds[row, : last + 1] > BLANK)
        is_comment = corner.startswith("# ")
        score = (len(set(cells) - {""}), is_text, not is_comment, filled, int(n_words), row)
        if best is None or score > best[0]:
            best = (score, row, shift)
    if best is None:
        raise ValueError(
            f"No header with data under it was found. If it has none, pass "
            f"{option('header', False)}."
        )
    score, row, shift = best
    header = _header_at(grid, row, shift, notes)
    if not score[1] and not _has_more_words(grid, row, last):
        _require_names(grid, row, np.maximum(probes - shift, 0), header, request)
    return row, header


def _header_at(grid: Grid, row: int, shift: int, notes: list[str]) -> list[str]:
    header = grid.names(row, np.flatnonzero(grid.kinds[row] > ABSENT))
    if shift:
        header.insert(0, "")
        notes.append("The header is one name short, as R writes it: the first column holds names.")
    if header[0] == "#" and len(header) == np.count_nonzero(grid.kinds[row + 1]) + 1:
        del header[0]  # NumPy writes its header as a comment
    header[0] = header[0].removeprefix("# ")
    return header[: grid.kinds.shape[1]]


def _has_more_words(grid: Grid, row: int, last_numeric: int) -> bool:
    """Whether a row opens with headings over columns of numbers, as "ID, RT, Mass, 17, 23" does."""
    kinds = grid.kinds[row : row + 6, : min(last_numeric + 1, _PROBES)]
    if len(kinds) < 3 or np.count_nonzero(kinds[0] == WORD) < 2 or kinds[0, 0] != WORD:
        return False
    heads = (kinds[0] == WORD) & (kinds[1:] == NUMBER).all(axis=0)
    opening = int(np.argmax(kinds[0] == NUMBER))
    return int(heads[:opening].sum()) >= 2


def _shift(grid: Grid, row: int, last_numeric: int) -> int:
    """1 for R's header, which has no cell above the row names; else 0."""
    below = grid.kinds[row + 1 : row + 20]
    if not len(below):
        raise ValueError("It has a header, but no rows under it.")
    ends = below.shape[1] - np.argmax(below[:, ::-1] > BLANK, axis=1)
    width = max(int(np.median(ends)), last_numeric + 1)
    kinds = grid.kinds[row]
    if width < 2 or kinds[width - 1] > BLANK or kinds[width - 2] <= BLANK or kinds[0] <= BLANK:
        return 0
    if kinds[width - 1] == ABSENT:
        return 1
    # A spreadsheet pads R's short header with an empty last cell. The only sign left is that the
    # first heading looks like the second, though the column under it holds names.
    has_names = (below[:, 0] == WORD).all() and width - 1 == last_numeric
    first, second = (name.rstrip("0123456789") for name in grid.names(row, np.arange(2)))
    alike = first[:2] == second[:2] or len(first) == len(second)
    return int(has_names and alike and not names_features(grid.names(row, 0)[0]))


def _are_whole(grid: Grid, row: int, columns: np.ndarray) -> bool:
    values = grid.values[row, columns]
    return bool((values[~np.isnan(values)] % 1 == 0).all())


def _require_names(
    grid: Grid, row: int, columns: np.ndarray, header: list[str], request: Request
) -> None:
    """Refuse a header of numbers that may be a first sample. Wavelengths and codes pass."""
    words = [name for name, kind in zip(header, grid.kinds[row], strict=False) if kind == WORD]
    corner = header[0]
    if not corner or names_features(corner) or is_scale(corner) or request.positions(words):
        return
    under = grid.names(row + 1, np.flatnonzero(grid.kinds[row + 1, :_PROBES] == WORD))
    if set().union(*map(telling_words, words[:_PROBES])) - set().union(*map(telling_words, under)):
        return  # headings such as "Accession number" show that this is a header
    known = request.model_features | request.sheet_entries
    if 2 * len(known.intersection(header)) > len(header):
        return
    values = grid.values[row, columns]
    values = values[~np.isnan(values)]
    below = grid.values[row + 1, columns]

    def is_ordered(numbers: np.ndarray) -> bool:
        steps = np.diff(numbers[~np.isnan(numbers)])
        return bool((steps > 0).all() or (steps < 0).all())

    if is_ordered(values) and not is_ordered(below):
        return
    all_differ = len(np.unique(values)) == len(values)
    if all_differ and _are_whole(grid, row, columns) and not _are_whole(grid, row + 1, columns):
        return
    raise ValueError(
        f"Line {grid.lines[row]} holds numbers where the header should be: {listed(header, 4)}. "
        f"If the table has no header, pass {option('header', False)}; its columns are then named "
        f"1, 2, ... "
        "If these are names, write 'id' in the first cell."
    )


def _body(grid: Grid, start: int, columns: np.ndarray, header: list[str]) -> np.ndarray:
    """The rows from `start`, less comments, repeats of the header and footnotes."""
    kinds = grid.kinds[start:]
    keep = np.ones(len(kinds), dtype=bool)
    keep[_first_footnote(grid, start, columns[-1]) - start :] = False
    has_numbers = kinds.max(axis=1) == NUMBER
    without_numbers = np.flatnonzero(~has_numbers & keep)
    footnotes_from = int(np.flatnonzero(has_numbers & keep).max(initial=-1)) + 1
    openings = grid.names(start + without_numbers, 0)
    for row, opening in zip(without_numbers.tolist(), openings, strict=True):
        is_short = kinds[row, columns[-1]] == ABSENT
        is_prose = " " in opening and (is_short or (kinds[row, 1:] <= BLANK).all())
        keep[row] = not (
            (opening.startswith(("#", "//", "!")) and (kinds[row, columns[-1]] <= BLANK or row < 2))
            or (row >= footnotes_from and is_prose)
            or (row < 3 and names_features(opening) and (kinds[row, 1:] <= BLANK).all())
            or (row == 0 and _UNITS.fullmatch(opening) and kinds[row, columns].max() <= MISSING)
            or (row == 1 and not has_numbers[0] and _marks_roles(grid, start + row, columns))
            or (opening == header[0] and grid.row(start + row)[: len(header)] == header)
        )
    if not keep.any():
        raise ValueError("It has a header, but no rows under it.")
    return start + np.flatnonzero(keep)


def _marks_roles(grid: Grid, row: int, columns: np.ndarray) -> bool:
    """Whether this is the third line of Orange's header, which says which column is the class."""
    is_blank = grid.kinds[row, columns].max() <= BLANK
    return bool(is_blank) and not {"class", "meta"}.isdisjoint(grid.row(row))


def _first_footnote(grid: Grid, start: int, last_numeric: int) -> int:
    """Where the closing remarks begin: at "Notes:" or "* ...", or at prose after an empty line.

    A row of data that was cut short shows neither sign, so it stays and is refused later. If the
    row before opens like a remark too, that is just the style of the names.
    """
    first = n_rows = len(grid.kinds)
    while first > max(start + 1, n_rows - _MOST_FOOTNOTES):
        kinds = grid.kinds[first - 1]
        n_numbers, n_words = np.count_nonzero(kinds == NUMBER), np.count_nonzero(kinds == WORD)
        if kinds[last_numeric] == NUMBER or kinds[0] != WORD or n_numbers > n_words + 1:
            break
        if _is_table_row(grid, first - 1, last_numeric):
            break
        first -= 1
    if first == n_rows:
        return n_rows
    before, *openings = grid.names(np.arange(first - 1, n_rows), 0)
    usual_step = grid.lines[first - 1] - grid.lines[first - 2] if first > 1 else 1
    for row, opening in enumerate(openings, first):
        is_apart = grid.lines[row] - grid.lines[row - 1] > usual_step
        is_short = grid.kinds[row, last_numeric] == ABSENT
        is_prose = " " in opening or np.count_nonzero(grid.kinds[row] > BLANK) == 1
        if (is_apart and is_short and is_prose) or (
            _REMARK.match(opening) and not _REMARK.match(before)
        ):
            return row
    return n_rows


def _is_table_row(grid: Grid, row: int, last_numeric: int) -> bool:
    """Whether a row spans the table with values or labels, whatever its name looks like."""
    kinds = grid.kinds[row, 1 : last_numeric + 1]
    if not len(kinds) or kinds[-1] == ABSENT:
        return False
    has_values = np.isin(kinds, (NUMBER, MISSING)).any() and grid.names(row, 0)[0][-1:] != ":"
    return bool(has_values or (len(kinds) > 3 and kinds[-1] == WORD))


def check_lengths(grid: Grid, body: np.ndarray, last_numeric: int, width: int) -> None:
    too_long = (grid.kinds[body, width:] > BLANK).any(axis=1)
    wrong = too_long if too_long.any() else grid.kinds[body, min(last_numeric, width - 1)] == ABSENT
    if wrong.any():
        row = body[np.argmax(wrong)]
        length = counted(int(np.count_nonzero(grid.kinds[row] > ABSENT)), "cell")
        raise ValueError(
            f"Line {grid.lines[row]} has {length}, where the table has {width:,}. The file may be "
            "cut short, or a name may hold the separator without quotes around it."
        )
