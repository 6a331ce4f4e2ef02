"""How typical of its training samples a model finds another cohort."""

import numpy as np
from matplotlib.axes import Axes

from widelda.evaluation.shift import UNUSUAL
from widelda.plots import style


def typicality(values: np.ndarray, *, ax: Axes | None = None) -> None:
    """Draw a histogram of typicality, which is level for samples of the training population."""
    ax = style.axes(ax, 4.4, 3)
    edges = np.linspace(0, 1, round(1 / UNUSUAL) + 1)
    ax.stairs(np.histogram(values, edges)[0] / len(values), edges, fill=True, color=style.BLUE)
    ax.axhline(UNUSUAL, ls=":", color="black", label="training population")
    ax.set(xlabel="Typicality", ylabel="Samples", xlim=(0, 1))
    style.percent_ticks(ax.yaxis)
    style.legend_above(ax)
