"""Held-out scores of LDA after a projection, at every size from one factorisation.

The first d columns of a draw are a draw of size d, and the Cholesky factor of their scatter is the
corner of the whole one's. So every inner product under a size's covariance is a running sum.
Projections ignore the labels, so leaving out one sample has an exact closed form.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.linalg.blas import dtrsm

from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments
from widelda.core.reduction import training_moments
from widelda.core.spectrum import left_out_distances
from widelda.methods.projection.covariance_ridge import (
    noise_trace,
    ridge_floor,
    saturated_ridge,
)
from widelda.methods.projection.reduced_study import ReducedStudy


def running_sums(ends: np.ndarray, length: int) -> np.ndarray:
    """The matrix that adds up the first `ends` of this many rows."""
    return (np.arange(length) < ends[:, None]).astype(float)


@dataclass(frozen=True, eq=False)
class LinearScorer:
    """Samples to score, and the moments that score them.

    With `in_turn`, the moments include these samples, and each is taken out as it is scored.
    """

    rows: np.ndarray
    codes: np.ndarray
    train: Labels
    moments: ClassMoments
    points: np.ndarray  # the samples' residuals, and then the centred class means
    in_turn: bool
    residual_df: float  # the independent residuals that each sample is scored by

    @classmethod
    def of(
        cls, study: ReducedStudy, rows: np.ndarray, train: Labels | None = None
    ) -> "LinearScorer":
        moments, codes = study.moments, study.labels.codes[rows]
        if train is not None:
            fold = Fold(train, rows, np.ones(len(rows)))
            moments = training_moments(study.X, study.labels, moments, fold)
        points = np.empty((len(rows) + study.labels.n_classes, study.X.shape[1]))
        np.subtract(study.X.take(rows).dense(np.float64), moments.origin, out=points[: len(rows)])
        points[: len(rows)] -= moments.offsets[codes]
        points[len(rows) :] = moments.centred_means
        in_turn, train = train is None, train or study.labels
        left = (train.degrees_of_freedom - in_turn) / study.labels.degrees_of_freedom
        return cls(rows, codes, train, moments, points, in_turn, max(left * study.residual_df, 1))

    @cached_property
    def mean_noise(self) -> np.ndarray:
        """Rows × K: 1 / n_k among the samples that each row is scored by."""
        own = np.eye(self.train.n_classes)[self.codes]
        return 1 / (self.train.counts - self.in_turn * own)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """q × size normals N. Past q columns only NN' matters: then its Bartlett factor."""
        q = self.points.shape[1]
        draw = rng.standard_normal((min(size, q), q)).T
        if size <= q:
            return draw
        return np.tril(draw, -1) + np.diag(np.sqrt(rng.chisquare(size - np.arange(q))))

    def scores(
        self, draw: np.ndarray, sizes: np.ndarray, ridged: bool = False, corrected: bool = False
    ) -> np.ndarray:
        """Sizes × rows × K scores without priors, from the first `sizes` columns of the draw.

        `ridged` is the rule for one saturated size; `corrected` allows for the means' noise.
        """
        n, m = len(self.rows), max(self.train.degrees_of_freedom - self.in_turn, 1)
        projected = self.points @ draw
        if n == len(self.train.codes):
            scatter = projected[:n].T @ projected[:n]
        else:
            scatter = draw.T @ (self.moments.scatter @ draw)
        ridge = ridge_floor(
            np.trace(scatter) + self.train.counts @ (projected[n:] ** 2).sum(axis=1)
        )
        dimensions = sizes
        if ridged:
            extra, dimension = saturated_ridge(np.linalg.eigvalsh(scatter), self.residual_df)
            ridge, dimensions = ridge + extra, np.array([dimension])
        scatter.flat[:: len(scatter) + 1] += ridge
        whitened = dtrsm(1.0, np.linalg.cholesky(scatter).T, projected.T, trans_a=1, overwrite_b=1)

        ends, position = np.unique(sizes, return_inverse=True)
        own = running_sums(ends, len(whitened)) @ whitened[:, :n] ** 2
        products = np.empty((len(ends), self.train.n_classes, len(projected)))
        for at, (start, end) in enumerate(pairwise([0, *ends.tolist()])):
            piece = whitened[start:end]
            np.matmul(piece[:, n:].T, piece, out=products[at])
            if at:
                products[at] += products[at - 1]

        counts = self.train.counts[self.codes]
        stretch = counts / (counts - self.in_turn)
        toward, between = products[:, :, :n].mT, products[:, :, n:]
        downdate = stretch * self.in_turn
        scores = left_out_distances(own, toward, between, self.codes, stretch, downdate)
        scores *= -m / 2
        if len(ends) < len(sizes):
            scores = scores[position]
        if corrected:
            scores += noise_trace(dimensions, self.train)[:, None, None] * self.mean_noise / 2
        return scores
