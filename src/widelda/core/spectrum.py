"""One decomposition of the within-class scatter, and what every penalty reads off it.

After whitening by the penalty, the covariance in use is S = a·W + b·I. With class residuals R,
W = R'R. For wide data only RR' is decomposed, and S⁻¹ = (I − a·R'(a·RR' + b·I)⁻¹R) / b.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, eigvalsh

from widelda.core.labels import Labels


@dataclass(frozen=True, eq=False)
class CovarianceMix:
    """The weights a (`scatter`) and b (`ridge`) of S = a·W + b·I, one pair for each penalty."""

    scatter: np.ndarray
    ridge: np.ndarray

    @classmethod
    def of(cls, shrinkages: np.ndarray, divisor: float) -> "CovarianceMix":
        """S = (1 − λ)·W / divisor + λ·I."""
        return cls((1 - shrinkages) / divisor, shrinkages)


@dataclass(frozen=True, eq=False)
class ScatterSpectrum:
    """The eigenvalues of W, and the K class means and then any held-out points in its terms.

    Tall data: `loadings` (r × points) are coordinates on W's eigenvectors, and `inner` is None.
    Wide data: `loadings` are U'R·point, with U the eigenvectors of RR', and `inner`
    (points × K) holds the plain inner products with the means. `basis` holds the eigenvectors.
    """

    eigenvalues: np.ndarray
    basis: np.ndarray
    loadings: np.ndarray
    inner: np.ndarray | None
    n_classes: int

    def inverse_eigenvalues(self, mix: CovarianceMix) -> np.ndarray:
        """1 / (a·s + b), penalties × r."""
        return 1 / (mix.scatter[:, None] * self.eigenvalues + mix.ridge[:, None])

    def without_basis(self) -> "ScatterSpectrum":
        """The same for scoring its points, at a small part of the size."""
        return replace(self, basis=np.empty((0, 0)))

    def lengths(self, mix: CovarianceMix) -> np.ndarray:
        """mean' S⁻¹ mean, penalties × K."""
        lengths = self.inverse_eigenvalues(mix) @ self.loadings[:, : self.n_classes] ** 2
        if self.inner is None:
            return lengths
        return (np.diagonal(self.inner) - mix.scatter[:, None] * lengths) / mix.ridge[:, None]

    def products(self, mix: CovarianceMix, first: int = 0) -> np.ndarray:
        """point' S⁻¹ mean, penalties × points × K, from the `first` point. K means come first."""
        inverse = self.inverse_eigenvalues(mix)
        solved = inverse.T[:, :, None] * self.loadings[:, None, : self.n_classes]
        products = self.loadings[:, first:].T @ solved.reshape(len(solved), -1)
        products = products.reshape(-1, len(inverse), self.n_classes).transpose(1, 0, 2)
        if self.inner is None:
            return products
        products = self.inner[first:] - mix.scatter[:, None, None] * products
        return products / mix.ridge[:, None, None]

    def mean_noise_offsets(self, mix: CovarianceMix, labels: Labels) -> np.ndarray:
        """Penalties × K: how much further each class's noisy mean looks from a new sample."""
        return noise_trace(self.eigenvalues, mix, labels)[:, None] * labels.mean_noise / 2

    def scores(self, mix: CovarianceMix, labels: Labels) -> np.ndarray:
        """The held-out points' discriminant scores, penalties × points × K, without priors."""
        intercepts = self.mean_noise_offsets(mix, labels) - self.lengths(mix) / 2
        return self.products(mix, self.n_classes) + intercepts[:, None]


def noise_trace(eigenvalues: np.ndarray, mix: CovarianceMix, labels: Labels) -> np.ndarray:
    """An estimate of tr(S⁻¹C), for the true covariance C, at each penalty."""
    trace = (eigenvalues / (mix.scatter[:, None] * eigenvalues + mix.ridge[:, None])).sum(axis=1)
    return unbiased_trace(trace, mix.scatter, labels)


def unbiased_trace(trace: np.ndarray, scatter_weight: np.ndarray, labels: Labels) -> np.ndarray:
    """Turn tr(S⁻¹W) into tr(S⁻¹C): the training residuals look shorter than new ones."""
    residual_share = 1 - scatter_weight * trace / labels.independent_residuals
    return trace / labels.degrees_of_freedom / np.maximum(residual_share, 1e-12)


def tall_spectrum(scatter: np.ndarray, points: np.ndarray, n_classes: int) -> ScatterSpectrum:
    """From the whitened W (p × p), and the whitened means and held-out points as rows."""
    eigenvalues, basis = np.linalg.eigh(scatter)
    return ScatterSpectrum(eigenvalues.clip(0), basis, basis.T @ points.T, None, n_classes)


@dataclass(frozen=True, eq=False)
class SampleGram:
    """RR' of the weighted training residuals, R·point (rows × points), and point'·mean."""

    residuals: np.ndarray
    cross: np.ndarray
    inner: np.ndarray

    @classmethod
    def of(
        cls, stacked: np.ndarray, train: Labels, test_rows: np.ndarray | None = None
    ) -> "SampleGram":
        """Re-centre on the training rows' class means.

        `stacked` is the Gram matrix of n residuals and then K class vectors, such that each
        sample is its residual plus its class's vector, up to a common shift.
        """
        n, codes = len(train.codes), train.codes
        rows = np.flatnonzero(train.weights)
        # Each row of `means` spells a centred training mean in terms of the stacked vectors.
        means = np.hstack([train.averaging, np.eye(train.n_classes)])
        centre = train.shares @ means
        shifts = train.averaging @ stacked[:n]
        on_points = (means - centre) @ stacked
        if test_rows is not None:
            tests = stacked[test_rows] + stacked[n + codes[test_rows]] - centre @ stacked
            on_points = np.vstack([on_points, tests])
        cross = on_points[:, rows] - (on_points[:, :n] @ train.averaging.T)[:, codes[rows]]
        residuals = (stacked[:n, :n] if len(rows) == n else stacked[rows][:, rows]).astype(float)
        # (r_i − δ_a)'(r_j − δ_b) for class shifts δ, written as one symmetric update.
        halves = shifts[:, rows] - (shifts[:, :n] @ train.averaging.T)[:, codes[rows]] / 2
        members = np.eye(train.n_classes)[codes[rows]]
        residuals -= np.hstack([members, halves.T]) @ np.vstack([halves, members.T])
        if (train.weights[rows] != 1).any():
            roots = np.sqrt(train.weights[rows])
            residuals *= np.outer(roots, roots)
            cross = cross * roots
        return cls(residuals, cross.T, on_points @ (means - centre).T)

    def _in_single_precision(self) -> tuple[np.ndarray, float]:
        size = float(np.trace(self.residuals)) or 1.0
        return (self.residuals / size).astype(np.float32).T, size

    def eigenvalues(self, rough: bool = False) -> np.ndarray:
        if not rough:
            return np.linalg.eigvalsh(self.residuals).clip(0)
        single, size = self._in_single_precision()
        return size * eigvalsh(single, overwrite_a=True, check_finite=False).astype(float).clip(0)

    def spectrum(self, rough: bool = False) -> ScatterSpectrum:
        """`rough` decomposes in float32, which is enough to rank penalties."""
        if rough:
            single, size = self._in_single_precision()
            eigenvalues, basis = eigh(single, overwrite_a=True, check_finite=False, driver="evd")
            eigenvalues, basis = size * eigenvalues.astype(float), basis.astype(float)
        else:
            eigenvalues, basis = np.linalg.eigh(self.residuals)
        loadings = basis.T @ self.cross
        return ScatterSpectrum(
            eigenvalues.clip(0), basis, loadings, self.inner, self.inner.shape[1]
        )


def leave_one_out_scores(
    spectrum: ScatterSpectrum, mix: CovarianceMix, labels: Labels
) -> np.ndarray:
    """Each row's scores from the model without it, penalties × n × K, for a wide spectrum.

    Leaving out row i changes W by a multiple of r_i·r_i' and moves its class's mean along r_i.
    This is exact only where the whitening does not depend on the labels.
    """
    codes, weights, rows = labels.codes, labels.weights, np.arange(len(labels.codes))
    inverse = spectrum.inverse_eigenvalues(mix)
    left = labels.counts[codes] - weights
    stretch = np.divide(labels.counts[codes], left, out=np.ones(len(rows)), where=left > 0)
    downdate = mix.scatter[:, None] * weights * stretch
    own = (inverse * spectrum.eigenvalues) @ (spectrum.basis**2).T / weights  # r' S⁻¹ r
    solved = inverse.T[:, :, None] * spectrum.loadings[:, None]
    toward = (spectrum.basis @ solved.reshape(len(solved), -1)).reshape(len(rows), len(inverse), -1)
    toward = toward.transpose(1, 0, 2) / np.sqrt(weights)[:, None]  # r' S⁻¹ m_j
    distances = left_out_distances(own, toward, spectrum.products(mix), codes, stretch, downdate)
    noise = np.tile(labels.mean_noise, (len(rows), 1))
    noise[rows, codes] = (noise[rows, codes] * labels.counts[codes] ** 2 - weights**2) / np.maximum(
        left, 1e-12
    ) ** 2
    traces = noise_trace(spectrum.eigenvalues, mix, labels)
    return (traces[:, None, None] * noise - distances) / 2


def left_out_distances(
    own: np.ndarray,
    toward: np.ndarray,
    between: np.ndarray,
    codes: np.ndarray,
    stretch: np.ndarray,
    downdate: np.ndarray,
) -> np.ndarray:
    """Each row's squared distance to the class means once it is left out, settings × n × K.

    For its residual r, `own` is r'S⁻¹r and `toward` is r'S⁻¹m_j; `between` is M·S⁻¹·M'.
    Leaving it out takes `downdate`·rr' from S, and puts it `stretch`·r from its class's mean.
    """
    rows = np.arange(len(codes))
    # Settings × K × n: long rows keep these steps fast where classes are few.
    toward = toward[:, rows, codes][:, None] - np.ascontiguousarray(toward.transpose(0, 2, 1))
    lengths = np.einsum("lkk->lk", between)
    distances = (lengths[:, :, None] + lengths[:, None] - 2 * between).take(codes, axis=2)
    distances += toward
    toward += own[:, None]  # r'S⁻¹(x − m_j)
    distances += toward
    toward *= toward
    toward *= (downdate / np.maximum(1 - downdate * own, 1e-14))[:, None]
    distances += toward
    distances[:, codes, rows] *= stretch**2
    return distances.transpose(0, 2, 1)
