"""Projection pursuit: the low-dimensional view that maximises an index."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from widelda.core.moments import class_moments
from widelda.estimators.view_inputs import check_dimensions, check_view_training
from widelda.methods.pursuit.frames import oriented, orthonormalised
from widelda.methods.pursuit.index_functions import check_power
from widelda.methods.pursuit.optimum import PdaIndex, best_frames
from widelda.methods.pursuit.path import penalty_path, ranked_features, selective_paths, view_folds
from widelda.methods.pursuit.search import LABELLED_INDICES, UNLABELLED_INDICES, IndexSearch
from widelda.methods.pursuit.span import (
    Decomposition,
    centred_product,
    feature_scales,
    scaling_penalty,
)
from widelda.study.inputs import check_count, check_matrix, check_shrinkage, seed_of
from widelda.study.study import Study

_EVERY_FEATURE = slice(None)


class ProjectionPursuit(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The view of the data with the highest index: exact for LDA and PDA, searched for otherwise.

    Parameters
    ----------
    index : {"pda", "lda", "lr", "holes", "central_mass"} or callable, default="pda"
        The first three separate classes. "holes" finds clusters and "central_mass" outliers,
        without labels. A function takes the projected samples, as `f(Z)` or `f(Z, y)`, and
        returns the number to maximise; it needs no gradient.
    n_components : int, default=2
        The view's dimension. K classes have K − 1 separating axes; for LDA and PDA any further
        ones are the directions of greatest remaining variance.
    shrinkage : "auto" or float, default="auto"
        λ of the PDA index, from 0 to 1. "auto" takes the best held-out separation.
    variant : {"total", "within"}, default="total"
        The PDA index of Lee and Cook, or that of R's PPtreeViz. See `indices.pda_index`.
    standardize : bool, default=True
        Divide each feature by its standard deviation first.
    r : float, default=1
        The power of the Lr index, at least 1.
    max_features : int, default=None
        Use only the features with the largest F statistics, or without labels the largest
        loadings. With `shrinkage="auto"`, fewer are used if that separates held-out samples better.
    n_principal_components : int, default=None
        Search among this many principal components. By default all of them; but for "lr", "holes"
        and "central_mass" with under five samples a feature, one for every ten samples.
    n_starts : int, default=None
        Random starts of the search: by default 20, or 5 for a function.
    random_state : int, generator or None, default=0
        Seeds the folds and the starts.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        Orthonormal rows. `transform(X)` is `((X - mean_) / scale_) @ components_.T`.
    mean_ : array of shape (n_features,)
        The features' means.
    scale_ : array of shape (n_features,)
        Their standard deviations, or ones without `standardize`.
    n_components_ : int
        The view's dimension.
    index_ : float
        The view's index on the training samples, sphered for holes and central mass.
    shrinkage_ : float or None
        The λ in use: 0 for "lda", and None for the searched indices.
    shrinkage_grid_ : array of shape (n_values,)
        The values of λ that "auto" tried; otherwise empty.
    held_out_separation_ : array of shape (n_values,)
        The LDA index of held-out samples at each.
    n_principal_components_ : int
        The dimension of the space in which the view is the best.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : array of shape (n_features,)
        Their names, where X had them.

    See Also
    --------
    tours.penalty_path : The best view at every λ, with held-out samples.
    indices.pda_index : The index of a given view.

    References
    ----------
    Lee and Cook (2010), "A projection pursuit index for large p small n data", Statistics and
    Computing 20, 381–392.

    Cook, Buja and Cabrera (1993), for holes and central mass, in the form of R's tourr.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> view = ProjectionPursuit("lda").fit(X, y)
    >>> round(view.index_, 4), view.transform(X).shape
    (0.9766, (150, 2))
    """

    def __init__(
        self,
        index: Any = "pda",
        *,
        n_components: int = 2,
        shrinkage: float | str = "auto",
        variant: str = "total",
        standardize: bool = True,
        r: float = 1,
        max_features: int | None = None,
        n_principal_components: int | None = None,
        n_starts: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.index = index
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.variant = variant
        self.standardize = standardize
        self.r = r
        self.max_features = max_features
        self.n_principal_components = n_principal_components
        self.n_starts = n_starts
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Find the view.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.
        y : array of shape (n_samples,), default=None
            Each sample's class. Holes and central mass need none.
        groups : array of shape (n_samples,), default=None
            Each sample's subject. No fold that chooses λ splits a subject.

        Returns
        -------
        self
        """
        training = check_view_training(self, X, y, groups, self.index)
        n_axes = check_dimensions(self.n_components, training.X.shape, self.max_features)
        pda, shrinkage = PdaIndex(self.variant, self.standardize), check_shrinkage(self.shrinkage)
        search = IndexSearch(self.index, n_axes, y, r=check_power(self.r))
        self.shrinkage_grid_ = self.held_out_separation_ = np.empty(0)
        self.shrinkage_: float | None = None
        if self.index not in ("pda", "lda"):
            columns, data, frame = self._searched(training, search)
        else:
            if self.index == "lda":
                # Unscaled features get their own whitening, as the LDA index ignores units.
                pda = replace(pda, variant="total" if self.standardize else "within")
                shrinkage = 0.0
            if shrinkage is None:
                columns, data, shrinkage = self._tuned(training, pda, n_axes)
            else:
                columns, data = self._decomposed(training, pda.penalty, n_axes)
            frames, values = best_frames(data, pda, np.array([shrinkage]))
            frame, self.index_, self.shrinkage_ = frames[0], float(values[0]), shrinkage
            self.n_principal_components_ = data.span.rank
        moments = data.moments
        if columns is not _EVERY_FEATURE:
            moments = class_moments(training.X, training.labels, dtype=np.float64)
        self.mean_, self.scale_ = moments.centre, feature_scales(moments, self.standardize)
        self.components_ = np.zeros((n_axes, training.X.shape[1]))
        self.components_[:, columns] = frame.T
        # Gram–Schmidt leaves rounding error on constant features.
        self.components_[(moments.total_squares == 0) & (np.abs(self.components_) < 1e-12)] = 0
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each sample's coordinates in the view.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples, n_components)
        """
        check_is_fitted(self, "components_")
        view = check_matrix(X, self)
        weights = (self.components_ / self.scale_).T
        return centred_product(view, self.mean_, weights).astype(view.dtype, copy=False)

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _selects(self, training: Study) -> bool:
        return self.max_features is not None and self.max_features < training.X.shape[1]

    def _decomposed(self, training: Study, penalty: Any, n_axes: int) -> tuple[Any, Any]:
        """The columns that labels choose, if any must be chosen, and their decomposition."""
        X, labels = training.X, training.labels
        if not self._selects(training) or labels.n_classes == 1:
            return _EVERY_FEATURE, Decomposition.of(X, labels, penalty, n_axes)
        order = ranked_features(class_moments(X, labels, dtype=np.float64))
        columns = np.sort(order[: self.max_features])
        return columns, Decomposition.of(X.select(columns), labels, penalty, n_axes)

    def _tuned(self, training: Study, pda: PdaIndex, n_axes: int) -> tuple[Any, Any, float]:
        X, labels = training.X, training.labels
        folds = view_folds(training, seed_of(self.random_state))
        if self._selects(training):
            counts = [int(self.max_features or 0)]
            while folds and counts[0] > n_axes:
                counts.insert(0, max(counts[0] // 3, n_axes))
            columns, data, path = max(
                selective_paths(X, labels, pda, n_axes, folds, counts, fill=False),
                key=lambda found: found[2].separation.max().round(9),  # of equals, the fewest
            )
        else:
            columns, data = self._decomposed(training, pda.penalty, n_axes)
            path = penalty_path(data, pda, folds, fill=False)
        self.shrinkage_grid_, self.held_out_separation_ = path.shrinkages, path.separation
        return columns, data, float(path.shrinkages[path.best])

    def _searched(self, training: Study, search: IndexSearch) -> tuple[Any, Any, np.ndarray]:
        if self.n_principal_components is not None:
            least = search.n_axes
            dimension = check_count("n_principal_components", self.n_principal_components, least)
            search = replace(search, dimension=dimension)
        penalty = scaling_penalty(self.standardize)
        columns, data = self._decomposed(training, penalty, search.n_axes)
        frame = self._best_frame(data, search)
        if self._selects(training) and columns is _EVERY_FEATURE:
            order = np.argsort(-np.linalg.norm(frame, axis=1), kind="stable")
            columns = np.sort(order[: self.max_features])
            chosen = training.X.select(columns)
            data = Decomposition.of(chosen, training.labels, penalty, search.n_axes)
            frame = self._best_frame(data, search)
        return columns, data, frame

    def _best_frame(self, data: Decomposition, search: IndexSearch) -> np.ndarray:
        n_starts = 5 if callable(self.index) else 20
        if self.n_starts is not None:
            n_starts = check_count("n_starts", self.n_starts)
        rng = np.random.default_rng(seed_of(self.random_state))
        axes, self.index_, self.n_principal_components_ = search.best_axes(data.span, n_starts, rng)
        scale = feature_scales(data.moments, self.standardize)
        frame = orthonormalised(data.feature_weights(axes[None])[0] * scale[:, None])
        if self.index in UNLABELLED_INDICES:
            return oriented(frame, -(frame**3))
        if callable(self.index):
            return frame  # a user's index may depend on the signs
        return oriented(frame, data.moments.centred_means / scale @ frame)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = self.index in LABELLED_INDICES
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
