"""Put the report of a validation together as one page."""

from typing import Any

from widelda.evaluation.cohort import CohortFigures
from widelda.io.dataset import Dataset
from widelda.plots import cohort, performance
from widelda.report.pictures import picture
from widelda.report.rendering import render_page


def render(result: CohortFigures, dataset: Dataset, title: str | None, command: str | None) -> str:
    tested: Any = result  # it has what the plots read of an Evaluation
    drawings: dict[str, tuple] = {
        "confusion": ("True against predicted classes", performance.confusion, tested),
        "calibration": ("How often predictions were right", performance.calibration, tested),
    }
    if result.by_class["auc"].notna().any():
        drawings["roc"] = "ROC curves", performance.roc, tested
    if len(known := result.shift.known):
        drawings["typicality"] = "A histogram of typicality", cohort.typicality, known
    return render_page(
        "validation.html.jinja",
        title=title or next((f"Validation on {file.name}" for file in dataset.files), "Validation"),
        result=result,
        dataset=dataset,
        pictures={name: _picture(*drawing) for name, drawing in drawings.items()},
        command=command,
    )


def _picture(description: str, plot: Any, shown: Any) -> Any:
    return picture(description, lambda ax: plot(shown, ax=ax), height=3)
