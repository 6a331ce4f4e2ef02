"""The figures that follow from held-out predictions: of a study, a cohort or a compared model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.roc import auc_intervals


@dataclass(frozen=True, eq=False, repr=False)
class Performance:
    """The error is for new samples whose classes are as common as `priors`, or else as here."""

    held_out: HeldOut
    classes: np.ndarray
    priors: np.ndarray | None

    @cached_property
    def error_estimate(self) -> Estimate:
        return self.held_out.error(self.priors)

    @cached_property
    def balanced_estimate(self) -> Estimate:
        return self.held_out.balanced_error()

    @property
    def error(self) -> float:
        return self.error_estimate.value

    @property
    def interval(self) -> tuple[float, float]:
        return self.error_estimate.interval

    @property
    def balanced_error(self) -> float:
        return self.balanced_estimate.value

    @property
    def balanced_interval(self) -> tuple[float, float]:
        return self.balanced_estimate.interval

    @property
    def chance_error(self) -> float:
        return self.held_out.chance_error(self.priors)

    @property
    def balanced_chance_error(self) -> float:
        return self.held_out.chance_error(self.held_out.equal_priors)

    @property
    def beats_chance(self) -> bool:
        """Whether the whole interval of the balanced error lies below chance.

        The plain error would not do: where one class is rare, there is little of it to save.
        """
        return self.balanced_interval[1] < self.balanced_chance_error

    @property
    def labels(self) -> np.ndarray:
        return self.held_out.labels

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.held_out.by_sample(self.held_out.probabilities)

    @cached_property
    def confusion(self) -> np.ndarray:
        return self.held_out.confusion()

    @cached_property
    def auc(self) -> np.ndarray:
        return self.held_out.auc()

    @cached_property
    def auc_interval(self) -> np.ndarray:
        return auc_intervals(self.held_out)

    @property
    def recall(self) -> np.ndarray:
        """The share of each class that was classified rightly."""
        return np.diagonal(self.confusion) / np.maximum(self.confusion.sum(axis=1), 1e-12)

    @property
    def per_class(self) -> pd.DataFrame:
        """Each class's size, recall, and AUC with its interval."""
        sizes = np.bincount(self.labels, minlength=len(self.classes))
        columns = {"samples": sizes, "recall": self.recall, "auc": self.auc}
        columns |= dict(zip(("auc_low", "auc_high"), self.auc_interval.T, strict=True))
        return pd.DataFrame(columns, index=pd.Index(self.classes, name="class"))

    @property
    def repeats(self) -> int:
        """How many times a sample was held out."""
        return int(self.held_out.times.max())


def estimate_columns(**estimates: Estimate) -> dict[str, float]:
    """For a table: each value under its name, and its interval under NAME_low and NAME_high."""
    return {
        name + ending: number
        for name, (value, interval) in estimates.items()
        for ending, number in zip(("", "_low", "_high"), (value, *interval), strict=True)
    }
