"""The plain results of cross-validating one model, and the verdict that follows from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from widelda.core.fold import Split
from widelda.evaluation.by_batch import ByBatch
from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.model_test import ModelTest
from widelda.evaluation.notes import Note
from widelda.evaluation.performance import Performance
from widelda.inference.levels import LEVEL
from widelda.inference.permutation import PermutationTest
from widelda.planning.plan import StudyPlan


@dataclass(frozen=True, eq=False, repr=False)
class EvaluationResult(Performance):
    """`api.evaluation.Evaluation` documents the attributes. `doubts` are what the checks found."""

    plan: StudyPlan
    linear_held_out: HeldOut | None
    features: pd.DataFrame
    permutation: PermutationTest
    model_test: ModelTest | None
    totals_error: float | None
    label_copies: list[str]
    batch: ByBatch | None
    doubts: list[Note]
    fold_coordinates: list[np.ndarray]

    @property
    def verdict(self) -> str:
        if self.confounded_with is not None:
            return "confounded"
        if self.p_value <= LEVEL:
            return "predictive" if self.beats_chance else "different"
        return "inconclusive" if self.beats_chance else "no evidence"

    @property
    def is_finding(self) -> bool:
        """Whether the classes differ. If not, the leading features are only the luckiest."""
        return self.verdict in ("predictive", "different")

    @property
    def p_value(self) -> float:
        return (self.model_test or self.permutation).p_value

    @cached_property
    def linear_error(self) -> Estimate | None:
        return None if self.linear_held_out is None else self.linear_held_out.error(self.priors)

    @cached_property
    def paired_order(self) -> Estimate | None:
        return self.held_out.paired_order()

    @property
    def confounded_with(self) -> str | None:
        return self.plan.confounded_with

    @property
    def splits(self) -> list[Split]:
        return self.plan.splits

    @property
    def n_groups(self) -> int | None:
        named = self.plan.subjects.named
        return None if named is None else int(named.max()) + 1

    @property
    def n_copies(self) -> int:
        return self.plan.subjects.n_copies
