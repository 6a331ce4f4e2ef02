"""Quadratic rules on a few features: the selected axis-aligned QDA ensemble, after a screen.

Random triples seldom hold both features of an interaction when there are hundreds. So every pair
is tested first, which takes one matrix product a class.
"""

from dataclasses import dataclass, replace

import numpy as np

from widelda.core.calibration import calibrate
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.core.moments import class_residuals, reciprocal
from widelda.methods.flexible.kernel import selected_kernel_candidate
from widelda.methods.flexible.ranks import column_spans
from widelda.methods.flexible.tuning_data import Candidate, TuningData
from widelda.methods.projection.quadratic_ensemble import QuadraticEnsemble, fit_axis_ensemble

_FEWEST_A_CLASS = 10  # on average; fewer cannot show that covariances differ
_FEWEST_IN_A_MEAN = 3  # the class means are saved, and must not give a sample away
_TESTED_IN_PAIRS = 512  # the features that differ most by themselves
_SELECTED = 16
_NOISE_FLOOR = 0.01  # the squares of a feature with two values hardly vary
_LARGEST_DEVIATION = 2.5  # so that a wild value does not pass for a difference in spread


@dataclass(frozen=True, eq=False)
class QuadraticRule:
    """An ensemble, and the factor that calibrates its scores."""

    ensemble: QuadraticEnsemble
    factor: float

    @property
    def columns(self) -> np.ndarray:
        return np.unique(self.ensemble.members)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.factor * self.ensemble.scores(X)


def quadratic_candidates(data: TuningData, least_gain: float, seed: int) -> list[Candidate]:
    """The ensemble, and a kernel rule on the features that it uses.

    Each fold selects its own features, which is slow. So the folds stop, with no candidate, once
    the ensemble is clearly not going to lower the linear rule's log loss by `least_gain`.
    """
    X, labels = data.X, data.labels
    sizes = np.bincount(labels.codes)
    if sizes.mean() < _FEWEST_A_CLASS or sizes.min() < _FEWEST_IN_A_MEAN:
        return []
    ensembles = []

    def held_out_scores(fold: Fold) -> np.ndarray:
        ensembles.append(_ensemble(X, fold.train, seed))
        return ensembles[-1].scores(X[fold.test_rows])[None]

    scores = data.scores_unless_beaten(map(held_out_scores, data.folds), least_gain)
    if scores is None:
        return []
    factor = float(calibrate(scores, data.held_out, labels.shares).inverse_temperature[0])
    ensembles.append(_ensemble(X, labels, seed))
    shares = [ensemble.feature_shares(X.shape[1]) for ensemble in ensembles]
    fitted = QuadraticRule(ensembles[-1], factor), shares[-1]
    return [
        Candidate("quadratic", factor * scores[0], lambda: fitted),
        selected_kernel_candidate(data, shares, seed),
    ]


def differing_features(X: np.ndarray, labels: Labels) -> np.ndarray:
    """The features whose mean, variance or covariance with another differs most among classes.

    Each statistic is about χ² with K − 1 degrees of freedom where nothing differs.
    """
    alone = np.concatenate([_statistics_alone(X[:, span], labels) for span in column_spans(X)])
    tested = np.argsort(-alone, kind="stable")[:_TESTED_IN_PAIRS]
    # The largest of P such statistics exceeds one of them by about 2·log P.
    paired = _statistics_in_pairs(X[:, tested], labels).max(axis=1) - 2 * np.log(len(tested))
    return tested[np.argsort(-np.maximum(alone[tested], paired), kind="stable")[:_SELECTED]]


def _ensemble(X: np.ndarray, labels: Labels, seed: int) -> QuadraticEnsemble:
    columns = differing_features(X, labels)
    ensemble = fit_axis_ensemble(X[:, columns], labels, seed)
    return replace(ensemble, members=columns[ensemble.members])


def _standardised(X: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The class means about their centre, and the clipped residuals, in within-class units."""
    _, means, z = class_residuals(X, labels)
    weights = (labels.weights / labels.weights.sum()).astype(z.dtype)
    scales = reciprocal(np.sqrt(weights @ (z * z)))
    z *= scales
    z.clip(-_LARGEST_DEVIATION, _LARGEST_DEVIATION, out=z)
    return (means - labels.shares @ means) * scales, z.astype(np.float32, copy=False)


def _statistics_alone(X: np.ndarray, labels: Labels) -> np.ndarray:
    means, z = _standardised(X, labels)
    averaging = labels.averaging.astype(np.float32)
    variances = averaging @ np.square(z, out=z)
    pooled = labels.shares @ variances
    noise = labels.shares @ (averaging @ np.square(z, out=z)) - pooled**2
    sizes = 1 / labels.mean_noise
    return np.maximum(sizes @ means**2, sizes @ (variances - pooled) ** 2 / (noise + _NOISE_FLOOR))


def _statistics_in_pairs(X: np.ndarray, labels: Labels) -> np.ndarray:
    z = _standardised(X, labels)[1]
    roots = np.sqrt(labels.weights / labels.weights.sum()).astype(np.float32)[:, None]
    weighted, squares = z * roots, z * z * roots
    pooled, between = weighted.T @ weighted, 0
    for code, (share, noise) in enumerate(zip(labels.shares, labels.mean_noise, strict=True)):
        own = weighted[labels.codes == code]
        between += np.square(own.T @ own / float(share) - pooled) / float(noise)
    statistics = between / (squares.T @ squares - pooled**2 + _NOISE_FLOOR)
    np.fill_diagonal(statistics, 0)
    return statistics
