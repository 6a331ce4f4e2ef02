"""From the arguments of a public function to its plan."""

from collections.abc import Callable
from typing import Any

from widelda.planning.plan import PlanRequest, StudyPlan
from widelda.storage.own_files import is_plan_file
from widelda.study.folds import is_splitter
from widelda.study.inputs import seed_of
from widelda.workflows.requests import (
    compared_with_file,
    options_of_file,
    read_request,
    request_of,
)


class _UnstatedSeed(int):
    """The default of `random_state`. It is 0, but unlike a stated 0 it leaves a plan's seed be."""


UNSTATED_SEED = _UnstatedSeed(0)


def stated_seed(random_state: Any) -> int | None:
    return None if isinstance(random_state, _UnstatedSeed) else seed_of(random_state)


def fold_arguments(cv: Any) -> tuple[dict[str, Any], Any]:
    """A number of folds is a decision to state. Anything else fixes the folds themselves."""
    if cv is None or is_splitter(cv):
        return {}, cv
    if cv < 2:
        raise ValueError(f"cv={cv} is too few folds; pass at least 2, or None.")
    return {"folds": cv, "repeats": 1}, None


def planned(
    X: Any, y: Any, arguments: dict[str, Any], make: Callable[[PlanRequest], StudyPlan]
) -> StudyPlan:
    """X is data, a plan, or the path of a plan.toml. What the arguments state comes first."""
    if not is_plan_file(X):
        return make(request_of(X, y, arguments))
    overrides = {name: v for name, v in (arguments | {"label": y}).items() if v is not None}
    with options_of_file(X, overrides) as file:
        plan = make(request_of(read_request(file.options), y, arguments))
    return compared_with_file(plan, file)
