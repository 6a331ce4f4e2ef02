"""Lists of names: find one as users type it, and make them distinct."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

_DECIMAL = re.compile(r"-?\d+[.,]\d*")


def find_name(name: str, names: Sequence[str], exact: bool = False) -> int | None:
    """The position of a name or, failing that, of the only one that differs just in case."""
    if name in names:
        return names.index(name)
    if exact:
        return None
    wanted = name.strip().casefold()
    found = [at for at, other in enumerate(names) if other.casefold() == wanted]
    return found[0] if len(found) == 1 else None


def plain_number(name: str) -> str:
    """One spelling for a name that is a number: 400.0 is 400, and 400,50 is 400.5."""
    if not _DECIMAL.fullmatch(name):
        return name
    return name.replace(",", ".").rstrip("0").removesuffix(".")


def loose_name(name: str) -> str:
    """One spelling for a name in any case, and for a number in any form."""
    return plain_number(name).casefold()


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
