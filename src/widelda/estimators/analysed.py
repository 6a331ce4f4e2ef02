"""What an analysis adds to its model: the features' names, the positive class and a threshold."""

from typing import Any, Self

import numpy as np

_FROM_AN_ANALYSIS = "positive_", "threshold_", "names_are_positions_"


class AnalysedMixin:
    """For the classifiers that `analyze` fits. A new fit forgets what an analysis added."""

    classes_: np.ndarray

    def set_threshold(self, positive: Any, threshold: float | None = None) -> Self:
        """Name the positive class and, if you like, the probability from which it is called.

        Parameters
        ----------
        positive : class name
        threshold : float, default=None
            By default, `predict` names the likeliest class.

        Returns
        -------
        self
        """
        if positive not in self.classes_.tolist():
            raise ValueError(f"{positive!r} is none of the classes, {self.classes_.tolist()}.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"threshold must be a probability, not {threshold!r}.")
        self.positive_, self.threshold_ = positive, threshold
        return self

    def name_features(self, names: Any, are_positions: bool = False) -> Self:
        """Name the features of a model that was fitted to a bare matrix.

        Parameters
        ----------
        names : array of shape (n_features,)
        are_positions : bool, default=False
            Whether the names only number the columns, so that `widelda.predict` ignores them.

        Returns
        -------
        self
        """
        self.feature_names_in_ = np.asarray(names, dtype=object)
        self.names_are_positions_ = are_positions
        return self

    def _forget_analysis(self) -> None:
        for name in _FROM_AN_ANALYSIS:
            if hasattr(self, name):
                delattr(self, name)


def called_codes(model: Any, probabilities: np.ndarray) -> np.ndarray:
    """The position among `model.classes_` of the class that it calls for each sample."""
    threshold = getattr(model, "threshold_", None)
    if threshold is None:
        return probabilities.argmax(axis=1)
    code = model.classes_.tolist().index(model.positive_)
    return called_at(probabilities, code, threshold)


def called_at(probabilities: np.ndarray, code: int, threshold: Any) -> np.ndarray:
    """Class `code` where it reaches the threshold, and otherwise the likeliest of the others."""
    votes = probabilities.copy()
    votes[:, code] = np.where(votes[:, code] >= threshold, np.inf, -np.inf)
    return votes.argmax(axis=1)
