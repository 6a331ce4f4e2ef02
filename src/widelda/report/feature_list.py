"""The rows of the report's searchable table of features."""

import base64
import gzip
import json
from dataclasses import dataclass

import numpy as np

from widelda.plots.style import shortened
from widelda.report.findings import DISCOVERY_RATE, Findings

_MOST_ROWS = 60_000
_MOST_BYTES = 700_000


@dataclass(frozen=True)
class FeatureList:
    """The first rows, and the best `n_packed` as gzipped JSON columns in base 64.

    A row is its cells, and then its CSS class.
    """

    first: list[tuple[str, ...]]
    packed: str
    n_packed: int


def feature_list(analysis: Findings, n_first: int = 10) -> FeatureList:
    table, classes = analysis.evaluation.features.head(_MOST_ROWS), analysis.evaluation.classes
    effects = table[[f"effect_{name}" for name in classes.tolist()]].to_numpy()
    class_names = np.array([shortened(name, 30) for name in classes], dtype=object)
    columns = [
        [shortened(name, 250) for name in table["feature"]],
        [_share(value) for value in table["importance"]],
        [f"{value:.0%}" for value in table["stability"]],
        [f"{value:.2f}" if value >= 0.01 else _small(value) for value in table["fdr"]],
        np.where(effects.any(axis=1), class_names[effects.argmax(axis=1)], "–").tolist(),
        [f"{value:+z.1f}" if value < 1000 else "> 1000" for value in effects.max(axis=1)],
        np.where(table["fdr"] <= DISCOVERY_RATE, "", "faint").tolist(),
    ]
    count = len(table)
    while len(packed := _packed([column[:count] for column in columns])) > _MOST_BYTES:
        count = int(0.95 * count * _MOST_BYTES / len(packed))
    first = list(zip(*(column[:n_first] for column in columns), strict=True))
    return FeatureList(first, base64.b64encode(packed).decode(), count)


def _packed(columns: list[list[str]]) -> bytes:
    return gzip.compress(json.dumps(columns, separators=(",", ":")).encode(), 6, mtime=0)


def _share(value: float) -> str:
    return (
        "0"
        if not value
        else "< 0.01%"
        if value < 1e-4
        else f"{value:.{1 if value >= 0.01 else 2}%}"
    )


def _small(value: float) -> str:
    return f"{value:.0e}".replace("e-0", "e-") if value >= 1e-99 else "< 1e-99"
