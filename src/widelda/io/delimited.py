"""Delimited text as a grid.

Data-frame readers pay for every column. So polars is handed each block as one long column, with the
separator as its line end, and a table costs the same whichever way round it is.
"""

import re
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import polars as pl
from clevercsv import Detector

from widelda.core.threads import available_threads
from widelda.io.grid import END_OF_ROW, CellParser, Grid, joined
from widelda.io.streams import text_blocks

_HIDDEN_SEPARATOR, _HIDDEN_LINE_END, _NO_SEPARATOR = "\x1d", "\x1c", "\x1f"
_RESERVED = (_HIDDEN_SEPARATOR + _HIDDEN_LINE_END + _NO_SEPARATOR + END_OF_ROW + "\0").encode()
_QUOTED = re.compile(r'"[^"\n]*"')
_SAMPLE_LINES, _SAMPLE_WIDTH = 12, 1500


def read_grid(path: Path, wanted: Collection[str] | None, separator: str | None = None) -> Grid:
    """Split and parse a file. `wanted` is as in `CellParser.suited_to`."""
    return joined(_pieces(text_blocks(path), wanted, separator))


def _pieces(
    blocks: Iterator[bytes], wanted: Collection[str] | None, separator: str | None
) -> Iterator[tuple[Grid, int]]:
    opening = next(blocks, b"\n")
    while len(opening.split(b"\n", 5)) <= 5 and (more := next(blocks, b"")):
        opening += more
    splitter = _Splitter(separator or _separator(opening))
    cells = splitter.cells(opening)
    parser = CellParser.suited_to(cells, wanted, splitter.unquote)
    workers = min(available_threads(), 8)
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future] = deque([pool.submit(parser, cells, True)])
        del cells, opening
        for block in blocks:
            running.append(pool.submit(lambda text: parser(splitter.cells(text)), block))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _separator(opening: bytes) -> str:
    """Ask CleverCSV about the last lines of the opening, which lie below any titles."""
    lines = [
        line for line in opening.rsplit(b"\n", _SAMPLE_LINES + 1)[-_SAMPLE_LINES - 1 :] if line
    ]
    lines = sorted([line for line in lines if line[:1] != b"#"] or lines or [b""], key=len)
    typical = lines[len(lines) // 2]
    if len(typical) > _SAMPLE_WIDTH:
        lines = [typical[-_SAMPLE_WIDTH:]]
    sample = b"\n".join(line for line in lines if len(line) <= 2 * _SAMPLE_WIDTH)
    text = _QUOTED.sub("x", sample.decode(errors="ignore")).replace('"', "").replace("'", "")
    dialect = Detector().detect(text, delimiters="\t;,|", method="consistency")
    return (dialect and dialect.delimiter) or " "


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

    def cells(self, block: bytes) -> pl.Series:
        if any(byte in block for byte in _RESERVED):
            raise ValueError("It holds control characters, so it is damaged or not a text table.")
        if b'"' in block:
            block = self.awkward_field.sub(self._hide_separators, block)
        if self.separator == " ":
            block = b"\n".join(b" ".join(line.split()) for line in block.split(b"\n"))
        # A first cell keeps polars from skipping empty ones.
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
