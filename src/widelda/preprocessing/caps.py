"""Keep one wild value in a new sample from outweighing all its other features.

A feature that hardly varies in training gets a huge weight when standardised. No training value
lies more than √n standard deviations from the mean (Samuelson's inequality), so a cap there
leaves the fit as it is, and holds new samples to the range on which the rule was calibrated.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.moments import ClassMoments
from widelda.preprocessing.step import Step

_FEWEST_DEVIATIONS = 10  # so that ordinary values pass, however few the training samples


@dataclass(frozen=True, eq=False)
class Caps(Step):
    """Each feature's training mean, less and plus this many standard `deviations`."""

    deviations: int
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, moments: ClassMoments) -> "Caps":
        deviations = max(math.ceil(math.sqrt(moments.counts.sum())), _FEWEST_DEVIATIONS)
        reach = deviations * np.sqrt(moments.total_variances)
        return cls(deviations, moments.centre - reach, moments.centre + reach)

    def apply(self, X: Blocks) -> Blocks:
        low, high = (
            X.by_column(each).astype(X.dtype, copy=False) for each in (self.low, self.high)
        )

        def capped(block: np.ndarray, _: Any, columns: Any) -> np.ndarray:
            values = np.maximum(block, low[columns])
            return np.minimum(values, high[columns], out=values)

        return X.mapped(capped)

    def describe(self) -> str:
        return f"values capped at {self.deviations} standard deviations from the training mean"
