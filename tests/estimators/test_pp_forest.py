import numpy as np
import pytest
from support import gaussian_classes

from widelda import PPForest, PPTree
from widelda.core.blocks import as_blocks
from widelda.core.labels import Labels
from widelda.datasets import make_needle
from widelda.methods.pursuit import forest

PUBLISHED = {"shrinkage": 0.1, "screening": False, "robust": False}


@pytest.mark.parametrize("rule", [1, 4, 8])
def test_a_published_tree_is_a_pptree_on_its_bootstrap(rule):
    (X, y), (new, _) = (gaussian_classes(48, 70, 4, seed=seed) for seed in (0, 1))
    labels = Labels.unweighted(y)
    grown = forest.grow_tree(
        as_blocks(X), labels, None, forest.TreeSettings(70, 0.1, rule, False, False), 5
    )
    counts = forest.bootstrap(labels, None, np.random.default_rng(5)).astype(int)
    assert np.bincount(y, counts).tolist() == [12] * 4
    model = PPTree(shrinkage=0.1, rule=rule).fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_array_equal(
        grown.splits.scores(as_blocks(new), True), np.eye(4)[model.predict(new)]
    )
    np.testing.assert_array_equal(grown.oob_scores.argmax(axis=1), model.predict(X[counts == 0]))


def test_the_forest_finds_the_needle():
    model = PPForest(random_state=0).fit(*make_needle(random_state=0))
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_.argmax() == 999
    assert model.score(*make_needle(1000, random_state=1)) > 0.95


@pytest.mark.parametrize("settings", [{}, PUBLISHED])
def test_out_of_bag_error_estimates_the_error_on_new_samples(settings):
    model = PPForest(40, random_state=0, **settings).fit(*gaussian_classes(300, 40, 3, shift=0.5))
    error = 1 - model.score(*gaussian_classes(3000, 40, 3, shift=0.5, seed=1))
    assert model.oob_error_ == pytest.approx(error, abs=0.06)
    assert model.fit(*gaussian_classes(60, 500, shift=0)).oob_error_ > 0.35


def test_no_group_or_copy_is_both_in_and_out_of_the_bag():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 4)
    copies = rng.normal(size=(20, 200))[groups]
    near, model = copies + 0.01 * rng.normal(size=copies.shape), PPForest(30, random_state=0)
    assert model.fit(near, groups % 2).oob_error_ < 0.05
    assert model.fit(near, groups % 2, groups=groups).oob_error_ > 0.3
    assert model.fit(copies, groups % 2).oob_error_ > 0.3
    mixed = model.fit(near, np.arange(80) % 3, groups=groups)
    assert np.isfinite(mixed.oob_decision_function_).all()


def test_a_class_without_votes_keeps_its_column():
    X, y = gaussian_classes(60, 5, 3, shift=8)
    names = np.array(["a", "b", "c"])[y]
    model = PPForest(10, random_state=0, **PUBLISHED).fit(X, names)
    np.testing.assert_array_equal(model.predict_proba(X[y == 2]), np.tile([0, 0, 1], (20, 1)))
    assert set(model.predict(X[y == 2])) == {"c"}


def test_one_job_or_two_give_the_same_forest():
    X, y = gaussian_classes(30, 40, 3)
    one, two = (PPForest(6, n_jobs=jobs, random_state=0).fit(X, y) for jobs in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))


@pytest.mark.parametrize("p", [60, 9000])
@pytest.mark.parametrize("robust", [True, False])
def test_out_of_bag_scores_are_the_trees_predictions(p, robust):
    X, y = gaussian_classes(40, p, 4, shift=2)
    X[:, 5], X[1:, 6], X[:, 7] = 1, 0, y > 1
    settings = forest.TreeSettings(3 * p // 4, None, 1, True, robust)
    grown = forest.grow_tree(as_blocks(X), Labels.unweighted(y), None, settings, 0)
    predicted = grown.splits.scores(as_blocks(X[grown.oob_rows]), False)
    np.testing.assert_allclose(grown.oob_scores, predicted, atol=1e-9)


def test_tails_are_compressed_by_asinh():
    values = np.array([[-1e9, -3, 0, 2, 2 + 1e-7, 40]])
    expected = np.arcsinh((values - 2) / 5)
    forest.compress(values, np.array([[2.0], [5.0]]))
    np.testing.assert_allclose(values, expected, atol=1e-15)


@pytest.mark.parametrize("shape", [(30, 80), (90, 6)])
def test_the_lda_index_copes_with_singular_scatter(shape):
    X, y = gaussian_classes(*shape, 3, shift=4)
    X[:, 1] = X[:, 0]
    assert PPForest(10, index="lda", random_state=0).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize(
    ("wanted", "count"), [("sqrt", 10), ("log2", 6), (0.25, 25), (7, 7), (None, 100)]
)
def test_max_features_sets_the_size_of_a_split(wanted, count):
    model = PPForest(2, max_features=wanted, screening=False).fit(*gaussian_classes(20, 100))
    assert model.splits_["sizes"].tolist() == [count, count]


@pytest.mark.parametrize(
    "settings",
    [{"max_features": 1.5}, {"max_features": 0}, {"n_estimators": 0}, {"priors": [1, -1]}],
)
def test_impossible_sizes_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        PPForest(**settings).fit(*gaussian_classes(10, 4))
