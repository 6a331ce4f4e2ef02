"""The self-tuning classifier for wide data."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from widelda.core.blocks import Blocks, has_missing
from widelda.core.discriminant import discriminant
from widelda.core.fold import Fold
from widelda.core.low_rank import LowRank
from widelda.estimators.analysed import AnalysedMixin, called_codes
from widelda.estimators.linear import LinearDiscriminant
from widelda.machine.threads import limited_threads
from widelda.methods.self_tuning.ensemble import Tuning, tune
from widelda.methods.self_tuning.signature_size import n_references, size_curve
from widelda.methods.typicality import drawn_rows, optimism_of_screening
from widelda.preprocessing.by_assay import ByAssay
from widelda.preprocessing.caps import Caps
from widelda.preprocessing.choice import choose_preprocessing
from widelda.preprocessing.conditional_fill import ConditionalFill
from widelda.preprocessing.unlog import Unlog
from widelda.study.folds import tuning_folds
from widelda.study.inputs import (
    check_count,
    check_matrix,
    check_priors,
    check_training,
    first_draw,
    seed_of,
)
from widelda.study.study import Study

# A new sample may lack as much of the rule's importance as any training sample did, and this share
# of the rest. With more missing, the filled-in values would decide its class.
_TOLERATED_GAPS = 0.4


class WideLDA(AnalysedMixin, LinearDiscriminant):
    """Discriminant analysis that tunes its own transform, scaling, features and shrinkage.

    The result is one linear rule on one stated transform of the input, with calibrated
    probabilities. Missing values (NaN) are filled in: as low where they look like values below a
    detection limit, and otherwise from the sample's other features.

    Parameters
    ----------
    max_features : int or "auto", default=None
        Use no more features than this. "auto" takes the fewest that predict about as well as all
        in the tuning folds. For counts, a quarter of them are reference features, whose sum stands
        in for each sample's total.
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
    patterns_ : array of the shape of `coef_`
        How each feature moves with each score (Haufe et al., 2014). Read these, and not the
        weights, to see where the classes differ: a weight may only cancel noise.
    intercept_ : array of shape (n_classes,), or (1,) for two classes
    n_components_ : int
        The number of discriminant axes.
    scalings_ : array of shape (n_features, n_components)
        `transform(X)` is `(preprocess(X) - mean_) @ scalings_`.
    mean_ : array of shape (n_features,)
    explained_variance_ratio_ : array of shape (n_components,)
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
    assays_ : dict of str to array of int
        The positions of each assay's features; empty unless there were several assays.
    positive_ : class name
        After `analyze` or `set_threshold`, the class that signs and sensitivity refer to.
    threshold_ : float or None
        With `positive_`, the probability from which `predict` calls that class.
    names_are_positions_ : bool
        After `analyze` or `name_features`, whether `feature_names_in_` only numbers the columns.
    tolerated_gaps_ : float
        The share of `feature_importances_` that a sample may lack before `widelda.predict`
        withholds it.
    subset_sizes_, subset_weights_ : arrays of shape (n_subsets,)
        How much of the rule rests on each number of best features.
    size_curve_ : dict of str to array of shape (n_sizes,), or None
        For `max_features="auto"`: `n_features`, the `error` in the tuning folds with its interval
        from `low` to `high`, and which size was `chosen`.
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
        max_features: int | str | None = None,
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
        study = check_training(self, X, y, sample_weight, groups, allow_nan=True)
        return self._finish(study, self._tune(study))

    def _take_features_of(self, owner: Any) -> None:
        """Expect the same features as the estimator that this one is a part of."""
        self.n_features_in_ = owner.n_features_in_
        if hasattr(owner, "feature_names_in_"):
            self.feature_names_in_ = owner.feature_names_in_

    def _fit(self, study: Study) -> Self:
        self._tune(study)
        return self

    def _tune(self, study: Study) -> Tuning | None:
        """Fit, and return the folds and held-out scores, on which other rules can be judged."""
        self._forget_analysis()
        priors = check_priors(self.priors, study.classes, study.labels.counts)
        seed = first_draw(seed_of(self.random_state))
        with limited_threads(self.n_jobs):
            distinct, folds = tuning_folds(study, self.cv, repeats=2, seed=seed)
            budget, self.size_curve_ = self._budget(distinct, folds)
            n_reference = None if budget is None else n_references(budget)
            transforms = choose_preprocessing(distinct, self.normalize, n_reference)
            if budget and n_reference and transforms.normalisation:
                budget -= n_reference
            tuned = tune(distinct, folds, transforms, budget, self.cv is None and study.is_plain)
        steps = tuned.steps
        if steps.find(ConditionalFill) is None:
            steps = steps.then(
                ConditionalFill(LowRank.of_means(tuned.moments.centre), had_gaps=False)
            )
        self._steps = steps.then(Caps.fit(tuned.moments))
        self.shrinkage_ = tuned.shrinkage
        self.subset_sizes_ = np.array(list(tuned.subset_weights))
        self.subset_weights_ = np.array(list(tuned.subset_weights.values()))
        rule = discriminant(tuned.moments, tuned.directions, priors, offsets=tuned.offsets)
        self.n_components_ = rule.axes.shape[1]
        self._set_rule(study, tuned.moments, rule, priors)
        return tuned.tuning

    def _budget(self, study: Study, folds: list[Fold]) -> tuple[int | None, dict | None]:
        """The most features to use, if that is fewer than all, and any curve that it came from."""
        limit, curve = self.max_features, None
        if isinstance(limit, str) and limit != "auto":
            raise ValueError(f'max_features must be a whole number or "auto", not {limit!r}.')
        if isinstance(limit, str):
            curve = size_curve(study, folds, self.normalize) if folds else None
            limit = curve["n_features"][curve["chosen"]].item() if curve else None
        is_limited = limit is not None and check_count("max_features", limit) < study.X.shape[1]
        return int(limit) if limit and is_limited else None, curve

    def _finish(
        self, study: Study, tuning: Tuning | None = None, required: np.ndarray | None = None
    ) -> Self:
        """`tuning` saves preprocessing again, and `required` widens `required_features_`."""
        required = self.required_features_ if required is None else required
        with limited_threads(self.n_jobs):
            steps = self._steps.before(Caps)
            done = tuning.study if tuning else study.with_values(steps.apply(study.X).cached())
            self.patterns_ = self._patterns(done)
            fill, caps = self._steps.find(ConditionalFill), self._steps.find(Caps)
            assert fill is not None
            assert caps is not None
            most = 0.0
            if fill.had_gaps:
                values = study.X.take(drawn_rows(study.labels))
                most = self.share_of_gaps(values, self.feature_importances_).max()
            else:
                values = done.X.take(drawn_rows(done.labels))
                learned = fill.with_components(values, required, self.feature_importances_)
                self._steps = self._steps.before(ConditionalFill).then(learned).then(caps)
            self.tolerated_gaps_ = float(most + _TOLERATED_GAPS * (1 - most))
            n_varying = int(np.count_nonzero(caps.high > caps.low))
            optimism = optimism_of_screening(required.sum(), n_varying, study.labels)
            self._typicality_model = self._training_sample(study, required, optimism)
        return self

    def _judged_values(self, X: Blocks) -> tuple[Blocks, Blocks | None]:
        return self._steps.before(Caps).apply(X), X if self._steps.find(Unlog) else None

    def share_of_gaps(self, X: Blocks, importances: np.ndarray) -> np.ndarray:
        """Each sample's share of the `importances` that has to come from other features."""
        values = self._steps.before(ConditionalFill).apply(X)
        if not has_missing(values):
            return np.zeros(X.shape[0])
        is_gap = values.mapped(lambda block, *_: np.isnan(block).astype(block.dtype))
        return is_gap.product(importances)

    @property
    def preprocessing_(self) -> str:
        return self._steps.describe()

    @property
    def required_features_(self) -> np.ndarray:
        return self._steps.inputs_of(np.asarray(self.coef_.any(axis=0)))

    @property
    def assays_(self) -> dict[str, np.ndarray]:
        step = self._steps.find(ByAssay)
        return {} if step is None else step.columns

    def predict(self, X: Any) -> np.ndarray:
        """Each sample's class: the likeliest one, unless the model has a `threshold_`."""
        if getattr(self, "threshold_", None) is None:
            return super().predict(X)
        return self.classes_[called_codes(self, self.predict_proba(X))]

    def preprocess(self, X: Any) -> np.ndarray:
        """The transformed and filled-in values on which the rule is linear, as a dense array."""
        return np.array(self._fitted()._steps.apply(check_matrix(X, self, allow_nan=True)).dense())

    def _affine(self, X: Any, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        caps, product = self._steps.find(Caps), None
        assert caps is not None
        is_plain = type(X) in (np.ndarray, np.memmap) and X.dtype.kind == "f" and X.ndim == 2
        if is_plain and X.size and not self._steps.before(ConditionalFill).steps:
            # Skip the separate check for gaps and infinity: either makes the product not finite.
            values = check_matrix(Blocks(X), self)
            product = caps.product(values, weights)
        if product is None or not np.isfinite(product).all():
            values = self._steps.before(Caps).apply(check_matrix(X, self, allow_nan=True))
            product = caps.product(values, weights)
        return (product + intercepts).astype(values.dtype, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
