"""The main job: evaluate the self-tuning classifier on a plan, and fit it to all samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from widelda.estimators.flexible_lda import FlexibleLDA
from widelda.estimators.wide_lda import WideLDA
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.result import EvaluationResult
from widelda.evaluation.suspects import Suspects
from widelda.evaluation.threshold import OperatingPoint, Target, at_threshold
from widelda.io.dataset import Dataset
from widelda.planning.plan import StudyPlan
from widelda.workflows.evaluate import evaluate_plan
from widelda.workflows.progress import fold_progress
from widelda.workflows.tables import (
    Classifier,
    assay_shares,
    feature_table,
    features_to_name,
    linear_rule,
    sample_table,
    used_features,
)

_MOST_TOP_FEATURES = 20


@dataclass(frozen=True, eq=False, repr=False)
class AnalysisResult:
    """`api.analysis.Analysis` documents most of the attributes.

    Attributes
    ----------
    discriminant_coordinates : array, samples × axes
    predictions : DataFrame
        samples.csv without its coordinates.
    candidates : DataFrame
        The rows of `features` that may be named, with whether there is evidence for each.
    expected_suspects : float
        How many samples as suspect there would be, on average, if every label were right.
    """

    plan: StudyPlan
    evaluation: EvaluationResult
    model: Classifier
    operating_point: OperatingPoint | None
    probabilities: np.ndarray
    discriminant_coordinates: np.ndarray
    features: pd.DataFrame
    predictions: pd.DataFrame
    candidates: pd.DataFrame
    expected_suspects: float
    assay_shares: dict[str, float] | None

    @property
    def dataset(self) -> Dataset:
        return self.plan.dataset

    @property
    def verdict(self) -> str:
        return self.evaluation.verdict

    @property
    def positive(self) -> object:
        return self.plan.value("positive")

    @property
    def linear_rule(self) -> WideLDA | None:
        return linear_rule(self.model)

    @property
    def is_signature(self) -> bool:
        return "max_features" in self.plan.decisions

    @property
    def size_curve(self) -> pd.DataFrame | None:
        curve = self.model.size_curve_ if isinstance(self.model, WideLDA) else None
        return None if curve is None else pd.DataFrame(curve)

    @property
    def n_used_features(self) -> int:
        return len(used_features(self.model))

    @property
    def top_features(self) -> list[str]:
        table = self.candidates
        return table["feature"][table["has_evidence"]].head(_MOST_TOP_FEATURES).tolist()

    def leading_features(self, most: int) -> pd.DataFrame:
        """The features to show: a signature's own, those with evidence, or else the best leads."""
        table = self.candidates
        if table["has_evidence"].any() and not self.is_signature:
            table = table[table["has_evidence"]]
        return table.head(most)

    @property
    def unlabelled(self) -> pd.DataFrame:
        """The predictions for samples that have no label and are no controls."""
        return self.predictions[~self.dataset.is_labelled & ~self.plan.is_control]

    @property
    def suspects(self) -> pd.DataFrame:
        table = self.predictions
        return table[table["suspect"]].sort_values("label_probability", kind="stable")


def analyze_plan(
    plan: StudyPlan, n_jobs: int | None, stage: Callable[[str], None]
) -> AnalysisResult:
    model, dataset = classifier_of(plan), plan.dataset
    stage("Cross-validating")
    evaluation = evaluate_plan(model, plan, None, n_jobs, fold_progress(stage, further_fits=1))
    evaluation = replace(evaluation, held_out=as_the_model_calls(evaluation.held_out, plan))
    if evaluation.linear_held_out is not None:
        linear = as_the_model_calls(evaluation.linear_held_out, plan)
        evaluation = replace(evaluation, linear_held_out=linear)

    stage("Fitting the final model")
    model.fit_study(plan.study, final=True)
    if plan.value("model") == "auto":
        model = linear_rule(model) or model
    probabilities = model.predict_proba(plan.all_values)
    coordinates, point = model.transform(plan.all_values), None
    if "positive" in plan.decisions:
        point = OperatingPoint.of(evaluation, plan.value("positive"), _wanted_rate(plan))
        model.set_threshold(point.positive, point.threshold)
    if dataset.names_features or dataset.files:
        model.name_features(dataset.feature_names, are_positions=not dataset.names_features)

    suspects = Suspects.of(evaluation.probabilities, evaluation.labels)
    features = feature_table(evaluation, model)
    return AnalysisResult(
        plan=plan,
        evaluation=evaluation,
        model=model,
        operating_point=point,
        probabilities=probabilities,
        discriminant_coordinates=coordinates,
        features=features,
        predictions=sample_table(evaluation, model, probabilities, suspects.mask),
        candidates=features_to_name(features, evaluation, model),
        expected_suspects=suspects.expected,
        assay_shares=assay_shares(dataset, model),
    )


def classifier_of(plan: StudyPlan) -> Classifier:
    """The model that the plan calls for, not yet fitted."""
    shared = {name: plan.value(name) for name in ("normalize", "priors")}
    if (kind := plan.value("model")) == "linear":
        limit = plan.value("max_features")
        return WideLDA(max_features=limit, random_state=plan.value("seed"), **shared)
    return FlexibleLDA(prefer_linear=kind == "auto", random_state=plan.value("seed"), **shared)


def as_the_model_calls(held_out: HeldOut, plan: StudyPlan) -> HeldOut:
    """The predictions at the threshold, if the saved model is to have one."""
    if (wanted := _wanted_rate(plan)) is None:
        return held_out
    return at_threshold(held_out, plan.study.classes.tolist().index(plan.value("positive")), wanted)


def _wanted_rate(plan: StudyPlan) -> Target | None:
    rates = (rate for rate in ("sensitivity", "specificity") if rate in plan.decisions)
    return next((Target(rate, plan.value(rate)) for rate in rates), None)
