"""The samples on their first two principal components, which no label has shaped."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from widelda.core.labels import Labels
from widelda.evaluation.subsample import Subsample
from widelda.io.dataset import CONTROLS
from widelda.methods.pursuit.frames import oriented
from widelda.methods.pursuit.span import Decomposition, scaling_penalty
from widelda.plots import style
from widelda.report.findings import Findings

_MOST_POINTS = 2000  # more only overlap
_MOST_CONTROLS = 200  # that are added to a random part of a large study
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
    def by_class(cls, analysis: Findings, rows: np.ndarray) -> "Colouring":
        """The classes keep their usual codes, and each kind of control sample follows them."""
        data, levels = analysis.dataset, list(map(str, analysis.evaluation.classes))
        codes = np.full(len(data.sample_names), -1)
        codes[data.is_labelled] = analysis.evaluation.labels
        if analysis.is_control[rows].any():
            kinds, names = pd.factorize(data.annotations[CONTROLS][analysis.is_control], sort=True)
            codes[analysis.is_control] = len(levels) + kinds
            levels += list(map(str, names))
        return cls("Class", levels, codes[rows], style.UNLABELLED)

    @property
    def legend(self) -> dict[int, str]:
        """Names by code. −1 comes last, and only if it occurs."""
        return dict(enumerate(self.levels)) | ({-1: self.missing} if self.codes.min() < 0 else {})


@dataclass(frozen=True, eq=False)
class Overview:
    """The principal components of the preprocessed, standardised features.

    Attributes
    ----------
    rows : array of shape (n_shown,)
        The samples that were decomposed, whether labelled, unlabelled or controls.
    coordinates : array of shape (n_shown, 2)
    shares : array of shape (2,)
        Of the total variance.
    colourings : list of Colouring
        By class, then by batch and each covariate.
    part : Subsample
    """

    rows: np.ndarray
    coordinates: np.ndarray
    shares: np.ndarray
    colourings: list[Colouring]
    part: Subsample

    @classmethod
    def of(cls, analysis: Findings) -> "Overview":
        data, drawn = analysis.dataset, Subsample.draw(analysis.prepared.shape, _MOST_POINTS, 0)
        rows = np.union1d(drawn.rows, np.flatnonzero(analysis.is_control)[:_MOST_CONTROLS])
        part = Subsample(rows, drawn.columns, drawn.shape)
        one_class = Labels.unweighted(np.zeros(len(rows), dtype=int))
        span = Decomposition.of(
            part.of(analysis.prepared), one_class, scaling_penalty(True), 2
        ).span
        axes = np.eye(len(span.squares), 2)
        coordinates = span.coordinates(oriented(axes, span.coordinates(axes)))
        columns = {} if data.batches is None else {data.batch_name or "Batch": data.batches}
        others = [Colouring.of(name, v[rows]) for name, v in (columns | data.covariates).items()]
        colourings = [Colouring.by_class(analysis, rows)]
        colourings += [each for each in others if len(each.levels) <= _MOST_LEVELS]
        shares = span.squares[:2] / (span.squares.sum() or 1)
        return cls(rows, coordinates, shares, colourings, part)

    @property
    def axis_names(self) -> list[str]:
        return [f"PC{k} ({share:.0%} of the variance)" for k, share in enumerate(self.shares, 1)]
