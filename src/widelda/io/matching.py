from collections.abc import Sequence

from widelda.io.name_lists import find_name
from widelda.io.samples.labels import label_key


def find_class(name: str, classes: Sequence[str]) -> int | None:
    at = find_name(name, classes, exact=True)
    return find_name(label_key(name), list(map(label_key, classes)), True) if at is None else at
