"""GEO's series matrix files. Each characteristic, such as "tissue: liver", becomes a column."""

import re
from pathlib import Path

import numpy as np

from widelda.io.cells.delimited import read_grid
from widelda.io.cells.grid import BLANK, Grid
from widelda.io.layout.measurements import measured_block
from widelda.io.matching import COLUMNS, find_name, spelling
from widelda.io.name_lists import as_array, distinct
from widelda.io.table import Annotations, Request, Sheet, Table, described
from widelda.messages import option

_SAMPLE = "!Sample_"


def read_table(path: Path, request: Request) -> Table:
    grid = read_grid(path, request.wanted, "\t", request.encoding)
    openings = grid.column(0)
    begin, end = (find_name(f"!series_matrix_table_{mark}", openings) for mark in ("begin", "end"))
    if begin is None or end is None:
        raise ValueError("It is cut short: a GEO series matrix ends with !series_matrix_table_end.")
    if end <= begin + 2:
        raise ValueError(
            "This series matrix describes the samples but holds no measurements, as is usual for "
            "sequencing. Pass the series' supplementary table as DATA, and this file as "
            f"{option('samples')}."
        )
    header = grid.row(begin + 1)
    samples = np.flatnonzero(grid.kinds[begin + 1] > BLANK)[1:]
    annotations = _descriptions(grid, openings[:begin], samples)
    for name in request.wanted:  # as the file spells it, or as GEOquery does
        plain = re.sub(rf"^{_SAMPLE}|^Sample_|:ch1$", "", name)
        if plain != name and (at := find_name(plain, list(annotations))) is not None:
            annotations.setdefault(name, list(annotations.values())[at])
    rows = np.arange(begin + 2, end)
    below_detection = grid.below_detection(rows, samples, 0)
    names, X = measured_block(grid, rows, samples, header, request)
    layout, sample_names = described("GEO series matrix", True), [header[at] for at in samples]
    return Table(X.T, layout, names, sample_names, annotations, below_detection=below_detection)


def read_sheet(path: Path, request: Request) -> Sheet:
    grid = read_grid(path, (), "\t", request.encoding)
    openings = grid.column(0)
    row = find_name(f"{_SAMPLE}geo_accession", openings)
    if row is None:
        raise ValueError(f"It has no {_SAMPLE}geo_accession line.")
    return Sheet(path, _descriptions(grid, openings, np.flatnonzero(grid.kinds[row] > BLANK)[1:]))


def _descriptions(grid: Grid, openings: list[str], samples: np.ndarray) -> Annotations:
    """Characteristics are matched by their tags, since samples may list them on different lines.

    Tags that differ only in case are one. A sample's several values under one tag are joined with
    semicolons, as GEOquery joins them.
    """
    tagged: Annotations = {}
    spellings: dict[str, str] = {}
    titles, rows = [], []
    for row, opening in enumerate(openings):
        if not opening.startswith(_SAMPLE):
            continue
        title, cells = opening.removeprefix(_SAMPLE), grid.names(row, samples)
        titles.append(title)
        rows.append(as_array(cells))
        if not title.startswith("characteristics"):
            continue
        channel = "" if title.endswith("ch1") else f":{title[-3:]}"
        for sample, cell in enumerate(cells):
            parts = cell.split(";")  # early series put them all in one cell
            for part in parts if all(":" in part for part in parts) else [cell]:
                tag, colon, value = part.partition(":")
                if colon:
                    name = tag.strip() + channel
                    name = spellings.setdefault(spelling(name, COLUMNS), name)
                    if name not in tagged:
                        tagged[name] = np.full(len(samples), "", dtype=object)
                    values = tagged[name][sample], value.strip()
                    tagged[name][sample] = ";".join(filter(None, values))
    plain = dict(zip(distinct(titles)[0], rows, strict=True))
    return tagged | {name: cells for name, cells in plain.items() if name not in tagged}
