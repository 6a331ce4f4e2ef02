"""Columns of whole numbers that only say again what the label says."""

import re

import numpy as np

from widelda.core.blocks import evenly_spaced
from widelda.io.cells.numbers import as_numbers
from widelda.io.headings import CAMEL_HUMP, words_of
from widelda.io.layout.majority import Items, Majority
from widelda.io.layout.set_aside import edges
from widelda.io.table import Request, Table

RECODES = "it recodes the label, so it is not a feature"
# Columns searched at either end, where people add a coded label. One further in that follows the
# label is taken for a feature that separates the classes perfectly.
_OUTERMOST = 5
_PROBES = 30
_LABEL_WORDS = re.compile(
    r"labels?|class(es)?|y|target|outcome|response|status|group|diagnosis|dx|case"
)


def set_aside_recodings(table: Table, label: str, y: np.ndarray, request: Request) -> list[str]:
    """Take them out of the features, and return the annotations that are just the label again.

    Under another name, such as "scanner", one stays an annotation: it may be a confounder.
    """
    X, names = table.X, table.feature_names
    rows = np.flatnonzero([each is not None for each in y])
    classes, codes = np.unique(y[rows].astype(str), return_inverse=True)

    def recodes(values: np.ndarray) -> bool:
        """Whether each class has one whole number throughout, and not all the same."""
        values, of_class = values[rows], np.zeros(len(classes))
        of_class[codes] = values
        return bool(
            (values == of_class[codes]).all() and np.ptp(values) > 0 and not (values % 1).any()
        )

    if len(classes) < 2 or len(rows) < 2 * len(classes) + 2:
        return []
    if type(X) is np.ndarray and names is not None and len(names) > 1:
        found = [at for at in edges(len(names), _OUTERMOST) if recodes(X[:, at])]
        found = [at for at in found if names[at] not in request.known_features]
        table.set_aside(_unlike_the_rest(X, names, found, label), RECODES, annotates=True)
    same = []
    for name in [name for name in table.annotations if name != label]:
        values = as_numbers(table.annotations[name]) if _names_label(name, label) else None
        if values is not None and recodes(values):
            table.ignored[name] = RECODES
            same.append(name)
    return same


def _unlike_the_rest(X: np.ndarray, names: list[str], found: list[int], label: str) -> list[int]:
    """Those of `found` that are named like a label, or differ from the other features.

    Where all features are codes, or all are named alike, a real one may follow the label exactly.
    """
    if len(found) in (0, len(names)):
        return []
    others = np.delete(np.arange(len(names)), found)
    majority = Majority(Items(names, others, len(X), lambda at, rows: X[rows, at]), others)
    sizes = [len(np.unique(X[:, at])) for at in others[evenly_spaced(len(others), _PROBES)]]
    return [
        at
        for at in found
        if _names_label(names[at], label)
        or majority.values_differ(at)
        or (np.median(sizes) > len(np.unique(X[:, at])) + 1 and not majority.fits_pattern(at))
    ]


def _names_label(name: str, label: str) -> bool:
    words = words_of(CAMEL_HUMP.sub(" ", name)).split()
    return any(map(_LABEL_WORDS.fullmatch, words)) or set(words_of(label).split()) <= set(words)
