"""Give new samples' assays and features the names that they had in training."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from widelda.io.assays import unqualified
from widelda.io.dataset import Dataset
from widelda.io.matching import COLUMNS, match_names
from widelda.io.name_lists import as_array, distinct, numbered
from widelda.messages import counted, listed, option, quoted

# A pair of assays scores the share of features in common, from 0 to 1. This is added where their
# names agree, which tells apart assays that have the same features.
_NAME_BONUS = 1.0


def assays_of(model: Any) -> dict[str, np.ndarray]:
    """The columns of each assay that the model was fitted to; empty unless there were several."""
    return getattr(model, "assays_", {})


def as_files_name_it(model: Any) -> Any:
    """A stand-in for the model in `read`, which also knows the names without their assay."""
    if not (assays := assays_of(model)):
        return model
    names = model.feature_names_in_
    own = [name for assay, at in assays.items() for name in unqualified(assay, names[at])]
    label = getattr(model, "label_name_", None)
    return SimpleNamespace(feature_names_in_=[*names, *own], label_name_=label)


def named_as_in_training(model: Any, dataset: Dataset, absent: str | None = None) -> Dataset:
    """Pair each of the data's assays with one of the model's, by its features and its name.

    An assay that the model needs, and the data lacks, is an error unless `absent` says what to do.
    """
    if not (assays := assays_of(model)):
        return dataset
    trained, names = model.feature_names_in_, dataset.feature_names.copy()
    if not dataset.names_features and len(names) == len(trained):
        return dataset  # all assays side by side, to be taken in order
    own = {
        a: dict(zip(unqualified(a, trained[at]), trained[at], strict=True))
        for a, at in assays.items()
    }
    stem = dataset.files[0].name if dataset.files else ""
    stem = stem if dataset.assays is None else dataset.assays[0]
    given = dataset.assay_columns or {stem: np.arange(len(names))}
    known = [name for each in own.values() for name in each]
    bare = {assay: _respelled(unqualified(assay, names[at]), known) for assay, at in given.items()}
    is_present = match_names(trained, names, COLUMNS) >= 0
    is_joined = (
        dataset.assays is None and sum(is_present[at].mean() > 0.5 for at in assays.values()) > 1
    )
    pairs = {} if is_joined else _pairs(bare, own)
    for assay, partner in pairs.items():
        if _are_positions(list(own[partner])) and len(bare[assay]) != len(own[partner]):
            raise ValueError(
                f"The model's assay {quoted(partner)} has {counted(len(own[partner]), 'feature')} "
                f"and the data's {len(bare[assay]):,}. Without names, features are matched by "
                "position, so the numbers must be equal."
            )
        # An extra feature of this assay may be named like a feature of another. It gets this
        # assay's prefix, so that it is not taken for that one.
        others = set(trained).difference(own[partner].values())
        names[given[assay]] = [
            own[partner].get(name, f"{partner}:{name}" if name in others else name)
            for name in bare[assay]
        ]
    is_present = match_names(trained, names, COLUMNS) >= 0
    lacking = [
        assay
        for assay, at in assays.items()
        if model.required_features_[at].any() and not is_present[at].any()
    ]
    if lacking and absent is None and len(lacking) < len(assays):
        raise ValueError(
            f"The model was fitted to {counted(len(assays), 'assay')} ({listed(assays)}), and the "
            f"data lacks {listed(lacking)}. Give every assay, or fit a model to those that you "
            f"have, or pass {option('absent', 'missing')} to predict without it."
        )
    notes = [
        f"{quoted(assay)} was taken for the model's assay {quoted(partner)}."
        for assay, partner in pairs.items()
        if assay and assay != partner
    ]
    names = as_array(distinct(names.tolist())[0])
    return replace(
        dataset, feature_names=names, names_features=True, notes=(*dataset.notes, *notes)
    )


def _respelled(names: list[str], known: list[str]) -> list[str]:
    """Each name as the model spells it, if the model has it."""
    places = match_names(names, known, COLUMNS).tolist()
    return [known[at] if at >= 0 else name for name, at in zip(names, places, strict=True)]


def _are_positions(names: list[str]) -> bool:
    return names in (numbered(len(names)), [f"x{j}" for j in range(len(names))])


def _name_bonus(trained: str, given: str) -> float:
    """In full for the same name, and half for one that holds it, as new_liver holds liver."""
    if given == trained:
        return _NAME_BONUS
    return _NAME_BONUS / 2 if trained.casefold() in given.casefold() else 0


def _pairs(given: dict[str, list[str]], trained: dict[str, dict[str, str]]) -> dict[str, str]:
    shares = np.array(
        [
            [len(own.keys() & names) / len(own) for own in trained.values()]
            for names in given.values()
        ]
    )
    bonuses = np.array([[_name_bonus(own, name) for own in trained] for name in given])
    scores = np.where(shares > 0, shares + bonuses, 0)
    rows, columns = linear_sum_assignment(scores, maximize=True)
    ours, theirs, pairs = list(given), list(trained), {}
    for row, column in zip(rows, columns, strict=True):
        if not scores[row, column]:
            continue
        otherwise = scores.copy()
        otherwise[row, column] = 0
        second = otherwise[linear_sum_assignment(otherwise, maximize=True)].sum()
        if np.isclose(second, scores[rows, columns].sum()):
            raise ValueError(
                f"The features of {quoted(ours[row]) if ours[row] else 'X'} fit several of "
                f"the model's assays ({listed(theirs)}). Name each file, or each key of X, "
                "after its assay."
            )
        pairs[ours[row]] = theirs[column]
    return pairs
