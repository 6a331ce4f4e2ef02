"""QDA after a random projection, and ensembles of it."""

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from widelda.estimators.projected import ProjectedMixin
from widelda.estimators.typical import TypicalityMixin
from widelda.methods.projection.covariance_ridge import is_saturated, smallest_class_df
from widelda.methods.projection.draws import DISTRIBUTIONS
from widelda.methods.projection.quadratic import ClassDensities, Pooling
from widelda.methods.projection.quadratic_ensemble import QuadraticEnsemble, fit_dense_ensemble
from widelda.methods.projection.quadratic_tuning import best_settings, fit_ensembles, settings_grid
from widelda.study.inputs import check_count, check_matrix, check_priors, check_training, seed_of


class RandomProjectionQDA(TypicalityMixin, ProjectedMixin, ClassifierMixin, BaseEstimator):
    """QDA on random projections: for classes that differ in spread, or in how features interact.

    Each class has a covariance of its own in a few projected dimensions, and an ensemble averages
    its members' log densities. By default, held-out samples choose among ensembles of selected
    axis-aligned projections and of Gaussian ones, and calibrate the probabilities.

    `RandomProjectionQDA(d)` is plain QDA after one Gaussian projection of size d, up to the size
    of the smallest class less 3. Every other model shrinks each class's covariance toward the
    pooled one, by d samples' worth, and is calibrated.

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        Each projection's size d.
    distribution : {"auto", "axis", "gaussian", "bernoulli", "sparse"}, default="auto"
        An "axis" projection is d of the features, drawn from the 200 that differ most in mean or
        spread. The last three mix all features, as in `RandomProjectionLDA`. "auto" tries "axis"
        and "gaussian"; with a given size it is "gaussian".
    n_projections : "auto" or int, default="auto"
        The ensemble's members. "auto" tries 16, 64 and 256 for "axis". Otherwise it tries up to
        32, and on wide data up to 1,024; with a given size it is 1.
    n_candidates : "auto" or int, default="auto"
        Each member is the best of this many projections. "auto" shares 8,192 among the members
        for "axis", and is otherwise 1.
    priors : array of shape (n_classes,) or dict by class, default=None
        By default, the classes' shares of the training samples.
    random_state : int, generator or None, default=None
        Seeds the projections and the folds.

    Attributes
    ----------
    n_components_, n_projections_, n_candidates_ : int
        The settings in use.
    distribution_ : str
        The kind of projection in use.
    members_ : array of shape (n_projections, d), or (n_projections,)
        Each axis-aligned member's features; or each dense member's number among the candidates.
    projection_ : array of shape (d, n_features), or (n_projections, d, n_features)
        Made when asked for. `project` applies it without holding it whole.
    means_ : array of shape (n_projections, n_classes, d)
        The projected class means.
    whitening_ : array of shape (n_projections, n_classes, d, d)
        The inverse Cholesky factors of the projected classes' scatter matrices, after shrinkage.
    class_counts_ : array of shape (n_classes,)
        The training samples in each class.
    prior_strength_ : float
        How many samples the pooled covariance counts for in each class; 0 for plain QDA.
    inverse_temperature_ : float
        The calibrated factor on the members' mean log density; 1 for plain QDA.
    intercept_ : array of shape (n_classes,)
        What calibration and the priors add to each class's score.
    feature_importances_ : array of shape (n_features,)
        How often the members use each feature, as shares. Dense projections use all alike.
    classes_ : array of shape (n_classes,)
        The class names, sorted.
    priors_ : array of shape (n_classes,)
        The priors in use.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : array of shape (n_features,)
        Their names, where X had them.

    See Also
    --------
    RandomProjectionLDA : The same with one covariance for all classes.
    forecast : With `rule="qda"`, the error after one Gaussian projection of any size.
    theory.quadratic_error : The error from known statistics.

    References
    ----------
    Cannings and Samworth (2017), "Random-projection ensemble classification".

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, y = rng.normal(size=(600, 100)), np.arange(600) % 2
    >>> X[y == 1, :5] *= 3  # the classes differ only in the spread of five features
    >>> model = RandomProjectionQDA(random_state=0).fit(X[:120], y[:120])
    >>> model.distribution_, model.score(X[120:], y[120:]) > 0.9
    ('axis', True)
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        distribution: str = "auto",
        n_projections: int | str = "auto",
        n_candidates: int | str = "auto",
        priors: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.distribution = distribution
        self.n_projections = n_projections
        self.n_candidates = n_candidates
        self.priors = priors
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Draw the projections and fit QDA in each.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.
        y : array of shape (n_samples,)
            Each sample's class.
        groups : array of shape (n_samples,), default=None
            Each sample's subject. A subject's samples are held out together when tuning.

        Returns
        -------
        self
        """
        if self.distribution not in ("auto", "axis", *DISTRIBUTIONS):
            raise ValueError(
                f"Unknown distribution {self.distribution!r}. "
                "Use 'auto', 'axis', 'gaussian', 'bernoulli' or 'sparse'."
            )
        size, n_members, n_candidates = map(
            self._count, ("n_components", "n_projections", "n_candidates")
        )
        study, seed = check_training(self, X, y, groups=groups), seed_of(self.random_state)
        view, labels = study.X, study.labels
        priors = check_priors(self.priors, study.classes, labels.counts)
        grid = settings_grid(study, self.distribution, size, n_members, n_candidates)
        settings, inverse_temperature, intercepts = grid[0], 1.0, np.zeros(len(priors))
        is_one = (
            settings.distribution != "axis" and settings.n_members == settings.n_candidates == 1
        )
        if size and is_one and not is_saturated(size, smallest_class_df(view, labels)):
            ensemble = fit_dense_ensemble(view, labels, settings, seed, regularised=False)
        else:
            settings, inverse_temperature, intercepts = best_settings(study, priors, grid, seed)
            (ensemble,) = fit_ensembles(view, labels, [settings], seed)
        self._set_members(ensemble.members, ensemble.projections)
        self.classes_, self.priors_, self.class_counts_ = study.classes, priors, labels.counts
        self.distribution_ = settings.distribution
        self.n_projections_, self.n_candidates_ = settings.n_members, settings.n_candidates
        self.means_, self.whitening_ = ensemble.densities.means, ensemble.densities.whitening
        self.prior_strength_ = ensemble.densities.pooling.strength
        self.inverse_temperature_ = inverse_temperature
        self.intercept_ = intercepts + np.log(priors)
        self.feature_importances_ = ensemble.feature_shares(view.shape[1])
        self._typicality_model = self._training_sample(study)
        return self

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of each class's probability.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        check_is_fitted(self)
        view, pooling = check_matrix(X, self), Pooling(self.class_counts_, self.prior_strength_)
        densities = ClassDensities(self.means_, self.whitening_, pooling)
        scores = QuadraticEnsemble(self.members_, self._projections(), densities).scores(view)
        scores = self.inverse_temperature_ * scores + self.intercept_
        return log_softmax(scores, axis=1).astype(view.dtype, copy=False)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each sample.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples,)
        """
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _count(self, name: str) -> int | None:
        """A setting's value, or None for "auto"."""
        value = getattr(self, name)
        is_auto = isinstance(value, str) and value == "auto"
        return None if is_auto else check_count(f"{name}, unless it is 'auto',", value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
