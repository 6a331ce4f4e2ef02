"""Candidate rules that need only a Krylov basis of the scatter, for data with two long sides.

Ridge rules are solved in the basis. Factor rules take the covariance as L·L' + diag(d), with L
from the basis's leading vectors, and shrink each class's mean where it differs little.
Both correct their intercepts and are put in units of their spread, as a `RidgePath` is.
"""

from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.krylov import KrylovScatter
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, reciprocal

_RIDGES = np.logspace(1.5, -3, 7)  # times the scatter's mean nonzero eigenvalue
_THRESHOLDS = [0, 1.2, 2.2, 3.5]  # standard errors: from all features to those beyond any chance
# Added to each feature's own variance, from nearly standardised to nearly as measured: a share of
# the median variance, and multiples of the mean.
_OF_MEDIAN, _OF_MEAN = 1 / 5, (0.5, 4)
_LEAST_RESIDUAL_SHARE = 0.05  # of the degrees of freedom; below it, the probes' error would decide
_LEAST_UNIQUENESS = 1e-6  # of a feature's variance, which the factors never explain


@dataclass(frozen=True, eq=False)
class Rules:
    """Candidates' `directions` (candidates × features × K) and `offsets` (candidates × K).

    They act on `columns`, or on all features. `ridges` say how strongly each is penalised.
    """

    directions: np.ndarray
    offsets: np.ndarray
    ridges: np.ndarray
    columns: np.ndarray | None = None

    @property
    def n_features(self) -> int:
        return self.directions.shape[1]

    def intercepts(self, moments: ClassMoments) -> np.ndarray:
        midpoints = moments.centre + moments.centred_means / 2
        own = midpoints if self.columns is None else midpoints[:, self.columns]
        return self.offsets - np.einsum("kj,ljk->lk", own, self.directions)

    def weighted_rule(
        self, X: Blocks, moments: ClassMoments, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """As in `RidgePath`, though these rules are solved already."""
        return np.tensordot(weights, self.directions, 1), weights @ self.offsets


def ridge_rules(
    scatter: KrylovScatter, scales: np.ndarray, moments: ClassMoments, labels: Labels
) -> Rules:
    eigenvalues, df = scatter.eigenvalues, labels.degrees_of_freedom
    means = scatter.rotation.T @ (scatter.basis.T @ (moments.centred_means * scales).T)
    total = max(moments.within_squares @ scales**2, 1e-6 * np.vdot(means, means)) or 1.0
    rank = min(labels.independent_residuals, max(np.count_nonzero(scales), 1))
    inverse = 1 / (eigenvalues + _RIDGES[:, None] * total / rank)
    traces = inverse @ (eigenvalues * scatter.multiplicities)
    residual_share = np.maximum(1 - traces / labels.independent_residuals, _LEAST_RESIDUAL_SHARE)
    squares = means**2 @ labels.shares
    spread = np.sqrt(inverse**2 @ (eigenvalues * squares) / df) / residual_share
    units = reciprocal(np.maximum(spread, 1e-3 * inverse @ squares))
    solved = scatter.rotation @ ((units[:, None] * inverse)[:, :, None] * means)
    offsets = np.outer(units * traces / df / residual_share, labels.mean_noise / 2)
    return Rules(scales[:, None] * (scatter.basis @ solved), offsets, _RIDGES)


@dataclass(frozen=True, eq=False)
class FactorModel:
    """The within-class covariance as `loadings` L (p × r) and `uniquenesses` d (p)."""

    loadings: np.ndarray
    uniquenesses: np.ndarray

    @classmethod
    def of(
        cls, scatter: KrylovScatter, scales: np.ndarray, moments: ClassMoments, labels: Labels
    ) -> "FactorModel":
        """Nyström's approximation of what exceeds the edge of noise (Marchenko and Pastur)."""
        eigenvalues, p = scatter.eigenvalues, max(int(np.count_nonzero(scales)), 1)
        m, total = labels.independent_residuals, moments.within_squares @ scales**2
        cells = max(m - len(eigenvalues), 1) * max(p - len(eigenvalues), 1)
        noise = max(total - eigenvalues.sum(), _LEAST_UNIQUENESS * total) / cells
        excess = eigenvalues - noise * (np.sqrt(m) + np.sqrt(p)) ** 2
        kept = (excess > 0) & (noise > 0)
        lengths = np.sqrt(excess[kept] / labels.degrees_of_freedom) / eigenvalues[kept]
        loadings = reciprocal(scales)[:, None] * (
            scatter.basis @ (scatter.images[:, kept] * lengths)
        )
        variances = moments.within_variances
        left = variances - np.einsum("jr,jr->j", loadings, loadings)
        return cls(loadings, np.maximum(left, _LEAST_UNIQUENESS * variances))

    def select(self, columns: np.ndarray) -> "FactorModel":
        return FactorModel(self.loadings[columns], self.uniquenesses[columns])

    def precisions(self) -> list[np.ndarray]:
        """1 / d under each moderation, the mildest first. A constant feature gets 0."""
        own = self.uniquenesses
        varying = own[own > 0] if own.any() else np.ones(1)
        added = [_OF_MEDIAN * np.median(varying), *(np.array(_OF_MEAN) * varying.mean())]
        return [(own > 0) / (own + each) for each in added]

    def solve(self, precisions: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(L·L' + diag(1 / precisions))⁻¹ @ right, by Woodbury's identity."""
        weighted = precisions[:, None] * self.loadings
        core = np.eye(weighted.shape[1]) + self.loadings.T @ weighted
        return precisions[:, None] * right - weighted @ np.linalg.solve(core, weighted.T @ right)


def factor_rules(
    model: FactorModel, moments: ClassMoments, labels: Labels, columns: np.ndarray | None = None
) -> Rules:
    """A rule for each moderation and threshold; on chosen `columns`, for each moderation.

    What the factors leave of a class's mean, e, becomes e·(1 − t²/z²)₊ for its z statistic: the
    nonnegative garrote. Stein's lemma gives how far the result flatters the class's own samples.
    """
    means, thresholds = moments.centred_means.T, _THRESHOLDS
    if columns is not None:
        model, means, thresholds = model.select(columns), means[columns], _THRESHOLDS[:1]
    shares, all_precisions = labels.shares, model.precisions()
    noise = labels.mean_noise * (1 - 2 * shares) + shares**2 @ labels.mean_noise  # once centred
    mildest = all_precisions[0]
    own = model.solve(mildest, means) * reciprocal(mildest)[:, None]
    inverse_z2 = noise / np.maximum(own**2 * mildest[:, None], 1e-100)
    directions = np.empty((len(thresholds), len(all_precisions), *means.shape))
    offsets = np.empty((*directions.shape[:2], len(shares)))
    for row, threshold in enumerate(thresholds):
        cut = np.minimum(threshold**2 * inverse_z2, 1)
        shrunk, slopes = means - cut * own, (1 + cut) * (cut < 1)
        for column, precisions in enumerate(all_precisions):
            solved = model.solve(precisions, shrunk)
            variances = ((model.loadings.T @ solved) ** 2).sum(axis=0)
            variances += model.uniquenesses @ solved**2
            unit = reciprocal(np.sqrt([variances @ shares]))
            directions[row, column] = unit * solved
            offsets[row, column] = unit * noise / 2 * ((model.uniquenesses * precisions) @ slopes)
    # A diagonal in place of all but the factors is about as strong a penalty as a ridge of 1.
    ridges = np.ones(len(thresholds) * len(all_precisions))
    return Rules(
        directions.reshape(len(ridges), *means.shape),
        offsets.reshape(len(ridges), -1),
        ridges,
        columns,
    )
