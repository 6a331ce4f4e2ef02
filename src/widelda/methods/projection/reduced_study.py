"""Labelled data in at most min(n, p) coordinates, on which Gaussian projections act as on X.

For Gaussian P, the columns of X·P' are independent with covariance G = XX' / p. So wide data can
be replaced by G^½, which is n × n, and no draw touches the features again.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from widelda.core.blocks import Blocks, as_blocks
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, class_moments
from widelda.core.penalties import Penalty
from widelda.core.reduction import WideReduction, reduce_data
from widelda.core.spectrum import ScatterSpectrum, tall_spectrum
from widelda.machine.memory import require_memory
from widelda.messages import at_command_line
from widelda.methods.projection.covariance_ridge import (
    ROUNDING,
    independent_residuals,
    smallest_class_df,
)
from widelda.study.copies import copies_and_groups
from widelda.theory.gaussian import symmetric_root


@dataclass(frozen=True, eq=False)
class ReducedStudy:
    """The samples' coordinates and full moments.

    `groups` are rows that are held out together. `residual_df` is n − K, less any copied rows.
    `covariance_df` is the same for the least certain covariance that the `rule` estimates.
    """

    X: Blocks
    labels: Labels
    priors: np.ndarray
    groups: np.ndarray | None
    moments: ClassMoments
    n_features: int
    residual_df: float
    rule: str
    covariance_df: float

    @cached_property
    def spectrum(self) -> ScatterSpectrum:
        moments = self.moments
        return tall_spectrum(moments.scatter, moments.centred_means, self.labels.n_classes)

    @cached_property
    def rounding(self) -> float:
        return ROUNDING * float(self.moments.total_squares.sum())

    @cached_property
    def rank(self) -> int:
        """The rank of the centred samples. A larger projection loses nothing more."""
        null = self.spectrum.eigenvalues <= self.rounding
        outside = self.spectrum.loadings[null] * np.sqrt(self.labels.counts)
        extra = np.count_nonzero(np.linalg.eigvalsh(outside.T @ outside) > self.rounding)
        return max(1, int(np.count_nonzero(~null) + extra))


def reduce_study(
    X: Blocks, labels: Labels, priors: np.ndarray, groups: np.ndarray | None, rule: str = "lda"
) -> ReducedStudy:
    """One pass over X, in float64."""
    n, p = X.shape
    cure = "Forecast from a random subset of the samples."
    if not at_command_line.get():
        cure += " RandomProjectionLDA needs no forecast when it is given n_components."
    require_memory(
        120 * min(n, p) ** 2 + 40 * p * labels.n_classes,
        f"Forecasting from {n:,} samples × {p:,} features",
        cure,
    )
    reduction = reduce_data(X, labels, Penalty("unit"), np.float64)
    moments, residual_df = reduction.moments, independent_residuals(X, labels)
    covariance_df = max(smallest_class_df(X, labels), 1) if rule == "qda" else residual_df
    if residual_df < labels.degrees_of_freedom:
        # Copies of a row are held out together, unless they are all that a class has.
        merged = copies_and_groups(X, labels, groups)
        before, after = (set(labels.codes[can_hold_out(labels, each)]) for each in (groups, merged))
        groups = merged if after == before else groups
    if isinstance(reduction, WideReduction):
        gram = reduction.stacked[:n] + reduction.stacked[n + labels.codes]
        gram = gram[:, :n] + gram[:, n + labels.codes]
        X = as_blocks(symmetric_root(gram))
        moments = class_moments(X, labels, True)
    elif 0 < len(varying := np.flatnonzero(moments.total_squares)) < p:
        X, moments = X.select(varying), moments.select(varying)
    if groups is not None and groups.max() == n - 1:
        groups = None
    return ReducedStudy(X, labels, priors, groups, moments, p, residual_df, rule, covariance_df)


def can_hold_out(labels: Labels, groups: np.ndarray | None) -> np.ndarray:
    """Whether each row can be held out, with its group, and leave every class in training."""
    if groups is None:
        return labels.counts[labels.codes] > 1
    pairs = np.unique(groups * labels.n_classes + labels.codes) % labels.n_classes
    needed = np.bincount(pairs, minlength=labels.n_classes)[labels.codes] == 1
    return ~np.isin(groups, groups[needed])
