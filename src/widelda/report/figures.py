"""The report's still pictures: Matplotlib plots as SVG images, in which text cannot act."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from widelda import plots
from widelda.core.blocks import Blocks
from widelda.plots.features import numeric_names
from widelda.plots.style import FEW_CLASSES
from widelda.report.findings import Findings

_MOST_POINTS = 3000
_FEWEST_OF_A_CLASS = 20
_THIRD, _HALF, _FULL = 3.3, 4.5, 9.2  # inches
_LOOK = {
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 9.5,
    "axes.edgecolor": "#767676",
    "xtick.color": "#444444",
    "ytick.color": "#444444",
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "widelda",
}


@dataclass(frozen=True)
class Picture:
    """`source` is a data address."""

    source: str
    description: str
    is_wide: bool


def shown_rows(analysis: Findings) -> np.ndarray:
    """The samples that get a point in the classifier's view."""
    order = np.random.default_rng(0).permutation(len(analysis.probabilities))
    labels = pd.Series(np.asarray(analysis.dataset.y)[order])
    is_early = labels.groupby(labels, dropna=False).cumcount() < _FEWEST_OF_A_CLASS
    return np.union1d(order[:_MOST_POINTS], order[is_early])


def view_picture(analysis: Findings) -> Picture:
    view, rows = analysis.view, shown_rows(analysis)
    labels = np.asarray(analysis.dataset.y)[rows]
    return _picture(
        "The training samples and the held-out samples in the classifier's view",
        lambda ax: plots.projection(
            view.coordinates[rows], labels, view.held_out[rows], axis_names=view.axis_names, ax=ax
        ),
        _FULL,
        4.0,
    )


def pictures(analysis: Findings) -> dict[str, Picture]:
    """Every picture that this analysis can honestly show, by name."""
    evaluation, path, forecast = analysis.evaluation, analysis.path, analysis.forecast
    n_classes = len(evaluation.classes)
    confusion_size = (_HALF, 2.7 + 0.13 * n_classes) if n_classes <= 12 else (_FULL, 8.4)
    found = {
        "view": view_picture(analysis),
        "confusion": _picture(
            "Confusion matrix", lambda ax: plots.confusion(evaluation, ax=ax), *confusion_size
        ),
        "roc": _picture("ROC curves", lambda ax: plots.roc(evaluation, ax=ax), _THIRD),
        "calibration": _picture(
            "Calibration", lambda ax: plots.calibration(evaluation, ax=ax), _THIRD
        ),
        "permutation": _picture(
            "The permutation test", lambda ax: plots.permutation(evaluation, ax=ax), _THIRD, rows=2
        ),
    }
    if path is not None:
        found["path"] = _picture(
            "Separation against the penalty", lambda ax: plots.penalty_path(path, ax=ax), height=2.7
        )
    if forecast is not None:
        found["forecast"] = _picture(
            "Error against projection size", lambda ax: plots.forecast(forecast, ax=ax)
        )
        if forecast.classes_differ and analysis.has_findings:
            found["learning"] = _picture(
                "Error against sample size", lambda ax: plots.learning_curve(forecast, ax=ax)
            )
    return found | (_feature_pictures(analysis) if analysis.top_features else {})


def _feature_pictures(analysis: Findings) -> dict[str, Picture]:
    data, n_classes = analysis.dataset, len(analysis.evaluation.classes)
    is_map = n_classes > FEW_CLASSES
    columns = analysis.leading_features(
        12 if is_map else 6 if n_classes <= 4 else 4
    ).index.to_numpy()
    found = {
        "values": _picture(
            "The leading features' values by class",
            lambda ax: plots.feature_values(
                analysis.prepared, data.y, columns, feature_names=data.feature_names, ax=ax
            ),
            _HALF if n_classes <= 4 else _FULL,
            (1.6 if is_map else 1.0)
            + max(len(columns), 2) * (0.22 if is_map else 0.25 + 0.1 * n_classes),
        )
    }
    if _is_spectrum(analysis.prepared):
        positions = numeric_names(data.feature_names)
        found["weights"] = _picture(
            "Weights along the features",
            lambda ax: plots.weights(analysis.model, positions, ax=ax),
            _FULL,
            2.6,
        )
    return found


def _is_spectrum(X: Blocks) -> bool:
    """Whether the features trace a curve: each is much like the next, in a thin sample."""
    n, p = X.shape
    if p < 20:
        return False
    starts = np.linspace(0, p - 2, 100).astype(int)
    rows = X.take(np.arange(0, n, -(-n // 200)))
    these, following = (pd.DataFrame(rows.select(starts + step).dense()) for step in (0, 1))
    with np.errstate(all="ignore"):  # a constant feature has no correlation
        return bool(these.corrwith(following).fillna(0).median() > 0.8)


def _picture(
    description: str,
    draw: Callable[[Any], object],
    width: float = _HALF,
    height: float = 3.4,
    rows: int = 1,
) -> Picture:
    file = io.BytesIO()
    with matplotlib.style.context(["default", _LOOK]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((width, height), layout="constrained")
        draw(figure.subplots(rows))
        figure.savefig(file, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
    return Picture(source, description, width == _FULL)
