"""`widelda analyze`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widelda.cli import options as shared
from widelda.cli.cluster import connected, read_for_workers
from widelda.cli.options import DataSource, check_jobs, kinds_of_values, reads_data, stated
from widelda.cli.planning import planned, read
from widelda.cli.terminal import folds_in_progress, progress, say, say_json, say_table, tell
from widelda.messages import quoted
from widelda.storage.own_files import ANALYSIS_FILES, check_results
from widelda.storage.writing import check_folder

if TYPE_CHECKING:
    from widelda.api.analysis import Analysis
    from widelda.planning.plan import StudyPlan


@reads_data
def analyze(
    source: DataSource,
    batch: shared.Batch = None,
    covariate: shared.Covariates = None,
    values: shared.Values = None,
    positive: shared.Positive = None,
    sensitivity: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Choose a threshold for this sensitivity, such as 0.9."),
    ] = None,
    specificity: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Choose it for this specificity instead.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="auto|linear|flexible",
            help="auto, the default: linear, unless another is clearly better.",
        ),
    ] = None,
    priors: Annotated[
        str | None,
        typer.Option(metavar="equal|A=0.1,B=0.9", help="The classes' shares among new samples."),
    ] = None,
    normalize: shared.Normalize = None,
    max_features: Annotated[
        str | None,
        typer.Option(
            metavar="N|auto", help="Use at most this many features; auto: the fewest that do."
        ),
    ] = None,
    out: shared.Out = Path("widelda-results"),
    jobs: shared.Jobs = None,
    seed: shared.Seed = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler, for a Zarr or .npy matrix."),
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Find out whether the classes can be told apart, how well, and by which features.

    Prints the verdict, and writes report.html, plan.toml, model.widelda, features.csv, samples.csv
    and, for a linear rule, coefficients.csv and preprocessing.json. With a plan.toml for DATA, it
    repeats that run.

    \b
    Examples:
      widelda analyze table.csv --label diagnosis
      widelda analyze counts.tsv --samples sheet.csv --label condition --group patient
      widelda analyze table.csv --label diagnosis --batch site --covariate age --covariate sex
      widelda analyze table.xlsx --label diagnosis --max-features 20 --out signature
      widelda analyze table.csv --label diagnosis --positive cancer --sensitivity 0.9
      widelda analyze widelda-results/plan.toml
      widelda analyze matrix.zarr --samples labels.csv --scheduler tcp://127.0.0.1:8786
    """
    check_jobs(jobs)
    options = source.options() | stated(
        batches=batch,
        covariates=covariate,
        values=kinds_of_values(values),
        positive=positive,
        sensitivity=sensitivity,
        specificity=specificity,
        model=model,
        priors=_priors(priors),
        normalize=normalize,
        max_features=_number_or_text(max_features),
        seed=seed,
    )
    with connected(scheduler):
        run("analyze", options, out, as_json, jobs, is_on_cluster=scheduler is not None)


def _number_or_text(text: str | None) -> int | str | None:
    return int(text) if text is not None and text.isdecimal() else text


def _priors(text: str | None) -> str | dict[str, float] | None:
    if text is None or text.lower() == "equal":
        return None if text is None else "equal"
    pairs = re.findall(r"\s*(.+?)\s*=\s*([\d.eE+-]+)\s*%?\s*(?:,|$)", text)
    try:
        shares = {name: float(share) for name, share in pairs}
    except ValueError:
        shares = {}
    if len(shares) < 2:
        raise ValueError(f"--priors takes equal, or shares such as A=0.1,B=0.9; not {text!r}.")
    return shares


def run(
    name: str,
    options: dict[str, Any],
    out: Path,
    as_json: bool,
    jobs: int | None = None,
    *,
    title: str | None = None,
    is_on_cluster: bool = False,
) -> None:
    """Analyse, write the files and print the verdict. `name` is that of the command."""
    check_folder(out, ())
    from widelda.api import analysis
    from widelda.api.plan import Plan
    from widelda.api.reported import as_public
    from widelda.planning.making import plan_analysis
    from widelda.report.repeat import command
    from widelda.workflows.working import working

    def make(options: dict[str, Any]) -> "StudyPlan":
        request = read_for_workers(options) if is_on_cluster else read(options)
        with progress("Making the plan"), working(jobs):
            return plan_analysis(request)

    plan = as_public(Plan, planned(options, make))
    check_results(out, ANALYSIS_FILES, plan.dataset.files, plan.file_path)
    with folds_in_progress("Analysing") as stage:
        result = analysis.analyze(plan, n_jobs=jobs, progress=stage)
        stage("Writing the report")
        files = result.save(out, title=title, command=command(plan, [name]))
    if as_json:
        from widelda.report.records import of_analysis

        say_json(of_analysis(result, result.exploration, result.forecast, files))
    else:
        _say(result, files)


def _say(result: "Analysis", files: list[Path]) -> None:
    from widelda.plots.names import shortened
    from widelda.report import analysis as words
    from widelda.report import verdict

    evaluation = result.evaluation
    tell("")
    say(
        verdict.headline(evaluation),
        style="bold green" if evaluation.verdict == "predictive" else "bold",
    )
    say(
        "\n".join(
            [
                *verdict.findings(evaluation),
                *words.about_calls(result),
                *verdict.adjustments(evaluation),
            ]
        )
    )
    for caution in [*result.plan.notices, *verdict.cautions(evaluation)]:
        say(caution, style="yellow")
    say("\n" + words.about_features(result))
    if len(rows := result.leading_features(5)):
        say_table(
            ["top feature", "importance", "stability", "FDR", "highest in"],
            [
                [
                    shortened(r.feature, 30),
                    f"{r.importance:.1%}",
                    f"{r.stability:.0%}",
                    f"{r.fdr:.2g}",
                    shortened(r.highest_in, 14),
                ]
                for r in rows.itertuples()
            ],
        )
    say("\n".join(["", *words.remarks(result)]))
    closing = f"Open {files[0]}. Beside it are the model, its tables and figures, and plan.toml."
    if result.positive is not None:
        closing += f" Signs refer to {quoted(result.positive)}."
    say(closing, style="bold")
