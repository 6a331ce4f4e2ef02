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

        return X.mapped_entries(capped, keeps_zeros=not self._of_zeros.any())

    @property
    def _of_zeros(self) -> np.ndarray:
        return np.clip(0, self.low, self.high)

    def product(self, X: Blocks, right: np.ndarray) -> np.ndarray:
        """`apply(X).product(right)`, without a capped copy. A row that is not finite gets NaN."""
        low, high = (each.astype(X.dtype, copy=False) for each in (self.low, self.high))
        if X.stays_sparse:
            bounds = [X.by_column(each) for each in (low, high, self._of_zeros.astype(X.dtype))]

            def beyond_zero(values: np.ndarray, _: Any, columns: Any) -> np.ndarray:
                least, most, of_zero = (bound[columns] for bound in bounds)
                return np.minimum(np.maximum(values, least), most) - of_zero

            return X.mapped_entries(beyond_zero).product(right) + self._of_zeros @ right

        # Where the features are on one scale, the narrowest caps allow a quicker scan.
        floor, ceiling = low.max(), high.min()
        are_alike = 2 * (ceiling - floor) > high.mean() - low.mean()

        def product(block: np.ndarray, span: slice) -> np.ndarray:
            least, most = low[span], high[span]
            is_within = (are_alike and floor <= block.min() and block.max() <= ceiling) or (
                (block.min(axis=0) >= least) & (block.max(axis=0) <= most)
            ).all()
            if not is_within:
                block = np.where(np.isinf(block), np.nan, block.clip(least, most))
            return block @ right[span]

        if X.is_wide and not X.is_by_rows:
            return X.over_columns(lambda block, span: (product(block, span),))[0]
        return np.concatenate(X.over_rows(lambda block, _: ([product(block, slice(None))],))[0])

    def describe(self) -> str:
        return f"values capped at {self.deviations} standard deviations from the training mean"
