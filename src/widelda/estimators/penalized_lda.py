"""Penalised linear discriminant analysis (Hastie, Buja and Tibshirani, 1995)."""

from numbers import Real
from typing import Any, Self

import numpy as np

from widelda.core.discriminant import discriminant
from widelda.core.folds import tuning_samples
from widelda.core.penalties import Penalty, make_penalty
from widelda.core.reduction import Reduction, reduce_data
from widelda.core.shrinkage import choose_shrinkage, shrinkage_for_df
from widelda.core.spectrum import Blend
from widelda.estimators.inputs import (
    Training,
    check_count,
    check_priors,
    check_shrinkage,
    check_training,
)
from widelda.estimators.linear import LinearDiscriminant


class PenalizedLDA(LinearDiscriminant):
    """LDA with the covariance (1 − λ)·Ĉ + λ·Ω, for any number of features.

    Parameters
    ----------
    shrinkage : "auto" or float
        λ, from 0 (Fisher's LDA) to 1. "auto" chooses it on held-out samples, corrects the
        intercepts for unequal classes and calibrates the probabilities.
    penalty : "diagonal", "identity", "smooth" or a p × p matrix
        Ω: the features' variances, their mean variance, second differences along the features
        (for spectra and curves), or your own dense or sparse semi-definite matrix.
    df : float, optional
        Set λ by the effective degrees of freedom, tr[(T + cΩ)⁻¹T] with c = (n − K)·λ / (1 − λ).
    priors : array of shape (n_classes,), optional
        By default, the classes' shares of the training samples.
    n_components : int, optional
        Transform to, and predict from, only the first discriminant axes.
    cv : int, splitter or list of (train, test), optional
        The folds for "auto". By default five, or leave-one-out where that has a closed form.

    Attributes
    ----------
    shrinkage_ : float
    coef_, intercept_ : arrays
        The linear rule, in the units of X.
    scalings_, mean_, explained_variance_ratio_ : arrays
        `transform(X)` is `(X - mean_) @ scalings_`; each axis's share of the separation.
    feature_importances_ : array
        The size of each feature's weights times its standard deviation, summing to 1.
    shrinkage_grid_, held_out_loss_ : arrays
        With "auto", the values tried and their held-out log loss.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> PenalizedLDA(0).fit(X, y).explained_variance_ratio_.round(4)
    array([0.9912, 0.0088])
    """

    def __init__(
        self,
        shrinkage: float | str = "auto",
        *,
        penalty: Any = "diagonal",
        df: float | None = None,
        priors: Any = None,
        n_components: int | None = None,
        cv: Any = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.penalty = penalty
        self.df = df
        self.priors = priors
        self.n_components = n_components
        self.cv = cv

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to samples × features. Weights are frequencies; no fold splits a group."""
        training = check_training(self, X, y, sample_weight, groups)
        shrinkage, penalty = self._checked_settings(training)
        if shrinkage is None and self.df is None:
            return self._fit_tuned(training, penalty)
        # A weak penalty leans on the smallest eigenvalues, which float32 sums cannot hold.
        dtype = np.float64 if shrinkage is None or shrinkage < 0.01 else training.X.dtype
        reduction = reduce_data(training.X, training.labels, penalty, dtype)
        return self._fit_fixed(training, reduction, shrinkage)

    def _checked_settings(self, training: Training) -> tuple[float | None, Penalty]:
        shrinkage = check_shrinkage(self.shrinkage)
        penalty = make_penalty(self.penalty, training.X.shape[1])
        check_priors(self.priors, training.labels.counts)
        if shrinkage == 1 and penalty.kind == "smooth":
            raise ValueError("penalty='smooth' is singular, so shrinkage must be below 1.")
        if self.df is not None:
            if shrinkage is not None:
                raise ValueError("Pass either shrinkage or df, not both: each sets the other.")
            least = 2 if penalty.kind == "smooth" else 0  # straight lines are never penalised
            if not isinstance(self.df, Real) or not self.df > least:
                raise ValueError(f"df must be a number above {least}, not {self.df!r}.")
        most = min(len(training.classes) - 1, training.X.shape[1])
        if self.n_components is not None and check_count("n_components", self.n_components) > most:
            raise ValueError(
                f"n_components={self.n_components} is too many: {len(training.classes)} classes "
                f"and {training.X.shape[1]} features have at most {most} discriminant axes."
            )
        return shrinkage, penalty

    def _fit_fixed(self, training: Training, reduction: Reduction, shrinkage: float | None) -> Self:
        if shrinkage is None:
            shrinkage = shrinkage_for_df(reduction, float(self.df or 0))
        self.shrinkage_grid_ = self.held_out_loss_ = np.empty(0)
        return self._solve(training, reduction, shrinkage)

    def _fit_tuned(self, training: Training, penalty: Penalty) -> Self:
        samples = tuning_samples(training.X, training.labels, cv=self.cv, groups=training.groups)
        reduction = reduce_data(samples.X, samples.labels, penalty)
        choice = choose_shrinkage(reduction, samples, self.cv is None and training.groups is None)
        self.shrinkage_grid_, self.held_out_loss_ = choice.grid, choice.losses
        blend = Blend.of(np.array([choice.shrinkage]), samples.labels.degrees_of_freedom)
        offsets = reduction.spectrum.mean_noise_offsets(blend, samples.labels)[0]
        return self._solve(training, reduction, choice.shrinkage, offsets, choice.sharpness)

    def _solve(
        self,
        training: Training,
        reduction: Reduction,
        shrinkage: float,
        offsets: np.ndarray | float = 0.0,
        sharpness: float = 1.0,
    ) -> Self:
        moments = reduction.moments
        priors = check_priors(self.priors, moments.counts)
        directions = reduction.directions(
            Blend.of(np.array([shrinkage]), moments.degrees_of_freedom)
        )
        rule = discriminant(
            moments,
            directions[0],
            priors,
            offsets=offsets,
            sharpness=sharpness,
            rank=self.n_components,
        )
        self.shrinkage_ = shrinkage
        self.n_components_ = rule.axes.shape[1]
        self._set_rule(training, moments, rule, priors)
        return self
