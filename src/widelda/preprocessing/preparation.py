"""The one stated transform of the input, on which the self-tuned rule is linear."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks, has_missing
from widelda.core.missing import present_means


@dataclass(frozen=True, eq=False)
class Preparation:
    """Scale each sample to `total`, compress large values, and put `fill` where one is missing.

    A sample's total is taken over the `reference` features, or over all of them. Real values are
    compressed to asinh(x / `asinh_scale`). Counts become Σ 1 − (1 − depth / total)^x over
    `depths`: the expected number of those depths at which rarefying would still detect the feature.
    That grows like a logarithm but, unlike one, has the same mean however deep the sample is.
    """

    total: float | None = None
    reference: np.ndarray | None = None
    asinh_scale: float | None = None
    depths: np.ndarray | None = None
    fill: np.ndarray | None = None

    def apply(self, X: Blocks, totals: np.ndarray | None = None) -> Blocks:
        """A lazy view of the transformed values. `totals` saves a pass where they are known."""
        fills = self.fill is not None and has_missing(X)
        if self.total is None and self.asinh_scale is None and not fills:
            return X
        by_row = by_column = np.empty(0)
        is_empty = np.zeros(X.data.shape[0], dtype=bool)
        if self.total is not None:
            totals = sample_totals(X, self.reference) if totals is None else totals
            if self.fill is not None and not totals.all():
                # A sample without a total says nothing about any feature's share.
                is_empty, fills = scattered(totals, X.rows, X.data.shape[0]) == 0, True
            by_row = scattered(np.where(totals > 0, totals, self.total), X.rows, X.data.shape[0])
        if self.fill is not None:
            by_column = scattered(self.fill, X.columns, X.data.shape[1])

        def transform(block: np.ndarray, rows: Any, columns: Any) -> np.ndarray:
            values = self._values(block, None if self.total is None else by_row[rows])
            if not fills:
                return values
            is_unknown = np.isnan(block) | is_empty[rows, None]
            return np.where(is_unknown, by_column[columns].astype(block.dtype), values)

        return X.mapped(transform)

    def _values(self, block: np.ndarray, totals: np.ndarray | None) -> np.ndarray:
        if totals is not None and self.depths is not None:
            return _detections(block, totals, self.depths)
        factor = np.ones(1) if totals is None else self.total / totals
        values = block * (factor / (self.asinh_scale or 1)).astype(block.dtype)[:, None]
        return values if self.asinh_scale is None else np.arcsinh(values, out=values)

    def filling(self, X: Blocks, weights: np.ndarray, totals: np.ndarray | None) -> "Preparation":
        """This transform, with each feature's mean over these samples as its fill."""
        return replace(self, fill=present_means(self.apply(X, totals), weights))

    def describe(self) -> str:
        """The transform in words; nothing where it leaves the values as they are."""
        over = "" if self.reference is None else f" over {len(self.reference)} reference features"
        if self.depths is not None:
            return (
                f"counts normalised for each sample's total{over}, on a logarithm-like scale "
                f"(expected detections at {len(self.depths)} depths up to {self.depths[0]:.3g})"
            )
        steps = []
        if self.total is not None:
            steps.append(f"each sample normalised to a total of {self.total:.4g}{over}")
        if self.asinh_scale is not None:
            steps.append(f"asinh(x / {self.asinh_scale:.4g})")
        return ", then ".join(steps)


def sample_totals(X: Blocks, columns: np.ndarray | None = None) -> np.ndarray:
    """The sum of the values present in each row."""
    X = X if columns is None else X.select(columns)

    def sums(block: np.ndarray, _: slice) -> tuple:
        totals = block.sum(axis=1, dtype=np.float64)
        if np.isnan(totals).any():
            totals = np.nansum(block, axis=1, dtype=np.float64)
        return (totals if X.is_wide else [totals],)

    return X.over_columns(sums)[0] if X.is_wide else np.concatenate(X.over_rows(sums)[0])


def _detections(block: np.ndarray, totals: np.ndarray, depths: np.ndarray) -> np.ndarray:
    rows, columns = np.nonzero(block > 0)
    counts = block[rows, columns]
    log_missed = np.log1p(-np.minimum(depths[:, None] / totals, 1 - 1e-9)).astype(block.dtype)
    values = np.where(np.isnan(block), block, 0)
    values[rows, columns] = -sum(np.expm1(counts * rate[rows]) for rate in log_missed)
    return values


def scattered(values: np.ndarray, positions: np.ndarray | None, length: int) -> np.ndarray:
    """A view's values, indexed by position in the matrix under it."""
    if positions is None:
        return values
    spread = np.ones(length)
    spread[positions] = values
    return spread
