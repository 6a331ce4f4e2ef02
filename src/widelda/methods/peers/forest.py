"""A random forest, with the number of features that a split may try tuned out of bag."""

import math
import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from widelda.core.blocks import Blocks
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.methods.peers.peer import Peer, indicators

_TRIES = 1, 3  # times √p: the usual, and more for a few good features among many
_TREES_TO_TUNE, _TREES = 60, 200  # the error has all but levelled off by the second


class Forest(Peer):
    method = (
        f"scikit-learn's RandomForestClassifier with {_TREES} trees, trying √p or 3√p features at "
        "a split, whichever had the lower Brier score out of bag"
    )

    def _fit(self, X: np.ndarray, labels: Labels, folds: list[Fold]) -> None:
        values, p = X.astype(np.float32), X.shape[1]
        weights = labels.weights if np.ptp(labels.weights) else None

        def brier_score(forest: RandomForestClassifier) -> float:
            misses = forest.oob_decision_function_ - indicators(labels)
            return float(labels.weights @ (misses**2).sum(axis=1))

        with warnings.catch_warnings(action="ignore", category=UserWarning):  # never out of bag
            forests = [
                RandomForestClassifier(
                    _TREES_TO_TUNE,
                    max_features=tries,
                    oob_score=True,
                    random_state=self.random_state,
                ).fit(values, labels.codes, weights)
                for tries in sorted({min(p, times * math.isqrt(p)) for times in _TRIES})
            ]
        best = min(forests, key=brier_score)
        best.set_params(n_estimators=_TREES, warm_start=True, oob_score=False)
        self.forest_ = best.fit(values, labels.codes, weights)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict_proba(X)

    def predict_proba(self, X: Blocks) -> np.ndarray:
        return self.decision_function(X)
