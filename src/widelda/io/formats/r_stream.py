"""R's serialization, as a tree of plain values. Functions and other code are only skipped.

The rdata package parses it. `_Parser` adds what saved sessions and Bioconductor's objects hold
beside their data, at which rdata would stop.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType, parse_data
from rdata.parser._parser import parse_r_object_info
from rdata.parser._xdr import ParserXDR

from widelda.io.cells.streams import open_bytes
from widelda.io.limits import check_shape

_OPENING = re.compile(rb"(RD[XAB][23]\r?\n)?([XAB])\r?\n")  # .RData's mark, and the encoding
_NOTHING = RObject(parse_r_object_info(RObjectType.NILVALUE.value), None, None)
_ALWAYS_FITS = 2**20  # values; checking free memory for each shorter vector would be slow
# Type codes, from "R Internals" and R's serialize.c.
_PAIRLIST, _STRING, _BYTECODE, _WEAK_REFERENCE, _RAW = 2, 9, 21, 23, 24
_HAS_ATTRIBUTES, _HAS_TAG = 0x200, 0x400  # flags, above the type code in the lowest byte
_STRING_INFO = parse_r_object_info(_STRING)
_NAMED_ELSEWHERE = (247, 248)  # persistent objects and packages' environments
_WITHOUT_CONTENT = (250, 252)  # the base namespace, and the unbound value
_REPEATED, _TO_BE_REPEATED = 243, 244
_CALLS, _CALLS_WITH_ATTRIBUTES = (2, 6), (239, 240)


def load(path: Path) -> dict[str, RObject]:
    """The objects of an .RData file by name. The one object of an .rds file is named ""."""
    with open_bytes(path) as file:
        opening = _OPENING.match(file.peek())
        if opening is None:
            raise ValueError("It is not a file from R's save or saveRDS.")
        if opening[2] == b"X":
            file.read(opening.end())
            root = _Parser(file).parse_all().object
        else:
            ending = ".rda" if opening[1] else ".rds"
            root = parse_data(
                file.read(), altrep_constructor_dict=_COMPACT, extension=ending
            ).object
    return dict(_pairs(root)) if opening[1] else {"": root}


def attributes(item: RObject | None) -> dict[str, RObject]:
    """An object's attributes, which for an S4 object are its slots."""
    return {} if item is None else dict(_pairs(item.attributes))


def members(item: RObject | None) -> list[tuple[str, RObject]]:
    """What a list or an environment holds. Members without a name get their number."""
    if item is None or item.info.type not in (RObjectType.VEC, RObjectType.ENV):
        return []
    if item.info.type is RObjectType.ENV:
        chains = [item.value.frame, *(item.value.hash_table.value or ())]
        return [pair for chain in chains for pair in _pairs(chain)]
    names = strings(attributes(item).get("names")) or [None] * len(item.value)
    numbered = enumerate(zip(names, item.value, strict=True), 1)
    return [(name or str(number), _target(member)) for number, (name, member) in numbered]


def strings(item: RObject | None) -> list[str | None] | None:
    """A character vector, with None for NA; None if the object is anything else."""
    if item is None or item.info.type is not RObjectType.STR:
        return None
    return [None if each.value is None else _decoded(each.value) for each in item.value]


def _pairs(cell: RObject | None) -> Iterator[tuple[str, RObject]]:
    while cell is not None and cell.info.type is RObjectType.LIST:
        if cell.tag is not None:
            yield _decoded(_target(cell.tag).value.value), _target(cell.value[0])
        cell = cell.value[1]


def _target(item: RObject) -> RObject:
    return item.referenced_object or item


def _decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:  # Latin-1, which R reads as Windows-1252
        return text.decode("cp1252", errors="replace")


def _whole_numbers(state: RObject) -> tuple[Any, np.ndarray]:
    """R's compact a:b. rdata's own drops the last two of a falling sequence."""
    length, first, step = map(int, state.value)
    check_shape((length,))
    return parse_r_object_info(RObjectType.INT.value), first + step * np.arange(length)


_COMPACT = {
    **DEFAULT_ALTREP_MAP,
    b"compact_intseq": _whole_numbers,
    b"compact_realseq": _whole_numbers,
    b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"],
}


class _Parser(ParserXDR):
    """Reads from a stream, so that the file's bytes are never held beside its values."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(memoryview(b""), expand_altrep=True, altrep_constructor_dict=_COMPACT)
        self.file = file  # type: ignore[assignment]
        self.flags: int | None = None  # read ahead, and handed back by the next parse_int

    def parse_int(self) -> int:
        flags, self.flags = self.flags, None
        return struct.unpack(">i", self.parse_string(4))[0] if flags is None else flags

    def parse_string(self, length: int) -> bytes:
        if length < 0:
            raise ValueError("It is damaged, or holds a vector of over 2 billion values.")
        if len(content := self.file.read(length)) < length:
            raise ValueError("It is cut short.")
        return content

    def _parse_array_values(self, dtype: Any, length: int) -> np.ndarray:
        dtype = np.dtype(dtype)
        if length > _ALWAYS_FITS:
            check_shape((), length, 2 * dtype.itemsize)
        content = self.parse_string(length * dtype.itemsize)
        return np.frombuffer(content, dtype.newbyteorder(">")).astype(dtype)

    def parse_R_object(
        self,
        reference_list: list[RObject] | None = None,
        bytecode_rep_list: Any = None,
        info_int: int | None = None,
    ) -> RObject:
        seen = [] if reference_list is None else reference_list
        flags = self.parse_int()
        kind, has_attributes = flags & 0xFF, flags & _HAS_ATTRIBUTES
        if kind == _STRING and not has_attributes:  # most objects are strings: a fast path
            length = self.parse_int()
            return RObject(_STRING_INFO, None if length == -1 else self.parse_string(length), None)
        if kind == _PAIRLIST:
            return self._parse_pairlist(flags, seen)
        if kind == _RAW:
            self.parse_string(self.parse_int())
        elif kind == _BYTECODE:
            self.parse_int()
            self._skip_bytecode(seen)
        elif kind in _NAMED_ELSEWHERE:
            self.parse_int()
            self._parse_vector_value(seen)
            seen.append(_NOTHING)
        elif kind == _WEAK_REFERENCE:
            seen.append(_NOTHING)
        elif kind not in _WITHOUT_CONTENT:
            self.flags = flags
            return super().parse_R_object(seen)
        if has_attributes:
            self.parse_R_object(seen)
        return _NOTHING

    def _parse_pairlist(self, flags: int, seen: list[RObject]) -> RObject:
        """Parse in a loop: a saved workspace has a cell for each object, too many for recursion."""
        cells = []
        while flags & 0xFF == _PAIRLIST:
            about = self.parse_R_object(seen) if flags & _HAS_ATTRIBUTES else None
            tag = self.parse_R_object(seen) if flags & _HAS_TAG else None
            cells.append((parse_r_object_info(flags), about, tag, self.parse_R_object(seen)))
            flags = self.parse_int()
        self.flags = flags
        rest = self.parse_R_object(seen)
        for info, about, tag, content in reversed(cells):
            rest = RObject(info, (content, rest), about, tag)
        return rest

    def _skip_bytecode(self, seen: list[RObject]) -> None:
        self.parse_R_object(seen)
        for _ in range(self.parse_int()):
            if (kind := self.parse_int()) == _BYTECODE:
                self._skip_bytecode(seen)
            else:
                self._skip_constant(kind, seen)

    def _skip_constant(self, kind: int, seen: list[RObject]) -> None:
        """A constant of compiled code. A call is a chain of cells: tag, content, next cell."""
        while kind in (_TO_BE_REPEATED, *_CALLS, *_CALLS_WITH_ATTRIBUTES):
            if kind == _TO_BE_REPEATED:
                self.parse_int()
                kind = self.parse_int()
            if kind in _CALLS_WITH_ATTRIBUTES:
                self.parse_R_object(seen)
            self.parse_R_object(seen)  # the cell's tag
            self._skip_constant(self.parse_int(), seen)
            kind = self.parse_int()
        if kind == _REPEATED:
            self.parse_int()
        else:
            self.parse_R_object(seen)
