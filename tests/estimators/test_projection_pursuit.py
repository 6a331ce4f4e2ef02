import tracemalloc

import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn.utils.estimator_checks import check_estimator
from support import gaussian_classes, reference, reference_data

from widelda import ProjectionPursuit, indices
from widelda.datasets import make_needle

SHAPES = [(24, 60), (120, 7)]


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def two_clusters(n, seed):
    rng = np.random.default_rng(seed)
    X, side = rng.normal(size=(n, 10)), rng.choice([-1, 1], n)
    X[:, 0] = (3 * side + X[:, 0]) / np.sqrt(10)  # no wider than the other nine
    return X @ np.linalg.qr(rng.normal(size=(10, 10)))[0], side


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [ProjectionPursuit(), ProjectionPursuit("holes", n_starts=1)])
def test_estimator_checks(model):
    check_estimator(model)


def test_optimum_matches_pptreeviz():
    for case in reference("pptreeviz_optimum")["cases"]:
        data = reference_data(case["dataset"])
        X, y = data["X"], data["y"]
        if case["scaling"] == "z1":
            X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
        settings = {"shrinkage": case["lambda"] or 0, "variant": "within", "standardize": False}
        view = ProjectionPursuit(case["index"], n_components=case["q"], **settings).fit(X, y)
        assert view.index_ == pytest.approx(case["index_at_projbest"], abs=1e-9)
        if case["index"] == "pda" or case["dataset"] != "wide":
            assert (
                linalg.subspace_angles(view.components_.T, np.array(case["projbest"])).max() < 1e-7
            )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("variant", ["total", "within"])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("n_classes", "q"), [(2, 2), (4, 2), (3, 5)])
def test_view_is_the_dense_eigensolution_then_remaining_variance(
    shape, variant, standardize, n_classes, q
):
    X, y = gaussian_classes(*shape, n_classes)
    X = X * np.linspace(0.5, 3, shape[1]) + 7
    settings = {"variant": variant, "standardize": standardize}
    view = ProjectionPursuit(n_components=q, shrinkage=0.3, **settings).fit(X, y)
    Z = standardised(X) if standardize else X - X.mean(axis=0)
    between, within = indices.scatter_matrices(Z, y)
    ridge = np.diag(np.diag(within)) if variant == "within" else len(X) * np.eye(shape[1])
    k = min(q, n_classes - 1)
    axes = np.linalg.qr(linalg.eigh(between, 0.7 * within + 0.3 * ridge)[1][:, ::-1][:, :k])[0]
    further = np.linalg.svd(Z - Z @ axes @ axes.T)[2][: q - k]
    overlap = view.components_ @ np.hstack([axes, further.T])
    np.testing.assert_allclose(abs(overlap), np.eye(q), atol=1e-8)
    assert view.index_ == pytest.approx(
        indices.pda_index(X, y, view.components_.T, 0.3, **settings)
    )
    np.testing.assert_allclose(view.transform(X), Z @ view.components_.T, atol=1e-10)


def test_the_slides_simulation_piles_up_and_overfits():
    X, y = make_needle(random_state=0)
    new, truth = make_needle(2000, random_state=1)
    for shrinkage, expected in [(0, 1), (0.1, 0.989), (0.5, 0.91), (0.9, 0.54)]:
        view = ProjectionPursuit(n_components=1, shrinkage=shrinkage).fit(X, y)
        assert view.index_ == pytest.approx(expected, abs=0.015)
        assert 0.3 < np.mean((view.transform(new)[:, 0] > 0) != truth) < 0.47


@pytest.mark.parametrize("max_features", [2, 10, 100])
def test_a_view_on_few_features_holds_on_new_samples(max_features):
    view = ProjectionPursuit(max_features=max_features).fit(*make_needle(random_state=0))
    new, truth = make_needle(2000, random_state=1)
    assert view.components_.any(axis=0).sum() <= max_features
    assert np.mean((view.transform(new)[:, 0] > 0) != truth) <= 0.03


def test_the_lda_view_of_wide_data_is_the_limit_of_weak_penalties():
    X, y = gaussian_classes(12, 50, 3)
    limit = ProjectionPursuit("lda").fit(X, y)
    assert limit.index_ == pytest.approx(1)
    near = ProjectionPursuit(shrinkage=1e-7).fit(X, y)
    np.testing.assert_allclose(limit.components_, near.components_, atol=1e-6)
    means_only = ProjectionPursuit(shrinkage=1).fit(X, y)
    means = indices.class_means(standardised(X), y)
    assert linalg.subspace_angles(means_only.components_.T, means[:2].T).max() < 1e-8


@pytest.mark.parametrize("q", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_holes_finds_two_clusters_in_one_direction_of_ten(q, seed):
    X, side = two_clusters(300, seed)
    Z = ProjectionPursuit("holes", n_components=q).fit_transform(X)
    assert indices.lda_index(Z, side, np.eye(q)) > 0.8


def test_central_mass_finds_heavy_tails():
    X = np.random.default_rng(0).normal(size=(500, 6))
    X[:, 3] *= np.where(np.arange(500) < 40, 8, 1)
    view = ProjectionPursuit("central_mass", n_components=1, max_features=2).fit(X)
    assert view.components_[0, 3] > 0.98
    assert np.count_nonzero(view.components_) == 2
    assert view.index_ == pytest.approx(
        indices.central_mass_index(standardised(view.transform(X)), [1])
    )


@pytest.mark.parametrize(("index", "bound"), [("lr", 0.8), ("holes", 0.9), ("central_mass", 0.5)])
def test_searched_indices_find_no_structure_in_wide_noise(index, bound):
    X, y = gaussian_classes(60, 500, shift=0)
    view = ProjectionPursuit(index, n_components=1).fit(X, y)
    assert view.n_principal_components_ == 6
    assert view.index_ < bound
    everywhere = ProjectionPursuit(index, n_components=1, n_principal_components=59, n_starts=2)
    assert everywhere.fit(X, y).index_ > bound


def test_lr_view_is_a_maximum():
    X, y = gaussian_classes(90, 5, 3)
    squared = ProjectionPursuit("lr", r=2, n_components=1).fit(X, y)
    exact = ProjectionPursuit("lda", n_components=1).fit(X, y)
    np.testing.assert_allclose(squared.components_, exact.components_, atol=1e-5)
    view = ProjectionPursuit("lr", r=1.5).fit(X, y)
    nearby = view.components_.T + 0.01 * np.random.default_rng(0).normal(size=(50, 5, 2))
    values = [indices.lr_index(standardised(X), y, A, 1.5) for A in np.linalg.qr(nearby)[0]]
    assert view.index_ == pytest.approx(
        indices.lr_index(standardised(X), y, view.components_.T, 1.5)
    )
    assert max(values) < view.index_


def test_a_function_without_gradient_reaches_the_known_maximum():
    X, y = gaussian_classes(24, 200)

    def pda(Z, y):
        within = sum(np.var(Z[y == k]) * np.sum(y == k) for k in (0, 1))
        return 1 - (within + len(Z)) / (len(Z) * np.var(Z) + len(Z))

    found = ProjectionPursuit(pda, n_components=1, n_starts=1).fit(X, y)
    exact = ProjectionPursuit(shrinkage=0.5, n_components=1).fit(X, y)
    assert found.index_ == pytest.approx(exact.index_, abs=1e-7)
    assert abs(found.components_ @ exact.components_.T) > 0.9999


def test_functions_may_skip_labels_take_the_frame_or_move_in_steps():
    X, y = gaussian_classes(60, 4, shift=3)
    settings = {"n_components": 1, "n_starts": 1}
    widest = ProjectionPursuit(lambda Z: 1e-9 * Z.var(), **settings).fit(X)
    assert widest.index_ == pytest.approx(1e-9 * np.linalg.eigvalsh(np.corrcoef(X.T))[-1])
    exact = ProjectionPursuit("lda", n_components=1).fit(X, y).index_
    assert ProjectionPursuit(indices.lda_index, **settings).fit(X, y).index_ == pytest.approx(exact)
    accuracy = ProjectionPursuit(lambda Z, y: np.mean((Z[:, 0] > 0) == y), **settings).fit(X, y)
    assert accuracy.index_ > 0.95


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "settings", [{}, {"variant": "within", "max_features": 5}, {"index": "lr", "n_starts": 1}]
)
def test_every_kind_of_input_gives_the_dense_view(shape, settings, tmp_path):
    dask = pytest.importorskip("dask.array")
    X, y = gaussian_classes(*shape, 3)
    X = (20 * X).round().clip(0)
    np.save(tmp_path / "X.npy", X)
    expected = ProjectionPursuit(**settings).fit(X, y).transform(X)
    for same in (
        sparse.csr_array(X),
        sparse.csc_matrix(X),
        X.astype(np.float32),
        X.astype(np.int32),
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        dask.from_array(X, chunks=(50, 25)),
    ):
        found = ProjectionPursuit(**settings).fit(same, y).transform(same)
        assert found.dtype == (np.float32 if same.dtype == np.float32 else np.float64)
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_large_float32_and_sparse_input_is_never_copied_whole():
    rng = np.random.default_rng(0)
    dense = rng.standard_normal((150, 80_000), dtype=np.float32)
    for X in (dense, sparse.random_array(dense.shape, density=0.01, rng=rng, format="csr")):
        tracemalloc.start()
        ProjectionPursuit(shrinkage=0.5).fit_transform(X, np.arange(150) % 2)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < dense.nbytes / 2


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("settings", [{}, {"index": "lda"}, {"variant": "within"}])
def test_units_offsets_row_order_and_constant_columns_change_nothing(shape, settings):
    X, y = gaussian_classes(*shape)
    expected = ProjectionPursuit(**settings).fit_transform(X, y)
    units = np.r_[1e4, np.ones(shape[1] - 1)]
    for same in (X * 1e-8, X * 1e8, X * units, X + 1e6, np.column_stack([np.full(len(X), 0.1), X])):
        view = ProjectionPursuit(**settings).fit(same, y)
        np.testing.assert_allclose(view.transform(same), expected, atol=1e-6)
    assert not view.components_[:, 0].any()
    backward = ProjectionPursuit(**settings).fit(X[::-1], y[::-1])
    np.testing.assert_allclose(backward.transform(X), expected, atol=1e-6)
    np.testing.assert_allclose(backward.transform(X[:1]), backward.transform(X)[:1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("index", ["pda", "lda", "lr", "holes"])
def test_degenerate_data_gives_an_orthonormal_view(index):
    X, y = gaussian_classes(14, 30)
    lonely = np.eye(14)[:, :1]
    for data, labels in [
        (np.column_stack([X, X[:, 0], lonely, np.ones(14)]), y),
        (np.column_stack([X[:, 0], X[:, 0], lonely]), y),
        (np.column_stack([y, np.ones(14)]), y),
        (np.ones((14, 3)), y),
        (np.ones((14, 30)), y),
        (X, np.arange(14) < 2),
        (X[:3], [0, 1, 2]),
        (np.vstack([X[:7], X[:7]]), np.arange(14) < 7),
    ]:
        view = ProjectionPursuit(index, n_starts=2).fit(data, labels)
        np.testing.assert_allclose(view.components_ @ view.components_.T, np.eye(2), atol=1e-12)
        assert np.isfinite(view.transform(1e6 * data)).all()
        assert not np.isnan(view.index_)


@pytest.mark.parametrize("variant", ["total", "within"])
def test_a_column_equal_to_the_label_is_the_first_axis(variant):
    X, y = gaussian_classes(200, 3, shift=0)
    X[:, 0] = y
    assert ProjectionPursuit(variant=variant).fit(X, y).components_[0, 0] == pytest.approx(1)


def test_bad_settings_name_their_cause():
    X, y = gaussian_classes(6, 10)
    for settings, cause in [
        ({"index": "pca"}, "Unknown index 'pca'"),
        ({"n_components": 6}, "at most 5"),
        ({"n_components": 0}, "n_components"),
        ({"max_features": 1}, "max_features=1"),
        ({"shrinkage": -1}, "shrinkage"),
        ({"variant": "both"}, "variant"),
        ({"index": "lr", "r": 0.5}, "r must"),
        ({"index": "holes", "n_principal_components": 1}, "n_principal_components"),
        ({"index": lambda Z: Z}, "one number"),
        ({"index": lambda Z: np.nan}, "one number"),
        ({"index": indices.pda_index}, "functools.partial"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ProjectionPursuit(**settings).fit(X, y)
    with pytest.raises(ValueError, match="one class"):
        ProjectionPursuit().fit(X, np.zeros(6))
    with pytest.raises(ValueError, match="requires y"):
        ProjectionPursuit().fit(X)
