"""Refuse a job that cannot fit in memory before it starts."""

from pathlib import Path

import psutil

_ALWAYS_FITS = 2**28
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def _free_bytes() -> int:
    free = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.is_file() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        return min(free, int(limit))
    return free


def fits_in_memory(n_bytes: float) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= _free_bytes()


def require_memory(n_bytes: float, job: str, cure: str) -> None:
    """Raise MemoryError, naming the size and the cure, if `n_bytes` are not free."""
    if not fits_in_memory(n_bytes):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {_free_bytes() / 1e9:,.1f} GB is free. {cure}"
        )
