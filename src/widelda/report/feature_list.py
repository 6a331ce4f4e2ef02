"""The rows of the report's searchable table of features."""

import base64
import gzip
import json
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from widelda.inference.levels import LEVEL
from widelda.plots.names import fitted, shortened
from widelda.workflows.analyze import AnalysisResult

_MOST_ROWS = 60_000
_MOST_BYTES = 700_000
_LONGEST_NAME, _LONGEST_TEXT = 60, 250
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_FIRST_ROWS, _LONGEST_SIGNATURE = 10, 30  # a signature up to that size is shown whole


@dataclass(frozen=True)
class FeatureList:
    """The rows to show at first, and the best `n_packed` as gzipped JSON columns in base 64.

    A row is the feature's name, its two lines of annotations, its CSS class, and a cell for each
    of the `headings`.
    """

    headings: list[str]
    first: list[tuple[str, ...]]
    packed: str
    n_packed: int


def feature_list(analysis: AnalysisResult) -> FeatureList:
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
    has_evidence = (table["fdr"] <= LEVEL) | table["feature"].isin(analysis.top_features)
    columns = [
        [shortened(name, _LONGEST_NAME) for name in table["feature"]],
        *_annotations(analysis, table.index),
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


def _annotations(analysis: AnalysisResult, positions: pd.Index) -> tuple[list[str], list[str]]:
    """What the file says about each feature: a line to show, and the rest to search as well.

    Numbers, such as an m/z, are shown only where there are no words. A name that was cut leads.
    """
    data, shown, rest = analysis.dataset, [], []
    columns = [values[positions] for values in data.feature_annotations.values()]
    for name, *texts in zip(data.feature_names[positions], *columns, strict=True):
        words, numbers = [name] if len(name) > _LONGEST_NAME else [], []
        for kind, text in zip(data.feature_annotations, texts, strict=True):
            if text and _NUMBER.fullmatch(text):
                numbers.append(f"{kind} {text}")
            elif text and text != name:
                words.append(text)
        shown.append(_joined(words or numbers))
        rest.append(_joined(numbers if words else []))
    return shown, rest


def _joined(texts: list[str]) -> str:
    return " · ".join(shortened(text, _LONGEST_TEXT) for text in dict.fromkeys(texts))


def _share(value: float) -> str:
    if value < 1e-4:
        return "< 0.01%" if value else "0"
    return f"{value:.{1 if value >= 0.01 else 2}%}"


def _small(value: float) -> str:
    return f"{value:.0e}".replace("e-0", "e-") if value >= 1e-99 else "< 1e-99"
