"""The plain results of several models on the same folds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from widelda.core.fold import Split
from widelda.evaluation.differences import auc_difference, error_difference
from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.notes import Note
from widelda.evaluation.performance import Performance, estimate_columns
from widelda.io.dataset import Dataset
from widelda.messages import listed
from widelda.planning.plan import StudyPlan

COVARIATES_ALONE, BOTH = "covariates alone", "both"


def alone(assay: str) -> str:
    """The name of an assay's row."""
    return f"{assay} alone"


class Difference(NamedTuple):
    """One model's error and AUC less another's, each a value with its paired 95% interval."""

    error: Estimate
    auc: Estimate

    @property
    def verdict(self) -> str:
        """Whether the first is "better" or "worse" in either figure, "mixed", or "unclear"."""
        is_better = self.error.interval[1] < 0 or self.auc.interval[0] > 0
        is_worse = self.error.interval[0] > 0 or self.auc.interval[1] < 0
        if is_better:
            return "mixed" if is_worse else "better"
        return "worse" if is_worse else "unclear"

    def __str__(self) -> str:
        return f"error {in_points(self.error)} points, AUC {in_units(self.auc)}"


def in_points(estimate: Estimate) -> str:
    value, (low, high) = estimate
    return f"{100 * value:+z.1f} ({100 * low:+z.1f} to {100 * high:+z.1f})"


def in_units(estimate: Estimate) -> str:
    value, (low, high) = estimate
    return f"{value:+z.2f} ({low:+z.2f} to {high:+z.2f})"


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonResult:
    """`api.comparison.Comparison` documents the attributes. `doubts` are what the checks found."""

    plan: StudyPlan
    performances: dict[str, Performance]
    estimators: dict[str, Any]
    covariates: list[str]
    doubts: list[Note]

    def difference(self, model: str, other: str | None = None) -> Difference:
        """How one row of the table differs from another.

        Parameters
        ----------
        model : str
        other : str, default=None
            By default the first row.

        Returns
        -------
        Difference
            `error` and `auc` are each `model`'s less `other`'s, as (value, interval). `verdict` is
            "better", "worse", "mixed" or "unclear".
        """
        names = model, self.models[0] if other is None else other
        if unknown := [name for name in names if name not in self.held_out]:
            raise ValueError(
                f"No row is named {listed(unknown)}. They are {listed(self.held_out, 20)}."
            )
        if names[0] == names[1]:
            nothing = Estimate(0.0, (0.0, 0.0))
            return Difference(nothing, nothing)
        pair = [self.held_out[name] for name in names]
        return Difference(error_difference(*pair), auc_difference(*pair))

    @cached_property
    def from_first(self) -> dict[str, Difference]:
        return {name: self.difference(name) for name in self.performances}

    @cached_property
    def added(self) -> Difference | None:
        return self.difference(BOTH, COVARIATES_ALONE) if self.covariates else None

    @cached_property
    def table(self) -> pd.DataFrame:
        rows = [
            {
                **estimate_columns(error=performance.error_estimate),
                "auc": pd.Series(performance.auc).mean(),
                **estimate_columns(
                    difference=self.from_first[name].error, auc_difference=self.from_first[name].auc
                ),
            }
            for name, performance in self.performances.items()
        ]
        return pd.DataFrame(rows, pd.Index(list(self.performances), name="model"))

    @property
    def held_out(self) -> dict[str, HeldOut]:
        return {name: each.held_out for name, each in self.performances.items()}

    @property
    def first(self) -> Performance:
        return self.performances[self.models[0]]

    @property
    def models(self) -> list[str]:
        return list(self.estimators)

    @property
    def assays(self) -> list[str]:
        return list(self.plan.study.assays or ())

    @property
    def dataset(self) -> Dataset:
        return self.plan.dataset

    @property
    def classes(self) -> np.ndarray:
        return self.first.classes

    @property
    def labels(self) -> np.ndarray:
        return self.first.labels

    @property
    def chance_error(self) -> float:
        return self.first.chance_error

    @property
    def splits(self) -> list[Split]:
        return self.plan.splits

    @property
    def confounded_with(self) -> str | None:
        return self.plan.confounded_with
