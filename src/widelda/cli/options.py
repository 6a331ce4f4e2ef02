"""The options that commands share, declared once."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widelda.cli.terminal import progress, tell

if TYPE_CHECKING:
    from widelda.io.dataset import Dataset

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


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

    def keywords(self) -> dict[str, Any]:
        """The keyword arguments for `widelda.read`."""
        keywords = asdict(self)
        del keywords["path"], keywords["more"]
        keywords["header"] = not keywords.pop("no_header")
        return keywords

    def arguments(self) -> list[str]:
        """The command-line words that repeat this reading; join them with `shlex.join`."""
        words = [str(path) for path in self.paths]
        for name, value in list(asdict(self).items())[2:]:
            flag = "--" + name.replace("_", "-")
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                for item in value if isinstance(value, list) else [value]:
                    words += [flag, str(item)]
        return words

    def read(
        self,
        *,
        batch: str | None = None,
        covariates: Sequence[str] | None = None,
        model: Any = None,
        quiet: bool = False,
    ) -> "Dataset":
        """Read the data and, unless `quiet`, say on standard error how it was read."""
        with progress(f"Reading {', '.join(map(str, self.paths))}"):
            from widelda.io.assay_files import read_assays
            from widelda.io.reading import read
            from widelda.workflows.assays import as_files_name_it

            options: dict[str, Any] = self.keywords() | {"batch": batch, "covariates": covariates}
            options["model"] = as_files_name_it(model)
            dataset = (
                read_assays(self.paths, **options) if self.more else read(self.path, **options)
            )
        if not quiet:
            tell(dataset.summary())
        return dataset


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
