"""Check what users pass to an estimator, and turn it into the core's terms."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widelda.core.blocks import Blocks, as_blocks, has_missing, is_distributed, row_is_finite
from widelda.core.labels import Labels
from widelda.study.study import Study


def check_matrix(
    X: Any, estimator: Any = None, *, reset: bool = False, allow_nan: bool = False
) -> Blocks:
    """View X as blocks without copying it, and record or check the estimator's feature names."""
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
    if is_distributed(X) and np.isnan(X.shape).any():
        raise ValueError("X's size is unknown. Call X.compute_chunk_sizes() first.")
    lazy = isinstance(X, Blocks) or is_distributed(X)
    plain = isinstance(X, np.ndarray) and type(X) is not np.matrix and X.dtype.kind in "fiub"
    if lazy or (plain and X.ndim == 2 and X.size):
        if len(X.shape) != 2:
            raise ValueError(f"X must be samples × features, but its shape is {X.shape}.")
        view = as_blocks(X)
        if not isinstance(X, Blocks):
            view = checked_values(view, allow_nan)
        if estimator is not None:
            _match_features(estimator, view, reset)
        return view
    options = {
        "accept_sparse": ["csr", "csc"],
        "ensure_all_finite": "allow-nan" if allow_nan else True,
    }
    if estimator is None:
        view = as_blocks(check_array(X, input_name="X", **options))
    else:
        view = as_blocks(validate_data(estimator, X, reset=reset, **options))
    return replace(view, may_have_gaps=allow_nan and has_missing(view))


def check_training(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    allow_nan: bool = False,
) -> Study:
    """Check the arguments of `fit`. Pass None as the estimator from a plain function."""
    view, classes, codes = _check_pair(estimator, X, y, True, allow_nan)
    weights = check_weights(sample_weight, len(codes))
    if weights.sum() <= 1.5:  # shares, not frequencies
        weights = weights * max(1.0, np.count_nonzero(weights) / weights.sum())
    labels = Labels(codes, weights, len(classes))
    study = Study(view, labels, classes, encode_groups(groups, codes)).without_absent_classes()
    if len(study.classes) < 2:
        raise ValueError(
            f"The data holds only one class, {study.classes.tolist()[0]!r} "
            f"(n_samples={len(codes)}); telling classes apart needs at least two."
        )
    return study


def check_batch(
    estimator: Any, X: Any, y: Any, classes: Any, sample_weight: Any, *, reset: bool
) -> Study:
    """Check the arguments of `partial_fit`. A batch may lack some of the `classes`."""
    view, present, codes = _check_pair(estimator, X, y, reset, False)
    classes = present if classes is None else np.unique(classes)
    if len(classes) < 2:
        raise ValueError("The first batch holds only one class; pass all of them as classes=.")
    if len(unknown := present[~np.isin(present, classes)]):
        raise ValueError(
            f"y holds the class {unknown.tolist()[0]!r}, which is not in {classes.tolist()}. "
            "Pass every class as classes= with the first batch."
        )
    codes = np.searchsorted(classes, present)[codes]
    labels = Labels(codes, check_weights(sample_weight, len(codes)), len(classes))
    return Study(view, labels, classes, None)


def _check_pair(
    estimator: Any, X: Any, y: Any, reset: bool, allow_nan: bool
) -> tuple[Blocks, np.ndarray, np.ndarray]:
    if y is None:
        name = "This function" if estimator is None else type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    view = check_matrix(X, estimator, reset=reset, allow_nan=allow_nan)
    classes, codes = encode_classes(y)
    if len(codes) != view.shape[0]:
        raise ValueError(
            f"X has {view.shape[0]} samples but y has {len(codes)}: inconsistent numbers of "
            "samples. X needs one row a sample; transpose it if features are in rows."
        )
    return view, classes, codes


def encode_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted class names, and each sample's position among them."""
    if not (isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind in "iubU"):
        is_nullable = isinstance(y, pd.Series) and hasattr(y.dtype, "numpy_dtype")
        if is_nullable and y.dtype.kind in "iub" and not y.hasnans:  # or they would become floats
            y = y.to_numpy(y.dtype.numpy_dtype)
        y = column_or_1d(y, warn=True)
        if missing := int(pd.isna(y).sum()):
            raise ValueError(f"y contains NaN or None for {missing} samples; leave those out.")
        assert_all_finite(y, input_name="y")
        if y.dtype.kind == "f" and (y != np.round(y)).any():
            raise ValueError(f"Unknown label type: {about_continuous('y', y)}")
        check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def about_continuous(name: str, values: np.ndarray) -> str:
    """Why numbers on a scale cannot be the label, and what to do."""
    return (
        f"{name} is continuous, with {len(np.unique(values)):,} different numbers from "
        f"{values.min():g} to {values.max():g} among {len(values):,} samples. widelda tells "
        "classes apart, and does no regression. Cut it into classes at limits that you chose "
        "beforehand or, if the numbers are classes, write them as words."
    )


def encode_groups(groups: Any, codes: np.ndarray, name: str = "groups") -> np.ndarray | None:
    if groups is None:
        return None
    groups = column_or_1d(groups)
    check_consistent_length(groups, codes)
    if missing := int(pd.isna(groups).sum()):
        raise ValueError(f"{name} is missing for {missing} samples; give one for every sample.")
    return pd.factorize(groups, sort=True)[0]


def check_weights(sample_weight: Any, n: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n)
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n} samples.")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least two must be positive.")
    return weights


def is_named(values: Any) -> bool:
    """Whether this is a dict, or a series with an index of its own."""
    if isinstance(values, pd.Series):
        return list(values.index) != list(range(len(values)))
    return isinstance(values, dict)


def check_priors(priors: Any, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The user's priors, by name or in order, scaled to sum to 1; or else the classes' shares."""
    if is_named(priors):
        if set(priors.keys()) != set(classes.tolist()):
            raise ValueError(
                f"priors names {list(priors.keys())}, but the classes are {classes.tolist()}."
            )
        priors = [priors[name] for name in classes.tolist()]
    if isinstance(priors, str):
        if priors != "equal":
            raise ValueError(f"priors must be 'equal' or a number for each class, not {priors!r}.")
        priors = np.ones(len(classes))
    values = counts if priors is None else np.asarray(priors, dtype=np.float64)
    if values.shape != counts.shape:
        raise ValueError(
            f"priors has {values.size} values, but there are {len(counts)} classes. "
            "Give one for each class, in the order of the sorted class names."
        )
    if not (np.isfinite(values) & (values > 0)).all():
        raise ValueError(f"priors must all be positive, but they are {values.tolist()}.")
    return values / values.sum()


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_shrinkage(value: Any) -> float | None:
    """A number from 0 to 1, or None for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"shrinkage must be 'auto' or a number from 0 to 1, not {value!r}.")
    return float(value)


def seed_of(random_state: Any) -> int:
    """A seed from None, a number, a RandomState or a Generator."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(np.random.default_rng(random_state).integers(2**31))


def first_draw(seed: int) -> int:
    """The first number that a seed yields, which in turn seeds the folds or the flexible rules."""
    return int(np.random.RandomState(seed).randint(2**31 - 1))


def _match_features(estimator: Any, view: Blocks, reset: bool) -> None:
    if reset:
        estimator.n_features_in_ = view.shape[1]
        if hasattr(estimator, "feature_names_in_"):
            del estimator.feature_names_in_
    elif view.shape[1] != estimator.n_features_in_ or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, np.empty((0, view.shape[1])), reset=False, skip_check_array=True)


def checked_values(view: Blocks, allow_nan: bool) -> Blocks:
    """The view, marked if it has no gaps. Infinity, or a gap that is not allowed, is an error."""
    if not view.may_have_gaps or not len(rows := np.flatnonzero(~row_is_finite(view))):
        return replace(view, may_have_gaps=False)

    def first_bad(block: np.ndarray, span: slice) -> tuple:
        bad = np.argwhere(np.isinf(block) if allow_nan else ~np.isfinite(block))[:1]
        return ([(block[i, j], rows[span][i], j) for i, j in bad],)

    for value, row, column in view.take(rows).over_rows(first_bad)[0]:
        where = f"in row {row}, column {column}"
        if np.isinf(value):
            raise ValueError(f"Input X contains infinity, {where}.")
        raise ValueError(
            f"Input X contains NaN, {where}. "
            "Fill in missing values first, or use WideLDA, which does."
        )
    return view
