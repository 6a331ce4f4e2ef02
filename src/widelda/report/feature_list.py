"""The rows of the report's searchable table of features."""

import base64
import gzip
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from widelda.plots.names import fitted, shortened
from widelda.report.findings import DISCOVERY_RATE, Findings

_MOST_ROWS = 60_000
_MOST_BYTES = 700_000
_LONGEST_NAME, _LONGEST_TEXT = 60, 250
_FIRST_ROWS, _LONGEST_SIGNATURE = 10, 30  # a signature up to that size is shown whole


@dataclass(frozen=True)
class FeatureList:
    """The rows to show at first, and the best `n_packed` as gzipped JSON columns in base 64.

    A row is the feature's name, its annotations, its CSS class, and a cell for each of `headings`.
    """

    headings: list[str]
    first: list[tuple[str, ...]]
    packed: str
    n_packed: int


def feature_list(analysis: Findings) -> FeatureList:
    leading = analysis.leading_features(
        _LONGEST_SIGNATURE if analysis.is_signature else _FIRST_ROWS
    )
    order = leading.index.append(analysis.features.index.difference(leading.index, sort=False))
    table, classes = analysis.features.loc[order[:_MOST_ROWS]], analysis.evaluation.classes
    effects = table[[f"effect_{name}" for name in classes.tolist()]].to_numpy()
    class_names = np.array(fitted(classes, 60), dtype=object)
    cells = {
        "Importance": [_share(value) for value in table["importance"]],
        "Stability": [f"{value:.0%}" for value in table["stability"]],
        "FDR": [f"{value:.2f}" if value >= 0.01 else _small(value) for value in table["fdr"]],
        "Effect": [f"{value:+z.1f}" if value < 1000 else "> 1000" for value in effects.max(axis=1)],
        "Highest in": np.where(
            effects.any(axis=1), class_names[effects.argmax(axis=1)], "–"
        ).tolist(),
    }
    if analysis.is_signature or not table["in_model"].all():
        cells = {"In model": np.where(table["in_model"], "yes", "no").tolist()} | cells
    has_evidence = (table["fdr"] <= DISCOVERY_RATE) | table["feature"].isin(analysis.top_features)
    columns = [
        [shortened(name, _LONGEST_NAME) for name in table["feature"]],
        _annotations(analysis, table.index),
        np.where(has_evidence, "", "faint").tolist(),
        *cells.values(),
    ]
    first = list(zip(*(column[: len(leading) or _FIRST_ROWS] for column in columns), strict=True))
    return FeatureList(list(cells), first, *packed_rows(columns))


def packed_rows(columns: list[list[str]]) -> tuple[str, int]:
    """As many of the first rows as a page has room for, and their number."""

    def packed(count: int) -> bytes:
        text = json.dumps([column[:count] for column in columns], separators=(",", ":"))
        return gzip.compress(text.encode(), 6, mtime=0)

    count = len(columns[0])
    while len(data := packed(count)) > _MOST_BYTES:
        count = int(0.95 * count * _MOST_BYTES / len(data))
    return base64.b64encode(data).decode(), count


def _annotations(analysis: Findings, positions: pd.Index) -> list[str]:
    """All that the file says about each feature, on one line, after its name if that was cut."""
    data = analysis.dataset
    columns = [values[positions] for values in data.feature_annotations.values()]
    return [
        " · ".join(
            shortened(text, _LONGEST_TEXT)
            for text in dict.fromkeys([name, *texts])
            if text and (text != name or len(name) > _LONGEST_NAME)
        )
        for name, *texts in zip(data.feature_names[positions], *columns, strict=True)
    ]


def _share(value: float) -> str:
    if value < 1e-4:
        return "< 0.01%" if value else "0"
    return f"{value:.{1 if value >= 0.01 else 2}%}"


def _small(value: float) -> str:
    return f"{value:.0e}".replace("e-0", "e-") if value >= 1e-99 else "< 1e-99"
