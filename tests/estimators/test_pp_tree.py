import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator
from support import gaussian_classes, reference, reference_data

from widelda import PPForest, PPTree, indices


def forest(**settings):
    return PPForest(**{"n_estimators": 20, "random_state": 0, **settings})


both = pytest.mark.parametrize("make", [PPTree, forest])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [PPTree(), PPForest(5)])
def test_estimator_checks(model):
    check_estimator(model)


@pytest.mark.parametrize("rule", range(1, 9))
def test_tree_matches_pptreeviz(rule):
    for case in reference("pptreeviz_tree")["cases"]:
        data = reference_data(case["dataset"])
        model = PPTree(case["method"].lower(), shrinkage=case["lambda"] or 0, rule=rule)
        model.fit(data["X"], data["y"])
        signs = np.sign(np.sum(model.coef_ * case["projections"], axis=1))
        np.testing.assert_allclose(signs[:, None] * model.coef_, case["projections"], atol=1e-9)
        np.testing.assert_allclose(signs * model.cutoffs_, np.array(case["cutoffs"])[:, rule - 1])
        assert model.predict(data["X_test"]).tolist() == case["predictions_by_rule"][rule - 1]


def test_a_split_has_the_within_index_of_its_two_sides():
    X, y = gaussian_classes(30, 50, 3)
    model = PPTree(shrinkage=0.3).fit(X, y)
    settings = {"standardize": False, "variant": "within"}
    expected = indices.pda_index(X, model.sides_[0, y], model.coef_[0], 0.3, **settings)
    assert model.indices_[0] == pytest.approx(expected)


def test_the_most_probable_class_is_the_leaf_that_a_sample_reaches():
    model = PPTree(shrinkage=0.3).fit(*gaussian_classes(140, 6, 7))
    new = gaussian_classes(200, 6, 7, seed=1)[0]
    for sample, probabilities in zip(new, model.predict_proba(new), strict=True):
        node = 0
        while node >= 0:
            node = model.children_[node, int(sample @ model.coef_[node] >= model.cutoffs_[node])]
        assert probabilities.argmax() == ~node


@pytest.mark.parametrize("shrinkage", ["auto", 0])
def test_probabilities_of_two_gaussian_classes_match_the_posterior(shrinkage):
    X, y = gaussian_classes(10_000, 3, shift=0)
    X[:, 0] += np.where(y, 1, -1)
    found = PPTree(shrinkage=shrinkage).fit(X, y).predict_proba(X)[:, 1]
    assert np.abs(found - expit(2 * X[:, 0])).mean() < 0.015


def test_a_tree_prints_its_splits_by_name():
    iris = load_iris()
    table = pd.DataFrame(iris.data, columns=iris.feature_names)
    model = PPTree("lda").fit(table, iris.target_names[iris.target])
    lines = model.describe(max_terms=1).splitlines()
    assert lines[:2] == [
        "if 0.656·petal length (cm) + 3 more < -1.071  (index 0.908)",
        "    class setosa",
    ]
    assert "sepal width (cm)" in str(model)
    with pytest.raises(ValueError, match="2 feature_names for 4"):
        model.describe(["a", "b"])


@pytest.mark.parametrize("rule", range(1, 9))
def test_a_side_without_spread_is_not_cut_through(rule):
    model = PPTree(shrinkage=0.1, rule=rule).fit([[0], [1], [2], [4], [4]], [0, 0, 0, 1, 1])
    assert model.predict([[1], [3.9]]).tolist() == [0, 1]


@both
def test_a_feature_equal_to_the_label_is_used(make):
    assert make().fit([[0], [1], [1]], [0, 1, 1]).predict([[0], [1]]).tolist() == [0, 1]
    (X, y), (new, _) = (gaussian_classes(200, 3, shift=0, seed=seed) for seed in (0, 1))
    X[:, 0] = new[:, 0] = y
    assert make().fit(X, y).score(new, y) == 1


@both
@pytest.mark.parametrize("shape", [(24, 60), (90, 5)])
def test_units_and_constant_columns_change_nothing(make, shape):
    (X, y), (new, _) = (gaussian_classes(*shape, 3, seed=seed) for seed in (0, 1))
    model = make().fit(X, y)
    expected = model.predict_proba(new)
    for change in (
        lambda X: X * 1e-8,
        lambda X: X * 1e8,
        lambda X: X * np.r_[1e4, np.ones(shape[1] - 1)],
    ):
        found = make().fit(change(X), y).predict_proba(change(new))
        np.testing.assert_allclose(found, expected, atol=1e-6)
    padded = make().fit(np.insert(X, [0] * 40 + [3], 0.1, axis=1), y)
    found = padded.predict_proba(np.insert(new, [0] * 40 + [3], 7, axis=1))
    np.testing.assert_allclose(found, expected, atol=1e-6)
    importance = np.insert(model.feature_importances_, [0] * 40 + [3], 0)
    np.testing.assert_allclose(padded.feature_importances_, importance, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(new[:1]), expected[:1])
    np.testing.assert_allclose(model.predict_proba(1e6 * new).sum(axis=1), 1)


@both
@pytest.mark.parametrize("shape", [(60, 50), (30, 20_000)])
def test_probabilities_on_noise_stay_near_the_priors(make, shape):
    (X, y), (new, _) = (gaussian_classes(*shape, shift=0, seed=seed) for seed in (0, 1))
    assert np.abs(make().fit(X, y).predict_proba(new) - 0.5).mean() < 0.12


@pytest.mark.parametrize("model", [PPTree(), forest(n_estimators=100, priors=[0.5, 0.5])])
def test_a_small_class_is_not_lost_on_wide_data(model):
    rng = np.random.default_rng(0)
    y, truth = np.arange(60) >= 45, np.arange(200) >= 100
    X, new = (rng.normal(size=(len(each), 5000)) + 0.17 * each[:, None] for each in (y, truth))
    wrong = model.fit(X, y).predict(new) != truth
    assert max(wrong[truth].mean(), wrong[~truth].mean()) < 0.1


@both
@pytest.mark.filterwarnings("error")
def test_small_and_degenerate_samples_fit(make):
    X, y = gaussian_classes(14, 100)
    for data, labels in [
        (np.column_stack([X, X[:, 0], np.eye(14)[0], np.ones(14)]), y),
        (np.column_stack([X[:, 0], X[:, 0], np.eye(14)[0]]), np.arange(14) % 3),
        (np.ones((14, 3)), np.arange(14) % 3),
        (X, np.arange(14) < 2),
        (X, np.arange(14) < 1),
        (X[:8], y[:8]),
        (X[:3], [0, 1, 2]),
    ]:
        np.testing.assert_allclose(make().fit(data, labels).predict_proba(data).sum(axis=1), 1)


@both
def test_groups_keep_near_copies_from_making_a_model_sure_of_noise(make):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(10), 4)
    X = rng.normal(size=(10, 200))[groups] + 0.01 * rng.normal(size=(40, 200))
    new = rng.normal(size=(200, 200))
    leaky, grouped = (
        np.abs(make().fit(X, groups % 2, groups=given).predict_proba(new) - 0.5).mean()
        for given in (None, groups)
    )
    assert grouped < min(leaky, 0.15)


@both
def test_sparse_float32_and_integer_input_gives_the_dense_model(make):
    X, y = gaussian_classes(30, 50, 3)
    X = (20 * X).round().clip(0)
    expected = make().fit(X, y).predict_proba(X)
    for same in (sparse.csr_array(X), X.astype(np.float32), X.astype(np.int16)):
        found = make().fit(same, y).predict_proba(same)
        assert found.dtype == (np.float32 if same.dtype == np.float32 else np.float64)
        np.testing.assert_allclose(found, expected, atol=1e-4)


@both
def test_bad_settings_name_their_cause(make):
    X, y = gaussian_classes(10, 4)
    for settings, cause in [
        ({"index": "holes"}, "Unknown index 'holes'"),
        ({"rule": 9}, "1 to 8"),
        ({"shrinkage": 2}, "shrinkage"),
    ]:
        with pytest.raises(ValueError, match=cause):
            make(**settings).fit(X, y)
    with pytest.raises(ValueError, match="one class"):
        make().fit(X, np.ones(10))
