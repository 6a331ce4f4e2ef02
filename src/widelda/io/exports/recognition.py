"""Which known export a grid holds, and where its header is."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from widelda.io.cells.grid import BLANK, WORD, Grid
from widelda.io.exports.catalogue import EXPORTS, LABEL_FILES
from widelda.io.exports.export import Export, matches
from widelda.io.layout.outline import HEADER_WITHIN, sheet_from_grid
from widelda.io.layout.set_aside import edges
from widelda.io.name_lists import as_array
from widelda.io.table import Request, Sheet

_SIGNS_WITHIN = 150  # columns searched at either end, so that a wide table is no slower
_ANY_SIGN = "|".join(
    f"(?:{sign})" for each in EXPORTS for sign in (*each.signs[:1], each.corner) if sign
)


def recognised(grid: Grid, request: Request) -> tuple[Export, int] | tuple[None, None]:
    """The first entry that fits, and the row of its header."""
    if not request.header:
        return None, None
    columns = np.array(edges(grid.kinds.shape[1], _SIGNS_WITHIN))
    rows, at = np.nonzero(grid.kinds[:HEADER_WITHIN, columns] == WORD)
    words = defaultdict(list)
    for row, text in zip(rows.tolist(), grid.names(rows, columns[at]), strict=True):
        words[row].append(text)
    signs = {text for text in set().union(*words.values()) if matches(_ANY_SIGN, text)}
    # A line that begins with "!" lists the headings, but is no header.
    headers = [row for row, texts in words.items() if signs & {*texts} and texts[0][0] != "!"]
    for export in EXPORTS:
        if request.features_in not in (None, export.features_in) and export.features_in != "long":
            continue
        for row in headers:
            has_signs = all(any(matches(s, text) for text in words[row]) for s in export.signs)
            corner = grid.names(row, np.argmax(grid.kinds[row] > BLANK))[0]
            if not has_signs or (export.corner and not matches(export.corner, corner)):
                continue
            others = (texts[0] for other, texts in words.items() if other != row)
            if not export.also or any(matches(export.also, text) for text in others):
                return export, row
    return None, None


def sample_sheet(grid: Grid, path: Path, request: Request) -> Sheet:
    """A known file of labels, or else an ordinary sheet."""
    opening = ";".join(grid.names(0, np.arange(min(grid.kinds.shape[1], _SIGNS_WITHIN))))
    for known in LABEL_FILES:
        if not re.match(known.opening, opening):
            continue
        classes = {float(code): name.strip() for code, name in re.findall(known.meaning, opening)}
        lines = [np.flatnonzero(kinds > BLANK) for kinds in grid.kinds[1:4]]
        if len(lines) != 2 or len(lines[0]) != len(lines[1]):
            raise ValueError(
                f"After its first line, a {known.name} label file has a line of sample names and a "
                "line with as many codes."
            )
        codes = zip(grid.values[2, lines[1]], grid.names(2, lines[1]), strict=True)
        labels = as_array(classes.get(code, text) for code, text in codes)
        return Sheet(path, {"sample": grid.texts(1, lines[0]), request.label or "label": labels})
    return sheet_from_grid(grid, path, request.wanted)
