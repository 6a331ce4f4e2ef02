"""`widelda validate`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widelda.cli.analyze import Out
from widelda.cli.options import AsJson, DataSource, reads_data
from widelda.cli.predict import Absent, ModelPath
from widelda.cli.terminal import say, say_json, say_table, tell
from widelda.storage.writing import check_folder

if TYPE_CHECKING:
    from widelda.workflows.validate import Validation

_MOST_COLUMNS = 5
_IN_JSON = (
    "error interval chance_error classes positive auc auc_interval calibration_slope "
    "calibration_slope_interval confusion notes warnings"
)


@reads_data
def validate(
    model_path: ModelPath,
    source: DataSource,
    batch: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The column of batches or sites, for results by batch."),
    ] = None,
    positive: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="The class that sensitivity and specificity refer to."),
    ] = None,
    absent: Absent = None,
    out: Out = Path("widelda-validation"),
    as_json: AsJson = False,
) -> None:
    """Test a saved model on another cohort whose classes are known.

    Prints the error, AUC, sensitivity, specificity, predictive values and calibration, each with
    its interval, and writes report.html and predictions.csv. Nothing is fitted again.

    \b
    Examples:
      widelda validate results/model.widelda cohort2.csv --positive cancer
      widelda validate results/model.widelda counts.tsv --samples sheet.csv --batch site
    """
    from widelda.workflows import validate as workflow
    from widelda.workflows.predict import as_classifier

    check_folder(out, workflow.FILES, [model_path, *source.paths])
    model = as_classifier(model_path)
    dataset = source.read(batch=batch, model=model)
    result = workflow.validate(
        model,
        dataset,
        groups="none" if source.group and dataset.groups is None else None,
        batches="none" if batch and dataset.batches is None else None,
        positive=positive,
        absent=absent,
    )
    words = ["widelda", "validate", str(model_path), *source.arguments()]
    for flag, value in {"--batch": batch, "--positive": positive, "--absent": absent}.items():
        words += [] if value is None else [flag, value]
    files = result.save(out, command=shlex.join(words))
    if as_json:
        say_json(_as_dict(result) | {"files": files})
    else:
        _say(result, files)


def _say(result: "Validation", files: list[Path]) -> None:
    tell("")
    say(result.headline, style="bold green" if result.beats_chance else "bold")
    say("\n".join(result.findings()))
    for headings, rows in filter(None, [result.class_table(), result.batch_table()]):
        say()  # wider tables wrap in a terminal, and the report has the rest
        say_table(headings[:_MOST_COLUMNS], [row[:_MOST_COLUMNS] for row in rows])
    say()
    for warning in result.warnings:
        say(f"WARNING: {warning}", style="bold red")
    say("\n".join([*result.notes, f"Wrote {' and '.join(map(str, files))}."]))


def _as_dict(result: "Validation") -> dict[str, Any]:
    from widelda.evaluation.roc import ClassRates

    found = {name: getattr(result, name) for name in _IN_JSON.split()}
    for name in *ClassRates._fields, "calibration_intercept":
        intervals = result.by_class[[f"{name}_low", f"{name}_high"]].to_numpy()
        found[name] = getattr(result, name)
        found[f"{name}_interval"] = intervals[result.shown_codes].squeeze()
    for name, table in {"by_class": result.by_class, "by_batch": result.by_batch}.items():
        found[name] = None if table is None else table.reset_index().to_dict("records")
    return {"n_samples": len(result.labels), **found, "shift": result.shift.as_dict()}
