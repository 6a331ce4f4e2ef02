"""Turn held-out discriminant scores into probabilities that mean what they say."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, logsumexp

from widelda.core.fold import Fold
from widelda.core.labels import Labels

# Useless scores still rank the classes, but leave the priors as they are.
_LEAST_INVERSE_TEMPERATURE = 1e-3
# Of the normal priors in `recalibrate`: standard deviations of 0.5 and 0.7.
_FACTOR_PRECISION, _BIAS_PRECISION = 4.0, 2.0
_WIDEST_MARGIN = 12  # times the closest classes' margin; a class further off is never confused


@dataclass(frozen=True, eq=False)
class Calibration:
    """Candidates' held-out `scores` (candidates × samples × K), and the fit of each.

    `losses` are each sample's log loss, and `mean_loss` is the objective, with smoothed labels.
    """

    held_out: Labels
    priors: np.ndarray
    scores: np.ndarray
    inverse_temperature: np.ndarray
    losses: np.ndarray
    mean_loss: np.ndarray

    def __add__(self, other: "Calibration") -> "Calibration":
        """These candidates and then the other's, on the same samples."""
        names = "scores", "inverse_temperature", "losses", "mean_loss"
        joined = (np.concatenate([getattr(self, name), getattr(other, name)]) for name in names)
        return Calibration(self.held_out, self.priors, *joined)

    def signal_probability(self, feature_p_value: float = 1.0) -> float:
        """The posterior probability that the candidates know anything that the priors do not.

        The best of many candidates looks good on noise too; their average likelihood does not.
        Folds share their training samples, so each held-out sample counts as half. The log odds
        start at −2, and at up to 0 where some feature differs far beyond chance.
        """
        codes, weights = self.held_out.codes, self.held_out.weights
        prior_loss = -np.average(np.log(self.priors)[codes], weights=weights)
        gains = weights.sum() / 2 * (prior_loss - self.mean_loss)
        prior = np.interp(np.log10(feature_p_value + 1e-300), [-4, -2], [0, -2])
        posterior = expit(logsumexp(gains) - np.log(len(gains)) + prior)
        return max(float(posterior), _LEAST_INVERSE_TEMPERATURE)

    def discounted(self, feature_p_value: float = 1.0) -> np.ndarray:
        """The inverse temperatures times `signal_probability`, so noise stays near the priors."""
        return self.inverse_temperature * self.signal_probability(feature_p_value)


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
    cutoff: float = np.inf,
) -> Calibration:
    """Temperature scaling: fit softmax(β·scores + log priors) for each candidate.

    The inverse temperature β minimises the held-out log loss, with smoothed labels, by Newton's
    method. `scores` is candidates × samples × K. `n_samples` is the number of distinct samples,
    where folds repeat them. A candidate whose loss stays `cutoff` above the best is dropped.
    """
    rows = np.arange(len(held_out.codes))
    weights = held_out.weights / held_out.weights.sum()
    # Candidates × K × samples, against the true class: sums over few classes are then fast.
    margins = np.subtract(
        scores.transpose(0, 2, 1), scores[:, rows, held_out.codes][:, None], order="C"
    )
    scale = np.sqrt(np.einsum("lkn,lkn->ln", margins, margins) @ weights / len(priors))
    scale[scale == 0] = 1
    margins /= scale[:, None, None]
    log_priors = np.log(priors)[:, None] - np.log(priors)[held_out.codes]
    target = -_smoothing_slope(margins, held_out, priors, n_samples or held_out.weights.sum())

    inverse_temperature = np.ones(len(scores))
    low, high = np.full(len(scores), _LEAST_INVERSE_TEMPERATURE), np.full(len(scores), 1e9)
    losses = np.empty((len(scores), len(rows)))
    active = np.arange(len(scores))
    for step in range(60):
        own, current = margins[active], inverse_temperature[active]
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
        proposal = np.maximum(
            current - slope / np.maximum(curvature, 1e-30), _LEAST_INVERSE_TEMPERATURE
        )
        inside = (proposal >= low[active]) & (proposal <= high[active])
        proposal = np.where(inside, proposal, np.sqrt(low[active] * high[active]))
        moving = np.abs(proposal - current) > 1e-4 * current
        if cutoff < np.inf:
            objective = losses @ weights - inverse_temperature * target
            possible_gain = np.abs(slope) * np.maximum(3 * np.abs(proposal - current), current)
            moving &= objective[active] - possible_gain < objective.min() + cutoff
        active = active[moving]
        if not len(active) or step == 59:
            break
        inverse_temperature[active] = proposal[moving]
    return Calibration(
        held_out,
        priors,
        scores,
        inverse_temperature / scale,
        losses,
        losses @ weights - inverse_temperature * target,
    )


def recalibrate(
    scores: np.ndarray, held_out: Labels, priors: np.ndarray
) -> tuple[float, np.ndarray]:
    """Adjust nearly calibrated scores (samples × K) by one factor and a bias for each class.

    The biases make up for skewed or unequally spread classes. Normal priors hold the factor
    near 1 and the biases near 0, which matters where samples are few.
    """
    weights, n_classes = held_out.weights, len(priors)
    targets = np.eye(n_classes)[held_out.codes]
    scores = scores - (scores * targets).sum(axis=1, keepdims=True)
    smoothing = weights.sum() * _smoothing_slope(scores.T[None], held_out, priors, weights.sum())[0]
    start, precision = (
        np.r_[1.0, np.zeros(n_classes)],
        np.r_[_FACTOR_PRECISION, np.full(n_classes, _BIAS_PRECISION)],
    )

    def evaluated(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(point[0] * scores + point[1:] + np.log(priors), axis=1)
        penalty = precision @ (point - start) ** 2 / 2 + smoothing * point[0]
        return penalty - weights @ (targets * logs).sum(axis=1), np.exp(logs)

    point, (loss, fitted) = start, evaluated(start)
    for _ in range(30):
        errors, weighted = weights[:, None] * (fitted - targets), weights[:, None] * fitted
        centred = scores - (fitted * scores).sum(axis=1, keepdims=True)
        slope = np.r_[(errors * scores).sum() + smoothing, errors.sum(axis=0)] + precision * (
            point - start
        )
        curvature = np.diag(precision + np.r_[(weighted * centred**2).sum(), weighted.sum(axis=0)])
        curvature[0, 1:] = curvature[1:, 0] = (weighted * centred).sum(axis=0)
        curvature[1:, 1:] -= weighted.T @ fitted
        step = np.linalg.solve(curvature, slope)
        while (trial := evaluated(point - step))[0] > loss + 1e-12 * abs(loss):
            step /= 2
        point, (loss, fitted) = point - step, trial
        if abs(step).max() < 1e-6:
            break
    return max(float(point[0]), _LEAST_INVERSE_TEMPERATURE), point[1:]


def cautious_inverse_temperature(means: np.ndarray, directions: np.ndarray) -> float:
    """A factor for scores that nothing could be held out to test.

    A class's own mean gets log odds of at most 2 against its nearest rival, typically.
    """
    between = means @ directions
    lengths = np.diagonal(between)
    gaps = (lengths[:, None] + lengths) / 2 - between + np.diag(np.full(len(means), np.inf))
    return float(2 / max(np.median(gaps.min(axis=1)), 2))


def _smoothing_slope(
    margins: np.ndarray, held_out: Labels, priors: np.ndarray, n_samples: float
) -> np.ndarray:
    """The slope in β that label smoothing adds to the log loss, for each candidate.

    With smoothing ε = 1 / (n + 2), a share ε of each label is spread over the priors, which adds
    −ε·β·(the mean margin of a class drawn from them). `margins` is candidates × K × samples.
    So separable data gives high probabilities and not certainty. Margins are capped at a
    multiple of the closest pair of classes', or a distant class would blur the close ones.
    """
    present = np.flatnonzero(held_out.counts)
    by_class = margins @ held_out.averaging[present].T
    gaps = np.abs(by_class[:, present] + by_class[:, present].transpose(0, 2, 1))
    gaps[:, np.eye(len(present), dtype=bool)] = np.inf
    capped = np.maximum(by_class, -_WIDEST_MARGIN * gaps.min(axis=(1, 2), keepdims=True))
    return -(priors @ capped) @ held_out.shares[present] / (n_samples + 2)
