"""A Zarr array, read lazily as a Dask array."""

import base64
import struct
from pathlib import Path
from typing import Any

import numpy as np

from widelda.io.formats.arrays import bare_table, measurements
from widelda.io.formats.extras import import_extra
from widelda.io.limits import check_shape
from widelda.io.matching import find_name
from widelda.io.table import Request, Table
from widelda.messages import listed, option

_MOST_CHUNKS = 10**6


def read_table(path: Path, request: Request) -> Table:
    zarr = import_extra("zarr", "dask")
    import_extra("dask", "dask")
    import dask.array

    stored = zarr.open(path.resolve(), mode="r")  # workers may start in another folder
    if isinstance(stored, zarr.Group):
        stored = _chosen(stored, request.worksheet)
    elif request.worksheet is not None:
        raise ValueError(f"It is one array, and no group. Leave out {option('worksheet')}.")
    check_shape(stored.shape, stored=0)
    check_shape(stored.chunks)
    if stored.nchunks > _MOST_CHUNKS:
        raise ValueError(f"Its {stored.nchunks:,} chunks are past the limit of {_MOST_CHUNKS:,}.")
    if stored.size > 10**9 and stored.size > 1000 * stored.nbytes_stored():
        raise ValueError(f"It claims {stored.size:,} values, and stores almost none of them.")
    X = _decoded(measurements(dask.array.from_zarr(stored)), stored)
    return bare_table(X, request, "Zarr")


def _chosen(group: Any, wanted: str | None) -> Any:
    """The array at this path in the group; by default its only matrix, or X."""
    members = sorted(group.members(max_depth=None), key=lambda member: member[0])
    arrays = {name: item for name, item in members if getattr(item, "ndim", 0) == 2}
    names, is_anndata = list(arrays), group.attrs.get("encoding-type") == "anndata"
    if wanted is None and len(names) == 1 and not is_anndata:
        return arrays[names[0]]
    if (at := find_name((wanted or "X").strip("/"), names)) is not None:
        return arrays[names[at]]
    if is_anndata:
        raise ValueError(
            "It is an AnnData store. Save it as .h5ad first, with: "
            "anndata.read_zarr(FOLDER).write_h5ad('data.h5ad')"
        )
    if not names:
        raise ValueError("It is a group that holds no matrix.")
    lack = f" and no {wanted!r}" if wanted else ""
    raise ValueError(
        f"It is a group, with the matrices {listed(names, 20)}{lack}. Choose one with "
        f"{option('worksheet', 'NAME')}."
    )


def _decoded(X: Any, stored: Any) -> Any:
    """Undo the packing of the CF conventions, which xarray writes."""
    about = stored.attrs
    marks = [about.get("_FillValue"), *np.ravel(about.get("missing_value", ()))]
    if "_ARRAY_DIMENSIONS" in about:  # in Zarr 2, xarray keeps its mark as the array's fill value
        marks.append(stored.metadata.fill_value)
    for mark in marks:
        if isinstance(mark, str):  # in Zarr 3, a float is the base64 of its eight bytes
            (mark,) = struct.unpack("<d", base64.b64decode(mark))
        if mark is not None and not np.isnan(mark):
            X = np.where(stored.dtype.type(mark) == X, np.nan, X)
    if "scale_factor" in about or "add_offset" in about:
        X = X * float(about.get("scale_factor", 1)) + float(about.get("add_offset", 0))
    return X
