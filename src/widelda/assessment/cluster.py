"""Hand a mapped .npy file to Dask workers without reading it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class _MappedFile:
    """Stands in for the matrix in a task graph: whoever slices it maps the file for itself."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    ndim = 2

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.array(np.load(self.path, mmap_mode="r", allow_pickle=False)[key])


def mapped_by_workers(whole: np.memmap) -> Any:
    """A Dask array of the file behind `np.load(path, mmap_mode="r")`, cut along its long side."""
    import dask.array

    file = _MappedFile(Path(str(whole.filename)).resolve(), whole.shape, whole.dtype)
    chunks = (-1, "32MiB") if whole.shape[1] > whole.shape[0] else ("32MiB", -1)
    meta = np.empty((0, 0), whole.dtype)
    return dask.array.from_array(file, chunks, name=False, meta=meta, inline_array=True)
