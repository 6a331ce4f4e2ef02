"""Counts, lists and options as they appear in messages."""

import json
import shlex
from collections.abc import Iterable
from contextvars import ContextVar
from itertools import islice


def counted(count: int, noun: str) -> str:
    """Such as "1 sample" or "2,000 features"."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def quoted(name: object) -> str:
    """A user's text in quotes, shortened if it is long."""
    text = str(name)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def joined_by_and(phrases: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    rest = iter(names)
    shown = ", ".join(map(quoted, islice(rest, most)))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


# The command line sets this, so that one message can serve both interfaces.
at_command_line: ContextVar[bool] = ContextVar("at_command_line", default=False)

# Python's names for the arguments whose flag is not simply that name with hyphens.
_FLAGS = {
    "groups": "group",
    "batches": "batch",
    "covariates": "covariate",
    "n_jobs": "jobs",
    "n_components": "dimensions",
}
# Seldom stated, so that the command line leaves them to plan.toml.
PLAN_ONLY = "controls", "depth", "route", "folds", "repeats"


def option(name: str, value: object = None) -> str:
    """An option as its user writes it: `--max-features 5`, or in Python `max_features=5`."""
    if not at_command_line.get():
        return f"{keyword_of(name)}=" + ("" if value is None else repr(value))
    if name in PLAN_ONLY:
        return name if value is None else f"{name} = {json.dumps(value)} in plan.toml"
    if value is None or isinstance(value, bool):
        return flag_of(name, is_off=value is False)
    return f"{flag_of(name)} {shlex.quote(str(value))}"


def keyword_of(name: str) -> str:
    return "random_state" if name == "seed" else name


def flag_of(name: str, is_off: bool = False) -> str:
    return ("--no-" if is_off else "--") + _FLAGS.get(name, name).replace("_", "-")
