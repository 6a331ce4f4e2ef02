"""Show each sample where the view of a fold that left it out puts it.

Leading axes of an argument are a stack of independent problems.
"""

from collections.abc import Iterable

import numpy as np

from widelda.core.fold import Split


def held_out_view(
    full: np.ndarray, folds: Iterable[tuple[Split, np.ndarray, np.ndarray]], n_leading: int
) -> np.ndarray:
    """Held-out samples on the axes of `full` (samples × axes); NaN for those that no fold has.

    Each fold gives a split, and its training and held-out samples in its own view. The first
    `n_leading` axes are lined up apart from the others. Lining up all at once would let the full
    view, which has seen every label, choose the plane, and that separates even pure noise.
    """
    held_out = np.full_like(full, np.nan)
    parts = [slice(n_leading)]
    if full.shape[-1] > n_leading:
        parts.append(slice(n_leading, None))
    for split, train, test in folds:
        for part in parts:
            views = test[..., part], train[..., part], full[..., split.train, part]
            held_out[..., split.test, part] = align_view(*views)
    return held_out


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


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """The closest orthogonal matrix. That of A'B turns A as near to B as it can get."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def _sphering(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The map to unit scatter, and the map back. A direction with no spread goes to 0."""
    squares, axes = np.linalg.eigh(centred.mT @ centred)
    varies = squares > 1e-14 * squares[..., -1:]
    lengths = np.sqrt(np.where(varies, squares, 1.0))
    return axes * (varies / lengths)[..., None, :], (axes * (varies * lengths)[..., None, :]).mT
