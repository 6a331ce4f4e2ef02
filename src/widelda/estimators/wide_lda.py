"""The self-tuning classifier for wide data."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state

from widelda.core.blocks import Blocks
from widelda.core.discriminant import discriminant
from widelda.core.folds import tuning_samples
from widelda.core.reduction import require_room_to_decompose
from widelda.core.threads import limited_threads
from widelda.estimators.inputs import (
    check_count,
    check_matrix,
    check_priors,
    check_training,
    seed_of,
)
from widelda.estimators.linear import LinearDiscriminant
from widelda.methods.self_tuning.ensemble import tune
from widelda.preprocessing.caps import Caps
from widelda.preprocessing.preparation import Preparation
from widelda.preprocessing.survey import survey


class WideLDA(LinearDiscriminant):
    """Discriminant analysis that tunes its own transform, scaling, features and shrinkage.

    The result is one linear rule on one stated transform of the input, with calibrated
    probabilities. Missing values (NaN) are filled in with the training samples' means.

    Parameters
    ----------
    max_features : int, optional
        Use no more features than this. For counts, a quarter of them are reference features,
        whose sum stands in for each sample's total.
    normalize : "auto", "none" or "total"
        Whether to normalise each sample for its total. "auto" does so for plain counts.
    priors : array of shape (n_classes,) or dict by class, optional
        By default, the classes' shares of the training samples.
    cv : int, splitter or list of (train, test), optional
        The folds that weigh the candidate rules. By default five, dealt twice up to 150 samples.
    n_jobs : int, optional
        The most threads to use. By default, as many as BLAS has.
    random_state : int
        Seeds the folds, which do not depend on the order of the rows.

    Attributes
    ----------
    coef_, intercept_ : arrays
        The linear rule on `preprocess(X)`.
    preprocessing_ : str
        That transform, in words.
    subset_sizes_, subset_weights_ : arrays
        How much of the rule rests on each number of best features.
    shrinkage_ : float
        The typical λ of the rules that were averaged.
    scalings_, mean_, explained_variance_ratio_, feature_importances_ : arrays
        As in `PenalizedLDA`, on `preprocess(X)`.

    Examples
    --------
    >>> from widelda.datasets import make_needle
    >>> model = WideLDA().fit(*make_needle(random_state=0))
    >>> int(model.feature_importances_.argmax())
    999
    >>> model.score(*make_needle(1000, random_state=1)) > 0.97
    True
    """

    def __init__(
        self,
        *,
        max_features: int | None = None,
        normalize: str = "auto",
        priors: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.max_features = max_features
        self.normalize = normalize
        self.priors = priors
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to samples × features. Weights are frequencies; no fold splits a group."""
        training = check_training(self, X, y, sample_weight, groups, allow_nan=True)
        priors = check_priors(self.priors, training.classes, training.labels.counts)
        budget = None
        if (
            self.max_features is not None
            and check_count("max_features", self.max_features) < training.X.shape[1]
        ):
            budget = int(self.max_features)
        require_room_to_decompose(training.X, training.labels, copies=3)
        seed = check_random_state(seed_of(self.random_state)).randint(2**31 - 1)
        with limited_threads(self.n_jobs):
            samples = tuning_samples(
                training.X,
                training.labels,
                cv=self.cv,
                groups=training.groups,
                repeats=2,
                seed=seed,
            )
            n_reference = None if budget is None else min((budget + 2) // 4, budget - 1)
            found = survey(
                samples.X,
                samples.labels,
                self.normalize,
                order=samples.order,
                n_reference=n_reference,
            )
            if budget is not None and found.linear.reference is not None:
                budget -= len(found.linear.reference)
            tuned = tune(samples, found, budget, self.cv is None and training.groups is None)
        self.preparation_ = asdict(replace(tuned.preparation, fill=tuned.moments.centre))
        self.caps_ = asdict(Caps.of(tuned.moments))
        self.shrinkage_ = tuned.shrinkage
        self.subset_sizes_ = np.array(list(tuned.subset_weights))
        self.subset_weights_ = np.array(list(tuned.subset_weights.values()))
        rule = discriminant(tuned.moments, tuned.directions, priors, offsets=tuned.offsets)
        self.n_components_ = rule.axes.shape[1]
        self._set_rule(training, tuned.moments, rule, priors)
        return self

    @property
    def preprocessing_(self) -> str:
        steps = Preparation(**self.preparation_).describe(), Caps(**self.caps_).describe()
        return "; ".join(filter(None, steps))

    @property
    def required_features_(self) -> np.ndarray:
        """Which features a prediction needs: those with weight, and those in a sample's total."""
        required = np.asarray(self.coef_.any(axis=0))
        if self.preparation_["total"] is not None:
            reference = self.preparation_["reference"]
            required[slice(None) if reference is None else reference] = True
        return required

    def preprocess(self, X: Any) -> np.ndarray:
        """The transformed and filled-in values on which the rule is linear, as a dense array."""
        return np.array(self._fitted_inputs(X).dense())

    def _inputs(self, X: Any) -> Blocks:
        prepared = Preparation(**self.preparation_).apply(check_matrix(X, self, allow_nan=True))
        return Caps(**self.caps_).apply(prepared)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
