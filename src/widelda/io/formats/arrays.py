"""What the binary formats share: checks on a matrix, and a table from a bundle of named arrays."""

from typing import Any

import numpy as np
from scipy import sparse

from widelda.core.blocks import is_distributed
from widelda.io.cells.numbers import as_texts
from widelda.io.layout.orientation import orient_by_count
from widelda.io.limits import check_shape
from widelda.io.matching import find_name
from widelda.io.table import Request, Table, described
from widelda.messages import listed, option

_MATRIX_NAMES = ("x", "fea", "features", "data", "matrix")
LABEL_NAMES = ("y", "gnd", "label", "labels", "target", "class")
_FEATURE_NAMES = ("feature", "gene", "var", "probe", "column", "col")
_SAMPLE_NAMES = ("sample", "obs", "row", "cell", "id", "subject")


def measurements(X: Any, name: str = "The matrix") -> Any:
    """X, if it is a sound matrix of real numbers. A sparse one keeps its type, as CSR or CSC."""
    if len(X.shape) != 2:
        raise ValueError(f"{name} has the shape {X.shape}, where samples × features is needed.")
    if X.dtype.kind not in "fiub":
        raise ValueError(f"{name} holds values of type {X.dtype}, where real numbers are needed.")
    check_shape(X.shape, stored=0)
    if sparse.issparse(X):
        if hasattr(X, "check_format"):
            X.check_format(full_check=True)  # compiled code trusts these indices
        X = sparse.csc_array(X) if X.format == "csc" else sparse.csr_array(X)
        return X.astype(np.float64) if X.dtype.kind == "b" else X
    if is_distributed(X) or isinstance(X, np.memmap):
        return X
    return X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)


def bare_table(X: Any, request: Request, format_name: str, usual: bool | None = False) -> Table:
    """A matrix that comes with no names."""
    in_rows = orient_by_count(measurements(X).shape, (), request, usual)
    return Table(measurements(X.T if in_rows else X), described(format_name, in_rows))


def table_from_arrays(
    arrays: dict[str, Any], request: Request, format_name: str, usual: bool | None
) -> Table:
    """Find the matrix among named arrays, and the lists that go with its rows and columns."""
    name = _matrix_name(arrays, request)
    X = measurements(arrays[name], repr(name))
    lists = {key: _as_list(value, X.shape) for key, value in arrays.items() if key != name}
    texts = {key: value for key, value in lists.items() if value is not None}
    usual_label = next((key for key in texts if _last_part(key) in LABEL_NAMES), None)
    keys = list(texts)
    labels = [keys[at] for at in request.positions(keys)]
    if not labels and usual_label is not None:
        labels = [usual_label]
    if name.rpartition(".")[2] in ("X", "fea"):
        usual = False
    in_rows = orient_by_count(X.shape, [len(texts[key]) for key in labels], request, usual)
    table = Table(measurements(X.T) if in_rows else X, described(format_name, in_rows))
    n, p = table.X.shape
    for key in labels:
        if len(texts[key]) != n:
            raise ValueError(
                f"{key!r} has {len(texts[key]):,} values, for {n:,} samples{request.asked_by(key)}."
            )
    for key, values in texts.items():
        mostly_distinct = 2 * len(set(values)) > len(values) and key not in labels
        is_text = np.asarray(arrays[key]).dtype.kind in "USO"
        word = _last_part(key)
        names_features = word.startswith(_FEATURE_NAMES) or (is_text and n != p)
        names_samples = word.startswith(_SAMPLE_NAMES) and len(set(values)) == n
        if len(values) == p and mostly_distinct and names_features and not table.feature_names:
            table.feature_names = [value.strip() for value in values]
        elif len(values) == n and mostly_distinct and names_samples and not table.sample_names:
            table.sample_names = [value.strip() for value in values]
        elif len(values) == n:
            table.annotations[key] = values
        else:
            table.ignored[key] = f"not part of {name!r}"
    table.ignored |= {key: f"not part of {name!r}" for key in lists if key not in texts}
    table.usual_label = usual_label if usual_label in table.annotations else None
    return table


def _matrix_name(arrays: dict[str, Any], request: Request) -> str:
    keys = list(arrays)
    labels = {keys[at] for at in request.positions(keys)}
    matrices = [
        key
        for key, value in arrays.items()
        if value.ndim == 2 and value.dtype.kind in "fiub" and key not in labels
    ]
    if request.worksheet is not None:
        if (at := find_name(request.worksheet, matrices)) is None:
            raise ValueError(
                f"It has no matrix {request.worksheet!r}, only {listed(matrices)}. Choose one with "
                f"{option('worksheet')}."
            )
        return matrices[at]
    wide = [key for key in matrices if min(arrays[key].shape) > 1]
    wide = [key for key in wide if _last_part(key) not in LABEL_NAMES]
    usual = [key for key in matrices if _last_part(key) in _MATRIX_NAMES]
    for choices in (usual, wide):
        if len(choices) == 1:
            return choices[0]
    if wide:
        raise ValueError(
            f"It holds the matrices {listed(wide)}. Choose one with {option('worksheet', 'NAME')}."
        )
    raise ValueError(
        f"It holds no matrix of numbers, only {listed(arrays) or 'other things'}"
        f"{request.asked_by(*labels)}."
    )


def _as_list(array: Any, shape: tuple[int, int]) -> np.ndarray | None:
    """A vector as text. One-hot rows become class numbers, from 1."""
    sides = [side for side in array.shape if side > 1]
    if len(sides) == 2 and array.dtype.kind in "fiub" and min(sides) <= 100 and max(sides) in shape:
        marks = array.toarray() if sparse.issparse(array) else array.reshape(sides)
        marks = marks if sides[0] > sides[1] else marks.T
        if np.isin(marks, (0, 1)).all() and (marks.sum(axis=1) == 1).all():
            return as_texts(marks.argmax(axis=1) + 1)
    if len(sides) > 1 or not array.shape or (not sides and 1 not in shape):
        return None
    return as_texts(array.toarray() if sparse.issparse(array) else array)


def _last_part(key: str) -> str:
    return key.rpartition(".")[2].lower()
