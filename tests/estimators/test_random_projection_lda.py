import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import gaussian_classes
from threadpoolctl import threadpool_limits

from widelda import RandomProjectionLDA, forecast, load, save, theory

SETTINGS = [
    {},
    {"n_components": 6},
    {"n_components": 500},
    {"n_projections": 4, "n_candidates": 3, "distribution": "sparse"},
]


def fitted(X, y, groups=None, **settings):
    return RandomProjectionLDA(**{"random_state": 0, **settings}).fit(X, y, groups=groups)


@parametrize_with_checks(
    [RandomProjectionLDA(), RandomProjectionLDA(3, n_projections=3, n_candidates=2)]
)
def test_follows_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("distribution", ["gaussian", "bernoulli", "sparse"])
@pytest.mark.parametrize("shape", [(40, 3000), (200, 30)])
def test_a_given_size_is_lda_on_the_projected_samples(distribution, shape):
    X, y = gaussian_classes(*shape, 3)
    new = gaussian_classes(20, shape[1], seed=1)[0]
    model = fitted(X, y, n_components=9, distribution=distribution)
    P = model.projection_
    np.testing.assert_allclose(model.project(new), new @ P.T, atol=1e-10)
    means = np.array([X[y == k].mean(axis=0) for k in range(3)]) @ P.T
    residuals = X @ P.T - means[y]
    solved = np.linalg.solve(residuals.T @ residuals / (len(y) - 3), means.T)
    scores = new @ P.T @ solved - np.diag(means @ solved) / 2 + np.log(np.bincount(y))
    np.testing.assert_allclose(model.predict_proba(new), softmax(scores, axis=1), atol=1e-9)
    assert model.forecast_ is None


@pytest.mark.parametrize("size", [4, 30])
def test_a_size_of_at_least_p_loses_nothing(size):
    X, y = load_iris(return_X_y=True)
    model, plain = fitted(X, y, n_components=size), LinearDiscriminantAnalysis().fit(X, y)
    np.testing.assert_array_equal(model.predict(X), plain.predict(X))
    np.testing.assert_allclose(model.explained_variance_ratio_, plain.explained_variance_ratio_)


@pytest.mark.parametrize("shape", [(60, 120), (300, 60)])
def test_a_large_ensemble_converges_to_the_ridge_rule(shape):
    X, y = gaussian_classes(*shape)
    X = X * np.linspace(0.3, 3, shape[1])
    means = np.array([X[y == k].mean(axis=0) for k in range(2)])
    covariance = (X - means[y]).T @ (X - means[y]) / (len(y) - 2)
    ridged = covariance + theory.effective_ridge(covariance, 25) * np.eye(shape[1])
    limit = np.linalg.solve(ridged, means[1] - means[0])
    distances = [
        np.linalg.norm(fitted(X, y, n_components=25, n_projections=n).coef_[0] - limit)
        for n in (10, 100, 3000)
    ]
    assert distances[0] > 2 * distances[1] > 4 * distances[2]
    assert distances[2] < 0.07 * np.linalg.norm(limit)


def test_each_member_is_its_candidate_of_least_estimated_error():
    X, y = gaussian_classes(50, 80)
    candidates = fitted(X, y, n_components=3, n_projections=12).projection_
    means = np.array([X[y == k].mean(axis=0) for k in range(2)])
    covariance = (X - means[y]).T @ (X - means[y]) / 48
    errors = [theory.projected_error(means[0] - means[1], covariance, P) for P in candidates]
    best = np.reshape(errors, (3, 4)).argmin(axis=1) + np.array([0, 4, 8])
    selected = fitted(X, y, n_components=3, n_projections=3, n_candidates=4)
    np.testing.assert_array_equal(selected.projection_, candidates[best])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_selection_lowers_the_error_of_a_small_ensemble(n_classes):
    X, y = gaussian_classes(160, 100, n_classes, informative=10)
    new = gaussian_classes(2000, 100, n_classes, informative=10, seed=1)
    plain, selected = (
        fitted(X, y, n_components=3, n_projections=8, n_candidates=n).score(*new) for n in (1, 50)
    )
    assert selected > plain + 0.05


def test_auto_takes_the_forecasts_best_size_below_the_number_of_samples():
    X, y = gaussian_classes(62, 2000, informative=200, shift=0.7)
    model, expected = fitted(X, y), forecast(X, y)
    assert 5 < model.n_components_ == expected.best_dimension < 50
    np.testing.assert_array_equal(model.forecast_.error, expected.error)
    assert model.projection_.shape == (model.n_components_, 2000)
    target = expected.best_error + 0.05
    assert fitted(X, y, target_error=target).n_components_ == expected.minimum_dimension(target)
    with pytest.warns(UserWarning, match="No projection size reaches"):
        assert fitted(X, y, target_error=0.001).n_components_ == model.n_components_


def test_auto_forecasts_the_ensemble_and_not_one_member():
    X, y = gaussian_classes(100, 600, informative=60, shift=0.5)
    new = gaussian_classes(3000, 600, informative=60, shift=0.5, seed=1)
    model = fitted(X, y, n_projections=60)
    low, high = model.forecast_.best_interval
    assert low <= 1 - model.score(*new) <= high < forecast(X, y).best_error


@pytest.mark.parametrize("size", [37, 38, 39, 40, 80, 5000])
def test_a_size_at_or_above_the_rank_gives_a_sound_model(size):
    X, y = gaussian_classes(40, 300, informative=60)
    X_new, y_new = gaussian_classes(500, 300, informative=60, seed=1)
    model = fitted(X, y, n_components=size)
    assert model.score(X_new, y_new) > 0.8
    assert log_loss(y_new, model.predict_proba(X_new)) < 0.45


@pytest.mark.parametrize("size", [38, 40, 60])
def test_repeated_rows_do_not_hide_the_rank(size):
    X, y = gaussian_classes(40, 300, informative=60)
    X_new, y_new = gaussian_classes(500, 300, informative=60, seed=1)
    model = fitted(np.tile(X, (2, 1)), np.tile(y, 2), n_components=size)
    assert log_loss(y_new, model.predict_proba(X_new)) < 0.45


@pytest.mark.parametrize("settings", [{}, {"n_projections": 10}, SETTINGS[2], SETTINGS[3]])
@pytest.mark.parametrize("shape", [(60, 50), (30, 20_000)])
def test_probabilities_stay_near_the_priors_on_noise(shape, settings):
    X, y = gaussian_classes(*shape, shift=0)
    new = gaussian_classes(100, shape[1], shift=0, seed=1)[0]
    assert abs(fitted(X, y, **settings).predict_proba(new) - 0.5).mean() < 0.15


def test_default_probabilities_mean_what_they_say():
    X_new, y_new = gaussian_classes(3000, 300, informative=40, shift=0.7, seed=99)
    excess = []
    for seed in range(8):
        model = fitted(
            *gaussian_classes(80, 300, informative=40, shift=0.7, seed=seed), random_state=seed
        )
        excess.append(model.predict_proba(X_new).max(axis=1).mean() - model.score(X_new, y_new))
    assert abs(np.mean(excess)) < 0.04


def test_an_ensemble_is_fair_to_a_small_class():
    rng, y, y_new = np.random.default_rng(0), np.repeat([0, 1], [45, 15]), np.repeat([0, 1], 100)
    X, X_new = (rng.normal(size=(len(codes), 5000)) + 0.17 * codes[:, None] for codes in (y, y_new))
    wrong = fitted(X, y, n_projections=300, priors=[0.5, 0.5]).predict(X_new) != y_new
    assert wrong.reshape(2, 100).mean(axis=1).max() < 0.1


def test_three_samples_on_a_line():
    assert fitted([[0], [1], [1]], [0, 1, 1]).predict([[0], [1]]).tolist() == [0, 1]


def test_a_column_that_equals_the_label_is_used():
    (X, y), (X_new, y_new) = (gaussian_classes(200, 3, shift=0, seed=seed) for seed in (0, 1))
    X[:, 0], X_new[:, 0] = y, y_new
    assert fitted(X, y).score(X_new, y_new) == 1


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("shape", [(30, 90), (90, 10)])
def test_a_common_scale_or_shift_changes_nothing(settings, shape):
    X, y = gaussian_classes(*shape, 3)
    expected = fitted(X, y, **settings).predict_proba(X)
    for changed in (X * 1e-8, X * 1e8, X + 1e5):
        found = fitted(changed, y, **settings).predict_proba(changed)
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("shape", [(12, 50), (80, 8)])
def test_constant_duplicated_and_nearly_empty_columns(settings, shape):
    X, y = gaussian_classes(*shape, 3)
    X[:, 5], X[:, 6], X[:, 7] = 3.0, X[:, 0], np.arange(len(y)) == 2
    model = fitted(X, y, **settings)
    assert model.feature_importances_[5] == 0
    assert model.explained_variance_ratio_.sum() == pytest.approx(1)
    far = model.predict_proba(X[:2] + 1e6 * np.arange(shape[1]))
    np.testing.assert_allclose(far.sum(axis=1), 1)
    np.testing.assert_allclose(model.predict_proba(X[:1]), model.predict_proba(X)[:1], atol=1e-12)


@pytest.mark.parametrize("settings", SETTINGS)
def test_data_without_any_variation_gives_the_priors(settings):
    model = fitted(np.ones((12, 20)), np.arange(12) < 4, **settings)
    np.testing.assert_allclose(model.predict_proba(np.ones((1, 20))), [[2 / 3, 1 / 3]], atol=0.01)


def test_many_samples_give_the_bayes_posterior():
    means, y = np.array([[0, 0, 0], [2, 0, 0], [0, 1.5, 1]]), np.arange(30_000) % 3
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + means[y]
    bayes = softmax(X[:200] @ means.T - (means**2).sum(axis=1) / 2, axis=1)
    np.testing.assert_allclose(fitted(X, y).predict_proba(X[:200]), bayes, atol=0.03)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("counts", [(12, 2), (4, 4), (6, 5, 1), (2, 1)])
def test_tiny_classes_still_give_a_model(settings, counts):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(0).normal(size=(len(y), 100))
    np.testing.assert_allclose(fitted(X, y, **settings).predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("settings", [SETTINGS[0], SETTINGS[2], SETTINGS[3]])
def test_groups_keep_near_copies_from_inflating_the_probabilities(settings):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 4)
    X = rng.normal(size=(20, 200))[groups] + 0.3 * rng.normal(size=(80, 200))
    new = rng.normal(size=(200, 200))
    blind, told = (
        fitted(X, groups % 2, each, **settings).predict_proba(new) for each in (None, groups)
    )
    assert abs(told - 0.5).mean() < 0.15 < abs(blind - 0.5).mean()


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("shape", [(30, 2500), (150, 20)])
def test_every_kind_of_matrix_gives_the_dense_model(settings, shape, tmp_path):
    dask_array = pytest.importorskip("dask.array")
    y = np.arange(shape[0]) % 3
    counts = np.random.default_rng(0).poisson(0.4 + 0.5 * (np.arange(shape[1]) % 3 == y[:, None]))
    np.save(tmp_path / "counts.npy", counts)
    expected = fitted(counts.astype(float), y, **settings).predict_proba(counts)
    for X in (
        counts.astype(np.uint8),
        counts.astype(np.float32),
        sparse.csr_array(counts),
        sparse.csc_matrix(counts),
        np.load(tmp_path / "counts.npy", mmap_mode="r"),
        dask_array.from_array(counts, chunks=(shape[0] // 2, shape[1] // 2)),
    ):
        found = fitted(X, y, **settings).predict_proba(X)
        single = X.dtype == np.float32
        assert found.dtype == (np.float32 if single else np.float64)
        np.testing.assert_allclose(found, expected, atol=1e-4 if single else 1e-6)


def test_threads_do_not_change_the_model():
    X, y = gaussian_classes(100, 300)
    models = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            models.append(fitted(X, y, n_projections=20, n_candidates=3))
    np.testing.assert_allclose(models[0].coef_, models[1].coef_, atol=1e-10)


def test_neither_the_projection_nor_a_sparse_matrix_is_ever_whole():
    X = sparse.random_array((100, 200_000), density=0.002, rng=0, format="csr")
    tracemalloc.start()
    model = fitted(X, np.arange(100) % 2, n_components=90)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.4 * 8 * 90 * 200_000
    assert len(pickle.dumps(model)) < 0.1 * 8 * 90 * 200_000


def test_a_saved_model_keeps_its_projection_and_forecast(tmp_path):
    X, y = gaussian_classes(40, 60, 3)
    model = fitted(X, y, random_state=None)
    save(model, tmp_path / "model.widelda")
    loaded = load(tmp_path / "model.widelda")
    np.testing.assert_array_equal(loaded.project(X), model.project(X))
    assert loaded.forecast_.summary(0.01) == model.forecast_.summary(0.01)


def test_a_seed_that_draws_other_numbers_gives_no_wrong_projection():
    X, y = gaussian_classes(12, 50)
    model = fitted(X, y, n_components=3)
    model._projection_recipe["seed"] += 1
    with pytest.raises(ValueError, match="cannot be made again"):
        model.project(X)


def test_jobs_too_big_are_refused():
    X, y = sparse.eye_array(400_000, 500_000, format="csr"), np.arange(400_000) % 2
    with pytest.raises(MemoryError, match="given n_components"):
        fitted(X, y)
    with pytest.raises(MemoryError, match="smaller n_components"):
        fitted(X, y, n_components=300_000)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": "best"}, "n_components"),
        ({"n_components": 3, "target_error": 0.1}, "needs n_components='auto'"),
        ({"target_error": 10}, "target error"),
        ({"distribution": "uniform"}, "Unknown distribution"),
        ({"n_projections": 0}, "n_projections"),
        ({"n_candidates": 1.5}, "n_candidates"),
        ({"priors": [1, 1, 1]}, "2 classes"),
        ({"priors": [2, -1]}, "positive"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(*gaussian_classes(12, 50), **settings)


def test_a_tuned_ensemble_is_not_confident_on_noise():
    new, truth = gaussian_classes(300, 150, shift=0, seed=99)
    losses = []
    for seed in range(12):
        model = RandomProjectionLDA(n_projections=100, random_state=seed)
        model.fit(*gaussian_classes(48, 150, shift=0, seed=seed))
        losses.append(-model.predict_log_proba(new)[np.arange(300), truth].mean())
    assert np.mean(losses) < 0.71
