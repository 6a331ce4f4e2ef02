"""A NumPy .npy matrix, which is mapped into memory and never loaded whole."""

from pathlib import Path

import numpy as np

from widelda.io.cells.numbers import as_texts
from widelda.io.formats.arrays import bare_table
from widelda.io.limits import check_shape
from widelda.io.table import Request, Sheet, Table

PICKLED = "it holds Python objects, which are never unpickled"


def read_table(path: Path, request: Request) -> Table:
    X = _mapped(path)
    is_one_sample = X.ndim == 1 and request.is_for_model
    return bare_table(X[None] if is_one_sample else X, request, "NumPy")


def read_sheet(path: Path, request: Request) -> Sheet:
    labels = _mapped(path)
    if labels.size != max(labels.shape, default=0):
        raise ValueError(f"It has the shape {labels.shape}, where one label a sample is needed.")
    check_shape(labels.shape)
    return Sheet(path, {path.stem: as_texts(labels)}, by_position=True)


def _mapped(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        if file.read(6) != np.lib.format.MAGIC_PREFIX:
            raise ValueError("It is not a .npy file. If it is compressed, unpack it first.")
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        if "objects" in str(error):
            raise ValueError(f"It cannot be read: {PICKLED}. Save it as numbers or str.") from None
        raise ValueError(f"It is damaged, or smaller than its header claims ({error}).") from None
