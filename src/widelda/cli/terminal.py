"""Results on standard output, progress on standard error. Users' text is only ever text."""

import shutil
import signal
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from widelda.storage.writing import printable


def say(text: str = "", *, style: str = "") -> None:
    """Print a result. `style` is a Rich style, such as "bold"."""
    _print(sys.stdout, text, style)


def tell(text: str, *, style: str = "") -> None:
    """Print a remark on standard error."""
    _print(sys.stderr, text, style)


def say_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print aligned columns: the first to the left, the others to the right."""
    table = Table(box=None, pad_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(
            Text(printable(heading)), justify="right" if position else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    _console(sys.stdout).print(table)


def say_json(record: dict[str, Any]) -> None:
    from widelda.report.records import as_json

    print(as_json(record))


@contextmanager
def progress(stage: str) -> Iterator[Callable[[str], None]]:
    """Show what is being done: a spinner on a terminal, and a line a stage elsewhere.

    Yields a function that names the next stage.
    """
    console = _console(sys.stderr)
    if not console.is_terminal:
        tell(f"{stage}...")
        yield lambda text: tell(f"{text}...")
        return
    with console.status(Text(printable(stage))) as status:
        yield lambda text: status.update(Text(printable(text)))


@contextmanager
def folds_in_progress(title: str) -> Iterator[Callable[[str], None]]:
    """As `progress`, for work with many small stages that processes may share."""
    from joblib import parallel_config

    # Ctrl-C reaches the worker processes too. They ignore it, and this process stops them.
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    with progress(title) as stage, parallel_config("loky", **deaf):
        yield _paced(stage)


def _paced(stage: Callable[[str], None]) -> Callable[[str], None]:
    """A terminal shows every step in one place; a log gets a line every few seconds."""
    shown = time.monotonic()

    def show(text: str) -> None:
        nonlocal shown
        if sys.stderr.isatty() or time.monotonic() - shown > 3:
            shown = time.monotonic()
            stage(text)

    return show


def _console(stream: TextIO) -> Console:
    return Console(file=stream, markup=False, emoji=False, highlight=False)


def _print(stream: TextIO, text: str, style: str) -> None:
    lines = printable(text).split("\n")
    if stream.isatty():  # a log or a pipe gets whole lines, which can be searched
        width = min(shutil.get_terminal_size().columns, 110)
        lines = [
            textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)
            for line in lines
        ]
    _console(stream).print(Text("\n".join(lines), style=style), soft_wrap=True)
