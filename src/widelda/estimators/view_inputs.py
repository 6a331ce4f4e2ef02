"""Check the arguments that views, indices and tours share."""

from typing import Any

import numpy as np

from widelda.methods.pursuit.search import LABELLED_INDICES, check_index
from widelda.study.inputs import (
    check_count,
    check_matrix,
    check_shrinkage,
    check_training,
)
from widelda.study.study import Study


def check_view_training(estimator: Any, X: Any, y: Any, groups: Any, index: Any) -> Study:
    """Training data for an index. Where it needs no labels, all samples are one class."""
    check_index(index)
    if index in LABELLED_INDICES:
        return check_training(estimator, X, y, groups=groups)
    view = check_matrix(X, estimator, reset=True)
    if callable(index) and y is not None and len(y) != view.shape[0]:
        raise ValueError(f"X has {view.shape[0]} samples but y has {len(y)}.")
    return Study.unlabelled(view)


def check_dimensions(
    n_components: Any,
    shape: tuple[int, int],
    max_features: Any = None,
    names: tuple[str, str] = ("n_components", "max_features"),
) -> int:
    """The number of axes, which the data must have room for. `names` are the user's for the two."""
    n_axes = check_count(names[0], n_components)
    n, p = shape
    if n_axes > min(n - 1, p):
        raise ValueError(
            f"{names[0]}={n_axes} is impossible: data with n_samples={n} and n_features={p} "
            f"has room for at most {min(n - 1, p)} dimensions. Ask for fewer."
        )
    if max_features is not None and check_count(names[1], max_features) < n_axes:
        raise ValueError(
            f"A view of {n_axes} dimensions needs as many features, but {names[1]}={max_features}. "
            f"Raise it, or lower {names[0]}."
        )
    return n_axes


def check_projection(A: Any, n_features: int | None = None, name: str = "A") -> np.ndarray:
    """A finite p × q matrix. A vector is one column."""
    matrix = np.asarray(A, dtype=np.float64)
    given = matrix.shape
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    rows = len(matrix) if n_features is None and matrix.ndim else n_features
    if matrix.ndim != 2 or len(matrix) != rows or not 0 < matrix.shape[1] <= len(matrix):
        raise ValueError(
            f"{name} has shape {given}, but it needs a row for each "
            f"{'feature' if n_features is None else f'of the {n_features} features'}, and a column "
            "for each axis, and no more axes than features. From a fitted view, pass components_.T."
        )
    if not np.isfinite(matrix).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return matrix


def check_shrinkages(shrinkages: Any) -> np.ndarray | None:
    if shrinkages is None:
        return None
    grid = np.atleast_1d(np.asarray(shrinkages, dtype=np.float64))
    if grid.ndim != 1 or not len(grid) or not ((grid >= 0) & (grid <= 1)).all():
        raise ValueError(f"shrinkages must be a list of numbers from 0 to 1, not {shrinkages!r}.")
    return grid


def check_tree_settings(index: Any, shrinkage: Any, rule: Any) -> tuple[float | None, int]:
    """The shrinkage (None for "auto") and cut-off rule of a tree's splits."""
    if index not in ("pda", "lda"):
        raise ValueError(f"Unknown index {index!r} for a tree. Use 'pda' or 'lda'.")
    weight = check_shrinkage(shrinkage)
    if check_count("rule", rule) > 8:
        raise ValueError(f"rule={rule} is not one of the cut-off rules, 1 to 8.")
    return (0.0 if index == "lda" else weight), int(rule)
