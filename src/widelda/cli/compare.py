"""`widelda compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from widelda.cli import options as shared
from widelda.cli.options import DataSource, check_jobs, kinds_of_values, reads_data, stated
from widelda.cli.planning import read
from widelda.cli.terminal import folds_in_progress, say, say_json, say_table, tell
from widelda.storage.own_files import COMPARISON_FILES, check_results

if TYPE_CHECKING:
    from widelda.api.comparison import Comparison


@reads_data
def compare(
    source: DataSource,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="widelda, pls-da, elastic-net or random-forest; by default all. Repeatable.",
        ),
    ] = None,
    batch: shared.Batch = None,
    covariate: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column, such as age, to compare with. Repeatable."),
    ] = None,
    values: shared.Values = None,
    normalize: shared.Normalize = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write comparison.html and comparison.csv here."),
    ] = None,
    jobs: shared.Jobs = None,
    seed: shared.Seed = None,
    as_json: shared.AsJson = False,
) -> None:
    """Compare widelda with PLS-DA, an elastic net and a random forest, on the same folds.

    Each difference from the first model has a paired 95% interval. With covariates, it shows
    whether the features add anything to them; with several files, how each assay does alone.

    \b
    Examples:
      widelda compare table.csv --label diagnosis --out comparison
      widelda compare table.csv --label diagnosis --covariate age --covariate sex
      widelda compare rna.csv protein.csv --samples sheet.csv --label subtype --model widelda
    """
    from widelda.api.comparison import Comparison
    from widelda.api.reported import as_public
    from widelda.report.records import of_comparison
    from widelda.report.repeat import command
    from widelda.workflows.compare import compare_plan, plan_comparison
    from widelda.workflows.working import working

    check_jobs(jobs)
    if out is not None:
        check_results(out, COMPARISON_FILES, source.paths)
    options = stated(
        batches=batch,
        covariates=covariate,
        values=kinds_of_values(values),
        normalize=normalize,
        seed=seed,
    )
    request, files = read(source.options() | options), []
    with folds_in_progress("Comparing") as stage, working(jobs):
        plan = plan_comparison(request, None)
        result = as_public(Comparison, compare_plan(plan, model or None, jobs, stage))
        if out is not None:
            models = [word for name in model or () for word in ("--model", name)]
            files = result.save(out, command=command(plan, ["compare"], models))
    if as_json:
        say_json(of_comparison(result, files))
    else:
        _say(result, files)


def _say(result: "Comparison", files: list[Path]) -> None:
    from widelda.report import comparison as words

    tell("")
    say(result.headline + "\n", style="bold")
    if (cells := words.table_cells(result)) is not None:
        say_table(*cells)
        say()
    say("\n".join([*words.details(result), *words.adjustments(result)]))
    for caution in words.cautions(result):
        say(caution, style="yellow")
    if files:
        say(f"Open {files[0]}. Beside it: {files[1].name}.", style="bold")
