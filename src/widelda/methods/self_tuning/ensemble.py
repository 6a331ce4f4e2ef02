"""Weigh the candidate rules by their held-out likelihood, and average them into one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from widelda.core.calibration import (
    best_feature_p_value,
    calibrate,
    cautious_inverse_temperature,
    held_out_labels,
    recalibrate,
    signal_probability,
)
from widelda.core.folds import Samples
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments
from widelda.methods.self_tuning.candidates import DENSE_RIDGES, SCREENED_RIDGES, RidgePath
from widelda.methods.self_tuning.search import SCREENS, Search
from widelda.methods.self_tuning.stacking import stacked_shares
from widelda.preprocessing.preparation import Preparation
from widelda.preprocessing.survey import Survey

# Weights follow the held-out likelihood to this power. Below 1, it hedges against the noise
# of choosing among many candidates on few samples.
_TEMPERING = 1 / 3
# The log prior of a dense rule over a screened one, which is noisier than its folds show.
# It is not needed under leave-one-out, where dense rules have more samples to train on.
_DENSE_PRIOR = 1.5
_LOG_WEIGHT_CUTOFF = 12  # a candidate this far behind in log weight is out of the running
_NEGLIGIBLE_SHARE = 0.003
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
    inverse_temperature: np.ndarray
    losses: np.ndarray
    mean_losses: np.ndarray
    log_weights: np.ndarray

    def followed_by(self, other: "_Scored", log_prior: float) -> "_Scored":
        other = replace(other, log_weights=other.log_weights + log_prior)
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Scored(*map(np.concatenate, pairs))


def tune(samples: Samples, survey: Survey, budget: int | None, leave_one_out: bool) -> TunedRule:
    """Choose the transform, and average the rules on it, within a `budget` of features."""
    labels, preparation = samples.labels, survey.compressed or survey.linear
    search = Search(survey.prepared(preparation), labels, samples.folds, leave_one_out)
    if not samples.folds:
        return _untuned(search, preparation, budget)
    held_out, dense = _held_out(samples), None
    if budget is None or survey.is_doubtful:
        dense = _scored(search.dense_scores(), held_out, labels)
    if dense is not None and survey.is_doubtful:
        plain = Search(survey.prepared(survey.linear), labels, samples.folds, leave_one_out)
        plain_dense = _scored(plain.dense_scores(), held_out, labels)
        if _is_clearly_better(plain_dense, dense, held_out):
            preparation, search, dense = survey.linear, plain, plain_dense

    varying = max(int(np.count_nonzero(search.scalings[0])), 1)
    sizes = _subset_sizes(varying / _SUBSET_RATIO if budget is None else min(budget, varying))
    found = _scored(search.screened_scores(sizes), held_out, labels)
    if dense is not None and budget is None:
        found = found.followed_by(dense, 0.0 if search.leave_one_out else _DENSE_PRIOR)
    p_value = best_feature_p_value(samples, search.whole.moments)
    posterior = signal_probability(found.mean_losses, held_out, labels.shares, p_value)
    # Stacking makes the most of a lucky draw, so it waits until the signal is beyond doubt.
    trusted = held_out.reweighted(held_out.weights * np.interp(posterior, [0.9, 1], [0, 1]))
    shares = _shares(found, trusted, labels, one_screen=budget is not None)
    factors = shares * found.inverse_temperature
    inverse_temperature, biases = recalibrate(
        np.tensordot(factors, found.scores, 1), held_out, labels.shares
    )
    paths = _refitted(
        search, sizes, np.column_stack([shares, posterior * inverse_temperature * factors])
    )
    return _summed(search, preparation, paths, posterior * biases)


def _shares(found: _Scored, held_out: Labels, labels: Labels, one_screen: bool) -> np.ndarray:
    """Each candidate's share of the average. Two screens use more features than either does."""
    log_weights, shares = found.log_weights, np.zeros(len(found.log_weights))
    if one_screen:
        by_screen = softmax(log_weights).reshape(len(SCREENS), -1)
        is_chosen = np.arange(len(SCREENS)) == by_screen.sum(axis=1).argmax()
        log_weights = np.where(is_chosen.repeat(by_screen.shape[1]), log_weights, -np.inf)
    near = np.flatnonzero(log_weights > log_weights.max() - _LOG_WEIGHT_CUTOFF)
    scores = found.scores[near] * found.inverse_temperature[near, None, None]
    shares[near] = stacked_shares(log_weights[near], scores, held_out, labels.shares)
    # Lowering every share, and not cutting some off, keeps the rule continuous in the data.
    shares = np.maximum(shares - _NEGLIGIBLE_SHARE * shares.max(), 0)
    return shares / shares.sum()


def _refitted(
    search: Search, sizes: list[int], amounts: np.ndarray
) -> Iterator[tuple[RidgePath, np.ndarray]]:
    """Fit to all samples each path that has a share, and pair it with its rows of `amounts`."""
    shape = len(SCREENS), len(sizes), len(SCREENED_RIDGES)
    screened, dense = np.split(amounts, [np.prod(shape)])
    for screen, by_size in zip(SCREENS, screened.reshape(*shape, 2), strict=True):
        if len(used := np.flatnonzero(by_size.any(axis=(1, 2)))):
            paths = search.screened_paths(screen, search.whole, [sizes[at] for at in used])
            yield from zip(paths, by_size[used], strict=True)
    for scaling, amount in enumerate(dense.reshape(-1, len(DENSE_RIDGES), 2)):
        if amount.any():
            yield search.dense_path(scaling, search.whole), amount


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
    fit = calibrate(scores, held_out, labels.shares, cutoff=_LOG_WEIGHT_CUTOFF / evidence)
    return _Scored(
        scores, fit.inverse_temperature, fit.losses, fit.mean_loss, -evidence * fit.mean_loss
    )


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


def _untuned(search: Search, preparation: Preparation, budget: int | None) -> TunedRule:
    """With nothing to hold out, a middling ridge."""
    size = budget or search.X.shape[1]
    (path,) = search.screened_paths("marginal", search.whole, [size])
    amount = np.tile(np.arange(len(SCREENED_RIDGES)) == 2, (2, 1)).T.astype(float)
    rule = _summed(search, preparation, [(path, amount)], np.zeros(search.labels.n_classes))
    factor = cautious_inverse_temperature(rule.moments.centred_means, rule.directions)
    return replace(rule, directions=factor * rule.directions, offsets=factor * rule.offsets)


def _summed(
    search: Search,
    preparation: Preparation,
    paths: Iterable[tuple[RidgePath, np.ndarray]],
    biases: np.ndarray,
) -> TunedRule:
    """Each path comes with its ridges' shares of the average, and their calibrated factors."""
    moments = search.whole.moments
    directions = np.zeros(moments.offsets.T.shape)
    offsets, log_odds = biases.copy(), 0.0
    subset_weights: dict[int, float] = {}
    for path, amount in paths:
        shares, factors = amount.T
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
