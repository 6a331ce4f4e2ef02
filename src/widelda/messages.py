"""Counts, lists and options as they appear in messages."""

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
    "random_state": "seed",
}


def option(name: str, value: object = None) -> str:
    """An option as its user writes it: `--max-features 5`, or in Python `max_features=5`."""
    if not at_command_line.get():
        return f"{name}=" + ("" if value is None else repr(value))
    flag = ("--no-" if value is False else "--") + _FLAGS.get(name, name).replace("_", "-")
    return flag if value is None or isinstance(value, bool) else f"{flag} {shlex.quote(str(value))}"
