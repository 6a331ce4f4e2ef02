"""A NumPy .npy matrix, which is mapped into memory and never loaded whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from widelda.io.cells.numbers import as_texts
from widelda.io.formats.arrays import bare_table
from widelda.io.limits import check_shape
from widelda.io.table import Request, Sheet, Table

PICKLED = "it holds Python objects, which are never unpickled"


_is_for_workers: ContextVar[bool] = ContextVar("is_for_workers", default=False)


@contextmanager
def mapped_by_workers() -> Iterator[None]:
    """Within this, a matrix is read as a Dask array, so that leaving out a part copies nothing."""
    token = _is_for_workers.set(True)
    try:
        yield
    finally:
        _is_for_workers.reset(token)


def read_table(path: Path, request: Request) -> Table:
    X = _mapped(path)
    if _is_for_workers.get() and X.ndim == 2 and X.dtype.kind in "fiub":
        X = _distributed(path.resolve(), X)
    is_one_sample = X.ndim == 1 and request.is_for_model
    return bare_table(X[None] if is_one_sample else X, request, "NumPy")


def read_sheet(path: Path, request: Request) -> Sheet:
    labels = _mapped(path)
    if labels.size != max(labels.shape, default=0):
        raise ValueError(f"It has the shape {labels.shape}, where one label a sample is needed.")
    check_shape(labels.shape)
    return Sheet(path, {path.stem: as_texts(labels)}, by_position=True)


def _distributed(path: Path, X: np.ndarray) -> Any:
    """The file's matrix, cut along its long side."""
    import dask.array

    chunks = (-1, "32MiB") if X.shape[1] > X.shape[0] else ("32MiB", -1)
    file, meta = _MappedFile(path, X.shape, X.dtype), np.empty((0, 0), X.dtype)
    return dask.array.from_array(file, chunks, name=False, meta=meta, inline_array=True)


@dataclass(frozen=True)
class _MappedFile:
    """Stands in for the matrix in a task graph: whoever slices it maps the file for itself."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    ndim = 2

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.array(np.load(self.path, mmap_mode="r")[key])


def _mapped(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        if file.read(6) != np.lib.format.MAGIC_PREFIX:
            raise ValueError("It is not a .npy file. If it is compressed, unpack it first.")
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        if "objects" in str(error):
            raise ValueError(f"It cannot be read: {PICKLED}. Save it as numbers or str.") from None
        raise ValueError(f"It is damaged, or smaller than its header claims ({error}).") from None
