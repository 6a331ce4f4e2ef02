"""Fill random gaps from the sample's other features."""

from dataclasses import dataclass

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.core.low_rank import LowRank
from widelda.core.study import Study
from widelda.preprocessing.step import Step

_ROUNDS = 8  # by then the fills of spectra, which converge most slowly, have settled
_MOST_ROWS = 5000  # far more than a dozen components need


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

    def apply(self, X: Blocks) -> Blocks:
        return self.model.filled(X)

    def describe(self) -> str:
        rank = self.model.loadings.shape[1]
        how = (
            f"from the other features (a model of rank {rank})"
            if rank
            else "with its feature's mean"
        )
        return f"each random gap filled {how}" * self.had_gaps
