"""Turn the arguments of `analyze` into one dataset."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from widelda.core.blocks import Blocks
from widelda.core.validation import check_matrix
from widelda.io.dataset import Dataset
from widelda.io.name_lists import as_array, distinct


def as_dataset(X: Any, y: Any, **lists: Any) -> Dataset:
    """`lists` are groups, batches, feature_names and sample_names; each replaces X's own."""
    if isinstance(X, str | os.PathLike):
        raise ValueError(f"analyze takes data, not a path: pass widelda.read({str(X)!r}, ...).")
    if y is None and not isinstance(X, Dataset):
        raise ValueError("analyze needs y, each sample's class, or a dataset from widelda.read.")
    dataset = X if isinstance(X, Dataset) else _bare_dataset(X)
    changes: dict[str, Any] = {}
    for name, given in {"y": y, **lists}.items():
        if given is None:
            continue
        axis = int(name == "feature_names")
        values = np.array(given, dtype=object)
        if values.shape[1:] == (1,):
            values = values[:, 0]
        if values.shape != (count := dataset.X.shape[axis],):
            raise ValueError(
                f"{name} has the shape {values.shape}, but X has {count:,} "
                f"{('samples', 'features')[axis]}. X needs a row a sample and a column a feature."
            )
        values[pd.isna(values)] = None
        changes[name] = _names(values) if name.endswith("names") else values
    if "feature_names" in changes:
        changes["names_features"] = True
    if isinstance(label := getattr(y, "name", None), str):
        changes["label"] = label or None
    return replace(dataset, **changes) if changes else dataset


def _bare_dataset(X: Any) -> Dataset:
    view = check_matrix(X, allow_nan=True)
    n, p = view.shape
    has_names = all(isinstance(name, str) for name in getattr(X, "columns", [None]))
    return Dataset(
        X if isinstance(X, Blocks) else view.data,
        None,
        _names(X.columns if has_names else (f"x{j}" for j in range(p))),
        _names(X.index if isinstance(X, pd.DataFrame) else range(n)),
        names_features=has_names,
    )


def _names(values: Any) -> np.ndarray:
    return as_array(distinct([str(value) for value in values])[0])
