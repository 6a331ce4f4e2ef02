"""Fit a copy of a classifier in one fold: one of widelda's own, or any of scikit-learn's."""

import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from widelda.core.blocks import Blocks, is_distributed
from widelda.core.fold import Split
from widelda.estimators.flexible_lda import FlexibleLDA
from widelda.estimators.linear import LinearDiscriminant
from widelda.methods.peers.peer import Peer
from widelda.study.folds import Folds
from widelda.study.study import Study


def takes_studies(model: Any) -> bool:
    """Whether the model is fitted to a `Study`, and so learns of its batches and its plan."""
    return isinstance(model, LinearDiscriminant | FlexibleLDA | Peer)


class FittedFold(NamedTuple):
    """A fold's model, its held-out samples as it takes them, and all samples on its axes."""

    model: Any
    test: Any
    coordinates: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class StudyLearner:
    """A model that takes studies. Its held-out samples have their values from `test_values`."""

    model: Any
    test_values: Blocks

    def fit(self, study: Study, split: Split, seed: int) -> FittedFold:
        train = study.take(split.train)
        fitted = seeded_copy(self.model, seed).fit_study(train.with_values(train.X.gathered()))
        test = self.test_values.take(split.test).gathered()
        if isinstance(fitted, Peer):
            return FittedFold(fitted, test)
        return FittedFold(fitted, test, np.asarray(fitted.transform(self.test_values), np.float32))


@dataclass(frozen=True, eq=False)
class ArrayLearner:
    """Any other classifier or pipeline, with all the samples as it takes them."""

    model: Any
    inputs: Any

    def fit(self, study: Study, split: Split, seed: int) -> FittedFold:
        take = operator.getitem if is_distributed(self.inputs) else _safe_indexing
        train, model = study.take(split.train), seeded_copy(self.model, seed)
        y, groups = train.y, train.groups
        arguments = {} if groups is None else _group_arguments(model, y, groups, seed)
        is_routed = groups is not None and _routes_groups(model, len(arguments))
        if is_routed:
            arguments = {"groups": groups}
        with config_context(enable_metadata_routing=is_routed):
            fitted = model.fit(take(self.inputs, split.train), y, **arguments)
        return FittedFold(fitted, take(self.inputs, split.test))


def seeded_copy(model: Any, seed: int) -> Any:
    model = clone(model)
    unseeded = (
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    )
    model.set_params(**dict.fromkeys(unseeded, seed))
    # An SVC's margins must be one for each class, not for each pair; its predictions are the same.
    shapes = (name for name in model.get_params() if name.endswith("decision_function_shape"))
    return model.set_params(**dict.fromkeys(shapes, "ovr"))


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
