"""Cell Ranger's output, features × cells: a Matrix Market folder, or one .h5 file."""

import io
import re
from collections import Counter
from itertools import chain, zip_longest
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
import scipy.io
from scipy import sparse

from widelda.io.cells.numbers import as_texts
from widelda.io.cells.streams import open_bytes, text_blocks, text_lines
from widelda.io.formats import hdf5
from widelda.io.formats.arrays import bare_table, measurements
from widelda.io.limits import check_shape
from widelda.io.matching import find_name
from widelda.io.name_lists import as_array
from widelda.io.table import Annotations, Request, Table, described
from widelda.messages import listed, option

_PREAMBLE = re.compile(rb"(\s*%.*\n)*+\s*.*\n")  # comments, and then the line of sizes
_FEATURE_COLUMNS = ("id", "symbol", "feature_type")  # of features.tsv


def read_table(path: Path, request: Request) -> Table:
    if path.is_dir():
        path = _only_matrix(path)
    elif hdf5.is_hdf5(path):
        return _read_hdf5(path, request.worksheet)
    matrix = _read_matrix(path)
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
            f"{path.name} is {matrix.shape[0]:,} × {matrix.shape[1]:,}, but {features.name} lists "
            f"{len(genes):,} features and {barcodes.name} {len(cells):,} cells. They must come "
            "from one run."
        )
    columns = map(as_array, zip_longest(*genes, fillvalue=""))
    about = dict(zip(_FEATURE_COLUMNS, columns, strict=False))
    table = _table(measurements(matrix.T), about, [cell[0] for cell in cells])
    table.companions += [path, barcodes, features]
    return table


def _table(X: Any, about_features: Annotations, barcodes: list[str]) -> Table:
    names = about_features.pop("id").tolist()
    table = Table(X, described("10x", True), names, barcodes, feature_annotations=about_features)
    types = Counter(about_features.get("feature_type", ()))
    if len(types) > 1:
        counts = ", ".join(f"{name} ({count:,})" for name, count in types.most_common(6))
        table.notes.append(f"Features of every type were kept: {counts}.")
    return table


def _read_matrix(path: Path) -> Any:
    with open_bytes(path) as file:
        n_rows, n_columns, n_values, *kind = scipy.io.mminfo(_forward(file))
    if kind in (["coordinate", "integer", "general"], ["coordinate", "real", "general"]):
        check_shape((n_rows, n_columns), n_values, value_bytes=12)
        if (matrix := _read_by_column(path, (n_rows, n_columns), n_values, kind[1])) is not None:
            return matrix
    check_shape((n_rows, n_columns), n_values, value_bytes=32)
    with open_bytes(path) as file:
        return scipy.io.mmread(_forward(file))


def _read_by_column(path: Path, shape: tuple[int, int], n_values: int, field: str) -> Any:
    """Entries that come a column at a time, as Cell Ranger's do; None if they are otherwise.

    SciPy parses them a block at a time, since the whole would take three times the memory.
    """
    index_type = sparse.get_index_dtype(maxval=max(n_values, *shape))
    values = np.empty(n_values, np.int32 if field == "integer" else np.float64)
    rows, counts = np.empty(n_values, index_type), np.zeros(shape[1], np.int64)
    header = f"%%MatrixMarket matrix coordinate {field} general\n{shape[0]} {shape[1]} "
    blocks, end, last_column = text_blocks(path, "latin-1"), 0, 0
    for block in chain([_PREAMBLE.sub(b"", next(blocks), count=1)], blocks):
        start, end = end, end + block.count(b"\n")
        try:
            piece = scipy.io.mmread(io.BytesIO(f"{header}{end - start}\n".encode() + block))
            values[start:end], rows[start:end] = piece.data, piece.row
        except ValueError:  # a blank line, or a fault whose line SciPy reports on the whole file
            return None
        is_in_order = (np.diff(piece.col, prepend=last_column) >= 0).all()
        if not is_in_order or not np.array_equal(values[start:end], piece.data):
            return None
        counts += np.bincount(piece.col, minlength=shape[1])
        last_column = piece.col.max(initial=last_column)
    if end != n_values:
        return None
    matrix = sparse.csc_array((values, rows, np.r_[0, counts.cumsum()].astype(index_type)), shape)
    matrix.sum_duplicates()
    return matrix


def _forward(file: BinaryIO) -> SimpleNamespace:
    """Hide `seek`: SciPy seeks when its reader is freed, and aborts if the file is closed."""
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


def _read_hdf5(path: Path, genome: str | None) -> Table:
    """Cell Ranger 3 writes one group, "matrix". Version 2 wrote a group for each genome."""
    with hdf5.open_hdf5(path) as file:
        names = hdf5.groups_with(file, "barcodes")
        if not names:
            raise ValueError("It is HDF5, but not Cell Ranger's: it has no barcodes.")
        at = 0 if len(names) == 1 else None
        if genome:
            at = find_name(genome, names)
        if at is None:
            raise ValueError(
                f"It has a matrix for {listed(names)}. Choose one genome with "
                f"{option('worksheet', 'NAME')}."
            )
        group = file[names[at]]
        hdf5.check_stored(group)
        places = ("features/id", "features/name", "features/feature_type")
        places = places if "features" in group else ("genes", "gene_names", "feature_type")
        about = {
            name: as_texts(group[place][()])
            for name, place in zip(_FEATURE_COLUMNS, places, strict=True)
            if place in group
        }
        X = hdf5.compressed_rows(group, group["shape"][()].tolist()[::-1])
        return _table(X, about, as_texts(group["barcodes"][()]).tolist())
