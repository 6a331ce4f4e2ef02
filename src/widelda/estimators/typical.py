"""What lets a classifier say how typical a new sample is."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.methods.typicality import MOST_FEATURES, TrainingSample, Typicality, drawn_rows
from widelda.study.inputs import check_matrix
from widelda.study.study import Study, recoded


class TypicalityMixin:
    """`_typicality_model` is absent from a model of format version 1, and from a fold's model."""

    _typicality_model: Typicality | TrainingSample

    def typicality(self, X: Any) -> np.ndarray:
        """The chance that a new sample of the training population would look as odd as each one.

        About 5% of ordinary samples fall below 0.05. It is calibrated on training samples that
        were held out, and judges up to 1,000 of the features that the model uses.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples,)
            From 0, for a sample unlike any in training, to 1.

        See Also
        --------
        widelda.predict : Gives no class to a sample that is far beyond those in training.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from widelda import PenalizedLDA
        >>> X, y = load_wine(return_X_y=True)
        >>> model = PenalizedLDA().fit(X[::2], y[::2])
        >>> (model.typicality([X[5], X[5, ::-1]]) > 0.05).tolist()
        [True, False]
        """
        novelty = self.novelty(X)
        return self._typicality_model.fitted.p_values(novelty)

    def novelty(self, X: Any) -> np.ndarray:
        """The five distances behind `typicality`, as `methods.typicality` scales them."""
        check_is_fitted(self)
        if not hasattr(self, "_typicality_model"):
            raise ValueError(
                "This model keeps no account of its training samples, as those of widelda 0.1.0 "
                "do not. Fit it again to get typicality."
            )
        view = check_matrix(X, self, allow_nan=get_tags(self).input_tags.allow_nan)
        return self._typicality_model.fitted.novelty(*self._judged_values(view))

    def _judged_values(self, X: Blocks) -> tuple[Blocks, Blocks | None]:
        """The `values` and `logarithms` of a `TrainingSample`."""
        return X, None

    def _training_sample(
        self, study: Study, is_used: np.ndarray | None = None, optimism: float = 1.0
    ) -> TrainingSample:
        used = np.arange(study.X.shape[1]) if is_used is None else np.flatnonzero(is_used)
        features, rows = used[evenly_spaced(len(used), MOST_FEATURES)], drawn_rows(study.labels)
        is_whole = len(rows) == study.X.shape[0]
        values, given = self._judged_values(study.X if is_whole else study.X.take(rows))
        return TrainingSample(
            features,
            values.select(features).dense(),
            None if study.groups is None else recoded(study.groups[rows]),
            None if given is None else given.select(features).dense(),
            optimism,
            int(np.count_nonzero(study.labels.weights)),
        )
