"""One fold of a cross-validation, as positions and as weights. `study/folds.py` makes them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from widelda.core.labels import Labels


class Split(NamedTuple):
    """Positions of training and held-out samples."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Fold:
    """The labels weighted for training, and the held-out rows with their weights."""

    train: Labels
    test_rows: np.ndarray
    test_weights: np.ndarray

    @classmethod
    def of(cls, labels: Labels, train_weights: np.ndarray, test_weights: np.ndarray) -> "Fold":
        rows = np.flatnonzero(test_weights)
        return cls(labels.reweighted(train_weights), rows, test_weights[rows])

    @property
    def split(self) -> Split:
        return Split(np.flatnonzero(self.train.weights), self.test_rows)
