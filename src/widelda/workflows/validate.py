"""Apply a fitted model to another cohort whose classes are known."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from widelda.evaluation.cohort import figures_by_batch, figures_by_class
from widelda.evaluation.cross_fitting import with_equal_priors
from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.performance import Performance
from widelda.evaluation.recalibration import calibration_slope
from widelda.evaluation.shift import Shift
from widelda.io.dataset import Dataset
from widelda.messages import listed
from widelda.planning.plan import StudyPlan
from widelda.study.study import recoded
from widelda.workflows.predict import Predictions, predict_dataset


def _of_positive(figure: str) -> property:
    def value(self: "ValidationResult") -> Any:
        values = self.by_class[figure].to_numpy()
        return values if self.positive is None else float(values[self.shown_codes[0]])

    return property(value)


@dataclass(frozen=True, eq=False, repr=False)
class ValidationResult(Performance):
    """`api.validation.Validation` documents the attributes.

    The shift in `predictions` is that of the tested samples alone.
    """

    plan: StudyPlan
    predictions: Predictions
    samples: pd.DataFrame
    by_class: pd.DataFrame
    by_batch: pd.DataFrame | None
    slope: Estimate

    sensitivity = _of_positive("sensitivity")
    specificity = _of_positive("specificity")
    positive_predictive_value = _of_positive("positive_predictive_value")
    negative_predictive_value = _of_positive("negative_predictive_value")
    calibration_intercept = _of_positive("calibration_intercept")

    @property
    def dataset(self) -> Dataset:
        return self.predictions.dataset

    @property
    def positive(self) -> Any:
        return self.plan.value("positive")

    @property
    def shown_codes(self) -> list[int]:
        """The positive class, or else all."""
        names = self.classes.tolist()
        return list(range(len(names))) if self.positive is None else [names.index(self.positive)]

    @property
    def typicality(self) -> np.ndarray:
        return self.predictions.shift.typicality

    @property
    def calibration_slope(self) -> float:
        return self.slope.value

    @property
    def calibration_slope_interval(self) -> tuple[float, float]:
        return self.slope.interval

    @property
    def confusion(self) -> np.ndarray:
        return self.held_out.confusion().astype(int)


def validate_plan(model: Any, plan: StudyPlan, absent: str | None) -> ValidationResult:
    dataset = plan.dataset
    predictions = predict_dataset(model, dataset, absent, force=True)
    if not (is_tested := predictions.is_tested).any():
        raise ValueError(
            f"No sample has one of the model's classes, {listed(predictions.classes)}. The labels "
            f"are {listed(dataset.class_counts or ())}. Spell them as in training."
        )
    samples = predictions.to_frame()
    samples.insert(1, "label", dataset.y)
    held_out, classes = tested_predictions(model, predictions, plan), predictions.classes
    typicality, by_batch = predictions.shift.typicality[is_tested], None
    if dataset.batches is not None:
        positive = plan.value("positive")
        code = None if positive is None else classes.tolist().index(positive)
        by_batch = figures_by_batch(held_out, dataset.batches[is_tested], typicality, code)
    return ValidationResult(
        held_out=held_out,
        classes=classes,
        priors=None,
        plan=plan,
        predictions=replace(predictions, shift=Shift(typicality)),
        samples=samples,
        by_class=figures_by_class(held_out, classes),
        by_batch=by_batch,
        slope=calibration_slope(held_out),
    )


def tested_predictions(model: Any, predictions: Predictions, plan: StudyPlan) -> HeldOut:
    """Of the samples that have both a label and a prediction. The scores are log odds."""
    rows, groups = np.flatnonzero(predictions.is_tested), plan.study.groups
    if groups is not None:
        groups = recoded(groups[predictions.is_tested[plan.rows]])
    found, called = predictions.probabilities[rows], predictions.predicted[rows]
    evenly = with_equal_priors(model, found)
    # Adding up the other classes keeps the order of probabilities that round to 1.
    own, others = np.log(np.maximum([found, found @ (1 - np.eye(found.shape[1]))], 1e-300))
    return HeldOut(
        labels=predictions.truth[rows],
        groups=groups,
        rows=np.arange(len(rows)),
        folds=np.zeros(len(rows), dtype=int),
        predicted=called,
        predicted_evenly=found.argmax(axis=1) if evenly is None else evenly,
        probabilities=found,
        scores=own - others,
    )
