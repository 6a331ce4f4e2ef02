"""Classify new samples with a fitted model, and give no class where none can be trusted."""

import os
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from widelda.core.blocks import as_blocks, typical_range
from widelda.estimators.analysed import called_codes
from widelda.evaluation.shift import Shift
from widelda.io.cells.numbers import as_texts
from widelda.io.dataset import Dataset
from widelda.io.matching import find_class
from widelda.messages import counted, listed, option
from widelda.methods.typicality import MEANINGS
from widelda.storage.model_file import load
from widelda.workflows.assays import named_as_in_training
from widelda.workflows.matching import Matching, match_features

NO_VALUES = "no value that the model uses"
_TOO_MANY_GAPS = "too much missing of what the model needs"


def as_classifier(model: Any) -> Any:
    """A fitted classifier, from itself or from its file."""
    path = model if isinstance(model, str | os.PathLike) else None
    model = model if path is None else load(path)
    if not hasattr(model, "predict_proba"):
        name = type(model).__name__
        if path is not None:
            raise ValueError(
                f"{path} holds a {name}, which projects samples but does not classify them. "
                "In Python: widelda.load(path).transform(X)"
            )
        raise ValueError(
            f"model must be a fitted classifier with probabilities, such as analyze(...).model, "
            f"or the path of a model file; not a {name}."
        )
    check_is_fitted(model)
    return model


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a model makes of a dataset.

    Attributes
    ----------
    dataset : Dataset
    classes : array of shape (n_classes,)
    predicted, truth : arrays of shape (n_samples,)
        Positions in `classes`; −1 for a withheld sample, and for a label that is none of them.
    probabilities : array of shape (n_samples, n_classes)
        NaN for a withheld sample.
    reasons : array of shape (n_samples,)
        Why a sample is not to be trusted, or None.
    shift : Shift
        With each sample's typicality.
    notes, cautions : lists of str
    """

    dataset: Dataset
    classes: np.ndarray
    predicted: np.ndarray
    truth: np.ndarray
    probabilities: np.ndarray
    reasons: np.ndarray
    shift: Shift
    notes: list[str]
    cautions: list[str]

    @property
    def is_tested(self) -> np.ndarray:
        return (self.truth >= 0) & (self.predicted >= 0)

    @property
    def predicted_names(self) -> np.ndarray:
        return np.append(self.classes.astype(object), [None])[self.predicted]

    def to_frame(self) -> pd.DataFrame:
        predicted = pd.Series(self.predicted_names, dtype=object)
        columns = {
            "sample": self.dataset.sample_names,
            "predicted": predicted if predicted.hasnans else predicted.infer_objects(),
        }
        columns |= {f"p_{c}": p for c, p in zip(self.classes, self.probabilities.T, strict=True)}
        return pd.DataFrame(columns | {"typicality": self.shift.typicality, "reason": self.reasons})


def predict_dataset(
    model: Any, dataset: Dataset, absent: str | None = None, force: bool = False
) -> Predictions:
    if absent not in (None, "zero", "missing"):
        raise ValueError(f"{option('absent')} takes 'zero' or 'missing', not {absent!r}.")
    dataset = named_as_in_training(model, dataset, absent)
    matching = match_features(model, dataset, absent)
    classes, n = np.asarray(model.classes_), dataset.X.shape[0]
    probabilities, typicality = np.full((n, len(classes)), np.nan), np.full(n, np.nan)
    reasons = np.full(n, NO_VALUES, dtype=object)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        for start, block in matching.blocks(dataset.X):
            rows = np.arange(start, start + block.shape[0])
            if len(empty := _empty_rows(block, np.flatnonzero(matching.required))):
                rows, block = np.delete(rows, empty), np.delete(block, empty, axis=0)
            if len(rows):
                _check_values(model, block, dataset, rows, matching.sources)
                probabilities[rows] = model.predict_proba(block)
                typicality[rows], reasons[rows] = _judged(model, block)
    if (reasons == NO_VALUES).all():
        raise ValueError("No sample has a value for any feature that the model uses.")
    if not force:
        probabilities[pd.notna(reasons)] = np.nan
    notes = list(matching.notes)
    return Predictions(
        dataset,
        classes,
        _called(model, probabilities, notes),
        _truth(dataset, as_texts(classes), notes),
        probabilities,
        reasons,
        Shift(typicality),
        notes,
        [*_about_scale(model, dataset, matching), *matching.cautions],
    )


def _judged(model: Any, block: Any) -> tuple[Any, Any]:
    """Each sample's typicality, and any reason to withhold it."""
    if not hasattr(model, "_typicality_model"):
        return np.nan, None
    novelty = model.novelty(block)
    reasons = np.array(MEANINGS, dtype=object)[novelty.argmax(axis=1)]
    reasons[novelty.max(axis=1) <= 1] = None
    if hasattr(linear := getattr(model, "linear_", model), "tolerated_gaps_"):
        gaps = linear.share_of_gaps(as_blocks(block), model.feature_importances_)
        reasons[gaps > linear.tolerated_gaps_] = _TOO_MANY_GAPS
    return model._typicality_model.fitted.p_values(novelty), reasons


def _called(model: Any, probabilities: np.ndarray, notes: list[str]) -> np.ndarray:
    """Each sample's class as a code, and −1 where it has no probabilities."""
    if (threshold := getattr(model, "threshold_", None)) is not None:
        notes.append(
            f"The model calls {listed([model.positive_])} from a probability of {threshold:.3g}."
        )
    return np.where(np.isnan(probabilities[:, 0]), -1, called_codes(model, probabilities))


def _empty_rows(block: Any, columns: np.ndarray) -> np.ndarray:
    if sparse.issparse(block) or not len(columns):
        return columns[:0]
    rows = np.flatnonzero(np.isnan(block[:, columns[0]]))
    return rows[np.isnan(block[np.ix_(rows, columns)]).all(axis=1)]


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
        f"Fill it in, or leave the sample out with {option('drop', 'NAME')}."
    )


def _truth(dataset: Dataset, classes: np.ndarray, notes: list[str]) -> np.ndarray:
    if dataset.y is None:
        return np.full(dataset.X.shape[0], -1)
    labels, names = as_texts(dataset.y), classes.tolist()
    places = {label: find_class(label, names) for label in set(labels)}
    meaning = {label: -1 if at is None else at for label, at in places.items()}
    truth = np.where(dataset.is_labelled, [meaning[label] for label in labels], -1)
    if (is_unknown := dataset.is_labelled & (truth < 0)).any():
        notes.append(
            f"The model has no class {listed(sorted(set(labels[is_unknown])))}, so the error "
            f"leaves out {counted(int(is_unknown.sum()), 'sample')}."
        )
    return truth


def _about_scale(model: Any, dataset: Dataset, matching: Matching) -> list[str]:
    """For trees and version-1 models, which have no typicality: compare three percentiles."""
    sources = matching.sources
    present = sources[sources >= 0]
    if not hasattr(model, "typical_range_") or not len(present):
        return []
    old, new = model.typical_range_, typical_range(as_blocks(dataset.X).select(present))
    old_size, new_size = np.abs(old).max(), np.abs(new).max()
    if not old_size or not new_size:
        return []
    # A few values, or a few chosen features, may well differ from the whole table.
    is_comparable = 2 * len(present) >= len(sources) and len(present) * dataset.X.shape[0] >= 30
    is_comparable &= old[1] != 0 or dataset.X.shape[0] >= 5  # mostly zeros: samples vary widely
    most = 4 if is_comparable else 30
    is_shifted = is_comparable and abs(new[1] - old[1]) > 0.75 * max(np.ptp(old), np.ptp(new))
    if not is_shifted and 1 / most <= new_size / old_size <= most:
        return []
    return [
        "These samples are on another scale than the training data, so the predictions are "
        f"probably wrong. Most of their values lie from {new[0]:.4g} to {new[2]:.4g}, and those in "
        f"training from {old[0]:.4g} to {old[2]:.4g}. Prepare both alike: both as counts, say, or "
        "both as logarithms."
    ]
