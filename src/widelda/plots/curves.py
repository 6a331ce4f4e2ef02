"""Error against projection size and sample size, and separation against the penalty."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.pursuit.path import PenaltyPath
from widelda.plots import style


def forecast(
    result: Forecast, *, target_error: float | None = None, ax: Axes | None = None
) -> pd.DataFrame:
    """Draw the forecast error against the projection's size, with its band and the chosen size.

    That is the smallest size that reaches `target_error`, or else the best.

    Returns
    -------
    DataFrame
        `dimensions`, `error`, `low`, `high` and `chosen`.

    Examples
    --------
    >>> import widelda
    >>> from sklearn.datasets import load_digits
    >>> result = widelda.forecast(*load_digits(return_X_y=True), [5, 10, 20, 40])
    >>> forecast(result, target_error=0.15).query("chosen")["dimensions"].tolist()
    [20]
    """
    smallest = None if target_error is None else result.minimum_dimension(target_error)
    size = smallest or result.best_dimension
    drawn = result.to_frame()[["dimensions", "error", "low", "high"]]
    drawn = drawn.assign(chosen=result.dimensions == size).sort_values("dimensions")
    ax = _error_curve(ax, drawn["dimensions"], drawn, result.chance_error, "-")
    if target_error is not None:
        ax.axhline(target_error, color=style.VERMILION, ls="--", lw=1, label="target")
    label = f"{'smallest' if smallest else 'best'} size: {size:,}"
    ax.plot(size, drawn["error"][drawn["chosen"]].iloc[0], "D", c=style.VERMILION, label=label)
    ax.set_xlabel("Size of the random projection")
    style.legend_above(ax)
    return drawn


def learning_curve(
    result: Forecast, n_samples: Any = None, *, ax: Axes | None = None
) -> pd.DataFrame:
    """Draw the forecast's extrapolation to other numbers of samples, labelled as one.

    Returns
    -------
    DataFrame
        `n_samples`, `error`, `low`, `high` and `dimensions`.

    Examples
    --------
    >>> import widelda
    >>> result = widelda.forecast(*widelda.datasets.make_correlated(100, 50, random_state=0))
    >>> learning_curve(result, [100, 200, 400])["error"].is_monotonic_decreasing
    True
    """
    curve = result.learning_curve(n_samples)
    drawn = curve.to_frame()
    ax = _error_curve(ax, drawn["n_samples"], drawn, result.chance_error, "--")
    now = f"now: {result.n_samples:,}"
    ax.plot(result.n_samples, result.best_error, "D", c=style.VERMILION, label=now)
    ax.set_xlabel(f"Training samples\n{curve.label}")
    style.legend_above(ax)
    return drawn


def penalty_path(path: PenaltyPath, *, ax: Axes | None = None) -> pd.DataFrame:
    """Draw the PDA index of the training samples, and the held-out separation, against λ.

    Returns
    -------
    DataFrame
        `shrinkage`, `index` and `separation`.

    Examples
    --------
    >>> from widelda import datasets, tours
    >>> path = tours.penalty_path(*datasets.make_needle(30, 100, random_state=0), [0, 0.5, 0.9])
    >>> penalty_path(path)["index"].round(1).tolist()[0]
    1.0
    """
    drawn = pd.DataFrame(
        {"shrinkage": path.shrinkages, "index": path.index, "separation": path.separation}
    ).sort_values("shrinkage")
    ax, steps = style.axes(ax), np.arange(len(drawn))
    ax.plot(steps, drawn["index"], "--", color=style.GREY, label="index, in training")
    ax.plot(steps, drawn["separation"], color=style.BLUE, lw=2, label="held-out separation")
    best = drawn.index.get_loc(path.best)
    ax.plot(best, path.separation[path.best], "D", color=style.VERMILION, label="best")
    ticks = np.unique(np.linspace(0, len(drawn) - 1, 5).round().astype(int))
    ax.set_xticks(ticks, [shrinkage_text(value) for value in drawn["shrinkage"].iloc[ticks]])
    ax.set(xlabel="Penalty λ, in the path's own steps", ylabel="Index", ylim=(-0.03, 1.03))
    style.legend_above(ax)
    return drawn


def shrinkage_text(value: float) -> str:
    """λ with two significant digits of both λ and 1 − λ."""
    if not 0.5 < value < 1:
        return f"{value:.2g}"
    return f"{value:.{1 - int(np.floor(np.log10(1 - value)))}f}"


def _error_curve(ax: Axes | None, x: Any, table: pd.DataFrame, chance: float, line: str) -> Axes:
    ax = style.axes(ax)
    ax.fill_between(x, table["low"], table["high"], color=style.BLUE, alpha=0.16, lw=0)
    ax.plot(x, table["error"], line, color=style.BLUE, lw=2, label="error, with band")
    ax.axhline(chance, color=style.GREY, ls=":", label="chance")
    ax.set(xscale="log", ylabel="Error on new samples")
    ax.set_ylim(0, min(1.02, 1.08 * max(chance, table["high"].max())))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(x) < 200 * min(x) else (1,)))
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    style.percent_ticks(ax.yaxis)
    return ax
