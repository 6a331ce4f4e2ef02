"""Calibrate a projected classifier's probabilities on samples that it was not fitted to."""

from dataclasses import replace

import numpy as np

from widelda.core.labels import Labels
from widelda.methods.projection.covariance_ridge import independent_residuals, noise_trace
from widelda.methods.projection.draws import Projections
from widelda.methods.projection.ensemble import Ensemble, fit_ensemble
from widelda.methods.projection.measurement import calibrated, calibrated_inverse_temperature
from widelda.methods.projection.reduced_study import ReducedStudy
from widelda.study.folds import Folds

_MOST_SELECTED = 32  # a larger ensemble is a little better, so its probabilities err to caution


def intercept_offsets(ensemble: Ensemble, labels: Labels) -> np.ndarray:
    """The bias correction tr(S⁻¹C) / (2·n_k) for each class's score."""
    return noise_trace(np.array(ensemble.dimension), labels) * labels.mean_noise / 2


def held_out_inverse_temperature(
    study: ReducedStudy, projections: Projections, n_members: int, n_candidates: int
) -> float:
    """The scores' inverse temperature. Selection uses the labels, so each fold repeats it."""
    if n_candidates == 1:
        return calibrated_inverse_temperature(study, projections.size, projections.seed, n_members)
    projections = replace(projections, distribution="gaussian", n_features=study.X.shape[1])
    scored = []
    for fold in Folds(random_state=projections.seed).make(study.labels, study.groups):
        (kept, rows), members = fold.split, min(n_members, _MOST_SELECTED)
        X, labels = study.X.take(kept), study.labels.take(kept)
        residual_df = independent_residuals(X, labels)
        fitted = fit_ensemble(
            X, labels, residual_df, study.priors, projections, members, n_candidates
        )
        lengths = np.einsum("kj,jk->k", fitted.moments.centred_means, fitted.directions)
        scores = study.X.take(rows).product(fitted.directions)
        scores += intercept_offsets(fitted, labels) - lengths / 2
        scored.append((rows, (scores - fitted.moments.centre @ fitted.directions)[None]))
    return float(calibrated(study.labels, study.priors, scored).discounted()[0])
