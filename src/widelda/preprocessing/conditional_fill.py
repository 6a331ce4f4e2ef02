"""Fill random gaps from the sample's other features."""

from dataclasses import dataclass, replace

import numpy as np

from widelda.core.blocks import Blocks, evenly_spaced, row_is_finite, row_sums
from widelda.core.low_rank import LowRank
from widelda.core.moments import class_moments
from widelda.preprocessing.step import Step
from widelda.study.study import Study

_ROUNDS = 8  # by then the fills of spectra, which converge most slowly, have settled
_MOST_ROWS = 5000  # far more than a dozen components need
_MOST_FEATURES = 4000  # whole spectra; the loadings of more would dominate a model file


@dataclass(frozen=True, eq=False)
class ConditionalFill(Step):
    """A gap gets its conditional mean under a low-rank `model` of the training samples."""

    model: LowRank
    had_gaps: bool = True

    @classmethod
    def fit(cls, study: Study) -> "ConditionalFill":
        X = study.X
        if X.shape[0] > _MOST_ROWS:
            X = X.take(study.sorted_rows[evenly_spaced(X.shape[0], _MOST_ROWS)])
        return cls(LowRank.fit(X, _ROUNDS))

    @classmethod
    def of_empty_samples(cls, study: Study) -> "ConditionalFill | None":
        """If only whole samples are missing, no model can do better than the others' means."""
        is_whole = row_is_finite(study.X)
        gappy = study.X.take(np.flatnonzero(~is_whole))
        present = row_sums(gappy.mapped(lambda block, *_: ~np.isnan(block)))
        if present.any() or not is_whole.any():
            return None
        others = Study.unlabelled(study.X.take(np.flatnonzero(is_whole)))
        return cls(LowRank.of_means(class_moments(others.X, others.labels).centre))

    def with_components(
        self, X: Blocks, is_used: np.ndarray, importances: np.ndarray
    ) -> "ConditionalFill":
        """A fill by means, improved from a few samples without gaps.

        It draws only on the most important of the features that a model uses, so a new table
        needs no others.
        """
        used = np.flatnonzero(is_used)
        features = np.sort(used[np.argsort(-importances[used], kind="stable")[:_MOST_FEATURES]])
        found = LowRank.of_complete(X.select(features).dense(np.float64))
        if not found.loadings.size:
            return self
        return replace(self, model=found.widened(features, self.model.means))

    def apply(self, X: Blocks) -> Blocks:
        return self.model.filled(X)

    def describe(self) -> str:
        if not self.had_gaps:
            return ""
        if rank := self.model.loadings.shape[1]:
            return f"each random gap filled from the other features (a model of rank {rank})"
        return "each random gap filled with its feature's mean"
