"""Which rows are one subject's, and so are held out together: the one place that decides it.

The first of these that shows subjects counts: the user's word, names that samples share, a column
of identifiers, and the likeness of the values. Exact copies of a row are always kept together.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from widelda.io.dataset import Dataset
from widelda.io.headings import words_of
from widelda.io.table import NONE
from widelda.messages import counted, quoted
from widelda.planning.columns import ID_SUFFIX, as_categories, unused_columns
from widelda.planning.decision import GIVEN, Decision, Options
from widelda.planning.likeness import Likeness
from widelda.planning.replicates import find_replicates, label_agreement_z, units_by_class
from widelda.study.copies import copies_and_groups
from widelda.study.study import Study, recoded

BY_NAMES, BY_LIKENESS = "(sample names)", "(likeness)"  # as values, where there is no column

_SUBJECT = re.compile(
    r"(.* )?(subject|subj|patient|donor|participant|individual|person|volunteer|animal|mouse|rat)"
    rf"{ID_SUFFIX}|(case|sample|specimen) ?id|pid|id"
)
# A column that is not named like a subject must have at least this many sets, of at most this mean
# size. Larger sets are more likely subtypes. Four against four are the fewest equal classes whose
# shuffles can reach p < 0.05.
_FEWEST_SUBJECTS, _SAMPLES_A_SUBJECT = 8, 12
_CLEAR_Z = 3.0  # p is about 0.001, so that a sheet of fifty idle columns seldom gives subjects


@dataclass(frozen=True, eq=False)
class Subjects:
    """Codes for each labelled sample, or None where every sample stands alone.

    Attributes
    ----------
    named : array or None
        The subjects that the user stated, or that names or a column show.
    held_out_together : array or None
        Those, with any sets that only their likeness shows, and with copies joined.
    n_copies : int
        Samples, or subjects, that copy another exactly.
    doubtful_share : float or None
        The share of samples in close sets that were not grouped, where that is most of them.
    likeness : Likeness
    """

    named: np.ndarray | None
    held_out_together: np.ndarray | None
    n_copies: int
    doubtful_share: float | None
    likeness: Likeness


def with_subject_column(dataset: Dataset, options: Options) -> tuple[Dataset, list[Decision]]:
    """The dataset with its groups, and the decision. There is none if only the values can tell."""
    if "groups" in options:
        return dataset, [Decision.stated("groups", options["groups"])]
    if dataset.groups is not None and dataset.group_name is None and "data" in options:
        evidence = f"samples share their names, which show {len(set(dataset.groups)):,} subjects"
        return dataset, [Decision.inferred("groups", BY_NAMES, evidence)]
    if dataset.groups is not None:
        return dataset, [Decision.stated("groups", dataset.group_name or GIVEN)]

    rows, candidates = dataset.is_labelled, []
    codes = recoded(np.asarray(dataset.y)[rows].astype(str))
    for name, values in unused_columns(dataset).items():
        # A sample without an entry is a subject of its own.
        entries = np.where(pd.isna(values), "sample " + dataset.sample_names, as_categories(values))
        groups = recoded(entries[rows].astype(str))
        is_named = bool(_SUBJECT.fullmatch(words_of(name)))
        repeats = 0 < groups.max() < len(groups) - 1
        if repeats and (is_named or _behaves_like_subjects(groups, codes)):
            candidates.append((not is_named, groups.max() + 1, name, entries, groups))
    if not candidates:
        return dataset, []
    # A fitting name comes first, and then the largest sets, which are the safest to hold out.
    _, count, name, entries, groups = min(candidates, key=lambda each: each[:2])
    if units_by_class(groups, codes).min() < 2:
        # A class is one subject. That cannot be held out, but it does confound the class.
        return replace(dataset, covariates=dataset.covariates | {name: entries}), []
    decision = Decision.inferred("groups", name, f"{quoted(name)} shows {count:,} subjects")
    return replace(dataset, groups=entries, group_name=name), [decision]


def decide_subjects(
    study: Study, prepared: Study, by_column: Decision | None, seed: int
) -> tuple[Subjects, Decision]:
    """Add what the values show to what `with_subject_column` decided."""
    named, likeness = study.groups, Likeness.of(prepared)
    together = copies_and_groups(study.X, study.labels, named)
    n_copies = _count(named, study) - _count(together, study)
    if by_column is not None:
        return Subjects(named, together, n_copies, None, likeness), by_column

    found = find_replicates(prepared, likeness, n_copies, seed)
    decision = Decision.inferred("groups", NONE, f"no column names subjects, and {found.evidence}")
    if found.groups is not None:
        with_copies = copies_and_groups(study.X, study.labels, found.groups)
        if _count(with_copies, study) < _count(together, study):  # the sets are not just the copies
            sizes = np.bincount(found.groups)
            sizes = sizes[sizes > 1]
            evidence = f"{sizes.sum():,} samples in {counted(len(sizes), 'set')}"
            together, decision = with_copies, Decision.inferred("groups", BY_LIKENESS, evidence)
    return Subjects(named, together, n_copies, found.doubtful_share, likeness), decision


def _count(groups: np.ndarray | None, study: Study) -> int:
    return study.X.shape[0] if groups is None else int(groups.max()) + 1


def _behaves_like_subjects(groups: np.ndarray, codes: np.ndarray) -> bool:
    """Many small sets that each have one class, or each class equally often, beyond any chance."""
    n, n_groups, n_units = len(groups), groups.max() + 1, units_by_class(groups, codes).sum()
    if n_groups < max(_FEWEST_SUBJECTS, n / _SAMPLES_A_SUBJECT) or not np.ptp(codes):
        return False
    agreement = label_agreement_z(groups, codes)
    if n_units == n_groups and agreement > _CLEAR_Z:
        return True
    table = np.zeros((n_groups, codes.max() + 1))
    np.add.at(table, (groups, codes), 1)
    is_balanced = n_units == n or np.ptp(table) == 0
    # Among many classes two samples mostly differ by chance, so agreement cannot fall far below
    # chance. There it is enough that a set holds at least half of the classes.
    is_crossed = agreement < -_CLEAR_Z or n >= max(2, (codes.max() + 1) / 2) * n_groups
    return bool(is_balanced and is_crossed)
