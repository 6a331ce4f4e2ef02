"""LDA after a random projection (Elkhalil et al.), and ensembles of it."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from widelda.core.discriminant import discriminant
from widelda.estimators import projection_state as state
from widelda.estimators.linear import LinearDiscriminant
from widelda.estimators.projected import ProjectedMixin
from widelda.methods.projection.calibration import held_out_inverse_temperature, intercept_offsets
from widelda.methods.projection.covariance_ridge import independent_residuals, is_saturated
from widelda.methods.projection.draws import DISTRIBUTIONS, Projections
from widelda.methods.projection.ensemble import fit_ensemble
from widelda.methods.projection.forecast import make_forecast
from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.projection.reduced_study import can_hold_out, reduce_study
from widelda.study.inputs import check_count, check_priors, check_training, seed_of
from widelda.study.study import Study
from widelda.theory.known_statistics import check_target


class RandomProjectionLDA(ProjectedMixin, LinearDiscriminant):
    """LDA on a random projection of the features, or the average of many such rules.

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        The projection's size d. "auto" takes the size of least forecast error, corrects the
        intercepts for unequal classes and calibrates the probabilities. A given size is plain LDA
        on the projected samples, up to n − K − 2. From there, where plain LDA would fail, a ridge
        is added and the rule is corrected and calibrated too.
    target_error : float, default=None
        With "auto", take the smallest size whose forecast reaches this. If none does, warn and
        take the best.
    distribution : {"gaussian", "bernoulli", "sparse"}, default="gaussian"
        Of the projection's entries, which have variance 1/p. Two thirds of "sparse" ones are 0.
    n_projections : int, default=1
        Average this many members into one linear rule. Many tend to ridge LDA.
    n_candidates : int, default=1
        Each member is the best of this many projections.
    priors : array of shape (n_classes,) or dict by class, default=None
        By default, the classes' shares of the training samples.
    random_state : int, generator or None, default=None
        Seeds the projections.

    Attributes
    ----------
    n_components_ : int
        The size d in use.
    projection_ : array of shape (d, n_features), or (n_projections, d, n_features)
        Made from the seed when asked for. `project` applies it without holding it whole.
    members_ : array of shape (n_projections,)
        The number of each member's projection among the candidates.
    forecast_ : Forecast or None
        What "auto" chose the size from.
    coef_ : array of shape (n_classes, n_features), or (1, n_features) for two classes
        The linear rule's weights, in the units of X.
    patterns_ : array of the shape of `coef_`
        How each feature moves with each score (Haufe et al., 2014). Read these, and not the
        weights, to see where the classes differ: a weight may only cancel noise.
    intercept_ : array of shape (n_classes,), or (1,) for two classes
        Its intercepts, priors included.
    scalings_ : array of shape (n_features, n_axes)
        The discriminant axes: `transform(X)` is `(X - mean_) @ scalings_`.
    mean_ : array of shape (n_features,)
        The origin of those axes.
    explained_variance_ratio_ : array of shape (n_axes,)
        Each axis's share of the separation.
    feature_importances_ : array of shape (n_features,)
        Each feature's share of the weights, on standardised features.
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
    forecast : This classifier's error at every size.
    RandomProjectionQDA : The same with a covariance for each class.
    PenalizedLDA : The ridge rule that a large ensemble tends to.

    References
    ----------
    Elkhalil, Kammoun, Calderbank, Al-Naffouri and Alouini, "Asymptotic performance of linear
    discriminant analysis with random projections".

    Cannings and Samworth (2017), "Random-projection ensemble classification".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RandomProjectionLDA(20, random_state=0).fit(X, y)
    >>> model.project(X).shape, model.score(X, y) > 0.85
    ((1797, 20), True)
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        target_error: float | None = None,
        distribution: str = "gaussian",
        n_projections: int = 1,
        n_candidates: int = 1,
        priors: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.target_error = target_error
        self.distribution = distribution
        self.n_projections = n_projections
        self.n_candidates = n_candidates
        self.priors = priors
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Draw the projections and fit LDA in each.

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
        training = check_training(self, X, y, groups=groups)
        return self._fit(training)._finish(training)

    def _fit(self, training: Study) -> Self:
        size = self._checked_size()
        n_members = check_count("n_projections", self.n_projections)
        n_candidates = check_count("n_candidates", self.n_candidates)
        seed = seed_of(self.random_state)
        view, labels = training.X, training.labels
        priors = check_priors(self.priors, training.classes, labels.counts)

        study, forecast, residual_df = None, None, independent_residuals(view, labels)
        if size is None or is_saturated(size, residual_df):
            study = reduce_study(view, labels, priors, training.groups)
            if size is None:
                forecast = make_forecast(study, None, seed, n_members)
                size = self._chosen_size(forecast)
        assert size is not None
        projections = Projections(seed, self.distribution, size, view.shape[1])
        ensemble = fit_ensemble(
            view, labels, residual_df, priors, projections, n_members, n_candidates
        )
        offsets, inverse_temperature = np.zeros(len(priors)), 1.0
        varies = ensemble.moments.total_squares.any()
        if study is not None and varies and can_hold_out(labels, study.groups).any():
            offsets = intercept_offsets(ensemble, labels)
            inverse_temperature = held_out_inverse_temperature(
                study, projections, n_members, n_candidates
            )

        rule = discriminant(
            ensemble.moments,
            ensemble.directions,
            priors,
            offsets=offsets,
            inverse_temperature=inverse_temperature,
        )
        self._set_rule(training, ensemble.moments, rule, priors)
        self._set_members(ensemble.members, projections)
        self._forecast_fields = None if forecast is None else state.forecast_state(forecast)
        return self

    @property
    def forecast_(self) -> Forecast | None:
        check_is_fitted(self)
        return state.restored_forecast(self._forecast_fields) if self._forecast_fields else None

    def _checked_size(self) -> int | None:
        """The given size, or None for "auto"."""
        if self.distribution not in DISTRIBUTIONS:
            raise ValueError(
                f"Unknown distribution {self.distribution!r}. "
                "Use 'gaussian', 'bernoulli' or 'sparse'."
            )
        if isinstance(self.n_components, str) and self.n_components == "auto":
            if self.target_error is not None:
                check_target(self.target_error)
            return None
        if self.target_error is not None:
            raise ValueError("target_error chooses the size, so it needs n_components='auto'.")
        return check_count("n_components, unless it is 'auto',", self.n_components)

    def _chosen_size(self, forecast: Forecast) -> int:
        if self.target_error is None:
            return forecast.best_dimension
        size = forecast.minimum_dimension(self.target_error)
        if size is None:
            warnings.warn(
                f"No projection size reaches target_error={self.target_error:g}. Using the best, "
                f"{forecast.best_dimension}, whose forecast error is {forecast.best_error:.3g}.",
                stacklevel=3,
            )
        return size or forecast.best_dimension
