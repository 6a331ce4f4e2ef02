"""Set the shrinkage: from degrees of freedom, or by held-out scores."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from widelda.core.calibration import (
    best_feature_p_value,
    calibrate,
    held_out_labels,
)
from widelda.core.folds import Fold
from widelda.core.reduction import Reduction, WideReduction
from widelda.core.spectrum import Blend, leave_one_out_scores
from widelda.core.study import Study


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
        blend = Blend.of(grid, labels.degrees_of_freedom)
        rows = np.flatnonzero(labels.counts[labels.codes] > labels.weights)
        scores = leave_one_out_scores(reduction.rough_spectrum, blend, labels)[:, rows]
        held_out = labels.take(rows)
    else:
        spectra = reduction.fold_spectra(study.X, labels, folds)
        scores = np.concatenate(
            [
                spectrum.scores(Blend.of(grid, fold.train.degrees_of_freedom), fold.train)
                for spectrum, fold in zip(spectra, folds, strict=True)
            ],
            axis=1,
        )
        held_out = held_out_labels(labels, folds)
    calibration = calibrate(scores, held_out, labels.shares)
    losses = calibration.mean_loss
    best = np.argmax(losses <= losses.min() + 1e-6)
    inverse_temperature = calibration.discounted(best_feature_p_value(study, reduction.moments))[
        best
    ]
    return ShrinkageChoice(float(grid[best]), float(inverse_temperature), grid, losses)
