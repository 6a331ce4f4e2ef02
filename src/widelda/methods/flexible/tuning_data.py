"""The samples and folds on which other rules are tried against the linear one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from widelda.core.blocks import evenly_spaced
from widelda.core.calibration import calibrate
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.inference.better_rule import is_clearly_better, log_losses
from widelda.methods.self_tuning.ensemble import Tuning
from widelda.study.study import recoded

MOST_ROWS = 2000  # decomposing a Gram matrix of this size takes about a second
# Rules that weigh all features alike see the same structure in this many as in any more.
_MOST_COLUMNS = 4096


class Rule(Protocol):
    """A fitted rule on preprocessed values."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Samples × K: calibrated log likelihoods, up to a term that the classes share."""

    @property
    def columns(self) -> np.ndarray:
        """The features that it reads."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A family's calibrated held-out `scores` (points × K).

    `refit()` gives the rule fitted to all samples, and its features' importances.
    """

    family: str
    scores: np.ndarray
    refit: Callable[[], tuple[Rule, np.ndarray]]


@dataclass(frozen=True, eq=False)
class TuningData:
    """Preprocessed samples, with the linear rule's folds and its scores on their held-out points.

    The points are the folds' held-out rows, one fold after another. The weights of `held_out` sum
    to the number of independent samples among them. Without subjects, each sample is a group.
    """

    X: np.ndarray
    labels: Labels
    groups: np.ndarray
    folds: list[Fold]
    held_out: Labels
    linear_scores: np.ndarray
    leave_one_out: bool

    @classmethod
    def of(cls, tuning: Tuning) -> "TuningData":
        """Up to MOST_ROWS of the samples, in an order that depends only on their values."""
        study, labels = tuning.study, tuning.study.labels
        order = study.sorted_rows[np.argsort(labels.codes[study.sorted_rows], kind="stable")]
        rows = order[evenly_spaced(len(order), MOST_ROWS)]
        position = np.full(len(order), -1)
        position[rows] = np.arange(len(rows))
        kept = [position[fold.test_rows] >= 0 for fold in tuning.folds]
        folds = [
            Fold(fold.train.take(rows), position[fold.test_rows[at]], fold.test_weights[at])
            for fold, at in zip(tuning.folds, kept, strict=True)
        ]
        points = np.flatnonzero(np.concatenate(kept))
        weights = [labels.weights, *(fold.train.weights for fold in folds)]
        weights += [fold.test_weights for fold in folds]
        is_unweighted = bool(np.isin(np.concatenate(weights), [0, 1]).all())
        return cls(
            study.X.take(rows).dense(),
            labels.take(rows),
            recoded(rows if study.groups is None else study.groups[rows]),
            folds,
            tuning.held_out.take(points),
            tuning.scores[points],
            tuning.leave_one_out and is_unweighted,
        )

    @property
    def is_complete(self) -> bool:
        """Whether every fold trains on every class, which a subsample may not."""
        return all(fold.train.counts.all() and len(fold.test_rows) for fold in self.folds)

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """The log loss of each point, for scores of the first points or of all."""
        return log_losses(scores, self.held_out.take(slice(len(scores))), self.labels.shares)

    def total_loss(self, scores: np.ndarray) -> float:
        return float(self.held_out.weights @ self.losses(scores))

    def error(self, scores: np.ndarray) -> float:
        predicted = (scores + np.log(self.labels.shares)).argmax(axis=1)
        return float(np.average(predicted != self.held_out.codes, weights=self.held_out.weights))

    @property
    def some_columns(self) -> np.ndarray:
        return evenly_spaced(self.X.shape[1], _MOST_COLUMNS)

    def scores_unless_beaten(
        self, by_fold: Iterable[np.ndarray], least_gain: float
    ) -> np.ndarray | None:
        """Join the folds' scores (candidates × points × K), as they are computed.

        The best candidate is charged the `least_gain` that it must make, spread evenly over the
        samples. Once the linear rule is clearly better than that, this stops early, with None.
        """
        linear_losses, found = self.losses(self.linear_scores), []
        charge = least_gain / self.held_out.weights.sum()
        for own in by_fold:
            found.append(own)
            scores = np.concatenate(found, axis=1)
            points = self.held_out.take(slice(n := scores.shape[1]))
            fit = calibrate(scores, points, self.labels.shares)
            best = fit.mean_loss.argmin()
            losses = self.losses(fit.inverse_temperature[best] * scores[best])
            if is_clearly_better(linear_losses[:n], losses + charge, points.weights):
                return None
        return scores

    def in_folds(self) -> "TuningData":
        """The same, with no leave-one-out shortcut."""
        return replace(self, leave_one_out=False)
