"""From a command's options, or a plan.toml, to its data and its plan."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from widelda.cli.terminal import progress, tell
from widelda.storage.own_files import is_plan_file

if TYPE_CHECKING:
    from widelda.planning.plan import PlanRequest, StudyPlan

_REPEATABLE = "covariates", "drop", "keep"  # given beside a plan, these add to its lists


def is_plan(options: dict[str, Any]) -> bool:
    return any(map(is_plan_file, options.get("data", ())))


def read(options: dict[str, Any], model: Any = None, *, quiet: bool = False) -> "PlanRequest":
    """Read the data and, unless `quiet`, say on standard error how it was read."""
    if is_plan(options):
        raise ValueError("Only analyze and inspect take a plan. Name the data's file here.")
    with progress(f"Reading {', '.join(options.get('data', ['the example']))}"):
        from widelda.workflows.requests import read_request

        request = read_request(options, model)
    if not quiet:
        tell(request.dataset.summary())
    return request


def planned(options: dict[str, Any], make: Callable[[dict[str, Any]], "StudyPlan"]) -> "StudyPlan":
    """Call `make` with the options or, where they name a plan.toml, with those and the plan's."""
    if not is_plan(options):
        return make(options)
    from widelda.workflows.requests import compared_with_file, options_of_file

    overrides = dict(options)
    path, *others = overrides.pop("data")
    if others:
        raise ValueError("A plan names its own files. Pass it alone, or change its line data.")
    with options_of_file(path, overrides) as file:
        for name in overrides.keys() & file.options.keys() & set(_REPEATABLE):
            overrides[name] = list(dict.fromkeys([*file.options[name], *overrides[name]]))
        plan = make(file.options | overrides)
    return compared_with_file(plan, file)
