"""What the samples' likeness to each other shows, once their class and design are allowed for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.inference.study_units import units_of
from widelda.planning.linkage import ROWS_AT_ONCE, Correlations, Linkage
from widelda.study.copies import row_signatures
from widelda.study.study import Study

_MOST_FEATURES = 3000  # they give a correlation to 0.02
_FEATURES_OF_MANY_ROWS = 128  # the fewest that a long study is cut to, to bound time and memory
_FEWEST = 8  # samples, and features: with fewer, chance makes close pairs
# A feature with one value in this share of the samples is left out. Two samples that happen to
# share such a rare feature would seem alike.
_MOSTLY_CONSTANT = 0.8
# The leading share of the principal components is also tried with its variances cut down. Those
# are the factors that real samples share, and they hide what is a subject's own.
_FLATTENED = 0.1
_CUTS = 0.15, 0.3, 0.5, 0.67, 0.75  # shares of the merges; the last leaves sets of four on average

# Each is two limits. A set's members must be more alike than the first, in robust standard
# deviations of all pairs. Their likeness to the nearest other samples, as a share of their own,
# must be below the second. benchmarks/studies.py counts the false findings that remain.
_NEAR_COPIES, _CLEAR, _LOOSE = (10, 0.4), (4, 0.5), (2.5, 0.75)
# A long study is searched in full from these shares of samples in clear sets, or with near copies.
# Independent cells, digits and speech reach 6%, and so few copies move an error by under a point.
_FEW_IN_SETS, _FEW_COPIES = 0.1, 0.01


@dataclass(frozen=True, eq=False)
class CloseSets:
    """Codes for sets of samples. `share` of the samples are in sets that stand out clearly.

    `cuts` join the most alike samples, ever more of them, whether or not they stand out.
    """

    near_copies: np.ndarray
    loose: np.ndarray
    share: float
    cuts: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Likeness:
    """The standardised `residuals` of some features, from class, batch and covariates.

    `n_equal` samples are the same as an earlier one on those features.
    """

    codes: np.ndarray
    residuals: np.ndarray
    n_equal: int

    @classmethod
    def of(cls, prepared: Study) -> "Likeness":
        n, p = prepared.X.shape
        columns = evenly_spaced(p, _MOST_FEATURES)
        values = prepared.X.take(evenly_spaced(n, ROWS_AT_ONCE)).select(columns).dense(np.float64)
        varies = (values == np.median(values, axis=0)).mean(axis=0) < _MOSTLY_CONSTANT
        if varies.sum() >= _FEWEST:
            columns, values = columns[varies], values[:, varies]
        if n > ROWS_AT_ONCE:
            room = max(ROWS_AT_ONCE * _MOST_FEATURES // n, _FEATURES_OF_MANY_ROWS)
            values = prepared.X.select(columns[evenly_spaced(len(columns), room)]).dense(np.float64)
        n_equal = n - len(np.unique(row_signatures(Blocks(values))[0]))
        units = units_of(replace(prepared, groups=None)).within_classes()
        residuals = units.residuals(values - values[0])
        lengths = np.linalg.norm(residuals, axis=0)
        return cls(prepared.labels.codes, residuals[:, lengths > 0] / lengths[lengths > 0], n_equal)

    @property
    def is_too_small(self) -> bool:
        return min(self.residuals.shape) < _FEWEST

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples' principal components, of unit length, and their variances; largest first."""
        values, is_wide = self.residuals, self.residuals.shape[1] >= len(self.residuals)
        variances, axes = np.linalg.eigh(values @ values.T if is_wide else values.T @ values)
        kept = np.flatnonzero(variances > 1e-9 * variances.max(initial=0))[::-1]
        axes, variances = axes[:, kept], variances[kept]
        return axes if is_wide else values @ axes / np.sqrt(variances), variances

    def close_sets(self) -> CloseSets | None:
        """Sets of samples that are far more like each other than like any other sample.

        None for a long study in which a part of the samples shows too few.
        """
        components, variances = self.spectrum
        flattened = variances.clip(max=variances[int(_FLATTENED * len(variances))])
        trees = []
        for own in variances, flattened:
            correlations = Correlations.of(components * np.sqrt(own), self.codes)
            if len(self.codes) <= ROWS_AT_ONCE or _is_worth_searching(correlations):
                trees.append(Linkage.of(correlations))
        if not trees:
            return None
        shares = [_share_in_sets(tree.isolated_sets(*_CLEAR)) for tree in trees]
        return CloseSets(
            min((tree.isolated_sets(*_NEAR_COPIES) for tree in trees), key=np.max),
            trees[int(np.argmax(shares))].isolated_sets(*_LOOSE),
            max(shares),
            [tree.cut(share) for tree in trees for share in _CUTS],
        )


def _is_worth_searching(correlations: Correlations) -> bool:
    """The full search takes a time that grows with the square of the number of samples."""
    return (
        correlations.share_in_sets(*_CLEAR) >= _FEW_IN_SETS
        or correlations.share_in_sets(*_NEAR_COPIES) >= _FEW_COPIES
    )


def _share_in_sets(sets: np.ndarray) -> float:
    return float(np.mean(np.bincount(sets)[sets] > 1))
