"""`compare`: several models on the same folds, and which differences are clear."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from widelda.api.arguments import UNSTATED_SEED, fold_arguments, planned, stated_seed
from widelda.api.reported import Reported, as_public
from widelda.evaluation.comparison import ComparisonResult
from widelda.report import comparison as words
from widelda.storage.own_files import COMPARISON_FILES
from widelda.storage.writing import csv_text
from widelda.workflows.compare import compare_plan, plan_comparison
from widelda.workflows.working import working


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Reported, ComparisonResult):
    """The result of `compare`.

    Attributes
    ----------
    table : DataFrame
        A row a model, indexed by name: `error`, `auc` (the mean over the classes), and `difference`
        and `auc_difference` from the first row. All but `auc` have their 95% intervals in columns
        that end in `_low` and `_high`.
    headline : str
    added : Difference or None
        With covariates, the error and AUC of "both" less those of "covariates alone".
    chance_error : float
    confounded_with : str or None
        What the label cannot be separated from.
    models, assays, covariates : lists of str
        What was compared.
    classes : array of shape (n_classes,)
    labels : array of shape (n_samples,)
        Each labelled sample's position in `classes`.
    held_out : dict of str to HeldOut
        Each row's predictions, by sample and fold.
    splits : list of (train, test)
        The folds, as positions among the labelled samples.
    dataset : Dataset
    estimators : dict of str to classifier
        The models, unfitted.
    """

    _FILES = COMPARISON_FILES

    @property
    def headline(self) -> str:
        return words.headline(self)

    def summary(self) -> str:
        """The table, and which differences are clear, in plain sentences."""
        return words.summary(self)

    def _page(self, title: str | None, command: str | None) -> str:
        from widelda.report.comparison_page import comparison_page  # which loads Matplotlib

        return comparison_page(self, title, command)

    def _other_files(self, folder: Path) -> dict[str, bytes]:
        table = self.table
        if self.confounded_with is not None:  # no figure may be quoted
            table = table.map(lambda _: None)
        return {COMPARISON_FILES[1]: csv_text(table.reset_index()).encode()}


def compare(
    X: Any,
    y: Any = None,
    models: Any = None,
    *,
    groups: Any = None,
    batches: Any = None,
    covariates: Any = None,
    values: Any = None,
    normalize: str | None = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = UNSTATED_SEED,
    progress: Callable[[str], None] | None = None,
) -> Comparison:
    """Run models on the same folds, and give each difference from the first with its interval.

    Parameters
    ----------
    X : Dataset, array, sparse matrix or data frame, or a dict of name to any of these
        Samples × features. A dict holds several assays, and adds a row for each alone.
    y : array of shape (n_samples,), default=None
        Each sample's class. Here and below, a Series joins a frame by its index, and a str names
        a column.
    models : list, or dict by name, of classifiers or str, default=None
        By default "widelda", "PLS-DA", "elastic net" and "random forest", which get the same
        preprocessing and are tuned in each fold. Your own classifiers get the values as they are.
    groups, batches : arrays of shape (n_samples,) or "none", default=None
        As in `analyze`. No fold splits a subject, and every figure is adjusted for the batches.
    covariates : frame, dict or array of shape (n_samples, n_covariates), default=None
        Numbers or categories, such as age and sex. They add the rows "covariates alone" and
        "both". Unlike in `analyze`, they are predictors here, and nothing is adjusted for them.
    values, normalize : str, default=None
        As in `analyze`.
    cv : int, splitter, list of (train, test) or an earlier result, default=None
        As in `evaluate`.
    n_jobs : int, default=None
        Processes that share the folds. It changes the time, never the result.
    random_state : int, default=0
    progress : callable, default=None
        Called with a few words as each fold ends.

    Returns
    -------
    Comparison

    See Also
    --------
    evaluate : One model, with a permutation test and a table of features.

    References
    ----------
    Tibshirani and Efron (2002). Pre-validation and inference in microarrays. Statistical
    Applications in Genetics and Molecular Biology 1.

    Examples
    --------
    >>> from widelda.datasets import make_needle
    >>> result = compare(*make_needle(60, 1000, random_state=0), ["widelda", "PLS-DA"], cv=5)
    >>> result.headline
    "'PLS-DA' is clearly worse than widelda."
    """
    stated, cv = fold_arguments(cv)
    stated |= {"groups": groups, "batches": batches, "covariates": covariates, "values": values}
    stated |= {"normalize": normalize, "seed": stated_seed(random_state)}
    with working(n_jobs):
        plan = planned(X, y, stated, partial(plan_comparison, cv=cv))
        return as_public(
            Comparison, compare_plan(plan, models, n_jobs, progress or (lambda _: None))
        )
