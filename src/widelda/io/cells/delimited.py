"""Delimited text as a grid.

Data-frame readers pay for every column, and want one type in each. So polars is handed a block as
one long column, with the separator as its line end: that suits any width and any mix of cells.
"""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from clevercsv import Detector

from widelda.io.cells.grid import (
    ABSENT,
    END_OF_ROW,
    MARGIN,
    MISSING,
    NUMBER,
    WORD,
    CellParser,
    Grid,
    grid_of_columns,
    joined,
)
from widelda.io.cells.streams import text_blocks

_HIDDEN_SEPARATOR, _HIDDEN_LINE_END, _NO_SEPARATOR = "\x1d", "\x1c", "\x1f"
_RESERVED = (_HIDDEN_SEPARATOR + _HIDDEN_LINE_END + _NO_SEPARATOR + END_OF_ROW + "\0").encode()
_SEPARATORS = "\t;,|"
_SAMPLE_LINES, _SAMPLE_WIDTH = 12, 1000  # CleverCSV takes milliseconds for this much
_NARROW = 1500  # columns; past this, polars' cost per column outweighs parsing by columns


def read_grid(
    path: Path,
    wanted: Collection[str] | None,
    separator: str | None = None,
    encoding: str | None = None,
) -> Grid:
    """Split and parse a file. `wanted` is as in `CellParser.suited_to`."""
    blocks = text_blocks(path, encoding)
    opening = next(blocks, b"\n")
    while len(opening.split(b"\n", _SAMPLE_LINES)) <= _SAMPLE_LINES and len(opening) < 2**24:
        if not (more := next(blocks, b"")):
            break
        opening += more
    _require_text(opening)
    splitter = _Splitter(separator or _separator(opening))
    cells = splitter.cells(opening)
    parser = CellParser.suited_to(cells, wanted, splitter.unquote, splitter.separator)
    first = parser(cells, is_first=True)
    shortcut = _Shortcut.suited_to(first[0], splitter, parser)

    def parse(block: bytes) -> tuple[Grid, int]:
        _require_text(block)
        if shortcut is not None and (piece := shortcut(block)) is not None:
            return piece
        return parser(splitter.cells(block))

    # Overestimate the size: memory that is never written to costs nothing, and growing an array
    # later does.
    expected_cells = int(1.2 * len(cells) * path.stat().st_size / len(opening))
    # Each worker holds several blocks' worth of memory, which must stay small beside the table.
    workers = min(pl.thread_pool_size(), 2 + expected_cells // 20_000_000, 8)
    del cells, opening
    pieces = chain([first], _ahead(parse, blocks, workers))

    def count_lines() -> int:
        return sum(block.count(b"\n") for block in text_blocks(path, encoding))

    return parser.settled(joined(pieces, expected_cells, count_lines))


def _ahead(
    parse: Callable[[bytes], tuple[Grid, int]], blocks: Iterator[bytes], workers: int
) -> Iterator[Any]:
    """Parse in order, a few blocks ahead of their use."""
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future] = deque()
        for block in blocks:
            running.append(pool.submit(parse, block))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _require_text(block: bytes) -> None:
    if any(byte in block for byte in _RESERVED):
        raise ValueError("It holds control characters, so it is damaged or not a text table.")


def _separator(opening: bytes) -> str:
    """The separator of the last lines of the opening, which lie below any titles."""
    lines = [
        line for line in opening.rsplit(b"\n", _SAMPLE_LINES + 1)[-_SAMPLE_LINES - 1 :] if line
    ]
    lines = [line for line in lines if line[:1] != b"#"] or lines
    text = b"\n".join(line[:_SAMPLE_WIDTH] for line in lines).decode(errors="ignore")
    # A separator stands next to numbers. The semicolons or bars inside a taxonomy do not.
    around = r'(?m)[{0}][ "]*[-+]?\d[-+\d.,eE]*[ "]*([{0}]|$)'
    present = [mark for mark in _SEPARATORS if mark in text]
    choices = [mark for mark in present if re.search(around.format(mark), text)] or present
    if not choices:
        is_spaced = sum(len(line.split()) < 2 for line in lines) < min(2, len(lines))
        return " " if is_spaced else "\t"
    if len(choices) > 1:
        dialect = Detector().detect(text, choices, method="consistency")
        if dialect is not None and dialect.delimiter:
            return dialect.delimiter
    return choices[0]


class _Splitter:
    def __init__(self, separator: str) -> None:
        self.separator = separator
        self.mark = separator.encode()
        # A quote opens a field only at its start, so that 5" in a description is just text.
        edge = re.escape(self.mark) + rb"\n"
        self.awkward_field = re.compile(
            rb'"(?:(?<![^%b]")|(?<=[%b] "))(?:[^"%b]++|""|\\")*+[%b](?:[^"]++|"")*+"(?= *[%b])'
            % ((edge,) * 5)
        )

    def tidied(self, block: bytes) -> bytes:
        """The block, with no separator but those that end a cell."""
        if b'"' in block:
            block = self.awkward_field.sub(self._hide_separators, block)
        if self.separator == " ":
            block = b"\n".join(b" ".join(line.split()) for line in block.split(b"\n"))
        return block

    def cells(self, block: bytes) -> pl.Series:
        block = self.tidied(block)
        # Polars skips empty cells at the start, so a dummy cell goes first and is sliced off below.
        run = b"0" + self.mark + block.replace(b"\n", self.mark + END_OF_ROW.encode() + self.mark)
        column = pl.read_csv(
            run,
            has_header=False,
            schema={"cell": pl.String},
            separator=_NO_SEPARATOR,
            eol_char=self.separator,
            quote_char=None,
        )
        return column.to_series().slice(1)

    def unquote(self, cells: pl.Series) -> pl.Series:
        if not cells.str.contains('"', literal=True).any():
            return cells
        cell = pl.first()
        bare = cell.str.strip_chars(" ")
        inner = bare.str.strip_prefix('"').str.strip_suffix('"')
        restored = inner.str.replace_many(
            ['""', _HIDDEN_SEPARATOR, _HIDDEN_LINE_END], ['"', self.separator, "\n"]
        )
        is_quoted = bare.str.starts_with('"') & bare.str.ends_with('"')
        return (
            cells.to_frame().select(pl.when(is_quoted).then(restored).otherwise(cell)).to_series()
        )

    def _hide_separators(self, field: re.Match[bytes]) -> bytes:
        hidden = field[0].replace(self.mark, _HIDDEN_SEPARATOR.encode())
        return hidden.replace(b"\n", _HIDDEN_LINE_END.encode())


@dataclass(frozen=True, eq=False)
class _Shortcut:
    """Parses a narrow table by columns, which is faster, in the blocks where it is regular."""

    splitter: _Splitter
    schema: pl.Schema
    text_columns: list[int]
    missing: list[str] | None

    @classmethod
    def suited_to(cls, first: Grid, splitter: _Splitter, parser: CellParser) -> Self | None:
        kinds = first.kinds[len(first.kinds) // 2 :]
        width = int(np.count_nonzero(kinds[-1:] > ABSENT))
        if not MARGIN < width <= _NARROW or parser.decimal != ".":
            return None
        is_text = (kinds == WORD).any(axis=0) | ~(kinds == NUMBER).any(axis=0)
        may_be_names = np.isin(np.arange(width), parser.spelled_columns)
        may_be_names[1:] &= ~(first.values[-len(kinds) :, 1:width] % 1 > 0).any(axis=0)
        is_text = is_text[:width] | may_be_names
        types = {str(at): pl.String if text else pl.Float64 for at, text in enumerate(is_text)}
        missing = ["NA", "null"] if (kinds == MISSING).any() else None
        return cls(splitter, pl.Schema(types), np.flatnonzero(is_text).tolist(), missing)

    def __call__(self, block: bytes) -> tuple[Grid, int] | None:
        block = self.splitter.tidied(block)
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                schema=self.schema,
                separator=self.splitter.separator,
                quote_char=None,
                null_values=self.missing,
            )
        except pl.exceptions.PolarsError:
            return None
        texts = {at: frame.to_series(at) for at in self.text_columns}
        # Leave the block to the general parser wherever polars loses something: it pads short
        # lines, skips empty ones at the start, and reads a name "NA" as missing.
        if texts[0].has_nulls() or block.startswith(b"\n"):
            return None
        if any(column.has_nulls() for column in texts.values()) and b"null" in block:
            return None  # the word null may be a class, so its text is needed
        is_whole = not frame.to_series(-1).has_nulls()
        if not is_whole and block.count(self.splitter.mark) != frame.height * (frame.width - 1):
            return None
        blank = pl.Series(np.zeros(frame.height))
        for at, column in texts.items():
            frame.replace_column(at, blank.alias(column.name))
        return grid_of_columns(frame.to_numpy(writable=True), texts), frame.height
