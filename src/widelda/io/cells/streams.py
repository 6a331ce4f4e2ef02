"""A file's bytes, uncompressed, and its text as blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import chardet

from widelda.io.limits import (
    ALWAYS_EXPANDS_TO,
    LONGEST_LINE,
    MOST_EXPANSION,
    check_expansion,
)

BLOCK_BYTES = 2**22
_FIRST_BLOCK_BYTES = 2**18
_LONG_LINE = 2**14
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# A few accents among numbers are too little to tell more code pages apart.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


class _Expanding(io.RawIOBase):
    """Uncompressed bytes, for as long as they stay in proportion to the compressed ones."""

    def __init__(self, packed: BinaryIO, unpacked: BinaryIO) -> None:
        self.packed, self.unpacked = packed, unpacked

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.unpacked.read(min(len(buffer), BLOCK_BYTES))
        check_expansion(self.packed.tell(), self.unpacked.tell())
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a file that may be compressed with gzip, bzip2 or xz."""
    with path.open("rb") as file:
        start = file.peek(8)
        opener = next((use for magic, use in _OPENERS.items() if start.startswith(magic)), None)
        if opener is None:
            yield file
            return
        with opener(file) as unpacked:
            stream = _Expanding(file, unpacked)
            # A trial run refuses endless expansion before any time goes into parsing.
            while file.tell() < 4 * ALWAYS_EXPANDS_TO // MOST_EXPANSION and stream.read(2**18):
                pass
            unpacked.seek(0)
            yield io.BufferedReader(stream)


def text_blocks(path: Path) -> Iterator[bytes]:
    """Blocks of whole lines in UTF-8, each line ending in a line feed."""
    pending: list[bytes] = []
    for block in _utf8_blocks(path, BLOCK_BYTES):
        # A carriage return at the very end may be the first half of a line end.
        end = (block.rfind(b"\n") + 1) or (block.rfind(b"\r", 0, -1) + 1)
        if end:
            yield _with_line_feeds(b"".join([*pending, memoryview(block)[:end]]))
            pending = []
        pending.append(block[end:])
        if sum(map(len, pending)) > LONGEST_LINE:
            raise ValueError(f"It has a line past the limit of {LONGEST_LINE // 2**20} MB.")
    if rest := b"".join(pending).rstrip(b"\r\x1a"):
        yield _with_line_feeds(rest + b"\n")


def text_lines(path: Path) -> Iterator[str]:
    for block in text_blocks(path):
        yield from block.decode().split("\n")[:-1]


def opening_text(path: Path) -> str:
    """The first few lines, by which formats are recognised."""
    return next(_utf8_blocks(path, 2**13), b"").decode().lstrip()


def _utf8_blocks(path: Path, size: int) -> Iterator[bytes]:
    decoder = None
    with open_bytes(path) as file:
        # The first block gets the closest look, so it is a small one.
        step = min(size, _FIRST_BLOCK_BYTES)
        while block := file.read(step):
            # Long lines take several times as much memory to parse.
            step = (
                size if b"\n" in block[-_LONG_LINE:] and b"\n" in block[:_LONG_LINE] else size // 2
            )
            if decoder is None and block.isascii() and b"\0" not in block:
                yield block  # the same in every encoding, so it says nothing about which
                continue
            if decoder is None:
                block += file.read(4)  # so that a first accent is not cut in two
                found = chardet.detect(block, max_bytes=len(block), include_encodings=_ENCODINGS)
                if found["encoding"] is None:
                    raise ValueError("It is not text, nor in a format that widelda knows.")
                decoder = codecs.getincrementaldecoder(found["encoding"])()
            try:
                yield decoder.decode(block).encode()
            except UnicodeDecodeError as error:
                raise ValueError(
                    f"Part of it is not valid {error.encoding} text. Save it again as UTF-8."
                ) from None


def _with_line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
