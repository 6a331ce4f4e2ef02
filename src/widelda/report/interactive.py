"""The report's moving pictures: Bokeh plots, and the coordinates that report.js moves them to."""

import base64
from typing import Any

import bokeh.models
import numpy as np
import pandas as pd
from bokeh.embed import json_item
from bokeh.resources import Resources

from widelda.plots import style
from widelda.plots.curves import shrinkage_text
from widelda.report.figures import shown_rows
from widelda.report.findings import Findings
from widelda.tours import grand_tour

models: Any = bokeh.models  # its type stubs lack models and arguments that it documents

# For each Matplotlib marker: Bokeh's name, its size for the same ink, and the legend's character.
MARKERS = {
    "o": ("circle", 1.0, "●"),
    "^": ("triangle", 1.15, "▲"),
    "s": ("square", 0.9, "■"),
    "D": ("diamond", 1.35, "◆"),
    "v": ("inverted_triangle", 1.15, "▼"),
    "P": ("plus", 1.1, "✚"),
    "*": ("star", 1.35, "★"),
    "x": ("x", 1.1, "×"),
}
_EDGE = 32767  # coordinates travel as 16-bit integers; the one below −_EDGE means unknown
_MOST_POSITIONS = 40_000  # of a sample at a λ


def library() -> str:
    """BokehJS, from the installed package."""
    return Resources(mode="inline", components=["bokeh"], minified=True).js_raw[0]


def scenes(analysis: Findings) -> dict[str, Any]:
    """The classifier's view with its tour, and the views along the penalty path."""
    found = {"view": _classifier_scene(analysis)}
    if analysis.path is not None:
        found["path"] = _penalty_scene(analysis)
    return found


def _classifier_scene(analysis: Findings) -> dict[str, Any]:
    view, rows = analysis.view, shown_rows(analysis)
    pair = _with_second_axis(np.array([view.coordinates[rows], view.held_out[rows]]))
    n_axes, start = pair.shape[2], np.eye(pair.shape[2], 2)
    frames = start[None]
    if n_axes > 2:
        frames = grand_tour(n_axes, start=start, n_targets=8, step=0.03, random_state=0)
    return {
        "plots": _plots(analysis, rows, view.axis_names[:2]),
        "points": _packed(pair),
        "axes": n_axes,
        "frames": frames.round(3).tolist(),
    }


def _penalty_scene(analysis: Findings) -> dict[str, Any]:
    path = analysis.path
    assert path is not None
    rows = np.flatnonzero(analysis.dataset.is_labelled)[analysis.path_run.part.rows]
    last = len(path.shrinkages) - 1
    steps = np.linspace(0, last, min(last + 1, _MOST_POSITIONS // len(rows))).round().astype(int)
    steps = np.union1d(steps, [path.best])
    pairs = [_with_second_axis(np.array([path.coordinates[k], path.held_out[k]])) for k in steps]
    return {
        "plots": _plots(analysis, rows, ["Axis 1", "Axis 2"][: path.coordinates.shape[2]]),
        "points": [_packed(pair) for pair in pairs],
        "start": int(np.searchsorted(steps, path.best)),
        "captions": [
            f"λ = {shrinkage_text(path.shrinkages[k])}: index {path.index[k]:.2f} in training, "
            f"held-out separation {path.separation[k]:.2f}".replace("nan", "unknown")
            for k in steps
        ],
    }


def _with_second_axis(pair: np.ndarray) -> np.ndarray:
    if pair.shape[2] > 1:
        return pair
    return np.dstack([pair, np.tile(style.jitter(pair.shape[1]), (2, 1))])


def _packed(pair: np.ndarray) -> str:
    """Training and held-out points (2 × samples × axes), with each axis's range made −1 to 1."""
    low, high = np.nanmin(pair, axis=(0, 1)), np.nanmax(pair, axis=(0, 1))
    scaled = (2 * pair - low - high) / np.where(high > low, high - low, 1)
    whole = np.nan_to_num(np.rint(scaled.clip(-1, 1) * _EDGE), nan=-_EDGE - 1).astype("<i2")
    return base64.b64encode(whole.tobytes()).decode()


def _plots(analysis: Findings, rows: np.ndarray, axis_names: list[str]) -> dict[str, Any]:
    """Two plots of one source, so that hovering over a sample marks it in both."""
    samples = analysis.samples.iloc[rows]
    codes = np.full(len(analysis.probabilities), -1)
    codes[analysis.dataset.is_labelled] = analysis.evaluation.labels
    fields = ["x0", "y0", "x1", "y1", "marker", "size", "colour", "alpha", "edge"]
    source = models.ColumnDataSource({field: [] for field in fields}, name="points")
    x_range, y_range = models.Range1d(-1.08, 1.08), models.Range1d(-1.08, 1.08)
    panels = []
    for k, title in enumerate(["Training samples", "Held-out samples"]):
        look = {"x": f"x{k}", "y": f"y{k}", "marker": "marker", "size": "size"}
        look |= {"fill_color": "colour", "line_color": "colour"}
        plot = models.Plot(
            title=models.Title(text=title, text_font_size="14px"),
            x_range=x_range,
            y_range=y_range,
            sizing_mode="stretch_both",
            outline_line_color="#c9ced4",
            min_border=4,
            name=f"panel{k}",
        )
        points = plot.add_glyph(
            source, models.Scatter(**look, fill_alpha="alpha", line_alpha="edge")
        )
        points.hover_glyph = models.Scatter(**look | {"line_color": "black"}, line_width=3)
        tips = [("sample", "@name"), ("class", "@label"), ("predicted", "@call")]
        tools = [
            models.HoverTool(tooltips=tips, limit=3, visible=False),
            models.TapTool(visible=False),
            models.BoxZoomTool(),
            models.ResetTool(),
        ]
        plot.toolbar = models.Toolbar(tools=tools, logo=None, autohide=True, active_drag=None)
        plot.toolbar_inner = True
        for side, name in zip(("below", "left"), [*axis_names, "(only jitter)"], strict=False):
            plot.add_layout(_bare_axis(name), side)
        panels.append((plot, 0, k))
    return {
        "item": json_item(models.GridBox(children=panels, sizing_mode="stretch_both", name="pair")),
        "code": codes[rows].tolist(),
        "name": [style.shortened(name, 100) for name in samples["sample"]],
        "predicted": pd.Index(analysis.model.classes_).get_indexer(samples["predicted"]).tolist(),
        "percent": np.rint(100 * samples["confidence"].fillna(0)).astype(int).tolist(),
    }


def _bare_axis(name: str) -> Any:
    """The units of a projection mean nothing, so it has a name and no numbers."""
    return models.LinearAxis(
        axis_label=name,
        axis_label_text_font_style="normal",
        axis_line_color=None,
        ticker=[],
    )
