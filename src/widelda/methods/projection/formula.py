"""The limit of Elkhalil et al. from a sample's statistics, with and without its correction."""

import numpy as np

from widelda.methods.projection.reduced_study import ReducedStudy
from widelda.theory.gaussian import known_errors, squared_distances, trained_errors
from widelda.theory.ridge import ridge_for_size


def sample_squared_distances(study: ReducedStudy, sizes: np.ndarray) -> np.ndarray:
    """Sizes × K × K: μ̂'(Ĉ + δ̂I)⁻¹μ̂ for each pair of classes. It overstates the true distance."""
    values, loadings = study.spectrum.eigenvalues, study.spectrum.loadings
    varies = values > study.rounding
    ridges = ridge_for_size(values[varies], sizes) + (study.rounding or 1.0)
    inverse = study.labels.degrees_of_freedom / (values * varies + ridges[:, None])
    return squared_distances((inverse[:, None] * loadings.T) @ loadings)


def estimated_squared_distances(study: ReducedStudy, sizes: np.ndarray) -> np.ndarray:
    """The same, less what the noise in the covariance and in the means adds. For d < m − 1."""
    m, noise = study.labels.degrees_of_freedom, study.labels.mean_noise
    d = np.minimum(sizes, study.rank)[:, None, None]
    return np.maximum(
        (m - d - 1) / m * sample_squared_distances(study, sizes) - d * (noise + noise[:, None]), 0
    )


def corrected_error(study: ReducedStudy, sizes: np.ndarray) -> np.ndarray:
    """The error that LDA trained on these samples makes on new Gaussian ones. For d < m − 1."""
    used, counts = np.minimum(sizes, study.rank), study.labels.counts
    return (
        trained_errors(estimated_squared_distances(study, sizes), study.priors, used, counts)
        @ study.priors
    )


def uncorrected_error(study: ReducedStudy, sizes: np.ndarray) -> np.ndarray:
    """The error if the sample's statistics were the true ones: near 0 on any wide data."""
    return known_errors(sample_squared_distances(study, sizes), study.priors) @ study.priors
