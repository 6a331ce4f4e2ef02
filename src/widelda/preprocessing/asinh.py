"""Compress skewed values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks
from widelda.preprocessing.step import Step
from widelda.preprocessing.value_sample import value_sample
from widelda.study.study import Study

_ASINH_SCALES = 4.0 ** np.array([1, 0, -1, -2])  # times the median size of the nonzero values
# Nats a value. Of the scales this close to the likeliest, the one that compresses most is taken,
# because outliers cost LDA more than a little skew does.
_LIKELIHOOD_SLACK = 0.03


@dataclass(frozen=True, eq=False)
class Asinh(Step):
    """asinh(x / scale), which is linear near 0 and logarithmic far from it."""

    scale: float

    @classmethod
    def fit(cls, study: Study) -> "Asinh | None":
        """None where the values are nearer to normal as they are."""
        scale = _likeliest_asinh_scale(value_sample(study))
        return None if scale is None else cls(scale)

    def apply(self, X: Blocks) -> Blocks:
        def compressed(block: np.ndarray, *_: Any) -> np.ndarray:
            values = block * block.dtype.type(1 / self.scale)
            return np.arcsinh(values, out=values)

        return X.mapped_entries(compressed)

    def describe(self) -> str:
        return f"asinh(x / {self.scale:.7g})"


def _likeliest_asinh_scale(sample: np.ndarray) -> float | None:
    """The scale at which asinh makes the values most nearly jointly normal; None if none does.

    As in Box and Cox, each transform's normal likelihood is corrected by its Jacobian. The
    covariance is full along the sample's short side, so linear structure counts in favour.
    """
    if np.isnan(sample).any():
        sample = sample[:, np.isnan(sample).mean(axis=0) < 0.5]
        sample = np.where(np.isnan(sample), np.nanmean(sample, axis=0), sample)
    sample = sample[:, np.ptp(sample, axis=0) > 1e-9 * abs(sample).max(axis=0)]
    if sample.size < 50:
        return None
    sizes = abs(sample)
    median = np.median(sizes[sizes > 0])
    values, squares = sample / median, (sizes / median) ** 2
    # A zero stands for everything below the feature's smallest value.
    zeros = (sizes == 0).sum(axis=0)
    smallest = np.where(sizes > 0, sizes, np.inf).min(axis=0) / median
    likelihoods = [_normal_likelihood(values)]
    for scale in _ASINH_SCALES:
        log_slopes = -np.log(squares + scale**2).sum() / 2
        log_slopes += zeros @ np.log(scale * np.arcsinh(smallest / scale) / smallest)
        likelihoods.append(
            _normal_likelihood(np.arcsinh(values / scale)) + log_slopes / values.size
        )
    best = max(likelihoods)
    if best - likelihoods[0] <= 3 / values.size + 1e-3:
        return None
    acceptable = np.array(likelihoods[1:]) >= best - _LIKELIHOOD_SLACK
    return float(median * _ASINH_SCALES[acceptable][-1])


def _normal_likelihood(values: np.ndarray) -> float:
    """The greatest normal log likelihood a value, up to a constant."""
    centred = values - values.mean(axis=0)
    spreads = np.sqrt(np.einsum("ij,ij->j", centred, centred)).clip(1e-300)
    centred /= spreads
    n, p = values.shape
    eigenvalues = np.linalg.eigvalsh(centred @ centred.T if n <= p else centred.T @ centred)
    if n <= p:  # centring leaves the samples' Gram matrix one eigenvalue of 0
        eigenvalues = eigenvalues[1:]
    return float(-np.log(eigenvalues.clip(1e-9)).mean() / 2 - np.log(spreads).mean())
