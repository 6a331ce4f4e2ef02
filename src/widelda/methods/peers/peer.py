"""What the peers share: widelda's preprocessing, standardising, tuning folds and weights."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from widelda.core.blocks import Blocks
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.core.moments import class_moments, reciprocal
from widelda.machine.memory import require_memory
from widelda.preprocessing.caps import Caps
from widelda.preprocessing.choice import preprocessed
from widelda.study.folds import tuning_folds
from widelda.study.study import Study

_COPIES = 3  # of the dense matrix: before and after standardising, and a solver's own


class Peer(ClassifierMixin, BaseEstimator, ABC):
    """A subclass sees standardised values, and labels whose weights balance any batches."""

    method: ClassVar[str]  # how it is fitted and tuned, for a paper

    def __init__(self, normalize: str = "auto", random_state: int = 0) -> None:
        self.normalize = normalize
        self.random_state = random_state

    def fit_study(self, study: Study) -> Self:
        n, p = study.X.shape
        job = f"Fitting scikit-learn's models to {n:,} × {p:,} values"
        require_memory(_COPIES * 8 * n * p, job, "Compare them on fewer samples or features.")
        distinct, folds = tuning_folds(study, None, repeats=1, seed=self.random_state)
        self.classes_, self.prepared_ = study.classes, preprocessed(distinct, self.normalize)
        moments = class_moments(self.prepared_.X, distinct.labels)
        self.caps_, self.means_ = Caps.fit(moments), moments.centre
        self.scales_ = np.sqrt(reciprocal(moments.total_variances))
        self._fit(self._standardised(self.prepared_.X), distinct.labels, folds)
        return self

    @abstractmethod
    def _fit(self, X: np.ndarray, labels: Labels, folds: list[Fold]) -> None:
        """Tune and fit. There are no `folds` if too little can be held out."""

    @abstractmethod
    def _scores(self, X: np.ndarray) -> np.ndarray:
        """Samples × classes; the highest wins."""

    def decision_function(self, X: Blocks) -> np.ndarray:
        return self._scores(self._standardised(self.caps_.apply(self.prepared_.apply(X))))

    def predict(self, X: Blocks) -> np.ndarray:
        return self.classes_[self.decision_function(X).argmax(axis=1)]

    def _standardised(self, X: Blocks) -> np.ndarray:
        values = np.subtract(X.dense(), self.means_, order="F")
        values *= self.scales_
        return values


def indicators(labels: Labels) -> np.ndarray:
    """Samples × classes: 1 for each sample's own class."""
    return np.eye(labels.n_classes)[labels.codes]
