"""The page of a validation."""

from typing import Any

from widelda.plots import cohort, performance
from widelda.report import validation
from widelda.report.pictures import picture
from widelda.report.predictions import about_shift
from widelda.report.rendering import render_page
from widelda.workflows.validate import ValidationResult


def validation_page(result: ValidationResult, title: str | None, command: str | None) -> str:
    dataset, shift = result.dataset, result.predictions.shift
    drawings: dict[str, tuple] = {
        "confusion": ("True against predicted classes", performance.confusion, result),
        "calibration": ("How often predictions were right", performance.calibration, result),
    }
    if result.by_class["auc"].notna().any():
        drawings["roc"] = "ROC curves", performance.roc, result
    if len(known := shift.known):
        drawings["typicality"] = "A histogram of typicality", cohort.typicality, known
    return render_page(
        "validation.html.jinja",
        result.plan,
        title=title or next((f"Validation on {file.name}" for file in dataset.files), "Validation"),
        result=result,
        words=validation,
        about_shift=about_shift(shift) if len(known) else "",
        dataset=dataset,
        pictures={name: _picture(*drawing) for name, drawing in drawings.items()},
        command=command,
    )


def _picture(description: str, plot: Any, shown: Any) -> Any:
    return picture(description, lambda ax: plot(shown, ax=ax), height=3)
