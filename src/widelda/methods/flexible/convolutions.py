"""Rules for curves that find a shape wherever it lies (Dempster, Schmidt and Webb, 2021).

Each curve is convolved with short filters at many dilations. A feature is the number of positions
at which one filter's output exceeds one threshold, and ridge LDA follows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.core.labels import Labels
from widelda.core.moments import reciprocal
from widelda.methods.flexible.ridge import RidgeProblem, ridge_candidates
from widelda.methods.flexible.tuning_data import Candidate, TuningData

# Taps × filters: each way to put three weights of 2 among six of −1. They ignore a baseline.
_TAPS = 9
_FILTERS = np.array(
    [[2 if tap in high else -1 for high in combinations(range(_TAPS), 3)] for tap in range(_TAPS)],
    dtype=np.float32,
)
_DILATIONS_AN_OCTAVE = 2
_THRESHOLDS = 6  # for each filter and dilation
_WINDOWS_FOR_THRESHOLDS = 256
_SHORTEST = 2 * _TAPS
_LONGEST = 2048  # neighbouring points of longer curves are averaged
_POSITIONS = 64, 255  # the fewest and the most at which a filter is applied; a byte holds the count
# Curves are rounded to whole numbers, this many to a standard deviation. Below _LARGEST, float32
# then convolves them exactly, so no feature depends on the machine or on the other samples.
_RESOLUTION = 2**15
_LARGEST = 2**24 // 12
_BLOCK_VALUES = 2**17  # outputs that stay in the processor's cache
_SPREAD_FLOOR = 0.1  # of the median; standardising must not inflate a nearly constant feature
_SAMPLES_FOR_IMPORTANCES = 40
_SAMPLES_FOR_ROUGHNESS = 64
_LAGS = 4  # interleaved signals resemble a later neighbour, and not the next


def roughness(samples: Blocks) -> float:
    """The squared difference of neighbouring standardised features, over that of distant ones.

    It is near 0 for a smooth curve, and near 1 where the order of the features means nothing.
    """
    X = _shortened(
        samples.take(evenly_spaced(samples.shape[0], _SAMPLES_FOR_ROUGHNESS)).dense(float)
    )
    X = X[:, np.ptp(X, axis=0) > 0]
    if X.shape[1] < _SHORTEST:
        return 1.0
    z = (X - X.mean(axis=0)) * reciprocal(X.std(axis=0))
    near = min(np.mean((z[:, lag:] - z[:, :-lag]) ** 2) for lag in range(1, _LAGS + 1))
    anywhere = 2 * z.var(axis=1, ddof=1).mean()
    return float(near / anywhere) if anywhere > 0 else 1.0


@dataclass(frozen=True, eq=False)
class Convolutions:
    """`thresholds` is dilations × thresholds × filters; `spread` is a typical curve's.

    Every second dilation scales each curve by its own spread (the standard normal variate), and
    so sees shape alone. The others keep the heights.
    """

    dilations: np.ndarray
    thresholds: np.ndarray
    spread: float

    @classmethod
    def fit(cls, X: np.ndarray, seed: int) -> "Convolutions":
        """Each filter's thresholds are random quantiles of its output, spread over its range."""
        rng, curves = np.random.default_rng(seed), _shortened(X)
        octaves = np.log2((curves.shape[1] - 1) / (_TAPS - 1))
        steps = np.linspace(0, octaves, int(_DILATIONS_AN_OCTAVE * octaves) + 1)
        thresholds = np.empty((len(steps), _THRESHOLDS, _FILTERS.shape[1]), np.float32)
        fitted = cls((2**steps).astype(int), thresholds, float(curves.std(axis=1).mean()) or 1.0)
        for own, (scaled, taps) in zip(thresholds, fitted._inputs(X), strict=True):
            rows, positions = (
                rng.integers(len(of), size=_WINDOWS_FOR_THRESHOLDS) for of in (X, taps)
            )
            outputs = np.sort(scaled[rows[:, None], taps[positions]] @ _FILTERS, axis=0)
            levels = (np.arange(_THRESHOLDS)[:, None] + rng.random(own.shape)) / _THRESHOLDS
            own[:] = np.take_along_axis(outputs, (levels * len(outputs)).astype(int), axis=0)
        return fitted

    def apply(self, X: np.ndarray) -> np.ndarray:
        counts = np.empty((*self.thresholds.shape[:2], len(X) * _FILTERS.shape[1]), np.uint8)
        for own, thresholds, (scaled, taps) in zip(
            counts, self.thresholds, self._inputs(X), strict=True
        ):
            step, n_filters = (
                max(_BLOCK_VALUES // (len(taps) * _FILTERS.shape[1]), 1),
                _FILTERS.shape[1],
            )
            tiled = np.tile(thresholds, step)
            for start in range(0, len(X), step):
                # Positions × (samples · filters): long rows make comparing and counting fast.
                outputs = _convolved(scaled[start : start + step], taps).reshape(len(taps), -1)
                width = outputs.shape[1]
                for threshold, out in zip(
                    tiled[:, :width], own[:, start * n_filters :], strict=True
                ):
                    exceeds = (outputs > threshold).view(np.uint8)
                    np.add.reduce(exceeds, dtype=np.uint8, out=out[:width])
        by_sample = counts.reshape(-1, len(X), _FILTERS.shape[1]).swapaxes(0, 1)
        return by_sample.astype(np.float32, order="C").reshape(len(X), -1)

    def importances(self, X: np.ndarray, labels: Labels, weights: np.ndarray) -> np.ndarray:
        """What each position adds to the true class's margin, shared among the filter's taps.

        A sample of the curves, and each filter's weightiest threshold, are enough to draw this.
        """
        rows = evenly_spaced(len(X), _SAMPLES_FOR_IMPORTANCES)
        margins = (weights - (weights @ labels.shares)[:, None]).astype(np.float32)
        margins = margins.reshape(*self.thresholds.shape, -1)
        filters, found = np.arange(_FILTERS.shape[1]), np.zeros(min(X.shape[1], _LONGEST))
        inputs = self._inputs(X[rows])
        for thresholds, own, (scaled, taps) in zip(self.thresholds, margins, inputs, strict=True):
            best = np.square(own).sum(axis=2).argmax(axis=0)
            exceeds = _convolved(scaled, taps) > thresholds[best, filters]
            by_sample = own[best, filters].T[labels.codes[rows]]
            added = exceeds.reshape(len(taps), -1) @ (by_sample - by_sample.mean(axis=0)).ravel()
            # Between the positions at which the filter was applied, interpolate.
            everywhere = np.arange(len(found))
            added = np.interp(everywhere, taps[:, _TAPS // 2], added) * len(taps)
            for offset in taps[len(taps) // 2] - taps[len(taps) // 2, _TAPS // 2]:
                found += np.interp(everywhere - offset, everywhere, added, 0, 0)
        return found.clip(0)[np.arange(X.shape[1]) * len(found) // X.shape[1]]

    def _inputs(self, X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each dilation: the scaled curves, and the columns under the taps (positions × 9)."""
        curves = _shortened(X).astype(float, order="C")
        curves -= curves.mean(axis=1, keepdims=True)
        scaled = [
            np.rint(curves * (_RESOLUTION * scale)).clip(-_LARGEST, _LARGEST).astype(np.float32)
            for scale in (reciprocal(curves.std(axis=1))[:, None], 1 / self.spread)
        ]
        length = curves.shape[1]
        for number, dilation in enumerate(self.dilations):
            # A wide filter's output changes slowly, so it needs fewer positions.
            positions = evenly_spaced(length, int(np.clip(2 * length // dilation, *_POSITIONS)))
            taps = positions[:, None] + dilation * (np.arange(_TAPS) - _TAPS // 2)
            yield scaled[number % 2], taps.clip(0, length - 1)


def convolution_candidate(data: TuningData, seed: int) -> Candidate:
    features = Convolutions.fit(data.X, seed)
    values = features.apply(data.X)
    spreads = values.std(axis=0)
    scales = reciprocal(spreads + _SPREAD_FLOOR * np.median(spreads))
    problem = RidgeProblem(np.arange(data.X.shape[1]), features, values, scales)
    return ridge_candidates("convolutions", problem, data)[0]


def _convolved(curves: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Positions × samples × filters."""
    windows = curves[:, taps].swapaxes(0, 1).reshape(-1, _TAPS)
    return (windows @ _FILTERS).reshape(len(taps), len(curves), -1)


def _shortened(X: np.ndarray) -> np.ndarray:
    if X.shape[1] <= _LONGEST:
        return X
    edges = -(-np.arange(_LONGEST + 1) * X.shape[1] // _LONGEST)
    return np.add.reduceat(X, edges[:-1], axis=1) / np.diff(edges)
