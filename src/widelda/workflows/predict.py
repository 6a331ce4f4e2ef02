"""Classify a dataset with a fitted model: match features by name, and check the scale."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import get_tags

from widelda.core.blocks import as_blocks, typical_range
from widelda.core.phrases import counted, listed
from widelda.io.cells.numbers import as_texts
from widelda.io.dataset import Dataset
from widelda.io.name_lists import as_array, distinct, numbered, plain_number
from widelda.io.samples.labels import label_key
from widelda.workflows.assays import named_as_in_training

_VALUES_AT_ONCE = 2**23


@dataclass(frozen=True, eq=False)
class Predictions:
    """`truth` is each sample's label where that is one of `classes`, and otherwise None.

    A sample without values has None for `predicted` and `truth`, and NaN probabilities.
    """

    sample_names: np.ndarray
    classes: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    truth: np.ndarray
    notes: tuple[str, ...]
    scale_warning: str | None

    @property
    def n_labelled(self) -> int:
        return int(pd.notna(self.truth).sum())

    @property
    def n_wrong(self) -> int:
        return int((pd.notna(self.truth) & (self.truth != self.predicted)).sum())

    def to_frame(self) -> pd.DataFrame:
        columns = [self.sample_names, self.predicted, *self.probabilities.T]
        names, _ = distinct(["sample", "predicted", *self.classes])
        return pd.DataFrame(dict(zip(names, columns, strict=True)))


def predict_dataset(model: Any, dataset: Dataset) -> Predictions:
    dataset, required = named_as_in_training(model, dataset), _required_features(model)
    sources, notes = _match_features(model, dataset, required)
    classes, n = as_texts(model.classes_), dataset.X.shape[0]
    predicted, probabilities = np.full(n, None), np.full((n, len(classes)), np.nan)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        for start, block in _in_model_order(dataset.X, np.where(required, sources, -1)):
            rows = np.arange(start, start + block.shape[0])
            if len(empty := _empty_rows(block, np.flatnonzero(required))):
                rows, block = np.delete(rows, empty), np.delete(block, empty, axis=0)
            if len(rows):
                _check_values(model, block, dataset, rows, sources)
                predicted[rows] = as_texts(model.predict(block))
                probabilities[rows] = model.predict_proba(block)
    is_empty = pd.isna(predicted)
    if is_empty.all():
        raise ValueError("No sample has a value for any feature that the model uses.")
    if is_empty.any():
        notes.append(
            "Not predicted, for want of any value that the model uses: "
            f"{counted(int(is_empty.sum()), 'sample')} ({listed(dataset.sample_names[is_empty])})."
        )
    return Predictions(
        dataset.sample_names,
        classes,
        predicted,
        probabilities,
        np.where(is_empty, np.array(None), _truth(dataset, classes, notes)),
        tuple(notes),
        _scale_warning(model, dataset, sources),
    )


def _empty_rows(block: Any, columns: np.ndarray) -> np.ndarray:
    if sparse.issparse(block) or not len(columns):
        return columns[:0]
    rows = np.flatnonzero(np.isnan(block[:, columns[0]]))
    return rows[np.isnan(block[np.ix_(rows, columns)]).all(axis=1)]


def _required_features(model: Any) -> np.ndarray:
    if hasattr(model, "required_features_"):
        return model.required_features_
    if hasattr(model, "coef_"):
        return (model.coef_ != 0).any(axis=0)
    return np.ones(model.n_features_in_, dtype=bool)


def _match_features(
    model: Any, dataset: Dataset, required: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Each of the model's features' column in the dataset, or −1."""
    p, width = model.n_features_in_, dataset.X.shape[1]
    has_names = hasattr(model, "feature_names_in_")
    names = as_texts(model.feature_names_in_).tolist() if has_names else numbered(p)
    sources = _by_name(names, dataset.feature_names)
    # Where the model does not say, 1, 2, 3, ... are positions if the data's names differ.
    seems_so = names == numbered(p) and (np.any if width == p else np.all)(sources < 0)
    is_nameless = bool(getattr(model, "names_are_positions_", seems_so)) or not has_names
    if is_nameless or not dataset.names_features:
        if width == p:
            lacking = "model" if is_nameless else "data"
            return np.arange(p), [f"The {lacking} names no features: they were taken in order."]
        if not _has_training_columns(model, dataset, sources):
            raise ValueError(
                f"The model has {counted(p, 'feature')} and the data {width:,}. Without names in "
                "both, features are matched by position, so the numbers must be equal. Name a "
                "column of classes with --label, and leave out any other with --drop."
            )
    if (absent := required & (sources < 0)).any():
        raise ValueError(
            f"The data lacks {absent.sum():,} of the {counted(required.sum(), 'feature')} that the "
            f"model needs: {listed(as_array(names)[absent])}. Its own are "
            f"{listed(dataset.feature_names, 3)}."
        )
    notes = []
    if extra := width - np.count_nonzero(sources >= 0):
        notes.append(f"Left out {counted(extra, 'feature')} that the model does not know.")
    return sources, notes


def _by_name(names: list[str], own: np.ndarray) -> np.ndarray:
    """Where each name is among `own`, or −1. A number matches in any spelling."""
    sources = pd.Index(own).get_indexer(names)
    if len(absent := np.flatnonzero(sources < 0)):
        unused = np.setdiff1d(np.arange(len(own)), sources)
        plain = pd.Series(unused, [plain_number(name) for name in own[unused]])
        plain = plain[~plain.index.duplicated(keep=False)]
        wanted = pd.Index([plain_number(names[at]) for at in absent])
        sources[absent] = np.where(
            wanted.duplicated(False), -1, plain.reindex(wanted, fill_value=-1)
        )
    return sources


def _has_training_columns(model: Any, dataset: Dataset, sources: np.ndarray) -> bool:
    """Whether a table without a header just has the columns that training left out as well."""
    is_bare = not dataset.names_features and dataset.layout.startswith("text")
    if not is_bare or not hasattr(model, "feature_names_in_") or (sources < 0).any():
        return False
    beyond = dataset.feature_names[sources.max() + 1 :]
    return set(beyond) <= {getattr(model, "label_name_", None)}


def _in_model_order(X: Any, sources: np.ndarray) -> Iterator[tuple[int, Any]]:
    """Runs of samples with the model's columns. A feature without a source is zero."""
    present = np.flatnonzero(sources >= 0)
    n, p = X.shape[0], len(sources)
    if sparse.issparse(X):
        chosen = sparse.csr_array(X[:, sources[present]])
        yield 0, sparse.csr_array((chosen.data, present[chosen.indices], chosen.indptr), (n, p))
        return
    step = max(1, _VALUES_AT_ONCE // max(p, X.shape[1]))
    for start in range(0, n, step):
        values = as_blocks(X[start : start + step]).dense()
        block = np.zeros((len(values), p), values.dtype)
        block[:, present] = values[:, sources[present]]
        yield start, block


def _check_values(
    model: Any, block: Any, dataset: Dataset, rows: np.ndarray, sources: np.ndarray
) -> None:
    values = block.data if sparse.issparse(block) else block
    is_bad = np.isinf(values) if get_tags(model).input_tags.allow_nan else ~np.isfinite(values)
    if not is_bad.any():
        return
    at = int(np.argmax(is_bad))
    row, column = divmod(at, block.shape[1])
    if sparse.issparse(block):
        row, column = int(np.searchsorted(block.indptr, at, side="right")) - 1, block.indices[at]
    raise ValueError(
        f"The sample {dataset.sample_names[rows[row]]!r} has no finite value for "
        f"{dataset.feature_names[sources[column]]!r}, which this {type(model).__name__} needs. "
        "Fill it in, or leave the sample out with --drop NAME."
    )


def _truth(dataset: Dataset, classes: np.ndarray, notes: list[str]) -> np.ndarray:
    labels: Any = [None] * dataset.X.shape[0] if dataset.y is None else dataset.y
    exact, by_key = set(classes), {label_key(name): name for name in classes}
    meaning = {
        label: label if label in exact else by_key.get(label_key(label))
        for label in set(labels) - {None}
    }
    if unknown := sorted(label for label, name in meaning.items() if name is None):
        count = counted(sum(meaning.get(label, "") is None for label in labels), "sample")
        notes.append(
            f"The model has no class {listed(unknown)}, so the error leaves out {count}; each is "
            "still given one of the model's classes."
        )
    return as_array(map(meaning.get, labels))


def _scale_warning(model: Any, dataset: Dataset, sources: np.ndarray) -> str | None:
    """Compare the 1st, 50th and 99th percentiles with those of the training data."""
    present = sources[sources >= 0]
    if not hasattr(model, "typical_range_") or not len(present):
        return None
    old, new = model.typical_range_, typical_range(as_blocks(dataset.X).select(present))
    old_size, new_size = np.abs(old).max(), np.abs(new).max()
    if not old_size or not new_size:
        return None
    # A few values, or a few chosen features, may well differ from the whole table.
    is_comparable = 2 * len(present) >= len(sources) and len(present) * dataset.X.shape[0] >= 30
    is_comparable &= old[1] != 0 or dataset.X.shape[0] >= 5  # mostly zeros: samples vary widely
    most = 4 if is_comparable else 30
    is_shifted = is_comparable and abs(new[1] - old[1]) > 0.75 * max(np.ptp(old), np.ptp(new))
    if not is_shifted and 1 / most <= new_size / old_size <= most:
        return None
    return (
        "These samples are on another scale than the training data, so the predictions are "
        f"probably wrong. Most of their values lie from {new[0]:.4g} to {new[2]:.4g}, and those in "
        f"training from {old[0]:.4g} to {old[2]:.4g}. Prepare both alike: both as counts, say, or "
        "both as logarithms."
    )
