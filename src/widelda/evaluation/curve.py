"""Features that trace a curve, as in a spectrum, and the stretches of it that a model uses."""

from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from widelda.core.blocks import Blocks
from widelda.methods.flexible.convolutions import roughness

_MOST_POINTS = 4000  # from the middle of the curve; they show its smoothness as well as all would
_SMOOTH = 0.2  # a roughness, at which neighbouring features have a correlation of about 0.8
_RESOLUTION = 40  # importance is smoothed over this fraction of the curve, to join nearby peaks
_STANDS_OUT = 1.3  # times an even share of the importance


def is_curve(X: Blocks, model: Any) -> bool:
    """Whether the model treats the features as a curve, or they are plainly smooth."""
    if getattr(model, "rule_weights_", {}).get("convolutions"):
        return True
    start = max((X.shape[1] - _MOST_POINTS) // 2, 0)
    return roughness(X.select(np.arange(X.shape[1])[start:][:_MOST_POINTS])) < _SMOOTH


def leading_stretches(importances: np.ndarray, most: int = 3) -> list[tuple[int, int, float]]:
    """The first and last positions of runs of high importance, with their shares, largest first."""
    smooth = uniform_filter1d(importances, max(len(importances) // _RESOLUTION, 1))
    is_high = smooth > _STANDS_OUT * importances.mean()
    runs = np.flatnonzero(np.diff(is_high, prepend=False, append=False)).reshape(-1, 2)
    found = [
        (int(a), int(b) - 1, float(importances[a:b].sum() / importances.sum())) for a, b in runs
    ]
    return sorted(found, key=lambda run: -run[2])[:most]
