"""Each job's results as one JSON object, put together from the same parts."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from widelda.core.blocks import Blocks
from widelda.evaluation.comparison import ComparisonResult
from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.roc import ClassRates
from widelda.evaluation.shift import Shift
from widelda.io.cells.numbers import as_texts
from widelda.io.dataset import Dataset
from widelda.methods.projection.forecast_result import Forecast
from widelda.planning.plan import StudyPlan
from widelda.report import analysis, comparison, predictions, validation, verdict
from widelda.report.methods import methods_paragraph
from widelda.workflows.analyze import AnalysisResult
from widelda.workflows.explore import Exploration
from widelda.workflows.predict import Predictions
from widelda.workflows.project import ProjectedSamples
from widelda.workflows.validate import ValidationResult

Record = dict[str, Any]

_PERFORMANCE = "error interval balanced_error balanced_interval chance_error auc auc_interval"


def as_json(record: Record) -> str:
    """Strict JSON: NumPy values and tables become plain, and NaN and infinity null."""
    return json.dumps(_plain(record), indent=2, allow_nan=False)


def of_reading(dataset: Dataset, plan: StudyPlan | None) -> Record:
    return _of_study(dataset, plan) | {
        "n_unlabelled": (~dataset.is_labelled).sum(),
        "sum": dataset.total,
        "first_value": Blocks(dataset.X[:1, :1]).dense()[0, 0],
        "first_sample": dataset.sample_names[0],
        "first_feature": dataset.feature_names[0],
        "annotations": list(dataset.annotations),
        "feature_annotations": list(dataset.feature_annotations),
        **_attributes(dataset, "n_missing label layout ignored notes"),
    }


def of_analysis(
    result: AnalysisResult, explored: Exploration, forecast: Forecast | None, files: list[Path]
) -> Record:
    evaluation, point = result.evaluation, result.operating_point
    record = _of_study(result.dataset, result.plan)
    record |= _attributes(
        evaluation, f"{_PERFORMANCE} p_value verdict confounded_with paired_order"
    )
    if len(evaluation.classes) == 2:  # they have one AUC; more have one each, in their order
        record |= {"auc": evaluation.auc[0], "auc_interval": evaluation.auc_interval[0]}
    record |= {"positive": None, "threshold": None}
    if point is not None:
        record |= _attributes(point, "positive threshold") | _with_intervals(point.rates._asdict())
    linear, law = evaluation.linear_error, explored.power_law
    return record | {
        "n_unlabelled": len(result.unlabelled),
        "n_controls": result.plan.is_control.sum(),
        "rule": {
            "is_linear": result.linear_rule is not None,
            "shares": getattr(result.model, "rule_weights_", {"linear": 1.0}),
            "linear_error": None if linear is None else linear.value,
            "description": analysis.about_rule(result) or "The rule is linear.",
            "n_features": result.n_used_features,
        },
        **_attributes(result, "size_curve top_features assay_shares"),
        "learning_curve": None if law is None else law.at().to_frame(),
        "preprocessing": result.model.preprocessing_,
        "cautions": [*result.plan.notices, *verdict.cautions(evaluation)],
        "adjustments": verdict.adjustments(evaluation),
        "batch": None if evaluation.batch is None else vars(evaluation.batch),
        "suspect_samples": result.suspects["sample"],
        "forecast": None
        if forecast is None
        else _attributes(forecast, "best_dimension best_error"),
        "methods": methods_paragraph(result),
        "summary": analysis.summary(result),
        "files": files,
    }


def of_comparison(result: ComparisonResult, files: list[Path]) -> Record:
    added = result.added
    return _of_study(result.dataset, result.plan) | {
        "n_samples": len(result.labels),
        "headline": comparison.headline(result),
        **_attributes(result, "table chance_error confounded_with"),
        "added": None if added is None else _attributes(added, "error auc verdict"),
        "cautions": comparison.cautions(result),
        "adjustments": comparison.adjustments(result),
        "summary": comparison.summary(result),
        "files": files,
    }


def of_validation(result: ValidationResult, files: list[Path]) -> Record:
    record = _of_study(result.dataset, result.plan) | _attributes(result, _PERFORMANCE)
    for name in *ClassRates._fields, "calibration_intercept":
        intervals = result.by_class[[f"{name}_low", f"{name}_high"]].to_numpy()
        record[name] = getattr(result, name)
        record[f"{name}_interval"] = intervals[result.shown_codes].squeeze()
    return record | {
        "n_samples": len(result.labels),
        **_attributes(result, "classes positive confusion by_class by_batch"),
        **_with_intervals({"calibration_slope": result.slope}),
        "notes": validation.notes(result),
        "warnings": validation.warnings(result),
        "shift": _of_shift(result.predictions.shift),
        "files": files,
    }


def of_predictions(result: Predictions, tested: HeldOut | None) -> Record:
    error, interval = (None, None) if tested is None else tested.error()
    return {
        "warning": " ".join(predictions.warnings(result)) or None,
        "n_samples": len(result.predicted),
        "n_withheld": (result.predicted < 0).sum(),
        "n_labelled": result.is_tested.sum(),
        "error": error,
        "interval": interval,
        "classes": as_texts(result.classes),
        "samples": result.dataset.sample_names,
        "predicted": [text or None for text in as_texts(result.predicted_names)],
        **_attributes(result, "probabilities reasons"),
        "typicality": result.shift.typicality,
        "shift": _of_shift(result.shift),
        "notes": [*result.dataset.notes, *predictions.remarks(result)],
    }


def of_forecast(result: Forecast, plan: StudyPlan, target: float | None) -> Record:
    names = "n_samples rule dimensions error low high best_dimension best_error chance_error method"
    record = _of_study(plan.dataset, plan) | _attributes(result, f"{names} formula measured")
    record |= dict.fromkeys(
        ["minimum_dimension", "samples_needed", "samples_needed_interval", "learning_curve"]
    )
    if target is not None:
        record["minimum_dimension"] = result.minimum_dimension(target)
    if result.separation is not None:
        curve = result.learning_curve()
        record["learning_curve"] = {"label": curve.label, **vars(curve)}
    if result.separation is not None and target is not None:
        record["samples_needed"] = result.samples_needed(target)
        record["samples_needed_interval"] = result.samples_needed_interval(target)
    return record | {"target_error": target, "summary": result.summary(target)}


def of_projection(
    found: ProjectedSamples, dataset: Dataset, plan: StudyPlan | None, files: list[Path]
) -> Record:
    view = found.view
    return _of_study(dataset, plan) | {
        "index": view.index,
        "index_value": view.index_,
        "shrinkage": view.shrinkage_,
        "dimensions": view.n_components_,
        **_attributes(found, "training_separation held_out_separation"),
        "top_features": dataset.feature_names[found.top_features],
        "files": files,
    }


def _of_study(dataset: Dataset, plan: StudyPlan | None) -> Record:
    decisions = None
    if plan is not None:
        decisions = {topic: asdict(each) for topic, each in plan.decisions.items()}
    n, p = dataset.X.shape
    return {"n_samples": n, "n_features": p, "classes": dataset.class_counts, "plan": decisions}


def _of_shift(shift: Shift) -> Record | None:
    if not len(shift.known):
        return None
    return {"is_shifted": shift.is_clear, **_attributes(shift, "share_unusual median_typicality")}


def _attributes(result: Any, names: str) -> Record:
    return {name: getattr(result, name) for name in names.split()}


def _with_intervals(estimates: dict[str, Estimate]) -> Record:
    values = {name: each.value for name, each in estimates.items()}
    return values | {f"{name}_interval": each.interval for name, each in estimates.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Estimate):
        value = value._asdict()
    elif isinstance(value, pd.DataFrame):
        value = value.reset_index(drop=value.index.name is None).to_dict("records")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
