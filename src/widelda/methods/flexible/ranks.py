"""A linear rule on each feature's rank among the training samples.

Ranks bound what a wild value can do, and suit a feature that matters only above some level.
"""

from dataclasses import dataclass

import numpy as np

from widelda.core.labels import Labels
from widelda.methods.flexible.ridge import RidgeProblem, ridge_candidates
from widelda.methods.flexible.tuning_data import Candidate, TuningData

_MOST_LEVELS = 12  # finer ranks cost more and gained nothing
_FEWEST_IN_A_LEVEL = 4  # so that no level is one sample's value
_BLOCK_VALUES = 2**17  # these stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Ranks:
    """How many of its `levels` (L × p) each value exceeds.

    A feature's levels are the means of L equal parts of its sorted training values.
    """

    levels: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> "Ranks":
        n_levels = int(np.clip(len(X) // _FEWEST_IN_A_LEVEL, 1, _MOST_LEVELS))
        parts = np.arange(len(X)) * n_levels // len(X)
        averaging = Labels.unweighted(parts).averaging
        levels = np.empty((n_levels, X.shape[1]), X.dtype)
        for span in column_spans(X):
            ordered = np.array(X[:, span].T, order="C")
            ordered.sort()
            # Rounding must not put the mean of equal values below them.
            lowest = ordered[:, np.searchsorted(parts, np.arange(n_levels))]
            levels[:, span] = np.maximum(averaging.astype(X.dtype) @ ordered.T, lowest.T)
        return cls(levels)

    def apply(self, X: np.ndarray) -> np.ndarray:
        ranks = np.empty(X.shape, np.float32)
        for span in column_spans(X):
            block = np.ascontiguousarray(X[:, span])
            counts = np.zeros(block.shape, np.uint8)
            for level in self.levels[:, span]:
                counts += (block > level).view(np.uint8)
            ranks[:, span] = counts
        return ranks

    def importances(self, X: np.ndarray, labels: Labels, weights: np.ndarray) -> np.ndarray:
        return np.linalg.norm(weights, axis=1) * self.apply(X).std(axis=0)


def rank_candidates(data: TuningData) -> list[Candidate]:
    X = data.X.take(data.some_columns, axis=1)
    ranks = Ranks.fit(X)
    problem = RidgeProblem(data.some_columns, ranks, ranks.apply(X))
    # Ranks help most in a blend, so they need only keep up with the linear rule.
    return ridge_candidates("ranks", problem, data, least_gain=0)


def column_spans(X: np.ndarray, multiple: int = 64) -> list[slice]:
    step = multiple * max(_BLOCK_VALUES // (len(X) * multiple), 1)
    return [slice(start, start + step) for start in range(0, X.shape[1], step)]
