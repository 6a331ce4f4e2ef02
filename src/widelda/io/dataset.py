"""What `read` returns."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from widelda.core.blocks import as_blocks
from widelda.io.layout.clinical import CLINICAL
from widelda.io.origin import Origin
from widelda.io.subsets import features_at, subset
from widelda.messages import counted, listed, option

CONTROLS = "control sample"  # the annotation that keeps the labels of those that are set aside


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A matrix of samples × features, with its names and an account of how it was read.

    Attributes
    ----------
    X : array, sparse matrix or Dask array of shape (n_samples, n_features)
        A missing value is NaN.
    y : ndarray of shape (n_samples,), or None
        Each sample's class as a str, and None for an unlabelled sample. None without labels.
    feature_names : ndarray of shape (n_features,)
        Distinct str. Where the file has none they are "1", "2", ...
    sample_names : ndarray of shape (n_samples,)
        Distinct str, numbered likewise.
    groups : ndarray of shape (n_samples,), or None
        Each sample's subject. A subject's samples are held out together.
    batches : ndarray of shape (n_samples,), or None
        Each sample's batch.
    ignored : dict of str to str
        The reason why each column (or row) that holds no measurements was set aside.
    notes : tuple of str
        Sentences on anything else that was decided while reading.
    label : str or None
        The name of the label's column.
    label_candidates : tuple of str
        Columns that could serve as labels.
    layout : str
        The format, and which way round the table was.
    files : tuple of Path
        Every file that was read, the data first.
    names_features : bool
        False where the features' names are only their positions.
    annotations : dict of str to ndarray of shape (n_samples,)
        Every other column about the samples, from the table and the sheet. It is float64 with NaN
        if all its entries are numbers, and otherwise holds str and None.
    covariates : dict of str to ndarray of shape (n_samples,)
        The columns that were named as covariates, in the same form.
    group_name, batch_name : str or None
        The columns that `groups` and `batches` came from.
    below_detection : ndarray of bool of shape (n_features,), or None
        True for a feature whose missing values were marked as too low to detect, as by "<LOD".
        None if there is no such feature.
    feature_annotations : dict of str to ndarray of shape (n_features,)
        What the file says about each feature, such as its gene or m/z: str as written, or None.
    has_chosen_classes : bool
        Whether `classes` named the classes, so that `analyze` keeps even those of controls.
    assays : ndarray of shape (n_features,), or None
        Each feature's assay, where several were joined.

    See Also
    --------
    read : Makes a dataset from a file.

    Examples
    --------
    >>> names = np.array(["a", "b", "c"], dtype=object)
    >>> data = Dataset(np.eye(3), np.array(["ill", None, "well"]), names, names)
    >>> data.labelled().sample_names.tolist()
    ['a', 'c']
    """

    X: Any
    y: np.ndarray | None
    feature_names: np.ndarray
    sample_names: np.ndarray
    groups: np.ndarray | None = None
    batches: np.ndarray | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    label: str | None = None
    label_candidates: tuple[str, ...] = ()
    layout: str = ""
    files: tuple[Path, ...] = ()
    names_features: bool = True
    annotations: dict[str, np.ndarray] = field(default_factory=dict)
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    group_name: str | None = None
    batch_name: str | None = None
    below_detection: np.ndarray | None = None
    feature_annotations: dict[str, np.ndarray] = field(default_factory=dict)
    has_chosen_classes: bool = False
    assays: np.ndarray | None = None
    # Not arguments, so that a changed copy of a dataset does not pass for what the files hold.
    _origin: Origin | None = field(default=None, init=False)
    _checksum_as_read: str = field(default="", init=False)

    @property
    def origin(self) -> Origin | None:
        """How to read just this dataset again; None if it was made or changed in memory."""
        is_as_read = self._origin is not None and self._checksum() == self._checksum_as_read
        return self._origin if is_as_read else None

    def read_from(self, origin: Origin) -> Self:
        """A copy that remembers its files."""
        dataset = replace(self)
        object.__setattr__(dataset, "_origin", origin)
        object.__setattr__(dataset, "_checksum_as_read", self._checksum())
        return dataset

    def _checksum(self) -> str:
        """Of what can be changed in place. The values' bits are summed, as hashing them is slow."""
        values, total = self.X.data if sparse.issparse(self.X) else self.X, 0
        if isinstance(values, np.ndarray) and values.flags.writeable:
            total = int(values.view(f"u{values.itemsize}").sum(dtype=np.uint64))
        columns = self.y, self.groups, self.batches, *self.covariates.values()
        cells = [np.asarray(column).tolist() for column in columns]
        return hashlib.sha256(repr((total, cells)).encode()).hexdigest()

    @property
    def assay_columns(self) -> dict[str, np.ndarray] | None:
        """The positions of each assay's features; None unless there are several assays."""
        if self.assays is None or len(names := dict.fromkeys(self.assays)) < 2:
            return None
        return {name: np.flatnonzero(self.assays == name) for name in names}

    @property
    def is_labelled(self) -> np.ndarray:
        """Whether each sample has a class."""
        if self.y is None:
            return np.zeros(self.X.shape[0], dtype=bool)
        return np.array([label is not None for label in self.y], dtype=bool)

    @property
    def class_counts(self) -> dict[str, int] | None:
        """The number of samples in each class, by sorted name; None without labels."""
        if self.y is None:
            return None
        return dict(sorted(Counter(map(str, self.y[self.is_labelled])).items()))

    @property
    def n_missing(self) -> int:
        """The number of missing values."""
        return self._totals[0]

    @property
    def total(self) -> float:
        """The sum of the values that are present."""
        return self._totals[1]

    @cached_property
    def _totals(self) -> tuple[int, float]:
        view = as_blocks(self.X.data[:, None] if sparse.issparse(self.X) else self.X)
        over = view.over_columns if view.is_wide else view.over_rows
        missing, total = over(_missing_and_total)
        return int(missing), float(total)

    def take(self, rows: np.ndarray) -> Self:
        """Some of the samples, with all that is known about them.

        Parameters
        ----------
        rows : ndarray of int, or of bool of shape (n_samples,)
            The samples' positions, or a mask.

        Returns
        -------
        Dataset
        """
        rows = np.arange(self.X.shape[0])[rows]
        if np.array_equal(rows, np.arange(self.X.shape[0])):
            return self
        lists = {name: getattr(self, name) for name in ("y", "sample_names", "groups", "batches")}
        kept = {name: values[rows] for name, values in lists.items() if values is not None}
        for name in ("annotations", "covariates"):
            kept[name] = {key: values[rows] for key, values in getattr(self, name).items()}
        return replace(self, X=subset(self.X, rows, 0), **kept)

    def take_features(self, columns: np.ndarray) -> Self:
        """Some of the features, with all that is known about them.

        Parameters
        ----------
        columns : ndarray of int, or of bool of shape (n_features,)
            The features' positions, or a mask.

        Returns
        -------
        Dataset
        """
        columns = np.arange(self.X.shape[1])[columns]
        assays = None if self.assays is None else self.assays[columns]
        return replace(self, assays=assays, **features_at(self, columns))

    def labelled(self) -> Self:
        """The samples that have a class.

        Returns
        -------
        Dataset

        Raises
        ------
        ValueError
            If none has. The message says what to pass.
        """
        if not self.is_labelled.any():
            hint = f" These could be labels: {listed(self.label_candidates, 8)}."
            raise ValueError(
                f"No sample has a label. Name the column or row of classes with "
                f"{option('label')}, or give "
                f"a sample sheet with {option('samples')}.{hint if self.label_candidates else ''}"
            )
        return self.take(self.is_labelled)

    def summary(self) -> str:
        """How the file was read, in a few plain sentences.

        Returns
        -------
        str
        """
        n, p = self.X.shape
        files = self.files[: len(self.assay_columns or [None])]
        source = f" from {', '.join(file.name for file in files)}" if files else ""
        layout = f" ({self.layout})" if self.layout else ""
        missing = counted(self.n_missing, "missing value") if self.n_missing else "none missing"
        size = f"Read {counted(n, 'sample')} × {counted(p, 'feature')}{source}{layout}; {missing}."
        if self.below_detection is not None:
            count = counted(int(self.below_detection.sum()), "feature")
            size += (
                f" In {count}, values marked as below the detection limit are among the missing."
            )
        return " ".join([size, *self._about_classes(), *self._about_ignored(), *self.notes])

    def _about_classes(self) -> list[str]:
        counts = self.class_counts
        if not counts:
            hint = f"; {option('label')} could name {listed(self.label_candidates)}"
            return [f"No labels{hint if self.label_candidates else ''}."]
        shown = [f"{name} ({count:,})" for name, count in counts.items()]
        more = f" and {len(shown) - 12:,} more" if len(shown) > 12 else ""
        origin = f" from {self.label!r}" if self.label else ""
        sentences = [f"Classes{origin}: {', '.join(shown[:12])}{more}."]
        if unlabelled := self.X.shape[0] - sum(counts.values()):
            sentences.append(f"{counted(unlabelled, 'sample')} unlabelled.")
        return sentences

    def why_ignored(self) -> str:
        """The columns and rows that hold no measurements, by reason."""
        by_reason = defaultdict(list)
        for name, reason in self.ignored.items():
            by_reason[reason].append(name)
        return "; ".join(f"{listed(names)} ({reason})" for reason, names in by_reason.items())

    def _about_ignored(self) -> list[str]:
        sentences = [f"Ignored: {self.why_ignored()}."] if self.ignored else []
        if CLINICAL in self.ignored.values():
            sentences.append(f"{option('keep', 'NAME')} makes one a feature.")
        return sentences

    def __repr__(self) -> str:
        return f"<Dataset of {self.X.shape[0]:,} samples × {self.X.shape[1]:,} features>"


def _missing_and_total(block: np.ndarray, _: slice) -> tuple[int, float]:
    missing = np.isnan(block)
    with np.errstate(invalid="ignore", over="ignore"):
        return int(missing.sum()), float(block.sum(where=~missing, dtype=np.float64))
