"""`widelda analyze`."""

import re
import shlex
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widelda.cli.cluster import connected, read_for_workers
from widelda.cli.options import AsJson, DataSource, reads_data
from widelda.cli.terminal import progress, say, say_json, say_table, tell
from widelda.messages import quoted
from widelda.storage.own_files import FIGURES, check_results
from widelda.storage.writing import check_folder

if TYPE_CHECKING:
    from widelda.io.dataset import Dataset
    from widelda.workflows.analyze import Analysis

Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
Normalize = Annotated[
    str,
    typer.Option(
        metavar="auto|none|total", help="auto: normalise sequencing data; total: any amounts."
    ),
]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", help="Processes that share the folds; -1 for every core.")
]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Seeds the folds and the shuffles.")
]


@reads_data
def analyze(
    source: DataSource,
    batch: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The column of batches to adjust for; none: do not look for one."
        ),
    ] = None,
    covariate: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column, such as age, to adjust for. Repeatable."),
    ] = None,
    positive: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="The class that signs and sensitivity refer to."),
    ] = None,
    sensitivity: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Choose a threshold for this sensitivity, such as 0.9."),
    ] = None,
    specificity: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Choose it for this specificity instead.")
    ] = None,
    model: Annotated[
        str,
        typer.Option(
            metavar="auto|linear|flexible", help="auto: linear, unless another is clearly better."
        ),
    ] = "auto",
    priors: Annotated[
        str | None,
        typer.Option(metavar="equal|A=0.1,B=0.9", help="The classes' shares among new samples."),
    ] = None,
    normalize: Normalize = "auto",
    max_features: Annotated[
        str | None,
        typer.Option(
            metavar="N|auto", help="Use at most this many features; auto: the fewest that do."
        ),
    ] = None,
    out: Out = Path("widelda-results"),
    jobs: Jobs = None,
    seed: Seed = 0,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler, for a Zarr or .npy matrix."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find out whether the classes can be told apart, how well, and by which features.

    Prints the verdict, and writes report.html, model.widelda, features.csv, samples.csv and, for a
    linear rule, coefficients.csv and preprocessing.json.

    \b
    Examples:
      widelda analyze table.csv --label diagnosis
      widelda analyze counts.tsv --samples sheet.csv --label condition --group patient
      widelda analyze table.csv --label diagnosis --batch site --covariate age --covariate sex
      widelda analyze table.xlsx --label diagnosis --max-features 20 --out signature
      widelda analyze table.csv --label diagnosis --positive cancer --sensitivity 0.9
      widelda analyze matrix.zarr --samples labels.csv --scheduler tcp://127.0.0.1:8786
    """
    check_settings(normalize, jobs)
    limit = _max_features(max_features)
    check_folder(out, ())
    words = ["analyze", *source.arguments()]
    given: dict[str, Any] = {"--batch": batch, "--priors": priors, "--max-features": max_features}
    given |= {"--positive": positive, "--sensitivity": sensitivity, "--specificity": specificity}
    given["--model"] = None if model == "auto" else model
    given["--normalize"] = None if normalize == "auto" else normalize
    for flag, value in given.items():
        words += [] if value is None else [flag, str(value)]
    words += [word for name in covariate or () for word in ("--covariate", name)]
    with connected(scheduler):
        if scheduler is None:
            dataset = source.read(batch=batch, covariates=covariate, quiet=True)
        else:
            dataset = read_for_workers(source, batch, covariate)
        options: dict[str, Any] = {
            "normalize": normalize,
            "max_features": limit,
            "model": model,
            "positive": positive,
            "sensitivity": sensitivity,
            "specificity": specificity,
            "n_jobs": jobs,
            "priors": _priors(priors, dataset),
            "groups": "none" if source.group and dataset.groups is None else None,
            "batches": "none" if batch and dataset.batches is None else None,
        }
        run(dataset, words, out, seed, as_json, **options)


def check_settings(normalize: str, jobs: int | None) -> None:
    if normalize not in ("auto", "none", "total"):
        raise ValueError(f"--normalize takes auto, none or total, not {normalize!r}.")
    if jobs == 0:
        raise ValueError("--jobs takes a number of processes, or -1 for every core; not 0.")


def _max_features(text: str | None) -> int | str | None:
    if text is None or text == "auto":
        return text
    if not text.isdecimal() or not int(text):
        raise ValueError(f"--max-features takes auto or a whole number from 1, not {text!r}.")
    return int(text)


def _priors(text: str | None, dataset: "Dataset") -> Any:
    from widelda.io.matching import CLASSES, spelling

    if text is None or dataset.y is None or text.lower() == "equal":
        return text and text.lower()
    pairs = re.findall(r"\s*(.+?)\s*=\s*([\d.eE+-]+)\s*%?\s*(?:,|$)", text)
    try:
        shares = {name: float(share) for name, share in pairs}
    except ValueError:
        shares = {}
    if len(shares) < 2:
        raise ValueError(f"--priors takes equal, or shares such as A=0.1,B=0.9; not {text!r}.")
    spelled = {spelling(name, CLASSES): name for name in dataset.class_counts or ()}
    exact = set(spelled.values())
    return {
        name if name in exact else spelled.get(spelling(name, CLASSES), name): share
        for name, share in shares.items()
    }


def run(
    dataset: "Dataset",
    words: Sequence[str],
    out: Path,
    seed: int,
    as_json: bool,
    title: str | None = None,
    **options: Any,
) -> None:
    """Analyse, write the files and print the verdict. `words` repeat the command."""
    from widelda.workflows import analyze as analysis

    tell(dataset.summary())
    check_results(out, [*analysis.FILES, *FIGURES], dataset.files)
    command = shlex.join(["widelda", *words, "--seed", str(seed)])
    with folds_in_progress("Analysing") as stage:
        result = analysis.analyze(dataset, random_state=seed, progress=stage, **options)
        stage("Writing the report")
        files = result.save(out, title=title, command=command)
    if as_json:
        say_json(_as_dict(result, files))
    else:
        _say(result, files)


@contextmanager
def folds_in_progress(title: str) -> Iterator[Callable[[str], None]]:
    """As `progress`, for work with many small stages that processes may share."""
    from joblib import parallel_config

    # Ctrl-C reaches the worker processes too. They ignore it, and this process stops them.
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    with progress(title) as stage, parallel_config("loky", **deaf):
        yield _paced(stage)


def _paced(stage: Callable[[str], None]) -> Callable[[str], None]:
    """A terminal shows every step in one place; a log gets a line every few seconds."""
    shown = time.monotonic()

    def show(text: str) -> None:
        nonlocal shown
        if sys.stderr.isatty() or time.monotonic() - shown > 3:
            shown = time.monotonic()
            stage(text)

    return show


def _say(result: "Analysis", files: list[Path]) -> None:
    from widelda.plots.names import shortened

    evaluation = result.evaluation
    tell("")
    say(evaluation.headline, style="bold green" if evaluation.verdict == "predictive" else "bold")
    say("\n".join([*evaluation.findings(), *result.about_calls(), *evaluation.adjustments()]))
    for caution in evaluation.cautions():
        say(caution, style="yellow")
    say("\n" + result.about_features())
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
    say("\n".join(["", *result.remarks()]))
    others = dict.fromkeys("figures/" if f.suffix == ".svg" else f.name for f in files[1:])
    signs = (
        f" Signs refer to {quoted(point.positive)}." if (point := result.operating_point) else ""
    )
    say(f"Open {files[0]}. Beside it: {', '.join(others)}.{signs}", style="bold")


def _as_dict(result: "Analysis", files: list[Path]) -> dict[str, Any]:
    from widelda.report.assays import assay_shares
    from widelda.report.methods import methods_paragraph

    dataset, evaluation, forecast = result.dataset, result.evaluation, result.forecast
    names = "error interval balanced_error balanced_interval chance_error p_value verdict"
    point = result.operating_point
    # Two classes have one AUC; more have one each, in the order of `classes`.
    which = 0 if len(evaluation.classes) == 2 else slice(None)
    rates = point.rates._asdict() if point else {}
    return {
        "n_samples": dataset.X.shape[0],
        "n_features": dataset.X.shape[1],
        "classes": dataset.class_counts,
        "n_unlabelled": len(result.unlabelled),
        "n_controls": result.is_control.sum(),
        **{name: getattr(evaluation, name) for name in names.split()},
        "auc": evaluation.auc[which],
        "auc_interval": evaluation.auc_interval[which],
        "positive": point and point.positive,
        "threshold": point and point.threshold,
        **{name: rate.value for name, rate in rates.items()},
        **{f"{name}_interval": rate.interval for name, rate in rates.items()},
        "rule": {
            "is_linear": result.linear_rule is not None,
            "shares": getattr(result.model, "rule_weights_", {"linear": 1.0}),
            "linear_error": evaluation.linear_error and evaluation.linear_error.value,
            "description": result.about_rule() or "The rule is linear.",
            "n_features": len(result.used_features),
        },
        "size_curve": None if (sizes := result.size_curve) is None else sizes.to_dict("records"),
        "learning_curve": result.learning_curve().to_dict("records")
        if result.has_findings
        else None,
        "top_features": result.top_features,
        "assay_shares": assay_shares(dataset, result.model),
        "preprocessing": result.model.preprocessing_,
        "cautions": evaluation.cautions(),
        "adjustments": evaluation.adjustments(),
        "confounded_with": evaluation.confounded_with,
        "paired_order": evaluation.paired_order and evaluation.paired_order._asdict(),
        "batch": evaluation.batch
        and vars(evaluation.batch) | {"by_batch": evaluation.batch.by_batch.to_dict("records")},
        "suspect_samples": result.suspects["sample"],
        "forecast": forecast
        and {"best_dimension": forecast.best_dimension, "best_error": forecast.best_error},
        "methods": methods_paragraph(result),
        "summary": result.summary(),
        "files": files,
    }
