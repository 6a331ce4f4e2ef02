"""Which way round a table is: from its format, or from where known names are. Never its shape."""

from collections.abc import Iterable, Sequence

import numpy as np

from widelda.io.matching import find_name
from widelda.io.samples.joins import best_join
from widelda.io.samples.labels import could_be_labels, not_classes, not_found
from widelda.io.samples.sheets import as_list
from widelda.io.table import Annotations, Request
from widelda.messages import listed, option


def has_features_in_rows(
    header: list[str], margins: Sequence[list[str]], described: list[str], request: Request
) -> bool | None:
    """Decide from the header, the columns that may name rows, and the rows above the header."""
    if request.features_in is not None:
        return request.features_in == "rows"
    if request.model_features:
        across = len(request.model_features.intersection(header))
        down = max(len(request.model_features.intersection(names)) for names in margins)
        if across != down:
            return down > across
    if request.sheet is not None and not request.sheet.by_position:
        top, side = (best_join(names, request.sheet) for names in ([header], margins))
        # The stronger match decides. If it is close, as where rows and columns are both numbered,
        # the samples are the side of which the sheet names the larger share.
        shares = top.count / max(len(header) - 1, 1), side.count / len(margins[0])
        for first, second in ((top.evidence, side.evidence), shares):
            if max(first, second) > 2 * min(first, second):
                return first > second
    for name in request.wanted:
        if not request.sheet_has(name):
            found = _holds_row_named(name, header, margins, described, request)
            if found is not None:
                return found
    lacks_names = not request.header or all(map(str.isdecimal, request.model_features))
    if request.is_for_model and lacks_names:
        # Without names, the features are the side that is as long as the model is wide, with up to
        # three extra rows or columns for names and labels.
        across, down = (
            len(side) - request.model_width in range(4) for side in (header, margins[0])
        )
        if across != down:
            return bool(down)
    return None


def undecided(
    header: list[str], margins: Sequence[list[str]], texts: Annotations, request: Request
) -> ValueError:
    """Why nothing settled it. `texts` are the table's rows and columns of text."""
    sides = f"Its columns are {listed(header[1:], 3)}, and its rows {listed(margins[0], 3)}."
    if request.model_features:
        return ValueError(
            f"It has none of the model's features, such as "
            f"{listed(sorted(request.model_features), 3)}. {sides}"
        )
    sheet = request.sheet
    if sheet is not None and not sheet.by_position:
        if not best_join([header, *margins], sheet).count:
            return ValueError(
                f"None of its rows or columns is named in {sheet.path.name}, which begins with "
                f"{listed(next(iter(sheet.columns.values())), 3)}. {sides} Use the same sample "
                f"names in both. If the table names no samples, pass {_choice()}."
            )
    elif sheet is None and request.label is not None:
        if find_name(request.label, header) == 0:
            return not_classes(request.label, margins[0], texts)
        return not_found("label", request.label, texts, [*header, *margins[0]])
    candidates = could_be_labels(texts)
    hint = f" (such as {listed(candidates, 3)})" if candidates else ""
    return ValueError(
        f"Nothing says which way round the table is{request.asked_by(*request.wanted)}. {sides} "
        f"Name the classes with {option('label')}{hint} or {option('samples')}, or pass "
        f"{_choice()}."
    )


def orient_by_count(
    shape: Sequence[int], counts: Iterable[int], request: Request, usual: bool | None
) -> bool:
    """Whether a matrix without names has features in rows, given how many labels there are.

    `usual` is what its format implies, if anything.
    """
    if request.features_in is not None:
        return request.features_in == "rows"
    evidence = [(count, 0) for count in counts]
    if request.sheet is not None:
        evidence.append((len(as_list(request.sheet, request)), 0))
    if request.is_for_model:
        evidence.append((request.model_width, 1))
    for count, axis in evidence:
        if np.count_nonzero(np.equal(shape, count)) == 1:
            return shape[axis] != count
    if usual is None:
        raise ValueError(
            f"Nothing says which way round its {shape[0]:,} × {shape[1]:,} matrix is. "
            f"Pass {_choice()}."
        )
    return usual


def _choice() -> str:
    rows, columns = option("features_in", "rows"), option("features_in", "columns")
    return f"{rows} (each column is a sample) or {columns} (each row is a sample)"


def _holds_row_named(
    name: str,
    header: list[str],
    margins: Sequence[list[str]],
    described: list[str],
    request: Request,
) -> bool | None:
    for exact in (True, False):
        column = find_name(name, header, exact)
        is_row = any(
            (at := find_name(name, names, exact)) is not None
            and (column is None or names.count(names[at]) == 1)  # a name that repeats is a class
            for names in (described, *margins)
        )
        if is_row and column is not None:
            if column == 0 or name.isdigit():  # a class may share the name of its column
                return False
            raise ValueError(
                f"Both a row and a column are named {name!r}{request.asked_by(name)}. Pass "
                f"{_choice()}."
            )
        # The corner cell heads both the first row and the first column. The labels are in the one
        # whose entries repeat.
        if column == 0:
            across, down = _repeats(header[1:]), _repeats(margins[0])
            is_names = len(set(margins[0])) == len(margins[0]) > 5 and not across
            return None if is_names else across and not down
        if is_row or column is not None:
            return is_row
    return None


def _repeats(names: list[str]) -> bool:
    return 3 * len(set(names)) <= 2 * len(names)
