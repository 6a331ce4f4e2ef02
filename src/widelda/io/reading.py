"""`read`: the one path from a user's file to a dataset."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polars.exceptions import PanicException

from widelda.io.assembly import assemble
from widelda.io.dataset import Dataset
from widelda.io.formats.recognition import reader_for
from widelda.io.table import Request, Sheet


def read(
    path: str | os.PathLike[str],
    *,
    label: str | int | None = None,
    samples: str | os.PathLike[str] | None = None,
    group: str | None = None,
    batch: str | None = None,
    drop: str | Iterable[str] | None = None,
    classes: str | Iterable[str] | None = None,
    features_in: str | None = None,
    header: bool = True,
    worksheet: str | None = None,
    format: str | None = None,
    exact_labels: bool = False,
    model: Any = None,
) -> Dataset:
    """Read a table of measurements as samples × features, whichever way round it is stored.

    Parameters
    ----------
    path : path
        Delimited text, a workbook, or a GCT, GEO series matrix, ARFF, svmlight, MATLAB, NumPy,
        Zarr, Parquet, AnnData or 10x file.
    label : str, optional
        The column or row that holds the classes, in the table or in the sample sheet.
    samples : path, optional
        A sample sheet, joined by name, or a CLS file.
    group, batch : str, optional
        The columns that give each sample's subject and its batch.
    drop : str or list of str, optional
        Columns or rows to leave out.
    classes : list of str, or "A,B", optional
        Leave out the samples of every other class.
    features_in : "rows" or "columns", optional
        Needed only where neither the label, the sheet nor the format tells.
    header : bool
        Without a header, columns are named "1", "2", ...
    worksheet : str, optional
        The worksheet of a workbook, the matrix of a MATLAB or .npz file, or an AnnData layer.
    format : str, optional
        By default it is recognised from the file's contents and name.
    exact_labels : bool
        Keep apart labels that differ only in case or spacing, and let "null" be a class.
    model : fitted estimator, optional
        The file holds new samples for this model, whose feature names settle the orientation.

    Returns
    -------
    Dataset
        With `X`, `y`, `feature_names`, `sample_names`, `groups`, and a `summary()`.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the cause and the cure.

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
        raise ValueError(f"--features-in must be 'rows' or 'columns', not {features_in!r}.")
    if isinstance(classes, str):
        classes = classes.split(",")
    wanted = [str(name) for name in (label, group, batch) if name is not None]
    names = frozenset(map(str, getattr(model, "feature_names_in_", ())))
    model_label = getattr(model, "label_name_", None) if header else None
    if header and getattr(model, "names_are_positions_", False):  # they mean nothing in a header
        names = frozenset()
        model_label = None if str(model_label).isdecimal() else model_label
    request = Request(
        label=_text(label),
        sheet=None if samples is None else _read_sheet(Path(samples).expanduser(), wanted),
        group=_text(group),
        batch=_text(batch),
        drop=(drop,) if isinstance(drop, str) else tuple(map(str, () if drop is None else drop)),
        classes=None if classes is None else tuple(map(str, classes)),
        features_in=features_in,
        header=header,
        worksheet=_text(worksheet),
        exact_labels=exact_labels,
        model_features=names,
        model_width=getattr(model, "n_features_in_", 0),
        model_label=model_label,
    )
    path = Path(path).expanduser()
    with _blaming(path):
        return assemble(reader_for(path, format).read_table(path, request), request, path)


def _read_sheet(path: Path, wanted: list[str]) -> Sheet:
    with _blaming(path):
        reader = reader_for(path)
        if not hasattr(reader, "read_sheet"):
            raise ValueError("A sample sheet is delimited text, a workbook or a CLS file.")
        return reader.read_sheet(path, wanted)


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
