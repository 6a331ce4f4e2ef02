"""Where a dataset came from, so that a plan can read it again and notice if it has changed."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Origin:
    """The files as the user named them, and the keywords of `read` that they passed.

    Attributes
    ----------
    paths : list of str
        One for each assay.
    keywords : dict
    folder : Path
        The working directory at the time, from which those names start.
    stamps : dict of Path to (size, time)
        Of every file that was read, as it was then.
    """

    paths: list[str]
    keywords: dict[str, Any]
    folder: Path
    stamps: dict[Path, tuple[int, int]]

    @classmethod
    def of(cls, paths: Iterable[Path], keywords: dict[str, Any], files: Iterable[Path]) -> "Origin":
        stamps = {located(file): _stamp(file) for file in files}
        return cls(list(map(str, paths)), keywords, Path.cwd(), stamps)

    @cached_property
    def digests(self) -> dict[Path, str]:
        """Each file's SHA-256, or an empty text for one that is no longer as it was read."""
        return {
            file: digest(file) if file.exists() and _stamp(file) == stamp else ""
            for file, stamp in self.stamps.items()
        }


def as_path(name: str | os.PathLike[str]) -> Path:
    """With ~ for the home folder. Unlike `Path.expanduser`, it lets a file be named ~table.csv."""
    return Path(os.path.expanduser(name))


def located(path: Path) -> Path:
    """One spelling of a file's place. A link keeps its own name, which may tell its format."""
    return path.parent.resolve() / path.name


def digest(path: Path) -> str:
    """The SHA-256 of a file or, for a folder, of the names and digests of what it holds."""
    if path.is_dir():
        entries = sorted(path.iterdir())
        listing = b"".join(os.fsencode(entry.name) + digest(entry).encode() for entry in entries)
        return hashlib.sha256(listing).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
