"""Tours: smooth sequences of views, as plain arrays of frames.

A frame is features × axes with orthonormal columns, and a tour is frames × features × axes.
`X @ tour` gives every frame's coordinates. The guided and penalty tours, like
`ProjectionPursuit`, give frames for the standardised features unless told otherwise.
"""

from numbers import Real
from typing import Any

import numpy as np

from widelda.estimators.view_inputs import (
    check_dimensions,
    check_projection,
    check_shrinkages,
    check_view_training,
)
from widelda.methods.pursuit import path, search
from widelda.methods.pursuit.frames import orthonormalised, without_spin
from widelda.methods.pursuit.geodesic import interpolated, require_tour_memory
from widelda.methods.pursuit.index_functions import check_power
from widelda.methods.pursuit.optimum import PdaIndex, best_frames
from widelda.methods.pursuit.path import PenaltyPath
from widelda.methods.pursuit.span import Decomposition, feature_scales, scaling_penalty
from widelda.study.inputs import check_count, check_shrinkage, check_training, seed_of

__all__ = [
    "PenaltyPath",
    "geodesic",
    "grand_tour",
    "guided_tour",
    "penalty_path",
    "penalty_tour",
    "planned_tour",
    "radial_tour",
    "random_frame",
]


def random_frame(n_features: int, n_components: int = 2, *, random_state: Any = None) -> np.ndarray:
    """A frame drawn uniformly, features × axes.

    Parameters
    ----------
    n_features : int
    n_components : int, default=2
        The view's dimension.
    random_state : int, generator or None, default=None
        Seeds the draws.

    Returns
    -------
    array of shape (n_features, n_components)

    Examples
    --------
    >>> random_frame(5, random_state=0).shape
    (5, 2)
    """
    return _random_frames(1, n_features, n_components, random_state)[0]


def geodesic(start: Any, end: Any, *, step: float = 0.05) -> np.ndarray:
    """The shortest path from the frame `start` to the plane of `end`.

    Frames are at most `step` radians apart. The view never spins within its plane, so the last
    frame shows the picture of `end`, perhaps turned or mirrored.

    Parameters
    ----------
    start, end : arrays of shape (n_features, n_components)
        Frames.
    step : float, default=0.05
        The largest angle between consecutive frames, in radians.

    Returns
    -------
    array of shape (n_frames, n_features, n_components)

    References
    ----------
    Buja, Cook, Asimov and Hurley (2005), for geodesic paths between planes.

    Examples
    --------
    >>> geodesic([1, 0], [0, 1], step=np.pi / 4)[:, :, 0].round(3)
    array([[1.   , 0.   ],
           [0.707, 0.707],
           [0.   , 1.   ]])
    """
    return planned_tour([start, end], step=step)


def planned_tour(frames: Any, *, step: float = 0.05) -> np.ndarray:
    """Start at the first of `frames`, and follow geodesics through the planes of the others.

    Parameters
    ----------
    frames : sequence of arrays of shape (n_features, n_components)
    step : float, default=0.05
        The largest angle between consecutive frames, in radians.

    Returns
    -------
    array of shape (n_frames, n_features, n_components)

    Examples
    --------
    >>> axes = np.eye(3)
    >>> planned_tour([axes[:, [0, 1]], axes[:, [0, 2]], axes[:, [1, 2]]], step=0.5).shape
    (9, 3, 2)
    """
    planes = [_checked_frame(frame, f"Frame {at}") for at, frame in enumerate(frames)]
    if len(shapes := {plane.shape for plane in planes}) != 1:
        raise ValueError(f"A tour needs frames of one shape, but they have {sorted(shapes)}.")
    return interpolated(np.array(planes), _checked_step(step))


def grand_tour(
    n_features: int,
    n_components: int = 2,
    *,
    n_targets: int = 10,
    start: Any = None,
    step: float = 0.05,
    random_state: Any = None,
) -> np.ndarray:
    """Wander from `start`, or a random frame, through `n_targets` random planes.

    Parameters
    ----------
    n_features : int
    n_components : int, default=2
        The view's dimension.
    n_targets : int, default=10
    start : array of shape (n_features, n_components), default=None
        The first frame.
    step : float, default=0.05
        The largest angle between consecutive frames, in radians.
    random_state : int, generator or None, default=None
        Seeds the draws.

    Returns
    -------
    array of shape (n_frames, n_features, n_components)

    Examples
    --------
    >>> grand_tour(4, start=np.eye(4, 2), random_state=0)[0].tolist() == np.eye(4, 2).tolist()
    True
    """
    count = check_count("n_targets", n_targets) + 1
    planes = _random_frames(count, n_features, n_components, random_state)
    if start is not None:
        planes[0] = _checked_start(start, planes[0].shape)
    return interpolated(planes, _checked_step(step))


def guided_tour(
    X: Any,
    y: Any = None,
    index: Any = "pda",
    *,
    n_components: int = 2,
    shrinkage: float = 0.5,
    r: float = 1,
    standardize: bool = True,
    start: Any = None,
    step: float = 0.05,
    random_state: Any = None,
) -> np.ndarray:
    """Climb an index from `start`, or a random view of the data, to a local maximum.

    The search keeps to the principal components that `ProjectionPursuit` would search, and the
    tour's first leg takes `start` into them.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,), default=None
        Each sample's class. Holes and central mass need none.
    index : str or callable, default="pda"
        As in `ProjectionPursuit`.
    n_components : int, default=2
        The view's dimension.
    shrinkage : float, default=0.5
        λ of the PDA index.
    r : float, default=1
        The power of the Lr index.
    standardize : bool, default=True
        Divide each feature by its standard deviation first.
    start : array of shape (n_features, n_components), default=None
        The first frame.
    step : float, default=0.05
        The largest angle between consecutive frames, in radians.
    random_state : int, generator or None, default=None
        Seeds the draws.

    Returns
    -------
    array of shape (n_frames, n_features, n_components)

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widelda.indices import pda_index
    >>> X, y = load_iris(return_X_y=True)
    >>> tour = guided_tour(X, y, random_state=0)
    >>> pda_index(X, y, tour[0], 0.5) < pda_index(X, y, tour[-1], 0.5)
    True
    """
    training = check_view_training(None, X, y, None, index)
    n_axes, step = check_dimensions(n_components, training.X.shape), _checked_step(step)
    if (weight := check_shrinkage(shrinkage)) is None:
        raise ValueError("guided_tour needs a number for shrinkage; penalty_path can choose one.")
    data = Decomposition.of(training.X, training.labels, scaling_penalty(standardize), n_axes)
    scale = feature_scales(data.moments, standardize)[:, None]
    rng = np.random.default_rng(seed_of(random_state))
    objective = search.IndexSearch(index, n_axes, y, weight, check_power(r)).objective(
        data.span, rng
    )
    dimension = objective.basis.shape[1]
    if start is None:
        first = rng.standard_normal((dimension, n_axes))
    else:
        start = _checked_start(start, (len(scale), n_axes))
        first = data.span_axes(start / scale)[:dimension] / np.diagonal(objective.basis)[:, None]
    visited = _spaced(search.climb(objective, orthonormalised(first)), step)
    require_tour_memory(len(visited), len(scale), n_axes)
    planes = orthonormalised(data.feature_weights(objective.basis @ visited) * scale)
    return interpolated(planes if start is None else np.concatenate([[start], planes]), step)


def penalty_path(
    X: Any,
    y: Any,
    shrinkages: Any = None,
    *,
    n_components: int = 2,
    variant: str = "total",
    standardize: bool = True,
    max_features: int | None = None,
    groups: Any = None,
    random_state: Any = 0,
) -> PenaltyPath:
    """The best PDA view for each λ, of the training samples and of held-out ones.

    One decomposition of the data, and one for each of five folds, serves every λ. From 500 samples
    and 500 features there are three folds.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,)
        Each sample's class.
    shrinkages : array of shape (n_views,), default=None
        The values of λ. By default 50, from 0 up to where the view stops changing.
    n_components : int, default=2
        The view's dimension.
    variant : {"total", "within"}, default="total"
        Which PDA index; see `indices.pda_index`. With "within" the axes are orthonormal on
        features scaled by their within-class standard deviations.
    standardize : bool, default=True
        Divide each feature by its standard deviation first.
    max_features : int, default=None
        Use this many features, which each fold chooses for itself.
    groups : array of shape (n_samples,), default=None
        Each sample's subject. No fold splits a subject.
    random_state : int, generator or None, default=0
        Seeds the folds.

    Returns
    -------
    PenaltyPath

    See Also
    --------
    penalty_tour : The frames of these views.

    References
    ----------
    Lee and Cook (2010), "A projection pursuit index for large p small n data", Statistics and
    Computing 20, 381–392.

    Examples
    --------
    >>> from widelda.datasets import make_needle
    >>> found = penalty_path(*make_needle(random_state=0), [0, 0.5, 0.9])
    >>> found.held_out.shape, found.index.round(1), found.separation.round(1) <= 0.1
    ((3, 100, 2), array([1. , 0.9, 0.5]), array([ True,  True,  True]))
    """
    training = check_training(None, X, y, groups=groups)
    view, labels = training.X, training.labels
    n_axes = check_dimensions(n_components, view.shape, max_features)
    index, grid = PdaIndex(variant, standardize), check_shrinkages(shrinkages)
    folds = path.view_folds(training, seed_of(random_state))
    if max_features is None:
        data = Decomposition.of(view, labels, index.penalty, n_axes)
        return path.penalty_path(data, index, folds, grid)
    return next(path.selective_paths(view, labels, index, n_axes, folds, [max_features], grid))[2]


def penalty_tour(
    X: Any,
    y: Any,
    shrinkages: Any = None,
    *,
    n_components: int = 2,
    variant: str = "total",
    standardize: bool = True,
    step: float | None = None,
) -> np.ndarray:
    """The best PDA view as λ changes: the frames behind `penalty_path`.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,)
        Each sample's class.
    shrinkages : array of shape (n_views,), default=None
        The values of λ. By default 50, from 0 up to where the view stops changing.
    n_components : int, default=2
        The view's dimension.
    variant : {"total", "within"}, default="total"
        Which PDA index; see `indices.pda_index`. With "within" the axes are orthonormal on
        features scaled by their within-class standard deviations.
    standardize : bool, default=True
        Divide each feature by its standard deviation first.
    step : float, default=None
        Join the views by geodesics with this angle between frames. By default, one frame a λ.

    Returns
    -------
    array of shape (n_frames, n_features, n_components)

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> penalty_tour(*load_iris(return_X_y=True), [0, 0.5, 0.9]).shape
    (3, 4, 2)
    """
    training = check_training(None, X, y)
    n_axes = check_dimensions(n_components, training.X.shape)
    index, grid = PdaIndex(variant, standardize), check_shrinkages(shrinkages)
    data = Decomposition.of(training.X, training.labels, index.penalty, n_axes)
    grid = path.shrinkage_range(data.span, index) if grid is None else grid
    require_tour_memory(len(grid), training.X.shape[1], n_axes)
    frames = best_frames(data, index, grid)[0]
    if step is not None:
        return interpolated(frames, _checked_step(step))
    return without_spin(frames, training.labels.n_classes - 1)


def radial_tour(frame: Any, feature: int, *, step: float = 0.05) -> np.ndarray:
    """Turn one feature, by position, out of a view and back, to show what it contributes.

    The middle frame gives the feature no weight, and the first and last are `frame`.

    Parameters
    ----------
    frame : array of shape (n_features, n_components)
    feature : int
        The feature's position.
    step : float, default=0.05
        The largest angle between consecutive frames, in radians.

    Returns
    -------
    array of shape (n_frames, n_features, n_components)

    Examples
    --------
    >>> radial_tour([0.6, 0.8], 0, step=0.5)[:, 0, 0].round(2) + 0
    array([0.6 , 0.32, 0.  , 0.32, 0.6 ])
    """
    start = _checked_frame(frame, "frame")
    n_features, n_axes = start.shape
    if check_count("feature", feature, -n_features) >= n_features:
        raise ValueError(f"feature={feature} is not a position among {n_features} features.")
    if n_axes == n_features:
        raise ValueError(f"A view of {n_axes} axes on {n_features} features cannot lose a feature.")
    # On these axes of the same plane, only the last gives the feature any weight.
    target = start @ np.linalg.svd(start[[feature]])[2][::-1].T
    target[feature] = 0
    if np.linalg.norm(target[:, -1]) < 1e-9:  # that axis was the feature itself
        weights = np.einsum("ij,ij->i", target, target)
        weights[feature] = np.inf
        target[np.argmin(weights), -1] = 1
    out = interpolated(np.array([start, orthonormalised(target)]), _checked_step(step))
    return np.concatenate([out, out[-2::-1]])


def _random_frames(count: int, n_features: int, n_axes: int, random_state: Any) -> np.ndarray:
    if check_count("n_components", n_axes) > check_count("n_features", n_features):
        raise ValueError(f"n_components={n_axes} is impossible with n_features={n_features}.")
    require_tour_memory(count, n_features, n_axes)
    rng = np.random.default_rng(seed_of(random_state))
    return orthonormalised(rng.standard_normal((count, n_features, n_axes)))


def _spaced(frames: np.ndarray, step: float) -> np.ndarray:
    """Drop the frames that a search visits within about `step` of the last one kept."""
    kept = [frames[0]]
    for frame in frames[1:-1]:
        if frame.shape[1] - np.sum((kept[-1].T @ frame) ** 2) > step**2:
            kept.append(frame)
    return np.array([*kept, frames[-1]])


def _checked_frame(frame: Any, name: str) -> np.ndarray:
    matrix = check_projection(frame, name=name)
    excess = np.abs(matrix.T @ matrix - np.eye(matrix.shape[1])).max()
    if excess > 1e-3:
        raise ValueError(
            f"{name} does not have orthonormal columns. numpy.linalg.qr(frame)[0] has, "
            "and spans the same plane."
        )
    return matrix if excess < 1e-12 else orthonormalised(matrix)


def _checked_start(start: Any, shape: tuple[int, ...]) -> np.ndarray:
    frame = _checked_frame(start, "start")
    if frame.shape != shape:
        raise ValueError(
            f"start has shape {frame.shape}, but {shape[0]} features and "
            f"n_components={shape[1]} need {shape}."
        )
    return frame


def _checked_step(step: Any) -> float:
    if not isinstance(step, Real) or not 0 < float(step) < np.inf:
        raise ValueError(f"step must be a positive angle in radians, not {step!r}.")
    return float(step)
