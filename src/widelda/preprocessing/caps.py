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
from widelda.preprocessing.preparation import scattered

_FEWEST_DEVIATIONS = 10  # so that ordinary values pass, however few the training samples


@dataclass(frozen=True, eq=False)
class Caps:
    """Each feature's training mean, less and plus this many standard `deviations`."""

    deviations: int
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, moments: ClassMoments) -> "Caps":
        deviations = max(math.ceil(math.sqrt(moments.counts.sum())), _FEWEST_DEVIATIONS)
        reach = deviations * np.sqrt(moments.total_variances)
        return cls(deviations, moments.centre - reach, moments.centre + reach)

    def apply(self, X: Blocks) -> Blocks:
        """A lazy view of the capped values."""
        low, high = (
            scattered(each, X.columns, X.data.shape[1]).astype(X.dtype, copy=False)
            for each in (self.low, self.high)
        )

        def capped(block: np.ndarray, _: Any, columns: Any) -> np.ndarray:
            values = np.maximum(block, low[columns])
            return np.minimum(values, high[columns], out=values)

        return X.mapped(capped)

    def describe(self) -> str:
        return f"values capped at {self.deviations} standard deviations from the training mean"
