"""What the three LDA classifiers share: one linear rule, and its discriminant axes."""

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags

from widelda.core.discriminant import Discriminant
from widelda.core.moments import ClassMoments
from widelda.core.patterns import patterns_of_values
from widelda.estimators.typical import TypicalityMixin
from widelda.study.inputs import check_matrix, checked_values
from widelda.study.study import Study


class LinearDiscriminant(
    TypicalityMixin,
    ClassNamePrefixFeaturesOutMixin,
    ClassifierMixin,
    TransformerMixin,
    BaseEstimator,
):
    """A fitted rule is `coef_` and `intercept_`; as in scikit-learn, two classes need one row."""

    def fit_study(self, study: Study, *, final: bool = False) -> Self:
        """As `fit`, for samples that have been validated already.

        Only a `final` fit learns what cross-validation has no use for, such as typicality.
        """
        X = check_matrix(study.X, self, reset=True)
        if not get_tags(self).input_tags.allow_nan:
            X = checked_values(X, allow_nan=False)
        study = study.with_values(X)
        return self._fit(study)._finish(study) if final else self._fit(study)

    def _fit(self, study: Study) -> Self:
        raise NotImplementedError

    def _finish(self, study: Study) -> Self:
        """Learn what explains the fitted rule, and what guards its use on new samples."""
        self.patterns_ = self._patterns(study)
        self._typicality_model = self._training_sample(study, np.asarray(self.coef_.any(axis=0)))
        return self

    def _patterns(self, study: Study) -> np.ndarray:
        return patterns_of_values(study.X, study.labels.weights, self.coef_)

    def _set_rule(
        self, study: Study, moments: ClassMoments, rule: Discriminant, priors: np.ndarray
    ) -> None:
        directions = rule.directions.T
        intercepts = rule.intercepts + np.log(priors)
        if len(priors) == 2:
            directions, intercepts = np.diff(directions, axis=0), np.diff(intercepts)
        dtype = study.X.dtype
        self.classes_ = study.classes
        self.priors_ = priors
        self.coef_ = np.ascontiguousarray(directions, dtype=dtype)
        self.intercept_ = (intercepts - self.coef_ @ rule.centre).astype(dtype)
        self.mean_ = rule.axes_centre
        self.scalings_ = np.ascontiguousarray(rule.axes, dtype=dtype)
        self.explained_variance_ratio_ = rule.shares
        spread = np.sqrt(np.einsum("kj,kj->j", directions, directions) * moments.total_variances)
        self.feature_importances_ = spread / (spread.sum() or 1.0)

    def _affine(self, X: Any, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """The values that the linear rule acts on, times `weights`, plus `intercepts`."""
        values = check_matrix(X, self)
        return (values.product(weights) + intercepts).astype(values.dtype, copy=False)

    def _fitted(self) -> Self:
        if not hasattr(self, "coef_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Class scores, samples × classes; for two classes, the log odds of the second."""
        scores = self._fitted()._affine(X, self.coef_.T, self.intercept_)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each sample."""
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of each class's probability, exact however small that is."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        return log_softmax(scores, axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, samples × classes."""
        return np.exp(self.predict_log_proba(X))

    def transform(self, X: Any) -> np.ndarray:
        """Coordinates on the discriminant axes, best first."""
        return self._fitted()._affine(X, self.scalings_, -self.mean_ @ self.scalings_)

    @property
    def _n_features_out(self) -> int:
        return self.scalings_.shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
