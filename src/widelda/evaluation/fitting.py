"""Fit a copy of any scikit-learn classifier inside a fold, with its own folds grouped too."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from widelda.study.folds import Folds
from widelda.study.study import Study


def fit_copy(model: Any, study: Study, X: Any, seed: int) -> Any:
    """Fit a seeded clone. `X` holds the study's samples as the model takes them."""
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
    if hasattr(model, "fit_study"):
        return model.fit_study(study)
    y, groups = study.y, study.groups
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
        model.set_params(cv=list(Folds(wanted, random_state=seed).split(None, y, groups)))
    return {}
