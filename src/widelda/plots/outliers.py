"""Keep a few outlying samples from squeezing all the others into a corner of a picture."""

import numpy as np

# Points are outlying this far beyond the classes' quartiles, in the widest interquartile range.
# For one normal class that is 4.7 standard deviations, as with Tukey's outer fences.
_FENCE = 3.0
_LEAST_ROOM = 0.6  # of an axis; while the other points have that much, none is moved
_MARGIN = 0.06  # of the other points' range: the space between them and the edge
_MOST_OUTLYING = 0.1  # of the points; more are a tail or a subtype, which the picture should show


def pinned(points: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points with outlying coordinates moved in to the edge, and a mask of those coordinates.

    `points` is ... × samples × axes, NaN where unknown; all its panels share their limits.
    A class that lies far from the others, however small, is not outlying.
    """
    moved, codes = points.astype(float), np.broadcast_to(codes, points.shape[:-1])
    for axis in range(points.shape[-1]):
        values = moved[..., axis]
        known = np.isfinite(values)
        if not known.any():
            continue
        cores = np.array([_core(values[known & (codes == k)]) for k in np.unique(codes[known])])
        low, high = cores.min(), cores.max()
        reach = max(_FENCE * np.ptp(cores, axis=1).max(), (high - low) / 2)
        inside = values[(values >= low - reach) & (values <= high + reach)]
        is_squeezed = 0 < np.ptp(inside) < _LEAST_ROOM * np.ptp(values[known])
        if reach and is_squeezed and len(inside) >= (1 - _MOST_OUTLYING) * known.sum():
            margin = _MARGIN * np.ptp(inside)
            moved[..., axis] = values.clip(inside.min() - margin, inside.max() + margin)
    return moved, (moved != points) & np.isfinite(points)


def _core(values: np.ndarray) -> np.ndarray:
    """The quartiles, rounded inwards, so that no extreme value has a share in them."""
    return np.sort(values)[[(len(values) + 2) // 4, -1 - (len(values) + 2) // 4]]
