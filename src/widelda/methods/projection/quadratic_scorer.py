"""Held-out scores of QDA after a projection, at every size from one factorisation a class.

Leaving out a sample with residual r subtracts γ_k·rr' from each A_k of `quadratic`. So with
h = r'A⁻¹r, its distance from a class mean, along v, and the determinant become

    v'A⁻¹v + γ·(v'A⁻¹r)² / (1 − γh)        and        |A|·(1 − γh).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.special import digamma

from widelda.core.labels import Labels
from widelda.core.moments import class_moments
from widelda.methods.projection.covariance_ridge import ROUNDING
from widelda.methods.projection.linear_scorer import running_sums
from widelda.methods.projection.quadratic import Pooling, log_densities
from widelda.methods.projection.reduced_study import ReducedStudy
from widelda.theory.gaussian import symmetric_root


@dataclass(frozen=True, eq=False)
class QuadraticScorer:
    """Samples to score, and the class `means` (K × q) and scatters that score them.

    Each of `roots` is a matrix R with R'R = W_k. With `in_turn` these include the samples, and
    each is taken out as it is scored. `residual_df` is the smallest class's, and `pooled_df` W's.
    """

    codes: np.ndarray
    train: Labels
    residuals: np.ndarray
    means: np.ndarray
    roots: list[np.ndarray]
    in_turn: bool
    residual_df: float
    pooled_df: float

    @classmethod
    def of(
        cls, study: ReducedStudy, rows: np.ndarray, train: Labels | None = None
    ) -> "QuadraticScorer":
        X, in_turn, train = study.X, train is None, train or study.labels
        means, roots = np.empty((train.n_classes, X.shape[1])), []
        for code in range(train.n_classes):
            own = X.take(np.flatnonzero((train.codes == code) & (train.weights > 0)))
            one_class = Labels.unweighted(np.zeros(own.shape[0], np.intp))
            moments = class_moments(own, one_class, not own.is_wide, np.float64)
            means[code] = moments.centre
            roots.append(
                own.dense() - means[code] if own.is_wide else symmetric_root(moments.scatter)
            )
        codes = train.codes[rows]
        residuals = X.take(rows).dense(np.float64) - means[codes]
        smallest = (train.counts.min() - 1) / max(study.labels.counts.min() - 1, 1)
        pooled = train.degrees_of_freedom / study.labels.degrees_of_freedom
        dfs = max(smallest * study.covariance_df, 1), pooled * study.residual_df
        return cls(codes, train, residuals, means - means[0], roots, in_turn, *dfs)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """q × size standard normals."""
        return rng.standard_normal((size, self.means.shape[1])).T

    def scores(
        self, draw: np.ndarray, sizes: np.ndarray, ridged: bool = False, corrected: bool = False
    ) -> np.ndarray:
        """Sizes × rows × K log densities, from the first `sizes` columns of the draw.

        `ridged` is the regularised rule, for one size. It needs no other correction.
        """
        pooling = Pooling.of(self.train, draw.shape[1], ridged)
        means, residuals = self.means @ draw, self.residuals @ draw
        scatters = np.array([(part := root @ draw).T @ part for root in self.roots])
        factors = np.linalg.cholesky(pooling.shrunk(scatters[None], means[None], self.pooled_df)[0])
        ends, position = np.unique(sizes, return_inverse=True)
        leading = running_sums(ends, draw.shape[1])
        d, counts = ends[:, None], self.train.counts[self.codes]
        stretch = counts / (counts - self.in_turn)
        scores = np.empty((len(factors), len(ends), len(counts)))
        for code, factor in enumerate(factors):
            whitened = dtrsm(
                1.0, factor.T, np.vstack([residuals, means - means[code]]).T, trans_a=1
            )
            r, is_own = whitened[:, : len(counts)], self.codes == code
            v = r * np.where(is_own, stretch, 1) + whitened[:, len(counts) + self.codes]
            removed = self.in_turn * (is_own * pooling.own_weights[code] + pooling.pooled_weight)
            gamma = removed * stretch
            remaining = (1 - gamma * (leading @ r**2)).clip(ROUNDING)
            distances = leading @ v**2 + gamma * (leading @ (v * r)) ** 2 / remaining
            log_dets = 2 * (leading @ np.log(np.diagonal(factor)))[:, None] + np.log(remaining)
            divisor = pooling.divisors[code]
            if ridged:
                divisor = np.maximum(divisor - removed, 0)
            elif self.in_turn:
                # Plain QDA penalises a class for each sample that it lacks, the more as d nears
                # N_k. Restore the expected logarithms of the Wishart with that sample back.
                fewer = digamma((divisor - d) / 2)
                distances[:, is_own] *= np.exp(fewer - digamma((divisor - d + 1) / 2))
                log_dets[:, is_own] += digamma(divisor / 2) - fewer
            count = pooling.counts[code] - self.in_turn * is_own
            scores[code] = log_densities(distances, log_dets, d, count, divisor, ridged)
        return scores.transpose(1, 2, 0)[position]
