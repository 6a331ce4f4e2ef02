from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import gaussian_classes, shared_path
from threadpoolctl import threadpool_limits

from widelda import WideLDA
from widelda.datasets import make_needle
from widelda.machine import threads


@parametrize_with_checks([WideLDA()])
def test_follows_scikit_learn(estimator, check):
    check(estimator)


def counts(n, seed, signal=0.0, depth_ratio=1.0, p=300):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    rates = np.tile(np.random.default_rng(9).lognormal(1, 1.5, p), (n, 1))
    rates[:, :10] *= np.exp(signal * np.outer(y, [1, -1] * 5))
    depths = rng.lognormal(0, 0.2, n) * depth_ratio**y
    return rng.poisson(rates * depths[:, None] * rng.gamma(5, 0.2, (n, p))), y


def test_finds_one_feature_in_a_thousand():
    new = make_needle(4000, random_state=99)
    errors = [1 - WideLDA().fit(*make_needle(random_state=seed)).score(*new) for seed in range(4)]
    assert np.mean(errors) <= 0.02


def test_finds_a_feature_in_tiny_units():
    (X, y), (new, truth) = (
        make_needle(80, 300, random_state=0),
        make_needle(500, 300, random_state=1),
    )
    X[:, -1] *= 1e-4
    new[:, -1] *= 1e-4
    assert WideLDA().fit(X, y).score(new, truth) > 0.96


@pytest.mark.parametrize("kind", ["normal", "skewed", "counts"])
def test_is_one_linear_rule_on_the_stated_transform(kind):
    X, y = counts(40, 0, 1) if kind == "counts" else gaussian_classes(40, 200)
    X = np.exp(X) if kind == "skewed" else X
    model = WideLDA().fit(X, y)
    assert ("asinh" in model.preprocessing_) == (kind == "skewed")
    assert ("detections" in model.preprocessing_) == (kind == "counts")
    assert ("normalised" in model.preprocessing_) == (kind == "counts")
    linear = model.preprocess(X) @ model.coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), linear, atol=1e-9)


@pytest.mark.parametrize("n", [8, 150])
def test_caps_leave_training_samples_and_ordinary_new_ones_alone(n):
    X, y = gaussian_classes(n, 200)
    X[:, 0] = np.arange(n) == 0  # as far from its mean as a training value can be
    model = WideLDA().fit(X, y)
    new = gaussian_classes(20, 200, seed=1)[0]
    new[:, 0] = 0
    for values in X, new:
        np.testing.assert_array_equal(model.preprocess(values), values)


def test_one_wild_value_does_not_outweigh_a_thousand_features():
    rng = np.random.default_rng(0)
    y = np.arange(260) % 2
    X = (rng.normal(size=(260, 1000)) + 0.35 * y[:, None]) * 10.0 ** rng.uniform(-2, 2, 1000)
    model = WideLDA().fit(X[:60], y[:60])
    new = X[60:].copy()
    new[:, model.feature_importances_.argsort()[-100]] *= 1e4
    assert model.score(new, y[60:]) > 0.97


@pytest.mark.parametrize("limit", [1, 3, 12])
@pytest.mark.parametrize("kind", ["normal", "counts"])
def test_a_signature_uses_no_other_features(kind, limit):
    X, y = counts(60, 0, 1.5, 3) if kind == "counts" else gaussian_classes(60, 200, 3)
    model = WideLDA(max_features=limit).fit(X, y)
    assert 0 < model.required_features_.sum() <= limit
    others_changed = np.where(model.required_features_, X, X[::-1] * 3)
    np.testing.assert_allclose(model.predict_proba(others_changed), model.predict_proba(X))


def test_depth_alone_predicts_nothing():
    new = counts(600, 99, depth_ratio=4)
    accuracies = [WideLDA().fit(*counts(60, seed, depth_ratio=4)).score(*new) for seed in range(3)]
    assert np.mean(accuracies) < 0.6
    assert WideLDA(normalize="none").fit(*counts(60, 0, depth_ratio=4)).score(*new) > 0.9


def test_a_real_signal_survives_unequal_depth():
    model = WideLDA().fit(*counts(60, 0, 1.2, depth_ratio=4))
    assert model.score(*counts(400, 1, 1.2, depth_ratio=4)) > 0.95


@pytest.mark.parametrize("values", [[0, 1], [0, 1, 2], range(1, 6), range(256)])
def test_codes_and_pixels_are_not_counts(values):
    X = np.random.default_rng(0).choice(list(values), (30, 100))
    assert "normalised" not in WideLDA().fit(X, np.arange(30) % 2).preprocessing_


def test_normalising_on_request_ignores_each_samples_scale():
    X, y = gaussian_classes(30, 50)
    X = np.exp(X)
    model = WideLDA(normalize="total").fit(X, y)
    scaled = X * np.arange(1, 31)[:, None]
    np.testing.assert_allclose(model.predict_proba(scaled), model.predict_proba(X), atol=1e-9)
    with pytest.raises(ValueError, match="not negative"):
        model.fit(np.log(X), y)


@pytest.mark.parametrize("shape", [(60, 100), (200, 8)])
def test_a_sample_without_values_gets_the_training_means(shape):
    X, y = gaussian_classes(*shape, shift=2)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    X[:, -1] = np.nan
    model = WideLDA().fit(X, y)
    filled = model.preprocess(np.full((1, shape[1]), np.nan))[0]
    np.testing.assert_allclose(filled[:-1], np.nanmean(X[:, :-1], axis=0), atol=0.1)
    assert model.coef_[0, -1] == 0
    assert model.score(*gaussian_classes(300, shape[1], shift=2, seed=1)) > 0.9


def test_jobs_do_not_change_the_result(monkeypatch):
    X, y = gaussian_classes(70, 9000, 3)
    pools = Mock(wraps=threads.ThreadPoolExecutor)
    monkeypatch.setattr(threads, "ThreadPoolExecutor", pools)
    with threadpool_limits(2):
        one = WideLDA(n_jobs=1).fit(X, y)
        assert not pools.called
        two = WideLDA(n_jobs=2).fit(X, y)
        assert pools.called
    np.testing.assert_allclose(one.coef_, two.coef_, atol=1e-10)


def test_classifies_real_tumours():
    data = np.load(shared_path("data/suite/khan.npz"))
    X, y, test = data["X"], data["y"], data["folds"][0] < 2
    assert WideLDA().fit(X[~test], y[~test]).score(X[test], y[test]) > 0.95


@pytest.mark.parametrize("limit", [None, 20])
def test_a_sample_without_counts_is_a_sample_without_values(limit):
    X, y = counts(60, 0, 1.5)
    X *= 1 + np.arange(60)[:, None] // 10
    model = WideLDA(max_features=limit).fit(X, y)
    assert "normalised" in model.preprocessing_
    empty, unknown = model.predict_proba(np.array([[0.0], [np.nan]]).repeat(X.shape[1], axis=1))
    np.testing.assert_allclose(empty, unknown)
    assert empty.max() < 0.7


def test_masked_values_are_missing():
    X, y = gaussian_classes(40, 30)
    is_gap = np.random.default_rng(0).random(X.shape) < 0.1
    masked = np.ma.masked_equal(np.where(is_gap, -999, X), -999)
    expected = WideLDA().fit(np.where(is_gap, np.nan, X), y)
    np.testing.assert_array_equal(WideLDA().fit(masked, y).coef_, expected.coef_)
