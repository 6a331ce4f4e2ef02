"""QDA in d projected coordinates, for a stack of M projections at once.

Class k has n_k samples and scatter W_k. With W = ΣW_k and m = n − K, its covariance is

    A_k / N_k,    A_k = W_k + ν·W/m,    N_k = n_k − 1 + ν.

ν = 0 is plain QDA, with Gaussian densities. ν > 0 is an inverse-Wishart prior worth ν samples,
centred on the pooled covariance, and the density is then the posterior predictive: Student's t with
N_k + 2 degrees of freedom. That allows for the noise in a small class's mean and covariance.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from widelda.core.labels import Labels
from widelda.methods.projection.covariance_ridge import is_saturated, ridge_floor, saturated_ridge


@dataclass(frozen=True, eq=False)
class Pooling:
    """How classes of these `counts` share their covariances. `strength` is ν."""

    counts: np.ndarray
    strength: float

    @classmethod
    def of(cls, labels: Labels, size: int, regularised: bool = True) -> "Pooling":
        """ν = d keeps every covariance invertible, and fades as the classes grow."""
        return cls(labels.counts, float(size) if regularised else 0.0)

    @property
    def own_weights(self) -> np.ndarray:
        """The factor on W_k. A class of two gets 0: its scatter would reveal both samples."""
        return (self.counts > 2) | (self.strength == 0)

    @property
    def pooled_weight(self) -> float:
        return self.strength / max(self.counts.sum() - len(self.counts), 1)

    @property
    def divisors(self) -> np.ndarray:
        """N_k."""
        return np.maximum(self.own_weights * (self.counts - 1) + self.strength, 1)

    def shrunk(self, scatters: np.ndarray, means: np.ndarray, residual_df: float) -> np.ndarray:
        """A_k (M × K × d × d), from W_k and the class means (M × K × d).

        Where W itself is singular, it gets the ridge that LDA gives it.
        """
        pooled, size = scatters.sum(axis=1), means.shape[2]
        ridges = ridge_floor(np.einsum("ljj->l", total_scatter(means, scatters, self.counts)))
        if self.strength and is_saturated(size, residual_df):
            extra = [saturated_ridge(each, residual_df)[0] for each in np.linalg.eigvalsh(pooled)]
            ridges = ridges + self.pooled_weight * np.array(extra)
        shrunk = self.own_weights[:, None, None] * scatters + self.pooled_weight * pooled[:, None]
        np.einsum("lkjj->lkj", shrunk)[:] += np.outer(ridges, self.divisors / self.divisors.max())[
            ..., None
        ]
        return shrunk


def log_densities(
    distances: np.ndarray,
    log_determinants: np.ndarray,
    size: np.ndarray | int,
    counts: np.ndarray,
    divisors: np.ndarray,
    regularised: bool,
) -> np.ndarray:
    """From v'A⁻¹v and log|A|, up to a term that the classes share. The arguments broadcast."""
    if not regularised:
        return (size * np.log(divisors) - log_determinants - divisors * distances) / 2
    inflation, df = 1 + 1 / counts, divisors + 2
    constant = gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(inflation)
    return constant - log_determinants / 2 - (df + size) / 2 * np.log1p(distances / inflation)


@dataclass(frozen=True, eq=False)
class ClassDensities:
    """The class `means` (M × K × d), and `whitening`: the inverse Cholesky factors of A_k."""

    means: np.ndarray
    whitening: np.ndarray
    pooling: Pooling

    @classmethod
    def of(
        cls, means: np.ndarray, scatters: np.ndarray, pooling: Pooling, residual_df: float
    ) -> "ClassDensities":
        shrunk = pooling.shrunk(scatters, means, residual_df)
        return cls(means, np.tril(np.linalg.inv(np.linalg.cholesky(shrunk))), pooling)

    def summed_scores(self, Z: np.ndarray, members: slice) -> np.ndarray:
        """Samples × K: these members' log densities at Z (members × d × samples), added up."""
        (n_members, size, n), pooling = Z.shape, self.pooling
        means, whitening = self.means[members], self.whitening[members]
        distances = np.empty((n_members, len(pooling.counts), n))
        for code in range(len(pooling.counts)):
            whitened = whitening[:, code] @ (Z - means[:, code, :, None])
            np.einsum("ljn,ljn->ln", whitened, whitened, out=distances[:, code])
        log_determinants = -2 * np.log(np.einsum("lkjj->lkj", whitening)).sum(axis=2)
        counts, divisors = pooling.counts[:, None], pooling.divisors[:, None]
        regularised = pooling.strength > 0
        scores = log_densities(
            distances, log_determinants[..., None], size, counts, divisors, regularised
        )
        return scores.sum(axis=0).T


def class_scatters(Z: np.ndarray, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The class means (M × K × d) and scatters W_k (M × K × d × d) of Z (M × d × samples)."""
    (n_members, size, _), n_classes = Z.shape, labels.n_classes
    means = np.empty((n_members, n_classes, size))
    scatters = np.empty((n_members, n_classes, size, size))
    for code in range(n_classes):
        rows = np.flatnonzero((labels.codes == code) & (labels.weights > 0))
        weights = labels.weights[rows]
        # About one of the samples, so that a constant coordinate has a scatter of exactly 0.
        residuals = Z[:, :, rows] - Z[:, :, rows[:1]]
        offsets = residuals @ (weights / weights.sum())
        residuals -= offsets[:, :, None]
        residuals *= np.sqrt(weights)
        means[:, code], scatters[:, code] = Z[:, :, rows[0]] + offsets, residuals @ residuals.mT
    return means, scatters


def total_scatter(means: np.ndarray, scatters: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """T (M × d × d): the scatter of all samples about their mean."""
    offsets = means - means[:, :1]
    offsets -= (counts / counts.sum() @ offsets)[:, None]
    return scatters.sum(axis=1) + offsets.mT * counts @ offsets


def information(matrices: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """log|T| − Σ π_k·log|A_k|, from d × d × candidates × (K + 1) matrices: the A_k, and then T.

    Up to a constant, it is the likelihood ratio statistic for any difference between Gaussian
    classes, in mean or in covariance. The matrices are overwritten.
    """
    # Elimination on all candidates at once: for small d, far faster than LAPACK on each.
    log_determinants = np.zeros(matrices.shape[2:])
    for j, row in enumerate(matrices):
        pivots = row[j].clip(np.finfo(float).tiny ** 0.25)
        log_determinants += np.log(pivots)
        ratios = row[j + 1 :] / pivots
        for i in range(j + 1, len(matrices)):
            matrices[i, i:] -= row[i] * ratios[i - j - 1 :]
    return log_determinants @ np.append(-shares, 1)


def criterion_matrices(means: np.ndarray, scatters: np.ndarray, pooling: Pooling) -> np.ndarray:
    """What `information` takes, for a stack of M projections."""
    total = total_scatter(means, scatters, pooling.counts)
    np.einsum("ljj->lj", total)[:] += ridge_floor(np.einsum("ljj->l", total))[:, None]
    stacked = np.concatenate([pooling.shrunk(scatters, means, np.inf), total[:, None]], axis=1)
    return np.ascontiguousarray(stacked.transpose(2, 3, 0, 1))
