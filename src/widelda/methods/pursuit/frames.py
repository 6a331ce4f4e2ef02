"""Frames (matrices with orthonormal columns), and the maps that line one view up with another.

Leading axes of an argument are a stack of independent problems.
"""

import numpy as np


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


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """The closest orthogonal matrix. That of A'B turns A as near to B as it can get."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def without_spin(frames: np.ndarray) -> np.ndarray:
    """Turn each frame of a sequence within its own plane, to lie nearest the one before."""
    turns = np.empty((len(frames), frames.shape[2], frames.shape[2]))
    turns[0] = np.eye(frames.shape[2])
    for at, step in enumerate(nearest_rotation(frames[1:].mT @ frames[:-1])):
        turns[at + 1] = step @ turns[at]
    return frames @ turns


def align_view(points: np.ndarray, fold_train: np.ndarray, full_train: np.ndarray) -> np.ndarray:
    """Carry `points` from a fold's view into the full view. All are samples × axes.

    `fold_train` and `full_train` are the fold's training samples in the two views. Of the affine
    maps that give them the full view's mean and covariance, this one matches them best. So the
    axes' signs, order and lengths do not matter, and no held-out sample shapes the map.
    """
    fold_centre, full_centre = (v.mean(axis=-2, keepdims=True) for v in (fold_train, full_train))
    source, target = fold_train - fold_centre, full_train - full_centre
    sphere_source, _ = _sphering(source)
    sphere_target, unsphere_target = _sphering(target)
    turn = nearest_rotation(sphere_source.mT @ (source.mT @ target) @ sphere_target)
    return (points - fold_centre) @ (sphere_source @ turn @ unsphere_target) + full_centre


def _sphering(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The map to unit scatter, and the map back. A direction with no spread goes to 0."""
    squares, axes = np.linalg.eigh(centred.mT @ centred)
    varies = squares > 1e-14 * squares[..., -1:]
    lengths = np.sqrt(np.where(varies, squares, 1.0))
    return axes * (varies / lengths)[..., None, :], (axes * (varies * lengths)[..., None, :]).mT
