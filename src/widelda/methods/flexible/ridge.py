"""Ridge LDA on new features that were made without the labels.

Ranks, kernels and convolutions differ only in those features. Since the labels had no part in
them, one Gram matrix serves every fold, and leaving one sample out has a closed form.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.calibration import calibrate
from widelda.core.labels import Labels
from widelda.core.moments import block_moments
from widelda.core.spectrum import leave_one_out_scores, tall_spectrum
from widelda.methods.flexible.tuning_data import Candidate, Rule, TuningData
from widelda.methods.self_tuning.candidates import RidgePath, sample_gram
from widelda.methods.self_tuning.ensemble import averaging_factors

_RIDGES = np.logspace(1, -4, 6)  # times the scatter's mean nonzero eigenvalue


class FeatureMap(Protocol):
    """A fitted transform of preprocessed samples."""

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Samples × D."""

    def importances(self, X: np.ndarray, labels: Labels, weights: np.ndarray) -> np.ndarray:
        """What each column of X adds to a linear rule with these `weights` (D × K)."""


@dataclass(frozen=True, eq=False)
class RidgeRule:
    """The scores are `features.apply(X[:, columns]) @ weights + intercepts`."""

    columns: np.ndarray
    features: FeatureMap
    weights: np.ndarray
    intercepts: np.ndarray

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.features.apply(X.take(self.columns, axis=1)) @ self.weights + self.intercepts


class RidgeProblem:
    """The ridge rules on the `values` (samples × D) that `features` made of some `columns`.

    The values are overwritten: centred, and multiplied by any `scales`.
    """

    def __init__(
        self,
        columns: np.ndarray,
        features: FeatureMap,
        values: np.ndarray,
        scales: np.ndarray | None = None,
    ) -> None:
        self.columns, self.features, self.centre = columns, features, values.mean(axis=0)
        values -= self.centre
        self.scales = np.ones(values.shape[1]) if scales is None else scales
        self.values = values if scales is None else np.multiply(values, scales, out=values)
        self.gram = values @ values.T if Blocks(values).is_wide else None

    def path(self, train: Labels, test_rows: np.ndarray | None = None) -> RidgePath:
        if self.gram is not None:
            spectrum = sample_gram(self.gram, train, test_rows).spectrum()
        else:
            moments = block_moments(self.values.astype(float), train, full=True)
            points = moments.centred_means
            if test_rows is not None:
                points = np.vstack([points, self.values[test_rows] - moments.centre])
            spectrum = tall_spectrum(moments.scatter, points, train.n_classes)
        return RidgePath(spectrum, train, None, np.ones(len(self.scales)), _RIDGES)

    def fitted(
        self, path: RidgePath, factors: np.ndarray, X: np.ndarray
    ) -> tuple[Rule, np.ndarray]:
        """The sum of the ridges' rules, each times its factor, and its importances."""
        moments = block_moments(self.values, path.labels, full=False)
        directions, offsets = path.weighted_rule(Blocks(self.values), moments, factors)
        offsets -= np.diagonal(moments.centred_means @ directions) / 2 + moments.centre @ directions
        weights = self.scales[:, None] * directions
        rule = RidgeRule(self.columns, self.features, weights, offsets - self.centre @ weights)
        importances, read = np.zeros(X.shape[1]), X.take(self.columns, axis=1)
        importances[self.columns] = self.features.importances(read, path.labels, weights)
        return rule, importances


def ridge_candidates(
    family: str, problem: RidgeProblem, data: TuningData, least_gain: float | None = None
) -> list[Candidate]:
    """The average of the ridges' rules; nothing if the first folds rule out any `least_gain`."""
    if data.leave_one_out and problem.gram is not None:
        whole = problem.path(data.labels)
        mix, rows = whole.mix, np.concatenate([fold.test_rows for fold in data.folds])
        scores = leave_one_out_scores(whole.spectrum, mix, data.labels)[:, rows]
        scores *= whole.units(mix)[:, None, None]
        return [averaged(family, problem, scores, data, whole)]
    by_fold = (problem.path(fold.train, fold.test_rows).scores() for fold in data.folds)
    if least_gain is None:
        return [averaged(family, problem, np.concatenate(list(by_fold), axis=1), data)]
    found = data.scores_unless_beaten(by_fold, least_gain)
    return [] if found is None else [averaged(family, problem, found, data)]


def averaged(
    family: str,
    problem: RidgeProblem,
    scores: np.ndarray,
    data: TuningData,
    whole: RidgePath | None = None,
) -> Candidate:
    """Weigh the ridges by their held-out likelihood. `whole` is their fit to all samples."""
    factors = averaging_factors(calibrate(scores, data.held_out, data.labels.shares))
    return Candidate(
        family,
        np.tensordot(factors, scores, 1),
        lambda: problem.fitted(whole or problem.path(data.labels), factors, data.X),
    )
