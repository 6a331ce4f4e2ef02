"""Find a model's features in new data, and hand the samples over in the model's order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from widelda.core.blocks import as_blocks
from widelda.io.cells.numbers import as_texts
from widelda.io.dataset import Dataset
from widelda.io.matching import COLUMNS, match_names
from widelda.io.name_lists import as_array, numbered
from widelda.messages import counted, listed, option

_VALUES_AT_ONCE = 2**23


@dataclass(frozen=True, eq=False)
class Matching:
    """Where a model's features are in a dataset.

    Attributes
    ----------
    sources : array of shape (n_features,)
        Each feature's column in the dataset, or −1.
    stand_ins : array of shape (n_features,)
        The value, 0 or NaN, of a feature that is not read.
    required, is_read : boolean arrays of shape (n_features,)
        The features that the model needs, and those that are taken from the dataset.
    notes, cautions : lists of str
    """

    sources: np.ndarray
    stand_ins: np.ndarray
    required: np.ndarray
    is_read: np.ndarray
    notes: list[str]
    cautions: list[str]

    def blocks(self, X: Any) -> Iterator[tuple[int, Any]]:
        """Blocks of samples in the model's columns, each after the position of its first sample."""
        present = np.flatnonzero(self.is_read)
        n, p = X.shape[0], len(self.sources)
        if sparse.issparse(X) and not np.isnan(self.stand_ins).any():
            chosen = sparse.csr_array(X[:, self.sources[present]])
            yield 0, sparse.csr_array((chosen.data, present[chosen.indices], chosen.indptr), (n, p))
            return
        step = max(1, _VALUES_AT_ONCE // max(p, X.shape[1]))
        for start in range(0, n, step):
            values = as_blocks(X[start : start + step]).dense()
            block = np.tile(self.stand_ins.astype(values.dtype), (len(values), 1))
            block[:, present] = values[:, self.sources[present]]
            yield start, block


def match_features(model: Any, dataset: Dataset, absent: str | None) -> Matching:
    """`absent` is "zero" or "missing" for needed features that the data lacks; None refuses."""
    has_names, p = hasattr(model, "feature_names_in_"), model.n_features_in_
    names = as_texts(model.feature_names_in_).tolist() if has_names else numbered(p)
    required, takes_gaps = _required_features(model), get_tags(model).input_tags.allow_nan
    sources, notes, cautions = _sources(model, dataset, names, required)
    stand_ins = np.zeros(p)
    if (lacking := required & (sources < 0)).any():
        notes.append(_about_lacking(model, dataset, as_array(names)[lacking], required, absent))
        stand_ins[lacking] = np.nan if absent == "missing" else 0
    # A model that refuses gaps is not given the features that it does not need, so that a gap in
    # one of those cannot stop it.
    is_read = (sources >= 0) & (required | takes_gaps)
    if takes_gaps and not sparse.issparse(dataset.X):
        # The model fills gaps from a sample's other features, and would take a zero as measured.
        stand_ins[~required] = np.nan
    return Matching(sources, stand_ins, required, is_read, notes, cautions)


def _required_features(model: Any) -> np.ndarray:
    if hasattr(model, "required_features_"):
        return model.required_features_
    if hasattr(model, "coef_"):
        return (model.coef_ != 0).any(axis=0)
    return np.ones(model.n_features_in_, dtype=bool)


def _sources(
    model: Any, dataset: Dataset, names: list[str], required: np.ndarray
) -> tuple[np.ndarray, list[str], list[str]]:
    p, width = len(names), dataset.X.shape[1]
    has_names = hasattr(model, "feature_names_in_")
    sources = match_names(names, dataset.feature_names, COLUMNS)
    # A model may not record whether its names 1, 2, 3, ... are only positions. They seem to be if
    # the data lacks them all, or is as wide as the model and lacks some.
    seems_so = names == numbered(p) and (np.any if width == p else np.all)(sources < 0)
    is_nameless = bool(getattr(model, "names_are_positions_", seems_so)) or not has_names
    if is_nameless or not dataset.names_features:
        if width == p:
            lacking = "model" if is_nameless else "data"
            return np.arange(p), [f"The {lacking} names no features: they were taken in order."], []
        if not _has_training_columns(model, dataset, sources):
            raise ValueError(
                f"The model has {counted(p, 'feature')} and the data {width:,}. Without names in "
                "both, features are matched by position, so the numbers must be equal. Name a "
                f"column of classes with {option('label')}, and leave out any other with "
                f"{option('drop')}."
            )
    notes = []
    if extra := width - np.count_nonzero(sources >= 0):
        notes.append(f"Left out {counted(extra, 'feature')} that the model does not know.")
    return sources, notes, _about_repeats(names, dataset.feature_names, sources, required)


def _about_lacking(
    model: Any, dataset: Dataset, names: np.ndarray, required: np.ndarray, absent: str | None
) -> str:
    """What was done about needed features that the data lacks, or an error."""
    fact = (
        f"The data lacks {len(names):,} of the {counted(required.sum(), 'feature')} that the "
        f"model needs: {listed(names)}."
    )
    if len(names) == required.sum():
        raise ValueError(f"{fact} Its own are {listed(dataset.feature_names, 3)}.")
    takes_gaps = get_tags(model).input_tags.allow_nan
    if absent is None or (absent == "missing" and not takes_gaps):
        otherwise = (
            f"If they were not measured, pass {option('absent', 'missing')}."
            if takes_gaps
            else f"A {type(model).__name__} cannot fill in any that were not measured."
        )
        raise ValueError(
            f"{fact} Its own are {listed(dataset.feature_names, 3)}. If they were looked for and "
            f"not found, as with taxa, pass {option('absent', 'zero')}. {otherwise}"
        )
    return f"{fact} They were taken as {absent}."


def _about_repeats(
    names: list[str], own: np.ndarray, sources: np.ndarray, required: np.ndarray
) -> list[str]:
    """Refuse or warn about repeated names, whose copies only their order tells apart.

    `read` names the copies TP53, TP53.1, ... in the order of the file.
    """
    is_matched = np.isin(np.arange(len(own)), sources)
    is_needed = np.isin(np.arange(len(own)), sources[required])
    unsettled = [
        own[first]
        for first, *copies in _repeats(own.tolist())
        if is_needed[first] and not is_matched[copies].any()
    ]
    if unsettled:
        raise ValueError(
            f"The data repeats {listed(unsettled)}, of which the model has one each, so the order "
            "would decide which is used. Keep one of each, or rename the others."
        )
    repeated = [names[at[0]] for at in _repeats(names) if required[at].any()]
    if not repeated:
        return []
    caution = (
        f"Repeated feature names ({listed(repeated)}) were matched by their order, so their copies "
        "must stand in the same order as in training."
    )
    if (np.diff(sources[sources >= 0]) < 0).any():
        caution += " The other features do not: check them, or give each its own name."
    return [caution]


def _repeats(names: list[str]) -> list[list[int]]:
    """The positions of each family such as TP53, TP53.1, TP53.2."""
    seconds = [name[:-2] for name in names if name.endswith(".1")]
    places = {name: at for at, name in enumerate(names)} if seconds else {}
    families = []
    for stem in filter(places.__contains__, seconds):
        family = [places[stem]]
        while (copy := f"{stem}.{len(family)}") in places:
            family.append(places[copy])
        if len(family) == 2 or not stem.isdecimal():  # 400, 400.1, 400.2 are wavelengths
            families.append(family)
    return families


def _has_training_columns(model: Any, dataset: Dataset, sources: np.ndarray) -> bool:
    """Whether a table without a header is wider only by columns that training left out."""
    is_bare = not dataset.names_features and dataset.layout.startswith("text")
    if not is_bare or not hasattr(model, "feature_names_in_") or (sources < 0).any():
        return False
    beyond = dataset.feature_names[sources.max() + 1 :]
    return set(beyond) <= {getattr(model, "label_name_", None)}
