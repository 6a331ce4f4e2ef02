"""Give each assay its own chain of steps, and bring the assays to one scale."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks, row_is_finite
from widelda.core.low_rank import present_moments
from widelda.messages import quoted
from widelda.preprocessing.step import Preprocessing, Step
from widelda.study.study import Study


@dataclass(frozen=True, eq=False)
class ByAssay(Step):
    """Each assay's `chains` entry acts on its `columns`, and sees no other assay's."""

    columns: dict[str, np.ndarray]
    chains: dict[str, Preprocessing]

    def apply(self, X: Blocks) -> Blocks:
        views = [
            _where_measured(self.chains[name], X.select(at)) for name, at in self.columns.items()
        ]
        maps = [view.elementwise for view in views]  # each begins with X's own
        owners = np.empty(X.shape[1], np.intp)
        for number, at in enumerate(self.columns.values()):
            owners[at] = number
        owners, positions = X.by_column(owners), np.arange(X.data.shape[1])

        def transformed(block: np.ndarray, rows: Any, columns: Any) -> np.ndarray:
            values = np.empty_like(block)
            for number, own_map in enumerate(maps):
                if len(at := np.flatnonzero(owners[columns] == number)):
                    part = block[:, at]
                    values[:, at] = own_map(part, rows, positions[columns][at]) if own_map else part
            return values

        has_gaps = any(view.may_have_gaps for view in views)
        return replace(X, elementwise=transformed, entrywise=None, may_have_gaps=has_gaps)

    def describe(self) -> str:
        parts = (f"{quoted(name)} ({chain.describe()})" for name, chain in self.chains.items())
        return f"each assay by itself: {', '.join(parts)}"

    def inputs_of(self, outputs: np.ndarray) -> np.ndarray:
        inputs = np.zeros_like(outputs)
        for name, at in self.columns.items():
            if outputs[at].any():
                inputs[at] = self.chains[name].inputs_of(outputs[at])
        return inputs


def _where_measured(chain: Preprocessing, X: Blocks) -> Blocks:
    """A sample without any value was not measured, and is not below every detection limit."""
    view = chain.apply(X)
    if not X.may_have_gaps or not len(gappy := np.flatnonzero(~row_is_finite(X))):
        return view
    (present,) = X.take(gappy).over_columns(lambda block, _: ((~np.isnan(block)).sum(axis=1),))
    if present.all():
        return view
    is_absent = X.by_row(np.isin(np.arange(X.shape[0]), gappy[present == 0]))
    view = view.mapped(lambda block, rows, _: np.where(is_absent[rows, None], np.nan, block))
    return replace(view, may_have_gaps=True)


@dataclass(frozen=True, eq=False)
class BlockScaling(Step):
    """Divide an assay by the root of its total variance, so that its unit does not matter.

    Rules on standardised features weigh each feature equally. After this step, those on the values
    as they are weigh each assay equally, and a small assay is not lost beside a large one.
    """

    spread: float

    @classmethod
    def fit(cls, study: Study) -> "BlockScaling":
        return cls(float(np.linalg.norm(present_moments(study.X)[1])) or 1.0)

    def apply(self, X: Blocks) -> Blocks:
        return X.mapped(lambda block, *_: block * block.dtype.type(1 / self.spread))

    def describe(self) -> str:
        return f"divided by {self.spread:.7g}"
