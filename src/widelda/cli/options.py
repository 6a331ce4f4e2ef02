"""The options that commands share, declared once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
Batch = Annotated[
    str | None,
    _option("--batch", "NAME", "The column of batches to adjust for; none: do not look for one."),
]
Covariates = Annotated[
    list[str] | None,
    _option("--covariate", "NAME", "A column, such as age, to adjust for. Repeatable."),
]
Values = Annotated[
    str | None,
    _option("--values", "KIND", "counts, shares, amounts, log2, log10, ln or other, if in doubt."),
]
Normalize = Annotated[
    str | None,
    _option(
        "--normalize", "auto|none|total", "auto, the default: sequencing data; total: any amounts."
    ),
]
Positive = Annotated[
    str | None, _option("--positive", "CLASS", "The class that signs and sensitivity refer to.")
]
Jobs = Annotated[
    int | None, _option("--jobs", "N", "Processes that share the folds; -1 for every core.")
]
Seed = Annotated[
    int | None, _option("--seed", "N", "Seeds the folds and the shuffles; by default 0.")
]


@dataclass(frozen=True)
class DataSource:
    """The DATA argument, and the options that say how to read it."""

    path: Annotated[
        Path, typer.Argument(metavar="DATA", help="A table, workbook, matrix file or 10x folder.")
    ]
    more: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATA]...", help="Further assays of the same samples."),
    ] = None
    label: Annotated[
        str | None, _option("--label", "NAME", "The column or row that holds the classes.")
    ] = None
    samples: Annotated[
        Path | None, _option("--samples", "FILE", "A sample sheet or CLS file with the classes.")
    ] = None
    group: Annotated[
        str | None,
        _option(
            "--group", "NAME", "The column that ties repeated samples to their subject, or none."
        ),
    ] = None
    drop: Annotated[
        list[str] | None, _option("--drop", "NAME", "A column or row to leave out. Repeatable.")
    ] = None
    keep: Annotated[
        list[str] | None,
        _option(
            "--keep", "NAME", "A column that is a feature, though it looks like none. Repeatable."
        ),
    ] = None
    classes: Annotated[str | None, _option("--classes", "A,B", "Keep only these classes.")] = None
    features_in: Annotated[
        str | None,
        _option("--features-in", "rows|columns", "Which way round the table is, if in doubt."),
    ] = None
    no_header: Annotated[
        bool, typer.Option("--no-header", help="There is no header; columns are named 1, 2, ...")
    ] = False
    worksheet: Annotated[
        str | None,
        _option("--worksheet", "NAME", "The worksheet, array, layer, R object or assay to read."),
    ] = None
    format: Annotated[
        str | None,
        _option(
            "--format",
            "NAME",
            "One of text, excel, gct, geo, arff, svmlight, matlab, npy, npz, zarr, parquet, "
            "h5ad, 10x, biom, qza and r, if the file's name does not tell.",
        ),
    ] = None
    exact_labels: Annotated[
        bool,
        typer.Option(
            "--exact-labels",
            help="Keep apart labels that differ in case or spacing, and let null be a class.",
        ),
    ] = False
    encoding: Annotated[
        str | None, _option("--encoding", "NAME", "If not UTF-8, UTF-16 or Windows-1252.")
    ] = None
    separator: Annotated[
        str | None, _option("--separator", "CHAR", "What stands between cells, if in doubt.")
    ] = None

    @property
    def paths(self) -> list[Path]:
        return [self.path, *(self.more or ())]

    def options(self) -> dict[str, Any]:
        """What was stated about the files, by topic."""
        given = asdict(self)
        del given["path"], given["more"]
        given["groups"] = given.pop("group")
        given["header"] = False if given.pop("no_header") else None
        given["exact_labels"] = True if self.exact_labels else None
        given["samples"] = None if self.samples is None else str(self.samples)
        given["classes"] = None if self.classes is None else self.classes.split(",")
        return {"data": list(map(str, self.paths))} | stated(**given)


def stated(**options: Any) -> dict[str, Any]:
    """Those that the user passed."""
    return {name: value for name, value in options.items() if value is not None}


def kinds_of_values(text: str | None) -> str | dict[str, str] | None:
    """The argument of --values: one kind, or one for each assay as in rna=counts,protein=log2."""
    if text is None or "=" not in text:
        return None if text is None else text.lower()
    pairs = (entry.rpartition("=") for entry in text.split(","))
    return {assay.strip(): kind.strip().lower() for assay, _, kind in pairs}


def check_jobs(jobs: int | None) -> None:
    if jobs == 0:
        raise ValueError("--jobs takes a number of processes, or -1 for every core; not 0.")


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command DATA and the reading options, in place of its `source` parameter."""
    shared = inspect.signature(DataSource).parameters
    own = inspect.signature(command, eval_str=True).parameters

    @functools.wraps(command)
    def with_source(**values: Any) -> None:
        command(source=DataSource(**{name: values.pop(name) for name in shared}), **values)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (shared.values() if name == "source" else [own[name]])
    ]
    vars(with_source)["__signature__"] = inspect.Signature(parameters)
    with_source.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_source
