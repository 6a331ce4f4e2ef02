"""The ways to colour samples in a picture."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from widelda.io.dataset import CONTROLS
from widelda.plots import style
from widelda.workflows.analyze import AnalysisResult

_MOST_LEVELS = 40  # of a colouring; beyond that, colours tell nothing


@dataclass(frozen=True, eq=False)
class Colouring:
    """A way to colour samples: `codes` are positions among the `levels`, or −1 for `missing`."""

    name: str
    levels: list[str]
    codes: np.ndarray
    missing: str = "not known"
    is_ordered: bool = False

    @classmethod
    def of(cls, name: str, values: np.ndarray) -> "Colouring":
        """By category or, for numbers with many values, by quartile."""
        if values.dtype.kind == "f" and pd.Series(values).nunique() > style.FEW_CLASSES:
            codes, edges = pd.qcut(values, 4, labels=False, retbins=True, duplicates="drop")
            levels = [f"{low:.4g} to {high:.4g}" for low, high in pairwise(edges)]
            return cls(name, levels, np.nan_to_num(codes, nan=-1).astype(int), is_ordered=True)
        codes, found = pd.factorize(values, sort=True)
        return cls(name, [f"{v:.15g}" if isinstance(v, float) else str(v) for v in found], codes)

    @classmethod
    def by_class(cls, analysis: AnalysisResult, rows: np.ndarray) -> "Colouring":
        """The classes keep their usual codes, and each kind of control sample follows them."""
        data, levels = analysis.dataset, list(map(str, analysis.evaluation.classes))
        codes = np.full(len(data.sample_names), -1)
        codes[data.is_labelled] = analysis.evaluation.labels
        if analysis.plan.is_control[rows].any():
            kinds, names = pd.factorize(
                data.annotations[CONTROLS][analysis.plan.is_control], sort=True
            )
            codes[analysis.plan.is_control] = len(levels) + kinds
            levels += list(map(str, names))
        return cls("Class", levels, codes[rows], style.UNLABELLED)

    @property
    def legend(self) -> dict[int, str]:
        """Names by code. −1 comes last, and only if it occurs."""
        return dict(enumerate(self.levels)) | ({-1: self.missing} if self.codes.min() < 0 else {})


def colourings(analysis: AnalysisResult, rows: np.ndarray) -> list[Colouring]:
    """By class, and then by the batch and by each covariate."""
    data = analysis.dataset
    columns = {} if data.batches is None else {data.batch_name or "Batch": data.batches}
    others = [Colouring.of(name, each[rows]) for name, each in (columns | data.covariates).items()]
    shown = [each for each in others if len(each.levels) <= _MOST_LEVELS]
    return [Colouring.by_class(analysis, rows), *shown]
