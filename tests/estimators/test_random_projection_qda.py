import dask.array as da
import numpy as np
import pytest
import safetensors.numpy
from scipy import sparse
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import gaussian_classes

from widelda import RandomProjectionLDA, RandomProjectionQDA, forecast, load, save

SETTINGS = [
    {},
    {"n_components": 3},
    {"n_components": 40},
    {"distribution": "axis", "n_projections": 8},
    {"n_components": 3, "distribution": "sparse", "n_projections": 4, "n_candidates": 3},
]


def fitted(X, y, groups=None, **settings):
    return RandomProjectionQDA(**{"random_state": 0, **settings}).fit(X, y, groups=groups)


def spread(n, p=100, n_classes=2, seed=0):
    """Class k, from 1, has three times the spread in five features of its own."""
    X, y = gaussian_classes(n, p, n_classes, shift=0, seed=seed)
    return X * np.where(np.arange(p) // 5 == y[:, None] - 1, 3, 1), y


def exclusive_or(n, seed=0):
    X, y = gaussian_classes(n, 30, shift=0, seed=seed)
    signs = np.random.default_rng(seed).choice([-2, 2], n)
    X[:, :2] += np.column_stack([signs, signs * (2 * y - 1)])
    return X, y


@parametrize_with_checks([RandomProjectionQDA(), RandomProjectionQDA(2)])
def test_follows_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("distribution", ["gaussian", "bernoulli", "sparse"])
def test_a_given_size_is_qda_on_the_projection_that_lda_draws(distribution):
    (X, y), (new, _) = spread(50, 300, 3), spread(20, 300, seed=1)
    model = fitted(X, y, n_components=6, distribution=distribution)
    P = RandomProjectionLDA(6, distribution=distribution, random_state=0).fit(X, y).projection_
    np.testing.assert_array_equal(model.projection_, P)
    parts = [X[y == k] @ P.T for k in range(3)]
    scores = [multivariate_normal(Z.mean(axis=0), np.cov(Z.T)).logpdf(new @ P.T) for Z in parts]
    expected = softmax(np.transpose(scores) + np.log(np.bincount(y)), axis=1)
    np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("make", "n", "most", "used"), [(spread, 120, 0.12, 5), (exclusive_or, 200, 0.06, 2)]
)
def test_defaults_find_what_no_linear_rule_can(make, n, most, used):
    model, (new, truth) = fitted(*make(n)), make(4000, seed=1)
    error = 1 - model.score(new, truth)
    assert error < most
    assert model.predict_proba(new).min(axis=1).mean() == pytest.approx(error, abs=0.04)
    assert set(np.argsort(-model.feature_importances_)[:used]) == set(range(used))
    np.testing.assert_allclose(model.project(new[:5]), new[:5] @ np.vstack(model.projection_).T)


def test_several_classes_among_thousands_of_features():
    assert fitted(*spread(200, 3000, 4)).score(*spread(800, 3000, 4, seed=1)) > 0.8


def test_selection_improves_dense_projections():
    train, new = spread(200, 20), spread(2000, 20, seed=1)
    plain, selected = (
        fitted(*train, n_components=2, n_projections=3, n_candidates=count) for count in (1, 100)
    )
    assert selected.score(*new) > plain.score(*new) + 0.03


@pytest.mark.parametrize("shape", [(60, 50), (30, 20_000)])
def test_probabilities_stay_near_the_priors_on_noise(shape):
    model = fitted(*gaussian_classes(*shape, shift=0))
    new, y = gaussian_classes(100, shape[1], shift=0, seed=1)
    assert log_loss(y, model.predict_proba(new)) < np.log(2) + 0.03


def test_a_faint_difference_is_found_and_a_small_class_treated_fairly():
    rng, y, truth = np.random.default_rng(0), np.repeat([0, 1], [45, 15]), np.arange(400) % 2
    X, new = (rng.normal(size=(len(each), 5000)) + 0.17 * each[:, None] for each in (y, truth))
    wrong = fitted(X, y, priors=[0.5, 0.5]).predict(new) != truth
    assert wrong.reshape(-1, 2).mean(axis=0).max() < 0.1


def test_many_samples_give_the_bayes_posterior():
    X, y = gaussian_classes(30_000, 3, 3)
    means = np.array([X[y == k].mean(axis=0) for k in range(3)])
    expected = softmax(X[:200] @ means.T - (means**2).sum(axis=1) / 2, axis=1)
    assert abs(fitted(X, y).predict_proba(X[:200]) - expected).max() < 0.06


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_common_scale_or_shift_changes_nothing(settings):
    X, y = spread(40, 50)
    expected = fitted(X, y, **settings).predict_proba(X)
    for changed in (X * 1e-8, X * 1e8, X + 1e4):
        found = fitted(changed, y, **settings).predict_proba(changed)
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_axis_aligned_members_ignore_units():
    X, y = spread(60, 30)
    one, other = (
        fitted(Z, y, distribution="axis").predict_proba(Z) for Z in (X, X * 3.0 ** np.arange(30))
    )
    np.testing.assert_allclose(one, other, atol=1e-6)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("counts", [(1, 1), (1, 9), (2, 12), (4, 4, 1), (20, 20)])
def test_tiny_classes_odd_columns_and_far_samples(settings, counts):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(0).normal(size=(len(y), 6))
    X[:, 0], X[:, 1], X[1:, 3] = 7, X[:, 2], 0
    found = fitted(X, y, **settings).predict_proba(np.vstack([X, X + 1e6]))
    np.testing.assert_allclose(found.sum(axis=1), 1)


@pytest.mark.parametrize("settings", SETTINGS)
def test_data_without_any_variation_gives_the_priors(settings):
    model = fitted(np.ones((24, 5)), np.arange(24) < 8, **settings)
    np.testing.assert_allclose(model.predict_proba(np.ones((1, 5))), [[2 / 3, 1 / 3]], atol=0.02)


def test_a_column_that_equals_the_label_is_used():
    (X, y), (new, truth) = (gaussian_classes(200, 3, shift=0, seed=seed) for seed in (0, 1))
    X[:, 0], new[:, 0] = y, truth
    assert fitted(X, y).score(new, truth) == 1
    assert fitted([[0], [1], [1]], [0, 1, 1]).predict([[0], [1]]).tolist() == [0, 1]


def test_groups_and_copies_do_not_inflate_the_probabilities():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 4)
    copies = rng.normal(size=(20, 200))[groups]
    near = copies + 0.01 * rng.normal(size=copies.shape)
    assert fitted(near, groups % 2).predict_proba(near).max() > 0.9
    assert fitted(near, groups % 2, groups).predict_proba(near).max() < 0.7
    assert fitted(copies, groups % 2).predict_proba(near).max() < 0.7


@pytest.mark.parametrize("settings", [SETTINGS[1], SETTINGS[3]])
def test_every_kind_of_matrix_gives_the_dense_model(settings):
    X, y = spread(40, 60)
    expected = fitted(X, y, **settings).predict_proba(X)
    for other in (sparse.csr_array(X), da.from_array(X, (20, 30)), X.astype(np.float32)):
        found = fitted(other, y, **settings).predict_proba(other)
        assert found.dtype == other.dtype
        np.testing.assert_allclose(found, expected, atol=1e-4)
    np.testing.assert_allclose(fitted(X, y, **settings).predict_proba(X[:1]), expected[:1])


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_model_file_predicts_alike_and_holds_no_sample(settings, tmp_path):
    X, y = spread(40, 20)
    save(model := fitted(X, y, **settings), tmp_path / "model.widelda")
    np.testing.assert_array_equal(
        load(tmp_path / "model.widelda").predict_proba(X), model.predict_proba(X)
    )
    values = np.concatenate([X.ravel(), model.project(X).ravel()])
    arrays = safetensors.numpy.load_file(tmp_path / "model.widelda").values()
    assert not any(np.isin(array, values).any() for array in arrays)


def test_a_class_of_two_keeps_no_scatter_that_would_reveal_them():
    X, y = gaussian_classes(30, 4)[0], np.minimum(np.arange(30) // 2, 2)
    whitening = fitted(X, y, distribution="axis").whitening_
    np.testing.assert_allclose(whitening[:, 0], whitening[:, 1])


@pytest.mark.parametrize(
    "settings",
    [{"distribution": "cubic"}, {"n_components": 0}, {"n_projections": "many"}, {"priors": [1]}],
)
def test_bad_settings_name_their_cause(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        fitted(*spread(20, 5), **settings)


@pytest.mark.parametrize(("n_classes", "grouped"), [(2, False), (3, False), (2, True)])
def test_the_forecast_is_the_error_on_new_samples(n_classes, grouped):
    n, sizes, told, real = 40 * n_classes, [2, 8, 20, 30, 45], [], []
    new = spread(600, 50, n_classes, seed=99)
    for seed in range(8):
        X, y = spread(n, 50, n_classes, seed)
        told.append(
            forecast(X, y, sizes, rule="qda", groups=np.arange(n) // 2 if grouped else None).error
        )
        real.append(
            [1 - fitted(X, y, n_components=d, random_state=seed).score(*new) for d in sizes]
        )
    assert abs(np.mean(told, axis=0) - np.mean(real, axis=0)).mean() < 0.025


def test_a_quadratic_forecast_is_measured_and_not_extrapolated():
    X, y = spread(60, 10)
    result = forecast(X, y, rule="qda")
    assert (result.rule, result.method, result.classes_differ) == ("qda", "measurement", True)
    assert result.best_error < 0.2 < 0.35 < forecast(X, y).best_error
    assert "extrapolation" not in result.summary() + result.summary(0.001)
    with pytest.raises(ValueError, match="rule='lda'"):
        result.samples_needed(0.01)
    with pytest.raises(ValueError, match="Unknown rule 'rda'"):
        forecast(X, y, rule="rda")
