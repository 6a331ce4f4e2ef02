"""MATLAB's .mat files: SciPy reads those up to version 7, and pymatreader version 7.3."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from scipy import sparse

from widelda.io.cells.numbers import as_text
from widelda.io.formats.arrays import table_from_arrays
from widelda.io.formats.extras import import_extra
from widelda.io.formats.hdf5 import check_stored, open_hdf5
from widelda.io.limits import check_expansion, check_shape
from widelda.io.table import Request, Table
from widelda.messages import option

_OBJECTS = "a MATLAB object, such as a table, string or categorical"


def read_table(path: Path, request: Request) -> Table:
    arrays = dict(_flattened(_variables(path), ""))
    for name, value in arrays.items():  # one sample, or one feature, comes as a vector
        if value is not None and value.shape == (request.model_width,) and value.dtype.kind == "f":
            arrays[name] = value[None]
        elif value is not None and value.ndim == 1 and name.rpartition(".")[2] in ("X", "fea"):
            arrays[name] = value[:, None]
    objects = [name for name, value in arrays.items() if value is None]
    try:
        readable = {name: value for name, value in arrays.items() if value is not None}
        table = table_from_arrays(readable, request, "MATLAB", usual=None)
        if objects and request.label and not request.sheet and not table.annotations:
            raise ValueError(f"{request.label!r} is not among its arrays ({option('label')}).")
    except ValueError as error:
        if not objects:
            raise
        raise ValueError(
            f"{error} It also holds {_OBJECTS}, which only MATLAB reads: use writetable or cellstr."
        ) from None
    table.ignored |= dict.fromkeys(objects, _OBJECTS)
    return table


def _variables(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] == 2:
            with open_hdf5(path) as stored:
                check_stored(stored)
            return import_extra("pymatreader", "hdf5").read_mat(path)
        for _, shape, kind in scipy.io.whosmat(file):
            check_shape(shape, stored=0 if kind in ("sparse", "logical") else None)
            if kind not in ("sparse", "logical"):
                check_expansion(path.stat().st_size, int(np.prod(shape)))
        return scipy.io.loadmat(file, simplify_cells=True)


def _flattened(variables: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Arrays by name, a struct's as "outer.inner". What cannot be read is None."""
    for name, value in variables.items():
        if name.startswith("__"):
            continue
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is None or isinstance(value, scipy.io.matlab.MatlabOpaque):
            yield prefix + name, None
        elif sparse.issparse(value) or (isinstance(value, np.ndarray) and value.dtype != object):
            yield prefix + name, value
        elif isinstance(value, list | np.ndarray):  # a cell array
            cells = [
                _cell_text(cell) for cell in (value if isinstance(value, list) else value.flat)
            ]
            yield prefix + name, np.array(cells if None not in cells else 0)


def _cell_text(cell: Any) -> str | None:
    content = np.asarray(cell, dtype=object).ravel()
    if len(content) > 1:
        return None
    return as_text(content[0]) if len(content) else ""
