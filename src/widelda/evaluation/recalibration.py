"""The calibration slope and intercept of probabilities on new samples (Cox, 1958).

Both come from a logistic regression of the labels on the model's own log odds. Their intervals
are Wald's. Where subjects have several samples, they are widened by the design effect: the ratio of
the sandwich variances by subject and by sample.
"""

import numpy as np

from widelda.core.labels import Labels
from widelda.core.newton import minimise, with_normal_prior
from widelda.core.scaling_loss import ScalingLoss
from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.inference.intervals import Z_95

_UNKNOWN = Estimate(np.nan, (np.nan, np.nan))
_LEAST_LOSS = 1e-3  # in all: with less, the classes are separated and the best slope is infinite
_FLAT = 1e-12  # of the largest curvature: with less in some direction, the data fix no estimate


def calibration_slope(held_out: HeldOut) -> Estimate:
    """b in softmax(a_k + b·log p_k), over the classes that occur. Below 1 is overconfident."""
    codes, labels = np.unique(held_out.labels[held_out.rows], return_inverse=True)
    if len(codes) < 2:
        return _UNKNOWN
    logs = np.log(held_out.probabilities[:, codes].clip(1e-300))
    loss = ScalingLoss.of(logs[None], np.zeros(len(codes)), Labels.unweighted(labels))
    return _factor(held_out, loss, n_biases=len(codes))


def calibration_intercept(held_out: HeldOut, code: int) -> Estimate:
    """a in logit P = a + logit p, for one class. Below 0, its probabilities are too high."""
    is_member = held_out.labels[held_out.rows] == code
    if is_member.all() or not is_member.any():
        return _UNKNOWN
    sides = np.eye(2)[(np.arange(held_out.probabilities.shape[1]) == code).astype(int)]
    logs = np.log((held_out.probabilities @ sides).clip(1e-300))
    # a is the factor on a score that is 1 for this class and 0 for the rest.
    scores = np.tile([0.0, 1.0], (1, len(logs), 1))
    loss = ScalingLoss.of(scores, logs, Labels.unweighted(is_member.astype(int)))
    return _factor(held_out, loss, n_biases=0)


def _factor(held_out: HeldOut, loss: ScalingLoss, n_biases: int) -> Estimate:
    """The factor that minimises `loss`, with its interval."""
    n, start = len(loss.codes), np.zeros(1 + n_biases)
    # Only differences between biases count, so holding the first at 0 leaves the fit as it is.
    is_first_bias = np.arange(len(start)) == 1
    objective = with_normal_prior(loss, start, np.diag(is_first_bias.astype(float)))
    best, (mean_loss,) = minimise(objective, start[None])
    information = n * objective(best, np.arange(1))[2][0]
    if n * mean_loss < _LEAST_LOSS or np.linalg.matrix_rank(information, rtol=_FLAT) < len(start):
        return _UNKNOWN
    row = np.linalg.inv(information)[0]
    variance = row[0]
    if held_out.groups is not None:
        pulls = row @ loss.sample_gradients(best)[0]  # of each sample on the estimate
        sums = np.bincount(held_out.groups[held_out.rows], pulls)
        if sums @ sums > pulls @ pulls:
            variance *= (sums @ sums) / (pulls @ pulls)
    value, half = float(best[0, 0]), float(Z_95 * np.sqrt(variance))
    return Estimate(value, (value - half, value + half))
