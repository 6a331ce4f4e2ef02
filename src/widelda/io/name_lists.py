"""Lists of names: number them, and make them distinct."""

from collections.abc import Iterable, Sequence

import numpy as np


def numbered(count: int) -> list[str]:
    return list(map(str, range(1, count + 1)))


def distinct(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Names made distinct, as TP53, TP53.1, ..., and those that were repeated.

    A blank name becomes its position.
    """
    taken = set(names)
    if len(taken) == len(names) and "" not in taken:
        return list(names), []
    result, copies = [], dict[str, int]()
    for position, given in enumerate(names, 1):
        name = stem = given or str(position)
        if stem in copies or (not given and stem in taken):
            while name in taken:
                copies[stem] = copies.get(stem, 0) + 1
                name = f"{stem}.{copies[stem]}"
        copies.setdefault(stem, 0)
        taken.add(name)
        result.append(name)
    return result, [name for name, count in copies.items() if count]


def as_array(names: Iterable[object]) -> np.ndarray:
    return np.array(list(names), dtype=object)
