"""Some rows or columns of a matrix that may not fit in memory."""

import tempfile
from typing import Any

import numpy as np

_LOADED_AT_ONCE = 2**26  # bytes: a mapped file this small is simply loaded


def features_at(holder: Any, kept: np.ndarray) -> dict[str, Any]:
    """The fields of a table or dataset that have an entry a feature, at these positions."""
    X, below = holder.X, holder.below_detection
    is_run = len(kept) > 0 and (np.diff(kept) == 1).all()  # a slice, which copies nothing
    return {
        "X": X[:, kept[0] : kept[-1] + 1] if is_run else subset(X, kept, 1),
        "feature_names": np.array(holder.feature_names, dtype=object)[kept],
        "feature_annotations": {
            key: each[kept] for key, each in holder.feature_annotations.items()
        },
        "below_detection": below[kept] if below is not None and below[kept].any() else None,
    }


def subset(X: Any, positions: np.ndarray, axis: int) -> Any:
    """Some rows or columns. Those of a large mapped file go to a temporary mapped file."""
    if not isinstance(X, np.memmap) or X.nbytes <= _LOADED_AT_ONCE or not len(positions):
        return X[:, positions] if axis else X[positions]
    if not X.flags.c_contiguous and X.flags.f_contiguous:
        return subset(X.T, positions, 1 - axis).T
    shape = (X.shape[0], len(positions)) if axis else (len(positions), X.shape[1])
    step = max(1, _LOADED_AT_ONCE // 8 // X[0].nbytes)
    with tempfile.TemporaryFile() as file:
        for start in range(0, shape[0], step):
            span = slice(start, start + step)
            file.write((X[span, positions] if axis else X[positions[span]]).tobytes())
        file.flush()
        return np.memmap(file, X.dtype, "r", shape=shape)
