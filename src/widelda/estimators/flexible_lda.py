"""The self-tuning classifier that leaves the linear rule only on clear evidence."""

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from widelda.core.blocks import Blocks
from widelda.estimators.analysed import AnalysedMixin, called_codes
from widelda.estimators.typical import TypicalityMixin
from widelda.estimators.wide_lda import WideLDA
from widelda.machine.threads import limited_threads
from widelda.methods.flexible.tuning_data import Rule
from widelda.methods.flexible.weighing import FAMILIES, weigh
from widelda.study.inputs import check_matrix, check_training, first_draw, seed_of
from widelda.study.study import Study

_FAMILY_IN_WORDS = {
    "linear": "the linear rule",
    "ranks": "a rule on ranks",
    "kernel": "a kernel rule",
    "quadratic": "a quadratic rule",
    "convolutions": "a rule on convolutions of the curve",
}


class FlexibleLDA(
    AnalysedMixin,
    TypicalityMixin,
    ClassNamePrefixFeaturesOutMixin,
    ClassifierMixin,
    TransformerMixin,
    BaseEstimator,
):
    """`WideLDA`, or a blend with rules that are not linear where held-out samples call for one.

    It weighs the linear rule against rules on ranks, kernel rules, quadratic rules and, where the
    features form a curve, rules on convolutions. All are judged on the same folds, and there is
    nothing to tune. No training sample is kept. Missing values (NaN) are filled in as by `WideLDA`.

    Parameters
    ----------
    normalize : "auto", "none" or "total", default="auto"
        As in `WideLDA`: "auto" recognises and normalises sequencing data.
    prefer_linear : bool, default=True
        Keep the linear rule unless a blend is clearly better. False takes the best blend anyway.
    priors : "equal", array of shape (n_classes,) or dict by class, default=None
        By default, the classes' shares of the training samples.
    cv : int, splitter or list of (train, test), default=None
        The folds that weigh the rules. By default five, repeated twice up to 150 samples.
    n_jobs : int, default=None
        The most threads to use. By default, as many as BLAS has.
    random_state : int, default=0
        Seeds the folds and the random features. Neither depends on the order of the rows.

    Attributes
    ----------
    classes_, priors_ : arrays of shape (n_classes,)
        The sorted class names, and their prior probabilities.
    linear_ : WideLDA
        The linear rule, exactly as `WideLDA` fits it.
    is_linear_ : bool
        Whether the linear rule won. Then every result is that of `linear_`.
    rule_weights_ : dict of str to float
        The shares of "linear", "ranks", "kernel", "quadratic" and "convolutions", summing to 1.
    rule_ : str
        The rule or blend, in words.
    tuning_figures_ : dict of str to float, or None
        "error" and "log_loss" of the best blend in the tuning folds, with "linear_error" and
        "linear_log_loss". Those folds chose the rules, so quote `evaluate` instead.
    untried_ : str or None
        Why no other rule was tried, where none was.
    blend_ : object or None
        The fitted rules beside the linear one.
    feature_importances_ : array of shape (n_features,)
        How much each feature, or each point of the curve, adds to the rule, summing to 1.
    n_components_ : int
        The number of coordinates that `transform` gives, at most n_classes - 1.
    n_features_in_ : int
    feature_names_in_ : array of shape (n_features,)
        Only where X had names.
    preprocessing_ : str
        The transform that comes before every rule, in words.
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

    See Also
    --------
    WideLDA : Always one linear rule.
    RandomProjectionQDA : The quadratic rules by themselves.

    References
    ----------
    Dempster, Schmidt and Webb (2021). MiniRocket: a very fast (almost) deterministic transform for
    time series classification. KDD.

    Rahimi and Recht (2007). Random features for large-scale kernel machines. NIPS.

    Examples
    --------
    Two classes with the same means, of which one varies more:

    >>> import numpy as np
    >>> y = np.arange(400) % 2
    >>> X = np.random.default_rng(0).normal(size=(400, 200)) * (1 + 0.3 * y[:, None])
    >>> model = FlexibleLDA().fit(X[:100], y[:100])
    >>> model.is_linear_, model.score(X[100:], y[100:]) > 0.95
    (False, True)
    >>> model.linear_.score(X[100:], y[100:]) < 0.6
    True
    """

    def __init__(
        self,
        *,
        normalize: str = "auto",
        prefer_linear: bool = True,
        priors: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.normalize = normalize
        self.prefer_linear = prefer_linear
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
        return self._fit(study)._finish(study)

    def fit_study(self, study: Study, *, final: bool = False) -> Self:
        """As `WideLDA.fit_study`."""
        study = study.with_values(check_matrix(study.X, self, reset=True))
        return self._fit(study)._finish(study) if final else self._fit(study)

    def _finish(self, study: Study) -> Self:
        self.linear_._finish(study, required=self.required_features_)
        return self

    def _fit(self, study: Study) -> Self:
        self._forget_analysis()
        shared = self.get_params(deep=False)
        prefer_linear = shared.pop("prefer_linear")
        linear = WideLDA(**shared)
        linear._take_features_of(self)
        tuning = linear._tune(study)
        seed = first_draw(seed_of(self.random_state))
        with limited_threads(self.n_jobs):
            outcome = weigh(tuning, linear.feature_importances_, seed, prefer_linear)
        self.linear_, self.blend_ = linear, outcome.blend
        self.classes_, self.priors_ = linear.classes_, linear.priors_
        self.rule_weights_ = {name: outcome.family_shares.get(name, 0.0) for name in FAMILIES}
        self.feature_importances_ = outcome.importances
        self.tuning_figures_, self.untried_ = outcome.figures, outcome.untried
        return self

    @property
    def is_linear_(self) -> bool:
        return self.blend_ is None

    @property
    def n_components_(self) -> int:
        return self.linear_.n_components_

    @property
    def _typicality_model(self) -> Any:  # type: ignore[override]
        return self.linear_._typicality_model

    def _judged_values(self, X: Blocks) -> tuple[Blocks, Blocks | None]:
        return self.linear_._judged_values(X)

    @property
    def preprocessing_(self) -> str:
        return self.linear_.preprocessing_

    @property
    def required_features_(self) -> np.ndarray:
        read = np.zeros(self.n_features_in_, dtype=bool)
        for rule in self.blend_.rules if self.blend_ else ():
            read[rule.columns] = True
        return self.linear_.required_features_ | self.linear_._steps.inputs_of(read)

    @property
    def assays_(self) -> dict[str, np.ndarray]:
        return self.linear_.assays_

    def name_features(self, names: Any, are_positions: bool = False) -> Self:
        """As `WideLDA.name_features`."""
        self.linear_.name_features(names, are_positions)
        return super().name_features(names, are_positions)

    def set_threshold(self, positive: Any, threshold: float | None = None) -> Self:
        """As `WideLDA.set_threshold`."""
        # The threshold is on the blend's probabilities, which may not be the linear rule's.
        self.linear_.set_threshold(positive, threshold if self.is_linear_ else None)
        return super().set_threshold(positive, threshold)

    def describe(self) -> str:
        """Say what kind of rule won, and by how much.

        Returns
        -------
        str
            One sentence. Its figures are from the tuning folds, and are no estimate to quote.
        """
        check_is_fitted(self)
        if (figures := self.tuning_figures_) is None:
            return f"The rule is linear; no other was tried, as {self.untried_}."
        margin = (
            f"error {figures['error']:.1%} against {figures['linear_error']:.1%}, and log loss "
            f"{figures['log_loss']:.3f} against {figures['linear_log_loss']:.3f}"
            ", in the tuning folds"
        )
        if self.is_linear_:
            return f"The rule is linear; the best blend of rules was not clearly better ({margin})."
        outcome = "clearly beat" if self.prefer_linear else "was asked for in place of"
        return f"{self.rule_.capitalize()} {outcome} the linear rule: {margin}."

    @property
    def rule_(self) -> str:
        shares = sorted(self.rule_weights_.items(), key=lambda pair: -pair[1])
        *others, last = (
            f"{_FAMILY_IN_WORDS[name]} ({share:.0%})" for name, share in shares if share
        )
        if not others:
            return _FAMILY_IN_WORDS[shares[0][0]]
        return f"a blend of {', '.join(others)} and {last}"

    def preprocess(self, X: Any) -> np.ndarray:
        """The transformed and filled-in values on which every rule acts, as a dense array."""
        self._checked(X)
        return self.linear_.preprocess(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Class scores, samples × classes; for two classes, the log odds of the second."""
        values = self._checked(X)
        if self.blend_ is None:
            return self.linear_.decision_function(X)
        scores = self.blend_.scores(self._scores_by_rule(values, self.blend_.rules)) + np.log(
            self.priors_
        )
        return (np.diff(scores)[:, 0] if scores.shape[1] == 2 else scores).astype(values.dtype)

    def predict(self, X: Any) -> np.ndarray:
        """Each sample's class: the likeliest one, unless the model has a `threshold_`."""
        codes = called_codes(self, self.predict_proba(X))
        return self.classes_[codes]

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of each class's probability, exact however small that is."""
        return log_softmax(_by_class(self.decision_function(X)), axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, samples × classes."""
        return np.exp(self.predict_log_proba(X))

    def transform(self, X: Any) -> np.ndarray:
        """Coordinates on the discriminant axes of the class scores, best first."""
        values = self._checked(X)
        if self.blend_ is None:
            return self.linear_.transform(X)
        coordinates = self.blend_.coordinates(self._scores_by_rule(values, self.blend_.rules))
        return coordinates[:, : self.n_components_].astype(values.dtype)

    def _checked(self, X: Any) -> Blocks:
        check_is_fitted(self)
        return check_matrix(X, self, allow_nan=True)

    def _scores_by_rule(self, X: Blocks, rules: tuple[Rule, ...]) -> np.ndarray:
        """Rules × samples × K, without priors. The linear rule comes first."""
        coef, intercept = self.linear_.coef_, self.linear_.intercept_
        log_priors = np.log(self.priors_)

        def scores(block: np.ndarray, _: slice) -> tuple:
            linear = _by_class(block @ coef.T + intercept) - log_priors
            return ([np.array([linear, *(rule.scores(block) for rule in rules)])],)

        return np.concatenate(self.linear_._steps.apply(X).over_rows(scores)[0], axis=1)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _by_class(scores: np.ndarray) -> np.ndarray:
    """A column for each class, where two classes had only the log odds of the second."""
    if scores.ndim == 2 and scores.shape[1] > 1:
        return scores
    return np.column_stack([np.zeros_like(scores), scores])
