"""What all plots share: class colours and markers, axes, and users' text as plain text."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from widelda.plots.names import fitted

# Okabe and Ito's colours without yellow, then four of Tol's. With 7 markers, 77 pairs are distinct.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"),
    *("#882255", "#999933", "#332288", "#44AA99"),
)
_QUARTILES = ("#A0DA39", "#22A884", "#31688E", "#440154")  # from viridis, light to dark
FEW_CLASSES = 8  # as many as a legend can tell apart at a glance
MARKERS = ("o", "^", "s", "D", "v", "P", "*")
BLUE, VERMILION = COLOURS[:2]
GREY = "#767676"
UNLABELLED = "unlabelled"
PANELS = {"training": "Training samples", "held out": "Held-out samples"}
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_LETTER, _LINE = 0.58, 1.25  # a typical letter's width and a line's height, in font sizes
_MOST_LINES = 3  # of one name
_LEGEND_KEY = 5  # the width of a legend's marker and the space around it, in letters
_ROWS_BESIDE, ROWS_ABOVE = 21, 12  # of a legend
_MOST_KEYS = 63  # a longer legend would crowd out its plot, and colours begin to repeat


def colour(code: int, is_ordered: bool = False) -> str:
    """The colour of a class, or of a quartile. An unlabelled sample has the code −1."""
    palette = _QUARTILES if is_ordered else COLOURS
    return GREY if code < 0 else palette[code % len(palette)]


def marker(code: int) -> str:
    return "x" if code < 0 else MARKERS[code % len(MARKERS)]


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


def room(ax: Axes, size: str) -> tuple[int, int]:
    """How many letters of this size fit across the axes, and how many lines down."""
    pixels = FontProperties(size=size).get_size_in_points() * ax.figure.dpi / 72
    return int(ax.bbox.width / (_LETTER * pixels)), int(ax.bbox.height / (_LINE * pixels))


def name_rows(ax: Axes, names: Any) -> None:
    """One row a name, from the top. The names take no more than about half the width."""
    size = "small" if len(names) <= 20 else "x-small"
    letters, lines = room(ax, size)
    labels = fitted(names, max(letters // 2, 12), _lines_each(lines, len(names)))
    ax.set_yticks(range(len(labels)), labels, fontsize=size, linespacing=1, **AS_TEXT)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.yaxis.set_tick_params(length=0)


def name_columns(ax: Axes, names: Any) -> None:
    """Names along the bottom, turned where they would collide."""
    size = "small" if len(names) <= 20 else "x-small"
    letters, lines = room(ax, size)
    look: dict[str, Any] = {}
    if fit_in_columns(ax, names):
        labels = fitted(names, letters)
    else:
        # Turned, a line's height lies across the axes, and a letter's width down them.
        across, down = int(letters * _LETTER / _LINE), int(lines * _LINE / _LETTER)
        labels = fitted(names, max(down // 2, 12), _lines_each(2 * across // 3, len(names)))
        look = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    ax.set_xticks(range(len(labels)), labels, fontsize=size, linespacing=1, **look, **AS_TEXT)
    ax.xaxis.set_tick_params(length=0)


def fit_in_columns(ax: Axes, names: Any) -> bool:
    """Whether the names can stand upright, side by side."""
    return max(len(str(name)) + 1 for name in names) * len(names) <= 0.9 * room(ax, "small")[0]


def _lines_each(lines: int, count: int) -> int:
    return int(np.clip(lines // max(count, 1), 1, _MOST_LINES))


def percent_ticks(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: f"{100 * value:z.4g}%")


def log_scale(ax: Axes, values: Any) -> None:
    """Put the horizontal axis on a log scale, with a few ticks in plain numbers."""
    ax.set_xscale("log")
    steps = (1, 2, 5) if max(values) < 200 * min(values) else (1,)
    ax.xaxis.set_major_locator(LogLocator(subs=steps))
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.xaxis.set_minor_locator(NullLocator())


def class_legend(ax: Axes, names: Any, codes: Any) -> None:
    """A legend of classes to the right of the plot, and at most about half as wide."""
    size = "small" if len(codes) <= 12 else "x-small"
    (letters, lines), n_columns = room(ax, size), -(-len(codes) // _ROWS_BESIDE)
    width = max(2 * letters // (3 * n_columns) - _LEGEND_KEY, 12)
    labels = fitted(names, width, _lines_each(lines * n_columns, len(codes)))
    keys = class_keys(codes)
    legend(
        ax, keys, labels, fontsize=size, loc="upper left", bbox_to_anchor=(1, 1), ncols=n_columns
    )


def legend_above(
    ax: Axes, handles: Any = None, names: Any = None, title: str | None = None
) -> None:
    """A legend over the plot, where it hides nothing, in as many rows as its width needs."""
    if handles is None:
        handles, names = ax.get_legend_handles_labels()
    letters, fewest_columns = room(ax, "small")[0], -(-len(handles) // ROWS_ABOVE)
    labels = fitted(names, max(letters // fewest_columns - _LEGEND_KEY * (fewest_columns > 1), 12))
    widths = np.array([len(label) + _LEGEND_KEY for label in labels])
    n_columns = (
        len(labels) if widths.sum() <= letters else max(letters // widths.max(), fewest_columns)
    )
    legend(ax, handles, labels, title, loc="lower right", bbox_to_anchor=(1, 1), ncols=n_columns)


def class_keys(codes: Any, is_ordered: bool = False) -> list[Line2D]:
    return [Line2D([], [], ls="", marker=marker(k), c=colour(k, is_ordered)) for k in codes]


def legend(
    ax: Axes, handles: Any, labels: list[str], title: str | None = None, **placement: Any
) -> None:
    """A compact legend, whose labels are plain text."""
    if len(handles) > _MOST_KEYS:
        return
    look: dict[str, Any] = {"frameon": False, "fontsize": "small", "borderpad": 0}
    look |= {"labelspacing": 0.3, "handlelength": 1.3, "handletextpad": 0.4, "columnspacing": 1}
    # A label that starts with "_" would be dropped, so the labels are set afterwards.
    made = ax.legend(handles, ["."] * len(handles), **look | placement)
    made.set_title(title or "", FontProperties(size="small"))
    made.get_title().set(**AS_TEXT)
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set(text=label, **AS_TEXT)


def scatter_classes(
    ax: Axes, points: np.ndarray, codes: np.ndarray, is_ordered: bool = False
) -> list[Any]:
    """One collection a class, in the order of the codes that are present."""
    scale = (FontProperties().get_size_in_points() / 10) ** 2  # markers shrink with the text
    size = scale * float(np.clip(400 / np.sqrt(max(len(codes), 1)), 4, 36))
    return [
        ax.scatter(
            points[codes == code, 0],
            points[codes == code, 1],
            s=size * {"*": 1.9, "D": 0.7, "s": 0.85}.get(marker(code), 1),
            c=colour(code, is_ordered),
            marker=marker(code),
            alpha=0.8 if len(codes) <= 1000 else 0.55,
            linewidths=0.9 if code < 0 else 0,
            rasterized=len(codes) > 500,
        )
        for code in np.unique(codes)
    ]


def ring_outliers(ax: Axes, points: np.ndarray) -> None:
    """Mark points that were moved in to the edge, and say so in the corner."""
    if len(points):
        ax.plot(*points.T, "o", ms=8, mfc="none", mec="black", mew=0.7)
        look: dict[str, Any] = {"ha": "right", "va": "top", "fontsize": "x-small", "color": GREY}
        ax.annotate("○ lies further out", (1, 0), (0, -25), ax.transAxes, "offset points", **look)


def jitter(n: int) -> np.ndarray:
    """Offsets within ±0.3 that keep points apart, and carry no information."""
    return np.random.default_rng(0).uniform(-0.3, 0.3, n)
