"""NumPy's .npz archives, and the sparse matrices that SciPy saves in them."""

import zipfile
from pathlib import Path

import numpy as np
from scipy import sparse

from widelda.io.formats.arrays import bare_table, table_from_arrays
from widelda.io.formats.npy import PICKLED
from widelda.io.limits import check_archive, check_shape
from widelda.io.table import Request, Table


def read_table(path: Path, request: Request) -> Table:
    check_archive(path)
    arrays, pickled = {}, []
    with zipfile.ZipFile(path) as archive:
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(member) as file:
                is_first_version = np.lib.format.read_magic(file) == (1, 0)
                read_header = (
                    np.lib.format.read_array_header_1_0
                    if is_first_version
                    else np.lib.format.read_array_header_2_0
                )
                shape, _, dtype = read_header(file)
                check_shape(shape if len(shape) > 1 else (), int(np.prod(shape, dtype=object)))
                file.seek(0)
                if dtype.hasobject:
                    pickled.append(member.removesuffix(".npy"))
                else:
                    arrays[member.removesuffix(".npy")] = np.lib.format.read_array(file)
    if {"format", "shape", "data"} <= arrays.keys():
        arrays.clear()
        return bare_table(sparse.load_npz(path), request, "SciPy sparse matrix")
    needed = [
        name
        for name in pickled
        if name in ("X", *(() if request.sheet else ("y", *request.wanted)))
    ]
    if needed or (pickled and not arrays):
        raise ValueError(
            f"{(needed or pickled)[0]!r} cannot be read: {PICKLED}{request.asked_by(*needed)}. "
            "Save it as numbers, or with .astype(str)."
        )
    table = table_from_arrays(arrays, request, "NumPy", usual=False)
    table.ignored |= dict.fromkeys(pickled, PICKLED)
    return table
