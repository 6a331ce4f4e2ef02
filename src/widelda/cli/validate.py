"""`widelda validate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from widelda.cli.options import AsJson, DataSource, Out, Positive, reads_data, stated
from widelda.cli.planning import read
from widelda.cli.predict import Absent, ModelPath
from widelda.cli.terminal import say, say_json, say_table, tell
from widelda.storage.own_files import VALIDATION_FILES
from widelda.storage.writing import check_folder

if TYPE_CHECKING:
    from widelda.api.validation import Validation

_MOST_COLUMNS = 5


@reads_data
def validate(
    model_path: ModelPath,
    source: DataSource,
    batch: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The column of batches or sites, for results by batch."),
    ] = None,
    positive: Positive = None,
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
    from widelda.api.reported import as_public
    from widelda.api.validation import Validation
    from widelda.planning.making import plan_cohort
    from widelda.report.records import of_validation
    from widelda.report.repeat import command
    from widelda.workflows.predict import as_classifier
    from widelda.workflows.validate import validate_plan

    check_folder(out, VALIDATION_FILES, [model_path, *source.paths])
    model = as_classifier(model_path)
    request = read(source.options() | stated(batches=batch, positive=positive), model)
    plan = plan_cohort(request, model)
    result = as_public(Validation, validate_plan(model, plan, absent))
    others = [] if absent is None else ["--absent", absent]
    files = result.save(out, command=command(plan, ["validate", str(model_path)], others))
    if as_json:
        say_json(of_validation(result, files))
    else:
        _say(result, files)


def _say(result: "Validation", files: list[Path]) -> None:
    from widelda.report import validation as words

    tell("")
    say(result.headline, style="bold green" if words.tone(result) == "good" else "bold")
    say("\n".join(words.findings(result)))
    for headings, rows in filter(None, [words.class_table(result), words.batch_table(result)]):
        say()  # wider tables wrap in a terminal, and the report has the rest
        say_table(headings[:_MOST_COLUMNS], [row[:_MOST_COLUMNS] for row in rows])
    say()
    for warning in result.warnings:
        say(f"WARNING: {warning}", style="bold red")
    say("\n".join([*result.notes, f"Wrote {' and '.join(map(str, files))}."]))
