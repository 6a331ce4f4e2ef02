"""What the formats inside HDF5 share: telling them apart, checks on sizes, and sparse matrices."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scipy import sparse

from widelda.io.cells.streams import open_bytes
from widelda.io.formats.arrays import measurements
from widelda.io.formats.extras import import_extra
from widelda.io.limits import check_expansion, check_shape
from widelda.messages import listed

SIGNATURE = b"\x89HDF"


def is_hdf5(path: Path) -> bool:
    with open_bytes(path) as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def format_within(path: Path) -> str:
    """The name of the format whose groups the file has."""
    with open_hdf5(path) as file:
        if "obs" in file and "var" in file:
            return "h5ad"
        if "observation" in file and "sample" in file:
            return "biom"
        if groups_with(file, "barcodes"):
            return "10x"
        raise ValueError(
            f"It is HDF5, but not from AnnData, BIOM or Cell Ranger: it holds "
            f"{listed(file) or 'nothing'}. Save the matrix as .h5ad, .npz or Parquet."
        )


@contextmanager
def open_hdf5(source: Path | bytes) -> Iterator[Any]:
    """Open a file whose data is its own, and in proportion to its size."""
    h5py = import_extra("h5py", "hdf5")
    if isinstance(source, Path) and not h5py.is_hdf5(source):  # GEO wraps its files in gzip
        with open_bytes(source) as packed:
            source = packed.read()
    size = source.stat().st_size if isinstance(source, Path) else len(source)
    with h5py.File(source if isinstance(source, Path) else io.BytesIO(source), "r") as file:
        datasets = _datasets(file)
        for dataset in datasets:
            if dataset.external or dataset.is_virtual:
                raise ValueError(
                    f"{dataset.name!r} is stored in another file, which is not followed."
                )
        check_expansion(size, sum(dataset.nbytes for dataset in datasets))
        yield file


def check_stored(*items: Any) -> None:
    """Check the sizes of the groups and datasets that are about to be loaded."""
    datasets = [dataset for item in items for dataset in _datasets(item)]
    for dataset in datasets:
        check_shape(dataset.shape if dataset.ndim > 1 else (), dataset.size, dataset.dtype.itemsize)
    check_shape((), sum(dataset.nbytes for dataset in datasets) // 8)


def groups_with(file: Any, member: str) -> list[str]:
    return [name for name, item in file.items() if hasattr(item, "keys") and member in item]


def compressed_rows(group: Any, shape: Sequence[int]) -> Any:
    """The CSR matrix in a group's `data`, `indices` and `indptr`."""
    check_shape(shape, stored=0)
    # Indices are often stored in 64 bits. HDF5 narrows them as it reads, with no second copy.
    index_type = sparse.get_index_dtype(maxval=max(group["data"].size, *shape))
    indices, indptr = (group[name].astype(index_type)[()] for name in ("indices", "indptr"))
    return measurements(sparse.csr_array((group["data"][()], indices, indptr), shape=tuple(shape)))


def _datasets(item: Any) -> list[Any]:
    """The arrays at or under this item."""
    found = [item]
    if hasattr(item, "visititems"):
        item.visititems(lambda _, member: found.append(member))
    return [each for each in found if getattr(each, "shape", None)]
