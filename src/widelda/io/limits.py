"""The sizes past which a file is refused, before it is read into memory."""

import math
import zipfile
from collections.abc import Sequence
from pathlib import Path

from widelda.machine.memory import require_memory

MOST_VALUES = 4 * 10**9  # 32 GB; larger matrices belong in a format that is not loaded whole
LONGEST_SIDE = 20 * 10**6  # the names alone then take over a gigabyte
LONGEST_LINE = 2**28  # bytes: room for a row of LONGEST_SIDE values
MOST_EXPANSION = 400  # real tables expand far less; gzip of one repeated byte nears 1,000
ALWAYS_EXPANDS_TO = 2**25  # bytes: a file may expand to this size at any ratio


def check_shape(shape: Sequence[int], stored: int | None = None, value_bytes: int = 8) -> None:
    """Refuse a matrix past the limits. `stored` counts the values held, if not all are."""
    size = " × ".join(f"{side:,}" for side in shape)
    stored = math.prod(map(int, shape)) if stored is None else stored
    if max(shape, default=0) > LONGEST_SIDE:
        raise ValueError(f"A table of {size} is past the limit of {LONGEST_SIDE:,} on a side.")
    cure = "Store it as a sparse, .npy or Zarr matrix, which is not loaded whole."
    if stored > MOST_VALUES:
        raise ValueError(f"A table of {size} is past the limit of {MOST_VALUES:,} values. {cure}")
    require_memory(stored * value_bytes, f"Reading a table of {size}", cure)


def check_expansion(packed: int, unpacked: int) -> None:
    """Refuse compressed data that grows as no table of measurements does."""
    if unpacked > max(ALWAYS_EXPANDS_TO, MOST_EXPANSION * packed):
        raise ValueError(
            f"It expands past the limit of {MOST_EXPANSION} times its size. If it really is a "
            "table, save it without compression."
        )


def check_archive(path: Path) -> None:
    """Check the sizes that a zip archive declares."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_expansion(path.stat().st_size, unpacked)
    require_memory(unpacked, f"Unpacking {path.name}", "Save the matrix as a .npy file.")
