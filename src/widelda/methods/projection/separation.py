"""Extrapolate the best error to other numbers of samples.

The corrected formula takes any class sizes, given the true distances Δ²(d). A sample shows them
only up to about half its degrees of freedom; beyond that they are continued as a power of d.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from widelda.methods.projection.formula import estimated_squared_distances
from widelda.methods.projection.reduced_study import ReducedStudy
from widelda.theory.gaussian import trained_errors

_LARGEST_SHARE = 0.9  # of m: beyond this size the formula fails, and no best size lies there


@dataclass(frozen=True, eq=False)
class Separation:
    """Squared distances between the classes at a few sizes (sizes × K × K), continued as
    d^`growth` up to `largest_size`."""

    sizes: np.ndarray
    squared_distances: np.ndarray
    growth: float
    largest_size: int

    @classmethod
    def of(cls, study: ReducedStudy, largest_size: int) -> "Separation":
        m = study.residual_df
        top = int(max(1, min(study.rank, m / 2, largest_size)))
        sizes = np.unique(np.rint(np.geomspace(1, top, 12)).astype(int))
        squared_distances = estimated_squared_distances(study, sizes)
        # The root of the mean is the typical distance, which no one far pair can take over.
        typical = np.sqrt(squared_distances).mean(axis=(1, 2)) ** 2
        earlier = max(int(np.count_nonzero(sizes <= top / 2)) - 1, 0)
        growth = 0.0
        if typical[earlier] > 0 and typical[-1] > typical[earlier]:
            growth = np.log(typical[-1] / typical[earlier]) / np.log(top / sizes[earlier])
        # A rank as high as the samples allow says nothing about the features' own.
        largest = study.n_features if study.rank >= m else study.rank
        return cls(
            sizes, squared_distances, min(float(growth), 1.0), max(min(largest, largest_size), top)
        )

    def best(self, counts: np.ndarray, priors: np.ndarray, scale: float) -> tuple[float, int]:
        """The least error of a study of these class sizes, and the projection size that has it."""
        m, top = counts.sum() - len(counts), self.sizes[-1]
        limit = min(self.largest_size if self.growth else top, _LARGEST_SHARE * m)
        further = np.unique(np.rint(np.geomspace(max(top, limit / 30), max(top, limit), 10)))
        further = further[further > top]
        sizes = np.concatenate([self.sizes, further])
        squared_distances = np.concatenate(
            [
                self.squared_distances,
                self.squared_distances[-1] * (further[:, None, None] / top) ** self.growth,
            ]
        )
        # Where no distance shows, the scale still needs something to stretch.
        squared_distances = squared_distances + 1e-6 * (1 - np.eye(len(counts)))
        usable = sizes <= max(_LARGEST_SHARE * m, 1)
        counts = counts * max(1, (len(counts) + 2) / counts.sum())
        errors = (
            trained_errors(scale * squared_distances[usable], priors, sizes[usable], counts)
            @ priors
        )
        return float(errors.min()), int(sizes[usable][errors.argmin()])

    def scale_for(self, error: float, counts: np.ndarray, priors: np.ndarray) -> float:
        """The factor on the distances at which the formula's best error is the given one."""

        def excess(log_scale: float) -> float:
            return self.best(counts, priors, np.exp(log_scale))[0] - error

        if excess(-20) <= 0:
            return 0.0
        return float(np.exp(20 if excess(20) >= 0 else brentq(excess, -20, 20, xtol=4e-3)))
