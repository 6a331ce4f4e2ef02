"""GCT 1.2 and 1.3: features in rows, under two lines that give the version and the sizes."""

from pathlib import Path

import numpy as np

from widelda.io.cells.delimited import read_grid
from widelda.io.cells.grid import BLANK
from widelda.io.cells.streams import opening_text
from widelda.io.layout.measurements import measured_block
from widelda.io.layout.set_aside import ABOUT_FEATURES
from widelda.io.limits import check_shape
from widelda.io.table import Request, Table, described
from widelda.messages import counted, option

_CMAP_NULL = -666  # missing in version 1.3, which is CMap's; in 1.2 it is an ordinary value


def read_table(path: Path, request: Request) -> Table:
    opening = opening_text(path, request.encoding)
    version, sizes = _declared(opening)
    n_features, n_samples, n_about_features, n_about_samples = (
        sizes if version == "#1.3" else [*sizes, 1, 0]
    )
    check_shape((n_features, n_samples))
    separator = request.separator or ("\t" if "\t" in opening else None)
    grid = read_grid(path, request.wanted, separator, request.encoding)
    first_row, first_column = 3 + n_about_samples, 1 + n_about_features
    width = int(np.flatnonzero(grid.kinds[2:3].ravel() > BLANK).max(initial=0)) + 1
    found = len(grid.kinds) - first_row, width - first_column
    if found != (n_features, n_samples):
        raise ValueError(
            f"Its second line says {n_features:,} features and {n_samples:,} samples, but it holds "
            f"{max(found[0], 0):,} and {max(found[1], 0):,}. It may be cut short; if you edited "
            "it, correct that line."
        )
    header, samples = grid.row(2), np.arange(first_column, width)
    rows = np.arange(first_row, len(grid.kinds))
    annotations = {grid.names(row, 0)[0]: grid.texts(row, samples) for row in range(3, first_row)}
    about_features = {header[at]: grid.texts(rows, at) for at in range(1, first_column)}
    for texts in (*annotations.values(), *about_features.values()):
        texts[np.isin(texts, (str(_CMAP_NULL), f"{_CMAP_NULL}.0"))] = ""
    for texts in about_features.values():
        texts[texts == "na"] = ""  # what GSEA asks for where there is no description
    below_detection = grid.below_detection(rows, samples, 0)
    names, X = measured_block(grid, rows, samples, header, request)
    table = Table(X.T, described(f"GCT {version[1:]}", True), names, header[first_column:width])
    table.annotations, table.feature_annotations = annotations, about_features
    table.below_detection = below_detection
    table.ignored = dict.fromkeys(about_features, ABOUT_FEATURES)
    if version == "#1.3" and (is_null := X == _CMAP_NULL).any():
        X[is_null] = np.nan
        table.notes.append(
            f"In GCT 1.3, {_CMAP_NULL} marks a missing value: {counted(is_null.sum(), 'cell')}."
        )
    return table


def _declared(opening: str) -> tuple[str, list[int]]:
    lines = opening.replace('"', "").replace(",", " ").replace(";", " ").splitlines()
    first, second = [*(line.split() for line in lines if line.strip()), [], []][:2]
    if first == ["#1.3"] and len(second) == 2:
        second += ["0", "0"]
    expected = {"#1.2": 2, "#1.3": 4}.get(first[0] if first else "")
    if len(second) != expected or not all(size.isdecimal() for size in second):
        raise ValueError(
            "A GCT file begins with '#1.2' or '#1.3', and then a line with its numbers of rows and "
            f"columns. For a plain table, pass {option('format', 'text')}."
        )
    return first[0], list(map(int, second))
