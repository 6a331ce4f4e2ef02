"""Sparse, memory-mapped, streamed and distributed input give the dense result."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support import gaussian_classes

from widelda import PenalizedLDA, WideLDA, evaluate
from widelda.core import blocks
from widelda.methods.penalized import iteration

MODELS = [PenalizedLDA(0.3), PenalizedLDA(0.3, penalty="smooth"), PenalizedLDA(), WideLDA()]
SHAPES = [(40, 300), (300, 12)]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_CACHED_VALUES", 2**11)
    monkeypatch.setattr(blocks, "_VALUES_PER_TASK", (2**10, 2**13))


@pytest.fixture(scope="module")
def cluster():
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as workers, Client(workers) as client:
        yield client


def whole_numbers(shape):
    X, y = gaussian_classes(*shape, 3)
    return np.random.default_rng(0).poisson(np.exp(X - 0.5)), y


def assert_same(model, X, other, y):
    expected, found = clone(model).fit(X.astype(float), y), clone(model).fit(other, y)
    np.testing.assert_allclose(found.predict_proba(other), expected.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(found.transform(other), expected.transform(X), atol=1e-6)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "storage", [sparse.csr_array, sparse.csc_matrix, np.asfortranarray, "memmap"]
)
def test_storage_does_not_matter(model, shape, storage, tmp_path):
    X, y = whole_numbers(shape)
    np.save(tmp_path / "X.npy", X.astype(np.int16))
    assert_same(
        model, X, np.load(tmp_path / "X.npy", "r") if storage == "memmap" else storage(X), y
    )


@pytest.mark.parametrize("model", MODELS[::2] + MODELS[3:], ids=repr)
@pytest.mark.parametrize(
    ("shape", "chunks"), [((40, 300), (15, -1)), ((40, 300), (-1, 130)), ((300, 12), (100, 5))]
)
def test_a_cluster_gives_the_local_result(cluster, model, shape, chunks):
    import dask.array

    X, y = whole_numbers(shape)
    assert_same(model, X, dask.array.from_array(X, chunks), y)


def test_evaluation_of_some_sparse_rows_keeps_them_with_their_labels():
    X, y = whole_numbers((40, 80))
    rows = np.arange(39, 9, -1)
    viewed = evaluate(MODELS[0], blocks.Blocks(sparse.csr_array(X), rows), y[rows], cv=3)
    copied = evaluate(MODELS[0], X[rows], y[rows], cv=3)
    np.testing.assert_allclose(viewed.probabilities, copied.probabilities, atol=1e-6)


def test_evaluation_of_sparse_data_matches_dense():
    X, y = whole_numbers((30, 80))
    dense, thin = (evaluate(WideLDA(), values, y, cv=3) for values in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(thin.probabilities, dense.probabilities, atol=1e-6)
    assert thin.p_value == dense.p_value


@pytest.mark.parametrize("penalty", ["diagonal", "identity", "smooth"])
def test_iteration_matches_decomposition(monkeypatch, penalty):
    X, y = whole_numbers((60, 150))
    X[:, 7], weights = 4, np.arange(60) % 4
    expected = PenalizedLDA(0.4, penalty=penalty).fit(X, y, weights).predict_proba(X)
    monkeypatch.setattr(iteration, "_LARGEST_DECOMPOSITION", 10)
    monkeypatch.setattr(iteration, "_LARGEST_SPARSE_SOLVE", 10)
    monkeypatch.setattr(blocks, "_LARGEST_DENSE_PASS", 10)
    found = PenalizedLDA(0.4, penalty=penalty).fit(sparse.csr_array(X), y, weights)
    np.testing.assert_allclose(found.predict_proba(X), expected, atol=1e-6)


def test_tuning_by_iteration_is_as_good(monkeypatch):
    (X, y), (new, truth) = (gaussian_classes(n, 400, 3, 0.3, 100, n) for n in (200, 1500))

    def loss():
        model = PenalizedLDA().fit(sparse.csr_array(X), y)
        return -model.predict_log_proba(new)[np.arange(len(truth)), truth].mean()

    decomposed = loss()
    monkeypatch.setattr(iteration, "_LARGEST_DECOMPOSITION", 10)
    monkeypatch.setattr(iteration, "_LARGEST_SPARSE_SOLVE", 10)
    monkeypatch.setattr(blocks, "_LARGEST_DENSE_PASS", 10)
    assert loss() == pytest.approx(decomposed, abs=0.02)


@pytest.mark.parametrize("offset", [0, 1e8])
def test_a_stream_equals_one_fit(offset):
    X, y = gaussian_classes(300, 6, 3)
    expected = PenalizedLDA(0.1).fit(X, y)
    model = PenalizedLDA(0.1)
    for rows in np.array_split(np.argsort(y), 7):  # early batches lack whole classes
        model.partial_fit(X[rows] + offset, y[rows], classes=[0, 1, 2])
        assert model.predict(X + offset).max() <= y[rows].max()
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-7)
    np.testing.assert_allclose(
        model.predict_proba(X + offset), expected.predict_proba(X), atol=1e-6
    )


def test_a_stream_continues_a_fit_and_refuses_new_classes():
    X, y = gaussian_classes(90, 4, 3)
    model = PenalizedLDA(0.2).fit(X[:40], y[:40]).partial_fit(X[40:], y[40:])
    np.testing.assert_allclose(model.coef_, PenalizedLDA(0.2).fit(X, y).coef_)
    with pytest.raises(ValueError, match="class 3"):
        model.partial_fit(X, y + 1)
    assert not hasattr(PenalizedLDA(), "partial_fit")


def test_a_job_too_large_for_memory_is_refused_with_its_size():
    X = sparse.eye_array(300_000, 400_000, format="csr")
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB.*Leave out rare"):
        WideLDA(cv=[(np.arange(200_000), np.arange(200_000, 300_000))]).fit(
            X, np.arange(300_000) % 50_000
        )


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(("shape", "chunks"), [((40, 600), (-1, 200)), ((300, 30), (100, -1))])
def test_a_dask_array_is_read_under_twenty_times(shape, chunks, is_large, monkeypatch):
    import dask.array

    monkeypatch.setattr(blocks, "_LARGEST_COPY", 0)
    monkeypatch.setattr(blocks, "_CACHED_VALUES", 2**15)
    monkeypatch.setattr(blocks, "_cluster_memory", lambda: None)
    if is_large:
        monkeypatch.setattr(blocks, "_LARGE_SHAPE", (20, 20))
    (X, y), reads = gaussian_classes(*shape, 3), []

    def read(chunk):
        reads.append(chunk.size)
        return chunk

    lazy = dask.array.from_array(X, chunks).map_blocks(read, meta=X[:0, :0])
    with dask.config.set(scheduler="synchronous"):
        found = WideLDA().fit(lazy, y)
    assert 5 < sum(reads) / X.size < 20
    np.testing.assert_allclose(found.coef_, WideLDA().fit(X, y).coef_, atol=1e-6)


def test_many_classes_need_no_matrix_of_samples_by_classes():
    rng, y = np.random.default_rng(0), np.arange(3000) % 1000
    X = rng.normal(size=(1000, 30))[y] + rng.normal(size=(3000, 30))
    PenalizedLDA(0.5).fit(X[:20], y[:20] % 2)  # so that imports do not count
    tracemalloc.start()
    model = PenalizedLDA(0).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1000 * 1000
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(X, y).explained_variance_ratio_
    np.testing.assert_allclose(model.explained_variance_ratio_, expected, atol=1e-9)
    centres = model.transform(X).reshape(3, 1000, 30).mean(axis=0)
    residuals = model.transform(X) - centres[y]
    np.testing.assert_allclose(residuals.T @ residuals / 2000, np.eye(30), atol=1e-8)


def test_the_tuned_default_does_not_inflate_rare_words():
    rng, y = np.random.default_rng(0), np.arange(1300) % 2
    rates = np.exp(rng.normal(0, 0.3, (2, 3000))) / np.arange(1, 3001)
    X = rng.multinomial(60, (rates / rates.sum(axis=1, keepdims=True))[y])
    default, diagonal = (
        model.fit(sparse.csr_array(X[:300]), y[:300])
        for model in (PenalizedLDA(), PenalizedLDA(penalty="diagonal"))
    )
    assert default.penalty_ == PenalizedLDA().fit(X[:300], y[:300]).penalty_ == "identity"
    assert default.score(X[300:], y[300:]) > diagonal.score(X[300:], y[300:]) + 0.05
    assert PenalizedLDA().fit(*gaussian_classes(40, 60, 2)).penalty_ == "diagonal"


@pytest.mark.parametrize("wild", [1e6, np.nan])
@pytest.mark.parametrize("order", ["C", "F"])
def test_predictions_in_one_pass_still_cap_and_fill(order, wild):
    X, y = gaussian_classes(40, 300, 3)
    model = WideLDA().fit(X, y)
    X = np.array(X, order=order)
    X[3, model.feature_importances_.argmax()] = wild
    scores = model.preprocess(X) @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), scores, atol=1e-9)
    X[5, 7] = -np.inf
    with pytest.raises(ValueError, match="infinity, in row 5, column 7"):
        model.predict(X)
