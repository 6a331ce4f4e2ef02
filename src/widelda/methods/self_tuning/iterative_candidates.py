"""Candidate rules that need only a Krylov basis of the scatter, for the iterative route.

Ridge rules are solved in the basis. Factor rules take the covariance as L·L' + diag(d), with L
from the basis's leading vectors, and shrink each class's mean where it differs little.
Both correct their intercepts and are put in units of their spread, as a `RidgePath` is.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from widelda.core.blocks import Blocks
from widelda.core.krylov import KrylovScatter
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, reciprocal

_RIDGES = np.logspace(1.5, -3, 7)  # times the scatter's mean nonzero eigenvalue
_THRESHOLDS = [0, 1.2, 2.2, 3.5]  # standard errors: from all features to those beyond any chance
# What is added to each feature's own variance: a share of the median variance, or a multiple of the
# mean. The more is added, the closer the rule is to one on the features in their own units.
_OF_MEDIAN, _OF_MEAN = 1 / 5, (0.5, 4)
_LEAST_RESIDUAL_SHARE = 0.05  # of the degrees of freedom; below it, the probes' error would decide
_ROUNDING = 1e-6  # of a mean square; a class with less variance than that is constant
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
        """1 / d, and then under each moderation. A constant feature gets 0."""
        own = self.uniquenesses
        varying = own[own > 0] if own.any() else np.ones(1)
        added = [0, _OF_MEDIAN * np.median(varying), *(np.array(_OF_MEAN) * varying.mean())]
        return [(own > 0) * reciprocal(own + each) for each in added]

    def solve(self, precisions: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(L·L' + diag(1 / precisions))⁻¹ @ right, by Woodbury's identity."""
        weighted = precisions[:, None] * self.loadings
        core = np.eye(weighted.shape[1]) + self.loadings.T @ weighted
        return precisions[:, None] * right - weighted @ np.linalg.solve(core, weighted.T @ right)


@dataclass(frozen=True, eq=False)
class ClassSpread:
    """Each class's own `variances` (p × K), and the `jumps` by which one sample moves its mean.

    A jump is the third central moment over the second and the class's size: 0 for normal values,
    and one count's worth for a rare gene, whose mean in a small class is a few such jumps.
    """

    variances: np.ndarray
    jumps: np.ndarray

    @classmethod
    def of_parts(
        cls, X: Blocks, parts: list[tuple[Labels, ClassMoments]]
    ) -> Iterator["ClassSpread"]:
        """In one pass. Dense values are centred first, which keeps their digits."""
        origin = np.zeros(X.shape[1]) if X.stays_sparse else parts[0][1].centre
        averaging = sparse.vstack([labels.sparse_averaging for labels, _ in parts], "csr")

        def powers(block: np.ndarray, span: slice) -> tuple:
            centred = block - origin[span]
            squares = centred**2
            return [averaging @ squares], [averaging @ (squares * centred)]

        if X.stays_sparse:
            squares = X.squared().nonzeros
            seconds = (averaging @ squares).toarray()
            squares.data *= X.nonzeros.data
            thirds = (averaging @ squares).toarray()
        else:
            seconds, thirds = map(np.hstack, X.over_columns(powers))
        by_part = (np.split(each, len(parts)) for each in (seconds, thirds))
        for (labels, moments), second, third in zip(parts, *by_part, strict=True):
            means, noise = moments.origin + moments.offsets - origin, labels.mean_noise[:, None]
            variances = second - means**2
            variances *= variances > _ROUNDING * second
            skews = (third - 3 * means * variances - means**3) * reciprocal(variances)
            unbiased = reciprocal(1 - noise)
            yield cls((variances * unbiased).T, (skews * noise * unbiased).T)


def factor_rules(
    model: FactorModel,
    spread: ClassSpread,
    moments: ClassMoments,
    labels: Labels,
    columns: np.ndarray | None = None,
) -> Rules:
    """A rule for each moderation and threshold; on chosen `columns`, for each moderation.

    What the factors leave of a class's mean, e, becomes e·(1 − t²/z²)₊ for its z statistic: the
    nonnegative garrote. Stein's lemma, or Hudson's for counts, gives how far the result flatters
    the class's own samples: the variance of e times the garrote's slope over one jump.
    """
    means, thresholds = moments.centred_means.T, _THRESHOLDS
    scatter = (
        spread.variances * (model.uniquenesses * reciprocal(moments.within_variances))[:, None]
    )
    if columns is not None:
        scatter = scatter[columns]
        model, means, thresholds = model.select(columns), means[columns], _THRESHOLDS[:1]
    jumps = spread.jumps if columns is None else spread.jumps[columns]
    shares, all_precisions = labels.shares, model.precisions()
    noise = labels.mean_noise * (1 - 2 * shares) + shares**2 @ labels.mean_noise  # once centred
    directions = np.empty((len(thresholds), len(all_precisions), *means.shape))
    offsets = np.empty((*directions.shape[:2], len(shares)))
    for column, precisions in enumerate(all_precisions):
        if column < 2:  # stronger moderation would distort the z statistics
            own = model.solve(precisions, means) * reciprocal(precisions)[:, None]
            squared_errors = noise * reciprocal(precisions)[:, None]
            garrotes = [_garrote(own, t**2 * squared_errors, jumps) for t in thresholds]
        for row, (removed, slopes) in enumerate(garrotes):
            solved = model.solve(precisions, means - removed)
            variances = ((model.loadings.T @ solved) ** 2).sum(axis=0)
            variances += model.uniquenesses @ solved**2
            unit = reciprocal(np.sqrt([variances @ shares]))
            directions[row, column] = unit * solved
            offsets[row, column] = unit * noise / 2 * (precisions @ (scatter * slopes))
    # A diagonal in place of all but the factors is about as strong a penalty as a ridge of 1.
    ridges = np.ones(len(thresholds) * len(all_precisions))
    return Rules(
        directions.reshape(len(ridges), *means.shape),
        offsets.reshape(len(ridges), -1),
        ridges,
        columns,
    )


def _garrote(
    values: np.ndarray, squared_thresholds: np.ndarray, jumps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What it removes from the values, and the slope of what it keeps over the last jump."""

    def removed(values: np.ndarray) -> np.ndarray:
        return values * np.minimum(squared_thresholds / np.maximum(values**2, 1e-100), 1)

    # A step too short to tell from rounding is lengthened, and then gives the derivative.
    steps = np.copysign(np.maximum(abs(jumps), 1e-3 * np.sqrt(squared_thresholds) + 1e-100), jumps)
    found = removed(values)
    return found, 1 - (found - removed(values - steps)) / steps
