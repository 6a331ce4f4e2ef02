from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from scipy import sparse
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import gaussian_classes, shared_path

from widelda import FlexibleLDA, WideLDA, load, save
from widelda.core import blocks
from widelda.methods.flexible import tuning_data, weighing
from widelda.study.confounders import Confounders
from widelda.study.inputs import check_training

METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function", "transform")


def spread(rng, y):
    return rng.normal(size=(len(y), 200)) * (1 + 0.3 * y[:, None])


def exclusive_or(rng, y):
    X, signs = rng.normal(size=(len(y), 300)), rng.choice([-2, 2], len(y))
    X[:, [7, 250]] += np.column_stack([signs, signs * (2 * y - 1)])
    return X


def shifted_peak(rng, y):
    """A plain peak or a rippled one, anywhere from position 40 to 80."""
    t = np.arange(200) - rng.uniform(40, 80, (len(y), 1))
    peak = np.exp(-((t / 6) ** 2)) * np.where(y[:, None], np.cos(t), np.cos(t / 2))
    return rng.normal(size=t.shape) + 5 * peak


def wild_values(rng, y):
    X = rng.normal(size=(len(y), 400)) * 0.05 + 0.015 * y[:, None]
    return X + np.where(rng.random(X.shape) < 0.1, rng.normal(size=X.shape), 0) + 100


STUDIES = {
    "kernel": spread,
    "quadratic": exclusive_or,
    "convolutions": shifted_peak,
    "ranks": wild_values,
}


def drawn(family, n=120, seed=0):
    y = np.arange(n) % 2
    return STUDIES[family](np.random.default_rng(seed), y), y


@cache
def fitted(family):
    return FlexibleLDA().fit(*drawn(family))


@parametrize_with_checks([FlexibleLDA()])
def test_follows_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("family", STUDIES)
def test_each_family_wins_where_it_should_and_is_calibrated(family):
    model, (X, y) = fitted(family), drawn(family, 1000, seed=1)
    assert max(model.rule_weights_, key=model.rule_weights_.get) == family
    assert sum(model.rule_weights_.values()) == pytest.approx(1)
    assert "clearly beat the linear rule" in model.describe()
    assert model.score(X, y) > max(0.88, model.linear_.score(X, y) + 0.1)
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.06)
    # The picture's axis has unit spread within classes, and orders the samples as the rule does.
    axis = model.transform(X)[:, 0]
    assert 0.6 < axis[y == 0].std() < 1.6
    assert np.corrcoef(axis, model.decision_function(X))[0, 1] > 0.8


def test_importances_point_at_what_differs():
    assert set(np.argsort(-fitted("quadratic").feature_importances_)[:2]) == {7, 250}
    assert fitted("convolutions").feature_importances_[30:90].sum() > 0.6  # of 0.3 by chance
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    X = rng.normal(size=(100, 1500))
    X[y == 1, 600:900] *= 1.3
    model = FlexibleLDA().fit(X, y)
    assert model.rule_weights_["kernel"] > 0.5
    assert model.feature_importances_[600:900].sum() > 0.4  # of 0.2


def test_features_that_are_not_required_change_nothing():
    model, (X, _) = fitted("quadratic"), drawn("quadratic", 20, seed=1)
    required = model.required_features_
    assert required[[7, 250]].all()
    np.testing.assert_allclose(model.predict_proba(X * required), model.predict_proba(X))


def test_a_linear_signal_gives_exactly_wide_lda():
    X, y = gaussian_classes(90, 300, 3, shift=0.7)
    frame, settings = pd.DataFrame(X).add_prefix("g"), {"priors": [0.2, 0.3, 0.5], "cv": 4}
    model, linear = FlexibleLDA(**settings).fit(frame, y), WideLDA(**settings).fit(frame, y)
    assert model.is_linear_
    assert model.rule_weights_["linear"] == 1
    assert "not clearly better" in model.describe()
    assert vars(model.linear_).keys() == vars(linear).keys()
    for method in METHODS:
        expected = getattr(linear, method)(frame)
        np.testing.assert_array_equal(getattr(model, method)(frame), expected, strict=True)


@pytest.mark.parametrize("are_curves", [False, True])
def test_noise_stays_linear(are_curves):
    rng, y, models = np.random.default_rng(0), np.arange(40) % 2, []
    for _ in range(20):
        X = rng.normal(size=(40, 80))
        models.append(FlexibleLDA().fit(X.cumsum(axis=1) if are_curves else X, y))
    assert sum(model.is_linear_ for model in models) >= 19


def test_repeated_samples_of_a_subject_are_no_evidence():
    rng, subjects = np.random.default_rng(0), np.arange(120) // 4
    left = {"grouped": 0, "not": 0}
    for _ in range(4):
        X = rng.normal(size=(30, 4))[subjects] + 0.05 * rng.normal(size=(120, 4))
        left["grouped"] += not FlexibleLDA().fit(X, subjects % 2, groups=subjects).is_linear_
        left["not"] += not FlexibleLDA().fit(X, subjects % 2).is_linear_
    assert left == {"grouped": 0, "not": 4}


def test_a_class_padded_with_jittered_copies_does_not_look_more_typical():
    rng, rows = np.random.default_rng(0), np.r_[:50, np.tile(np.arange(40, 50), 3)]
    for _ in range(3):
        X = rng.normal(size=(50, 200))[rows] + rng.normal(0, 1e-3, (80, 200))
        assert FlexibleLDA().fit(X, rows >= 40, groups=rows).is_linear_


def test_shallow_sequencing_of_one_class_is_not_learned(monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = rng.poisson(np.outer(np.where(y, 5, 20), rng.lognormal(size=300)))
    model = FlexibleLDA().fit(X, y)
    assert model.is_linear_
    assert "depth" in model.describe()
    monkeypatch.setattr("widelda.preprocessing.choice.depths_go_with_class", lambda *_: False)
    assert not FlexibleLDA().fit(X, y).is_linear_


def test_a_noisy_batch_is_not_learned_once_it_is_named():
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    batch = np.where(np.arange(160) < 128, y, 1 - y)
    X = spread(rng, batch)
    assert not FlexibleLDA().fit(X, y).is_linear_
    batches = Confounders.of(batch, {})
    assert (
        FlexibleLDA().fit_study(replace(check_training(None, X, y), confounders=batches)).is_linear_
    )
    study = replace(check_training(None, spread(rng, y), y), confounders=batches)
    assert not FlexibleLDA().fit_study(study).is_linear_
    assert FlexibleLDA().fit_study(replace(study, depth_matters=True)).is_linear_


@pytest.mark.parametrize("family", STUDIES)
def test_row_order_storage_and_other_samples_change_nothing(family):
    (X, y), (new, _) = drawn(family), drawn(family, 30, seed=1)
    expected, order = (
        fitted(family).predict_proba(new),
        np.random.default_rng(0).permutation(len(y)),
    )
    model = FlexibleLDA().fit(sparse.csr_array(X[order]), y[order])
    np.testing.assert_allclose(model.predict_proba(sparse.csr_array(new)), expected, atol=1e-4)
    np.testing.assert_allclose(fitted(family).predict_proba(new[3:4]), expected[3:4], atol=1e-9)


def test_priors_shift_the_log_odds():
    (X, y), (new, _) = drawn("kernel"), drawn("kernel", 10, seed=1)
    scores = FlexibleLDA(priors=[0.1, 0.9]).fit(X, y).decision_function(new)
    np.testing.assert_allclose(scores, fitted("kernel").decision_function(new) + np.log(9))


def test_gaps_many_classes_and_a_users_folds():
    rng, y = np.random.default_rng(0), np.arange(450) % 3
    X = spread(rng, y).astype(np.float32)
    X[rng.random(X.shape) < 0.02], X[:, 0] = np.nan, 1
    model = FlexibleLDA(cv=StratifiedKFold(3)).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.9
    assert model.transform(X).shape == (450, 2)
    assert np.isfinite(model.predict_log_proba([[np.nan] * 200, [1e30] * 200, [0] * 200])).all()


def test_large_studies_are_subsampled_or_left_linear(monkeypatch):
    (X, y), new = drawn("kernel", 300), drawn("kernel", 300, seed=1)
    monkeypatch.setattr(tuning_data, "MOST_ROWS", 100)
    assert FlexibleLDA().fit(X, y).score(*new) > 0.95
    monkeypatch.setattr(weighing, "_MOST_SAMPLES", 299)
    assert "too large" in FlexibleLDA().fit(X, y).describe()


def test_the_route_changes_the_solver_and_not_the_families(monkeypatch):
    monkeypatch.setattr(blocks, "_LARGE_SHAPE", (100, 100))
    X, y = drawn("kernel")
    assert FlexibleLDA().fit(X, y).rule_weights_["kernel"] > 0.5
    assert "mostly zeros" in FlexibleLDA().fit(X * (X > 2), y).describe()


def test_too_few_samples_to_compare_rules():
    model = FlexibleLDA().fit([[0, 1], [1, 0]], ["a", "b"])
    assert "too few samples" in model.describe()
    assert model.predict([[0, 1]]).tolist() == ["a"]


@pytest.mark.parametrize("family", STUDIES)
def test_a_model_file_predicts_alike_and_holds_no_sample(family, tmp_path):
    model, (X, _) = fitted(family), drawn(family)
    save(model, tmp_path / "model.widelda")
    loaded = load(tmp_path / "model.widelda")
    assert loaded.describe() == model.describe()
    for method in METHODS:
        np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    own = X - X.mean(axis=0)
    for array in safetensors.numpy.load_file(tmp_path / "model.widelda").values():
        assert array.ndim == 1 or len(X) not in array.shape  # typicality keeps a distance a sample
        for axis in np.flatnonzero(np.array(array.shape) == X.shape[1]):
            rows = np.moveaxis(array, axis, -1).reshape(-1, X.shape[1]).astype(float)
            rows = np.vstack([rows, rows - X.mean(axis=0)])
            rows = rows[rows.std(axis=1) > 0]
            assert abs(np.corrcoef(rows, own)[: len(rows), len(rows) :]).max(initial=0) < 0.8


def test_real_curves():
    data = np.load(shared_path("data/suite2/ucr_gunpoint.npz"))
    X, y, test = data["X"], data["y"], data["folds"][0] < 2
    model = FlexibleLDA().fit(X[~test], y[~test])
    assert model.rule_weights_["convolutions"] > 0.5
    assert model.score(X[test], y[test]) > 0.96
