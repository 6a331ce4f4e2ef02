import numpy as np
import pytest
from scipy.ndimage import correlate1d
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from widelda.core.blocks import Blocks
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.methods.flexible import convolutions
from widelda.methods.flexible.convolutions import Convolutions, roughness
from widelda.methods.flexible.kernel import FourierFeatures
from widelda.methods.flexible.quadratic import differing_features
from widelda.methods.flexible.ranks import Ranks
from widelda.methods.flexible.ridge import RidgeProblem


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_convolution_features_count_what_scipy_convolves():
    X = normal(5, 60).cumsum(axis=1)
    fitted = Convolutions.fit(X, 0)
    found = fitted.apply(X).reshape(len(X), *fitted.thresholds.shape)
    centred = X - X.mean(axis=1, keepdims=True)
    for number, dilation in enumerate(fitted.dilations):
        spread = fitted.spread if number % 2 else X.std(axis=1, keepdims=True)
        curves = np.rint(centred / spread * 2**15)
        for which in (0, 41, 83):
            weights = np.zeros(8 * dilation + 1)
            weights[::dilation] = convolutions._FILTERS[:, which]
            outputs = correlate1d(curves, weights, mode="nearest")
            expected = (outputs[..., None] > fitted.thresholds[number, :, which]).sum(axis=1)
            np.testing.assert_array_equal(found[:, number, :, which], expected)


def test_long_curves_are_averaged_and_importances_cover_them():
    X, labels = normal(8, 5000).cumsum(axis=1), Labels.unweighted(np.arange(8) % 2)
    fitted = Convolutions.fit(X, 0)
    weights = normal(fitted.apply(X).shape[1], 2)
    assert fitted.dilations.max() < 256
    assert fitted.importances(X, labels, weights).shape == (5000,)


def test_roughness_is_one_less_the_correlation_of_neighbours():
    noise = normal(60, 501)
    assert roughness(Blocks(noise[:, 1:] + noise[:, :-1])) == pytest.approx(0.5, abs=0.03)
    # A factor that all features share is no curve.
    assert roughness(Blocks(noise + 5 * noise[:, :1])) > 0.95


def test_fourier_features_give_the_gaussian_kernel():
    X = normal(30, 100) * np.arange(1, 101)
    fitted = FourierFeatures.fit(X, np.arange(30), 0)
    features = fitted.apply(X)[:, :-1]
    z = (X - X.mean(axis=0)) / X.std(axis=0)
    distances = cdist(z, z, "sqeuclidean") / 200
    exact = np.exp(-distances[..., None] * np.geomspace(1, 4.64, 512) / 2).mean(axis=2)
    assert abs(features @ features.T / 512 - exact).mean() < 0.03


@pytest.mark.parametrize("size", [1, 3])
def test_a_training_samples_distance_is_from_the_other_groups(size):
    X, groups = normal(12, 40), np.maximum(np.arange(12) - size + 1, 0)
    found = FourierFeatures.fit(X, groups, 0).apply(X, groups)[:size, -1]
    without = FourierFeatures.fit(X[size:], np.arange(12 - size), 0)
    np.testing.assert_allclose(found, without.apply(X[:size])[:, -1])


def test_ranks_follow_the_true_ranks_and_tied_zeros_stay_lowest():
    X = np.maximum(normal(96, 3), [-9, -9, 0]) ** 3
    ranks = Ranks.fit(X).apply(X)
    assert np.corrcoef(ranks[:, 0], rankdata(X[:, 0]))[0, 1] > 0.99
    np.testing.assert_array_equal(ranks[:, 2] == 0, X[:, 2] == 0)


@pytest.mark.parametrize("p", [8, 90])
def test_a_refitted_ridge_rule_gives_its_folds_scores(p):
    X, labels = normal(40, p), Labels.unweighted(np.arange(40) % 3)
    is_test = np.arange(40) >= 30
    fold = Fold.of(labels, ~is_test * np.linspace(0.5, 2, 40), is_test * 1.0)
    ranks = Ranks.fit(X)
    problem = RidgeProblem(np.arange(p), ranks, ranks.apply(X).astype(float), np.linspace(1, 2, p))
    factors = np.linspace(1, 0, 6)
    expected = np.tensordot(factors, problem.path(fold.train, fold.test_rows).scores(), 1)
    rule, _ = problem.fitted(problem.path(fold.train), factors, X)
    np.testing.assert_allclose(rule.scores(X[is_test]), expected, atol=1e-6)


def test_the_screen_finds_means_spreads_and_pairs_in_training_rows_alone():
    X, y = normal(300, 400), np.arange(300) % 2
    X[:, 10] += 1.5 * y
    X[:, 20] *= 1 + 1.5 * y
    X[:, 30] = 0.6 * X[:, 30] + 0.8 * X[:, 399] * (2 * y - 1)
    X[200:, 50] += 100 * y[200:]
    labels = Labels(y, (np.arange(300) < 200) * 1.0, 2)
    assert set(differing_features(X, labels)[:4]) == {10, 20, 30, 399}
