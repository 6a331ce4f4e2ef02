"""Turn held-out discriminant scores into probabilities that mean what they say."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.core.newton import Derivatives, Objective, minimise, with_normal_prior
from widelda.core.scaling_loss import ScalingLoss

# Useless scores get this tiny factor and not 0: they still rank the classes, but the probabilities
# stay at the priors.
_LEAST_INVERSE_TEMPERATURE = 1e-3
# Of the normal priors in `recalibrate`: standard deviations of 0.5 and 0.7.
_FACTOR_PRECISION, _BIAS_PRECISION = 4.0, 2.0
_WIDEST_MARGIN = 12  # times the closest classes' margin; a class further off is never confused
_TOLERANCE = 1e-9  # nats a sample, which fixes an inverse temperature to about four digits


@dataclass(frozen=True, eq=False)
class Calibration:
    """Candidates' held-out `scores` (candidates × samples × K), and the fit of each.

    `mean_loss` is the objective: the mean log loss, with smoothed labels.
    """

    held_out: Labels
    priors: np.ndarray
    scores: np.ndarray
    inverse_temperature: np.ndarray
    mean_loss: np.ndarray

    def __add__(self, other: "Calibration") -> "Calibration":
        """These candidates and then the other's, on the same samples."""
        names = "scores", "inverse_temperature", "mean_loss"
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

    The inverse temperature β minimises the held-out log loss, with smoothed labels. `scores` is
    candidates × samples × K. `n_samples` is the number of distinct samples, where folds repeat
    them. A candidate whose loss stays `cutoff` above the best is not fitted to the end.
    """
    loss = ScalingLoss.of(scores, np.log(priors), held_out)
    # In units of each candidate's typical margin, β = 1 is a fair start.
    margins = loss.margins
    scale = np.sqrt(np.einsum("bkn,bkn->bn", margins, margins) @ loss.weights / len(priors))
    scale[scale == 0] = 1
    margins /= scale[:, None, None]
    points, mean_loss = minimise(
        _smoothed(loss, held_out, priors, n_samples or held_out.weights.sum()),
        np.ones((len(scores), 1)),
        tolerance=_TOLERANCE,
        lowest=_LEAST_INVERSE_TEMPERATURE,
        cutoff=cutoff,
    )
    return Calibration(held_out, priors, scores, points[:, 0] / scale, mean_loss)


def recalibrate(
    scores: np.ndarray, held_out: Labels, priors: np.ndarray
) -> tuple[float, np.ndarray]:
    """Adjust nearly calibrated scores (samples × K) by one factor and a bias for each class.

    The biases make up for skewed or unequally spread classes. Normal priors hold the factor
    near 1 and the biases near 0, which matters where samples are few.
    """
    n, n_classes = held_out.weights.sum(), len(priors)
    loss = _smoothed(ScalingLoss.of(scores[None], np.log(priors), held_out), held_out, priors, n)
    start = np.r_[1.0, np.zeros(n_classes)]
    precisions = np.r_[_FACTOR_PRECISION, np.full(n_classes, _BIAS_PRECISION)]
    (point,), _ = minimise(with_normal_prior(loss, start, np.diag(precisions / n)), start[None])
    return max(float(point[0]), _LEAST_INVERSE_TEMPERATURE), point[1:]


def cautious_inverse_temperature(means: np.ndarray, directions: np.ndarray) -> float:
    """A factor for scores that nothing could be held out to test.

    A class's own mean gets log odds of at most 2 against its nearest rival, typically.
    """
    between = means @ directions
    lengths = np.diagonal(between)
    margins = (lengths[:, None] + lengths) / 2 - between + np.diag(np.full(len(means), np.inf))
    return float(2 / max(np.median(margins.min(axis=1)), 2))


def _smoothed(
    loss: ScalingLoss, held_out: Labels, priors: np.ndarray, n_samples: float
) -> Objective:
    """The loss with smoothed labels, so that separable data gives high odds and not certainty.

    A share ε = 1 / (n + 2) of each label is spread over the priors, which adds to the loss
    −ε·β·(the mean margin of a class drawn from them). Margins are capped at a multiple of the
    closest pair of classes', or a distant class would blur the close ones.
    """
    present = np.flatnonzero(held_out.counts)
    by_class = loss.margins @ held_out.averaging[present].T
    separations = np.abs(by_class[:, present] + by_class[:, present].mT)
    separations[:, np.eye(len(present), dtype=bool)] = np.inf
    capped = np.maximum(by_class, -_WIDEST_MARGIN * separations.min(axis=(1, 2), keepdims=True))
    slopes = -(priors @ capped) @ held_out.shares[present] / (n_samples + 2)

    def objective(points: np.ndarray, which: np.ndarray) -> Derivatives:
        values, gradients, hessians = loss(points, which)
        gradients[:, 0] += slopes[which]
        return values + slopes[which] * points[:, 0], gradients, hessians

    return objective
