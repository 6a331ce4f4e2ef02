"""Turn held-out discriminant scores into probabilities that mean what they say."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, logsumexp

from widelda.core.folds import Fold
from widelda.core.labels import Labels

_LEAST_SHARPNESS = 1e-3  # useless scores still rank the classes, but leave the priors as they are
_FREE_GAIN = 0.5  # the log likelihood that fitting a factor may gain on noise


@dataclass(frozen=True, eq=False)
class Calibration:
    """For each candidate: the factor on its scores, and each held-out sample's log loss."""

    sharpness: np.ndarray
    losses: np.ndarray
    mean_loss: np.ndarray


def held_out_labels(labels: Labels, folds: list[Fold]) -> Labels:
    """The labels of the folds' held-out rows, one fold after another."""
    rows = np.concatenate([fold.test_rows for fold in folds])
    weights = np.concatenate([fold.test_weights for fold in folds])
    return labels.take(rows).reweighted(weights)


def calibrate(
    scores: np.ndarray,
    held_out: Labels,
    priors: np.ndarray,
    n_samples: float | None = None,
    *,
    horizon: float = np.inf,
) -> Calibration:
    """Fit softmax(sharpness · scores + log priors) for each candidate, by Newton's method.

    `scores` is candidates × samples × K. One sample's worth of every label is spread over the
    priors, so separable data gives high probabilities and not certainty. `n_samples` is the
    number of distinct samples, where folds repeat them. A candidate whose loss stays `horizon`
    above the best one's is not fitted further.
    """
    rows = np.arange(len(held_out.codes))
    weights = held_out.weights / held_out.weights.sum()
    doubt = _doubt(n_samples or held_out.weights.sum())
    # Candidates × K × samples, against the true class: sums over few classes are then fast.
    margins = np.subtract(
        scores.transpose(0, 2, 1), scores[:, rows, held_out.codes][:, None], order="C"
    )
    scale = np.sqrt(np.einsum("lkn,lkn->ln", margins, margins) @ weights / len(priors))
    scale[scale == 0] = 1
    margins /= scale[:, None, None]
    log_priors = np.log(priors)[:, None] - np.log(priors)[held_out.codes]
    target = doubt * (priors @ margins) @ weights

    sharpness = np.ones(len(scores))
    low, high = np.full(len(scores), _LEAST_SHARPNESS), np.full(len(scores), 1e4)
    losses = np.empty((len(scores), len(rows)))
    active = np.arange(len(scores))
    for step in range(60):
        own, current = margins[active], sharpness[active]
        odds = own * current[:, None, None] + log_priors
        top = odds.max(axis=1)
        odds -= top[:, None]
        total = np.exp(odds, out=odds).sum(axis=1)
        losses[active] = top + np.log(total)
        odds *= own
        mean = odds.sum(axis=1) / total
        slope = mean @ weights - target[active]
        curvature = (np.einsum("lkn,lkn->ln", odds, own) / total - mean**2) @ weights
        low[active] = np.where(slope < 0, current, low[active])
        high[active] = np.where(slope < 0, high[active], current)
        proposal = np.maximum(current - slope / np.maximum(curvature, 1e-12), _LEAST_SHARPNESS)
        inside = (proposal >= low[active]) & (proposal <= high[active])
        proposal = np.where(inside, proposal, np.sqrt(low[active] * high[active]))
        moving = np.abs(proposal - current) > 1e-4 * current
        if horizon < np.inf:
            objective = losses @ weights - sharpness * target
            hope = np.abs(slope) * np.maximum(3 * np.abs(proposal - current), current)
            moving &= objective[active] - hope < objective.min() + horizon
        active = active[moving]
        if not len(active) or step == 59:
            break
        sharpness[active] = proposal[moving]
    return Calibration(sharpness / scale, losses, losses @ weights - sharpness * target)


def recalibrate(
    scores: np.ndarray, held_out: Labels, priors: np.ndarray
) -> tuple[float, np.ndarray]:
    """Adjust nearly calibrated scores (samples × K) by one factor and a bias for each class.

    The biases make up for skewed or unequally spread classes. Normal priors hold the factor
    near 1 and the biases near 0, which matters where samples are few.
    """
    weights, n_classes = held_out.weights, len(priors)
    doubt = _doubt(weights.sum())
    targets = (1 - doubt) * np.eye(n_classes)[held_out.codes] + doubt * priors
    scores = scores - scores.max(axis=1, keepdims=True)
    start, precision = np.r_[1.0, np.zeros(n_classes)], np.r_[4.0, np.full(n_classes, 2.0)]

    def evaluated(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(point[0] * scores + point[1:] + np.log(priors), axis=1)
        return precision @ (point - start) ** 2 / 2 - weights @ (targets * logs).sum(
            axis=1
        ), np.exp(logs)

    point, (loss, fitted) = start, evaluated(start)
    for _ in range(30):
        errors, weighted = weights[:, None] * (fitted - targets), weights[:, None] * fitted
        centred = scores - (fitted * scores).sum(axis=1, keepdims=True)
        slope = np.r_[(errors * scores).sum(), errors.sum(axis=0)] + precision * (point - start)
        curvature = np.diag(precision + np.r_[(weighted * centred**2).sum(), weighted.sum(axis=0)])
        curvature[0, 1:] = curvature[1:, 0] = (weighted * centred).sum(axis=0)
        curvature[1:, 1:] -= weighted.T @ fitted
        step = np.linalg.solve(curvature, slope)
        while (trial := evaluated(point - step))[0] > loss * (1 + 1e-12):
            step /= 2
        point, (loss, fitted) = point - step, trial
        if abs(step).max() < 1e-6:
            break
    return max(float(point[0]), _LEAST_SHARPNESS), point[1:]


def signal_probability(mean_losses: np.ndarray, held_out: Labels, priors: np.ndarray) -> float:
    """The posterior probability that the candidates know anything that the priors do not.

    The best of many candidates looks good on noise too; their average likelihood does not.
    Folds share their training samples, so each held-out sample counts as half.
    """
    ignorance = -np.average(np.log(priors)[held_out.codes], weights=held_out.weights)
    gains = held_out.weights.sum() / 2 * (ignorance - mean_losses)
    return max(float(expit(logsumexp(gains) - np.log(len(gains)) - _FREE_GAIN)), _LEAST_SHARPNESS)


def _doubt(n_samples: float) -> float:
    return 1 / (n_samples + 2)
