"""Calibrate a projected classifier's probabilities on samples that it was not fitted to."""

from dataclasses import replace

import numpy as np

from widelda.core.labels import Labels
from widelda.methods.projection.draws import Projections
from widelda.methods.projection.ensemble import Ensemble, fit_ensemble
from widelda.methods.projection.measurement import (
    calibrated_inverse_temperature,
    fit_inverse_temperature,
    training_folds,
)
from widelda.methods.projection.reduced import ReducedStudy
from widelda.methods.projection.regime import independent_residuals, noise_trace

_MOST_SELECTED = 32  # a larger ensemble is a little better, so its probabilities err to caution


def intercept_offsets(ensemble: Ensemble, labels: Labels) -> np.ndarray:
    """What each class's noisy mean costs its score, to be given back."""
    return noise_trace(np.array(ensemble.dimension), labels) * labels.mean_noise / 2


def held_out_inverse_temperature(
    study: ReducedStudy, projections: Projections, n_members: int, n_candidates: int
) -> float:
    """The factor on the scores. Selection looks at the labels, so it is repeated in each fold."""
    if n_candidates == 1:
        return calibrated_inverse_temperature(study, projections.size, projections.seed, n_members)
    projections = replace(projections, distribution="gaussian", n_features=study.X.shape[1])
    trials = []
    for rows, train in training_folds(study, 5, np.random.default_rng(projections.seed)):
        kept = np.flatnonzero(train.weights)
        labels, members = train.take(kept), min(n_members, _MOST_SELECTED)
        X = study.X.take(kept)
        freedom = independent_residuals(X, labels)
        fitted = fit_ensemble(X, labels, freedom, study.priors, projections, members, n_candidates)
        lengths = np.einsum("kj,jk->k", fitted.moments.centred_means, fitted.directions)
        scores = study.X.take(rows).product(fitted.directions)
        scores += intercept_offsets(fitted, labels) - lengths / 2
        trials.append((rows, (scores - fitted.moments.centre @ fitted.directions)[None]))
    return float(fit_inverse_temperature(study, trials, doubts=True)[0])
