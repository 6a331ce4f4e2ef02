"""How models differ from the first, with paired intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from widelda.evaluation.comparison import ComparisonResult
from widelda.plots import style
from widelda.plots.names import shortened


def differences(
    comparison: ComparisonResult, figure: str = "error", *, ax: Axes | None = None
) -> pd.DataFrame:
    """Draw each model's difference from the first, with its paired 95% interval.

    Parameters
    ----------
    comparison : Comparison
        What `compare` returns.
    figure : "error" or "auc", default="error"
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        The `difference`, `low` and `high` that were drawn, by model.

    Examples
    --------
    >>> from widelda import compare, datasets
    >>> result = compare(*datasets.make_needle(40, 50), ["widelda", "PLS-DA"], cv=3)
    >>> differences(result).index.tolist()
    ['PLS-DA']
    """
    if figure not in ("error", "auc"):
        raise ValueError(f"figure must be 'error' or 'auc', not {figure!r}.")
    stem = "difference" if figure == "error" else "auc_difference"
    table = comparison.table[[stem, f"{stem}_low", f"{stem}_high"]].iloc[1:]
    table = table.set_axis(["difference", "low", "high"], axis=1)
    ax, places = style.axes(ax, height=1.2 + 0.3 * len(table)), np.arange(len(table))
    colours = np.where((table["low"] > 0) | (table["high"] < 0), style.BLUE, style.GREY).tolist()
    ax.axvline(0, color="black", lw=0.8)
    ax.hlines(places, table["low"], table["high"], colors=colours)
    ax.scatter(table["difference"], places, s=20, c=colours, zorder=3)
    style.name_rows(ax, table.index)
    name, better = ("Error", "lower") if figure == "error" else ("AUC", "higher")
    first = shortened(comparison.models[0], 16)
    ax.set_xlabel(f"{name} less that of {first}\n({better} is better)", **style.AS_TEXT)
    ax.locator_params("x", nbins=5)
    if figure == "error":
        style.percent_ticks(ax.xaxis)
    return table
