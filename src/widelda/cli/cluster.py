"""`--scheduler`: the passes over the matrix run on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from widelda.cli.options import DataSource
from widelda.cli.terminal import tell

if TYPE_CHECKING:
    from widelda.io.dataset import Dataset


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Make this scheduler Dask's default. Leaving disconnects, and the cluster runs on."""
    if address is None:
        yield
        return
    try:
        import distributed
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            '--scheduler needs Dask. Install it with: pip install "dask[array,distributed]". '
            "It is also in the extra widelda[dask]."
        ) from None
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answered at {address!r} ({error}). Start one with "
            "`dask scheduler`, and pass the address that it prints to --scheduler."
        ) from None
    with client:
        if not client.nthreads():
            tell(f"Waiting for a worker to join {address}...")
            client.wait_for_workers(1)
        yield


def read_for_workers(
    source: DataSource, batch: str | None, covariates: list[str] | None = None
) -> "Dataset":
    """The dataset with a Dask array for X, whose chunks the workers read from the file."""
    import pandas as pd

    from widelda.core.blocks import is_distributed
    from widelda.io.reading import read

    if source.more:
        raise ValueError("--scheduler takes one matrix. Leave it out to join several assays.")
    dataset = whole = source.read(batch=batch, covariates=covariates, quiet=True)
    if is_distributed(dataset.X):
        return dataset
    if source.classes or source.drop:  # these cut the matrix loose from its file
        options: dict[str, Any] = source.keywords() | {
            "classes": None,
            "drop": None,
            "label": dataset.label,
        }
        whole = read(source.path, **options)
    if getattr(whole.X, "filename", None) is None:
        raise ValueError(
            f"--scheduler needs a Zarr or .npy matrix, which workers can read in parts, and "
            f"{source.path} is neither. Save it as one, or leave out --scheduler."
        )
    X = _mapped_by_workers(source.path.resolve(), whole.X)
    if whole is not dataset:
        X = X[pd.Index(whole.sample_names).get_indexer(dataset.sample_names)]
        X = X[:, pd.Index(whole.feature_names).get_indexer(dataset.feature_names)]
    return replace(dataset, X=X)


def _mapped_by_workers(path: Path, X: Any) -> Any:
    """X, which is the file's mapped matrix or its transpose, cut along its long side."""
    import dask.array
    import numpy as np

    is_turned = np.load(path, mmap_mode="r").strides != X.strides
    chunks = (-1, "32MiB") if X.shape[1] > X.shape[0] else ("32MiB", -1)
    file, meta = _MappedFile(path, is_turned, X.shape, X.dtype), np.empty((0, 0), X.dtype)
    return dask.array.from_array(file, chunks, name=False, meta=meta, inline_array=True)


@dataclass(frozen=True)
class _MappedFile:
    """Stands in for the matrix in a task graph: whoever slices it maps the file for itself."""

    path: Path
    is_turned: bool
    shape: tuple[int, int]
    dtype: Any
    ndim = 2

    def __getitem__(self, key: Any) -> Any:
        import numpy as np

        stored = np.load(self.path, mmap_mode="r")
        return np.array((stored.T if self.is_turned else stored)[key])
