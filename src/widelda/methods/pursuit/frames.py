"""Frames (matrices with orthonormal columns).

Leading axes of an argument are a stack of independent problems.
"""

import numpy as np

from widelda.core.views import nearest_rotation


def orthonormalised(vectors: np.ndarray) -> np.ndarray:
    """Gram–Schmidt on the columns, in order. A dependent column becomes some new direction."""
    if vectors.shape[-1] == 1 and (lengths := np.linalg.norm(vectors, axis=-2)).all():
        return vectors / lengths[..., None]
    frame, triangle = np.linalg.qr(vectors)
    return frame * np.where(np.einsum("...jj->...j", triangle) < 0, -1.0, 1.0)[..., None, :]


def oriented(frame: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Flip each axis so that the first of its `marks` (rows) clear of rounding is negative."""
    sizes = np.abs(marks)
    first = np.argmax(sizes > 1e-3 * sizes.max(axis=-2, keepdims=True), axis=-2, keepdims=True)
    return frame * np.where(np.take_along_axis(marks, first, axis=-2) > 0, -1.0, 1.0)


def without_spin(frames: np.ndarray, n_leading: int) -> np.ndarray:
    """Turn each frame of a sequence within its own plane, to lie nearest the one before.

    The first `n_leading` axes turn apart from the others, so that neither leaks into the other.
    """
    if n_leading < frames.shape[2]:
        return np.dstack([without_spin(p, p.shape[2]) for p in np.dsplit(frames, [n_leading])])
    turns = np.empty((len(frames), frames.shape[2], frames.shape[2]))
    turns[0] = np.eye(frames.shape[2])
    for at, step in enumerate(nearest_rotation(frames[1:].mT @ frames[:-1])):
        turns[at + 1] = step @ turns[at]
    return frames @ turns
