"""X as a model takes it, and as the last step of a pipeline sees it."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from widelda.core.blocks import Blocks, side_by_side
from widelda.study.inputs import check_matrix


def require_classifier(model: Any, caller: str) -> None:
    if (
        isinstance(model, type)
        or not hasattr(model, "__sklearn_tags__")
        or not is_classifier(model)
    ):
        raise ValueError(f"{caller} needs a scikit-learn classifier, not {model!r}.")
    if get_tags(model).input_tags.pairwise:
        raise ValueError(f"{caller} needs features, not a precomputed kernel or distances.")


def final_step(model: Any) -> Any:
    """The classifier at the end of a pipeline or search."""
    return _steps(model)[-1]


def _steps(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [part for step in steps for part in _steps(step)]
    if hasattr(model, "refit") and hasattr(model, "estimator"):
        return _steps(getattr(model, "best_estimator_", model.estimator))
    return [model]


def seen_by(model: Any, inputs: Any, X: Blocks, names: np.ndarray) -> tuple[Blocks, np.ndarray]:
    """The values and names that come out of a pipeline's steps, up to the first that needs labels.

    Values that labels have shaped would differ between the classes even in pure noise.
    """
    values = inputs
    own_names: Any = names
    for step in _steps(model)[:-1]:
        try:
            fitted = clone(step)
            values = fitted.fit_transform(values)
        except (TypeError, ValueError, AttributeError):
            break
        try:
            given = None if hasattr(fitted, "feature_names_in_") else own_names
            own_names = np.asarray(fitted.get_feature_names_out(given), dtype=object)
        except (AttributeError, ValueError):
            own_names = None
    if values is inputs:
        return X, names
    seen = check_matrix(as_numeric(values, None), allow_nan=True)
    return seen, _traced_names(seen, X, names, own_names)


def _traced_names(seen: Blocks, X: Blocks, names: np.ndarray, own: np.ndarray | None) -> np.ndarray:
    """A column that a pipeline passed on, or only shifted and scaled, keeps its name."""
    p = seen.shape[1]
    if own is None or len(own) != p:
        own = names if p == len(names) else np.array([f"output{j}" for j in range(p)], dtype=object)
    probes = np.random.default_rng(0).standard_normal((X.shape[0], 3))
    probes -= probes.mean(axis=0)

    def signatures(values: Blocks) -> list[tuple]:
        sums = values.transposed_product(probes)
        with np.errstate(all="ignore"):
            return list(map(tuple, (sums / abs(sums[:, :1])).round(5).tolist()))

    known = pd.Series(names, pd.Index(signatures(X), tupleize_cols=False))
    known = known[~known.index.duplicated(keep=False)].to_dict()
    return np.array(
        [known.get(key, name) for key, name in zip(signatures(seen), own, strict=True)],
        dtype=object,
    )


def as_table(X: Blocks, names: np.ndarray | None) -> Any:
    """The values sparse if they were, and otherwise with their features' names if they have any."""
    values = side_by_side([X]).data
    if names is None or not isinstance(values, np.ndarray):
        return values
    return pd.DataFrame(values, columns=names)


def in_form_of(inputs: Any, X: Blocks) -> Any:
    """Other values for the same samples and features, stored as `inputs` are."""
    if sparse.issparse(inputs):
        (parts,) = X.over_rows(lambda block, _: ([sparse.csr_array(block)],))
        return sparse.vstack(parts, format="csr")
    if isinstance(inputs, pd.DataFrame):
        return pd.DataFrame(X.dense(), inputs.index, inputs.columns)
    return X.dense().reshape(inputs.shape)


def as_numeric(X: Any, names: Sequence[str] | None) -> Any:
    """A frame's text columns, which a pipeline may encode, count as indicators.

    A sample with several axes, such as channels and times, is laid out as one row.
    """
    if getattr(X, "ndim", 2) > 2:
        return X.reshape(len(X), -1)
    polars = sys.modules.get("polars")  # slow to import, and loaded already if X is its frame
    if (
        polars
        and isinstance(X, polars.DataFrame)
        and not all(kind.is_numeric() for kind in X.dtypes)
    ):
        frame = pd.DataFrame({column.name: column.to_numpy() for column in X})
    elif isinstance(X, pd.DataFrame) and X.select_dtypes(exclude=["number", "bool"]).shape[1]:
        frame = X.infer_objects()
    else:
        return X
    if names is not None and len(names) != frame.shape[1]:
        raise ValueError(f"feature_names has {len(names)} names, but X has {X.shape[1]} features.")
    frame = frame.set_axis(list(map(str, frame.columns if names is None else names)), axis=1)
    for at in np.flatnonzero([pd.api.types.is_string_dtype(kind) for kind in frame.dtypes]):
        with suppress(ValueError, TypeError):  # numbers stored as text are numbers to a model
            frame.isetitem(at, pd.to_numeric(frame.iloc[:, at]))
    return pd.get_dummies(frame, dtype=float)
