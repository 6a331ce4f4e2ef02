"""The folds behind every reported error: drawn by `Folds`, given by the user, or by batch."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from widelda.core.fold import Split
from widelda.messages import at_command_line, counted
from widelda.planning.decision import GIVEN, Decision, Options
from widelda.planning.replicates import units_by_class
from widelda.study.folds import Folds, given_splits
from widelda.study.inputs import about_continuous, first_draw
from widelda.study.study import Study, recoded

# Beyond so many samples, training on a fifth fewer changes the error by less than its interval, so
# five folds do. The lower number is for very wide data, on which each fit takes long.
_MOST_FOR_TEN_FOLDS, _MOST_IF_VERY_WIDE, _VERY_WIDE = 400, 150, 10_000
_MOST_FOR_FIVE_FOLDS = 10_000  # on the iterative route; beyond it, a third fewer hardly matter
_UNITS_TO_REPEAT = 40, 100  # below each, one more repeat evens out the luck of the folds
_MOST_BATCH_FOLDS = 10  # each costs a fit, so more batches are held out several at a time
# The user's folds are left as they are if their mixes of classes differ in no more than this share
# of the held-out samples. That moves an error by under half as much.
_NEGLIGIBLE_TILT = 0.05
_MOST_RARE = 3  # so many numbers that occur once each are measurements, and no rare classes


def decide_folds(
    study: Study, options: Options, cv: Any, seed: int, named_groups: np.ndarray | None
) -> tuple[list[Split], list[Decision]]:
    """The user's folds or, by default, ten for small studies, repeated for tiny ones.

    `named_groups` are those that the user knows of, and that their splitter `cv` must respect.
    """
    _require_two_of_each(study)
    if cv is not None:
        return _users_splits(study, cv, seed, named_groups), [Decision.stated("folds", GIVEN)]
    codes = study.labels.codes
    units = np.arange(len(codes)) if study.groups is None else study.groups
    n_units = int(units.max()) + 1
    size = f"there are {counted(n_units, 'sample' if study.groups is None else 'subject')}"
    n_folds = min(_usual_number_of_folds(study), int(units_by_class(units, codes).max()))
    n_repeats = 1
    if not study.route.is_iterative:
        n_repeats += sum(n_units < limit for limit in _UNITS_TO_REPEAT)
    folds, repeats = (
        Decision.stated(topic, options[topic])
        if topic in options
        else Decision.inferred(topic, usual, size)
        for topic, usual in [("folds", n_folds), ("repeats", n_repeats)]
    )
    if folds.value > n_units:
        warnings.warn(f"As {size}, there are {n_units} folds, not {folds.value}.", stacklevel=2)
        folds = replace(folds, value=n_units)
    scheme = Folds(folds.value, repeats.value, equal_classes=True, random_state=first_draw(seed))
    return [fold.split for fold in scheme.make(study.labels, study.groups)], [folds, repeats]


def batch_splits(study: Study) -> list[Split]:
    """Hold out each batch in turn, where that leaves at least two classes to learn."""
    if study.confounders is None or study.confounders.batches is None:
        return []
    splits, groups = [], study.groups
    folds = recoded(study.confounders.batches) % _MOST_BATCH_FOLDS
    for held in folds == np.unique(folds)[:, None]:
        barred = held if groups is None else np.isin(groups, groups[held])
        if len(np.unique(study.labels.codes[~barred])) > 1:
            splits.append(Split(np.flatnonzero(~barred), np.flatnonzero(held)))
    return splits


def _usual_number_of_folds(study: Study) -> int:
    n, p = study.X.shape
    if study.route.is_iterative and n > _MOST_FOR_FIVE_FOLDS:
        return 3
    return 10 if n <= (_MOST_IF_VERY_WIDE if p > _VERY_WIDE else _MOST_FOR_TEN_FOLDS) else 5


def _users_splits(study: Study, cv: Any, seed: int, named_groups: np.ndarray | None) -> list[Split]:
    if (earlier := _earlier_splits(cv, study)) is not None:
        return given_splits(earlier, study)
    if not (splits := given_splits(cv, replace(study, groups=named_groups))):
        raise ValueError("cv holds no folds. A generator can be used only once; pass a list.")
    return _made_fair(splits, study, np.random.default_rng(first_draw(seed)))


def _earlier_splits(cv: Any, study: Study) -> list[Split] | None:
    """The folds of an earlier result, which are fair already, and must stay just as they are."""
    splits = getattr(cv, "splits", cv)
    if not (isinstance(splits, list) and splits and all(isinstance(s, Split) for s in splits)):
        return None
    n, least = study.X.shape[0], max(np.concatenate(split).max() for split in splits) + 1
    earlier = len(cv.labels) if hasattr(cv, "labels") else max(least, n)
    if earlier != n:
        raise ValueError(
            f"cv holds the folds of {earlier:,} samples, but X has {n:,}. Pass the same samples in "
            "the same order, or cv=None."
        )
    return splits


def _made_fair(splits: list[Split], study: Study, rng: np.random.Generator) -> list[Split]:
    """Trim training sets: of held-out samples' replicates, and to the same mix of classes.

    Otherwise a class is rarest in training just when it is commonest in the test, and leaving one
    out makes a useless model nearly always wrong.
    """
    codes, groups, n_classes = study.labels.codes, study.groups, study.labels.n_classes
    if groups is not None:
        splits = [Split(a[~np.isin(groups[a], groups[b])], b) for a, b in splits]
    trained, tested = (
        np.array([np.bincount(codes[rows], minlength=n_classes) for rows in side])
        for side in zip(*splits, strict=True)
    )
    if (np.count_nonzero(trained, axis=1) < 2).any():
        raise ValueError(
            "A fold of cv has under two classes to train on, once repeated samples are held out "
            "together. Shuffle or stratify the folds, or pass cv=None."
        )
    is_whole = trained.all(axis=1)
    expected = np.outer(tested.sum(axis=1), tested.sum(axis=0)) / tested.sum()
    if not is_whole.any() or abs(tested - expected).sum() <= _NEGLIGIBLE_TILT * tested.sum():
        return splits
    mix = trained[is_whole].min(axis=0)
    for at in np.flatnonzero(is_whole):
        wanted, (train, test) = (mix * (trained[at] / mix).min() + 1e-9).astype(int), splits[at]
        kept = [
            rng.choice(train[codes[train] == k], n, replace=False) for k, n in enumerate(wanted)
        ]
        splits[at] = Split(np.sort(np.concatenate(kept)), test)
    return splits


def _require_two_of_each(study: Study) -> None:
    """A class can be tested only if some of it is left to learn from."""
    is_alone = study.labels.counts < 2
    if is_alone.sum() >= max(_MOST_RARE, len(is_alone) / 5):
        numbers = pd.to_numeric(study.y, errors="coerce")  # a file's classes are text
        if not np.isnan(numbers).any():
            raise ValueError(about_continuous("The label", numbers))
    cure = "Leave it out: drop its rows."
    if at_command_line.get():
        cure = "Leave it out: pass --classes with the others, or drop its rows."
    for code, name in enumerate(study.classes.tolist()):
        members = study.labels.codes == code
        if members.sum() < 2:
            raise ValueError(f"Class {name!r} has only 1 sample, and testing needs 2. {cure}")
        if study.groups is not None and len(np.unique(study.groups[members])) < 2:
            raise ValueError(
                f"All {members.sum()} samples of class {name!r} are in 1 group, or are copies "
                f"of one row, and testing needs 2 independent ones. {cure}"
            )
