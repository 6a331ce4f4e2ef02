"""The features that carry a classifier."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from sklearn.utils.validation import check_is_fitted

from widelda.evaluation.result import EvaluationResult
from widelda.plots import style
from widelda.plots.outliers import pinned
from widelda.study.inputs import check_count, check_matrix

_MOST_DOTS = 100  # a class and feature; more would bury the median


def top_features(evaluation: EvaluationResult, count: int = 15, *, ax: Any = None) -> pd.DataFrame:
    """Draw the leading features' importance and, beside it, their stability across folds.

    Without evidence that the classes differ, the plot says so.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` returns, or an analysis's `evaluation`.
    count : int, default=15
        How many features to draw.
    ax : Axes or a pair of them, default=None
        One is divided in two. By default, those of a new figure.

    Returns
    -------
    DataFrame
        Those rows of `evaluation.features`.

    Examples
    --------
    >>> from widelda import WideLDA, datasets, evaluate
    >>> result = evaluate(WideLDA(), *datasets.make_needle(40, 100, random_state=0), cv=3)
    >>> top_features(result)["feature"].iloc[0]
    'x99'
    """
    drawn = evaluation.features.head(check_count("count", count))
    left, right = style.side_by_side(ax, 2, 1.2 + 0.22 * len(drawn))
    left.barh(range(len(drawn)), drawn["importance"], color=style.BLUE)
    right.barh(range(len(drawn)), drawn["stability"], color=style.GREY)
    for panel, names in [(left, drawn["feature"]), (right, [""] * len(drawn))]:
        style.name_rows(panel, names)
        style.percent_ticks(panel.xaxis)
    left.set_xlabel("Share of the importance")
    right.set(xlabel="Stability: folds in which it is among the best", xlim=(0, 1))
    if evaluation.verdict not in ("predictive", "different"):
        warning = f"Not findings: the verdict is “{evaluation.verdict}”"
        left.set_title(warning, loc="left", fontsize="medium", color=style.VERMILION)
    return drawn


def feature_values(
    X: Any, y: Any, features: Any, *, feature_names: Any = None, ax: Axes | None = None
) -> pd.DataFrame:
    """Draw a row for each of `features`, with each class's values in it.

    Values are standardised. A marker is a class's median, and its line spans the middle half.
    More than eight classes get a heat map of the medians.

    Parameters
    ----------
    X : array or data frame of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        Each sample's class.
    features : sequence of str or int
        The names or positions of the features to draw.
    feature_names : sequence of str, default=None
        By default those of a frame.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        `feature`, `class`, and the standardised `lower` quartile, `median` and `upper` quartile.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> feature_values(X, y, ["petal width (cm)"])["median"].round(1).tolist()
    [-1.3, 0.1, 1.1]
    """
    view = check_matrix(X, allow_nan=True)
    given = getattr(X, "columns", None) if feature_names is None else feature_names
    names = style.names_for(given, view.shape[1])
    columns = np.array(
        [_position(feature, names) for feature in np.array(features, dtype=object, ndmin=1)]
    )
    classes, codes = style.class_codes(y, view.shape[0])
    values = pd.DataFrame(view.select(columns).dense(np.float64)[codes >= 0])
    values, codes = (values - values.mean()) / values.std(ddof=0).replace(0, 1), codes[codes >= 0]
    quartiles = [values.groupby(codes).quantile(q).to_numpy() for q in (0.25, 0.5, 0.75)]
    if len(classes) <= style.FEW_CLASSES:
        ax = style.axes(ax, 7, 1 + len(columns) * (0.25 + 0.1 * len(classes)))
        _draw_spreads(ax, values.to_numpy(), codes, quartiles)
        style.legend_above(ax, style.class_keys(range(len(classes))), classes)
    else:
        ax = style.axes(ax, 9, 1.8 + 0.3 * len(columns))
        _draw_medians(ax, quartiles[1])
        style.name_columns(ax, classes)
    style.name_rows(ax, names[columns])
    table = {
        "feature": np.tile(names[columns], len(classes)),
        "class": classes.repeat(len(columns)),
    }
    summaries = zip(("lower", "median", "upper"), quartiles, strict=True)
    return pd.DataFrame(table | {name: quartile.ravel() for name, quartile in summaries})


def _draw_spreads(ax: Axes, values: np.ndarray, codes: np.ndarray, quartiles: list) -> None:
    rows, n_classes = np.arange(values.shape[1]), len(quartiles[0])
    offsets = np.linspace(-0.4, 0.4, 2 * n_classes + 1)[1::2]
    dots: dict[str, Any] = {"alpha": 0.35, "ms": 5, "mew": 0, "rasterized": values.size > 3000}
    # All rows share one axis, so they share its limits.
    shown, is_moved = pinned(values.reshape(-1, 1), np.add.outer(codes * len(rows), rows).ravel())
    values, is_moved = shown.reshape(values.shape), is_moved.reshape(values.shape)
    for code, (offset, low, median, high) in enumerate(zip(offsets, *quartiles, strict=True)):
        colour, members = style.colour(code), values[codes == code]
        members = members[:: -(-len(members) // _MOST_DOTS)]
        heights = rows + offset + style.jitter(len(members))[:, None] * 0.7 / n_classes
        ax.plot(members.ravel(), heights.ravel(), ".", c=colour, **dots)
        ax.hlines(rows + offset, low, high, color=colour, lw=1.6)
        ax.plot(median, rows + offset, style.marker(code), c=colour, ms=6, mec="w", mew=0.5)
    samples, features = np.nonzero(is_moved)
    rings = np.column_stack([values[is_moved], features + offsets[codes[samples]]])
    style.ring_outliers(ax, rings)
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", lw=0, zorder=0)
    ax.set_xlabel("Standardised value")


def _draw_medians(ax: Axes, medians: np.ndarray) -> None:
    edges = [np.arange(count + 1) - 0.5 for count in medians.shape]
    mesh = ax.pcolormesh(*edges, medians.T, cmap="RdBu_r", norm=CenteredNorm(), rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, pad=0.02, aspect=12, label="Median, standardised")
    ax.spines[:].set_visible(False)


def weights(
    model: Any, positions: Any = None, *, n_axes: int = 2, ax: Axes | None = None
) -> pd.DataFrame:
    """Draw the leading axes' weights along ordered features, such as a spectrum's wavelengths.

    `model` is a fitted LDA classifier or `ProjectionPursuit`. A model without axes, such as
    `FlexibleLDA`, shows its `feature_importances_`. By default, `positions` are the features'
    names where those are numbers.

    Parameters
    ----------
    model : fitted estimator
    positions : array of shape (n_features,), default=None
        Each feature's place on the horizontal axis.
    n_axes : int, default=2
        The most axes to draw.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        `position`, and `axis_1`, ... or `importance`.

    Examples
    --------
    >>> from widelda import PenalizedLDA, datasets
    >>> X, y = datasets.make_correlated(100, 50, random_state=0)
    >>> weights(PenalizedLDA(0.5, penalty="smooth").fit(X, y), range(400, 450)).shape
    (50, 2)
    """
    check_is_fitted(model)
    lines = _lines_along_features(model, check_count("n_axes", n_axes))
    p = len(next(iter(lines.values())))
    if positions is None:
        positions = numeric_names(getattr(model, "feature_names_in_", range(p)))
    along = np.arange(p) if positions is None else np.asarray(positions, dtype=float)
    if along.shape != (p,):
        raise ValueError(f"There are {along.size} positions for {p} features.")
    drawn = pd.DataFrame({"position": along} | lines).sort_values("position", kind="stable")
    ax = style.axes(ax, 7, 3)
    ax.axhline(0, color=style.GREY, lw=0.6)
    for k, (name, dashes) in enumerate(zip(lines, cycle(["-", "--", ":"]))):
        curve, label = (drawn["position"], drawn[name]), name.replace("_", " ")
        ax.plot(*curve, ls=dashes, lw=0.9, c=style.colour(k), label=label, rasterized=p > 3000)
    ax.set(xlabel="Position", ylabel="Importance" if "importance" in lines else "Weight")
    if len(lines) > 1:
        style.legend_above(ax)
    return drawn


def _lines_along_features(model: Any, n_axes: int) -> dict[str, np.ndarray]:
    if hasattr(model, "scalings_") or hasattr(model, "components_"):
        axes = model.scalings_.T if hasattr(model, "scalings_") else model.components_
        return {f"axis_{k}": axis for k, axis in enumerate(axes[:n_axes], 1)}
    if hasattr(model, "feature_importances_"):
        return {"importance": model.feature_importances_}
    raise ValueError(
        f"A {type(model).__name__} has no axes: pass an LDA classifier or a ProjectionPursuit."
    )


def numeric_names(names: Any) -> np.ndarray | None:
    """The names as numbers, if they are numbers that only rise or only fall."""
    numbers = pd.to_numeric(pd.Series(list(names)), errors="coerce").to_numpy(dtype=float)
    if not np.isfinite(numbers).all():
        return None
    steps = np.diff(numbers)
    return numbers if (steps > 0).all() or (steps < 0).all() else None


def _position(feature: Any, names: np.ndarray) -> int:
    if isinstance(feature, int | np.integer) and -len(names) <= feature < len(names):
        return int(feature) % len(names)
    if feature not in (known := names.tolist()):
        raise ValueError(f"There is no feature {feature!r}. Give a feature's name or its position.")
    return known.index(feature)
