"""Weigh the candidate rules by their held-out likelihood, and average them into one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from widelda.core.calibration import (
    Calibration,
    calibrate,
    cautious_inverse_temperature,
    held_out_labels,
    recalibrate,
)
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments
from widelda.inference.best_feature import best_feature_p_value
from widelda.inference.better_rule import is_clearly_better, log_losses
from widelda.methods.self_tuning.candidates import RidgePath
from widelda.methods.self_tuning.iterative_candidates import Rules
from widelda.methods.self_tuning.iterative_search import IterativeSearch
from widelda.methods.self_tuning.search import SCREENS, ExactSearch
from widelda.methods.self_tuning.stacking import stacked_shares
from widelda.preprocessing.choice import Transforms
from widelda.preprocessing.step import Preprocessing
from widelda.study.study import Study

# Weights follow the held-out likelihood to this power. Below 1, it hedges against the noise
# of choosing among many candidates on few samples.
TEMPERING = 1 / 3
# Prior log odds in favour of a rule on all features, since a rule on screened features does worse
# on new samples than its folds suggest. Leave-one-out favours the former already, and needs none.
_DENSE_PRIOR = 1.5
_LOG_WEIGHT_CUTOFF = 12  # a candidate whose log weight is this far below the best is dropped
_NEGLIGIBLE_SHARE = 0.003  # of the largest; such a candidate is not worth fitting to all samples
_STACKING_STARTS = 0.9  # from this posterior probability of a signal, stacking is phased in


@dataclass(frozen=True, eq=False)
class Tuning:
    """What a rule was tuned on, and its calibrated `scores` for the folds' held-out points.

    `study` is preprocessed. The fitted rule shrinks those scores by `signal_probability`.
    """

    study: Study
    folds: list[Fold]
    held_out: Labels
    scores: np.ndarray
    signal_probability: float
    leave_one_out: bool


@dataclass(frozen=True, eq=False)
class TunedRule:
    """Calibrated directions (p × K) and class offsets on the prepared values.

    `subset_weights` says how much of the average rests on each number of features.
    """

    steps: Preprocessing
    moments: ClassMoments
    directions: np.ndarray
    offsets: np.ndarray
    shrinkage: float
    subset_weights: dict[int, float]
    tuning: Tuning | None = None  # None where nothing could be held out


def tune(
    study: Study, folds: list[Fold], transforms: Transforms, budget: int | None, leave_one_out: bool
) -> TunedRule:
    """Choose the transform, and average the rules on it, within a `budget` of features."""
    labels, prepared = study.labels, transforms.preferred.filled()
    search = search_of(prepared.study, folds, leave_one_out)
    if study.route.is_iterative and transforms.normalisation:
        # A second transform doubles the cost, and counts seldom gain by it.
        transforms = replace(transforms, alternative=None)
    if not folds:
        return _untuned(search, prepared.steps, budget)
    held_out, dense = independent_held_out(study, folds), None
    if budget is None or transforms.alternative:
        dense = calibrated(search.dense_scores(), held_out, labels)
    if dense is not None and transforms.alternative:
        other = transforms.alternative.filled()
        other_search = search_of(other.study, folds, leave_one_out)
        other_dense = calibrated(other_search.dense_scores(), held_out, labels)
        other_losses, losses = (
            log_losses(averaged_scores(each), held_out, labels.shares)
            for each in (other_dense, dense)
        )
        if is_clearly_better(other_losses, losses, held_out.weights):
            prepared, search, dense = other, other_search, other_dense

    sizes = search.subset_sizes(budget)
    found = calibrated(search.screened_scores(sizes), held_out, labels) if sizes else dense
    assert found is not None
    log_weights = log_weights_of(found)
    if sizes and dense is not None and budget is None:
        log_prior = 0.0 if search.leave_one_out else _DENSE_PRIOR
        found, log_weights = found + dense, np.r_[log_weights, log_weights_of(dense) + log_prior]
    if budget is not None:
        log_weights = _of_the_best_screen(log_weights)
    posterior = found.signal_probability(best_feature_p_value(study, search.whole.moments))
    shares = _shares(found, log_weights, posterior)
    factors = shares * found.inverse_temperature
    scores = np.tensordot(factors, found.scores, 1)
    factor, biases = recalibrate(scores, held_out, labels.shares)
    paths = search.refitted(sizes, np.column_stack([shares, posterior * factor * factors]))
    scores = factor * scores + biases
    tuning = Tuning(prepared.study, folds, held_out, scores, posterior, leave_one_out)
    return replace(_summed(search, prepared.steps, paths, posterior * biases), tuning=tuning)


def search_of(
    study: Study, folds: list[Fold], leave_one_out: bool
) -> ExactSearch | IterativeSearch:
    if study.route.is_iterative:
        return IterativeSearch(study.X, study.labels, folds)
    return ExactSearch(study.X, study.labels, folds, leave_one_out)


def _of_the_best_screen(log_weights: np.ndarray) -> np.ndarray:
    """Rule out the other screen: two together use more features than either does."""
    by_screen = softmax(log_weights).reshape(len(SCREENS), -1)
    is_chosen = np.arange(len(SCREENS)) == by_screen.sum(axis=1).argmax()
    return np.where(is_chosen.repeat(by_screen.shape[1]), log_weights, -np.inf)


def _shares(found: Calibration, log_weights: np.ndarray, posterior: float) -> np.ndarray:
    """Each candidate's share of the average."""
    # Stacking would overfit a chance pattern, so it waits until the signal is all but certain.
    trust = np.interp(posterior, [_STACKING_STARTS, 1], [0, 1])
    held_out = found.held_out.reweighted(found.held_out.weights * trust)
    near = np.flatnonzero(log_weights > log_weights.max() - _LOG_WEIGHT_CUTOFF)
    scores = found.scores[near] * found.inverse_temperature[near, None, None]
    shares = np.zeros(len(log_weights))
    shares[near] = stacked_shares(log_weights[near], scores, held_out, found.priors)
    # Lowering every share, and not cutting some off, keeps the rule continuous in the data.
    shares = np.maximum(shares - _NEGLIGIBLE_SHARE * shares.max(), 0)
    return shares / shares.sum()


def independent_held_out(study: Study, folds: list[Fold]) -> Labels:
    """The folds' held-out labels, with weights that sum to the number of independent samples."""
    labels = held_out_labels(study.labels, folds)
    rows = np.unique(np.concatenate([fold.test_rows for fold in folds]))
    count = len(rows) if labels.copies_are_one else study.labels.weights[rows].sum()
    if study.groups is not None:
        count = np.sqrt(count * len(np.unique(study.groups[rows])))
    if study.confounders is not None:
        count *= study.labels.take(rows).effective_size / len(rows)
    return labels.reweighted(labels.weights * count / labels.weights.sum())


def calibrated(scores: np.ndarray, held_out: Labels, labels: Labels) -> Calibration:
    cutoff = _LOG_WEIGHT_CUTOFF / (TEMPERING * held_out.weights.sum())
    return calibrate(scores, held_out, labels.shares, cutoff=cutoff)


def log_weights_of(found: Calibration) -> np.ndarray:
    return -TEMPERING * found.held_out.weights.sum() * found.mean_loss


def averaging_factors(found: Calibration) -> np.ndarray:
    """The factor on each candidate's scores in their average by held-out likelihood."""
    return softmax(log_weights_of(found)) * found.inverse_temperature


def averaged_scores(found: Calibration) -> np.ndarray:
    """Samples × K: the calibrated scores of that average."""
    return np.tensordot(averaging_factors(found), found.scores, 1)


def _untuned(
    search: ExactSearch | IterativeSearch, steps: Preprocessing, budget: int | None
) -> TunedRule:
    """With nothing to hold out, a middling ridge."""
    path, place = search.middling(budget)
    amount = np.tile(np.arange(len(path.ridges)) == place, (2, 1)).T.astype(float)
    rule = _summed(search, steps, [(path, amount)], np.zeros(search.labels.n_classes))
    factor = cautious_inverse_temperature(rule.moments.centred_means, rule.directions)
    return replace(rule, directions=factor * rule.directions, offsets=factor * rule.offsets)


def _summed(
    search: ExactSearch | IterativeSearch,
    steps: Preprocessing,
    paths: Iterable[tuple[RidgePath | Rules, np.ndarray]],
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
        size = path.n_features
        subset_weights[size] = subset_weights.get(size, 0.0) + float(shares.sum())
        log_odds += shares @ np.log(
            path.ridges * max(size / search.labels.independent_residuals, 1)
        )
    shrinkage = float(1 / (1 + np.exp(-log_odds)))
    return TunedRule(
        steps, moments, directions, offsets, shrinkage, dict(sorted(subset_weights.items()))
    )
