"""BIOM tables of observations × samples: JSON in version 1.0, and HDF5 in 2.0 and 2.1.

They are read with json and h5py. The biom-format package refuses version 2.0, and the metadata
that R's biomformat writes.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from widelda.io.cells.numbers import as_text, as_texts
from widelda.io.cells.streams import open_bytes
from widelda.io.formats import hdf5
from widelda.io.formats.arrays import measurements
from widelda.io.limits import check_shape
from widelda.io.name_lists import as_array
from widelda.io.table import Annotations, Request, Table, described

Side = tuple[list[str], Annotations]  # the names of the samples or the features, and their metadata


def read_table(path: Path, request: Request) -> Table:
    if hdf5.is_hdf5(path):
        return table_from_hdf5(path, "BIOM")
    with open_bytes(path) as file:
        return table_from_json(file.read(), "BIOM")


def table_from_json(text: bytes, format_name: str) -> Table:
    try:
        stored = json.loads(text)
    except ValueError as error:
        raise ValueError(f"It is cut short, or not BIOM's JSON ({error}).") from None
    if not isinstance(stored, dict) or not {"rows", "columns", "data"} <= stored.keys():
        raise ValueError("It is JSON, but not a BIOM table, which has rows, columns and data.")
    if stored.get("matrix_element_type") in ("unicode", "str"):
        raise ValueError("Its matrix holds text, and features must be numbers.")
    features, samples = (
        (
            [as_text(entry["id"]) for entry in stored[side]],
            _from_records([entry.get("metadata") for entry in stored[side]]),
        )
        for side in ("rows", "columns")
    )
    shape = len(samples[0]), len(features[0])
    check_shape(shape, stored=0)
    data = np.array(stored["data"], dtype=np.float64)
    if stored.get("matrix_type") == "dense":
        X = np.atleast_2d(data.T)
    else:
        rows, columns, values = data.reshape(-1, 3).T
        X = sparse.coo_array((values, (columns.astype(int), rows.astype(int))), shape).tocsr()
    return _table(measurements(X), features, samples, format_name)


def table_from_hdf5(source: Path | bytes, format_name: str) -> Table:
    with hdf5.open_hdf5(source) as file:
        if "sample/matrix" not in file or "observation/ids" not in file:
            raise ValueError(
                "It is HDF5, but not a BIOM table, which has observations and samples."
            )
        hdf5.check_stored(file)
        features, samples = _side(file["observation"]), _side(file["sample"])
        X = hdf5.compressed_rows(file["sample/matrix"], (len(samples[0]), len(features[0])))
    return _table(X, features, samples, format_name)


def _table(X: Any, features: Side, samples: Side, format_name: str) -> Table:
    if X.shape != (len(samples[0]), len(features[0])):
        raise ValueError(
            f"It names {len(features[0]):,} observations and {len(samples[0]):,} samples, but its "
            f"matrix is {X.shape[1]:,} × {X.shape[0]:,}."
        )
    layout = described(format_name, True)
    return Table(X, layout, features[0], *samples, feature_annotations=features[1])


def _side(group: Any) -> Side:
    names, metadata = as_texts(group["ids"][()]).tolist(), group.get("metadata", {})
    if not hasattr(metadata, "items"):  # version 2.0 keeps it as one JSON text
        return names, _from_records(json.loads(metadata[0]) or [])
    return names, {
        name.replace("@@SLASH@@", "/"): as_array(map(_entry, dataset[()].tolist()))
        for name, dataset in metadata.items()
    }


def _named(record: Any) -> dict[str, Any]:
    """R writes a record's values without their names."""
    if record is None or isinstance(record, dict):
        return record or {}
    values = record if isinstance(record, list) else [record]
    return {f"metadata{number}": value for number, value in enumerate(values, 1)}


def _from_records(records: list[Any]) -> Annotations:
    named = list(map(_named, records))
    names = dict.fromkeys(name for record in named for name in record)
    return {name: as_array(_entry(record.get(name)) for record in named) for name in names}


def _entry(value: Any) -> str:
    """A list, such as the ranks of a lineage, is joined as `biom convert` joins it."""
    if isinstance(value, list):
        return "; ".join(filter(None, map(_entry, value)))
    return as_text(value)
