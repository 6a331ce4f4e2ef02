"""Scale and rank the features, from the training rows of one fold alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, reciprocal
from widelda.core.reduction import residual_products
from widelda.methods.self_tuning.candidates import sample_gram

# The share of a typical variance that is added to each feature's own. It halves the weight of a
# feature that is several times quieter than usual, and leaves ordinary ones nearly alone.
_MODERATION = 1 / 5


@dataclass(frozen=True, eq=False)
class Screen:
    """Each feature's scale, and the features from best to worst."""

    scales: np.ndarray
    order: np.ndarray


def moderated_scales(variances: np.ndarray, varies: np.ndarray) -> np.ndarray:
    """1 / √(v + median v / 5): a feature that is quiet by chance is not blown up."""
    typical = np.median(variances[varies]) if varies.any() else 0.0
    return np.sqrt(reciprocal(variances + _MODERATION * typical)) * varies


def dense_scalings(moments: ClassMoments) -> list[np.ndarray]:
    """Scalings that ignore the labels: standardised, moderated, and as measured."""
    variances = moments.total_variances
    varies = variances > 0
    as_measured = varies / np.sqrt(variances.mean() or 1.0)
    return [np.sqrt(reciprocal(variances)), moderated_scales(variances, varies), as_measured]


def marginal_screen(moments: ClassMoments, count: int) -> Screen:
    """By each feature's moderated F statistic."""
    scales = moderated_scales(moments.within_variances, moments.total_squares > 0)
    return Screen(
        scales, best_features(moments.counts @ moments.centred_means**2 * scales**2, count)
    )


def joint_screens(
    X: Blocks,
    parts: Sequence[tuple[Labels, ClassMoments]],
    standardising: np.ndarray,
    gram: np.ndarray | None,
    count: int,
) -> list[Screen]:
    """By each feature's weight in a ridge rule on standardised features, whatever their units.

    This finds features whose signal is hidden under noise that they share with others.
    `gram` is the standardised samples' Gram matrix, or None where the moments have all of W.
    The parts' screens share one pass.
    """
    pairs, screens = [], []
    if gram is not None:
        for train, _ in parts:
            fold = sample_gram(gram, train, None)
            rank = min(train.independent_residuals, X.shape[1])
            pairs.append((train, _ridge_solve(fold.residuals, fold.cross, rank)))
    in_spans = residual_products(X, pairs, X.dtype) if pairs else []
    for at, (train, moments) in enumerate(parts):
        means = moments.centred_means.T * standardising[:, None]
        if in_spans:
            weights = means - standardising[:, None] * in_spans[at]
        else:
            scatter = moments.scatter * np.outer(standardising, standardising)
            weights = _ridge_solve(scatter, means, min(train.independent_residuals, len(means)))
        # A feature with little spread within classes weighs more than its total spread suggests.
        variances = moments.within_variances + _MODERATION * moments.total_variances
        scales = np.sqrt(reciprocal(variances))
        merit = weights**2 @ moments.counts * moments.total_variances * scales**2
        screens.append(Screen(scales, best_features(merit, count)))
    return screens


def _ridge_solve(scatter: np.ndarray, right: np.ndarray, rank: float) -> np.ndarray:
    ridge = max(np.trace(scatter) / rank, 1e-9)
    return np.linalg.solve(scatter + ridge * np.eye(len(scatter)), right)


def best_features(merit: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` highest merits, best first; near ties go by position."""
    keys = -(merit / (merit.max() or 1.0)).astype(np.float32)
    leaders = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
    # A nonpositive float32's bits fall as it rises, so one integer sort orders both fields.
    packed = (~np.abs(keys[leaders]).view(np.uint32)).astype(np.uint64) << np.uint64(32)
    return (np.sort(packed | leaders.astype(np.uint64))[:count] & np.uint64(2**32 - 1)).astype(int)
