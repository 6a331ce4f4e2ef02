"""Size factors that a few abundant features cannot move, and scaling each sample by its own.

With r_j a sample's value of reference feature j over that feature's upper-quartile share, its size
s solves Σ min(r_j, s) = s·Σ κ_j, where κ_j is the mean of min(r_j / total, 1) in training. Like a
median of ratios, this winsorised mean ignores how large the large ratios are. It also survives
zeros.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks, Elementwise, evenly_spaced, row_sums
from widelda.preprocessing.step import Step
from widelda.study.study import Study

_LEAST_DETECTED = 0.25  # of the samples: a rarer feature says little about a sample's size
_REFERENCES = 20, 500  # the fewest and the most: with fewer, the total is a steadier size
_MOST_ROWS = 500  # enough for each reference's quartile
_TRIMMED = 0.05  # of the references, the most abundant: in sparse data they would outweigh the rest
_NOISE_ALLOWED = 4  # Poisson standard deviations
_LEAST_SIZE = 0.05  # of the total, for a sample that has hardly any of the references


@dataclass(frozen=True, eq=False)
class Normalisation(Step):
    """Scale each sample to the size `total`.

    Without `quartiles` and their `capped_means` κ, the size is the plain sum of the `reference`
    features, or of all. A sample of size 0 says nothing about any share, so its values become gaps.
    """

    total: float
    reference: np.ndarray | None = None
    quartiles: np.ndarray | None = None
    capped_means: np.ndarray | None = None

    @classmethod
    def by_total(cls, study: Study, n_reference: int | None = None) -> "Normalisation | None":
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

    @classmethod
    def fit(cls, study: Study, are_counts: bool) -> "Normalisation | None":
        """By the features that are detected most often; by the total if too few of them are."""
        X = study.X.take(study.sorted_rows[evenly_spaced(study.X.shape[0], _MOST_ROWS)])
        totals = row_sums(X)
        if not (totals > 0).any():
            return None
        X, totals = X.take(np.flatnonzero(totals > 0)), totals[totals > 0]

        def look(block: np.ndarray, _: slice) -> tuple:
            return [(block > 0).mean(axis=0)], [(1 / totals) @ np.fmax(block, 0)]

        detected, level = map(np.concatenate, X.over_columns(look))
        reference = np.lexsort((-level, -detected))[: _REFERENCES[1]]
        reference = reference[detected[reference] >= _LEAST_DETECTED]
        by_level = reference[np.argsort(-level[reference], kind="stable")]
        reference = np.sort(by_level[int(_TRIMMED * len(by_level)) :])
        if detected[reference].sum() < _REFERENCES[0]:
            return cls(float(np.median(totals)))
        shares = X.select(reference).dense(np.float64) / totals[:, None]
        counts = (shares > 0).sum(axis=0)
        falling = -np.sort(-shares, axis=0)
        quartiles = falling[counts // 4, np.arange(len(reference))]
        if are_counts:  # capping the noise of counting would make a shallow sample's size too small
            shallow = shallow_depth(totals)
            quartiles += _NOISE_ALLOWED * (np.sqrt(quartiles * shallow) + 1) / shallow
        capped_means = np.nanmean(np.minimum(shares / quartiles, 1), axis=0)
        return cls(float(np.median(totals)), reference, quartiles, capped_means)

    def sizes(self, X: Blocks) -> np.ndarray:
        """Each sample's size, which is its total where its composition is the usual one."""
        references = X if self.reference is None else X.select(self.reference)
        if self.quartiles is None:
            return row_sums(references)
        (sizes,) = references.over_rows(lambda block, _: ([self._winsorised(block)],), np.float64)
        return np.maximum(np.concatenate(sizes), _LEAST_SIZE * row_sums(X))

    def _winsorised(self, block: np.ndarray) -> np.ndarray:
        """If the m largest ratios are capped, s = (the sum of the others) / (Σκ − m)."""
        others = np.cumsum(np.sort(np.fmax(block / self.quartiles, 0), axis=1), axis=1)[:, ::-1]
        room = (~np.isnan(block) @ self.capped_means)[:, None] - np.arange(block.shape[1])
        sizes = np.divide(others, room, out=np.full_like(room, np.inf), where=room > 0)
        return np.nan_to_num(sizes.min(axis=1), posinf=0)

    def apply(self, X: Blocks) -> Blocks:
        sizes = self.sizes(X)
        factors = X.by_row(self.total / np.where(sizes > 0, sizes, np.nan))

        def scaled(block: np.ndarray, rows: Any, _: Any) -> np.ndarray:
            return block * factors[rows].astype(block.dtype)

        return mapped_by_size(X, scaled, sizes)

    @property
    def basis(self) -> str:
        """What a sample's size is, in words."""
        if self.reference is None:
            return "total"
        kind = "total" if self.quartiles is None else "size factor (a winsorised mean of ratios)"
        return f"{kind} over {len(self.reference)} reference features"

    def describe(self) -> str:
        return f"each sample normalised for its {self.basis}, to {self.total:.7g}"

    def inputs_of(self, outputs: np.ndarray) -> np.ndarray:
        if self.reference is None or self.quartiles is not None:
            return np.ones_like(outputs)
        return outputs | np.isin(np.arange(len(outputs)), self.reference)


def mapped_by_size(X: Blocks, function: Elementwise, sizes: np.ndarray) -> Blocks:
    """Apply a map of entries that keeps zeros, except that a sample of size 0 becomes all gaps."""
    if not len(empty := np.flatnonzero(~(sizes > 0))):
        return X.mapped_entries(function)
    if X.stays_sparse and len(empty) * X.shape[1] <= X.data.nnz:
        return X.with_gaps_stored(empty).mapped_entries(function)
    return replace(X.mapped_entries(function, keeps_zeros=False), may_have_gaps=True)


def shallow_depth(depths: np.ndarray) -> float:
    """A depth that nearly all samples reach. Failed libraries, far below it, do not set it."""
    low, quartile = np.quantile(depths, [0.05, 0.25])
    return float(max(low, quartile / 10))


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
