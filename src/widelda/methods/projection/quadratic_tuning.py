"""Choose among ensembles of QDA, and calibrate the chosen one, on held-out samples."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.methods.projection.measurement import calibrated
from widelda.methods.projection.quadratic_ensemble import (
    CANDIDATES,
    EnsembleSettings,
    QuadraticEnsemble,
    ScreenedFeatures,
    fit_dense_ensemble,
)
from widelda.methods.projection.reduced_study import reduce_study
from widelda.study.copies import copies_and_groups
from widelda.study.folds import Folds
from widelda.study.study import Study

# Triples find an interaction or a change of spread in a few features; larger sets, and more
# members with fewer candidates each, suit a difference that many features share.
_AXIS_SIZES, _AXIS_MEMBERS = (3, 8), (16, 64, 256)
_DENSE_SIZES = 4, 8, 16, 32, 64
_DENSE_WIDTH, _DENSE_MEMBERS = 1024, 32  # at most: each coordinate costs a draw for every feature
# A faint difference in thousands of features shows only in as many coordinates. Their entries are
# drawn again at each prediction, which the last limit holds to under a second.
_BROAD_SIZE, _BROAD_WIDTH, _BROAD_ENTRIES = 8, 2**13, 2**25
_ENOUGH_TO_TUNE = 2000  # samples; every class keeps at least _ENOUGH_IN_A_CLASS of its own
_ENOUGH_IN_A_CLASS = 50
_SMALL_STUDY = 150  # up to here folds are repeated, or their luck would show in the choice


def settings_grid(
    study: Study,
    distribution: str,
    size: int | None,
    n_members: int | None,
    n_candidates: int | None,
) -> list[EnsembleSettings]:
    """The ensembles that agree with the user's options, simplest first. None is "auto".

    With a given size, a dense one is the single projection that `forecast` describes.
    """
    grid = []
    # The pooled covariance is of little use beyond half its degrees of freedom.
    largest = int(max(1, min(study.X.shape[1], study.labels.degrees_of_freedom / 2)))

    def sizes(usual: tuple[int, ...]) -> list[int]:
        return [size] if size else [min(each, largest) for each in usual]

    if distribution == "axis" or (distribution == "auto" and size is None):
        grid += [
            EnsembleSettings(
                "axis", min(d, study.X.shape[1]), count, n_candidates or -(-CANDIDATES // count)
            )
            for d in sizes(_AXIS_SIZES)
            for count in ([n_members] if n_members else _AXIS_MEMBERS)
        ]
    if distribution != "axis":
        kind = "gaussian" if distribution == "auto" else distribution
        for d in sizes(_DENSE_SIZES):
            is_single = size or d == study.X.shape[1]  # all full-size projections give one rule
            count = n_members or (1 if is_single else min(_DENSE_MEMBERS, _DENSE_WIDTH // d))
            grid.append(EnsembleSettings(kind, d, count, n_candidates or 1))
        if study.X.is_wide and not (size or n_members or n_candidates):
            d, width = (
                min(_BROAD_SIZE, largest),
                min(_BROAD_WIDTH, _BROAD_ENTRIES // study.X.shape[1]),
            )
            if width > _DENSE_WIDTH:
                grid.append(EnsembleSettings(kind, d, width // _BROAD_SIZE, 1))
    return list(dict.fromkeys(grid))


def fit_ensembles(
    X: Blocks, labels: Labels, grid: list[EnsembleSettings], seed: int
) -> Iterator[QuadraticEnsemble]:
    """A regularised ensemble for each entry. Axis-aligned ones share one screening."""
    screened = None
    for settings in grid:
        if settings.distribution == "axis":
            screened = screened or ScreenedFeatures.of(X, labels, settings.size)
            yield screened.ensemble(settings, seed)
        else:
            yield fit_dense_ensemble(X, labels, settings, seed)


def best_settings(
    study: Study, priors: np.ndarray, grid: list[EnsembleSettings], seed: int
) -> tuple[EnsembleSettings, float, np.ndarray]:
    """The settings of least held-out log loss, and the factor and intercepts for their scores.

    Screening and selection use the labels, so each fold repeats them.
    """
    labels, rng = study.labels, np.random.default_rng(seed)
    chance = np.maximum(_ENOUGH_TO_TUNE / len(labels.codes), _ENOUGH_IN_A_CLASS / labels.counts)
    if (chance < 1).any():
        study = study.take(np.flatnonzero(rng.random(len(labels.codes)) < chance[labels.codes]))
    X, labels = study.X, study.labels
    aligned = [settings for settings in grid if settings.distribution == "axis"]
    dense = [replace(each, distribution="gaussian") for each in grid[len(aligned) :]]
    # Dense projections act on these few coordinates as they do on all the features.
    reduced = reduce_study(X, labels, priors, None).X if dense and X.is_wide else X
    plan = Folds(repeats=2 if X.shape[0] <= _SMALL_STUDY else 1, random_state=rng)
    scored = []
    for number, fold in enumerate(plan.make(labels, copies_and_groups(X, labels, study.groups))):
        train, test = fold.split
        scores = [
            ensemble.scores(values.take(test))
            for values, some in [(X, aligned), (reduced, dense)]
            for ensemble in fit_ensembles(
                values.take(train), labels.take(train), some, seed + number
            )
        ]
        scored.append((test, np.array(scores)))
    if not scored or len({code for rows, _ in scored for code in labels.codes[rows]}) < 2:
        return grid[0], 1.0, np.zeros(len(priors))
    # Every member fits a small class worse, and that bias does not average out. So each ensemble
    # is also tried with its scores centred on the held-out classes' means.
    held_out = labels.take(np.concatenate([rows for rows, _ in scored]))
    means = held_out.averaging @ np.concatenate([scores for _, scores in scored], axis=1)
    centres = means[:, held_out.counts > 0].mean(axis=1, keepdims=True)
    centres = np.concatenate([np.zeros_like(centres), centres])
    scored = [(rows, np.tile(scores, (2, 1, 1)) - centres) for rows, scores in scored]
    fit = calibrated(labels, priors, scored)
    best = int(np.argmin(fit.mean_loss.round(9)))
    factor = float(fit.discounted()[best])
    return grid[best % len(grid)], factor, -factor * centres[best, 0]
