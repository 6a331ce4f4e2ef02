"""Apply a fitted model to another cohort whose classes are known."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widelda.evaluation.cohort import CohortFigures
from widelda.evaluation.shift import Shift
from widelda.io.dataset import Dataset
from widelda.io.in_memory import as_dataset
from widelda.messages import counted, listed, quoted
from widelda.storage.own_files import check_results
from widelda.storage.writing import PathLike, atomic_file, publishing, write_csv
from widelda.study.inputs import is_none
from widelda.workflows.annotations import with_design
from widelda.workflows.positive_class import positive_class
from widelda.workflows.predict import as_classifier, predict_dataset

FILES = ("report.html", "predictions.csv")


@dataclass(frozen=True, eq=False, repr=False)
class Validation(CohortFigures):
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

    dataset: Dataset
    samples: pd.DataFrame

    def to_html(self, *, title: str | None = None, command: str | None = None) -> str:
        """The report as one self-contained page.

        `title` is by default the data file's name, and `command` is quoted as the way to repeat it.
        """
        from widelda.report.validation import render

        return render(self, self.dataset, title, command)

    def report(self, path: PathLike, **wording: str | None) -> Path:
        """Write the report, and return its path. The keywords are those of `to_html`."""
        with atomic_file(path, self.dataset.files) as temporary:
            temporary.write_text(self.to_html(**wording), encoding="utf-8", newline="")
        return Path(path)

    def save(self, folder: PathLike, **wording: str | None) -> list[Path]:
        """Write report.html and predictions.csv, both or neither, and return their paths."""
        if Path(folder, "model.widelda").exists() and Path(folder, FILES[0]).exists():
            raise ValueError(
                f"{folder} holds an analysis, whose report would be lost. Choose another --out."
            )
        check_results(folder, FILES, self.dataset.files)
        with publishing(folder, self.dataset.files) as staged:
            self.report(staged / FILES[0], **wording)
            write_csv(self.samples, staged / FILES[1])
        return [Path(folder, name) for name in FILES]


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
        Each sample's subject. Repeated samples widen the intervals. None looks for such a column.
    batches : array of shape (n_samples,) or "none", default=None
        Each sample's batch or site, for results by batch. None looks for such a column.
    positive : class, default=None
        The class that sensitivity and specificity refer to. By default the model's own, or else
        the second of two.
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
    positive = getattr(model, "positive_", None) if positive is None else positive
    positive = positive_class(positive, np.asarray(model.classes_))
    if y is None and not isinstance(X, Dataset | dict):
        raise ValueError("validate needs y, each sample's class. Without classes, use predict.")
    dataset = as_dataset(X, y, groups=groups, batches=batches, model=model)
    if not dataset.is_labelled.any():
        dataset.labelled()  # raises, and says how to name the labels
    # The model, and not a label such as "blank", says which classes count.
    dataset = replace(dataset, has_chosen_classes=True)
    dataset, _ = with_design(dataset, not is_none(groups), not is_none(batches))
    result = predict_dataset(model, dataset, absent, force=True)
    if not (tested := result.is_tested).any():
        raise ValueError(
            f"No sample has one of the model's classes, {listed(result.classes)}. The labels are "
            f"{listed(dataset.class_counts or ())}. Spell them as in training."
        )
    names = None
    if dataset.batches is not None:
        names = np.where(pd.isna(dataset.batches), "(none)", dataset.batches)[tested]
    samples = result.to_frame()
    samples.insert(1, "label", dataset.y)
    result = replace(result, shift=Shift(result.shift.typicality[tested]))
    return Validation(
        result.held_out(),
        result.classes,
        positive,
        names,
        result.shift,
        [*_about_design(dataset), *result.remarks()],
        result.warnings(),
        result.dataset,
        samples,
    )


def _about_design(dataset: Dataset) -> list[str]:
    columns = {"subjects": dataset.group_name, "batches": dataset.batch_name}
    notes = [f"The {what} are from {quoted(name)}." for what, name in columns.items() if name]
    if unlabelled := int((~dataset.is_labelled).sum()):
        notes.append(f"The figures leave out {counted(unlabelled, 'unlabelled sample')}.")
    return notes
