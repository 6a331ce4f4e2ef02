"""`validate`: a fitted model on another cohort whose classes are known."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from widelda.api.reported import Reported, as_public
from widelda.io.dataset import Dataset
from widelda.planning.making import plan_cohort
from widelda.report import validation as words
from widelda.storage.own_files import VALIDATION_FILES
from widelda.storage.writing import csv_text
from widelda.workflows.predict import as_classifier
from widelda.workflows.requests import request_of
from widelda.workflows.validate import ValidationResult, validate_plan


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Reported, ValidationResult):
    """The result of `validate`. Intervals are 95%, and a figure of no samples is NaN.

    Attributes
    ----------
    error, chance_error : float
        The share of wrong predictions, and that of always naming the cohort's commonest class.
    interval : tuple of (low, high)
        That of `error`.
    classes : array of shape (n_classes,)
        The model's.
    positive : class or None
        None only with more than two classes, if none was named.
    auc : array of shape (n_classes,)
        Each class against the rest.
    auc_interval : array of shape (n_classes, 2)
        DeLong's.
    sensitivity, specificity, positive_predictive_value, negative_predictive_value : float
        Of `positive`; without one, arrays of shape (n_classes,). Predictive values are for the
        classes' shares in this cohort.
    calibration_slope : float
        1 is ideal, and less means that the probabilities are too extreme.
    calibration_slope_interval : tuple of (low, high)
    calibration_intercept : float, or array as `sensitivity`
        With the slope held at 1. Below 0, the class's probabilities are too high.
    by_class : DataFrame
        A row a class: each figure above, with its interval in `<figure>_low` and `<figure>_high`.
    by_batch : DataFrame or None
        The same by batch, with the error and the share of samples whose typicality is below 0.05.
    confusion : array of shape (n_classes, n_classes)
        True × predicted class.
    typicality : array of shape (n_tested,)
        NaN if the model has none.
    samples : DataFrame
        The contents of predictions.csv.
    dataset : Dataset
    notes, warnings : lists of str
    """

    _FILES = VALIDATION_FILES

    @property
    def headline(self) -> str:
        return words.headline(self)

    @property
    def notes(self) -> list[str]:
        return words.notes(self)

    @property
    def warnings(self) -> list[str]:
        return words.warnings(self)

    def summary(self) -> str:
        """The result in plain sentences."""
        return words.summary(self)

    def _page(self, title: str | None, command: str | None) -> str:
        from widelda.report.validation_page import validation_page  # which loads Matplotlib

        return validation_page(self, title, command)

    def _other_files(self, folder: Path) -> dict[str, bytes]:
        if (folder / "model.widelda").exists() and (folder / VALIDATION_FILES[0]).exists():
            raise ValueError(
                f"{folder} holds an analysis, whose report would be lost. Choose another --out."
            )
        return {VALIDATION_FILES[1]: csv_text(self.samples).encode()}


def validate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    batches: Any = None,
    positive: Any = None,
    absent: str | None = None,
) -> Validation:
    """Find out how well a fitted model does on samples that had no part in its training.

    Nothing is fitted again. Samples that `predict` would withhold are counted like any other, as
    leaving them out would flatter the model.

    Parameters
    ----------
    model : fitted classifier, or the path of a model file
    X : data frame, Dataset, array, sparse matrix, or dict of these by assay
        Samples × features, matched to the model's as in `predict`.
    y : array of shape (n_samples,), default=None
        Each sample's class; by default the dataset's. Here and below, a Series joins a frame by
        its index, and a str names a column.
    groups : array of shape (n_samples,) or "none", default=None
        Each sample's subject. Repeated samples widen the intervals. None looks for them as
        `analyze` does.
    batches : array of shape (n_samples,) or "none", default=None
        Each sample's batch or site, for results by batch. None looks for such a column.
    positive : class, default=None
        The class that sensitivity and specificity refer to. By default the model's own, or else
        as in `analyze`.
    absent : "zero" or "missing", default=None
        As in `predict`.

    Returns
    -------
    Validation

    See Also
    --------
    evaluate : Cross-validation within one study.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated
    receiver operating characteristic curves. Biometrics 44.

    Cox (1958). Two further applications of a model for binary regression. Biometrika 45.

    Examples
    --------
    >>> from widelda import WideLDA
    >>> from widelda.datasets import make_needle
    >>> model = WideLDA().fit(*make_needle(60, 200, random_state=0))
    >>> result = validate(model, *make_needle(200, 200, random_state=1))
    >>> result.interval[1] < 0.1, result.sensitivity > 0.9
    (True, True)
    """
    model = as_classifier(model)
    if y is None and not isinstance(X, Dataset | dict):
        raise ValueError("validate needs y, each sample's class. Without classes, use predict.")
    request = request_of(X, y, {"groups": groups, "batches": batches, "positive": positive}, model)
    return as_public(Validation, validate_plan(model, plan_cohort(request, model), absent))
