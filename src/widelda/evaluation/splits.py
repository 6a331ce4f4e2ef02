"""The outer folds of an evaluation, and fitting any classifier inside one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from widelda.core.folds import assign_folds, require_whole_groups


@dataclass(frozen=True, eq=False)
class Split:
    """Positions of training and held-out samples."""

    train: np.ndarray
    test: np.ndarray


def require_two_of_each(classes: np.ndarray, codes: np.ndarray, groups: np.ndarray | None) -> None:
    """A class can be tested only if some of it is left to learn from."""
    cure = "Leave it out: pass --classes with the others, or drop its rows."
    for code, name in enumerate(classes.tolist()):
        members = codes == code
        if members.sum() < 2:
            raise ValueError(f"Class {name!r} has only 1 sample, and testing needs 2. {cure}")
        if groups is not None and len(np.unique(groups[members])) < 2:
            raise ValueError(
                f"All {members.sum()} samples of class {name!r} are in 1 group, or are copies "
                f"of one row, and testing needs 2 independent ones. {cure}"
            )


def outer_splits(
    codes: np.ndarray, groups: np.ndarray | None, cv: Any, rng: np.random.Generator
) -> list[Split]:
    """Stratified folds that keep groups whole: ten for small studies, repeated for tiny ones."""
    n = len(codes)
    if cv is not None and not isinstance(cv, int | np.integer):
        pairs = check_cv(cv).split(np.empty((n, 0)), codes, groups)
        splits = [Split(np.arange(n)[train], np.arange(n)[test]) for train, test in pairs]
        if not splits:
            raise ValueError("cv holds no folds. A generator can be used only once; pass a list.")
        for split in splits:
            require_whole_groups(
                np.arange(n) if groups is None else groups, split.train, split.test
            )
        return splits
    if cv is not None and cv < 2:
        raise ValueError(f"cv={cv} is too few folds; pass at least 2, or None.")
    units = np.arange(n) if groups is None else groups
    table = np.zeros((units.max() + 1, codes.max() + 1), dtype=bool)
    table[units, codes] = True
    n_folds = int(cv or min(10 if n <= 400 else 5, table.sum(axis=0).max()))
    repeats = 1 if cv or len(table) >= 100 else 2 if len(table) >= 40 else 3
    splits = []
    for _ in range(repeats):
        folds = assign_folds(codes, groups, n_folds, rng)
        training = np.zeros((n_folds, len(table)), dtype=bool)
        training[:, units] = folds != np.arange(n_folds)[:, None]
        if table.sum() == len(table):
            _equalise(training, table, rng)
        splits += [
            Split(np.flatnonzero(training[fold, units]), np.flatnonzero(folds == fold))
            for fold in np.unique(folds)
        ]
    return splits


def _equalise(training: np.ndarray, table: np.ndarray, rng: np.random.Generator) -> None:
    """Give every fold the same class sizes to train on.

    Otherwise a class is rarest in training just when it is commonest in the test, and
    a model that has learned nothing scores worse than chance.
    """
    for members in table.T:
        sizes = training[:, members].sum(axis=1)
        for fold in np.flatnonzero(sizes > sizes.min()):
            training[fold, rng.choice(np.flatnonzero(training[fold] & members))] = False


def fit_copy(model: Any, X: Any, y: np.ndarray, groups: np.ndarray | None, seed: int) -> Any:
    """Fit a seeded clone, whose own cross-validation keeps the groups whole too."""
    model = clone(model)
    unseeded = (
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    )
    model.set_params(**dict.fromkeys(unseeded, seed))
    # An SVC's margins must be one for each class, not for each pair; its predictions are the same.
    shapes = (name for name in model.get_params() if name.endswith("decision_function_shape"))
    model.set_params(**dict.fromkeys(shapes, "ovr"))
    arguments = {} if groups is None else _group_arguments(model, y, groups, seed)
    is_routed = groups is not None and _routes_groups(model, len(arguments))
    with config_context(enable_metadata_routing=is_routed):
        return model.fit(X, y, **({"groups": groups} if is_routed else arguments))


def _routes_groups(model: Any, n_reached: int) -> bool:
    """Request the groups for parts that only metadata routing reaches, as inside a search."""
    parts = {id(part): part for part in model.get_params().values()}.values()
    takers = [part for part in parts if has_fit_parameter(part, "groups")]
    # Stacking hands every argument to its final estimator, requested or not.
    if len(takers) <= n_reached or any(hasattr(p, "final_estimator") for p in (model, *parts)):
        return False
    with config_context(enable_metadata_routing=True):
        for part in takers:
            part.set_fit_request(groups=True)
        try:
            return bool(get_routing_for_object(model).consumes("fit", ["groups"]))
        except NotImplementedError:  # a wrapper without routing, such as AdaBoost
            return False


def _group_arguments(model: Any, y: np.ndarray, groups: np.ndarray, seed: int) -> dict[str, Any]:
    """Pass `groups` to the steps that take them, and give grouped folds to the others."""
    if isinstance(model, Pipeline):
        return {
            f"{name}__{key}": value
            for name, step in model.steps
            if hasattr(step, "get_params")
            for key, value in _group_arguments(step, y, groups, seed).items()
        }
    if has_fit_parameter(model, "groups"):
        return {"groups": groups}
    if "cv" in model.get_params(deep=False):
        wanted = model.cv if isinstance(model.cv, int) else getattr(model.cv, "n_splits", 5)
        codes, units = (np.unique(values, return_inverse=True)[1] for values in (y, groups))
        folds = assign_folds(codes, units, wanted, np.random.default_rng(seed))
        pairs = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
        model.set_params(cv=pairs)
    return {}
