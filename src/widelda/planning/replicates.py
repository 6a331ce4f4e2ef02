"""Decide from the values alone which samples are replicates of one another."""

from dataclasses import dataclass, replace

import numpy as np

from widelda.inference.levels import LEVEL
from widelda.inference.permutation import permutation_test
from widelda.planning.likeness import Likeness
from widelda.planning.linkage import N_PROBES
from widelda.study.study import Study

# Shares of the samples that lie in clear sets. Of 48 real studies with no subjects named, 44 reach
# at most the first, and the highest reaches 0.81.
_SOME, _MANY, _NEARLY_ALL = 0.35, 0.5, 0.85
# How far the members of sets must agree in their labels, in standard errors. The first is p = 0.008
# for the best of eleven ways to form sets. The second is p = 0.025, where the sets stand out too.
_AGREEMENT, _AGREEMENT_OF_CLEAR_SETS = 3.2, 2.0
_COMMON_PATTERNS = 0.1  # of the rows: if more equal another by chance, equal rows are ordinary


@dataclass(frozen=True, eq=False)
class Replicates:
    """The `groups` to hold out together, or else the `evidence` that there are none.

    `doubtful_share` of the samples lie in close sets that were left apart, if that is most of them.
    """

    groups: np.ndarray | None
    evidence: str = "no samples are alike enough to be replicates"
    doubtful_share: float | None = None


def find_replicates(prepared: Study, likeness: Likeness, n_copies: int, seed: int) -> Replicates:
    """Near copies are always grouped, and looser sets where nearly all samples are in one.

    Other sets may be subtypes or poses. They are grouped only if the finding rests on them: if
    their members share labels, while the classes do not differ from set to set.
    """
    codes = prepared.labels.codes
    if likeness.n_equal - n_copies >= _COMMON_PATTERNS * len(codes):
        return Replicates(None, "likeness cannot tell, as equal rows are common here")
    if likeness.is_too_small:
        return Replicates(None, "there are too few samples or features for likeness to tell")
    if (sets := likeness.close_sets()) is None:
        evidence = f"of {N_PROBES} samples that were compared with all, hardly any has a replicate"
        return Replicates(None, evidence)
    groups, doubtful_share = sets.near_copies, None
    suspected = max([sets.loose, *sets.cuts], key=lambda each: label_agreement_z(each, codes))
    needed = _AGREEMENT_OF_CLEAR_SETS if sets.share >= _SOME else _AGREEMENT
    if sets.share >= _NEARLY_ALL:
        groups = sets.loose
    elif label_agreement_z(suspected, codes) > needed:
        test = permutation_test(replace(prepared, groups=suspected), np.random.default_rng(seed))
        if test.p_value > LEVEL:
            groups = suspected
        elif sets.share >= _MANY:
            doubtful_share = sets.share
    if np.bincount(groups).max() < 2 or units_by_class(groups, codes).min() < 2:
        return Replicates(None, doubtful_share=doubtful_share)
    return Replicates(groups, doubtful_share=doubtful_share)


def label_agreement_z(groups: np.ndarray, codes: np.ndarray) -> float:
    """By how many standard errors a group's members share a label more often than by chance."""
    if not np.ptp(codes):
        return 0.0
    order = np.argsort(groups, kind="stable")
    agree = (np.diff(codes[order]) == 0)[np.diff(groups[order]) == 0]
    chance = ((np.bincount(codes) / len(codes)) ** 2).sum()
    return float((agree - chance).sum() / np.sqrt(max(len(agree), 1) * chance * (1 - chance)))


def units_by_class(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """In how many groups each class occurs."""
    return np.bincount(np.unique([codes, groups], axis=1)[0])
