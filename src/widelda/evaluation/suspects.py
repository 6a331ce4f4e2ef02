"""Samples whose labels the held-out predictions refute more clearly than chance would."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr
from scipy.stats import false_discovery_control, median_abs_deviation

from widelda.inference.levels import LEVEL

SUSPECT_ODDS = 9  # of one other class against the sample's label, when it is held out
_EXCESS = 2  # times the number that chance gives, so most of those named are there for a reason
_MAD_EFFICIENCY = 0.37  # a median absolute deviation is as precise as this share of the samples


@dataclass(frozen=True, eq=False)
class Suspects:
    """A mask of samples, and how many as extreme there would be if every label were right."""

    mask: np.ndarray
    expected: float

    @classmethod
    def of(cls, probabilities: np.ndarray, labels: np.ndarray) -> "Suspects":
        """Refuted labels of outlying samples, as far down as they outnumber those of chance.

        Were the probabilities right, a refuted class would be the sample's label with just that
        probability. So their sum up to a cut is the number that chance gives there.
        """
        best = probabilities.max(axis=1, keepdims=True)
        is_refuted = best >= np.maximum(SUSPECT_ODDS * probabilities, 0.5)
        at_label = np.arange(len(labels)), labels
        is_doubted = is_refuted[at_label] & _is_outlying(probabilities, labels)
        cuts = np.sort(probabilities[at_label][is_doubted])
        chances = np.sort(probabilities[is_refuted])
        expected = np.cumsum(chances)[np.searchsorted(chances, cuts, "right") - 1]
        is_excess = np.searchsorted(cuts, cuts, "right") >= _EXCESS * expected
        if not is_excess.any():
            return cls(np.zeros(len(labels), dtype=bool), float(chances.sum()))
        mask = is_doubted & (probabilities[at_label] <= cuts[is_excess][-1])
        return cls(mask, float(expected[is_excess][-1]))


def _is_outlying(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether the log odds of a sample's label lie far below those of the rest of its class.

    Wrong labels soften the calibration, and so hide in the probabilities, but not here.
    """
    logs = np.log(probabilities.clip(1e-300))
    is_label = labels[:, None] == np.arange(logs.shape[1])
    margins = logs[is_label] - np.where(is_label, -np.inf, logs).max(axis=1)
    p_values = np.ones(len(labels))
    for members in is_label.T:
        own = margins[members]
        spread = max(median_abs_deviation(own, scale="normal"), 1e-12)
        p_values[members] = stdtr(_MAD_EFFICIENCY * len(own), (own - np.median(own)) / spread)
    return false_discovery_control(p_values) <= LEVEL
