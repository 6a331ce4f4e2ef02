"""The ridge δ_d that a random projection of size d amounts to."""

import numpy as np


def ridge_for_size(eigenvalues: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Solve Σ s / (s + δ) = d over positive eigenvalues s. δ is 0 once d reaches their number."""
    ridges = np.zeros(len(sizes))
    active = np.flatnonzero(sizes < len(eigenvalues))
    # The sum's reciprocal is concave in δ, so Newton's steps on it rise to the root from 0.
    while len(active):
        inverse = 1 / (eigenvalues + ridges[active, None])
        kept = inverse * eigenvalues
        size = kept.sum(axis=1)
        step = size * (size / sizes[active] - 1) / (kept * inverse).sum(axis=1)
        ridges[active] += step
        active = active[step > 1e-13 * ridges[active]]
    return ridges
