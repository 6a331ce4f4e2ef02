"""AnnData: observations are the samples. Of its matrices, only the chosen one is loaded."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widelda.io.cells.numbers import as_texts
from widelda.io.formats.arrays import measurements
from widelda.io.formats.extras import import_extra
from widelda.io.formats.hdf5 import check_stored, compressed_rows, open_hdf5
from widelda.io.matching import find_name
from widelda.io.table import Annotations, Request, Table, described
from widelda.messages import listed, option


def read_table(path: Path, request: Request) -> Table:
    anndata = import_extra("anndata", "anndata")
    with open_hdf5(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old layouts and repeated names
        places = _matrices(file)
        names = list(places)
        at = find_name((request.worksheet or "X").removeprefix("layers/"), names)
        if at is None:
            raise ValueError(
                f"It has no matrix {request.worksheet or 'X'!r}. Choose one with "
                f"{option('worksheet')}: {listed(names) or 'there are none'}."
            )
        name = names.pop(at)
        is_raw = places[name].startswith("raw")
        stored = file[places[name]]
        if hasattr(file["obs"], "keys"):
            frames = file["obs"], file["raw/var" if is_raw else "var"]
            check_stored(stored, *frames)
            obs, var = map(anndata.io.read_elem, frames)
        else:  # before version 0.7, categories were kept apart from their columns
            check_stored(file)
            whole = anndata.read_h5ad(path, backed="r")
            obs, var = whole.obs, (whole.raw if is_raw else whole).var
            whole.file.close()
        X = _matrix(stored, name)
    if X.shape != (len(obs), len(var)):
        raise ValueError(
            f"{name!r} is {X.shape[0]:,} × {X.shape[1]:,}, but obs has {len(obs):,} rows and var "
            f"{len(var):,}."
        )
    table = Table(
        X,
        described("AnnData", False),
        as_texts(var.index).tolist(),
        as_texts(obs.index).tolist(),
        _as_texts(obs),
        feature_annotations=_as_texts(var),
        has_only_features=True,
    )
    if names:
        table.notes.append(
            f"Read the matrix {name!r}; {option('worksheet')} can choose {listed(names)}."
        )
    return table


def _matrices(file: Any) -> dict[str, str]:
    """Where each matrix is in the file, by the name that chooses it."""
    layers = [(name, f"layers/{name}") for name in file.get("layers", ())]
    places: dict[str, str] = {}
    for name, place in [("X", "X"), *layers, ("raw", "raw/X"), ("raw", "raw.X")]:
        if place in file and file[place].attrs.get("encoding-type") != "null":
            places.setdefault(name, place)
    return places


def _matrix(stored: Any, name: str) -> Any:
    if not hasattr(stored, "keys"):
        return measurements(stored[()], name)
    about = stored.attrs
    shape = about.get("shape", about.get("h5sparse_shape")).tolist()
    if "csc" in str(about.get("encoding-type", about.get("h5sparse_format"))):
        return compressed_rows(stored, shape[::-1]).T
    return compressed_rows(stored, shape)


def _as_texts(frame: pd.DataFrame) -> Annotations:
    """Each distinct value becomes text once, and the cells that have it share that text."""
    columns = {}
    for name, column in frame.items():
        codes, values = column.factorize()
        columns[str(name)] = np.append(as_texts(values.astype(object)), "")[codes]
    return columns
