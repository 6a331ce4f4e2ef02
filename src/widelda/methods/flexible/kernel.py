"""Gaussian kernel rules, through random Fourier features (Rahimi and Recht, 2007).

For normal ω, the mean of cos(ω'x)·cos(ω'z) + sin(ω'x)·sin(ω'z) is a Gaussian kernel of x − z. A
linear rule on such features is a kernel rule that needs no training sample to predict.

In many dimensions, most of what that kernel adds to a linear rule is each sample's distance from
the centre. Random features estimate that poorly, so it is one more feature, computed exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from widelda.core.labels import Labels
from widelda.core.moments import block_moments, reciprocal
from widelda.methods.flexible.ranks import column_spans
from widelda.methods.flexible.ridge import RidgeProblem, averaged, ridge_candidates
from widelda.methods.flexible.tuning_data import Candidate, TuningData

# More features than this are summed, with random signs, into this many (a count sketch). That
# keeps the large differences between samples, which are all that a kernel can learn from.
_SKETCH_SIZE = 512
_FREQUENCIES = 64, 512  # the fewest and the most
_FREQUENCIES_A_FEATURE = 8
# The kernels' 1 / width² ranges from 1 to this, with widths in typical distances between samples.
# In few dimensions d, samples have close neighbours, so that is times 1 + _FEW_DIMENSIONS / d.
_LARGEST_PRECISION = 4
_FEW_DIMENSIONS = 16
_LARGEST_DEVIATION = 4  # so that one wild value does not set a sample's distance
_DISTANCE_SHARE = 0.1  # of the variance; enough that the ridge hardly shrinks it


@dataclass(frozen=True, eq=False)
class FourierFeatures:
    """cos and sin of `sketch(z · loadings) @ frequencies`, and then log(1 + |z|²).

    z is a sample less `centre`, times `scales`.
    """

    centre: np.ndarray
    scales: np.ndarray
    loadings: np.ndarray
    frequencies: np.ndarray

    @classmethod
    def fit(
        cls, X: np.ndarray, groups: np.ndarray, seed: int, shares: np.ndarray | None = None
    ) -> "FourierFeatures":
        """`shares` weigh the features in the distance; by default they count alike.

        The groups count alike too, or a subject with more samples would look more typical.
        """
        weights = 1 / np.bincount(groups)[groups]
        moments = block_moments(X, Labels(np.zeros(len(X), np.intp), weights, 1))
        scales = reciprocal(np.sqrt(moments.total_variances))
        if shares is None:
            shares = np.sign(scales) / (np.count_nonzero(scales) or 1)
        rng, size = np.random.default_rng(seed), min(X.shape[1], _SKETCH_SIZE)
        # Two samples are then a distance of about 1 apart.
        loadings = np.sqrt(shares / 2) * rng.choice([-1, 1], len(shares))
        count = int(np.clip(_FREQUENCIES_A_FEATURE * size, *_FREQUENCIES))
        frequencies = rng.standard_normal((size, count), np.float32)
        largest = _LARGEST_PRECISION * (1 + _FEW_DIMENSIONS * shares @ shares)
        frequencies *= np.sqrt(np.geomspace(1, largest, count))
        centre, scales, loadings = np.array([moments.centre, scales, loadings], X.dtype)
        return cls(centre, scales, loadings, frequencies)

    def apply(self, X: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """Samples × features. Pass `groups` for the training samples.

        They helped to set the centre and scales, and so look closer than new samples would. With
        `groups`, each one's distance is measured from the other groups alone.
        """
        n, size = len(X), len(self.frequencies)
        sketch, distances = np.zeros((n, size), X.dtype), np.ones(n)
        for span, z in self._standardised(X):
            squares = z * z if groups is None else _left_out_squares(z, groups)
            distances += squares.sum(axis=1)
            z *= self.loadings[span]
            for start in range(0, z.shape[1], size):
                part = z[:, start : start + size]
                sketch[:, : part.shape[1]] += part
        phases = sketch @ self.frequencies
        return np.hstack([np.cos(phases), np.sin(phases), np.log(distances)[:, None]])

    def importances(self, X: np.ndarray, labels: Labels, weights: np.ndarray) -> np.ndarray:
        """Each standardised value times the slope in it of the true class's margin, averaged."""
        values, size = self.apply(X), len(self.frequencies)
        margins = (weights - (weights @ labels.shares)[:, None]).T[labels.codes]
        margins *= labels.weights[:, None]
        (cos, sin), (on_cos, on_sin) = (np.hsplit(each[:, :-1], 2) for each in (values, margins))
        slopes = (on_sin * cos - on_cos * sin) @ self.frequencies.T
        on_distance = 2 * margins[:, -1] * np.exp(-values[:, -1])
        found = np.zeros(len(self.centre))
        for span, z in self._standardised(X):
            own = slopes[:, np.arange(z.shape[1]) % size]
            found[span] = np.einsum("ij,ij->j", own, z) * self.loadings[span]
            found[span] += on_distance @ (z * z - (z * z).mean(axis=0))
        return found.clip(0)

    def _standardised(self, X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for span in column_spans(X, _SKETCH_SIZE):
            z = X[:, span] - self.centre[span]
            z *= self.scales[span]
            yield span, z.clip(-_LARGEST_DEVIATION, _LARGEST_DEVIATION, out=z)


def kernel_candidates(data: TuningData, least_gain: float, seed: int) -> list[Candidate]:
    """A kernel in which all features count alike."""
    return ridge_candidates("kernel", _problem(data, data.some_columns, seed), data, least_gain)


def selected_kernel_candidate(data: TuningData, shares: list[np.ndarray], seed: int) -> Candidate:
    """A kernel on features that the labels chose: `shares` has each fold's, and then all rows'.

    A kernel on all features drowns a few that matter in the rest.
    """
    problems = (_problem(data, np.flatnonzero(own), seed, own[own > 0]) for own in shares)
    by_fold = [next(problems).path(fold.train, fold.test_rows).scores() for fold in data.folds]
    return averaged("kernel", next(problems), np.concatenate(by_fold, axis=1), data)


def _left_out_squares(z: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each squared deviation from the other groups' mean, over their variance."""
    sizes, means, squares = np.bincount(groups), z, z * z
    if len(sizes) < len(z):
        averaging = sparse.csr_array(
            (1 / sizes[groups], (groups, np.arange(len(z)))), dtype=z.dtype
        )
        means, squares = (averaging @ z)[groups], (averaging @ squares)[groups]
    n_others = max(len(sizes) - 1, 1)
    shifts = means / n_others
    variances = np.maximum((len(sizes) - squares) / n_others - shifts**2, 1e-9)
    return np.minimum((z + shifts) ** 2 / variances, _LARGEST_DEVIATION**2)


def _problem(
    data: TuningData, columns: np.ndarray, seed: int, shares: np.ndarray | None = None
) -> RidgeProblem:
    X = data.X.take(columns, axis=1)
    features = FourierFeatures.fit(X, data.groups, seed, shares)
    values = features.apply(X, data.groups)
    variances, scales = values.var(axis=0), np.ones(values.shape[1])
    scales[-1] = np.sqrt(_DISTANCE_SHARE * variances[:-1].sum() / max(variances[-1], 1e-9))
    return RidgeProblem(columns, features, values, scales)
