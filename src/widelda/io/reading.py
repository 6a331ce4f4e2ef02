"""`read`: the one path from a user's file to a dataset."""

import codecs
import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from polars.exceptions import PanicException

from widelda.io.assembly import assemble
from widelda.io.blame import naming_options
from widelda.io.dataset import Dataset
from widelda.io.formats.recognition import reader_for
from widelda.io.origin import Origin, as_path
from widelda.io.table import Request, Sheet
from widelda.messages import option

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def read(
    path: str | os.PathLike[str],
    *,
    label: str | int | None = None,
    samples: str | os.PathLike[str] | None = None,
    group: str | None = None,
    batch: str | None = None,
    covariates: str | Iterable[str] | None = None,
    drop: str | Iterable[str] | None = None,
    keep: str | Iterable[str] | None = None,
    classes: str | Iterable[str] | None = None,
    features_in: str | None = None,
    header: bool = True,
    worksheet: str | None = None,
    format: str | None = None,
    exact_labels: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    model: Any = None,
) -> Dataset:
    """Read a table of measurements as samples × features, whichever way round it is stored.

    Parameters
    ----------
    path : str or path-like
        Delimited text, a workbook, or a GCT, GEO series matrix, ARFF, svmlight, MATLAB, NumPy,
        Zarr, Parquet, AnnData, 10x, BIOM, QIIME 2 or R file.
    label : str or int, default=None
        The column or row that holds the classes, in the table or in the sample sheet. By default
        it is the one that the format marks, or a sheet's only other column.
    samples : str or path-like, default=None
        A sample sheet, joined by name, or a CLS file.
    group : str, default=None
        The column that gives each sample's subject. By default, samples that share a name are a
        group; with "none", there are no groups.
    batch : str, default=None
        The column that gives each sample's batch, or "none".
    covariates : str or list of str, default=None
        Columns of numbers or categories to adjust for, such as age. They are never features.
    drop : str or list of str, default=None
        Columns or rows to leave out.
    keep : str or list of str, default=None
        Columns or rows of numbers that are features, though they look like age or an identifier.
    classes : list of str or str, default=None
        Leave out the samples of every other class. A str lists them as "A,B".
    features_in : {"rows", "columns"}, default=None
        Needed only where neither the label, the sheet nor the format tells.
    header : bool, default=True
        Without a header, columns are named "1", "2", ...
    worksheet : str, default=None
        The worksheet of a workbook, the matrix of a MATLAB, .npz or Zarr file, an AnnData layer,
        the genome of a 10x file, or an R object or assay.
    format : str, default=None
        By default it is recognised from the file's contents and name.
    exact_labels : bool, default=False
        Keep apart labels that differ only in case or spacing, and let "null" be a class.
    encoding : str, default=None
        The encoding of the table and the sheet, such as "shift_jis". UTF-8, UTF-16 and
        Windows-1252 are recognised.
    separator : str, default=None
        The character between the table's cells, or "tab" or "space". Commas, tabs, semicolons,
        bars and spaces are recognised.
    model : fitted estimator, default=None
        The file holds new samples for this model, whose feature names settle the orientation.

    Returns
    -------
    Dataset
        The matrix `X` of shape (n_samples, n_features), the labels `y`, the names, and a
        `summary()` of what was decided while reading.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the cause and the cure.
    FileNotFoundError
        If the table or the sheet is not there.
    ModuleNotFoundError
        If the format needs a library that is not installed. The message names it.

    See Also
    --------
    analyze : Takes the dataset as it is.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "genes.csv")
    ...     _ = path.write_text("gene,a,b,c\\nstate,ill,ill,well\\nTP53,1,2,3\\nMYC,4,5,6\\n")
    ...     data = read(path, label="state")
    >>> data.X.shape, data.y.tolist()
    ((3, 2), ['ill', 'ill', 'well'])
    """
    if features_in not in (None, "rows", "columns"):
        raise ValueError(
            f"{option('features_in')} must be 'rows' or 'columns', not {features_in!r}."
        )
    if isinstance(classes, str):
        classes = classes.split(",")
    separator = _NAMED_SEPARATORS.get(separator or "", separator)
    if separator is not None and len(separator.encode()) != 1:
        raise ValueError(f"{option('separator')} takes one character, 'tab' or 'space'.")
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"{option('encoding', encoding)} is no known encoding.") from None
    names = frozenset(map(str, getattr(model, "feature_names_in_", ())))
    model_label = getattr(model, "label_name_", None) if header else None
    if header and getattr(model, "names_are_positions_", False):  # they mean nothing in a header
        names = frozenset()
        model_label = None if str(model_label).isdecimal() else model_label
    request = Request(
        label=_text(label),
        group=_text(group),
        batch=_text(batch),
        covariates=_names(covariates),
        drop=_names(drop),
        keep=frozenset(_names(keep)),
        classes=None if classes is None else tuple(map(str, classes)),
        features_in=features_in,
        header=header,
        worksheet=_text(worksheet),
        exact_labels=exact_labels,
        encoding=encoding,
        separator=separator,
    )
    sheet = None if samples is None else _read_sheet(as_path(samples), request)
    width = getattr(model, "n_features_in_", 0)
    request = replace(
        request, sheet=sheet, model_features=names, model_width=width, model_label=model_label
    )
    path = as_path(path)
    with _blaming(path), naming_options(format=format, **request.overrides):
        table = reader_for(path, format, encoding).read_table(path, request)
        dataset = assemble(table, request, path)
    keywords = _stated(request) | {
        "samples": None if sheet is None else str(sheet.path),
        "format": format,
    }
    keywords = {name: value for name, value in keywords.items() if value is not None}
    return dataset.read_from(Origin.of([path], keywords, dataset.files))


def _stated(request: Request) -> dict[str, Any]:
    """The keywords of `read` behind a request, as plain values; None for any at its default."""
    texts = "label", "group", "batch", "features_in", "worksheet", "encoding", "separator"
    stated = {name: getattr(request, name) for name in texts}
    stated |= {name: list(getattr(request, name)) or None for name in ("covariates", "drop")}
    stated["keep"] = sorted(request.keep) or None
    stated["classes"] = None if request.classes is None else list(request.classes)
    stated["header"] = None if request.header else False
    stated["exact_labels"] = True if request.exact_labels else None
    return stated


def _read_sheet(path: Path, request: Request) -> Sheet:
    with _blaming(path), naming_options(encoding=request.encoding):
        reader = reader_for(path, None, request.encoding)
        if not hasattr(reader, "read_sheet"):
            raise ValueError(
                "A sample sheet is delimited text, a workbook, a data frame or a CLS file."
            )
        return reader.read_sheet(path, request)


def _names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, () if given is None else given))


def _text(name: object) -> str | None:
    return None if name is None else str(name)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Name the file in every error, and turn whatever a format's library raises into ValueError."""
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if not (path.is_file() or path.is_dir()):
        raise ValueError(f"{path} is a pipe or a device. Save the data in a file first.")
    try:
        yield
    except (MemoryError, ModuleNotFoundError, PermissionError):
        raise
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    except (Exception, PanicException) as error:
        raise ValueError(
            f"{path} cannot be read: it may be damaged, cut short or in another format ({error})."
        ) from error
