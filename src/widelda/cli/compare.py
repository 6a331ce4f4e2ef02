"""`widelda compare`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widelda.cli.analyze import Jobs, Normalize, Seed, check_settings, folds_in_progress
from widelda.cli.options import AsJson, DataSource, reads_data
from widelda.cli.terminal import say, say_json, say_table, tell
from widelda.storage.own_files import check_results

if TYPE_CHECKING:
    from widelda.workflows.compare import Comparison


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
    batch: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The column of batches to adjust for, or none."),
    ] = None,
    covariate: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column, such as age, to compare with. Repeatable."),
    ] = None,
    normalize: Normalize = "auto",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write comparison.html and comparison.csv here."),
    ] = None,
    jobs: Jobs = None,
    seed: Seed = 0,
    as_json: AsJson = False,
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
    from widelda.workflows import compare as comparison

    check_settings(normalize, jobs)
    if out is not None:
        check_results(out, comparison.FILES, source.paths)
    dataset = source.read(batch=batch, covariates=covariate)
    given = [("--model", name) for name in model or ()]
    given += [("--covariate", name) for name in covariate or ()]
    given += [("--batch", batch)] if batch else []
    given += [("--normalize", normalize)] * (normalize != "auto") + [("--seed", str(seed))]
    words = ["widelda", "compare", *source.arguments(), *(word for pair in given for word in pair)]
    with folds_in_progress("Comparing") as stage:
        result = comparison.compare(
            dataset,
            models=model or None,
            groups="none" if source.group and dataset.groups is None else None,
            batches="none" if batch and dataset.batches is None else None,
            normalize=normalize,
            n_jobs=jobs,
            random_state=seed,
            progress=stage,
        )
        files = [] if out is None else result.save(out, command=shlex.join(words))
    if as_json:
        say_json(_as_dict(result, files))
    else:
        _say(result, files)


def _say(result: "Comparison", files: list[Path]) -> None:
    tell("")
    say(result.headline + "\n", style="bold")
    say_table(*result.cells())
    say("\n".join(["", *result.details()]))
    for caution in result.cautions():
        say(caution, style="yellow")
    if files:
        say(f"Open {files[0]}. Beside it: {files[1].name}.", style="bold")


def _as_dict(result: "Comparison", files: list[Path]) -> dict[str, Any]:
    added = result.added
    return {
        "n_samples": len(result.labels),
        "n_features": result.dataset.X.shape[1],
        "classes": result.dataset.class_counts,
        "headline": result.headline,
        "table": result.table.reset_index().to_dict("records"),
        "chance_error": result.chance_error,
        "added": added
        and {"error": added.error._asdict(), "auc": added.auc._asdict(), "verdict": added.verdict},
        "confounded_with": result.confounded_with,
        "cautions": result.cautions(),
        "adjustments": result.adjustments(),
        "summary": result.summary(),
        "files": files,
    }
