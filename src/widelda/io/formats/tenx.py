"""Cell Ranger's output, features × cells: a Matrix Market folder, or one .h5 file."""

import re
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO

import scipy.io
from scipy import sparse

from widelda.core.phrases import listed
from widelda.io.cells.numbers import as_texts
from widelda.io.cells.streams import open_bytes, text_lines
from widelda.io.formats.arrays import bare_table, check_hdf5, measurements
from widelda.io.formats.extras import import_extra
from widelda.io.limits import check_shape
from widelda.io.table import Request, Table, described


def read_table(path: Path, request: Request) -> Table:
    if path.is_dir():
        path = _only_matrix(path)
    elif path.suffix.lower() == ".h5":
        return _read_hdf5(path)
    with open_bytes(path) as file:
        n_rows, n_columns, n_values, *_ = scipy.io.mminfo(_forward(file))
    check_shape((n_rows, n_columns), n_values, value_bytes=32)
    with open_bytes(path) as file:
        matrix = scipy.io.mmread(_forward(file))
    barcodes, features = _beside(path, "barcodes"), _beside(path, "features", "genes")
    if barcodes is None and features is None:
        table = bare_table(matrix, request, "Matrix Market", usual=None)
        table.companions.append(path)
        return table
    if barcodes is None or features is None:
        lacking = "barcodes.tsv" if barcodes is None else "features.tsv (or genes.tsv)"
        raise ValueError(f"There is no {lacking} beside {path.name}. Put it in the same folder.")
    cells, genes = (
        [line.split("\t") for line in text_lines(p) if line] for p in (barcodes, features)
    )
    if (len(genes), len(cells)) != matrix.shape:
        raise ValueError(
            f"{path.name} is {n_rows:,} × {n_columns:,}, but {features.name} lists {len(genes):,} "
            f"features and {barcodes.name} {len(cells):,} cells. They must come from one run."
        )
    return Table(
        measurements(matrix.T),
        described("10x", True),
        [gene[0] for gene in genes],
        [cell[0] for cell in cells],
        notes=_about_types([gene[2] for gene in genes if len(gene) > 2]),
        companions=[path, barcodes, features],
    )


def _forward(file: BinaryIO) -> SimpleNamespace:
    """SciPy's reader seeks back when it is let go, and aborts if the file has been closed."""
    return SimpleNamespace(read=file.read)


def _only_matrix(folder: Path) -> Path:
    for pattern in ("*.mtx*", "*/*.mtx*"):  # Cell Ranger 2 puts them in a folder for the genome
        found = sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))
        if len({path.with_name(path.name.removesuffix(".gz")) for path in found}) > 1:
            names = listed(path.relative_to(folder) for path in found)
            raise ValueError(f"It holds several matrices ({names}). Pass one of them.")
        if found:
            return found[0]
    raise ValueError("It is a folder, and not one from 10x or Zarr. Pass the table inside it.")


def _beside(matrix: Path, *stems: str) -> Path | None:
    """The file that shares the matrix's prefix, as in GSM1_matrix.mtx and GSM1_barcodes.tsv."""
    prefix = re.sub(r"(matrix)?\.mtx(\.\w+)?$", "", matrix.name)
    starts = (prefix, f"{prefix}_", f"{prefix}.")
    names = [f"{start}{stem}.tsv{gz}" for start in starts for stem in stems for gz in (".gz", "")]
    return next((path for path in map(matrix.with_name, names) if path.is_file()), None)


def _read_hdf5(path: Path) -> Table:
    check_hdf5(path)
    with import_extra("h5py", "hdf5").File(path, "r") as file:
        groups = [item for item in file.values() if hasattr(item, "keys") and "barcodes" in item]
        if len(groups) != 1:
            raise ValueError("It is HDF5, but not Cell Ranger's output for one genome.")
        group = groups[0]
        shape = group["shape"][()].tolist()
        check_shape(shape, stored=0)
        parts = group["data"][()], group["indices"][()], group["indptr"][()]
        is_version_3 = "features" in group
        return Table(
            measurements(sparse.csr_array(parts, shape=shape[::-1])),
            described("10x", True),
            as_texts(group["features/id" if is_version_3 else "genes"][()]).tolist(),
            as_texts(group["barcodes"][()]).tolist(),
            notes=_about_types(
                as_texts(group["features/feature_type"][()]).tolist() if is_version_3 else []
            ),
        )


def _about_types(types: list[str]) -> list[str]:
    counts = [f"{name} ({count:,})" for name, count in Counter(types).items()]
    return [f"Features of every type were kept: {', '.join(counts[:6])}."] * (len(counts) > 1)
