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
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.shift import Shift
from widelda.io.cells.numbers import as_texts
from widelda.io.dataset import Dataset
from widelda.io.in_memory import as_dataset
from widelda.io.matching import CLASSES, spelling
from widelda.messages import counted, listed, option
from widelda.methods.typicality import MEANINGS
from widelda.storage.model_file import load
from widelda.workflows.assays import named_as_in_training
from widelda.workflows.matching import Matching, match_features

_NO_VALUES = "no value that the model uses"
_TOO_MANY_GAPS = "too much missing of what the model needs"


def predict(model: Any, X: Any, *, absent: str | None = None, force: bool = False) -> pd.DataFrame:
    """Classify new samples, matching features by name and withholding those unlike any in training.

    Parameters
    ----------
    model : fitted classifier, or the path of a model file
    X : data frame, Dataset, array, sparse matrix, or dict of these by assay
        Samples × features. Without names, features are matched by position. NaN is a missing value.
    absent : "zero" or "missing", default=None
        What stands in for needed features that X lacks. By default they are an error.
    force : bool, default=False
        Give a class to every sample that has values.

    Returns
    -------
    DataFrame
        A row a sample: `predicted`, `p_<class>` for each class, `typicality`, and `reason`, which
        says why a sample is withheld, or would be without `force`. A withheld sample has no class
        and no probabilities. `attrs["notes"]` has sentences on the matching and on any shift.

    See Also
    --------
    validate : How well the model does on new samples whose classes are known.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from widelda import WideLDA
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> new = X.iloc[[1, 3], ::-1].copy()
    >>> new.loc[3] = 5
    >>> predict(WideLDA().fit(X[::2], y[::2]), new)["predicted"].tolist()
    [0, None]
    """
    model = as_classifier(model)
    X = X.to_frame().T.infer_objects() if isinstance(X, pd.Series) else X
    result = predict_dataset(model, as_dataset(X, None, model=model), absent, force)
    for caution in result.cautions:
        warnings.warn(caution, stacklevel=2)
    table = result.to_frame().set_index("sample")
    if isinstance(X, pd.DataFrame):
        table.index = X.index
    elif not isinstance(X, Dataset | dict):
        table = table.reset_index(drop=True)
    table.attrs["notes"] = [*result.warnings(), *result.remarks()]
    return table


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

    def held_out(self) -> HeldOut:
        """Of the samples that have both a label and a prediction. The scores are log odds."""
        rows, groups = np.flatnonzero(self.is_tested), self.dataset.groups
        if groups is not None:
            groups = pd.factorize(groups[rows])[0]  # a sample without a subject is its own
            groups = np.where(groups < 0, len(rows) + np.arange(len(rows)), groups)
        found, called = self.probabilities[rows], self.predicted[rows]
        # Adding up the other classes keeps the order of probabilities that round to 1.
        own, others = np.log(np.maximum([found, found @ (1 - np.eye(found.shape[1]))], 1e-300))
        order = np.arange(len(rows))
        return HeldOut(
            self.truth[rows], groups, order, 0 * order, called, called, found, own - others
        )

    def warnings(self) -> list[str]:
        """What must be read before the predictions are."""
        found = []
        for reason in pd.unique(self.reasons[pd.notna(self.reasons)]):
            is_own = self.reasons == reason
            is_forced = self.predicted[is_own][0] >= 0
            found.append(
                f"{'Not to be trusted' if is_forced else 'Withheld'}, for {reason}: "
                f"{counted(int(is_own.sum()), 'sample')} "
                f"({listed(self.dataset.sample_names[is_own])})."
            )
        if set(self.reasons) & set(MEANINGS):
            found.append(
                "Check that they are of the same kind as the training samples, and on the same "
                "scale: both as counts, say, or both as logarithms to one base."
            )
        if ((self.predicted < 0) & pd.notna(self.reasons) & (self.reasons != _NO_VALUES)).any():
            found.append(f"{option('force', True)} predicts them all the same.")
        found = [" ".join(found)] if found else []
        return [*found, *self.cautions, *[self.shift.describe()] * self.shift.is_clear]

    def remarks(self) -> list[str]:
        usual = "" if self.shift.is_clear else self.shift.describe()
        return [*self.notes, *filter(None, [usual])]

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
    reasons = np.full(n, _NO_VALUES, dtype=object)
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
    if (reasons == _NO_VALUES).all():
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
    codes = {spelling(name, CLASSES): code for code, name in enumerate(classes)}
    exact = {name: code for code, name in enumerate(classes)}
    labels = as_texts(dataset.y)
    meaning = {
        label: exact.get(label, codes.get(spelling(label, CLASSES), -1)) for label in set(labels)
    }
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
