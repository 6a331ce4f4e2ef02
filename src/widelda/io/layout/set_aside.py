"""A table's rows, or its columns, and the rules that set aside those without measurements."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from widelda.io import headings
from widelda.io.cells.grid import BLANK, NUMBER, WORD, Grid
from widelda.io.cells.numbers import STRAY_VALUE
from widelda.io.layout.clinical import CLINICAL, find_clinical
from widelda.io.layout.majority import Items
from widelda.io.matching import find_name
from widelda.io.name_lists import as_array
from widelda.io.table import Request
from widelda.messages import option, quoted

DROPPED = "dropped as asked"
TEXT = "text, not measurements"
IDENTIFIERS = "identifiers, not measurements"
ROW_NUMBERS = "it numbers the samples, so it is not a feature"
ABOUT_FEATURES = "annotation of the features"
UNREPORTED = ""  # set aside without a mention in the summary
MOST_ANNOTATIONS = 1000  # more columns of text are features written as text, such as genotypes
EDGE = 40  # annotation stands within this many columns of either end
# With fewer samples, some column of counts rises throughout, or has no ties, just by chance.
_BEYOND_CHANCE = 12
_SHORTEST_AXIS = 16  # values; fewer may be evenly spaced by chance


@dataclass(eq=False)
class Side:
    """The body's rows, or its columns, so that one rule serves for both. Each is called an item.

    Item i is at `positions[i]` in the grid, and `across` are the positions of the other side.
    `words` locates the cells of text, and `aside` says why each item was set aside.
    """

    grid: Grid
    is_rows: bool
    positions: np.ndarray
    across: np.ndarray
    kinds: np.ndarray
    words: tuple[np.ndarray, ...]
    names: list[str]
    aside: dict[int, str] = field(default_factory=dict)

    @property
    def kept(self) -> np.ndarray:
        kept = np.ones(len(self.positions), dtype=bool)
        kept[list(self.aside)] = False
        return kept

    def cells(self, item: int | np.ndarray, others: Any) -> tuple:
        at = self.positions[item], self.across[others]
        return at if self.is_rows else at[::-1]

    def texts(self, item: int, others: np.ndarray) -> np.ndarray:
        return self.grid.texts(*self.cells(item, others))

    def values(self, item: int | np.ndarray, others: Any) -> np.ndarray:
        return self.grid.values[self.cells(item, others)]

    def title(self, item: int) -> str:
        """Its name or, for want of one, its place."""
        if self.names[item]:
            return self.names[item]
        position = self.positions[item]
        return f"row {self.grid.lines[position]}" if self.is_rows else f"column {position + 1}"

    def set_aside(self, items: object, reason: str) -> None:
        for item in np.ravel(np.asarray(items, dtype=int)).tolist():
            self.aside.setdefault(item, reason)


def named(features: Side, samples: Side, request: Request) -> list[int]:
    """Set aside what the options name. Returns the items that describe the samples."""
    wanted = request.positions(features.names)
    features.set_aside(wanted, UNREPORTED)
    for name in request.drop:
        for side in (features, samples):
            if (first := find_name(name, side.names)) is not None:
                side.set_aside(np.flatnonzero(as_array(side.names) == side.names[first]), DROPPED)
                break
    return wanted


def text(side: Side, others: np.ndarray, model_features: frozenset[str]) -> None:
    """Set aside items that are mostly text. A little text among numbers is an error, later."""
    items, across = side.words
    n_words = np.bincount(items[others[across]], minlength=len(side.names))
    for item in np.flatnonzero((n_words > 0) & side.kept).tolist():
        name = side.names[item]
        if name in model_features:
            continue
        n_numbers = np.count_nonzero((side.kinds[item] == NUMBER) & others)
        is_unused = bool(model_features) and name.rpartition(".")[0] not in model_features
        names_rows = not side.is_rows and (headings.is_identifier(name) or (item == 0 and not name))
        mostly_words = n_words[item] > n_numbers
        if is_unused or names_rows or (mostly_words and is_text(side, item, others)):
            side.set_aside(item, TEXT)
        if len(side.aside) > MOST_ANNOTATIONS and not model_features:
            raise ValueError(
                f"Over {MOST_ANNOTATIONS:,} of its {'rows' if side.is_rows else 'columns'} hold "
                f"text, such as {quoted(name)}. Features must be numbers."
            )


def is_text(side: Side, item: int, others: np.ndarray) -> bool:
    words = np.flatnonzero(others & (side.kinds[item] == WORD))[:20]
    texts = side.grid.names(*side.cells(item, words))
    n_stray = sum(bool(STRAY_VALUE.match(cell)) for cell in texts)
    if not (others & (side.kinds[item] == NUMBER)).any():
        is_banded = any(cell.startswith((">", "≥")) for cell in texts)  # age groups: <40, >=40
        if is_banded and len(set(side.texts(item, np.flatnonzero(others))) - {""}) > 1:
            return True
    return 2 * n_stray < len(words)


def identifiers(side: Side, others: np.ndarray, request: Request) -> None:
    """Set aside numbers that count or name the samples."""
    samples, items = np.flatnonzero(others), np.flatnonzero(side.kept)
    n = len(samples)
    if not n or not len(items):
        return
    suspects = set(items[edges(len(items))].tolist())
    if n >= 8:
        rises = side.values(items, samples[1]) - side.values(items, samples[0]) == 1
        ends = side.values(items, samples[-1]) - side.values(items, samples[0]) == n - 1
        suspects.update(items[rises & ends].tolist())
    # If the first few features all rise in steps of one, that is the data, and no row numbers.
    is_trend = len(items) > 2 and all(
        numbers_the_samples(side.values(item, samples), True) for item in items[:4]
    )
    leftovers = [] if side.is_rows else leftover_columns(side, others)
    for item in suspects:
        name, values = side.names[item], side.values(item, samples)
        present = values[~np.isnan(values)]
        # "run" is also a gene. In a wide table, `clinical` decides later from its values.
        may_be_gene = name.lower() == "run" and len(items) > EDGE
        if name in request.known_features or may_be_gene or 2 * np.count_nonzero(present) < n:
            continue
        is_first = item == items[0] and not side.is_rows
        if (present % 1).any():
            if is_first and headings.is_identifier(name):  # such as 12.1: subject 12, visit 1
                side.set_aside(item, IDENTIFIERS)
            continue
        all_differ = len(np.unique(present)) == n
        is_code = (
            all_differ
            and n >= _BEYOND_CHANCE
            and present.min() >= 1000
            and present.max() < 10 * present.min()
        )
        if not is_trend and numbers_the_samples(values, is_first):
            side.set_aside(item, ROW_NUMBERS)
        elif (
            is_first
            and item == 0
            and is_code
            and (side.values(items, samples[0]) % 1 > 0).mean() > 0.5
        ):
            side.set_aside(item, IDENTIFIERS)  # long whole numbers, where others have decimals
        elif headings.is_identifier(name) or (
            is_first and request.header and all_differ and _is_named_as_counter(side, item)
        ):
            side.set_aside(item, IDENTIFIERS)
        elif all_differ and item in leftovers and "Y" not in side.names[item : item + 2]:
            side.set_aside(item, ROW_NUMBERS)


def _is_named_as_counter(columns: Side, item: int) -> bool:
    """Whether its heading is one for row numbers, and not a feature's.

    V1 is a feature if V2 follows it, and so is N if it follows the samples' names.
    """
    name, following = [*columns.names[item : item + 2], ""][:2]
    if (name.lower(), following.lower()) in (("v1", "v2"), ("1", "2"), ("x", "y")):
        return False
    follows_text = bool(item) and columns.aside.get(0) == TEXT
    return headings.is_counter(name) and not (follows_text and name.lower() in ("n", "x"))


def clinical(features: Side, samples: np.ndarray, request: Request) -> None:
    """Set aside what describes the samples, such as age or batch, beside an assay."""
    items, across = np.flatnonzero(features.kept), np.flatnonzero(samples)
    if len(items) == request.model_width:
        return
    texts = [at for at, why in features.aside.items() if why in (TEXT, UNREPORTED)]
    found = find_clinical(
        Items(features.names, items, len(across), lambda at, of: features.values(at, across[of])),
        [at for at in texts if features.names[at]],
        request.known_features,
    )
    features.set_aside(found, CLINICAL)


def leftover_columns(columns: Side, rows: np.ndarray) -> list[int]:
    """The opening columns of whole numbers that pandas or R added, one at each saving."""
    found = []
    for at, name in enumerate(columns.names[:4]):
        if not headings.is_row_index(name):
            break
        values = columns.values(at, np.flatnonzero(rows & (columns.kinds[at] > BLANK)))
        if not len(values) or (values % 1 != 0).any():
            break
        found.append(at)
    return found


def numbers_the_samples(values: np.ndarray, is_first: bool) -> bool:
    """Whether these values are too orderly to be measurements."""
    n, steps = len(values), np.diff(values)
    if n < (6 if is_first else 8) or (values % 1 != 0).any():
        return False
    is_shuffled_count = values.min() in (0, 1) and (np.diff(np.sort(values)) == 1).all()
    rises = n >= _BEYOND_CHANCE and (steps > 0).all()
    return bool((steps == 1).all() or (is_first and (rises or is_shuffled_count)))


def ends(columns: Side, known: frozenset[str]) -> None:
    """Set aside empty columns at either end of the measurements, and unnamed ones at the right."""
    is_blank = columns.kinds.max(axis=1) <= BLANK
    for order in (range(len(is_blank)), range(len(is_blank) - 1, -1, -1)):
        for at in order:
            name = columns.names[at]
            if at in columns.aside:
                continue
            if name in known or not (is_blank[at] or (order.step < 0 and not name)):
                break
            columns.set_aside(at, "empty" if is_blank[at] else "it has no name")


def is_axis(values: np.ndarray) -> bool:
    """Whether they go one way in near-even steps, as wavenumbers do and sorted values do not."""
    steps = np.diff(values)
    if len(values) < _SHORTEST_AXIS or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(abs(steps).max() < 3 * abs(steps).min())


def refuse_words(
    grid: Grid, rows: np.ndarray, columns: np.ndarray, row_names: np.ndarray, header: list[str]
) -> None:
    """Stop at the first cell of text among the measurements."""
    is_word = grid.kinds[rows] == WORD
    is_word[:, np.setdiff1d(np.arange(is_word.shape[1]), columns, assume_unique=True)] = False
    if not is_word.any():
        return
    row, column = divmod(int(np.argmax(is_word)), is_word.shape[1])
    name = f" ({quoted(row_names[row])})" if row_names[row] else ""
    others = int(is_word.sum()) - 1
    raise ValueError(
        f"Row {grid.lines[rows[row]]}{name}, column {quoted(header[column] or column + 1)} holds "
        f"{quoted(grid.names(rows[row], column)[0])} where a finite number should be"
        f"{f' (and there is text in {others:,} more)' if others else ''}. Write a number there, "
        "or leave the cell empty for a missing value, or leave the whole row or column out with "
        f"{option('drop', 'NAME')}."
    )


def edges(length: int, depth: int = EDGE) -> list[int]:
    return sorted({*range(min(depth, length)), *range(max(length - depth, 0), length)})
