"""Fill gaps with each feature's mean."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.study import Study
from widelda.preprocessing.step import Step


@dataclass(frozen=True, eq=False)
class MeanFill(Step):
    """NaN becomes the feature's training mean, or 0 where it had no value."""

    means: np.ndarray
    had_gaps: bool = True

    @classmethod
    def fit(cls, study: Study) -> "MeanFill":
        weights = study.labels.weights

        def means(block: np.ndarray, _: slice) -> tuple:
            present = ~np.isnan(block)
            # Counting from a value that is there keeps a constant feature exactly constant.
            origin = np.nan_to_num(np.fmax.reduce(block))
            sums = weights @ np.where(present, block - origin, 0)
            return ([origin + sums / np.maximum(weights @ present, 1e-300)],)

        return cls(np.concatenate(study.X.over_columns(means)[0]))

    def apply(self, X: Blocks) -> Blocks:
        if not X.may_have_gaps:
            return X
        means = X.by_column(self.means)

        def filled(block: np.ndarray, _: Any, columns: Any) -> np.ndarray:
            return np.where(np.isnan(block), means[columns].astype(block.dtype), block)

        return replace(X.mapped(filled), may_have_gaps=False)

    def describe(self) -> str:
        return "each missing value filled with its feature's mean" * self.had_gaps
