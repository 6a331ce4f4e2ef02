"""The views and extrapolations of an analysis. Its verdict needs none of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from widelda.core.blocks import Blocks
from widelda.core.fold import Split
from widelda.evaluation.cross_fitting import CrossFitting
from widelda.evaluation.curve import is_curve, leading_stretches
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.overview import Overview
from widelda.evaluation.power_law import PowerLaw
from widelda.evaluation.subsample import Subsample
from widelda.evaluation.view import View, classifier_view
from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.pursuit.path import PenaltyPath
from widelda.planning.plan import StudyPlan
from widelda.tours import penalty_path
from widelda.workflows.analyze import AnalysisResult, as_the_model_calls, classifier_of
from widelda.workflows.forecast import forecast

_ROWS_TO_EXPLORE = 2000  # more points than this only overlap in a picture
_ROWS_TO_FORECAST = 20_000  # and more than this no longer change a forecast

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class OnPart(Generic[Result]):
    """A method's result on a `part` of the labelled samples; None if that held too few classes."""

    result: Result | None
    part: Subsample


@dataclass(frozen=True, eq=False)
class Exploration:
    """All that a report shows beyond the analysis itself. What it would not show is None.

    Attributes
    ----------
    prepared : Blocks
        Every sample's preprocessed values.
    overview : Overview
    view : View
    path : OnPart of PenaltyPath, or None
    forecast : OnPart of Forecast, or None
    power_law : PowerLaw or None
    stretches : list of (first, last, share), or None
        The leading ones, where the features trace a curve.
    """

    prepared: Blocks
    overview: Overview
    view: View
    path: OnPart[PenaltyPath] | None
    forecast: OnPart[Forecast] | None
    power_law: PowerLaw | None
    stretches: list[tuple[int, int, float]] | None


def explore(
    analysis: AnalysisResult,
    view: View,
    power_law: Callable[[], PowerLaw],
    forecast: Callable[[], OnPart[Forecast]],
    path: Callable[[], OnPart[PenaltyPath]],
) -> Exploration:
    """The last four are from this module, and the caller may have them already."""
    plan, model, is_finding = analysis.plan, analysis.model, analysis.evaluation.is_finding
    prepared, stretches = prepared_values(plan), None
    if is_finding and is_curve(prepared, model):
        stretches = leading_stretches(model.feature_importances_)
    # The penalty path is not adjusted, so without a finding it could only show a batch's effect.
    shows_path = is_finding or plan.study.confounders is None
    return Exploration(
        prepared,
        Overview.of(prepared, plan.is_control),
        view,
        path() if shows_path else None,
        forecast() if is_finding else None,
        power_law() if is_finding else None,
        stretches,
    )


def prepared_values(plan: StudyPlan) -> Blocks:
    """All features, and not the model's choice: held-out points must not know their labels."""
    return plan.prepared.apply(plan.all_values)


def view_of(analysis: AnalysisResult) -> View:
    plan, axes = analysis.plan, analysis.discriminant_coordinates
    part = _part(plan, _ROWS_TO_EXPLORE)
    return classifier_view(axes, analysis.evaluation, prepared_values(plan), plan.rows, part)


def with_coordinates(predictions: pd.DataFrame, view: View) -> pd.DataFrame:
    """The contents of samples.csv."""
    columns: dict[str, np.ndarray] = {}
    for prefix, points in [("axis", view.coordinates), ("held_out", view.held_out)]:
        columns |= {f"{prefix}_{k}": axis for k, axis in enumerate(points.T[:2], 1)}
    return predictions.assign(**columns)


def path_of(plan: StudyPlan) -> OnPart[PenaltyPath]:
    n_axes = min(2, plan.study.X.shape[1])
    return _on_part(plan, penalty_path, _ROWS_TO_EXPLORE, n_components=n_axes)


def forecast_of(plan: StudyPlan) -> OnPart[Forecast]:
    return _on_part(plan, forecast, _ROWS_TO_FORECAST)


def power_law_of(analysis: AnalysisResult, n_jobs: int | None) -> PowerLaw:
    plan = analysis.plan
    fitting = CrossFitting.of(classifier_of(plan), plan)

    def held_out_of(splits: list[Split]) -> HeldOut:
        return as_the_model_calls(fitting.held_out(fitting.run(splits, n_jobs)), plan)

    return PowerLaw.of(analysis.evaluation, held_out_of, np.random.default_rng(fitting.seed))


def _part(plan: StudyPlan, most_rows: int) -> Subsample:
    return Subsample.draw(plan.study.X.shape, most_rows, plan.value("seed"))


def _on_part(plan: StudyPlan, method: Callable, most_rows: int, **options: Any) -> OnPart:
    study, part = plan.prepared.study, _part(plan, most_rows)
    y = study.y[part.rows]
    groups = None if study.groups is None else study.groups[part.rows]
    units = part.rows if groups is None else groups
    if sum(len(set(units[y == name])) > 1 for name in np.unique(y)) < 2:
        return OnPart(None, part)
    seed = plan.value("seed")
    return OnPart(method(part.of(study.X), y, groups=groups, random_state=seed, **options), part)
