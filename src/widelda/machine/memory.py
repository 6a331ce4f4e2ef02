"""Refuse a job that cannot fit in memory before it starts."""

from collections.abc import Iterator
from pathlib import Path

import psutil

_ALWAYS_FITS = 2**26  # too little to be worth the look
_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By a line's controllers, for cgroup versions 2 and 1: the folder, the files of the limit and of
# the use, and the entries of memory.stat for cached files, which the kernel gives back on demand.
_CGROUP_LAYOUTS = {
    "": ("", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def _free_bytes() -> int:
    """The least room that the machine, the container and the process's own limits leave."""
    rooms = [psutil.virtual_memory().available, *_room_in_cgroups(), *_room_in_process()]
    return max(min(rooms), 0)


def _room_in_cgroups() -> Iterator[int]:
    """A container or a batch job is limited by its control group and by each one above it."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.is_file() else ():
        _, controllers, place = line.split(":", 2)
        if controllers not in _CGROUP_LAYOUTS:
            continue
        root, limit_file, use_file, caches = _CGROUP_LAYOUTS[controllers]
        own = Path(place.lstrip("/"))
        for folder in (_CGROUPS / root / group for group in (own, *own.parents)):
            try:
                limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
                words = (folder / "memory.stat").read_text().split()
            except (OSError, ValueError):  # not visible from here, or the limit is "max"
                continue
            entries = dict(zip(words[::2], words[1::2], strict=True))
            yield limit - used + sum(int(entries.get(name, 0)) for name in caches)


def _room_in_process() -> Iterator[int]:
    """Under `ulimit -v` and `ulimit -d`, on the systems that enforce them."""
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - size


def fits_in_memory(n_bytes: float) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= _free_bytes()


def require_memory(n_bytes: float, job: str, cure: str) -> None:
    """Raise MemoryError, naming the size and the cure, if `n_bytes` are not free."""
    if not fits_in_memory(n_bytes):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {_free_bytes() / 1e9:,.1f} GB is free. {cure}"
        )
