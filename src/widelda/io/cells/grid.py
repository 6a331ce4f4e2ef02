"""The cells of a table, before it is known which are names, labels and measurements."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from widelda.io.cells.numbers import (
    BELOW_DETECTION,
    NO_VALUE,
    decimal_mark,
    has_other_points,
    is_no_number,
    number_text,
    points_are_thousands,
    to_numbers,
)
from widelda.io.limits import check_shape

# What a cell holds. An absent cell lies past the end of its line; an unread one is settled later.
ABSENT, BLANK, MISSING, WORD, NUMBER, UNREAD = range(6)
END_OF_ROW = "\x1e"
MARGIN = 2  # numbers in the first rows and columns may be names, so their spelling is kept
_KEY_STEP = 2**32  # a key holds the row in its upper half, and the column in its lower
_CELLS_AT_ONCE = 2**18  # as text, these take a few megabytes


@dataclass(frozen=True, eq=False)
class Grid:
    """Every cell's kind and value, and the text of those that are more than a measurement.

    `lines` are the rows' numbers in the file. `keys` are the sorted positions of `spellings`.
    """

    values: np.ndarray
    kinds: np.ndarray
    lines: np.ndarray
    keys: np.ndarray
    spellings: pl.Series

    def texts(self, rows: Any, columns: Any) -> np.ndarray:
        """The cells at these positions as written, in an object array of str."""
        rows, columns = np.broadcast_arrays(np.atleast_1d(rows), columns)
        keys = cell_keys(rows, columns)
        at = np.searchsorted(self.keys, keys)
        spelled = at < len(self.keys)
        spelled[spelled] = self.keys[at[spelled]] == keys[spelled]
        kinds = self.kinds[rows, columns]
        # If only some of the numbers kept their text, use none of it. Otherwise one number could
        # come back in two spellings, such as 1.0 and 1.
        if not spelled[kinds == NUMBER].all():
            spelled &= kinds != NUMBER
        texts = np.full(len(keys), "", dtype=object)
        texts[spelled] = self.spellings.gather(at[spelled]).to_numpy()
        kinds[spelled] = BLANK
        texts[kinds == MISSING] = "NA"
        numbers = kinds > MISSING
        texts[numbers] = list(
            map(number_text, self.values[rows[numbers], columns[numbers]].tolist())
        )
        return texts

    def names(self, rows: Any, columns: Any) -> list[str]:
        """The same cells without their padding."""
        return list(map(str.strip, self.texts(rows, columns).tolist()))

    def row(self, row: int) -> list[str]:
        return self.names(row, np.arange(self.kinds.shape[1]))

    def column(self, column: int) -> list[str]:
        return self.names(np.arange(len(self.kinds)), column)

    def below_detection(
        self, rows: np.ndarray, columns: np.ndarray, axis: int
    ) -> np.ndarray | None:
        """Which of these rows (axis 0) or columns (axis 1) have a cell such as <LOD, if any has."""
        cells = np.divmod(self.keys, _KEY_STEP)
        at = np.flatnonzero(self.kinds[cells] == MISSING)
        at = at[self.spellings.gather(at).str.contains(BELOW_DETECTION).fill_null(False).to_numpy()]
        at = at[np.isin(cells[0][at], rows) & np.isin(cells[1][at], columns)]
        if not len(at):
            return None
        return np.isin(rows if axis == 0 else columns, cells[axis][at])

    def extract(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The values in these rows and columns, whose positions must be in rising order.

        To save memory they overwrite the grid's own values, so the grid cannot be used afterwards.
        """
        packed = self.values.reshape(-1)[: len(rows) * len(columns)].reshape(-1, len(columns))
        step = max(1, 2**16 // self.values.shape[1])
        across = as_slice(columns)
        for start in range(0, len(rows), step):
            packed[start : start + step] = self.values[rows[start : start + step]][:, across]
        return packed


@dataclass(frozen=True, eq=False)
class CellParser:
    """Turns a run of cells, with END_OF_ROW after each row, into a piece of a grid.

    `unquote` gives a cell's text. Numbers keep their spelling in `spelled_columns`.
    """

    decimal: str
    spelled_columns: np.ndarray
    unquote: Callable[[pl.Series], pl.Series]

    @classmethod
    def suited_to(
        cls,
        cells: pl.Series,
        wanted: Collection[str] | None,
        unquote: Callable[[pl.Series], pl.Series] = lambda cells: cells,
        separator: str | None = None,
    ) -> "CellParser":
        """A parser for the table that opens with these cells.

        Columns that hold a `wanted` name keep their spelling. With None, the table is all text.
        """
        ends = (cells == END_OF_ROW).arg_true().to_numpy().astype(np.int64)
        widths = np.diff(ends, prepend=-1) - 1
        if wanted is None:
            return cls(".", np.arange(widths.max()), unquote)
        top = unquote(cells.head(int(ends[:20][-1])).head(_CELLS_AT_ONCE))
        named = top.str.strip_chars().is_in(list(wanted)).arg_true().to_numpy()
        columns = named - (ends - widths)[np.searchsorted(ends, named)]
        # Under R's short header, a column lies one to the right of its name.
        spelled = np.unique(np.concatenate([np.arange(MARGIN), columns, columns + 1]))
        sample = unquote(cells.tail(2**14))
        n_rows = int((sample == END_OF_ROW).sum())
        n_margin = MARGIN * n_rows + (int(widths.max()) if len(sample) == len(cells) else 0)
        decimal = decimal_mark(sample, n_margin, separator)
        may_group = separator in (";", "\t", "|") and decimal == "."
        if may_group and not has_other_points(sample):
            decimal = "," if points_are_thousands(cells, ends, str(separator)) else "."
        return cls(decimal, spelled, unquote)

    def __call__(self, cells: pl.Series, is_first: bool = False) -> tuple[Grid, int]:
        """The rows that are not empty, and the number of all rows."""
        if self.decimal == ".":
            values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
        else:
            values = to_numbers(self.unquote(cells), self.decimal)
        odd = np.flatnonzero(~np.isfinite(values))
        odd_cells = cells.gather(odd)
        is_end = (odd_cells == END_OF_ROW).fill_null(False).to_numpy()
        ends, odd = odd[is_end], odd[~is_end]
        kinds = np.full(len(values), NUMBER, dtype=np.uint8)
        values[odd], kinds[odd], says_more = self._classified(
            self.unquote(odd_cells.filter(~is_end)).fill_null("")
        )
        widths = np.diff(ends, prepend=-1) - 1
        starts = ends - widths
        rows = np.flatnonzero(
            widths > np.diff(np.searchsorted(odd[kinds[odd] == BLANK], ends), prepend=0)
        )
        starts, widths = starts[rows], widths[rows]
        values, padded_kinds = (
            _padded(values, starts, widths, np.nan),
            _padded(kinds, starts, widths, ABSENT),
        )
        inside = self.spelled_columns < widths[:, None]
        spelled = [odd[says_more], (starts[:, None] + self.spelled_columns)[inside]]
        if is_first:
            numeric = np.flatnonzero((padded_kinds[:100] == NUMBER).any(axis=1))[: 2 * MARGIN]
            spelled += [starts[row] + np.arange(widths[row]) for row in numeric]
            # Keep the text of all cells in the header, where "Na" is sodium and no missing value.
            spelled.append(odd[odd < starts[numeric].max(initial=0)])
        is_spelled = np.zeros(len(kinds), dtype=bool)
        is_spelled[np.concatenate(spelled)] = True
        at = np.flatnonzero(is_spelled)
        at = at[kinds[at] > BLANK]
        row_of = np.searchsorted(starts, at, side="right") - 1
        keys = cell_keys(row_of, at - starts[row_of])
        return Grid(values, padded_kinds, rows + 1, keys, self.unquote(cells.gather(at))), len(ends)

    def settled(self, grid: Grid) -> Grid:
        """The grid with its UNREAD cells classified, all in one go."""
        rows, columns = np.divmod(grid.keys, _KEY_STEP)
        is_unread = grid.kinds[rows, columns] == UNREAD
        if not is_unread.any():
            return grid
        at = rows[is_unread], columns[is_unread]
        texts = self.unquote(grid.spellings).zip_with(pl.Series(is_unread), grid.spellings)
        texts = texts.fill_null("").rechunk()
        grid.values[at], grid.kinds[at], _ = self._classified(texts.filter(is_unread))
        return replace(grid, spellings=texts)

    def _classified(self, texts: pl.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values and kinds of cells that are not plain numbers, and whether their text matters."""
        values = to_numbers(texts, self.decimal)
        is_number = np.isfinite(values)
        words = texts.filter(~is_number).str.strip_chars().str.to_lowercase()
        no_value = words.is_in(list(NO_VALUE)).to_numpy()
        is_missing = is_no_number(words) | words.str.contains(BELOW_DETECTION).to_numpy()
        kinds = np.full(len(texts), NUMBER, dtype=np.uint8)
        kinds[~is_number] = np.select(
            [(words == "").to_numpy(), is_missing], [BLANK, MISSING], WORD
        )
        says_more = ~is_number
        says_more[~is_number] = ~no_value
        return np.where(is_number, values, np.nan), kinds, says_more


def cell_keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return rows.astype(np.int64) * _KEY_STEP + columns


def grid_of_columns(numbers: np.ndarray, texts: dict[int, pl.Series]) -> Grid:
    """A grid of numbers that are parsed already. The columns in `texts` are left UNREAD."""
    height, columns = len(numbers), np.array(sorted(texts), dtype=np.intp)
    kinds = np.full(numbers.shape, NUMBER, dtype=np.uint8)
    numbers[:, columns] = 0
    if not (is_finite := np.isfinite(numbers)).all():
        kinds[~is_finite] = np.where(np.isnan(numbers[~is_finite]), MISSING, WORD)
    kinds[:, columns] = UNREAD
    cells = pl.Series(dtype=pl.String)
    for at in columns.tolist():
        cells.append(texts[at])
    rows, at = np.divmod(np.arange(len(cells)), max(len(columns), 1))
    keys = cell_keys(rows, columns[at])
    return Grid(numbers, kinds, np.arange(1, height + 1), keys, cells.gather(at * height + rows))


def joined(
    pieces: Iterable[tuple[Grid, int]],
    expected_cells: int = 0,
    count_lines: Callable[[], int] | None = None,
) -> Grid:
    """One grid from the parser's pieces, which are let go as they are copied.

    `expected_cells` is an estimate. Before a table is refused, `count_lines` gives its true height.
    """

    def checked(shape: tuple[int, int], value_bytes: int) -> tuple[int, int]:
        try:
            check_shape(shape, value_bytes=value_bytes)
        except (ValueError, MemoryError):
            if count_lines is None:
                raise
        else:
            return shape
        check_shape(shape := (count_lines(), shape[1]), value_bytes=9)
        return shape

    values, kinds = np.empty((0, 0)), np.empty((0, 0), dtype=np.uint8)
    lines, keys, spellings = [], [], []
    n_rows = n_lines = 0
    for piece, its_lines in pieces:
        height, width = piece.values.shape
        if width > values.shape[1]:
            shape = checked((max(n_rows + height, expected_cells // width), width), 9)
            values = _widened(values[:n_rows], shape, np.nan)
            kinds = _widened(kinds[:n_rows], shape, ABSENT)
        elif n_rows + height > len(values):
            checked((n_rows + height, values.shape[1]), 2)
            _set_height(values, kinds, n_rows + height)
        span = slice(n_rows, n_rows + height)
        values[span, :width], values[span, width:] = piece.values, np.nan
        kinds[span, :width], kinds[span, width:] = piece.kinds, ABSENT
        lines.append(piece.lines + n_lines)
        keys.append(piece.keys + n_rows * _KEY_STEP)
        spellings.append(piece.spellings)
        n_rows, n_lines = n_rows + height, n_lines + its_lines
    if not n_rows:
        raise ValueError("It is empty.")
    _set_height(values, kinds, n_rows)
    return Grid(values, kinds, np.concatenate(lines), np.concatenate(keys), pl.concat(spellings))


def grid_of_rows(rows: Iterable[Sequence[str]], wanted: Collection[str] | None) -> Grid:
    """The grid of a table whose cells another reader has already split."""

    def pieces(remaining: Iterator[Sequence[str]]) -> Iterator[tuple[Grid, int]]:
        parser = None
        for first in remaining:
            batch = [first, *islice(remaining, max(20, _CELLS_AT_ONCE // (len(first) + 1)))]
            cells = pl.Series([cell for row in batch for cell in (*row, END_OF_ROW)])
            is_first = parser is None
            parser = parser or CellParser.suited_to(cells, wanted)
            yield parser(cells, is_first)

    return joined(pieces(iter(rows)))


def _padded(cells: np.ndarray, starts: np.ndarray, widths: np.ndarray, fill: float) -> np.ndarray:
    width = int(widths.max(initial=0))
    if len(cells) == len(starts) * (width + 1) and (widths == width).all():
        return cells.reshape(-1, width + 1)[:, :width]
    check_shape((len(starts), width), value_bytes=20)
    padded = np.full((len(starts), width), fill, dtype=cells.dtype)
    for row, (start, length) in enumerate(zip(starts.tolist(), widths.tolist(), strict=True)):
        padded[row, :length] = cells[start : start + length]
    return padded


def _widened(array: np.ndarray, shape: tuple[int, int], fill: float) -> np.ndarray:
    wider = np.empty(shape, array.dtype)
    wider[: len(array)] = fill
    wider[: len(array), : array.shape[1]] = array
    return wider


def _set_height(values: np.ndarray, kinds: np.ndarray, height: int) -> None:
    for array in (values, kinds):  # in place, so that two copies are never held
        array.resize((height, array.shape[1]), refcheck=False)


def as_slice(positions: np.ndarray) -> Any:
    is_run = positions[-1] - positions[0] + 1 == len(positions)
    return slice(positions[0], positions[-1] + 1) if is_run else positions
