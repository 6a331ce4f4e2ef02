"""Typicality, the filling of gaps that training never had, and activation patterns."""

import pickle

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LinearRegression
from support import gaussian_classes

import widelda
from widelda import PenalizedLDA, RandomProjectionLDA, WideLDA, load, predict, save
from widelda.study.inputs import check_training

LEVELS = np.random.default_rng(0).uniform(4, 12, 200)


def expression(n, seed):
    X, y = gaussian_classes(n, 200, shift=1.5, seed=seed)
    return X + LEVELS, y


def spectra(n, seed):
    """Smooth curves, whose classes differ by far less than they vary."""
    rng, grid, y = np.random.default_rng(seed), np.linspace(0, 1, 80), np.arange(n) % 2
    shapes = np.cos(np.pi * np.outer(np.arange(5), grid))
    peak = 0.01 * np.exp(-(((grid - 0.5) / 0.05) ** 2))
    noise = 1e-3 * rng.normal(size=(n, 80))
    return 5 * grid + 0.3 * rng.normal(size=(n, 5)) @ shapes + np.outer(y, peak) + noise, y


@pytest.mark.parametrize(
    "name", ["WideLDA", "PenalizedLDA", "RandomProjectionLDA", "RandomProjectionQDA", "FlexibleLDA"]
)
def test_foreign_samples_are_withheld_and_ordinary_ones_are_not(name, tmp_path):
    save(getattr(widelda, name)().fit(*expression(60, 0)), tmp_path / "model")
    model, new = load(tmp_path / "model"), expression(300, 1)[0]
    assert predict(model, new)["predicted"].notna().mean() >= 0.99
    shuffled = np.random.default_rng(0).permuted(new, axis=1)
    for foreign in 0 * new + 8, shuffled, new * np.log10(2):
        assert predict(model, foreign)["predicted"].isna().mean() >= 0.95
        assert np.median(model.typicality(foreign)) < 0.001
        assert set(model.predict(foreign)) <= {0, 1}


@pytest.mark.parametrize("make", [expression, spectra])
def test_typicality_is_about_uniform_for_new_samples(make):
    found = [PenalizedLDA(0.5).fit(*make(50, s)).typicality(make(200, 99)[0]) for s in range(20)]
    assert 0.01 < np.mean(np.less(found, 0.05)) < 0.07
    assert 0.35 < np.mean(np.less(found, 0.5)) < 0.55


def test_repeated_samples_are_held_out_together():
    def study(n, seed):
        X, y = expression(n, seed)
        noise = np.random.default_rng(seed).normal(0, 0.1, (4 * n, 200))
        return X.repeat(4, axis=0) + noise, y.repeat(4)

    model = PenalizedLDA(0.5).fit(*study(20, 0), groups=np.arange(80) // 4)
    assert np.mean(model.typicality(study(200, 1)[0]) < 0.05) < 0.1


def test_features_that_luck_chose_do_not_make_new_samples_look_odd():
    data = [gaussian_classes(40, 3000, shift=1.0, seed=seed) for seed in range(4)]
    new = gaussian_classes(300, 3000, shift=1.0, seed=9)[0]
    found = [WideLDA(max_features=100).fit(*each).typicality(new) for each in data]
    assert np.mean(np.less(found, 0.05)) < 0.07


def test_logarithms_of_counts_to_another_base_are_noticed():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    counts = rng.poisson(np.exp(LEVELS - 6 + 0.5 * gaussian_classes(100, 200)[0]))
    model = WideLDA().fit(np.log2(counts[:60] + 1), y[:60])
    assert "logarithms undone" in model.preprocessing_
    assert predict(model, np.log2(counts[60:] + 1))["predicted"].notna().all()
    assert predict(model, np.log10(counts[60:] + 1))["predicted"].isna().all()


def test_a_stream_and_sparse_storage_have_typicality_too():
    X, y = expression(900, 0)
    X, new = X[:, :30] + 6 * y[:, None], expression(400, 1)[0][:, :30]
    streamed = PenalizedLDA(0.5)
    for rows in np.array_split(np.argsort(y), 6):  # one class after the other
        streamed.partial_fit(X[rows], y[rows], classes=[0, 1])
    for code in 0, 1:
        assert np.mean(streamed.typicality(new[code::2] + 6 * code) < 0.05) < 0.1
    whole, stored = (PenalizedLDA(0.5).fit(each, y) for each in (X, sparse.csr_array(X)))
    assert_allclose(stored.typicality(sparse.csr_array(new)), whole.typicality(new))
    assert_allclose(streamed.patterns_, whole.patterns_)


def test_an_empty_column_is_filled_and_a_sample_that_lacks_too_much_is_withheld():
    model, (new, y) = WideLDA().fit(*spectra(80, 0)), spectra(200, 1)
    order = np.argsort(-model.feature_importances_)
    new[:, order[0]] = np.nan
    assert np.mean(predict(model, new)["predicted"] == y) > 0.97
    new[:, order[:60]] = np.nan
    assert predict(model, new)["reason"].str.contains("missing").all()


@pytest.mark.parametrize("model", [WideLDA(), PenalizedLDA(0.5), RandomProjectionLDA(2)])
@pytest.mark.parametrize("p", [5, 60])
def test_no_file_or_pickle_holds_a_training_sample(model, p, tmp_path):
    X, y = np.random.default_rng(0).normal(size=(8, p)), [0, 0, 0, 0, 1, 1, 1, 2]
    X[-1] *= 20
    save(model.fit(X, y), tmp_path / "model")
    arrays = safetensors.numpy.load_file(tmp_path / "model").values()
    assert not any(np.isclose(array.reshape(-1, 1), X.ravel(), 1e-9, 0).any() for array in arrays)
    assert getattr(load(tmp_path / "model"), "_moments", None) is None
    kept = model._typicality_model.fitted
    last = (X[-1, kept.features] - kept.model.means) / kept.model.spreads
    within_span = np.linalg.qr(kept.model.loadings)[0].T @ last
    assert np.linalg.norm(within_span) < 0.9 * np.linalg.norm(last)
    assert not any(value.tobytes() in pickle.dumps(model) for value in X[:-1, 0])


def test_only_a_final_fit_pays_for_typicality():
    study = check_training(None, *expression(30, 0))
    with pytest.raises(ValueError, match="Fit it again"):
        PenalizedLDA(0.5).fit_study(study).typicality(study.X)
    assert PenalizedLDA(0.5).fit_study(study, final=True).typicality(study.X).shape == (30,)


@pytest.mark.parametrize("model", [WideLDA(), PenalizedLDA(0.5), RandomProjectionLDA(5)])
@pytest.mark.parametrize(("p", "n_classes"), [(10, 2), (10, 3), (90, 3)])
def test_patterns_regress_the_features_on_the_scores(model, p, n_classes):
    X, y = gaussian_classes(45, p, n_classes, shift=2)
    scores = model.fit(X, y).decision_function(X).reshape(45, -1)
    expected = LinearRegression().fit(scores, X).predict(scores) - X.mean(axis=0)
    assert model.patterns_.shape == model.coef_.shape
    assert_allclose((scores - scores.mean(axis=0)) @ model.patterns_, expected, atol=1e-7)
