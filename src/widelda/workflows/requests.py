"""From what a user passes, in Python or at the command line, to the request that a plan answers."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widelda.io.dataset import Dataset
from widelda.io.examples import example
from widelda.io.in_memory import as_dataset
from widelda.io.origin import Origin, as_path
from widelda.io.table import NONE
from widelda.messages import listed, option
from widelda.planning.decision import GIVEN, Options
from widelda.planning.plan import PlanRequest, StudyPlan
from widelda.planning.plan_file import PlanFile
from widelda.planning.topics import TOPICS, check_options
from widelda.study.inputs import is_named
from widelda.workflows.assays import as_files_name_it


def request_of(
    X: Any, y: Any, arguments: dict[str, Any], model: Any = None, keeps_columns: bool = False
) -> PlanRequest:
    """X is data, or an earlier plan or request. `arguments` are by topic, and None is not stated.

    Among them, groups, batches and covariates may be arrays, and features and samples may be named.
    """
    given = {name: value for name, value in arguments.items() if value is not None}
    names = {key: given.pop(key) for key in ("feature_names", "sample_names") if key in given}
    columns = {key: given.pop(key) for key in ("groups", "batches", "covariates") if key in given}
    earlier = _earlier_request(X)
    data = X if earlier is None else earlier.dataset
    dataset = as_dataset(data, y, model=model, keeps_columns=keeps_columns, **columns, **names)

    options = {name: _plain(value) for name, value in given.items()}
    for topic, value in ({"label": y} | columns).items():
        if value is not None:
            options[topic] = _column_names(topic, value, dataset)
    if earlier is None:
        return PlanRequest(dataset, options, is_dataset=False)
    request = replace(earlier, dataset=dataset, options=earlier.options | options)
    if names:  # the files no longer give this dataset
        return replace(request, options=without_files(request.options), origin=None)
    return request


def read_request(options: Options, model: Any = None) -> PlanRequest:
    """Read the files that the options name, for an analysis or as new samples for a `model`."""
    # These two load the libraries that read files, which data in memory has no need of.
    from widelda.io.assay_files import read_assays
    from widelda.io.reading import read

    check_options(options)
    keywords = {key: value for name, value in options.items() if (key := TOPICS[name].read_as)}
    if isinstance(keywords.get("batch"), list):  # the plan looks the others up among the columns
        keywords["batch"] = keywords["batch"][0]
    if "example" in options:
        return PlanRequest(_example(options), options)
    paths, model = list(map(Path, options["data"])), as_files_name_it(model)
    if len(paths) > 1:
        dataset = read_assays(paths, model=model, **keywords)
    else:
        dataset = read(paths[0], model=model, **keywords)
    return PlanRequest(dataset, options, dataset.origin)


@contextmanager
def options_of_file(path: Any, overrides: Options) -> Iterator[PlanFile]:
    """The plan at this path. An error within the block gets the line that it is about."""
    file = PlanFile.read(as_path(path))
    try:
        yield file
    except ValueError as error:
        raise file.blamed(error, overrides) from error.__cause__


def compared_with_file(plan: StudyPlan, file: PlanFile) -> StudyPlan:
    """The plan with its file, and with notices of what has changed since that was written."""
    notices = []
    if changed := file.changed_files(plan.request.origin):
        notices.append(
            f"The data has changed since {file.path.name} was written: "
            f"{listed(changed)}. The results may differ from those that came with it."
        )
    for topic, value in file.unstated.items():
        decision = plan.decisions.get(topic)
        if decision is not None and decision.source != "stated" and decision.value != value:
            notices.append(
                f"Nobody stated {topic}, so it was decided again: it is now {decision.value!r}, "
                f"where {file.path.name} has {value!r}."
            )
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
    return replace(plan, file_text=file.text, file_path=file.path.absolute(), notices=notices)


def _example(options: Options) -> Dataset:
    dataset = example(options["example"])
    as_it_is: Options = {"label": dataset.label, "groups": NONE, "batches": NONE, "covariates": []}
    for name, value in options.items():
        if TOPICS[name].read_as is not None and value != as_it_is.get(name):
            raise ValueError(f"An example has no file or columns for {option(name)} to apply to.")
    return dataset


def _earlier_request(X: Any) -> PlanRequest | None:
    if isinstance(X, StudyPlan):
        return X.request
    if isinstance(X, Dataset):
        origin = X.origin
        return PlanRequest(X, _options_of(origin), origin)
    return X if isinstance(X, PlanRequest) else None


def _options_of(origin: Origin | None) -> Options:
    if origin is None:
        return {}
    topics = {topic.read_as: name for name, topic in TOPICS.items()}
    return {"data": origin.paths} | {topics[key]: value for key, value in origin.keywords.items()}


def without_files(options: Options) -> Options:
    roles = "label", "groups", "batches", "covariates"
    return {
        name: value
        for name, value in options.items()
        if name in roles or (name not in ("data", "example") and TOPICS[name].read_as is None)
    }


def _column_names(topic: str, given: Any, dataset: Dataset) -> Any:
    """The name or names that an argument gave, or `GIVEN` where it gave the values themselves."""
    if isinstance(given, str):
        return [given] if topic == "covariates" else str(given)
    if topic == "covariates" and isinstance(given, list | tuple):
        are_names = all(isinstance(name, str) for name in given)
        if are_names and len(given) == len(dataset.covariates):
            return list(map(str, given))
    return GIVEN


def _plain(value: Any) -> Any:
    """The value in Python's own types, as a plan can write it down."""
    if is_named(value):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Series):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
