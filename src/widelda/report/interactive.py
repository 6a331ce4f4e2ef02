"""What report.js needs to draw the moving pictures: BokehJS, and each scene's points and names."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from bokeh.util.paths import bokehjs_path

from widelda.evaluation.overview import Overview
from widelda.evaluation.view import View
from widelda.methods.pursuit.path import PenaltyPath
from widelda.plots import style
from widelda.plots.curves import shrinkage_text
from widelda.plots.names import shortened
from widelda.plots.outliers import pinned
from widelda.report.colourings import Colouring, colourings
from widelda.report.figures import shown_rows
from widelda.tours import grand_tour
from widelda.workflows.analyze import AnalysisResult
from widelda.workflows.explore import OnPart

# For each Matplotlib marker: Bokeh's name, its size for the same ink, and the legend's character.
_MARKERS = {
    "o": ("circle", 1.0, "●"),
    "^": ("triangle", 1.15, "▲"),
    "s": ("square", 0.9, "■"),
    "D": ("diamond", 1.35, "◆"),
    "v": ("inverted_triangle", 1.15, "▼"),
    "P": ("plus", 1.1, "✚"),
    "*": ("star", 1.35, "★"),
    "x": ("x", 1.1, "×"),
}
# Coordinates travel as 16-bit integers. ±_EDGE marks an outlier, and the one below −_EDGE a gap.
_EDGE = 32767
_MOST_POSITIONS = 30_000  # of a sample at a λ
_LONGEST_NAME = 200


def library() -> list[str]:
    """BokehJS and its JavaScript interface, from the installed package."""
    names = "bokeh.min.js", "bokeh-api.min.js"
    return [(bokehjs_path() / "js" / name).read_text(encoding="utf-8") for name in names]


def overview_scene(analysis: AnalysisResult, overview: Overview) -> dict[str, Any]:
    rows = overview.part.rows
    scene = _scene(analysis, rows, colourings(analysis, rows), [overview.coordinates[None]])
    return scene | {"axisNames": overview.axis_names, "panels": [""]}


def classifier_scene(analysis: AnalysisResult, view: View) -> dict[str, Any]:
    """The classifier's view, with the frames of its tour."""
    rows = shown_rows(analysis)
    pair = np.array([view.coordinates[rows], view.held_out[rows]])
    n_axes = max(pair.shape[2], 2)
    frames = np.eye(n_axes, 2)[None]
    if n_axes > 2:
        frames = grand_tour(n_axes, start=frames[0], n_targets=8, step=0.03, random_state=0)
    samples = analysis.predictions.iloc[rows]
    return _paired_scene(analysis, rows, [pair], view.axis_names) | {
        "frames": frames.round(3).tolist(),
        "predicted": pd.Index(analysis.model.classes_).get_indexer(samples["predicted"]).tolist(),
        "percent": np.rint(100 * samples["confidence"].fillna(0)).astype(int).tolist(),
    }


def penalty_scene(analysis: AnalysisResult, run: OnPart[PenaltyPath]) -> dict[str, Any]:
    """The views along the penalty path."""
    path = run.result
    assert path is not None
    rows = analysis.plan.rows[run.part.rows]
    last = len(path.shrinkages) - 1
    steps = np.linspace(0, last, min(last + 1, _MOST_POSITIONS // len(rows))).round().astype(int)
    steps = np.union1d(steps, [path.best])
    pairs = [np.array([path.coordinates[k], path.held_out[k]]) for k in steps]
    axis_names = ["Axis 1", "Axis 2"][: path.coordinates.shape[2]]
    return _paired_scene(analysis, rows, pairs, axis_names) | {
        "start": int(np.searchsorted(steps, path.best)),
        "captions": [
            f"λ = {shrinkage_text(path.shrinkages[k])}: index {path.index[k]:.2f} in training, "
            f"held-out separation {path.separation[k]:.2f}".replace("nan", "unknown")
            for k in steps
        ],
    }


def _paired_scene(
    analysis: AnalysisResult, rows: np.ndarray, pairs: list[np.ndarray], axis_names: list[str]
) -> dict[str, Any]:
    """Training and held-out points. A single axis gets jitter for its second."""
    if len(axis_names) == 1:
        pairs = [np.dstack([pair, np.tile(style.jitter(len(rows)), (2, 1))]) for pair in pairs]
    return _scene(analysis, rows, [Colouring.by_class(analysis, rows)], pairs) | {
        "axisNames": [*axis_names, "(only jitter)"][:2],
        "panels": list(style.PANELS.values()),
    }


def _scene(
    analysis: AnalysisResult, rows: np.ndarray, ways: list[Colouring], views: list[np.ndarray]
) -> dict[str, Any]:
    """Each of the `views` is panels × samples × axes."""
    return {
        "names": [shortened(name, _LONGEST_NAME) for name in analysis.dataset.sample_names[rows]],
        "controls": np.flatnonzero(analysis.plan.is_control[rows]).tolist(),
        "colourings": [_legend_and_codes(colouring) for colouring in ways],
        "points": [_packed(points, ways[0].codes) for points in views],
    }


def _legend_and_codes(colouring: Colouring) -> dict[str, Any]:
    legend = [
        {"name": shortened(name, _LONGEST_NAME), "colour": style.colour(code, colouring.is_ordered)}
        | dict(zip(("marker", "size", "sign"), _MARKERS[style.marker(code)], strict=True))
        for code, name in colouring.legend.items()
    ]
    codes = (colouring.codes % len(legend)).tolist()
    return {"name": shortened(colouring.name, 40), "legend": legend, "codes": codes}


def _packed(points: np.ndarray, codes: np.ndarray) -> str:
    """The points in base 64, with each axis's range made −1 to 1."""
    points, is_moved = pinned(points, codes)
    low, high = np.nanmin(points, axis=(0, 1)), np.nanmax(points, axis=(0, 1))
    scaled = (2 * points - low - high) / np.where(high > low, high - low, 1)
    whole = np.where(is_moved, np.sign(scaled) * _EDGE, np.rint(scaled.clip(-1, 1) * (_EDGE - 1)))
    return base64.b64encode(np.nan_to_num(whole, nan=-_EDGE - 1).astype("<i2").tobytes()).decode()
