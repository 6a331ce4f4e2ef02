"""The command and the Python call that repeat a run. Both pass just what was stated."""

import os
import shlex
from collections.abc import Sequence
from typing import Any

from widelda.messages import flag_of, keyword_of
from widelda.planning.decision import GIVEN, Options
from widelda.planning.plan import StudyPlan
from widelda.planning.topics import TOPICS
from widelda.storage.own_files import PLAN
from widelda.workflows.requests import without_files


def command(plan: StudyPlan, start: Sequence[str], others: Sequence[str] = ()) -> str:
    """`start` is the command's name and any model; `others` are options that no plan holds."""
    options = _with_seed(plan) if "folds" in plan.decisions else dict(plan.request.options)
    if plan.file_path is not None:
        return shlex.join(["widelda", *start, PLAN])
    words = options.pop("data") if "data" in options else [options.pop("example")]
    for name in filter(options.__contains__, TOPICS):
        words = words + _flag_words(name, options[name])
    return shlex.join(["widelda", *start, *words, *others])


def python_call(plan: StudyPlan) -> str:
    """Data and columns that were given as arrays appear under their arguments' names."""
    options, origin = _with_seed(plan), plan.request.origin
    data = "data" if plan.request.is_dataset else "X"
    if "example" in options or len(options.get("data", ())) > 1:  # no call of `read` gives these
        data = repr(PLAN if plan.file_path is None else os.path.relpath(plan.file_path))
        options = without_files(options)
    elif origin is not None:
        keywords = [f"{name}={value!r}" for name, value in origin.keywords.items()]
        data = f"widelda.read({', '.join([*map(repr, origin.paths), *keywords])})"
        is_read = {n: origin.keywords.get(TOPICS[n].read_as or "") for n in options}
        options = {n: value for n, value in options.items() if n != "data" and value != is_read[n]}
    arguments = [data]
    if "label" in options:
        arguments.append(_argument("y", options.pop("label")))
    for name in filter(options.__contains__, TOPICS):
        arguments.append(f"{keyword_of(name)}={_argument(name, options[name])}")
    return f"widelda.analyze({', '.join(arguments)})"


def _with_seed(plan: StudyPlan) -> Options:
    return plan.request.options | {"seed": plan.value("seed")}


def _argument(name: str, value: Any) -> str:
    return name if value == GIVEN else repr(value)


def _flag_words(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag_of(name, is_off=not value)]
    if isinstance(value, dict):
        value = ",".join(f"{key}={each}" for key, each in value.items())
    elif name == "classes":
        value = ",".join(value)
    items = value if isinstance(value, list) else [value]
    return [word for item in items for word in (flag_of(name), str(item))]
