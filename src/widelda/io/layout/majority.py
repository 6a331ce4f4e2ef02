"""What most rows or columns of a table have in common, so that the few others stand out."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from widelda.core.blocks import evenly_spaced

_PROBES = 60  # rows or columns that are looked at, in place of all
_DEPTH = 400  # values looked at in each
_RANGE_PROBES = 8  # values taken from every row or column, to find the largest
_MOST = 0.9  # the share of names that must have a trait, since real lists have exceptions
_FAR = 2  # a median this many times the largest of all other values is on another scale
_FEWEST_VALUES = 6  # with fewer, all may be whole or large by chance
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True, eq=False)
class Items:
    """Some of a table's rows, or columns: those at `positions`, among all that `names` lists.

    `values(positions, places)` gives their numbers, at places below `length` along the other side.
    """

    names: Sequence[str]
    positions: np.ndarray
    length: int
    values: Callable[[Any, Any], np.ndarray]

    def present(self, position: int) -> np.ndarray:
        values = self.values(position, evenly_spaced(self.length, _DEPTH))
        return values[np.isfinite(values)]


class Majority:
    """What most rows or columns share: the style of their names, and the kind of their values.

    It is learnt from the items at the positions `typical`. Others can then be compared with it.
    """

    def __init__(self, items: Items, typical: np.ndarray) -> None:
        self.items, self.typical = items, typical
        probes = typical[evenly_spaced(len(typical), _PROBES)].tolist()
        traits = zip(*(_traits(items.names[at]) for at in probes), strict=True)
        commonest = (Counter(each).most_common(1)[0] for each in traits)
        self.shared = {
            at: trait for at, (trait, count) in enumerate(commonest) if count >= _MOST * len(probes)
        }

    @cached_property
    def probes(self) -> list[np.ndarray]:
        """The values of some typical items, leaving out those that are all zero."""
        some = self.typical[evenly_spaced(len(self.typical), _PROBES)].tolist()
        return [values for values in map(self.items.present, some) if values.any()]

    @cached_property
    def fractional(self) -> float:
        """The share of items that have decimals."""
        return float(np.mean([float(has_fractions(each)) for each in self.probes] or [0.5]))

    def _is_far_larger(self, size: float) -> bool:
        if any(size <= _FAR * np.abs(values).max() for values in self.probes):
            return False
        places = evenly_spaced(self.items.length, _RANGE_PROBES)
        return not (size <= _FAR * np.abs(self.items.values(self.typical[:, None], places))).any()

    @property
    def has_pattern(self) -> bool:
        """Whether the names begin or end alike, as ENSG..., Otu..., ..._at and wavelengths do."""
        return 0 in self.shared or 1 in self.shared

    def name_differs(self, position: int) -> bool:
        traits = _traits(self.items.names[position])
        return any(traits[at] != trait for at, trait in self.shared.items())

    def fits_pattern(self, position: int) -> bool:
        return self.has_pattern and not self.name_differs(position)

    def values_differ(self, position: int) -> bool:
        """Whether they are whole among decimals, decimal among counts, or far larger."""
        values = self.items.present(position)
        if len(values) < _FEWEST_VALUES or not values.any():
            return False
        is_odd = self.fractional == 0 if has_fractions(values) else self.fractional >= _MOST
        return bool(is_odd or self._is_far_larger(float(np.median(np.abs(values)))))


def has_fractions(values: np.ndarray) -> bool:
    return bool((values % 1 > 0).any())


def _traits(name: str) -> tuple:
    """How a name begins and ends, apart from its digits, and which kinds of character it has."""
    shape = _DIGITS.sub("0", name)
    # Names that merely end in a number do not end alike, so each gets an ending of its own.
    ending = shape[-2:] if shape[-1:] != "0" else name
    return (
        shape[:1],
        ending,
        shape[:2].rstrip(".,"),
        "0" in shape,
        name == name.upper(),
        " " in name,
    )
