"""Tell values below a detection limit from random gaps, and fill them in as low."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtrc, chdtrc
from scipy.stats import rankdata, trim_mean

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.core.low_rank import LowRank, present_moments
from widelda.core.moments import reciprocal
from widelda.inference.levels import LEVEL
from widelda.messages import counted
from widelda.preprocessing.step import Step
from widelda.study.study import Study

_CLEAR = 4.0  # standard errors; strict, because a random gap filled as low can ruin a spectrum
_CLASS_LEVEL = 0.005  # for all features together, so it adds next to nothing to false findings
_LOW_ENOUGH = -0.1  # standard deviations: a large study makes even a tiny shift significant
_BELOW_LEAST = 0.5  # standard deviations: about the mean of a normal tail beyond its cut
_SAMPLE_SIDE = 1000  # rows and columns, which are enough to see where the gaps fall


@dataclass(frozen=True, eq=False)
class LimitFill(Step):
    """A gap becomes its feature's entry of `values`; where that is NaN, it stays a gap."""

    values: np.ndarray
    reads_labels = True

    @classmethod
    def fit(cls, study: Study) -> "LimitFill | None":
        """Gaps are below a limit if the file says so, or if they fall where values are low.

        That shows as more gaps in fainter features, as gaps where the other features predict a
        low value, or as gaps in one class.
        """
        members = np.eye(study.labels.n_classes)[study.labels.codes].T

        def look(block: np.ndarray, _: slice) -> tuple:
            return [members @ np.isnan(block)], [np.fmin.reduce(block)]

        gaps, least = map(np.hstack, study.X.over_columns(look))
        means, spreads = present_moments(study.X)
        is_low = _in_faint_features(gaps.sum(axis=0), means, study.X.shape[0])
        if is_low is None:
            is_low = np.full(len(means), _where_low_is_expected(study))
        is_low |= _in_some_classes(gaps, members.sum(axis=1))
        if study.below_detection is not None:
            is_low |= study.below_detection
        if not (is_low & gaps.any(axis=0)).any():
            return None
        # A feature that was seen once has no spread of its own.
        typical = np.median(spreads[spreads > 0]) if spreads.any() else 1.0
        spreads = np.where((spreads == 0) & gaps.any(axis=0), typical, spreads)
        return cls(np.where(is_low, least - _BELOW_LEAST * spreads, np.nan))

    def apply(self, X: Blocks) -> Blocks:
        if not X.may_have_gaps:
            return X
        values = X.by_column(self.values)

        def filled(block: np.ndarray, _: Any, columns: Any) -> np.ndarray:
            return np.where(np.isnan(block), values[columns].astype(block.dtype), block)

        return X.mapped_entries(filled)

    def describe(self) -> str:
        return (
            f"gaps in {counted(int(np.isfinite(self.values).sum()), 'feature')} taken to be below "
            "the detection limit, and filled with a value just under the feature's least"
        )


def _in_faint_features(gaps: np.ndarray, levels: np.ndarray, n: int) -> np.ndarray | None:
    """Which features have more gaps than the abundant features, whose gaps are taken as random.

    None, unless features with higher values clearly have fewer gaps.
    """
    seen = gaps < n
    if len(np.unique(gaps[seen])) < 2 or len(np.unique(levels[seen])) < 2:
        return None
    correlation = np.corrcoef(rankdata(gaps[seen]), rankdata(levels[seen]))[0, 1]
    if correlation * np.sqrt(seen.sum()) > -_CLEAR:
        return None
    random_gaps = trim_mean(gaps[seen & (levels >= np.median(levels[seen]))], 0.1)
    return (random_gaps < 0.5) | (bdtrc(gaps - 1, n, random_gaps / n) < LEVEL)


def _where_low_is_expected(study: Study) -> bool:
    """Whether a low-rank model expects lower values in the gaps than elsewhere."""
    n, p = study.X.shape
    rows, columns = (
        study.sorted_rows[evenly_spaced(n, _SAMPLE_SIDE)],
        evenly_spaced(p, _SAMPLE_SIDE),
    )
    X = study.X.take(rows).select(columns).cached()
    model, is_gap = LowRank.fit(X, rounds=3), np.isnan(X.dense())
    if not model.loadings.size or not is_gap.any():
        return False
    expected = model.scores(X) @ model.loadings.T
    by_sample = ((is_gap - is_gap.mean(axis=0)) * expected).sum(axis=1)
    is_clear = by_sample.sum() < -_CLEAR * by_sample.std() * np.sqrt(len(rows))
    return bool(is_clear and by_sample.sum() < _LOW_ENOUGH * is_gap.sum())


def _in_some_classes(gaps: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The features whose gaps (classes × features) go with the class, by Pearson's χ²."""
    rates = gaps.sum(axis=0) / sizes.sum()
    excess = ((gaps - np.outer(sizes, rates)) ** 2).T @ (1 / sizes)
    p_values = chdtrc(max(len(sizes) - 1, 1), excess * reciprocal(rates * (1 - rates)))
    return p_values * max(np.count_nonzero(rates), 1) < _CLASS_LEVEL
