"""AnnData: observations are the samples, and the columns of `obs` describe them."""

import warnings
from pathlib import Path

from widelda.core.phrases import listed, option
from widelda.io.cells.numbers import as_texts
from widelda.io.formats.arrays import check_hdf5, measurements
from widelda.io.formats.extras import import_extra
from widelda.io.name_lists import find_name
from widelda.io.table import Request, Table, described


def read_table(path: Path, request: Request) -> Table:
    anndata = import_extra("anndata", "anndata")
    check_hdf5(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old layouts and repeated names
        data = anndata.read_h5ad(path)
    matrices = {"X": data.X, **{name: data.layers[name] for name in data.layers if name}}
    if data.raw is not None:
        matrices.setdefault("raw", data.raw.X)
    names = [name for name, matrix in matrices.items() if matrix is not None]
    at = find_name(request.worksheet or "X", names)
    if at is None:
        raise ValueError(
            f"It has no matrix {request.worksheet or 'X'!r}. Choose one with "
            f"{option('worksheet')}: {listed(names) or 'there are none'}."
        )
    name = names.pop(at)
    is_raw = name == "raw" and name not in data.layers
    table = Table(
        measurements(matrices[name], name),
        described("AnnData", False),
        as_texts((data.raw if is_raw else data).var_names).tolist(),
        as_texts(data.obs_names).tolist(),
        {
            str(key): as_texts(column.astype(object).where(column.notna(), None))
            for key, column in data.obs.items()
        },
    )
    if names:
        table.notes.append(
            f"Read the matrix {name!r}; {option('worksheet')} can choose {listed(names)}."
        )
    return table
