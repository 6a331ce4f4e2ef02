"""Weigh the families of rules against the linear one, and blend them only on clear evidence.

Each rule r gives calibrated scores s_r. With training shares π, its bounded scores are

    b_r = log(softmax(s_r + log π) / π + ε),

which allow that a share ε of samples defeats the rule. So no rule, however sure, outvotes all the
others. The blend's scores are factor · Σ share_r · b_r + biases, with shares from stacking.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from widelda.core.blocks import Blocks, is_mostly_zero
from widelda.core.calibration import recalibrate
from widelda.core.discriminant import canonical_axes
from widelda.inference.better_rule import is_clearly_better
from widelda.methods.flexible.convolutions import convolution_candidate, roughness
from widelda.methods.flexible.kernel import kernel_candidates
from widelda.methods.flexible.quadratic import quadratic_candidates
from widelda.methods.flexible.ranks import rank_candidates
from widelda.methods.flexible.tuning_data import MOST_ROWS, Candidate, Rule, TuningData
from widelda.methods.self_tuning.ensemble import TEMPERING, Tuning
from widelda.methods.self_tuning.stacking import stacked_shares

FAMILIES = ("linear", "ranks", "kernel", "quadratic", "convolutions")

# A blend's families, shares and calibration are all fitted to the held-out samples. So it must make
# their labels 30 times as likely, which is very strong evidence on Jeffreys's scale.
_LEAST_GAIN = np.log(30)
_ODDS_AGAINST_A_SIGNAL = 2  # nats more, if the linear rule found no signal
_CONTAMINATION = 0.02  # ε
_NEGLIGIBLE_SHARE = 0.05  # such a rule is not worth fitting, saving and explaining
_MAYBE_A_CURVE = 0.93  # roughness; it is near 1 for features in no order
_SURELY_A_CURVE = 0.3  # smooth enough that the order cannot be chance or sorting
_MOST_SAMPLES = 5 * MOST_ROWS  # beyond this, a subsample is too small a part of the study
_MOST_VALUES = 2**25  # the families work on a dense copy


@dataclass(frozen=True, eq=False)
class RuleBlend:
    """The `rules` beside the linear one. `shares` has the linear rule's, and then theirs.

    `axes` (K × K − 1) and `centre` (K) turn the unbounded scores into discriminant coordinates.
    """

    rules: tuple[Rule, ...]
    shares: np.ndarray
    class_shares: np.ndarray
    factor: float
    biases: np.ndarray
    axes: np.ndarray
    centre: np.ndarray

    def scores(self, by_rule: np.ndarray) -> np.ndarray:
        """Samples × K, without priors, from each rule's scores (rules × samples × K)."""
        blended = np.tensordot(self.shares, _bounded(by_rule, self.class_shares), 1)
        return self.factor * blended + self.biases

    def coordinates(self, by_rule: np.ndarray) -> np.ndarray:
        return (_centred_sum(self.shares, by_rule) - self.centre) @ self.axes


@dataclass(frozen=True, eq=False)
class Outcome:
    """The `blend` that won, if any, with its families' shares and its features' importances.

    `figures` has the error and log loss in the tuning folds, of it and of the linear rule.
    `untried` says why no other rule was tried, where none was.
    """

    importances: np.ndarray
    blend: RuleBlend | None = None
    family_shares: dict[str, float] = field(default_factory=lambda: {"linear": 1.0})
    figures: dict[str, float] | None = None
    untried: str | None = None


def weigh(
    tuning: Tuning | None, linear_importances: np.ndarray, seed: int, prefer_linear: bool = True
) -> Outcome:
    """Try the families that suit the data, on the folds that tuned the linear rule."""
    too_few = Outcome(linear_importances, untried="there are too few samples to hold any out")
    if tuning is None:
        return too_few
    if untried := _reason_not_to_try(tuning):
        return Outcome(linear_importances, untried=untried)
    data = TuningData.of(tuning)
    if not data.is_complete:
        return too_few
    # To be fair to the linear rule, its scores are bounded as a blend's are, if that helps it.
    linear = data.linear_scores
    baseline = data.losses(min(linear, _recalibrated(linear[None], data)[0], key=data.total_loss))
    least_gain = _LEAST_GAIN + _ODDS_AGAINST_A_SIGNAL * (1 - tuning.signal_probability)

    def beats_linear(losses: np.ndarray) -> bool:
        return is_clearly_better(losses, baseline, data.held_out.weights, least_gain)

    if prefer_linear and not beats_linear(np.zeros_like(baseline)):  # not even a perfect rule would
        return Outcome(
            linear_importances, untried="the linear rule leaves almost no error to remove"
        )
    candidates = _candidates(
        data, least_gain if prefer_linear else 0, tuning.study.route.is_iterative, seed
    )

    by_rule = np.array([tuning.signal_probability * linear, *(each.scores for each in candidates)])
    shares = _stacked(by_rule, data)
    scores, factor, biases = _recalibrated(by_rule, data, shares)
    figures = {}
    for prefix, own in (("", scores), ("linear_", by_rule[0])):
        figures[f"{prefix}error"] = data.error(own)
        figures[f"{prefix}log_loss"] = data.total_loss(own) / float(data.held_out.weights.sum())
    if (prefer_linear and not beats_linear(data.losses(scores))) or not shares[1:].any():
        return Outcome(linear_importances, figures=figures)

    family_shares = dict.fromkeys(FAMILIES, 0.0) | {"linear": float(shares[0])}
    rules, importances = [], shares[0] * linear_importances
    for candidate, share in zip(candidates, shares[1:], strict=True):
        if share:
            rule, own = candidate.refit()
            rules.append(rule)
            family_shares[candidate.family] += float(share)
            importances = importances + share * own / (own.sum() or 1)
    view = _discriminant_axes(_centred_sum(shares, by_rule), data)
    used = np.r_[shares[0], shares[1:][shares[1:] > 0]]
    blend = RuleBlend(tuple(rules), used, data.labels.shares, factor, biases, *view)
    return Outcome(importances / (importances.sum() or 1), blend, family_shares, figures)


def _reason_not_to_try(tuning: Tuning) -> str | None:
    X, route = tuning.study.X, tuning.study.route
    n, p = route.n_samples, X.shape[1]
    if tuning.study.depth_matters:
        return "sequencing depth goes with the class, and other rules would find its noise"
    if n > _MOST_SAMPLES or min(n, MOST_ROWS) * p > _MOST_VALUES or not X.is_local:
        return "the study is too large"
    # The linear rule keeps such values sparse, and a dense copy would cost several times as much.
    if route.is_iterative and is_mostly_zero(X):
        return "the study is too large, and its values are mostly zeros"
    return None


def _candidates(
    data: TuningData, least_gain: float, is_iterative: bool, seed: int
) -> list[Candidate]:
    found, rough = [], roughness(Blocks(data.X))
    if rough < _MAYBE_A_CURVE:
        # A table with sorted features looks like a noisy curve. So unless it is surely a curve,
        # convolutions are kept only if they beat the linear rule with no help from a blend.
        candidate = convolution_candidate(data, seed)
        own, linear = data.losses(candidate.scores), data.losses(data.linear_scores)
        wins = is_clearly_better(own, linear, data.held_out.weights, least_gain)
        if rough < _SURELY_A_CURVE or wins:
            found.append(candidate)
    is_curve = bool(found)
    # Only wide data on the exact route scored the linear rule by leave-one-out. Elsewhere the other
    # rules must use the folds too, or they would gain by training on more samples.
    data = data if Blocks(data.X).is_wide and not is_iterative else data.in_folds()
    found += rank_candidates(data)
    if not is_curve:  # on curves, these two add nothing to convolutions
        found += kernel_candidates(data, least_gain, seed)
        found += quadratic_candidates(data, least_gain, seed)
    return found


def _bounded(scores: np.ndarray, class_shares: np.ndarray) -> np.ndarray:
    return np.log(softmax(scores + np.log(class_shares), axis=-1) / class_shares + _CONTAMINATION)


def _stacked(by_rule: np.ndarray, data: TuningData) -> np.ndarray:
    bounded = _bounded(by_rule, data.labels.shares)
    log_weights = -TEMPERING * np.array([data.total_loss(each) for each in bounded])
    shares = stacked_shares(log_weights, bounded, data.held_out, data.labels.shares)
    shares[shares < _NEGLIGIBLE_SHARE] = 0
    return shares / shares.sum()


def _recalibrated(
    by_rule: np.ndarray, data: TuningData, shares: np.ndarray | None = None
) -> tuple[np.ndarray, float, np.ndarray]:
    """A blend's held-out scores, with the factor and biases that calibrate them."""
    scores = np.average(_bounded(by_rule, data.labels.shares), axis=0, weights=shares)
    factor, biases = recalibrate(scores, data.held_out, data.labels.shares)
    return factor * scores + biases, factor, biases


def _centred_sum(shares: np.ndarray, by_rule: np.ndarray) -> np.ndarray:
    scores = np.tensordot(shares, by_rule, 1)
    return scores - scores.mean(axis=1, keepdims=True)


def _discriminant_axes(scores: np.ndarray, data: TuningData) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's axes of the held-out scores, with unit variance within classes, and their centre."""
    points = data.held_out
    means = points.averaging @ scores
    centre = points.shares @ means
    within = np.cov((scores - means[points.codes]).T, aweights=points.weights, ddof=0)
    directions = np.linalg.pinv(within, 1e-9, hermitian=True) @ (means - centre).T
    return directions @ canonical_axes((means - centre) @ directions, points.shares)[1], centre
