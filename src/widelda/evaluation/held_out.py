"""Predictions for samples that had no part in fitting, and the figures that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix, roc_auc_score

from widelda.core.intervals import error_interval


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """From cross-fitting, where a sample may be predicted several times, or from another cohort.

    Attributes
    ----------
    labels : array of shape (n_samples,)
        Each sample's class, as a code.
    groups : array of shape (n_samples,), or None
    rows, folds : arrays of shape (n_predictions,)
        The sample that each prediction is for, and the fold that made it.
    predicted : array of shape (n_predictions,)
    probabilities, scores : arrays of shape (n_predictions, n_classes)
        The scores rank the samples, also where a model has no probabilities but its votes.
    """

    labels: np.ndarray
    groups: np.ndarray | None
    rows: np.ndarray
    folds: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray

    @cached_property
    def times(self) -> np.ndarray:
        """How often each sample was predicted."""
        return np.bincount(self.rows, minlength=len(self.labels))

    def by_sample(self, values: np.ndarray) -> np.ndarray:
        """Each sample's mean of values that go with the predictions; NaN if it has none."""
        sums = np.zeros((len(self.labels), *values.shape[1:]))
        np.add.at(sums, self.rows, values)
        return (sums.T / np.where(self.times, self.times, np.nan)).T

    def error(self, balanced: bool = False) -> Estimate:
        """The share of wrong predictions. `balanced` gives every class the same weight."""
        tested = self.times > 0
        codes = self.labels[tested]
        weights = 1 / np.bincount(codes)[codes] if balanced else np.ones(len(codes))
        weights /= weights.sum()
        mistakes = self.by_sample(self.predicted != self.labels[self.rows])[tested]
        groups = None if self.groups is None else self.groups[tested]
        rate = float(np.average(mistakes, weights=weights if balanced else None))
        return Estimate(rate, error_interval(mistakes, weights, groups))

    def confusion(self) -> np.ndarray:
        """True × predicted class, in samples."""
        codes, weights = np.arange(self.scores.shape[1]), 1 / self.times[self.rows]
        return confusion_matrix(
            self.labels[self.rows], self.predicted, labels=codes, sample_weight=weights
        )

    def auc(self) -> np.ndarray:
        """Each class against the rest; NaN where either side is empty."""
        members = self.labels[self.rows] == np.arange(self.scores.shape[1])[:, None]
        pairs = zip(members, self.scores.T, strict=True)
        return np.array(
            [roc_auc_score(y, s) if y.any() and not y.all() else np.nan for y, s in pairs]
        )
