"""Where nothing is decomposed: the same results from any storage, and near the exact ones.

The limit of the shape is lowered, so that small studies take the route of large ones.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import gaussian_classes

from widelda import FlexibleLDA, WideLDA, analyze
from widelda.core import blocks
from widelda.core.blocks import Blocks
from widelda.core.krylov import krylov_scatters
from widelda.core.labels import Labels
from widelda.core.moments import class_moments
from widelda.methods.self_tuning.iterative_candidates import (
    ClassSpread,
    FactorModel,
    factor_rules,
    ridge_rules,
)


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(blocks, "_LARGE_SHAPE", (100, 199))
    monkeypatch.setattr(blocks, "_ENTRIES_AT_ONCE", 2**11)


def cells(n, p=600, shares=(1, 1, 1), effect=0.8, depth_ratio=1.0):
    """Counts with shared programmes and unequal depths, in which each class shifts some genes."""
    rng = np.random.default_rng(0)
    shifts = (rng.random((len(shares), p)) < 0.05) * rng.normal(0, effect, (len(shares), p))
    levels, programmes = rng.normal(0, 1.3, p), rng.normal(0, 0.2, (4, p))
    y = rng.choice(len(shares), n, p=np.divide(shares, sum(shares)))
    rates = np.exp(levels + shifts[y] + rng.normal(size=(n, 4)) @ programmes)
    depths = 0.5 * p * rng.lognormal(0, 0.4, n) * depth_ratio ** (y == 0)
    return rng.poisson(rates * (depths / rates.sum(axis=1))[:, None]), y


def logarithms(counts):
    return np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))


def with_an_empty_cell(counts):
    return counts * (np.arange(len(counts)) != 7)[:, None]


def in_pieces(counts):
    """CSR with unsorted and repeated entries."""
    half, n, p = sparse.csr_array(counts // 2), *counts.shape
    both = sparse.hstack([half, sparse.csr_array(counts) - half], format="csr")
    return sparse.csr_array((both.data, both.indices % p, both.indptr), (n, p))


@pytest.mark.parametrize(
    ("form", "storage", "options"),
    [
        (np.asarray, sparse.csr_array, {}),
        (np.asarray, sparse.csc_matrix, {}),
        (np.asarray, in_pieces, {}),
        (np.asarray, sparse.csr_array, {"max_features": 40}),
        (np.asarray, sparse.csc_array, {"normalize": "none"}),
        (logarithms, sparse.csr_array, {}),
        (with_an_empty_cell, sparse.csr_array, {}),
    ],
)
def test_sparse_input_gives_the_dense_result(form, storage, options):
    counts, y = cells(360)
    X = form(counts)
    X[300:, 5] *= 500  # beyond its cap
    dense = WideLDA(**options).fit(X[:300], y[:300])
    found = WideLDA(**options).fit(storage(X[:300]), y[:300])
    assert found.preprocessing_ == dense.preprocessing_
    np.testing.assert_allclose(found.predict_proba(storage(X)), dense.predict_proba(X), atol=1e-6)
    scores = dense.preprocess(X) @ dense.coef_.T + dense.intercept_
    np.testing.assert_allclose(dense.decision_function(X), scores, atol=1e-8)
    assert found.required_features_.sum() <= options.get("max_features", np.inf)


def test_caps_that_exclude_zero_hold_for_sparse_input():
    counts, y = cells(300)
    X = np.c_[counts, 100 + np.random.default_rng(0).normal(size=300) + y]
    model = WideLDA(normalize="none").fit(X, y)
    X[:10, -1] = 0
    scores = model.preprocess(X) @ model.coef_.T + model.intercept_
    assert model.preprocess(X)[0, -1] > 0
    np.testing.assert_allclose(model.decision_function(sparse.csr_array(X)), scores, atol=1e-8)


@pytest.mark.parametrize(
    ("design", "form"), [("plain", logarithms), ("groups", np.asarray), ("batches", np.asarray)]
)
def test_an_analysis_of_sparse_input_is_that_of_dense(design, form):
    counts, y = cells(180, 210, depth_ratio=1.5)
    rng, X = np.random.default_rng(1), form(counts)
    options = {
        "plain": {},
        "groups": {"groups": rng.integers(12, size=180)},
        "batches": {"batches": rng.integers(3, size=180), "covariates": rng.normal(size=(180, 1))},
    }[design]
    dense, found = (
        analyze(each, y, model="linear", **options) for each in (X, sparse.csr_array(X))
    )
    assert found.plan.thinned.stays_sparse
    assert found.evaluation.error == pytest.approx(dense.evaluation.error)
    tables = (each.features.sort_index().select_dtypes(float) for each in (found, dense))
    pd.testing.assert_frame_equal(*tables, atol=1e-5)


def test_sparse_predictions_make_no_dense_pass_over_the_whole(monkeypatch):
    counts, y = cells(1200, 2400)
    sizes, finished = [], blocks._finished

    def counted(stored, *others):
        sizes.append(np.prod(stored.shape))
        return finished(stored, *others)

    X = sparse.csr_array(counts)
    model = FlexibleLDA().fit(X, y)
    assert model.is_linear_
    monkeypatch.setattr(blocks, "_finished", counted)
    model.predict_proba(X)
    assert 0 < sum(sizes) < counts.size / 4  # the references of the size factors


def test_the_error_is_no_worse_than_the_exact_search(monkeypatch):
    counts, y = cells(2400)
    errors = []
    for limit in ((100, 199), (10**6, 10**6)):
        monkeypatch.setattr(blocks, "_LARGE_SHAPE", limit)
        errors.append(1 - WideLDA().fit(counts[:400], y[:400]).score(counts[400:], y[400:]))
    assert 0.005 < errors[0] < errors[1] + 0.01


def test_a_rare_class_is_found():
    counts, y = cells(3000, 1500, shares=(20, 20, 1), effect=1.0)
    model = WideLDA(priors="equal").fit(sparse.csr_array(counts[:600]), y[:600])
    assert np.mean(model.predict(counts[600:][y[600:] == 2]) == 2) > 0.8


def test_the_garrote_does_not_flatter_a_tiny_class():
    """On pure noise, new samples score 0 on average, however few a class's rare counts are."""
    X = np.random.default_rng(0).poisson(0.05, (1500, 3000)).astype(float)
    view, labels = Blocks(X[:1000]), Labels.unweighted((np.arange(1000) < 20).astype(int))
    parts = [(labels, moments := class_moments(view, labels))]
    model = FactorModel(np.empty((3000, 0)), moments.within_variances)
    rules = factor_rules(model, next(ClassSpread.of_parts(view, parts)), moments, labels)
    scores = X[1000:].mean(axis=0) @ rules.directions + rules.intercepts(moments)
    assert (abs(scores[:, 1]) < 0.3 * rules.offsets[:, 1]).all()


def test_noise_stays_near_the_priors():
    X, y = np.random.default_rng(0).normal(size=(500, 400)), np.arange(500) % 2
    assert abs(WideLDA().fit(X[:300], y[:300]).predict_proba(X[300:]) - 0.5).max() < 0.1


@pytest.mark.parametrize("kind", ["constant", "rank one", "one fold of groups", "no folds"])
def test_degenerate_studies_give_finite_probabilities(kind):
    y = np.arange(120) % 2
    X = gaussian_classes(120, 220, 2)[0] + 3 * y[:, None]
    X = {"constant": np.ones_like(X), "rank one": np.outer(X[:, 0], X[0])}.get(kind, X)
    groups = {"one fold of groups": np.arange(120) % 4, "no folds": y}.get(kind)
    probabilities = WideLDA().fit(X, y, groups=groups).predict_proba(X)
    assert np.isfinite(probabilities).all()
    assert kind == "constant" or np.mean(probabilities.argmax(axis=1) == y) > 0.8


def scatter_of(X, y):
    view, labels = Blocks(X), Labels.unweighted(y)
    moments, scales = class_moments(view, labels, full=True), np.ones(X.shape[1])
    return krylov_scatters(view, scales, [(labels, moments)])[0], scales, moments, labels


def test_the_basis_solves_a_ridge_and_estimates_its_trace():
    X, y = gaussian_classes(200, 500, 3)
    scatter, scales, moments, labels = scatter_of(X, y)
    rules = ridge_rules(scatter, scales, moments, labels)
    ridge = rules.ridges[2] * np.trace(moments.scatter) / 197
    inverse = np.linalg.inv(moments.scatter + ridge * np.eye(500))
    exact, found = inverse @ moments.centred_means.T, rules.directions[2]
    np.testing.assert_allclose(found / abs(found).max(), exact / abs(exact).max(), atol=1e-3)
    trace = scatter.multiplicities @ (scatter.eigenvalues / (scatter.eigenvalues + ridge))
    assert trace == pytest.approx(np.trace(inverse @ moments.scatter), rel=0.05)


def test_the_factor_model_recovers_a_known_covariance():
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(300, 3))
    X = rng.normal(size=(4000, 3)) @ loadings.T + rng.normal(size=(4000, 300))
    model = FactorModel.of(*scatter_of(X, np.arange(4000) % 2))
    shared = loadings @ loadings.T
    assert np.linalg.norm(model.loadings @ model.loadings.T - shared) < 0.1 * np.linalg.norm(shared)
    np.testing.assert_allclose(model.uniquenesses, 1, atol=0.15)
