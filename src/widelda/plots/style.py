"""What all plots share: class colours and markers, axes, and users' text as plain text."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from widelda.storage.writing import printable

# Okabe and Ito's colours without yellow, then four of Tol's. With 7 markers, 77 pairs are distinct.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"),
    *("#882255", "#999933", "#332288", "#44AA99"),
)
FEW_CLASSES = 8  # as many as a legend can tell apart at a glance
MARKERS = ("o", "^", "s", "D", "v", "P", "*")
BLUE, VERMILION = COLOURS[:2]
GREY = "#767676"
UNLABELLED = "unlabelled"
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def colour(code: int) -> str:
    """The colour of a class; an unlabelled sample has the code −1."""
    return GREY if code < 0 else COLOURS[code % len(COLOURS)]


def marker(code: int) -> str:
    return "x" if code < 0 else MARKERS[code % len(MARKERS)]


def shortened(name: object, most: int = 26) -> str:
    """A name on one line, without its middle if it is long."""
    text = " ".join(printable(str(name)).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def class_codes(labels: Any, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each sample's position among them, or −1 without a label."""
    if labels is None:
        return np.empty(0, dtype=object), np.full(n, -1)
    if len(labels) != n:
        raise ValueError(f"There are {len(labels)} labels for {n} samples; give one a sample.")
    codes, classes = pd.factorize(np.asarray(labels, dtype=object), sort=True)
    return classes, codes


def names_for(names: Any, p: int) -> np.ndarray:
    if names is not None and len(names) != p:
        raise ValueError(f"There are {len(names)} feature_names for {p} features.")
    return np.array([f"x{j}" for j in range(p)] if names is None else list(names), dtype=object)


def axes(ax: Axes | None, width: float = 5.2, height: float = 3.6) -> Axes:
    """`ax`, or the axes of a new figure of this size."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def side_by_side(ax: Any, count: int, height: float) -> list[Axes]:
    """The caller's panels, or panels that share the place of one `ax`, which is the last."""
    if isinstance(ax, list | tuple | np.ndarray):
        if len(ax) != count:
            raise ValueError(f"ax must be one Axes, or {count} of them; not {len(ax)}.")
        return [axes(each) for each in ax]
    ax = axes(ax, 1 + 4.2 * count, height)
    if count == 1:
        return [ax]
    if (place := ax.get_subplotspec()) is None:
        raise ValueError("This ax is not a subplot, so it cannot be divided. Pass a pair of Axes.")
    *others, last = (place.subgridspec(1, count).subplots(squeeze=False))[0]
    ax.set_subplotspec(last.get_subplotspec())
    last.remove()
    return [*map(axes, others), ax]


def name_ticks(axis: Any, names: Any, most: int = 26, **properties: Any) -> None:
    """One tick a name, at 0, 1, 2, ..."""
    properties.setdefault("fontsize", 9 if len(names) <= 20 else 6.5)
    texts = [shortened(name, most) for name in names]
    axis.set_ticks(range(len(texts)), texts, **properties, **AS_TEXT)
    axis.set_tick_params(length=0)


def class_ticks(ax: Axes, classes: np.ndarray) -> None:
    """Class names along the bottom, turned where they would collide."""
    turned = {"rotation": 45 if len(classes) <= 12 else 90, "rotation_mode": "anchor"}
    is_long = max(len(str(name)) for name in classes) * len(classes) > 32
    name_ticks(
        ax.xaxis, classes, 16, **(turned | {"ha": "right", "va": "center"} if is_long else {})
    )


def percent_ticks(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: f"{100 * value:z.4g}%")


def class_legend(ax: Axes, names: Any, codes: Any, **placement: Any) -> None:
    """A legend of classes; by default to the right of the plot."""
    handles = [Line2D([], [], ls="", marker=marker(code), color=colour(code)) for code in codes]
    placement = placement or {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    legend = ax.legend(
        handles,
        ["."] * len(handles),  # a name that starts with "_" would be dropped here
        edgecolor="none",
        ncols=-(-len(handles) // 21),
        fontsize=9 if len(handles) <= 12 else 7,
        handletextpad=0.2,
        columnspacing=0.6,
        labelspacing=0.3,
        **placement,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shortened(name), **AS_TEXT)


def scatter_classes(ax: Axes, points: np.ndarray, codes: np.ndarray) -> list[Any]:
    """One collection a class, in the order of the codes that are present."""
    size = float(np.clip(600 / np.sqrt(max(len(codes), 1)), 4, 40))
    return [
        ax.scatter(
            points[codes == code, 0],
            points[codes == code, 1],
            s=size * {"*": 1.9, "D": 0.7, "s": 0.85}.get(marker(code), 1),
            c=colour(code),
            marker=marker(code),
            alpha=0.8 if len(codes) <= 1000 else 0.55,
            linewidths=0.9 if code < 0 else 0,
            rasterized=len(codes) > 500,
        )
        for code in np.unique(codes)
    ]


def jitter(n: int) -> np.ndarray:
    """Offsets within ±0.3 that keep points apart, and carry no information."""
    return np.random.default_rng(0).uniform(-0.3, 0.3, n)


def legend_above(ax: Axes, *entries: Any) -> None:
    """A legend in a row over the plot, where it hides nothing."""
    ax.legend(
        *entries,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        frameon=False,
        fontsize=8.5,
        borderpad=0,
        columnspacing=1,
        handlelength=1.5,
        handletextpad=0.4,
    )
