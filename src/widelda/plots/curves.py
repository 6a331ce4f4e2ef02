"""Error against the size of a projection, study or signature; separation against the penalty."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from widelda.evaluation.power_law import PowerLaw
from widelda.inference.learning_curve import LearningCurve
from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.pursuit.path import PenaltyPath
from widelda.plots import style


def forecast(
    result: Forecast, *, target_error: float | None = None, ax: Axes | None = None
) -> pd.DataFrame:
    """Draw the forecast error against the projection's size, with its band and the chosen size.

    That is the smallest size that reaches `target_error`, or else the best.

    Parameters
    ----------
    result : Forecast
        What `widelda.forecast` returns.
    target_error : float, default=None
        An error to mark, such as 0.1.
    ax : Axes, default=None
        By default, those of a new figure.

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


def learning_curve(result: Any, n_samples: Any = None, *, ax: Axes | None = None) -> pd.DataFrame:
    """Draw the extrapolation to other numbers of samples, labelled as one.

    Parameters
    ----------
    result : Analysis or Forecast
        An analysis, for its own model, or a forecast, for a random projection.
    n_samples : array of ints, default=None
        The sizes to draw. By default, a range around the present one.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        `n_samples`, `error`, `low`, `high` and, for a forecast, `dimensions`.

    Examples
    --------
    >>> import widelda
    >>> result = widelda.forecast(*widelda.datasets.make_correlated(100, 50, random_state=0))
    >>> learning_curve(result, [100, 200, 400])["error"].is_monotonic_decreasing
    True
    """
    if not isinstance(result, Forecast):
        return power_law(result.power_law, n_samples, ax=ax)
    now = [result.n_samples], [result.best_error]
    curve = result.learning_curve(n_samples)
    return _extrapolation(curve, result.chance_error, now, f"now: {result.n_samples:,}", ax)


def power_law(law: PowerLaw, n_samples: Any = None, *, ax: Axes | None = None) -> pd.DataFrame:
    """An analysis's learning curve, with the points that were measured."""
    measured = law.measured.to_numpy().T
    return _extrapolation(law.at(n_samples), law.chance_error, measured, "measured", ax)


def _extrapolation(
    curve: LearningCurve, chance: float, points: Any, name: str, ax: Axes | None
) -> pd.DataFrame:
    drawn = curve.to_frame()
    ax = _error_curve(ax, drawn["n_samples"], drawn, chance, "--", "extrapolated")
    ax.plot(*points, "D", c=style.VERMILION, label=name)
    ax.set_xlabel(f"Training samples\n{curve.label}")
    style.legend_above(ax)
    return drawn


def signature_size(analysis: Any, *, ax: Axes | None = None) -> pd.DataFrame:
    """Draw the error against the number of features, for an analysis with `max_features="auto"`.

    The errors are those of the tuning folds that chose the size.

    Parameters
    ----------
    analysis : Analysis
        What `analyze` returns.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    DataFrame
        `n_features`, `error`, `low`, `high` and `chosen`.

    Examples
    --------
    >>> import widelda
    >>> X, y = widelda.datasets.make_needle(40, 50, random_state=0)
    >>> int(signature_size(widelda.analyze(X, y, max_features="auto"))["chosen"].sum())
    1
    """
    if (drawn := analysis.size_curve) is None:
        raise ValueError('No size was chosen. Run the analysis with max_features="auto".')
    ax = _error_curve(ax, drawn["n_features"], drawn, analysis.evaluation.chance_error, "-")
    size, error = drawn.loc[drawn["chosen"].idxmax(), ["n_features", "error"]]
    ax.plot(size, error, "D", c=style.VERMILION, label=f"chosen: {size:,.0f}", clip_on=False)
    ax.set(xlabel="Number of features", ylabel="Error in tuning")
    style.legend_above(ax)
    return drawn


def penalty_path(path: PenaltyPath, *, ax: Axes | None = None) -> pd.DataFrame:
    """Draw the PDA index of the training samples, and the held-out separation, against λ.

    Parameters
    ----------
    path : PenaltyPath
        What `tours.penalty_path` returns, or an analysis's `path`.
    ax : Axes, default=None
        By default, those of a new figure.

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
    ax.plot(steps, drawn["index"], "--", color=style.GREY, label="training")
    ax.plot(steps, drawn["separation"], color=style.BLUE, lw=2, label="held out")
    best = drawn.index.get_loc(path.best)
    ax.plot(best, path.separation[path.best], "D", color=style.VERMILION, label="best")
    ticks = np.unique(np.linspace(0, len(drawn) - 1, 5).round().astype(int))
    ax.set_xticks(ticks, [shrinkage_text(value) for value in drawn["shrinkage"].iloc[ticks]])
    ax.set(xlabel="Penalty λ, in the path's own steps", ylabel="Separation", ylim=(-0.03, 1.03))
    style.legend_above(ax)
    return drawn


def shrinkage_text(value: float) -> str:
    """λ with two significant digits of both λ and 1 − λ."""
    if not 0.5 < value < 1:
        return f"{value:.2g}"
    return f"{value:.{1 - int(np.floor(np.log10(1 - value)))}f}"


def _error_curve(
    ax: Axes | None, x: Any, table: pd.DataFrame, chance: float, line: str, name: str = "error"
) -> Axes:
    ax = style.axes(ax)
    ax.fill_between(x, table["low"], table["high"], color=style.BLUE, alpha=0.16, lw=0)
    ax.plot(x, table["error"], line, color=style.BLUE, lw=2, label=name)
    ax.axhline(chance, color=style.GREY, ls=":", label="chance")
    ax.set_ylabel("Error on new samples")
    ax.set_ylim(0, min(1.02, 1.08 * max(chance, table["high"].max())))
    style.log_scale(ax, x)
    style.percent_ticks(ax.yaxis)
    return ax
