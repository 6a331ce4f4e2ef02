"""Set the shrinkage: from degrees of freedom, or by held-out scores."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from scipy.optimize import brentq

from widelda.core.calibration import Calibration, calibrate, held_out_labels
from widelda.core.fold import Fold
from widelda.core.reduction import Reduction, WideReduction
from widelda.core.spectrum import CovarianceMix, leave_one_out_scores
from widelda.inference.best_feature import best_feature_p_value
from widelda.study.study import Study

_SCORES_AT_ONCE = 2**19  # 4 MB, of which calibration holds a few copies


@dataclass(frozen=True, eq=False)
class ShrinkageChoice:
    """The chosen λ and the factor that calibrates its scores, with every λ's held-out log loss."""

    shrinkage: float
    inverse_temperature: float | None  # None where nothing could be held out
    grid: np.ndarray
    losses: np.ndarray


def shrinkage_for_df(reduction: Reduction, df: float) -> float:
    """The λ at which tr[(T + cΩ)⁻¹T] = df, where c = mλ / (1 − λ)."""
    eigenvalues = reduction.total_eigenvalues()
    eigenvalues = eigenvalues[eigenvalues > 1e-15 * len(eigenvalues) * eigenvalues[-1]]
    if df > len(eigenvalues):
        raise ValueError(
            f"df={df} is more than this data allows; pass at most its rank, {len(eigenvalues)}."
        )
    if df > len(eigenvalues) - 1e-9:
        return 0.0

    def excess(log_ridge: float) -> float:
        return float((eigenvalues / (eigenvalues + np.exp(log_ridge))).sum() - df)

    bounds = np.log(eigenvalues[0]) - 40, np.log(eigenvalues.sum() / df) + 1
    ridge = np.exp(brentq(excess, *bounds, xtol=1e-13))
    return float(ridge / (ridge + reduction.moments.degrees_of_freedom))


def shrinkage_grid(reduction: Reduction) -> np.ndarray:
    """Values of λ that span the scatter's spectrum, strongest first."""
    moments, penalty = reduction.moments, reduction.penalty
    n, p = moments.counts.sum(), len(moments.origin)
    typical = max(p / n, 1.0)  # the mean nonzero eigenvalue of the whitened covariance
    if penalty.matrix is None:
        odds = typical * np.logspace(3, -4, 22)
        return np.concatenate([[1.0], odds / (1 + odds)])
    if penalty.kind == "matrix":
        typical *= moments.within_variances.sum() / penalty.matrix.diagonal().sum() or 1.0
    odds = typical * np.logspace(7, -4, 34)
    return odds / (1 + odds)


def choose_shrinkage(
    reduction: Reduction, study: Study, folds: list[Fold], leave_one_out: bool
) -> ShrinkageChoice:
    """The λ of least calibrated log loss on held-out samples; of equals, the strongest."""
    labels = study.labels
    grid = shrinkage_grid(reduction)
    if not folds:
        return ShrinkageChoice(0.5, None, grid[:0], grid[:0])
    if (
        leave_one_out
        and labels.copies_are_one
        and isinstance(reduction, WideReduction)
        and not reduction.penalty.learns_scales
    ):
        mix = CovarianceMix.of(grid, labels.degrees_of_freedom)
        rows = np.flatnonzero(labels.counts[labels.codes] > labels.weights)
        scores = leave_one_out_scores(reduction.rough_spectrum, mix, labels)[:, rows]
        calibration = calibrate(scores, labels.take(rows), labels.shares)
    else:
        calibration = _in_folds(reduction, study, folds, grid)
    losses = calibration.mean_loss
    best = np.argmax(losses <= losses.min() + 1e-6)
    inverse_temperature = calibration.discounted(best_feature_p_value(study, reduction.moments))[
        best
    ]
    return ShrinkageChoice(float(grid[best]), float(inverse_temperature), grid, losses)


def _in_folds(
    reduction: Reduction, study: Study, folds: list[Fold], grid: np.ndarray
) -> Calibration:
    """Calibrate a few penalties at a time, and keep their losses but not their scores."""
    labels, held_out = study.labels, held_out_labels(study.labels, folds)
    spectra = [each.without_basis() for each in reduction.fold_spectra(study.X, labels, folds)]

    def calibrated(some: np.ndarray) -> Calibration:
        scores = [
            spectrum.scores(CovarianceMix.of(some, fold.train.degrees_of_freedom), fold.train)
            for spectrum, fold in zip(spectra, folds, strict=True)
        ]
        found = calibrate(np.concatenate(scores, axis=1), held_out, labels.shares)
        return replace(found, scores=np.empty(len(some)))

    step = max(1, _SCORES_AT_ONCE // (len(held_out.codes) * labels.n_classes))
    return reduce(add, (calibrated(grid[at : at + step]) for at in range(0, len(grid), step)))
