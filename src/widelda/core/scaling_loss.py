"""The objective of every calibration: the log loss of softmax(β·scores + biases + offsets).

Only differences between classes count, so each sample's terms are taken against its true class.
With m_ik those margins of the scores, and η_ik those of the whole sum, sample i has the loss

    ℓ_i = log Σ_k exp η_ik.

With p_ik the fitted probabilities, its slope in β is the mean of m_i under p_i, and its curvature
is their variance. Its slope in the bias b_k is p_ik − [k is the true class].
"""

from dataclasses import dataclass

import numpy as np

from widelda.core.labels import Labels
from widelda.core.newton import Derivatives

_SAFE_EXPONENT = 300  # exp overflows at 710, and is then multiplied by squared margins


@dataclass(frozen=True, eq=False)
class ScalingLoss:
    """The weighted mean of ℓ for each of B candidates, as an objective for `newton.minimise`.

    A point is β alone, or β and then a bias for each class.

    Attributes
    ----------
    margins : array of shape (B, K, n)
        The classes come before the samples, because sums over a few classes are then fast.
    offsets : array of shape (K, n)
        Also against the true class.
    codes, weights : arrays of shape (n,)
        The weights sum to 1.
    """

    margins: np.ndarray
    offsets: np.ndarray
    codes: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, offsets: np.ndarray, labels: Labels) -> "ScalingLoss":
        """`scores` is B × n × K, and `offsets` is n × K or the same K for every sample."""
        rows, codes = np.arange(len(labels.codes)), labels.codes
        margins = np.subtract(scores.mT, scores[:, rows, codes][:, None], order="C")
        if offsets.ndim == 1:
            offsets = offsets[:, None] - offsets[codes]
        else:
            offsets = offsets.T - offsets[rows, codes]
        return cls(margins, offsets, codes, labels.weights / labels.weights.sum())

    def __call__(self, points: np.ndarray, which: np.ndarray) -> Derivatives:
        margins = self.margins if len(which) == len(self.margins) else self.margins[which]
        losses, odds, totals = self._odds(points, margins)
        means = np.einsum("bkn,bkn->bn", odds, margins) / totals
        variances = np.einsum("bkn,bkn,bkn->bn", odds, margins, margins) / totals - means**2
        size = points.shape[1]
        gradients, hessians = np.empty((len(points), size)), np.empty((len(points), size, size))
        gradients[:, 0], hessians[:, 0, 0] = means @ self.weights, variances @ self.weights
        if size > 1:
            fitted = odds / totals[:, None]
            shares = fitted @ self.weights
            gradients[:, 1:] = shares - np.bincount(self.codes, self.weights, size - 1)
            mixed = (fitted * (margins - means[:, None])) @ self.weights
            hessians[:, 0, 1:] = hessians[:, 1:, 0] = mixed
            hessians[:, 1:, 1:] = shares[:, None] * np.eye(size - 1)
            hessians[:, 1:, 1:] -= (fitted * self.weights) @ fitted.mT
        return losses @ self.weights, gradients, hessians

    def sample_gradients(self, points: np.ndarray) -> np.ndarray:
        """B × d × n: the gradient of each sample's own loss."""
        _, odds, totals = self._odds(points, self.margins)
        fitted = odds / totals[:, None]
        in_factor = (fitted * self.margins).sum(axis=1, keepdims=True)
        if points.shape[1] == 1:
            return in_factor
        is_true = self.codes == np.arange(fitted.shape[1])[:, None]
        return np.concatenate([in_factor, fitted - is_true], axis=1)

    def _odds(self, points: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, ...]:
        """The losses ℓ (B × n), and p as odds (B × K × n) with their totals (B × n)."""
        logs = margins * points[:, :1, None]
        logs += self.offsets
        if points.shape[1] > 1:
            biases = points[:, 1:]
            logs += biases[:, :, None] - biases[:, None, self.codes]
        shifts = 0.0
        if logs.max() > _SAFE_EXPONENT:  # no total is too small: the true class adds exp 0
            shifts = logs.max(axis=1)
            logs -= shifts[:, None]
        odds = np.exp(logs, out=logs)
        totals = odds.sum(axis=1)
        return shifts + np.log(totals), odds, totals
