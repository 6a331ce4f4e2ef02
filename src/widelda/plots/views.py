"""Samples in a projection."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from widelda.plots import style
from widelda.plots.names import fitted, shortened
from widelda.plots.outliers import pinned

_BACKING = {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 0.5}
_BRIEF = 10  # letters; longer names, written among the points, would hide them


def projection(
    coordinates: Any,
    labels: Any = None,
    held_out: Any = None,
    *,
    loadings: Any = None,
    feature_names: Any = None,
    axis_names: Any = ("Axis 1", "Axis 2"),
    title: str | None = None,
    ax: Any = None,
) -> pd.DataFrame:
    """Draw the training samples and, beside them on the same scale, the held-out ones.

    A sample far beyond all the others is drawn at the edge, in a ring.

    Parameters
    ----------
    coordinates : array, samples × axes
        The first two axes are drawn. With one axis, each class gets a row.
    labels : array, optional
        Each sample's class, or None for an unlabelled sample.
    held_out : array like `coordinates`, optional
        Where each sample lands when the view is fitted without it; NaN where that is not known.
    loadings : array, features × axes, optional
        The five largest are listed under their axis.
    feature_names, axis_names : sequences of str, optional
    title : str, optional
    ax : Axes or a pair of Axes, optional
        One Axes is divided in two, and keeps the held-out samples.

    Returns
    -------
    DataFrame
        A row for each point: `panel`, `sample` (its position), `class`, `x` and, for two axes, `y`.

    Examples
    --------
    >>> from widelda import datasets, tours
    >>> X, y = datasets.make_needle(30, 200, random_state=0)
    >>> path = tours.penalty_path(X, y, [0.5])
    >>> projection(path.coordinates[0], y, path.held_out[0]).groupby("panel").size().tolist()
    [30, 30]
    """
    views = {"training": _two_axes(coordinates)}
    n, n_axes = views["training"].shape
    if held_out is not None:
        views["held out"] = _two_axes(held_out)
        if views["held out"].shape != (n, n_axes):
            raise ValueError(
                f"held_out has the shape {np.shape(held_out)}, and coordinates "
                f"{np.shape(coordinates)}. Give both a row a sample, with NaN where unknown."
            )
    classes, codes = style.class_codes(labels, n)
    names = np.append(classes, style.UNLABELLED)
    present = np.unique(codes)[np.argsort(np.unique(codes) < 0, kind="stable")]
    panels = style.side_by_side(ax, len(views), max(4.2, 0.14 * len(classes) * (n_axes == 1)))
    drawn, (shown, is_moved) = [], pinned(np.array(list(views.values())), codes)
    for k, (panel, (name, points)) in enumerate(zip(panels, views.items(), strict=True)):
        known = np.flatnonzero(np.isfinite(points).all(axis=1))
        table = {"panel": name, "sample": known, "class": names[codes[known]]}
        drawn.append(pd.DataFrame(table | dict(zip("xy", points[known].T, strict=False))))
        points = shown[k]
        if n_axes == 1:
            points = np.column_stack([points, codes % len(names) + style.jitter(n)])
        style.scatter_classes(panel, points[known], codes[known])
        style.ring_outliers(panel, points[is_moved[k].any(axis=1)])
        if n_axes == 2 and len(classes) > style.FEW_CLASSES and _are_brief(classes):
            _name_centres(panel, points[known], codes[known], classes)
        panel.set_xlabel(axis_names[0])
        if labels is not None and held_out is not None:
            panel.set_title(style.PANELS[name], loc="left", fontsize="medium")
    first, last = panels[0], panels[-1]
    if n_axes == 1:
        style.name_rows(first, names[present] if len(classes) else [""])
    else:
        first.set_ylabel(axis_names[1])
        if len(classes):
            style.class_legend(last, names[present], present)
    if last is not first:
        first.update_datalim(last.dataLim.get_points()[np.isfinite(last.dataLim).all(axis=1)])
        first.autoscale_view()
        last.sharex(first)
        last.sharey(first)
        last.tick_params(labelleft=False, left=n_axes == 2)
    if loadings is not None:
        _list_loadings(first, _two_axes(loadings)[:, :n_axes], feature_names, axis_names)
    if title is not None:
        text = f"{title}\n{first.get_title('left')}".strip()
        first.set_title(text, loc="left", fontsize="medium", **style.AS_TEXT)
    return pd.concat(drawn, ignore_index=True)


def _two_axes(values: Any) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"A projection needs a table with a column an axis, not {array.shape}.")
    return array.reshape(len(array), -1)[:, :2]


def _are_brief(classes: np.ndarray) -> bool:
    return max(len(str(name)) for name in classes) <= _BRIEF


def _name_centres(ax: Axes, points: np.ndarray, codes: np.ndarray, classes: np.ndarray) -> None:
    """With many classes, colours repeat and a legend alone is slow to read."""
    for code in np.unique(codes[codes >= 0]):
        x, y = np.median(points[codes == code], axis=0)
        text = shortened(classes[code])
        ax.text(x, y, text, ha="center", fontsize="x-small", bbox=_BACKING, **style.AS_TEXT)


def _list_loadings(ax: Axes, loadings: np.ndarray, feature_names: Any, axis_names: Any) -> None:
    names, lines = style.names_for(feature_names, len(loadings)), []
    for axis, weights in zip(axis_names, loadings.T, strict=False):
        top = np.argsort(-abs(weights), kind="stable")[: min(5, np.count_nonzero(weights))]
        labels = fitted(names[top], 16)
        terms = [f"{label} {weights[j]:+.2g}" for label, j in zip(labels, top, strict=True)]
        if terms:
            lines.append(f"{axis}:  {',  '.join(terms)}")
    note = ax.annotate(
        "\n".join(lines),
        (0, 0),
        (0, -40),
        xycoords="axes fraction",
        textcoords="offset points",
        va="top",
        fontsize="small",
        color="#444444",
        **style.AS_TEXT,
    )
    # The lines may run on under the next panel, so only their height claims room.
    note.set_in_layout(False)
    ax.set_xlabel(ax.get_xlabel() + "\n" * len(lines))
