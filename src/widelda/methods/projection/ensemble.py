"""Fit LDA in each of several projections, and average the members into one linear rule."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logsumexp

from widelda.core.blocks import Blocks, as_blocks
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, class_moments
from widelda.core.reduction import stacked_block
from widelda.machine.memory import require_memory
from widelda.machine.threads import threaded_map
from widelda.methods.projection.covariance_ridge import is_saturated, ridge_floor, saturated_ridge
from widelda.methods.projection.draws import Projections, best_candidates
from widelda.theory.gaussian import squared_distances, symmetric_root

_BATCH_WIDTH = 512  # projected coordinates that share one pass over the data
_BATCH_VALUES = 2**22  # projected values held at once, which bounds the memory


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The mean of the members' directions P'(PĈP')⁻¹PM', p × K.

    `members` are the numbers of the projections kept, and `dimension` their effective size.
    """

    moments: ClassMoments
    directions: np.ndarray
    members: np.ndarray
    dimension: float


def fit_ensemble(
    X: Blocks,
    labels: Labels,
    residual_df: float,
    priors: np.ndarray,
    projections: Projections,
    n_members: int,
    n_candidates: int,
) -> Ensemble:
    """Each member is the best of its own `n_candidates` projections (Cannings and Samworth).

    `residual_df` counts the independent residuals.
    """
    (n, p), d = X.shape, projections.size
    # Once the projections are wider than tall data, projecting its p × p scatter is cheaper.
    by_scatter = n > 2 * p and n_members * n_candidates * d > p
    rows = p if by_scatter else n
    require_memory(
        8 * (4 * rows * d + 5 * min(n, d) ** 2 + 5 * p * labels.n_classes + 4096 * d)
        + (40 * p**2 if by_scatter else 0),
        f"Projecting {n:,} samples × {p:,} features to {d:,} dimensions",
        "Pass a smaller n_components.",
    )
    moments = class_moments(X, labels, by_scatter, np.float64)
    source = X
    if by_scatter:
        source = as_blocks(np.vstack([symmetric_root(moments.scatter), moments.centred_means]))

    def solved(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        stacked = projections.apply(source, numbers)
        if not by_scatter:
            stacked = stacked_block(stacked, labels)[1]
        stacked = stacked.reshape(len(stacked), len(numbers), d).transpose(1, 0, 2)
        return _solve(stacked[:, :rows], stacked[:, rows:], labels, residual_df)

    def estimated_errors(numbers: np.ndarray) -> np.ndarray:
        return _log_error_bound(solved(numbers)[1], priors)

    def directions(numbers: np.ndarray) -> tuple[np.ndarray, float]:
        weights, _, dimensions = solved(numbers)
        return projections.lift(np.concatenate(weights), numbers), dimensions.sum()

    batch = max(1, min(_BATCH_WIDTH, _BATCH_VALUES // rows) // d)
    members = np.arange(n_members)
    if n_candidates > 1:
        candidates = _batches(np.arange(n_members * n_candidates), batch)
        errors = np.concatenate(list(threaded_map(estimated_errors, candidates)))
        members = best_candidates(errors, n_members)
    total, dimension = np.zeros((p, labels.n_classes)), 0.0
    for part, part_dimension in threaded_map(directions, _batches(members, batch)):
        total += part
        dimension += part_dimension
    return Ensemble(moments, total / n_members, members, dimension / n_members)


def _batches(numbers: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(numbers, np.arange(size, len(numbers), size))


def _solve(
    residuals: np.ndarray, means: np.ndarray, labels: Labels, residual_df: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """S⁻¹M', M·S⁻¹·M' and the effective dimension, for each of a stack of projected data sets."""
    m, (n_sets, rows, d) = labels.degrees_of_freedom, residuals.shape
    residuals, means = np.ascontiguousarray(residuals), np.ascontiguousarray(means)
    saturated = is_saturated(d, residual_df)
    dual = saturated and d > rows
    scatter = residuals @ residuals.mT if dual else residuals.mT @ residuals
    diagonal = np.einsum("ljj->lj", scatter)
    ridges = ridge_floor(diagonal.sum(axis=1) + (means**2).sum(axis=2) @ labels.counts)
    dimensions = np.full(n_sets, float(min(d, rows)))
    if saturated:
        found = np.array(
            [saturated_ridge(values, residual_df) for values in np.linalg.eigvalsh(scatter)]
        )
        ridges, dimensions = ridges + found[:, 0], found[:, 1]
    if not dual:
        diagonal += ridges[:, None]
        weights = np.linalg.solve(scatter, means.mT)
    else:
        # The push-through identity divides by the ridge, which must then stay well above rounding.
        ridges = np.maximum(ridges, 1e-9 * diagonal.sum(axis=1))
        diagonal += ridges[:, None]
        in_span = residuals.mT @ np.linalg.solve(scatter, residuals @ means.mT)
        weights = (means.mT - in_span) / ridges[:, None, None]
    return m * weights, m * (means @ weights), dimensions


def _log_error_bound(between: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The log of the summed Gaussian errors of every pair of classes: for two, the error itself.

    Unlike a count of training mistakes, it seldom ties.
    """
    own, rival = np.nonzero(~np.eye(len(priors), dtype=bool))
    distances = np.sqrt(squared_distances(between)[:, own, rival]).clip(1e-100)
    lead = distances / 2 + np.log(priors[own] / priors[rival]) / distances
    return logsumexp(log_ndtr(-lead) + np.log(priors[own]), axis=1)
