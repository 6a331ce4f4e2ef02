"""Counts and lists as they appear in messages."""

from collections.abc import Iterable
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
