"""Weigh the candidate rules by their held-out likelihood, and average them into one."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from widelda.core.calibration import calibrate, held_out_labels, recalibrate, signal_probability
from widelda.core.folds import Samples
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments
from widelda.tuning.candidates import DENSE_RIDGES, SCREENED_RIDGES, RidgePath
from widelda.tuning.preparation import Preparation
from widelda.tuning.search import SCREENS, Search
from widelda.tuning.survey import Survey

# Weights follow the held-out likelihood to this power. Below 1, it hedges against the noise
# of choosing among many candidates on few samples.
_TEMPERING = 1 / 3
# The log prior of a dense rule over a screened one, which is noisier than its folds show.
# Leave-one-out already gives dense rules a head start, by more samples to train on.
_DENSE_PRIOR, _DENSE_PRIOR_LEFT_OUT = 1.5, 0.0
_NEGLIGIBLE_WEIGHT = 0.003
_SUBSET_RATIO = 3


@dataclass(frozen=True, eq=False)
class TunedRule:
    """Calibrated directions (p × K) and class offsets on the prepared values.

    `subset_weights` says how much of the average rests on each number of features.
    """

    preparation: Preparation
    moments: ClassMoments
    directions: np.ndarray
    offsets: np.ndarray
    shrinkage: float
    subset_weights: dict[int, float]


@dataclass(frozen=True, eq=False)
class _Scored:
    """Candidates' held-out scores, the factors that calibrate them, and their losses."""

    scores: np.ndarray
    sharpness: np.ndarray
    losses: np.ndarray
    mean_losses: np.ndarray
    log_weights: np.ndarray


def tune(
    samples: Samples, survey: Survey, max_features: int | None, leave_one_out: bool
) -> TunedRule:
    """Choose the transform, and average the rules on it."""
    preparation = survey.compressed or survey.linear
    search = Search(survey.prepared(preparation), samples.labels, samples.folds, leave_one_out)
    p = search.X.shape[1]
    limited = max_features is not None and max_features < p
    if not samples.folds:
        return _untuned(search, preparation, max_features if limited else None)
    held_out = _held_out(samples)
    dense = None
    if not limited or survey.is_doubtful:
        dense = _scored(search.dense_scores(), held_out, samples.labels)
    if dense is not None and survey.is_doubtful:
        plain = Search(survey.prepared(survey.linear), samples.labels, samples.folds, leave_one_out)
        plain_dense = _scored(plain.dense_scores(), held_out, samples.labels)
        if _is_clearly_better(plain_dense, dense, held_out):
            preparation, search, dense = survey.linear, plain, plain_dense
    varying = max(np.count_nonzero(search.scalings[0]), 1)
    sizes = _subset_sizes(min(max_features or p, varying) if limited else varying / _SUBSET_RATIO)
    found = _scored(search.screened_scores(sizes), held_out, samples.labels)
    n_screened = len(found.scores)
    if dense is not None and not limited:
        prior = _DENSE_PRIOR_LEFT_OUT if search.leave_one_out else _DENSE_PRIOR
        dense = replace(dense, log_weights=dense.log_weights + prior)
        found = _Scored(
            *map(np.concatenate, zip(vars(found).values(), vars(dense).values(), strict=True))
        )
    weights = softmax(found.log_weights)
    if limited:  # two screens together would use more features than one
        by_screen = weights.reshape(len(SCREENS), -1)
        by_screen[np.arange(len(SCREENS)) != by_screen.sum(axis=1).argmax()] = 0
    # Shrinking every weight, and not cutting some off, keeps the rule continuous in the data.
    weights = np.maximum(weights - _NEGLIGIBLE_WEIGHT * weights.max(), 0)
    weights /= weights.sum()
    averaged = np.tensordot(weights * found.sharpness, found.scores, 1)
    sharpness, biases = recalibrate(averaged, held_out, samples.labels.shares)
    belief = signal_probability(found.mean_losses, held_out, samples.labels.shares)
    sharpness, biases = belief * sharpness, belief * biases

    paths = []
    by_path = np.array([weights, sharpness * weights * found.sharpness])
    screened = by_path[:, :n_screened].reshape(2, len(SCREENS), len(sizes), -1)
    for screen, amounts in zip(SCREENS, screened.transpose(1, 2, 0, 3), strict=True):
        if len(used := np.flatnonzero(amounts[:, 0].any(axis=1))):
            fitted = search.screened_paths(screen, search.whole, [sizes[at] for at in used])
            paths += zip(fitted, amounts[used], strict=True)
    for scaling, amount in enumerate(
        by_path[:, n_screened:].reshape(2, -1, len(DENSE_RIDGES)).swapaxes(0, 1)
    ):
        if amount[0].any():
            paths.append((search.dense_path(scaling, search.whole), amount))
    return _summed(search, preparation, paths, biases)


def _held_out(samples: Samples) -> Labels:
    """The folds' held-out labels, with weights that sum to the number of independent samples."""
    labels = held_out_labels(samples.labels, samples.folds)
    rows = np.unique(np.concatenate([fold.test_rows for fold in samples.folds]))
    count = len(rows) if labels.copies_are_one else samples.labels.weights[rows].sum()
    if samples.groups is not None:
        count = np.sqrt(count * len(np.unique(samples.groups[rows])))
    return labels.reweighted(labels.weights * count / labels.weights.sum())


def _scored(scores: np.ndarray, held_out: Labels, labels: Labels) -> _Scored:
    evidence = _TEMPERING * held_out.weights.sum()
    fit = calibrate(scores, held_out, labels.shares, horizon=12 / evidence)
    return _Scored(scores, fit.sharpness, fit.losses, fit.mean_loss, -evidence * fit.mean_loss)


def _is_clearly_better(challenger: _Scored, holder: _Scored, held_out: Labels) -> bool:
    """Whether the held-out loss falls by more than its standard error."""
    gains = (
        softmax(holder.log_weights) @ holder.losses
        - softmax(challenger.log_weights) @ challenger.losses
    )
    gain = np.average(gains, weights=held_out.weights)
    variance = np.average((gains - gain) ** 2, weights=held_out.weights)
    return bool(gain > np.sqrt(variance / held_out.weights.sum()))


def _subset_sizes(largest: float) -> list[int]:
    steps = np.arange(int(np.log(max(largest, 1)) / np.log(_SUBSET_RATIO)) + 1)
    return sorted({1, *np.round(largest / _SUBSET_RATIO**steps).clip(1).astype(int).tolist()})


def _untuned(search: Search, preparation: Preparation, max_features: int | None) -> TunedRule:
    """With nothing to hold out, a middling ridge."""
    size = max_features or search.X.shape[1]
    (path,) = search.screened_paths("marginal", search.whole, [size])
    amount = np.tile(np.arange(len(SCREENED_RIDGES)) == 2, (2, 1)).astype(float)
    return _summed(search, preparation, [(path, amount)], np.zeros(search.labels.n_classes))


def _summed(
    search: Search,
    preparation: Preparation,
    paths: list[tuple[RidgePath, np.ndarray]],
    biases: np.ndarray,
) -> TunedRule:
    """Each path comes with its ridges' shares of the average, and their calibrated factors."""
    moments = search.whole.moments
    directions = np.zeros(moments.offsets.T.shape)
    offsets, log_odds = biases.copy(), 0.0
    subset_weights: dict[int, float] = {}
    for path, (shares, factors) in paths:
        part, part_offsets = path.weighted_rule(search.X, moments, factors)
        directions[slice(None) if path.columns is None else path.columns] += part
        offsets += part_offsets
        size = len(path.scales)
        subset_weights[size] = subset_weights.get(size, 0.0) + float(shares.sum())
        log_odds += shares @ np.log(
            path.ridges * max(size / search.labels.independent_residuals, 1)
        )
    shrinkage = float(1 / (1 + np.exp(-log_odds)))
    return TunedRule(
        preparation, moments, directions, offsets, shrinkage, dict(sorted(subset_weights.items()))
    )
