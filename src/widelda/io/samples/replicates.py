"""What a repeated sample name means: replicates, or a table with one value a row."""

from collections import Counter, defaultdict
from itertools import permutations

import numpy as np

from widelda.io.headings import is_feature_word, is_identifier
from widelda.io.name_lists import as_array
from widelda.io.samples.labels import is_missing
from widelda.io.table import Request, Table
from widelda.messages import counted, listed, option

MOST_VALUES = 5  # columns of numbers in a long table: the value, and perhaps its limits


def replicate_groups(
    names: list[str], distinct_names: np.ndarray, y: np.ndarray, notes: list[str]
) -> np.ndarray | None:
    """A group for each sample name, if labelled samples share one."""
    if len(set(names)) == len(names):
        return None
    in_class = defaultdict(set)
    for name, label in zip(names, y, strict=True):
        in_class[label].add(name)
    counts = Counter(name for name, label in zip(names, y, strict=True) if label is not None)
    repeated = [name for name, count in counts.items() if count > 1 and not is_missing(name)]
    # A name that every sample of a class has, such as "control" or "QC", marks no replicates.
    of_classes = {min(own) for label, own in in_class.items() if label and len(own) == 1}
    if separate := [name for name in repeated if name in of_classes]:
        notes.append(
            f"A whole class has the same name ({listed(separate, 3)}), so those were taken as "
            "separate samples. If they are replicates, the results are too hopeful."
        )
    shared = set(repeated) - of_classes
    if not shared or len(counts) <= 2:  # two names, such as plasma and serum, are kinds of sample
        return None
    groups = as_array(
        name if name in shared else own for name, own in zip(names, distinct_names, strict=True)
    )
    notes.append(
        "Samples with the same name were taken as replicates, and are held out together: "
        f"{counted(len(set(groups)), 'group')}. {option('group', 'NAME')} groups them otherwise."
    )
    return groups


def refuse_long_table(table: Table, request: Request) -> None:
    """Stop at a long table that was not reshaped: one row for each pair of sample and feature."""
    n, p = table.X.shape
    if p > MOST_VALUES or request.is_for_model or table.layout.endswith("long table"):
        return
    sizes = {
        name: len(set(texts))
        for name, texts in list(table.annotations.items())[:12]
        if name not in (request.label, request.batch)
    }
    repeating = [name for name, size in sizes.items() if 3 <= size <= n // 2]
    pairs = sorted(permutations(repeating, 2), key=lambda pair: not is_identifier(pair[0]))
    for samples, features in pairs:
        says_so = is_feature_word(features) or (p == 1 and is_identifier(samples))
        cells = zip(table.annotations[samples], table.annotations[features], strict=True)
        if says_so and 2 * n > sizes[samples] * sizes[features] and len(set(cells)) == n:
            value = (table.feature_names or ["value"])[-1]
            label = [request.label] if request.label in table.annotations else []
            raise ValueError(
                f"It is a long table, with a row for each {samples!r} and {features!r}. Give each "
                f"feature a column: in pandas, table.pivot(index={[samples, *label]}, "
                f"columns={features!r}, values={value!r}); in R, pivot_wider. If each row is a "
                f"sample after all, pass {option('drop', features)}."
            )
