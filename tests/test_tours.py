import itertools

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from support import gaussian_classes

from widelda import ProjectionPursuit, indices, tours
from widelda.core.blocks import as_blocks
from widelda.datasets import make_needle


def distance(first, second):
    return np.linalg.norm(subspace_angles(first, second))


def assert_smooth(tour, step=0.05):
    np.testing.assert_allclose(tour.mT @ tour - np.eye(tour.shape[2]), 0, atol=1e-9)
    assert np.linalg.norm(np.diff(tour, axis=0), axis=(1, 2)).max() <= step + 1e-9


@pytest.mark.parametrize(("p", "q"), [(2, 1), (3, 2), (40, 2), (7, 5)])
def test_a_tour_starts_at_its_start_and_reaches_every_target(p, q):
    planes = [tours.random_frame(p, q, random_state=seed) for seed in range(11)]
    tour = tours.planned_tour(planes)
    np.testing.assert_array_equal(tour[0], planes[0])
    assert_smooth(tour)
    for plane in planes:
        assert np.linalg.norm(tour - plane @ (plane.T @ tour), axis=(1, 2)).min() < 1e-9


def test_a_geodesic_is_shortest_and_even():
    start, end = (tours.random_frame(9, 3, random_state=seed) for seed in range(2))
    tour = tours.geodesic(start, end, step=0.2)
    steps = [distance(*pair) for pair in itertools.pairwise(tour)]
    np.testing.assert_allclose(steps, distance(start, end) / len(steps))
    assert len(tours.geodesic(start, start[:, ::-1])) == 1
    assert_smooth(tours.geodesic(start, np.linalg.qr(start + 1e-10 * end)[0]))


def test_grand_tour_is_seeded():
    tour = tours.grand_tour(6, start=np.eye(6, 2), random_state=1)
    assert_smooth(tour)
    np.testing.assert_array_equal(tour, tours.grand_tour(6, start=np.eye(6, 2), random_state=1))


@pytest.mark.parametrize(
    "frame", [tours.random_frame(6, random_state=0), np.eye(6, 2), np.eye(3)[1]]
)
def test_radial_tour_takes_one_feature_out_and_back(frame):
    tour = tours.radial_tour(frame, 1)
    assert_smooth(tour)
    np.testing.assert_array_equal(tour[0], tour[-1])
    weight = np.linalg.norm(tour[: len(tour) // 2 + 1, 1], axis=1)
    assert (np.diff(weight) < 0).all()
    assert weight[-1] < 1e-12


@pytest.mark.parametrize("q", [1, 2])
def test_guided_tour_climbs_to_the_exact_optimum(q):
    X, y = make_needle(random_state=0)
    start = tours.random_frame(1000, q, random_state=0)
    tour = tours.guided_tour(X, y, n_components=q, start=start)
    np.testing.assert_array_equal(tour[0], start)
    assert_smooth(tour)
    best = ProjectionPursuit(n_components=q, shrinkage=0.5).fit(X, y).index_
    assert indices.pda_index(X, y, tour[-1], 0.5) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize(
    ("n", "p", "n_classes"), [(30, 80, 2), (30, 80, 4), (90, 6, 2), (90, 6, 3)]
)
def test_path_and_penalty_tour_show_the_best_view_at_each_penalty(n, p, n_classes):
    X, y = gaussian_classes(n, p, n_classes)
    path, tour = tours.penalty_path(X, y), tours.penalty_tour(X, y)
    assert path.shrinkages[0] == 0
    np.testing.assert_allclose(
        (X - X.mean(axis=0)) / X.std(axis=0) @ tour, path.coordinates, atol=1e-7
    )
    assert (np.einsum("lpq,lpq->lq", tour[1:], tour[:-1]) > 0.7).all()
    for at in (0, 20, 49):
        view = ProjectionPursuit(shrinkage=path.shrinkages[at]).fit(X, y)
        assert distance(view.components_.T, tour[at]) < 1e-6
        assert path.index[at] == pytest.approx(view.index_)
    assert ProjectionPursuit().fit(X, y).shrinkage_ == path.shrinkages[path.best]


@pytest.mark.parametrize(("p", "max_features"), [(6, None), (80, None), (80, 5)])
def test_held_out_points_come_from_a_view_that_never_saw_them(p, max_features):
    X, y = gaussian_classes(40, p)
    groups = np.arange(40) // 8  # five groups, and so one a fold
    settings = {"n_components": 1, "max_features": max_features}
    path = tours.penalty_path(X, y, [0.3], groups=groups, **settings)
    test = groups == 2
    refit = ProjectionPursuit(shrinkage=0.3, **settings).fit(X[~test], y[~test]).transform(X)
    full = path.coordinates[0, ~test]
    expected = refit[test] / refit[~test].std() * full.std() + full.mean()
    np.testing.assert_allclose(path.held_out[0, test], expected, atol=1e-8)
    assert path.separation[0] == pytest.approx(indices.lda_index(path.held_out[0], y, [1]))


def test_noise_separates_in_training_but_not_held_out():
    rng = np.random.default_rng(0)
    path = tours.penalty_path(rng.normal(size=(14, 37)), np.arange(14) % 2)
    assert path.index[0] == pytest.approx(1)
    assert path.separation.max() < 0.3
    X, y = rng.normal(size=(60, 2000)), np.arange(60) % 2
    assert tours.penalty_path(X, y, max_features=10).separation.max() < 0.15


def test_groups_and_copies_stay_together():
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(20), 4)
    copies, y = rng.normal(size=(20, 300))[groups], groups % 2
    near = copies + 0.01 * rng.normal(size=copies.shape)
    assert tours.penalty_path(near, y).separation.max() > 0.9
    assert tours.penalty_path(near, y, groups=groups).separation.max() < 0.3
    path = tours.penalty_path(copies, y)
    assert path.separation.max() < 0.3
    assert np.isfinite(path.held_out).all()


def test_path_takes_a_view_of_transformed_values_and_a_class_of_one():
    X, y = gaussian_classes(21, 50)
    y[0] = 2
    lazy = tours.penalty_path(as_blocks(X).mapped(lambda block, *_: np.arcsinh(block)), y)
    np.testing.assert_allclose(lazy.held_out, tours.penalty_path(np.arcsinh(X), y).held_out)
    assert np.flatnonzero(np.isnan(lazy.held_out[0, :, 0])).tolist() == [0]


def test_bad_frames_name_their_cause():
    frame = np.eye(4, 2)
    for call, cause in [
        (lambda: tours.geodesic(frame, np.eye(5, 2)), "one shape"),
        (lambda: tours.geodesic(frame.T, frame.T), "components_.T"),
        (lambda: tours.geodesic(frame, 2 * frame), "Frame 1.*orthonormal"),
        (lambda: tours.geodesic(frame, frame, step=0), "step"),
        (lambda: tours.grand_tour(3, 4), "impossible"),
        (lambda: tours.grand_tour(5, start=frame), "start has shape"),
        (lambda: tours.radial_tour(frame, 4), "position"),
        (lambda: tours.radial_tour(np.eye(2), 0), "cannot lose"),
        (lambda: tours.guided_tour(np.eye(4), index="pca"), "Unknown index"),
        (lambda: tours.penalty_path(np.eye(4), [0, 0, 1, 1], [2]), "from 0 to 1"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    with pytest.raises(MemoryError, match="longer step"):
        tours.grand_tour(1000, step=1e-9)


def test_many_short_legs_stay_orthonormal():
    frames = tours.penalty_tour(*make_needle(random_state=0), step=0.05, n_components=3)
    np.testing.assert_allclose(frames.mT @ frames - np.eye(3), 0, atol=1e-12)
