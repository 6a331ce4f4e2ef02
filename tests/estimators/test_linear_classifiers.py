"""Facts that hold for both self-tuned linear classifiers."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import gaussian_classes

from widelda import PenalizedLDA, WideLDA


@pytest.fixture(params=[PenalizedLDA(), PenalizedLDA(penalty="identity"), WideLDA()], ids=repr)
def model(request):
    return clone(request.param)


def test_a_column_equal_to_the_label_is_used(model):
    (X, y), (new, truth) = (gaussian_classes(200, 3, shift=0, seed=seed) for seed in (0, 1))
    X[:, 0], new[:, 0] = y, truth
    assert model.fit(X, y).score(new, truth) == 1


def test_three_samples_of_one_feature(model):
    assert model.fit([[0], [1], [1]], [0, 1, 1]).predict([[0], [1]]).tolist() == [0, 1]


def test_one_sample_a_class(model):
    X = gaussian_classes(3, 20)[0]
    assert model.fit(X, ["a", "b", "c"]).predict(X).tolist() == ["a", "b", "c"]
    assert model.predict_proba(gaussian_classes(50, 20, seed=1)[0]).max(axis=1).mean() < 0.7


def test_a_distant_class_does_not_blur_two_close_ones(model):
    y = np.arange(300) % 3
    X = np.random.default_rng(0).normal(size=(300, 4)) + np.array([0, 3, 3000])[y, None]
    assert model.fit(X, y).predict_proba(X)[np.arange(300), y].mean() > 0.9


def test_constant_data_gives_the_priors(model):
    y = np.arange(12) % 3 > 0
    for p in (3, 40):
        found = model.fit(np.full((12, p), 0.1), y).predict_proba(np.ones((1, p)))
        np.testing.assert_allclose(found, [[1 / 3, 2 / 3]], atol=0.02)


@pytest.mark.parametrize("factor", [1e-8, 1e8])
@pytest.mark.parametrize("shape", [(30, 200), (90, 6)])
def test_the_unit_of_measurement_does_not_matter(model, shape, factor):
    (X, y), new = gaussian_classes(*shape, 3), gaussian_classes(50, shape[1], 3, seed=1)[0]
    X, new = np.exp(X), np.exp(new)
    expected = model.fit(X, y).predict_proba(new)
    np.testing.assert_allclose(
        model.fit(X * factor, y).predict_proba(new * factor), expected, atol=1e-5
    )


@pytest.mark.parametrize("shape", [(60, 50), (30, 20_000)])
def test_noise_leaves_probabilities_near_the_priors(model, shape):
    new, truth = gaussian_classes(200, shape[1], shift=0, seed=99)
    losses = []
    for seed in range(16):  # one study of noise in twenty or so looks predictive
        model.fit(*gaussian_classes(*shape, shift=0, seed=seed))
        losses.append(-model.predict_log_proba(new)[np.arange(200), truth].mean())
    assert np.mean(losses) < 0.72


def test_a_small_class_is_not_swamped(model):
    rng = np.random.default_rng(0)
    y, truth = np.repeat([0, 1], [45, 15]), np.repeat([0, 1], 200)
    X, new = (rng.normal(size=(len(c), 5000)) + 0.17 * c[:, None] for c in (y, truth))
    wrong = model.set_params(priors=[0.5, 0.5]).fit(X, y).predict(new) != truth
    assert max(wrong[:200].mean(), wrong[200:].mean()) < 0.1


@pytest.mark.parametrize("shape", [(24, 60), (60, 6)])
def test_degenerate_columns_leave_the_others_alone(model, shape):
    X, y = gaussian_classes(*shape, shift=2)
    odd = np.column_stack([np.full(len(y), 7.3), X[:, -1], np.eye(len(y))[3], X])
    model.fit(odd, y)
    assert model.coef_[0, 0] == 0
    assert model.feature_importances_.argmax() in range(3, 8)
    assert np.isfinite(model.predict_proba(odd)).all()


def test_probabilities_approach_the_bayes_posterior(model):
    means = np.array([[0, 0, 0], [1.5, 0, 0], [0, 1.5, 1.0]])
    rng = np.random.default_rng(0)
    y = rng.choice(3, 30_000, p=[0.5, 0.3, 0.2])
    X = rng.normal(size=(len(y), 3)) + means[y]
    bayes = softmax(X @ means.T - (means**2).sum(axis=1) / 2 + np.log([0.5, 0.3, 0.2]), axis=1)
    assert abs(model.fit(X, y).predict_proba(X) - bayes).mean() < 0.01


def test_a_distant_sample_gets_proper_probabilities(model):
    X, y = gaussian_classes(30, 40, 3)
    probabilities = model.fit(X, y).predict_proba(1e6 * X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_a_row_alone_and_in_a_batch_agree(model):
    X, y = gaussian_classes(30, 40, 3)
    model.fit(np.exp(X), y)
    np.testing.assert_allclose(model.predict_proba(X[4:5]), model.predict_proba(X)[4:5], atol=1e-12)


@pytest.mark.parametrize("shape", [(24, 60), (60, 4)])
def test_neither_row_order_nor_the_spelling_of_weights_matters(model, shape):
    X, y = gaussian_classes(*shape, 3)
    weights = np.arange(len(y)) % 4
    expected = model.fit(X, y, sample_weight=weights).predict_proba(X)
    rows = np.random.default_rng(0).permutation(np.arange(len(y)).repeat(weights))
    np.testing.assert_allclose(model.fit(X[rows], y[rows]).predict_proba(X), expected, atol=1e-7)


def test_few_distinct_rows_still_teach(model):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2000, 2))
    y = rng.random(2000) < np.where(X[:, 0], 0.8, 0.2)
    np.testing.assert_allclose(
        model.fit(X, y).predict_proba([[0, 0], [1, 1]])[:, 1], [0.2, 0.8], atol=0.05
    )


def test_near_copies_in_groups_do_not_breed_confidence(model):
    rng = np.random.default_rng(0)
    groups = np.arange(64) // 4
    X = rng.normal(size=(16, 300))[groups] + 0.05 * rng.normal(size=(64, 300))
    new = rng.normal(size=(300, 300))
    grouped = abs(model.fit(X, groups % 2, groups=groups).decision_function(new)).mean()
    assert grouped < 1 < abs(model.fit(X, groups % 2).decision_function(new)).mean()


def test_float32_stays_float32_without_a_double_copy(model):
    X, y = gaussian_classes(200, 60_000)
    X = X.astype(np.float32)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
    assert model.predict_proba(X).dtype == model.transform(X).dtype == np.float32


@pytest.mark.parametrize(
    ("y", "priors", "cause"),
    [
        (["a"] * 6, None, "only one class, 'a'"),
        ([0, 1] * 3, [0.2, 0.3, 0.5], "3 values, but there are 2 classes"),
        ([0, 1] * 3, [-0.5, 1.5], "positive"),
        ([0, 1] * 2, None, "6 samples but y has 4"),
        (["a", "b", None] * 2, None, "None for 2 samples"),
    ],
)
def test_bad_input_names_its_cause(model, y, priors, cause):
    with pytest.raises(ValueError, match=cause):
        model.set_params(priors=priors).fit(gaussian_classes(6, 4)[0], y)


def test_infinity_is_located(model):
    X, y = gaussian_classes(6, 4)
    X[4, 2] = np.inf
    with pytest.raises(ValueError, match="infinity, in row 4, column 2"):
        model.fit(X, y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_names(model, frame):
    X, y = gaussian_classes(20, 3, 3)
    table = frame(dict(zip("abc", X.T, strict=True)))
    model.set_output(transform="pandas").fit(table, y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert model.transform(table).shape == (20, 2)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[["c", "b", "a"]])


def test_groups_are_routed_through_a_search(model):
    X, y = gaussian_classes(40, 30, shift=3)
    with config_context(enable_metadata_routing=True):
        steps = make_pipeline(StandardScaler(), model.set_fit_request(groups=True))
        search = GridSearchCV(steps, {"standardscaler__with_std": [True]}, cv=GroupKFold(2))
        assert search.fit(X, y, groups=np.arange(40) // 4).best_score_ > 0.8


@pytest.mark.parametrize("shape", [(60, 50), (200, 50)])
def test_heavy_weights_do_not_make_noise_look_certain(model, shape):
    X, y = gaussian_classes(*shape, shift=0)
    model.fit(X, y, sample_weight=np.full(len(y), 2.5))
    new = gaussian_classes(300, shape[1], shift=0, seed=1)[0]
    assert model.predict_proba(new).max(axis=1).mean() < 0.62


def test_a_table_of_frequencies_gives_its_proportions(model):
    X, y = [[0, 0], [0, 0], [1, 0], [1, 0]], [0, 1, 0, 1]
    model.fit(X, y, sample_weight=[800, 200, 200, 800])
    np.testing.assert_allclose(model.predict_proba([[0, 0], [1, 0]])[:, 1], [0.2, 0.8], atol=0.02)


def test_priors_go_by_name_where_they_have_names(model):
    X, y = gaussian_classes(40, 10)[0], pd.Series(["a"] * 10 + ["b"] * 30)
    for priors in y.value_counts(), {"b": 3, "a": 1}:
        assert model.set_params(priors=priors).fit(X, y).priors_.tolist() == [0.25, 0.75]
    with pytest.raises(ValueError, match="the classes are"):
        model.set_params(priors={"a": 1, "c": 3}).fit(X, y)


@pytest.mark.parametrize("kind", ["boolean", "Int64"])
def test_nullable_labels_keep_their_type(model, kind):
    X, y = gaussian_classes(30, 10)
    assert model.fit(X, pd.Series(y).astype(kind)).predict(X).dtype.kind == kind[0].lower()
