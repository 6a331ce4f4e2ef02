import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from support import gaussian_classes

import widelda
from widelda import WideLDA, analyze, tours
from widelda.datasets import make_needle
from widelda.evaluation.subsample import Subsample
from widelda.indices import lda_index
from widelda.workflows import explore


def separation(points, y):
    return lda_index(points, y, np.eye(points.shape[1]))


def test_the_needles_view_separates_new_samples():
    X, y = make_needle(random_state=0)
    result = analyze(X, y)
    axis = result.view.coordinates[:, 0]
    first, second = axis[y == 0].mean(), axis[y == 1].mean()

    def error(points, truth):
        return np.mean((abs(points - second) < abs(points - first)) != truth)

    new, truth = make_needle(4000, random_state=1)
    np.testing.assert_allclose(result.model.transform(X)[:, 0], axis)
    assert error(result.model.transform(new)[:, 0], truth) <= 0.03
    assert error(result.view.held_out[:, 0], y) <= 0.05
    assert result.top_features[0] == "x999"
    assert "single random projection" in result.to_html()
    assert "Preprocessing: " in result.summary()


def test_forty_classes_of_noise_do_not_separate_when_held_out():
    X, y = np.random.default_rng(0).normal(size=(160, 300)), np.arange(160) % 40
    result = analyze(X, y)
    by_chance = 1 - (1 - 39 / 159) ** 2
    assert separation(result.view.coordinates[:, :2], y) > by_chance + 0.25
    assert separation(result.view.held_out[:, :2], y) < by_chance + 0.12
    assert "40 classes" in result.to_html()


def test_noise_gets_mixed_points_and_no_features():
    X, y = np.random.default_rng(0).normal(size=(14, 37)), np.arange(14) % 2
    result = analyze(X, y, feature_names=[f"gene{j}" for j in range(37)])
    assert result.evaluation.verdict == "no evidence"
    assert separation(result.view.held_out[:, :1], y) < 0.3
    assert result.top_features == []
    assert not result.samples["suspect"].any()
    page = result.to_html().partition('<script type="application/json"')[0]
    assert not any(f"gene{j}" in page + result.summary() for j in range(37))


@pytest.fixture(scope="module")
def counts():
    """Counts with a swapped label, two unlabelled samples, and a short signature."""
    X, y = gaussian_classes(104, 60, shift=2.5)
    X = np.random.default_rng(0).poisson(np.exp(X / 2 + 1)).astype(float)
    labels = np.array(["ill", "well"], dtype=object)[y]
    labels[[0, 1, 10]] = None, np.nan, "well"
    return X, labels, analyze(X, labels, normalize="none", max_features=5)


def test_unlabelled_samples_are_predicted_and_shape_nothing(counts):
    X, labels, result = counts
    alone = WideLDA(normalize="none", max_features=5).fit(X[2:], labels[2:].astype(str))
    np.testing.assert_allclose(result.model.coef_, alone.coef_, rtol=1e-6)
    table = result.samples
    assert table["predicted"][:2].tolist() == ["ill", "well"]
    assert table["basis"][:3].tolist() == ["final model", "final model", "held out"]
    np.testing.assert_allclose(table[["p_ill", "p_well"]][:2], alone.predict_proba(X[:2]), 1e-5)
    np.testing.assert_array_equal(table[["p_ill", "p_well"]][2:], result.evaluation.probabilities)
    assert table["held_out_1"].isna().tolist() == [True] * 2 + [False] * 102


def test_a_swapped_label_is_the_first_suspect(counts):
    assert counts[2].suspects["sample"].iloc[0] == "10"


def test_the_path_sees_all_features_whatever_the_model_chose(counts):
    X, labels, result = counts
    assert result.features["in_model"].sum() <= 5
    expected = tours.penalty_path(result.model.preprocess(X[2:]), labels[2:].astype(str))
    np.testing.assert_allclose(result.path.separation, expected.separation, atol=1e-4)
    assert result.forecast.n_features == 60


def test_sparse_input_gives_the_dense_result(counts):
    X, labels, dense = counts
    result = analyze(sparse.csr_array(X), labels, normalize="none", max_features=5)
    np.testing.assert_allclose(result.view.held_out, dense.view.held_out, atol=1e-3)
    assert result.summary() == dense.summary()


def test_a_notebook_shows_the_verdict_and_the_picture(counts):
    html = counts[2]._repr_html_()
    assert counts[2].evaluation.headline in html
    assert '<img src="data:image/svg+xml' in html


def test_a_frames_names_reach_the_saved_model(tmp_path):
    X, y = gaussian_classes(8, 100, shift=3)
    frame = pd.DataFrame(X, list("abcdefgh"), [f"g{j}" for j in range(100)])
    result = analyze(frame, pd.Series(y, name="state"))
    assert all(path.stat().st_size for path in result.save(tmp_path))
    model = widelda.load(tmp_path / "model.widelda")
    assert model.label_name_ == "state"
    assert model.feature_names_in_.tolist() == list(frame.columns)
    assert model.predict(frame).tolist() == y.tolist()
    assert pd.read_csv(tmp_path / "samples.csv")["sample"].tolist() == list("abcdefgh")


def test_one_feature_and_a_class_of_two_give_a_report():
    y = np.array([0] * 12 + [1] * 2)
    result = analyze(np.random.default_rng(0).normal(size=(14, 1)) + 9 * y[:, None], y)
    assert result.view.axis_names == ["Discriminant axis 1"]
    assert result.evaluation.headline in result.to_html()


def test_a_large_study_is_explored_in_a_stated_part(monkeypatch):
    monkeypatch.setattr(explore, "_ROWS_TO_EXPLORE", 40)
    monkeypatch.setattr(explore, "_ROWS_TO_FORECAST", 2)
    result = analyze(*gaussian_classes(500, 3))
    assert result.path.coordinates.shape[1] == 40
    assert result.forecast is None
    assert np.isfinite(result.view.held_out).all()
    assert "40 of the 500 samples, drawn at random" in result.to_html()


@pytest.mark.parametrize("shape", [(10**6, 50), (500, 10**7), (10**5, 10**5)])
def test_a_subsample_is_bounded(shape):
    part = Subsample.draw(shape, 20_000, seed=0)
    assert len(part.rows) * len(part.columns) <= 2**24
    assert min(len(part.rows), len(part.columns)) <= 1000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs y"),
        ({"y": [0, 1]}, r"y has the shape \(2,\), but X has 6 samples"),
        ({"y": [None] * 6}, "No sample has a label"),
        ({"y": list("aaaaab")}, "Class 'b' has only 1 sample"),
        ({"y": list("aaabbb"), "feature_names": ["x"]}, "X has 6 features"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        analyze(np.eye(6), **arguments)


def test_scikit_learns_global_frame_output_changes_nothing():
    with config_context(transform_output="pandas"):
        result = analyze(*gaussian_classes(100, 5, shift=4))
        assert result.samples["axis_1"].notna().all()


def test_an_unlabelled_sample_without_values_gets_no_class():
    X, y = gaussian_classes(24, 30, shift=3)
    X[0] = np.nan
    result = analyze(X, [None, None, *y[2:]])
    table = result.samples
    assert table["basis"][:3].tolist() == ["no values", "final model", "held out"]
    assert table["predicted"].isna().tolist() == [True] + [False] * 23
    assert "Not predicted, for want of any value" in result.summary()
    assert "widelda report" in result.to_html()
