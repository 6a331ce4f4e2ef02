"""Settle how a study is assessed: its groups, what it is adjusted for, and the values to test."""

from dataclasses import dataclass, replace

import numpy as np

from widelda.core.blocks import Blocks
from widelda.evaluation.notes import Note
from widelda.evaluation.replicates import group_replicates
from widelda.inference.permutation import PermutationTest, permutation_test
from widelda.planning.depth import DETECTION_LIMIT, without_depth
from widelda.planning.likeness import Likeness
from widelda.preprocessing.choice import Prepared, preprocessed
from widelda.study.copies import copies_and_groups
from widelda.study.study import Study

_CLOSE_CALL = 0.001, 0.3  # p-values that the luck of one thinning can carry across 0.05
_FEW = 0.1  # of the rows


@dataclass(frozen=True, eq=False)
class Design:
    """What was settled before any model is fitted. None of it depends on the model's results.

    Attributes
    ----------
    study : Study
        With every group, batch and covariate, whether given or found. Models are fitted to it.
    given_groups : array of shape (n_samples,), or None
    n_copies : int
        Samples, or groups, that copy another exactly.
    thinned : Blocks or None
        Values with the same sequencing depths in every class, on which models are assessed.
    prepared : Prepared
        Those values, or else the study's, as tests and views see them.
    likeness : Likeness
    notes : list of Note
    normalize : str
    """

    study: Study
    given_groups: np.ndarray | None
    n_copies: int
    thinned: Blocks | None
    prepared: Prepared
    likeness: Likeness
    notes: list[Note]
    normalize: str

    @classmethod
    def of(cls, study: Study, normalize: str, finds_groups: bool, seed: int) -> "Design":
        given, prepared = study.groups, preprocessed(study, normalize)
        likeness, groups, notes = Likeness.of(prepared.study), given, list[Note]()
        with_copies = copies_and_groups(study.X, study.labels, given)
        n_copies = _count(given, study) - _count(with_copies, study)
        if n_copies:
            notes.append(
                Note(
                    f"Exact copies of another sample: {n_copies:,}. Each was held out with "
                    "its original, and adds no evidence."
                )
            )
        # Equal rows that are no copies are common patterns, such as haplotypes, and no subjects.
        if (
            finds_groups
            and given is None
            and likeness.n_equal - n_copies < _FEW * len(likeness.rows)
        ):
            groups, about_replicates = group_replicates(prepared.study, likeness, seed)
            if groups is not None and n_copies:
                with_copies, copies = copies_and_groups(study.X, study.labels, groups), with_copies
                about_replicates *= _count(with_copies, study) < _count(copies, study)
            notes += about_replicates
        study, thinned = replace(study, groups=with_copies if n_copies else groups), None
        if normalize != "none":
            study, thinned = without_depth(study, seed)
        if thinned is None:
            prepared = replace(prepared, study=study.with_values(prepared.X))
        else:
            prepared = preprocessed(study.with_values(thinned), normalize)
            notes.append(
                Note(
                    "Sequencing depth may go with the class, so the error and the tests use "
                    "counts that were thinned at random until every class has the same depths."
                )
            )
        if study.confounders is not None:
            notes.append(Note(_about_confounders(study)))
        # Sets that only likeness shows may be the work of a cause that is yet to be named.
        likeness = replace(likeness, study=replace(study, groups=given).take(likeness.rows))
        return cls(study, given, n_copies, thinned, prepared, likeness, notes, normalize)

    def test_of_means(self, rng: np.random.Generator) -> PermutationTest:
        """The permutation test. A close call on thinned counts is the median of three thinnings."""
        tests = [permutation_test(self.prepared.study, rng)]
        if self.thinned is not None and _CLOSE_CALL[0] < tests[0].p_value <= _CLOSE_CALL[1]:
            for seed in rng.integers(2**31, size=2).tolist():
                thinned = without_depth(self.study, seed)[1] or self.thinned
                again = preprocessed(self.study.with_values(thinned), self.normalize).study
                tests.append(permutation_test(again, rng))
        median = sorted(tests, key=lambda test: test.p_value)[len(tests) // 2]
        return replace(median, feature_tails=tests[0].feature_tails)


def _count(groups: np.ndarray | None, study: Study) -> int:
    return study.X.shape[0] if groups is None else int(groups.max()) + 1


def _about_confounders(study: Study) -> str:
    assert study.confounders is not None
    *others, last = study.confounders.names
    weights = study.confounders.overlap(study.labels).weights
    worth = weights.sum() ** 2 / max(weights @ weights, 1e-300)
    reason = "The detection limit goes with the class. " * last.startswith(DETECTION_LIMIT)
    return (
        f"{reason}Adjusted for {', '.join(others)}{' and ' * bool(others)}{last}: samples are "
        "weighted so that the classes are alike in that, labels are shuffled only among like "
        f"samples, and each feature's test allows for it. The {len(weights):,} samples are then "
        f"worth {worth:,.0f}."
    )
