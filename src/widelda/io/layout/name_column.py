"""Which column names the rows of a table."""

import numpy as np

from widelda.io import headings
from widelda.io.cells.grid import MARGIN, NUMBER, WORD
from widelda.io.layout.outline import Outline
from widelda.io.layout.set_aside import (
    IDENTIFIERS,
    ROW_NUMBERS,
    TEXT,
    Side,
    is_axis,
    leftover_columns,
)
from widelda.io.name_lists import numbered
from widelda.io.samples.joins import best_join
from widelda.io.table import Request

_MOSTLY_DISTINCT = 0.8  # a first column of names may hold a few replicates
# A column with fewer distinct entries than this share of the rows holds categories. Gene symbols
# have more, even where several probes share a gene.
_FEW = 0.2
_COUNTS_ROWS = "it numbers the rows"


def naming_column(columns: Side, rows: np.ndarray, texts: dict[int, np.ndarray]) -> int | None:
    """The column that names the samples: distinct text first, and row numbers last."""
    leftovers = leftover_columns(columns, rows)

    def merit(at: int) -> tuple:
        name = columns.names[at]
        share = len(set(texts[at]) - {""}) / len(texts[at])
        says_so = headings.is_identifier(name) or not name
        may_repeat = (says_so and at == 0) or headings.names_samples(name)
        fits = share == 1 or (share > _MOSTLY_DISTINCT and at == 0) or (share > 0 and may_repeat)
        fits = fits and columns.aside[at] in (TEXT, IDENTIFIERS, ROW_NUMBERS)
        is_near = says_so or at <= MARGIN
        is_own = at not in leftovers
        is_name = columns.aside[at] != ROW_NUMBERS
        return fits, is_own and is_near, share == 1, is_near, is_name, says_so, -at

    best = max(texts, key=merit, default=None)
    return best if best is not None and merit(best)[0] else None


def feature_naming_column(
    columns: Side, outline: Outline, margins: dict[int, list[str]], request: Request
) -> int | None:
    """The column that names the features: the first, unless it is a sample or counts rows."""
    first, *others = margins
    texts = [at for at in others if not outline.numeric[at]]
    leftovers = leftover_columns(columns, np.ones(len(margins[first]), dtype=bool))
    if request.model_features:
        best = max(margins, key=lambda at: len(request.model_features.intersection(margins[at])))
        numbers_only = request.model_features == frozenset(numbered(len(request.model_features)))
        if not numbers_only and not request.model_features.isdisjoint(margins[best]):
            columns.set_aside([at for at in leftovers if at != best], _COUNTS_ROWS)
            return best
    if leftovers and (text := _text_names(outline, margins)) is not None:
        columns.set_aside(leftovers, _COUNTS_ROWS)
        return text
    kinds = columns.kinds[first]
    if np.count_nonzero(kinds == WORD) > np.count_nonzero(kinds == NUMBER):
        # A first column of categories, such as the ion mode, names nothing.
        shares = {at: len(set(names) - {""}) / len(names) for at, names in margins.items()}
        better = [at for at in others if shares[at] == 1]
        better += [at for at in others if headings.is_identifier(outline.header[at])]
        return next((at for at in better if shares[first] < _FEW < shares[at]), first)
    if texts and (kinds == WORD).any() and headings.names_features(outline.header[texts[-1]]):
        return texts[-1]  # the first column is a sample, with its label
    corner, second = [*outline.header[first:], ""][:2]
    values = columns.values(first, np.flatnonzero(kinds == NUMBER))
    steps = np.diff(values)
    counts = len(values) > 2 and bool((steps == 1).all())
    is_counter = headings.is_counter(corner) or corner.lower() in ("idx", "index")
    if counts and is_counter and first + 1 in texts:
        columns.set_aside(first, _COUNTS_ROWS)
        return first + 1
    is_ordered = len(values) > 5 and bool((steps > 0).all() or (steps < 0).all())
    if not request.header:
        return first if counts or is_axis(values) or (kinds == WORD).any() else None
    if request.sheet is not None and best_join([[corner]], request.sheet).count:
        return None
    is_sample = corner[-1:].isdigit() and corner.rstrip("0123456789") == second.rstrip("0123456789")
    is_code = not (values % 1).any() and len(np.unique(values)) == len(values)
    is_code = is_code and not corner[-1:].isdigit()
    says_so = not corner or headings.names_features(corner) or headings.describes_features(corner)
    has_names = says_so or is_ordered or is_code or (kinds == WORD).any()
    return first if has_names and not is_sample else None


def _text_names(outline: Outline, margins: dict[int, list[str]]) -> int | None:
    """A column of text that tells the features apart: wholly, or mostly if its name says so."""
    merits = {}
    for at, names in margins.items():
        if outline.numeric[at]:
            continue
        says_so = headings.names_features(outline.header[at])
        share = len(set(names) - {"", "NA"}) / len(names)
        if share == 1 or (says_so and share > 0.5):
            merits[at] = (says_so, share == 1, -at)
    return max(merits, key=merits.__getitem__, default=None)
