"""Penalised linear discriminant analysis (Hastie, Buja and Tibshirani, 1995)."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from widelda.core.blocks import is_mostly_zero
from widelda.core.calibration import cautious_inverse_temperature
from widelda.core.discriminant import discriminant
from widelda.core.moments import ClassMoments, class_moments
from widelda.core.patterns import patterns_of_moments
from widelda.core.penalties import Penalty, make_penalty
from widelda.core.reduction import Reduction, TallReduction, reduce_data
from widelda.core.spectrum import CovarianceMix
from widelda.estimators.linear import LinearDiscriminant
from widelda.machine.memory import require_memory
from widelda.methods.penalized.iteration import (
    IterativeReduction,
    choose_shrinkage_by_iteration,
    should_iterate,
)
from widelda.methods.penalized.shrinkage import ShrinkageChoice, choose_shrinkage, shrinkage_for_df
from widelda.methods.typicality import TrainingSample
from widelda.study.folds import tuning_folds
from widelda.study.inputs import (
    check_batch,
    check_count,
    check_priors,
    check_shrinkage,
    check_training,
)
from widelda.study.study import Study

_MOMENTS = "counts", "origin", "offsets", "scatter"  # the keys of `_moments`, in a model file


class PenalizedLDA(LinearDiscriminant):
    """LDA with the covariance (1 − λ)·Ĉ + λ·Ω, for any number of features.

    Parameters
    ----------
    shrinkage : "auto" or float, default="auto"
        λ, from 0 (Fisher's LDA) to 1. "auto" chooses it on held-out samples, corrects the
        intercepts for unequal classes and calibrates the probabilities.
    penalty : "auto", "diagonal", "identity", "smooth" or a p × p matrix, default="auto"
        Ω: the features' variances, their mean variance, second differences along the features
        (for spectra and curves), or your own dense or sparse semi-definite matrix.
        "auto" is "diagonal", except that a tuned fit to values that are mostly zeros, such as
        words, also tries "identity" and keeps the one that does better on held-out samples.
    df : float, default=None
        Set λ by the effective degrees of freedom, tr[(T + cΩ)⁻¹T] with c = (n − K)·λ / (1 − λ).
    priors : array of shape (n_classes,) or dict by class, default=None
        By default, the classes' shares of the training samples.
    n_components : int, default=None
        Transform to, and predict from, only the first discriminant axes.
    cv : int, splitter or list of (train, test), default=None
        The folds for "auto". By default five, or leave-one-out where that has a closed form.

    Attributes
    ----------
    shrinkage_ : float
    penalty_ : str
        The kind of penalty that was used: "diagonal", "identity", "smooth" or "matrix".
    classes_, priors_ : arrays of shape (n_classes,)
        The sorted class names, and their prior probabilities.
    coef_ : array of shape (n_classes, n_features), or (1, n_features) for two classes
        The weights of the linear rule on X.
    patterns_ : array of the shape of `coef_`
        How each feature moves with each score (Haufe et al., 2014). Read these, and not the
        weights, to see where the classes differ: a weight may only cancel noise.
    intercept_ : array of shape (n_classes,), or (1,) for two classes
    n_components_ : int
        The number of discriminant axes.
    scalings_ : array of shape (n_features, n_components)
        `transform(X)` is `(X - mean_) @ scalings_`.
    mean_ : array of shape (n_features,)
    explained_variance_ratio_ : array of shape (n_components,)
        Each axis's share of the separation.
    feature_importances_ : array of shape (n_features,)
        The size of each feature's weights times its standard deviation, summing to 1.
    n_features_in_ : int
    feature_names_in_ : array of shape (n_features,)
        Only where X had names.
    shrinkage_grid_, held_out_loss_ : arrays of shape (n_tried,)
        With "auto", the values tried and their held-out log loss.

    See Also
    --------
    WideLDA : Also tunes the transform, the scaling and the features.

    References
    ----------
    Hastie, Buja and Tibshirani (1995). Penalized discriminant analysis. Annals of Statistics 23.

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
        penalty: Any = "auto",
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
        """Fit the classifier.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        y : array of shape (n_samples,)
            Each sample's class.
        sample_weight : array of shape (n_samples,), default=None
            Frequencies: 2 means the row twice. Weights that sum to 1.5 or less are shares.
        groups : array of shape (n_samples,), default=None
            Each sample's subject. No tuning fold splits one.

        Returns
        -------
        self
        """
        study = check_training(self, X, y, sample_weight, groups)
        return self._fit(study)._finish(study)

    def _fit(self, study: Study) -> Self:
        X, labels = study.X, study.labels
        shrinkage, penalty = self._checked_settings(study)
        self._moments: dict[str, np.ndarray] | None = None
        self.shrinkage_grid_ = self.held_out_loss_ = np.empty(0)
        iterates = self.df is None and should_iterate(X, labels, penalty, shrinkage)
        if shrinkage is None and self.df is None:
            return self._fit_tuned(study, penalty, iterates)
        if iterates and shrinkage is not None:
            return self._solve(study, IterativeReduction.of(X, labels, penalty), shrinkage)
        # A weak penalty leans on the smallest eigenvalues, which need every digit.
        is_firm = shrinkage is not None and shrinkage >= 0.01
        reduction = reduce_data(X, labels, penalty, X.dtype if is_firm else np.float64, is_firm)
        return self._fit_fixed(study, reduction, shrinkage)

    def _can_stream(self) -> bool:
        if isinstance(self.shrinkage, str) and self.df is None:
            raise AttributeError(
                "partial_fit needs a fixed shrinkage, such as PenalizedLDA(0.1): "
                "tuning would have to see the earlier samples again."
            )
        return True

    @available_if(_can_stream)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of a tall stream; the result equals one `fit` on all batches so far.

        It needs a fixed `shrinkage` or `df`, and holds a features × features matrix. Pass every
        class as `classes` with the first batch, unless that batch has them all. `typicality`
        follows the stream until the model is saved or pickled, and then stays as it was.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : array of shape (n_classes,), default=None

        Returns
        -------
        self
        """
        is_first = not hasattr(self, "coef_")
        if not is_first and self._moments is None:
            raise ValueError(
                "This model keeps no scatter matrix to add to: it was tuned, fitted to wide data, "
                "or saved with a class of one sample. Call partial_fit on a new model, "
                "for every batch."
            )
        known = classes if is_first else self.classes_
        if not is_first and classes is not None and not np.array_equal(np.unique(classes), known):
            raise ValueError(f"classes must stay as they were in the first batch: {known}.")
        batch = check_batch(self, X, y, known, sample_weight, reset=is_first)
        shrinkage, penalty = self._checked_settings(batch)
        p = batch.X.shape[1]
        require_memory(48 * p**2, f"partial_fit on {p:,} features", "Use fit, on a memory map.")
        moments = class_moments(batch.X, batch.labels, full=True, dtype=np.float64)
        if not is_first and (earlier := self._moments):
            moments = ClassMoments(*(earlier[name] for name in _MOMENTS)) + moments
        # A class yet to be seen sits at the centre, where its vanishing prior decides.
        moments.offsets[moments.counts == 0] = (
            moments.counts @ moments.offsets / moments.counts.sum()
        )
        self.shrinkage_grid_ = self.held_out_loss_ = np.empty(0)
        self._fit_fixed(batch, TallReduction(moments, penalty), shrinkage)
        self.patterns_ = self._patterns(batch)
        if is_first:
            self._typicality_model = self._training_sample(batch)
        elif isinstance(sample := getattr(self, "_typicality_model", None), TrainingSample):
            is_used = np.isin(np.arange(p), sample.features)
            self._typicality_model = sample.followed_by(self._training_sample(batch, is_used))
        return self

    def _patterns(self, study: Study) -> np.ndarray:
        if self._moments is None:
            return super()._patterns(study)
        return patterns_of_moments(
            ClassMoments(*map(self._moments.__getitem__, _MOMENTS)), self.coef_
        )

    def _checked_settings(self, study: Study) -> tuple[float | None, Penalty]:
        shrinkage = check_shrinkage(self.shrinkage)
        penalty = make_penalty(self.penalty, study.X.shape[1])
        check_priors(self.priors, study.classes, np.ones(len(study.classes)))
        if shrinkage == 1 and penalty.kind == "smooth":
            raise ValueError("penalty='smooth' is singular, so shrinkage must be below 1.")
        if self.df is not None:
            if shrinkage is not None:
                raise ValueError("Pass either shrinkage or df, not both: each sets the other.")
            least = 2 if penalty.kind == "smooth" else 0  # straight lines are never penalised
            if not isinstance(self.df, Real) or not self.df > least:
                raise ValueError(f"df must be a number above {least}, not {self.df!r}.")
        most = min(len(study.classes) - 1, study.X.shape[1])
        if self.n_components is not None and check_count("n_components", self.n_components) > most:
            raise ValueError(
                f"n_components={self.n_components} is too many: {len(study.classes)} classes "
                f"and {study.X.shape[1]} features have at most {most} discriminant axes."
            )
        return shrinkage, penalty

    def _fit_fixed(self, study: Study, reduction: Reduction, shrinkage: float | None) -> Self:
        if isinstance(reduction, TallReduction):
            found = reduction.moments
            # About the centre, since `origin` is a sample and these go into a model file.
            arrays = found.counts, found.centre, found.centred_means, found.scatter
            self._moments = dict(zip(_MOMENTS, arrays, strict=True))
        if shrinkage is None:
            shrinkage = shrinkage_for_df(reduction, float(self.df or 0))
        return self._solve(study, reduction, shrinkage)

    def _fit_tuned(self, study: Study, penalty: Penalty, iterates: bool) -> Self:
        distinct, folds = tuning_folds(study, self.cv)
        X, labels, penalties = distinct.X, distinct.labels, [penalty]
        # A rare feature's variance is small because it is rare, so standardising inflates it.
        if folds and isinstance(self.penalty, str) and self.penalty == "auto" and is_mostly_zero(X):
            penalties.append(Penalty("identity"))
        # Penalties are compared on the same folds.
        leave_one_out = self.cv is None and study.is_plain and len(penalties) == 1

        def tuned(penalty: Penalty) -> tuple[Reduction | IterativeReduction, ShrinkageChoice]:
            if iterates:
                choice = choose_shrinkage_by_iteration(distinct, folds, penalty)
                return IterativeReduction.of(X, labels, penalty), choice
            reduction = reduce_data(X, labels, penalty, quick=True)
            return reduction, choose_shrinkage(reduction, distinct, folds, leave_one_out)

        reduction, choice = min(
            map(tuned, penalties), key=lambda pair: pair[1].losses.min(initial=np.inf)
        )
        self.shrinkage_grid_, self.held_out_loss_ = choice.grid, choice.losses
        mix = CovarianceMix.of(np.array([choice.shrinkage]), distinct.labels.degrees_of_freedom)
        offsets = reduction.mean_noise_offsets(mix, distinct.labels)
        return self._solve(study, reduction, choice.shrinkage, offsets, choice.inverse_temperature)

    def _solve(
        self,
        study: Study,
        reduction: Reduction | IterativeReduction,
        shrinkage: float,
        offsets: np.ndarray | float = 0.0,
        inverse_temperature: float | None = 1.0,
    ) -> Self:
        moments = reduction.moments
        priors = check_priors(self.priors, study.classes, moments.counts.clip(1e-300))
        priors = np.where(moments.counts > 0, priors, 1e-300)
        directions = reduction.directions(
            CovarianceMix.of(np.array([shrinkage]), moments.degrees_of_freedom)
        )
        if inverse_temperature is None:
            inverse_temperature = cautious_inverse_temperature(moments.centred_means, directions[0])
        rule = discriminant(
            moments,
            directions[0],
            priors,
            offsets=offsets,
            inverse_temperature=inverse_temperature,
            rank=self.n_components,
        )
        self.shrinkage_, self.penalty_ = shrinkage, reduction.penalty.kind
        self.n_components_ = rule.axes.shape[1]
        self._set_rule(study, moments, rule, priors)
        return self
