"""Each shortcut against brute force."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax
from scipy.stats import binom, entropy
from sklearn.metrics import log_loss
from support import gaussian_classes
from threadpoolctl import threadpool_limits

from widelda.core.blocks import Blocks
from widelda.core.calibration import calibrate
from widelda.core.labels import Labels
from widelda.core.penalties import Penalty
from widelda.core.reduction import reduce_data
from widelda.core.spectrum import CovarianceMix, leave_one_out_scores
from widelda.methods.self_tuning.stacking import stacked_shares
from widelda.preprocessing.detections import ExpectedDetections
from widelda.preprocessing.normalisation import Normalisation
from widelda.study.folds import assign_folds, tuning_folds
from widelda.study.study import Study


def brute_force_distances(X, labels, points, scatter, ridge, diagonal):
    means = labels.averaging @ X
    residuals = X - means[labels.codes]
    within = (residuals.T * labels.weights) @ residuals
    penalty = (
        np.diag(np.diag(within)) / labels.degrees_of_freedom if diagonal else np.eye(X.shape[1])
    )
    gaps = points[:, None] - means
    return np.einsum(
        "ikp,pq,ikq->ik", gaps, np.linalg.inv(scatter * within + ridge * penalty), gaps
    )


def centred(scores):
    return scores - scores.mean(axis=-1, keepdims=True)


@pytest.mark.parametrize("shape", [(18, 40), (60, 5)])
@pytest.mark.parametrize("kind", ["diagonal", "unit"])
def test_fold_scores_use_training_rows_alone(shape, kind):
    X, y = gaussian_classes(*shape, 3)
    labels = Labels(y, 1.0 + np.arange(len(y)) % 2, 3)
    study, folds = tuning_folds(Study(Blocks(X), labels, np.arange(3)))
    reduction = reduce_data(study.X, study.labels, Penalty(kind))
    mix = CovarianceMix(np.array([0.05]), np.array([0.3]))
    spectra = reduction.fold_spectra(study.X, study.labels, folds)
    for fold, spectrum in zip(folds, spectra, strict=True):
        found = spectrum.scores(mix, fold.train)[0] - spectrum.mean_noise_offsets(mix, fold.train)
        expected = brute_force_distances(
            X, fold.train, X[fold.test_rows], 0.05, 0.3, kind == "diagonal"
        )
        np.testing.assert_allclose(centred(found), centred(-expected / 2), atol=1e-9)


def test_leave_one_out_equals_refitting():
    X, y = gaussian_classes(15, 30, 3)
    labels = Labels(y, 1.0 + np.arange(15) % 2, 3, copies_are_one=True)
    spectrum = reduce_data(Blocks(X), labels, Penalty("unit")).spectrum
    mix = CovarianceMix(np.array([0.05]), np.array([0.3]))
    found = leave_one_out_scores(spectrum, mix, labels)[0]
    residuals = X - (labels.averaging @ X)[y]
    within = (residuals.T * labels.weights) @ residuals
    seen = np.trace(np.linalg.solve(0.05 * within + 0.3 * np.eye(30), within))
    trace = seen / (labels.weights.sum() - 3) / (1 - 0.05 * seen / (15 - 3))
    for row in range(15):
        others = replace(labels, weights=labels.weights * (np.arange(15) != row))
        distances = brute_force_distances(X, others, X[[row]], 0.05, 0.3, False)[0]
        np.testing.assert_allclose(found[row], (trace * others.mean_noise - distances) / 2)


def test_calibration_finds_the_likeliest_factor():
    rng, priors = np.random.default_rng(0), np.array([0.5, 0.3, 0.2])
    y = rng.choice(3, 5000, p=priors)
    scores = 40 * (rng.normal(size=(5000, 3)) + np.eye(3)[y])

    def loss(factor):
        return -log_softmax(factor * scores + np.log(priors), axis=1)[np.arange(5000), y].mean()

    found = calibrate(scores[None], Labels.unweighted(y), priors).inverse_temperature[0]
    assert found == pytest.approx(minimize_scalar(loss, bounds=(0, 1)).x, rel=2e-3)


def test_folds_spread_classes_and_keep_groups():
    rng = np.random.default_rng(0)
    groups = rng.integers(30, size=200)
    codes = groups % 3
    folds = assign_folds(codes, groups, 5, rng)
    assert all(len(set(folds[groups == group])) == 1 for group in range(30))
    assert all(set(codes[folds == fold]) == {0, 1, 2} for fold in range(5))
    sizes = np.bincount(assign_folds(codes, None, 5, rng) * 3 + codes).reshape(5, 3)
    assert np.ptp(sizes, axis=0).max() <= 1


def test_the_count_transform_has_the_same_mean_at_any_depth():
    preparation = ExpectedDetections(np.array([50.0, 10.0, 2.0]), Normalisation(100.0))
    means = []
    for depth in (60, 600):
        count = np.arange(depth + 1)
        values = preparation.apply(Blocks(np.column_stack([count, depth - count]))).dense()
        means.append(binom.pmf(count, depth, 0.02) @ values[:, 0])
    assert means[0] == pytest.approx(means[1], rel=0.01)


def test_threads_do_not_change_a_pass():
    X = Blocks(np.random.default_rng(0).normal(size=(40, 220_000)))
    grams = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            gram, workers = X.over_columns(
                lambda block, _: (block @ block.T, [threading.get_ident()])
            )
        assert len(set(workers)) == threads
        grams.append(gram)
    np.testing.assert_array_equal(*grams)
    np.testing.assert_allclose(grams[0], X.data @ X.data.T, atol=1e-8)


def test_stacking_reaches_the_minimum_that_a_general_optimiser_finds():
    rng, codes = np.random.default_rng(0), np.arange(90) % 3
    scores = 1.5 * np.eye(3)[codes] + rng.normal(size=(5, 90, 3)) * np.arange(1, 6)[:, None, None]
    priors, log_weights = np.full(3, 1 / 3), np.log([0.05, 0.05, 0.1, 0.3, 0.5])

    def objective(logits):
        shares = softmax(logits)
        fitted = softmax(np.tensordot(shares, scores, 1), axis=1)
        return log_loss(codes, fitted, normalize=False) / 2 + entropy(shares, np.exp(log_weights))

    found = stacked_shares(log_weights, scores, Labels.unweighted(codes), priors)
    np.testing.assert_allclose(found, softmax(minimize(objective, log_weights).x), atol=0.01)
