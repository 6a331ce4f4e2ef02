"""`widelda forecast`."""

from typing import TYPE_CHECKING, Annotated

import typer

from widelda.cli.options import AsJson, DataSource, Values, kinds_of_values, reads_data, stated
from widelda.cli.planning import read
from widelda.cli.terminal import progress, say, say_json, say_table, tell

if TYPE_CHECKING:
    from widelda.methods.projection.forecast_result import Forecast


@reads_data
def forecast(
    source: DataSource,
    target_error: Annotated[
        float | None,
        typer.Option(metavar="E", help="Find the smallest size with this error, such as 0.05."),
    ] = None,
    dimensions: Annotated[
        str | None, typer.Option(metavar="D,D,...", help="Forecast at these sizes only.")
    ] = None,
    rule: Annotated[
        str,
        typer.Option(metavar="lda|qda", help="qda also sees classes that differ in spread."),
    ] = "lda",
    values: Values = None,
    as_json: AsJson = False,
) -> None:
    """Forecast how far the features can be compressed, and whether more samples would help.

    The errors are those of LDA or QDA after one random projection, preprocessed as in analyze.

    \b
    Examples:
      widelda forecast table.csv --label diagnosis
      widelda forecast counts.tsv --samples sheet.csv --label condition --target-error 0.1
      widelda forecast table.csv --label diagnosis --dimensions 10,50,500 --json
      widelda forecast table.csv --label diagnosis --rule qda
    """
    from widelda.planning.making import plan_study
    from widelda.theory.known_statistics import check_target
    from widelda.workflows.forecast import forecast_plan

    if target_error is not None:
        check_target(target_error)
    sizes = None if dimensions is None else _sizes(dimensions)
    request = read(source.options() | stated(values=kinds_of_values(values)))
    with progress("Forecasting"):
        plan = plan_study(request)
        result = forecast_plan(plan, sizes, rule)
    tell(f"Preprocessing: {plan.prepared.steps.describe() or 'none'}.")
    if as_json:
        from widelda.report.records import of_forecast

        say_json(of_forecast(result, plan, target_error))
    else:
        _say(result, target_error)


def _sizes(text: str) -> list[int]:
    words = text.split(",")
    if not all(word.strip().isdecimal() and int(word) for word in words):
        raise ValueError(f"--dimensions takes sizes such as 10,50,200, not {text!r}.")
    return [int(word) for word in words]


def _say(result: "Forecast", target: float | None) -> None:
    smallest = None if target is None else result.minimum_dimension(target)
    marked, rows = {"best": result.best_dimension, "target": smallest}, []
    for size, *errors in zip(result.dimensions, result.error, result.low, result.high, strict=True):
        marks = [word for word, at in marked.items() if size == at]
        rows.append([f"{size:,}", *_error_and_band(*errors), ", ".join(marks)])
    say_table(["size", "error", "95% band", ""], rows)
    if result.classes_differ and result.separation:
        curve = result.learning_curve([times * result.n_samples for times in (1, 2, 4, 8)])
        say(f"\nWith more samples. {curve.label}:")
        points = curve.to_frame().itertuples(index=False)
        say_table(
            ["samples", "best error", "band", "at size"],
            [[f"{n:,}", *_error_and_band(*errors), f"{size:,}"] for n, *errors, size in points],
        )
    say("\n" + result.summary(target))


def _error_and_band(error: float, low: float, high: float) -> list[str]:
    return [f"{error:.1%}", f"{low:.1%} to {high:.1%}"]
