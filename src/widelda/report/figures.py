"""The still pictures of an analysis."""

import numpy as np
import pandas as pd

from widelda import plots
from widelda.core.blocks import Blocks
from widelda.plots.features import numeric_names
from widelda.plots.style import FEW_CLASSES
from widelda.report.findings import Findings
from widelda.report.pictures import COLUMN, TWO_COLUMNS, Picture, picture

_MOST_POINTS = 3000
_FEWEST_OF_A_CLASS = 20


def shown_rows(analysis: Findings) -> np.ndarray:
    """The samples that get a point in the classifier's view."""
    order = np.random.default_rng(0).permutation(len(analysis.probabilities))
    labels = pd.Series(np.asarray(analysis.dataset.y)[order])
    is_early = labels.groupby(labels, dropna=False).cumcount() < _FEWEST_OF_A_CLASS
    return np.union1d(order[:_MOST_POINTS], order[is_early])


def view_picture(analysis: Findings) -> Picture:
    view, rows = analysis.view, shown_rows(analysis)
    labels = np.asarray(analysis.dataset.y)[rows]
    return picture(
        "The training samples and the held-out samples in the classifier's view",
        lambda ax: plots.projection(
            view.coordinates[rows], labels, view.held_out[rows], axis_names=view.axis_names, ax=ax
        ),
        TWO_COLUMNS,
        3.2,
    )


def pictures(analysis: Findings) -> dict[str, Picture]:
    """Every picture that this analysis can honestly show, by name."""
    evaluation, path, forecast = analysis.evaluation, analysis.path, analysis.forecast
    n_classes = len(evaluation.classes)
    confusion_size = (COLUMN, 2.7 + 0.13 * n_classes) if n_classes <= 12 else (TWO_COLUMNS, 6.6)
    found = {
        "view": view_picture(analysis),
        "confusion": picture(
            "Confusion matrix", lambda ax: plots.confusion(evaluation, ax=ax), *confusion_size
        ),
        "roc": picture("ROC curves", lambda ax: plots.roc(evaluation, ax=ax)),
        "calibration": picture("Calibration", lambda ax: plots.calibration(evaluation, ax=ax)),
        "permutation": picture(
            "The permutation test", lambda ax: plots.permutation(evaluation, ax=ax), rows=2
        ),
    }
    if path is not None:
        found["path"] = picture(
            "Separation against the penalty", lambda ax: plots.penalty_path(path, ax=ax), height=2.7
        )
    if forecast is not None:
        found["forecast"] = picture(
            "Error against projection size", lambda ax: plots.forecast(forecast, ax=ax)
        )
        if forecast.classes_differ and analysis.has_findings:
            found["learning"] = picture(
                "Error against sample size", lambda ax: plots.learning_curve(forecast, ax=ax)
            )
    return found | (_feature_pictures(analysis) if len(analysis.leading_features(1)) else {})


def _feature_pictures(analysis: Findings) -> dict[str, Picture]:
    data, n_classes = analysis.dataset, len(analysis.evaluation.classes)
    is_map = n_classes > FEW_CLASSES
    columns = analysis.leading_features(
        12 if is_map else 6 if n_classes <= 4 else 4
    ).index.to_numpy()
    found = {
        "values": picture(
            "The leading features' values by class",
            lambda ax: plots.feature_values(
                analysis.prepared, data.y, columns, feature_names=data.feature_names, ax=ax
            ),
            COLUMN if n_classes <= 4 else TWO_COLUMNS,
            (1.6 if is_map else 1.0)
            + max(len(columns), 2) * (0.22 if is_map else 0.25 + 0.1 * n_classes),
        )
    }
    if analysis.linear_rule and _is_spectrum(analysis.prepared):
        positions = numeric_names(data.feature_names)
        found["weights"] = picture(
            "Weights along the features",
            lambda ax: plots.weights(analysis.linear_rule, positions, ax=ax),
            TWO_COLUMNS,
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
