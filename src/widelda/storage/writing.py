"""Write results whole or not at all, and never over an input."""

import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def refuse_overwriting(target: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise ValueError if `target` is one of the inputs, under any spelling or link."""
    for source in inputs:
        if os.path.exists(target) and os.path.exists(source) and os.path.samefile(target, source):
            raise ValueError(
                f"Writing {target} would overwrite the input {source}. Choose another --out."
            )


def check_folder(folder: PathLike, names: Iterable[str], inputs: Iterable[PathLike] = ()) -> None:
    """Raise ValueError if these files cannot go in this folder. Call it before long work."""
    folder, inputs = Path(folder), tuple(inputs)
    _check_writable(folder)
    for name in names:
        _check_writable((folder / name).parent)
        refuse_overwriting(folder / name, inputs)
        if (folder / name).is_dir():
            raise ValueError(
                f"{folder / name} is a folder, where a file is to go. Choose another --out."
            )


def _check_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise ValueError(f"{existing} is a file, where a folder is needed. Choose another --out.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise ValueError(f"The folder {existing} cannot be written to. Choose another --out.")


@contextmanager
def publishing(
    folder: PathLike, inputs: Iterable[PathLike] = (), outdated: Iterable[str] = ()
) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` together if the block succeeds.

    Files that `outdated` names, and that the block does not write again, go at the same time.
    Other files in `folder` are left alone.
    """
    folder = Path(folder)
    check_folder(folder, ())
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".widelda-", dir=folder) as scratch:
            staged, earlier = Path(scratch, "new"), Path(scratch, "earlier")
            staged.mkdir()
            earlier.mkdir()
            yield staged
            written = {path.relative_to(staged) for path in staged.rglob("*") if path.is_file()}
            stale = {Path(name) for name in outdated if (folder / name).exists()}
            names = sorted(map(str, written | stale))
            check_folder(folder, names, inputs)
            for name in names:
                _prepare(staged / name, folder / name, earlier / name)
            with _uninterrupted():
                _move_all(names, staged, folder, earlier)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def atomic_file(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    path = Path(path)
    if path.exists() and not (path.is_file() or path.is_dir()):
        yield path  # a pipe or device is written to, never replaced
        return
    path = path.resolve() if path.is_symlink() else path
    inputs = tuple(inputs)
    check_folder(path.parent, [path.name], inputs)
    with publishing(path.parent, inputs) as staged:
        yield staged / path.name


def printable(text: str) -> str:
    """Spell out control characters, so that text cannot steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def csv_text(table: "pd.DataFrame") -> str:
    """The table as CSV, without its index. Text that looks like a formula gains an apostrophe."""
    safe = table.copy()
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "fiub":
            cells = table.iloc[:, position].astype(object)
            safe.isetitem(position, cells.map(_as_text, na_action="ignore"))
    safe.columns = [_as_text(name) for name in table.columns]
    return safe.to_csv(index=False, lineterminator="\n")


def write_csv(table: "pd.DataFrame", path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write `csv_text(table)` atomically, in UTF-8."""
    with atomic_file(path, inputs) as temporary:
        temporary.write_text(csv_text(table), encoding="utf-8", newline="")


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    is_formula = _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return printable(f"'{cell}" if is_formula else cell)


def _prepare(new: Path, target: Path, backup: Path) -> None:
    """Get the new file onto the disk, and keep hold of the one that is to go."""
    if new.exists():
        with new.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, new)
    if target.exists():
        backup.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(target, backup)


def _move_all(names: list[str], staged: Path, folder: Path, earlier: Path) -> None:
    moved = []
    try:
        for name in names:
            if (staged / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(staged / name, folder / name)
            else:
                (folder / name).unlink()
            moved.append(name)
    except OSError:  # on Windows, a result that is open in a spreadsheet cannot be replaced
        for name in moved:
            if (earlier / name).exists():
                os.replace(earlier / name, folder / name)
            else:
                (folder / name).unlink()
        raise


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and termination until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda caught, _: held.append(caught))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)
