"""The still pictures of an analysis, by the names of their files."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from widelda import plots
from widelda.evaluation.overview import Overview
from widelda.evaluation.view import View
from widelda.methods.pursuit.path import PenaltyPath
from widelda.plots import style
from widelda.plots.curves import power_law
from widelda.plots.features import numeric_names
from widelda.plots.names import shortened
from widelda.plots.outliers import pinned
from widelda.report.colourings import Colouring, colourings
from widelda.report.pictures import COLUMN, TWO_COLUMNS, Picture, picture
from widelda.workflows.analyze import AnalysisResult
from widelda.workflows.explore import Exploration, OnPart

_MOST_POINTS = 3000
_FEWEST_OF_A_CLASS = 20
_MOST_PANELS = 4  # of the principal components, each with another colouring
_MOST_CLASSES_IN_A_COLUMN = 12
_MOST_BATCHES = 30  # rows of a plot


def pictures(analysis: AnalysisResult, explored: Exploration) -> dict[str, Picture]:
    """Every picture that this analysis can honestly show.

    Without a finding, curves and matrices would only display luck, or the confounder's work.
    """
    evaluation = analysis.evaluation
    found = {"principal-components": _overview_picture(analysis, explored.overview)}
    if evaluation.verdict == "confounded":
        return found
    found["separation"] = view_picture(analysis, explored.view)
    found["permutation"] = picture(
        "The permutation test", lambda ax: plots.permutation(evaluation, ax=ax), rows=2
    )
    if evaluation.batch and 0 < (n_batches := len(evaluation.batch.by_batch)) <= _MOST_BATCHES:
        found["batches"] = picture(
            "The error in each batch",
            lambda ax: plots.batch_errors(evaluation, ax=ax),
            height=1 + 0.2 * n_batches,
        )
    if explored.path is not None:
        found |= _penalty_pictures(analysis, explored.path)
    if evaluation.is_finding:
        found |= _performance_pictures(analysis, explored) | _feature_pictures(analysis, explored)
    return found


def shown_rows(analysis: AnalysisResult) -> np.ndarray:
    """The samples that get a point in the classifier's view."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(~analysis.plan.is_control))
    labels = pd.Series(np.asarray(analysis.dataset.y)[order])
    is_early = labels.groupby(labels, dropna=False).cumcount() < _FEWEST_OF_A_CLASS
    return np.union1d(order[:_MOST_POINTS], order[is_early])


def view_picture(analysis: AnalysisResult, view: View) -> Picture:
    rows = shown_rows(analysis)
    return _paired_picture(
        "The training samples and the held-out samples in the classifier's view",
        view.coordinates[rows],
        np.asarray(analysis.dataset.y)[rows],
        view.held_out[rows],
        view.axis_names,
    )


def _paired_picture(
    description: str, training: np.ndarray, y: np.ndarray, held_out: np.ndarray, names: list[str]
) -> Picture:
    return picture(
        description,
        lambda ax: plots.projection(training, y, held_out, axis_names=names, ax=ax),
        TWO_COLUMNS,
        3.2 if len(set(y)) <= style.FEW_CLASSES else 3.8,  # then names have two lines each
        columns=2,
    )


def _overview_picture(analysis: AnalysisResult, overview: Overview) -> Picture:
    ways = colourings(analysis, overview.part.rows)[:_MOST_PANELS]
    points, is_moved = pinned(overview.coordinates, ways[0].codes)
    controls = points[analysis.plan.is_control[overview.part.rows]]

    def draw_panel(ax: Axes, colouring: Colouring) -> None:
        style.axes(ax).set(xlabel=overview.axis_names[0], ylabel=overview.axis_names[1])
        style.scatter_classes(ax, points, colouring.codes, colouring.is_ordered)
        ax.plot(*controls.T, "s", ms=7, mfc="none", mec="black", mew=0.6)
        style.ring_outliers(ax, points[is_moved.any(axis=1)])
        keys = style.class_keys(colouring.legend, colouring.is_ordered)
        style.legend_above(ax, keys, colouring.legend.values(), shortened(colouring.name, 40))

    def draw(grid: Axes | np.ndarray) -> None:
        panels = np.ravel(grid)  # type: ignore[arg-type]
        for ax, colouring in zip(panels, ways, strict=False):
            draw_panel(ax, colouring)
        for ax in panels[len(ways) :]:
            ax.remove()

    n_keys = max(len(colouring.legend) for colouring in ways)
    is_crowded = n_keys > style.ROWS_ABOVE  # then each panel needs the whole width for its legend
    columns = 1 if is_crowded else min(len(ways), 2)
    rows, height = -(-len(ways) // columns), 3 + 0.08 * min(n_keys, style.ROWS_ABOVE)
    width = TWO_COLUMNS if is_crowded or columns > 1 else COLUMN
    return picture("The first two principal components", draw, width, rows * height, rows, columns)


def _penalty_pictures(analysis: AnalysisResult, run: OnPart[PenaltyPath]) -> dict[str, Picture]:
    if (path := run.result) is None:
        return {}
    y = analysis.evaluation.classes[analysis.evaluation.labels[run.part.rows]]
    return {
        "penalty-view": _paired_picture(
            "The training samples and the held-out samples at the best penalty",
            path.coordinates[path.best],
            y,
            path.held_out[path.best],
            ["Axis 1", "Axis 2"],
        ),
        "penalty-path": picture(
            "Separation against the penalty", lambda ax: plots.penalty_path(path, ax=ax), height=2.2
        ),
    }


def _performance_pictures(analysis: AnalysisResult, explored: Exploration) -> dict[str, Picture]:
    evaluation, n_classes = analysis.evaluation, len(analysis.evaluation.classes)
    size = (COLUMN, max(2.4 + 0.1 * n_classes, 0.6 + 0.26 * n_classes))
    found = {
        "confusion": picture(
            "Confusion matrix",
            lambda ax: plots.confusion(evaluation, ax=ax),
            *(size if n_classes <= _MOST_CLASSES_IN_A_COLUMN else (TWO_COLUMNS, 6.6)),
        ),
        "roc": picture("ROC curves", lambda ax: _draw_roc(analysis, ax), height=min(size[1], 3.4)),
        "calibration": picture("Calibration", lambda ax: plots.calibration(evaluation, ax=ax)),
    }
    if (law := explored.power_law) is not None:
        found["learning-curve"] = picture(
            "Error against the number of samples", lambda ax: power_law(law, ax=ax), height=2.3
        )
    if explored.forecast is not None and (forecast := explored.forecast.result) is not None:
        found["compression"] = picture(
            "Error against projection size", lambda ax: plots.forecast(forecast, ax=ax), height=2.3
        )
    return found


def _draw_roc(analysis: AnalysisResult, ax: Axes) -> None:
    plots.roc(analysis.evaluation, positive=analysis.positive, ax=ax)
    if (point := analysis.operating_point) and point.wanted:
        place = 1 - point.rates.specificity.value, point.rates.sensitivity.value
        ax.plot(*place, "o", ms=8, mfc="none", mec="black", clip_on=False)


def _feature_pictures(analysis: AnalysisResult, explored: Exploration) -> dict[str, Picture]:
    data, n_classes, found = analysis.dataset, len(analysis.evaluation.classes), {}
    is_map = n_classes > style.FEW_CLASSES
    columns = analysis.leading_features(12 if is_map else 6 if n_classes <= 4 else 4).index
    if len(columns):
        row_height = 0.24 if is_map else 0.2 + 0.08 * n_classes
        found["feature-values"] = picture(
            "The leading features' values by class",
            lambda ax: plots.feature_values(
                explored.prepared, data.y, columns, feature_names=data.feature_names, ax=ax
            ),
            TWO_COLUMNS if is_map else COLUMN,
            (1.8 if is_map else 0.6 + 0.1 * n_classes) + max(len(columns), 2) * row_height,
        )
    if analysis.size_curve is not None:
        found["signature-size"] = picture(
            "Error against the number of features", lambda ax: plots.signature_size(analysis, ax=ax)
        )
    if explored.stretches is not None:
        positions = numeric_names(data.feature_names)
        found["curve"] = picture(
            "What the model uses along the curve",
            lambda ax: plots.weights(analysis.linear_rule or analysis.model, positions, ax=ax),
            height=2.2,
        )
    return found
