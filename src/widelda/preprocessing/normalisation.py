"""Scale each sample to one total."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks, row_sums
from widelda.core.study import Study
from widelda.preprocessing.step import Step


@dataclass(frozen=True, eq=False)
class Normalisation(Step):
    """Scale each sample to `total`, taken over the `reference` features or over all of them.

    A sample without a total says nothing about any feature's share, so its values become gaps.
    """

    total: float
    reference: np.ndarray | None = None

    @classmethod
    def fit(cls, study: Study, n_reference: int | None = None) -> "Normalisation | None":
        """None if there are no totals, or no `n_reference` features can stand in for them."""
        X, reference = study.X, None
        totals = row_sums(X)
        if not (totals > 0).any():
            return None
        if n_reference is not None:
            if (reference := _reference_features(X, totals, n_reference)) is None:
                return None
            totals = row_sums(X.select(reference))
        return cls(float(np.median(totals[totals > 0])), reference)

    def totals(self, X: Blocks) -> np.ndarray:
        return row_sums(X if self.reference is None else X.select(self.reference))

    def apply(self, X: Blocks) -> Blocks:
        totals = self.totals(X)
        factors = X.by_row(self.total / np.where(totals > 0, totals, np.nan))

        def scaled(block: np.ndarray, rows: Any, _: Any) -> np.ndarray:
            return block * factors[rows, None].astype(block.dtype)

        return replace(X.mapped(scaled), may_have_gaps=X.may_have_gaps or not (totals > 0).all())

    def describe(self) -> str:
        over = "" if self.reference is None else f" over {len(self.reference)} reference features"
        return f"each sample normalised to a total of {self.total:.4g}{over}"

    def inputs_of(self, outputs: np.ndarray) -> np.ndarray:
        inputs = outputs.copy()
        inputs[slice(None) if self.reference is None else self.reference] = True
        return inputs


def _reference_features(X: Blocks, totals: np.ndarray, count: int) -> np.ndarray | None:
    """The features with the steadiest share of the total, if their sum can stand in for it."""
    filled = totals > 0

    def unsteadiness(block: np.ndarray, _: slice) -> tuple:
        shares = np.nan_to_num(block[filled]) / totals[filled, None]
        means = shares.mean(axis=0)
        return ([np.divide(shares.std(axis=0), means, out=means + np.inf, where=means > 0)],)

    if count == 0:
        return None
    scores = np.concatenate(X.over_columns(unsteadiness)[0])
    reference = np.sort(np.argsort(scores, kind="stable")[:count])
    shares = row_sums(X.select(reference))[filled] / totals[filled]
    tracks = shares.all() and np.log(shares).std() <= np.log(totals[filled]).std()
    return reference if tracks else None
