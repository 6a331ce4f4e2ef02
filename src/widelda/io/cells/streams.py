"""A file's bytes, uncompressed, and its text as blocks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import chardet
from xopen import xopen

from widelda.io.limits import LONGEST_LINE, check_expansion
from widelda.messages import option

BLOCK_BYTES = 2**22  # large enough to hide the parser's start-up, and small beside a table
_FIRST_BLOCK_BYTES = 2**18  # the first block gets the closest look, so it is a small one
_LONG_LINE = 2**14  # longer lines take several times as much memory to parse
_OPENING_BYTES = 2**13  # enough to tell the format and the encoding
_TRIAL_BYTES = 2**19  # what the gzip decoder takes from the file at once
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
# A byte that is not UTF-8 is Windows-1252: a few accents among numbers cannot tell code pages
# apart, and the first may come long after the opening.
codecs.register_error("as_cp1252", lambda e: (e.object[e.start : e.end].decode("cp1252"), e.end))  # type: ignore[attr-defined, union-attr]


class _Expanding(io.RawIOBase):
    """Uncompressed bytes, for as long as they stay in proportion to the compressed ones."""

    def __init__(self, packed: BinaryIO, unpacked: BinaryIO) -> None:
        self.packed, self.unpacked = packed, unpacked

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.unpacked.readinto(memoryview(buffer)[:BLOCK_BYTES])  # type: ignore[attr-defined]
        check_expansion(self.packed.tell(), self.unpacked.tell())
        return count


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file that may be compressed with gzip, bzip2, xz or Zstandard."""
    # xopen gets the file without its name, so that it goes by the contents. Browsers may unpack a
    # download and still call it ".gz".
    with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        unpacked = xopen(file, "rb", threads=0)
        stream = _Expanding(file, unpacked)
        # Unpack the start once, so that a file that expands without end is refused before parsing.
        while file.tell() <= _TRIAL_BYTES and stream.read(_FIRST_BLOCK_BYTES):
            pass
        unpacked.seek(0)
        yield io.BufferedReader(stream, _FIRST_BLOCK_BYTES)


@contextmanager
def _open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    with open_bytes(path) as file:
        opening = file.peek()[:_OPENING_BYTES]
        guess = chardet.detect(opening, include_encodings=_UNICODE, no_match_encoding="utf-8")
        # Control characters in a name leave chardet without a guess, so UTF-8 is the default.
        found = encoding or guess["encoding"] or "utf-8"
        if not encoding and not guess["encoding"] and b"\0" in opening:
            raise ValueError("It is not text, nor in a format that widelda knows.")
        try:
            yield io.TextIOWrapper(file, found, "strict" if encoding else "as_cp1252")
        except UnicodeDecodeError:
            raise ValueError(
                f"Part of it is not valid {found} text. Save it again as UTF-8, or name its "
                f"encoding, as in {option('encoding', 'shift_jis')}."
            ) from None


def text_blocks(path: Path, encoding: str | None = None) -> Iterator[bytes]:
    """Blocks of whole lines in UTF-8, each line ending in a line feed."""
    with _open_text(path, encoding) as file:
        size = min(BLOCK_BYTES, _FIRST_BLOCK_BYTES)
        while block := file.read(size).rstrip("\x1a"):  # DOS ends a file with Ctrl-Z
            size = BLOCK_BYTES if "\n" in block[-_LONG_LINE:] else BLOCK_BYTES // 2
            if len(rest := file.readline(LONGEST_LINE)) == LONGEST_LINE:
                raise ValueError(f"It has a line past the limit of {LONGEST_LINE // 2**20} MB.")
            block += rest.rstrip("\x1a")
            yield block.encode() if block.endswith("\n") else block.encode() + b"\n"


def text_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    for block in text_blocks(path, encoding):
        yield from block.decode().split("\n")[:-1]


def opening_text(path: Path, encoding: str | None = None) -> str:
    """The first few lines, by which formats are recognised."""
    with _open_text(path, encoding) as file:
        return file.read(_OPENING_BYTES).lstrip()
