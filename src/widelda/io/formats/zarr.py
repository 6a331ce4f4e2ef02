"""A Zarr array, read lazily as a Dask array."""

from pathlib import Path

from widelda.core.phrases import listed, option
from widelda.io.formats.arrays import bare_table, measurements
from widelda.io.formats.extras import import_extra
from widelda.io.limits import check_shape
from widelda.io.name_lists import find_name
from widelda.io.table import Request, Table

_MOST_CHUNKS = 10**6


def read_table(path: Path, request: Request) -> Table:
    zarr = import_extra("zarr", "dask")
    import_extra("dask", "dask")
    import dask.array

    stored = zarr.open(path.resolve(), mode="r")  # workers may start in another folder
    if isinstance(stored, zarr.Group):
        names = sorted(stored.array_keys())
        at = 0 if len(names) == 1 else find_name(request.worksheet or "X", names)
        if at is None and stored.attrs.get("encoding-type") == "anndata":
            raise ValueError(
                "It is an AnnData store. Save it as .h5ad first, with: "
                "anndata.read_zarr(FOLDER).write_h5ad('data.h5ad')"
            )
        if at is None:
            raise ValueError(
                f"It is a group, with the arrays {listed(names) or 'none'}. Choose one with "
                f"{option('worksheet', 'NAME')}."
            )
        stored = stored[names[at]]
    check_shape(stored.shape, stored=0)
    check_shape(stored.chunks)
    if stored.nchunks > _MOST_CHUNKS:
        raise ValueError(f"Its {stored.nchunks:,} chunks are past the limit of {_MOST_CHUNKS:,}.")
    if stored.size > 10**9 and stored.size > 1000 * stored.nbytes_stored():
        raise ValueError(f"It claims {stored.size:,} values, and stores almost none of them.")
    return bare_table(measurements(dask.array.from_zarr(stored)), request, "Zarr")
