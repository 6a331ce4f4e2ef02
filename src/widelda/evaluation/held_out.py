"""Predictions for samples that had no part in fitting, and the figures that follow from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix, roc_auc_score

from widelda.core.blocks import evenly_spaced
from widelda.core.labels import Labels
from widelda.core.moments import reciprocal
from widelda.inference.intervals import error_interval
from widelda.study.confounders import Confounders, Overlap

_MOST_OF_A_SUBJECT = 200  # samples whose pairs are compared; a donor may have thousands of cells


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    interval: tuple[float, float]

    def __str__(self) -> str:
        return f"{self.value:.1%} (95% interval {self.interval[0]:.1%} to {self.interval[1]:.1%})"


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
    predicted, predicted_evenly : arrays of shape (n_predictions,)
        The classes by the model's own priors, and by equal ones.
    probabilities, scores : arrays of shape (n_predictions, n_classes)
        The scores rank the samples, also where a model has no probabilities but its votes.
    confounders : Confounders, optional
        Every figure is then under their overlap weights.
    stretch : float
        It widens every interval: `FOLD_STRETCH` for cross-validation, and 1 for one fixed model.
    """

    labels: np.ndarray
    groups: np.ndarray | None
    rows: np.ndarray
    folds: np.ndarray
    predicted: np.ndarray
    predicted_evenly: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray
    confounders: Confounders | None = None
    stretch: float = 1.0

    @cached_property
    def times(self) -> np.ndarray:
        """How often each sample was predicted."""
        return np.bincount(self.rows, minlength=len(self.labels))

    def of_samples(self, is_kept: np.ndarray) -> "HeldOut":
        """The predictions for the samples in this mask."""
        names = "rows", "folds", "predicted", "predicted_evenly", "probabilities", "scores"
        parts: dict[str, Any] = {name: getattr(self, name)[is_kept[self.rows]] for name in names}
        return replace(self, **parts)

    def by_sample(self, values: np.ndarray) -> np.ndarray:
        """Each sample's mean of values that go with the predictions; NaN if it has none."""
        sums = np.zeros((len(self.labels), *values.shape[1:]))
        np.add.at(sums, self.rows, values)
        return (sums.T / np.where(self.times, self.times, np.nan)).T

    @cached_property
    def _balanced(self) -> Labels:
        """The tested samples' labels, weighted so that batches and covariates do not tell them."""
        return self._overlap.balanced() if self._overlap else self._tested_labels

    @cached_property
    def _tested_labels(self) -> Labels:
        return Labels(self.labels, (self.times > 0).astype(float), self.scores.shape[1])

    @cached_property
    def _overlap(self) -> Overlap | None:
        return self.confounders.overlap(self._tested_labels) if self.confounders else None

    def sample_weights(self, priors: np.ndarray | None = None) -> np.ndarray:
        """Each sample's share of a figure. By default, the classes keep their shares."""
        labels = self._balanced
        weights = labels.weights
        if priors is not None:
            weights = weights * (priors * reciprocal(labels.counts))[labels.codes]
        return weights / weights.sum()

    def error(self, priors: np.ndarray | None = None) -> Estimate:
        """The share of wrong predictions, where the classes are as common as `priors`."""
        return self.rate(self.predicted != self.labels[self.rows], priors=priors)

    def balanced_error(self) -> Estimate:
        """That of the rule with equal priors, with every class counted equally."""
        is_wrong = self.predicted_evenly != self.labels[self.rows]
        return self.rate(is_wrong, priors=self.equal_priors)

    @property
    def equal_priors(self) -> np.ndarray:
        """Over the classes that were tested."""
        is_tested = self._tested_labels.counts > 0
        return is_tested / is_tested.sum()

    def rate(
        self,
        is_event: np.ndarray,
        among: np.ndarray | None = None,
        priors: np.ndarray | None = None,
    ) -> Estimate:
        """The share of the predictions `among` that are events. Both are masks over predictions."""
        among = np.ones(len(is_event), bool) if among is None else among
        counted = np.nan_to_num(self.by_sample(among))
        weights = self.sample_weights(priors) * counted
        if not (used := weights > 0).any():
            return Estimate(np.nan, (np.nan, np.nan))
        events = self.by_sample(is_event & among)[used] / counted[used]
        weights = weights[used] / weights.sum()
        groups = None if self.groups is None else self.groups[used]
        rate = float(np.average(events, weights=weights / weights.max()))
        return Estimate(rate, error_interval(events, weights, groups, self.stretch))

    def chance_error(self, priors: np.ndarray | None = None) -> float:
        """The least error of a rule that sees no features, only the batches and covariates."""
        shares = self._tested_labels.counts if priors is None else priors
        shares = shares / shares.sum()
        if self._overlap is not None:
            weights = self._overlap.weights
            occurs = self._overlap.propensities[weights > 0] > 0
            sums = np.bincount(self.labels, weights, len(shares))
            if not occurs.all() and sums.all():
                # Where only some classes occur, knowing which they are is a head start.
                odds = occurs * shares / sums
                best = odds.max(axis=1) / odds.sum(axis=1)
                return float(1 - self.sample_weights(shares)[weights > 0] @ best)
        return float(1 - shares.max())

    @cached_property
    def prediction_weights(self) -> np.ndarray:
        """In samples: a class's predictions sum to its size."""
        return self._balanced.weights[self.rows] / self.times[self.rows]

    def confusion(self) -> np.ndarray:
        """True × predicted class, in samples."""
        codes, truth = np.arange(self.scores.shape[1]), self.labels[self.rows]
        weights = self.prediction_weights
        return confusion_matrix(truth, self.predicted, labels=codes, sample_weight=weights)

    def auc(self) -> np.ndarray:
        """Each class against the rest; NaN where either side is empty."""
        used = self.prediction_weights > 0
        truth, weights = self.labels[self.rows][used], self.prediction_weights[used]
        aucs = np.full(self.scores.shape[1], np.nan)
        for code in np.unique(truth) if np.ptp(truth) else []:
            aucs[code] = roc_auc_score(
                truth == code, self.scores[used, code], sample_weight=weights
            )
        return aucs

    def paired_order(self) -> Estimate | None:
        """How often two samples of one subject, from different classes, are put in the right order.

        None unless at least two subjects have samples of several classes.
        """
        if self.groups is None:
            return None
        has_probabilities = np.array_equal(self.scores, self.probabilities)
        scores = self.by_sample(
            np.log(self.scores.clip(1e-300)) if has_probabilities else self.scores
        )
        tested = np.flatnonzero(self.times)
        tested = tested[np.argsort(self.groups[tested], kind="stable")]
        mistakes = []
        for rows in np.split(tested, np.flatnonzero(np.diff(self.groups[tested])) + 1):
            rows = rows[evenly_spaced(len(rows), _MOST_OF_A_SUBJECT)]
            if (differ := (codes := self.labels[rows])[:, None] != codes).any():
                # By how much each sample favours its own class over the other sample's class.
                leads = scores[rows, codes][:, None] - scores[rows][:, codes]
                orders = np.sign((leads + leads.T).round(12))  # rounding must not break a tie
                mistakes.append(np.mean((1 - orders[differ]) / 2))
        if len(mistakes) < 2:
            return None
        low, high = error_interval(
            np.array(mistakes), np.full(len(mistakes), 1 / len(mistakes)), None, self.stretch
        )
        return Estimate(1 - float(np.mean(mistakes)), (1 - high, 1 - low))
