"""A tour as an animation."""

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes

from widelda.core.low_rank import LowRank
from widelda.plots import style
from widelda.study.inputs import check_matrix


class TourAnimation(FuncAnimation):
    """A Matplotlib animation that plays in a notebook. `.save("tour.gif")` writes it.

    Attributes
    ----------
    coordinates : array, frames × samples × axes
    """

    coordinates: np.ndarray

    def _repr_html_(self) -> str:
        return self.to_jshtml()


def tour(
    X: Any, frames: Any, labels: Any = None, *, interval: float = 50, ax: Axes | None = None
) -> TourAnimation:
    """Animate the centred samples `X @ frame` for each of `frames`, `interval` ms apart.

    `frames` come from `widelda.tours`; guided and penalty tours expect X standardised. With one
    axis, each class gets a row. These are training samples: on wide data, a view that was chosen
    with the labels separates them even if they are noise.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    frames : array of shape (n_frames, n_features, n_axes)
    labels : array of shape (n_samples,), default=None
        Each sample's class.
    interval : float, default=50
        Milliseconds between frames.
    ax : Axes, default=None
        By default, those of a new figure.

    Returns
    -------
    TourAnimation

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widelda import tours
    >>> X, y = load_iris(return_X_y=True)
    >>> animation = tour(X, tours.grand_tour(4, n_targets=1, step=2, random_state=0), y)
    >>> animation.coordinates.shape, "<img" in animation.to_jshtml()
    ((2, 150, 2), True)
    """
    view, frames = check_matrix(X, allow_nan=True), np.asarray(frames, dtype=float)
    view = LowRank.fit(view, rounds=0).filled(view)
    n, p = view.shape
    if frames.ndim != 3 or frames.shape[1] != p or not frames.size:
        raise ValueError(f"A tour of X is frames × {p} features × axes, not {frames.shape}.")
    flat = view.product(np.hstack(list(frames[:, :, :2])))
    coordinates = (flat - flat.mean(axis=0)).reshape(n, len(frames), -1).transpose(1, 0, 2)
    classes, codes = style.class_codes(labels, n)
    names, present = np.append(classes, style.UNLABELLED), np.unique(codes)
    ax, reach = style.axes(ax, 5.8, 4.5), 1.05 * abs(coordinates).max() or 1.0
    ax.set(xlim=(-reach, reach), xticks=[], yticks=[])
    points = coordinates
    if coordinates.shape[2] == 1:
        rows = np.searchsorted(present, codes) + style.jitter(n)
        points = np.dstack([coordinates, np.tile(rows, (len(frames), 1))])
        ax.set_ylim(len(present) - 0.4, -0.6)
    else:
        ax.set(ylim=(-reach, reach), aspect="equal")
    collections = style.scatter_classes(ax, points[0], codes)
    if len(classes):
        style.class_legend(ax, names[present], present)

    def show(at: int) -> list[Any]:
        for collection, code in zip(collections, present, strict=True):
            collection.set_offsets(points[at, codes == code])
        return collections

    figure: Any = ax.figure.figure  # the whole figure, even from within a subfigure
    animation = TourAnimation(figure, show, len(frames), interval=interval)
    animation.coordinates = coordinates
    return animation
