"""Decide which samples to hold out together, where nobody has said."""

from dataclasses import replace

import numpy as np

from widelda.evaluation.notes import Note, how_to_turn_off
from widelda.inference.permutation import permutation_test
from widelda.messages import counted, option
from widelda.planning.likeness import Likeness
from widelda.study.study import Study

# Shares of the samples that lie in clear sets. Independent samples of real studies reach a third.
_SOME, _MANY, _NEARLY_ALL = 0.35, 0.5, 0.85
_AGREEMENT = 3.2, 2.0  # standard errors: for the best of many cuts, and where sets stand out too


def group_replicates(
    prepared: Study, likeness: Likeness, seed: int
) -> tuple[np.ndarray | None, list[Note]]:
    """Near copies are always grouped, and looser sets where nearly all samples are in one.

    Other sets may be subtypes or poses. They are grouped if the finding rests on them: if
    their members share labels, while the classes do not differ from set to set.
    """
    codes = prepared.labels.codes
    if (found := likeness.replicates(len(codes))) is None:
        return None, []
    groups, notes = found.near_copies, []
    suspected = max([found.loose, *found.cuts], key=lambda sets: share_labels(sets, codes))
    if found.share >= _NEARLY_ALL:
        groups = found.loose
    elif share_labels(suspected, codes) > _AGREEMENT[found.share >= _SOME]:
        grouped = replace(prepared, groups=suspected)
        if permutation_test(grouped, np.random.default_rng(seed)).p_value > 0.05:
            groups = suspected
        elif found.share >= _MANY:
            text = (
                f"{found.share:.0%} of the samples come in small sets that are much alike. The "
                "classes differ from set to set too, but if a set is one subject, the error is too "
                "low."
            )
            advice = f"Name the subjects with {option('groups')}."
            notes.append(Note(text, is_caution=True, advice=advice))
    sizes = np.bincount(groups)
    if sizes.max() < 2 or units_by_class(groups, codes).min() < 2:
        return None, notes
    text = (
        f"Repeated samples, found by their likeness: {sizes[sizes > 1].sum():,} samples in "
        f"{counted(int((sizes > 1).sum()), 'set')}. Each set was held out, and tested, as one."
    )
    return groups, [Note(text, advice=how_to_turn_off("groups")), *notes]


def share_labels(groups: np.ndarray, codes: np.ndarray) -> float:
    """By how many standard errors a group's members agree more often than by chance."""
    order = np.argsort(groups, kind="stable")
    agree = (np.diff(codes[order]) == 0)[np.diff(groups[order]) == 0]
    chance = ((np.bincount(codes) / len(codes)) ** 2).sum()
    return float((agree - chance).sum() / np.sqrt(max(len(agree), 1) * chance * (1 - chance)))


def units_by_class(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """In how many groups each class occurs."""
    return np.bincount(np.unique([codes, groups], axis=1)[0])
