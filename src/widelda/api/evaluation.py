"""`evaluate`: cross-validate any classifier, with everything learned inside the folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from scipy import sparse

from widelda.api.arguments import UNSTATED_SEED, fold_arguments, stated_seed
from widelda.api.reported import as_public
from widelda.core.blocks import Blocks
from widelda.evaluation.learners import takes_studies
from widelda.evaluation.model_inputs import as_numeric, final_step, in_form_of, require_classifier
from widelda.evaluation.notes import Note
from widelda.evaluation.result import EvaluationResult
from widelda.io.table import NONE
from widelda.planning.making import plan_study, with_folds
from widelda.planning.plan import PlanRequest
from widelda.report import verdict
from widelda.workflows.evaluate import evaluate_plan
from widelda.workflows.requests import request_of


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(EvaluationResult):
    """A classifier's performance on samples that had no part in fitting it.

    With batches or covariates, the errors, `confusion` and `auc` are under overlap weights, so
    that those causes cannot help.

    Attributes
    ----------
    verdict : str
        "predictive", "different", "inconclusive", "no evidence" or "confounded".
    error, balanced_error : float
        On new samples. The balanced error counts every class equally, and is that of the rule
        with equal priors where the model has `priors_`.
    interval, balanced_interval : tuple of (low, high)
        Their 95% intervals.
    chance_error, balanced_chance_error : float
        The least errors of a rule that sees no features.
    p_value : float
        From `model_test` where there is one, and otherwise from `permutation`.
    classes : array of shape (n_classes,)
        The sorted class names.
    labels : array of shape (n_samples,)
        Each sample's position among them.
    priors : array of shape (n_classes,), or None
        The classes' shares that `error` is for, if they were given.
    probabilities : array of shape (n_samples, n_classes)
        Held out, and averaged over repeats. Shares of votes if the model has no probabilities.
    confusion : array of shape (n_classes, n_classes)
        True × predicted class, in samples, averaged over repeats.
    auc, recall : arrays of shape (n_classes,)
        The AUC is that of each class against the rest.
    auc_interval : array of shape (n_classes, 2)
        Each AUC's 95% interval.
    linear_error : (value, interval) or None
        Where `FlexibleLDA` left the linear rule in some fold, that rule's error on the same folds.
    paired_order : (value, interval) or None
        How often two samples of one subject, from different classes, are put in the right order.
    features : DataFrame
        Most important first, with stability, F test, false discovery rate and effect sizes.
    permutation : PermutationTest
        The quick test that the classes' means are equal.
    model_test : ModelTest or None
        A test of the model itself, where that finds more than the quick test or is not linear.
    confounded_with : str or None
        What the label cannot be separated from.
    batch : ByBatch or None
        The error with each batch held out.
    n_groups : int or None
        The number of groups that were given.
    n_copies : int
        Samples, or groups, that copy another and were held out with it.
    totals_error : float or None
        The balanced error of sample totals alone, where they predict the label.
    label_copies : list of str
        Features that hold one value in each class.
    notes : list of Note
        What `adjustments()` and `cautions()` say.
    held_out : HeldOut
        Every prediction, by sample and fold.
    linear_held_out : HeldOut or None
        Those behind `linear_error`.
    splits : list of (train, test)
    fold_coordinates : list of arrays of shape (n_samples, n_axes)
        For widelda's classifiers, every sample on the axes of each fold of the first repeat.
    """

    @property
    def headline(self) -> str:
        return verdict.headline(self)

    @property
    def notes(self) -> list[Note]:
        return verdict.notes(self)

    def adjustments(self, advice: bool = True) -> list[str]:
        """What was done to keep other causes out of the result, with or without advice."""
        return verdict.adjustments(self, advice)

    def cautions(self, advice: bool = True) -> list[str]:
        """What else could explain the result, or limit it, with or without advice."""
        return verdict.cautions(self, advice)

    def summary(self) -> str:
        """The verdict in plain sentences."""
        return verdict.summary(self)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        headline, *lines = map(escape, self.summary().split("\n"))
        sentences = "".join(f"<p>{line}</p>" for line in lines)
        table = ""
        if self.confounded_with is None:
            table = self.per_class.to_html(float_format="{:.2f}".format)
        return f"<p><strong>{headline}</strong></p>{sentences}{table}"


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    batches: Any = None,
    covariates: Any = None,
    values: str | None = None,
    priors: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = UNSTATED_SEED,
    feature_names: Sequence[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Estimate a classifier's error on new samples, and test whether the classes differ at all.

    Parameters
    ----------
    model : scikit-learn classifier or pipeline
        It is cloned and fitted afresh in every fold.
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        An array with more axes, such as epochs × channels × times, goes to the model as it is.
    y : array of shape (n_samples,)
        Each sample's class. Here and below, a Series joins a frame by its index.
    groups : array of shape (n_samples,) or "none", default=None
        Each sample's subject. No fold splits a subject, the model's own folds included. None looks
        for repeated samples by their likeness, and "none" does not.
    batches : array of shape (n_samples,), default=None
        Each sample's batch. The error and the tests are adjusted for it, as is the fit of
        `WideLDA` and a tuned `PenalizedLDA`, and each batch is also held out in turn.
    covariates : frame, dict or array of shape (n_samples, n_covariates), default=None
        Numbers or categories, such as age and sex, to adjust for in the same way.
    values : str, default=None
        The kind of values, as in `analyze`. None infers it.
    priors : "equal", array of shape (n_classes,) or dict by class, default=None
        The classes' shares among the new samples that `error` is for. By default, those in `y`.
    cv : int, splitter, list of (train, test) or an earlier result, default=None
        By default up to ten stratified folds, repeated below 100 samples. Where your folds differ
        in their mix of classes, their training sets are trimmed to the same mix. An earlier
        result, or its `splits`, gives exactly its folds.
    n_jobs : int, default=None
        Processes that share the folds. It changes the time, never the result.
    random_state : int, default=0
    feature_names : sequence of str, default=None
        By default a frame's column names, or x0, x1, ...
    progress : callable, default=None
        Called with the number of folds done, and their total.

    Returns
    -------
    Evaluation

    See Also
    --------
    analyze : Evaluates widelda's own classifier, fits it, and writes a report.

    References
    ----------
    Li and Li (2019). Propensity score weighting for causal inference with multiple treatments.
    Annals of Applied Statistics 13.

    Examples
    --------
    >>> from widelda import WideLDA, datasets
    >>> result = evaluate(WideLDA(), *datasets.make_needle(60, 200, random_state=0), cv=3)
    >>> result.verdict, result.features["feature"].iloc[0]
    ('predictive', 'x199')
    """
    require_classifier(model, "evaluate")
    stated, cv = fold_arguments(cv)
    stated |= {"groups": groups, "batches": batches, "covariates": covariates, "values": values}
    stated |= {"priors": priors, "seed": stated_seed(random_state)}
    plan = with_folds(plan_study(_request(model, X, y, stated, feature_names)), cv)
    is_plain_matrix = not hasattr(X, "columns") and getattr(X, "ndim", 2) == 2
    inputs = plan.study.X.data if is_plain_matrix else X

    def as_inputs(assessed: Blocks) -> Any:
        return inputs if plan.thinned is None else in_form_of(inputs, assessed)

    return as_public(Evaluation, evaluate_plan(model, plan, as_inputs, n_jobs, progress))


def _request(
    model: Any, X: Any, y: Any, stated: dict[str, Any], feature_names: Sequence[str] | None
) -> PlanRequest:
    """Every column stays a feature and every sample is kept, as the user's pipeline expects."""
    if isinstance(X, dict) and not sparse.issparse(X):
        raise ValueError("evaluate takes one matrix. For several assays, use analyze or compare.")
    is_stack = getattr(X, "ndim", 2) > 2
    if is_stack and takes_studies(model):
        raise ValueError(
            f"X has the shape {X.shape}, and {type(model).__name__} needs samples × features. "
            "Pass X.reshape(len(X), -1), or a pipeline whose first steps make features."
        )
    if y is None:
        raise ValueError("evaluate requires y to be passed, but the target y is None.")
    columns = {name: stated[name] for name in ("groups", "batches", "covariates")}
    for name, given in ({"y": y} | columns).items():
        if isinstance(given, str) and not (given == NONE and name in ("groups", "batches")):
            raise ValueError(f"evaluate looks at no columns: pass {name} as its values.")
    numeric = as_numeric(X, feature_names)
    if numeric is X or is_stack:
        stated = stated | {"feature_names": feature_names}
    # Indicators for text are no counts, whatever stands beside them; nor are epochs or images.
    normalize = getattr(final_step(model), "normalize", None) if numeric is X else "none"
    if isinstance(normalize, str) and normalize != "auto":
        stated = stated | {"normalize": normalize}
    request = request_of(numeric, y, stated, keeps_columns=True)
    if missing := int((~request.dataset.is_labelled).sum()):
        raise ValueError(f"y contains NaN or None for {missing} samples; leave those out.")
    return request
