"""The self-tuning classifier for wide data."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state

from widelda.core.blocks import Blocks
from widelda.core.discriminant import discriminant
from widelda.core.folds import tuning_folds
from widelda.core.low_rank import LowRank
from widelda.core.reduction import require_room_to_decompose
from widelda.core.study import Study
from widelda.core.threads import limited_threads
from widelda.core.validation import check_count, check_matrix, check_priors, check_training, seed_of
from widelda.estimators.linear import LinearDiscriminant
from widelda.methods.self_tuning.ensemble import Tuning, tune
from widelda.preprocessing.caps import Caps
from widelda.preprocessing.choice import choose_preprocessing
from widelda.preprocessing.conditional_fill import ConditionalFill


class WideLDA(LinearDiscriminant):
    """Discriminant analysis that tunes its own transform, scaling, features and shrinkage.

    The result is one linear rule on one stated transform of the input, with calibrated
    probabilities. Missing values (NaN) are filled in: as low where they look like values below a
    detection limit, and otherwise from the sample's other features.

    Parameters
    ----------
    max_features : int, default=None
        Use no more features than this. For counts, a quarter of them are reference features,
        whose sum stands in for each sample's total.
    normalize : "auto", "none" or "total", default="auto"
        "auto" recognises sequencing data (counts, CPM, TPM, shares and their logarithms), and
        normalises it by robust size factors. "total" scales any amounts to one total.
    priors : "equal", array of shape (n_classes,) or dict by class, default=None
        By default, the classes' shares of the training samples.
    cv : int, splitter or list of (train, test), default=None
        The folds that weigh the candidate rules. By default five, repeated twice up to 150 samples.
    n_jobs : int, default=None
        The most threads to use. By default, as many as BLAS has.
    random_state : int, default=0
        Seeds the folds, which do not depend on the order of the rows.

    Attributes
    ----------
    classes_, priors_ : arrays of shape (n_classes,)
        The sorted class names, and their prior probabilities.
    coef_ : array of shape (n_classes, n_features), or (1, n_features) for two classes
        The weights of the linear rule on `preprocess(X)`.
    intercept_ : array of shape (n_classes,), or (1,) for two classes
    n_components_ : int
        The number of discriminant axes.
    scalings_ : array of shape (n_features, n_components_)
        `transform(X)` is `(preprocess(X) - mean_) @ scalings_`.
    mean_ : array of shape (n_features,)
    explained_variance_ratio_ : array of shape (n_components_,)
        Each axis's share of the separation.
    feature_importances_ : array of shape (n_features,)
        The size of each feature's weights times its standard deviation, summing to 1.
    n_features_in_ : int
    feature_names_in_ : array of shape (n_features,)
        Only where X had names.
    preprocessing_ : str
        The transform, in words.
    required_features_ : boolean array of shape (n_features,)
        The features that a prediction needs.
    subset_sizes_, subset_weights_ : arrays of shape (n_subsets,)
        How much of the rule rests on each number of best features.
    shrinkage_ : float
        The typical λ of the rules that were averaged.

    See Also
    --------
    PenalizedLDA : One stated penalty, on the values as they are.

    References
    ----------
    Hastie, Buja and Tibshirani (1995). Penalized discriminant analysis. Annals of Statistics 23.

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
        return self._fit(check_training(self, X, y, sample_weight, groups, allow_nan=True))

    def _fit(self, study: Study) -> Self:
        self._tune(study)
        return self

    def _tune(self, study: Study) -> Tuning | None:
        """Fit, and return the folds and held-out scores, on which other rules can be judged."""
        priors = check_priors(self.priors, study.classes, study.labels.counts)
        budget = n_reference = None
        limit = self.max_features
        if limit is not None and check_count("max_features", limit) < study.X.shape[1]:
            budget = int(limit)
            n_reference = min((budget + 2) // 4, budget - 1)
        require_room_to_decompose(study.X, study.labels, copies=3)
        seed = check_random_state(seed_of(self.random_state)).randint(2**31 - 1)
        with limited_threads(self.n_jobs):
            distinct, folds = tuning_folds(study, self.cv, repeats=2, seed=seed)
            choice = choose_preprocessing(distinct, self.normalize, n_reference)
            if budget and n_reference and choice.normalisation:
                budget -= n_reference
            tuned = tune(distinct, folds, choice, budget, self.cv is None and study.is_plain)
        steps = tuned.steps
        if steps.find(ConditionalFill) is None:
            steps = steps.then(
                ConditionalFill(LowRank.of_means(tuned.moments.centre), had_gaps=False)
            )
        self.steps_ = steps.then(Caps.fit(tuned.moments))
        self.shrinkage_ = tuned.shrinkage
        self.subset_sizes_ = np.array(list(tuned.subset_weights))
        self.subset_weights_ = np.array(list(tuned.subset_weights.values()))
        rule = discriminant(tuned.moments, tuned.directions, priors, offsets=tuned.offsets)
        self.n_components_ = rule.axes.shape[1]
        self._set_rule(study, tuned.moments, rule, priors)
        return tuned.tuning

    @property
    def preprocessing_(self) -> str:
        return self.steps_.describe()

    @property
    def required_features_(self) -> np.ndarray:
        return self.steps_.inputs_of(np.asarray(self.coef_.any(axis=0)))

    def preprocess(self, X: Any) -> np.ndarray:
        """The transformed and filled-in values on which the rule is linear, as a dense array."""
        return np.array(self._fitted_inputs(X).dense())

    def _inputs(self, X: Any) -> Blocks:
        return self.steps_.apply(check_matrix(X, self, allow_nan=True))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
