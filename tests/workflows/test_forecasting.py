import numpy as np
import pytest
from scipy import sparse
from support import gaussian_classes, shared_path
from threadpoolctl import threadpool_limits

from widelda import RandomProjectionLDA, forecast, theory
from widelda.core.blocks import as_blocks


def real_errors(train, new, sizes, draws=12, **settings):
    return np.array(
        [
            1
            - np.mean(
                [
                    RandomProjectionLDA(int(d), random_state=seed, **settings)
                    .fit(*train)
                    .score(*new)
                    for seed in range(draws)
                ]
            )
            for d in sizes
        ]
    )


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_band_holds_the_error_on_new_samples_on_both_sides_of_the_rank(n_classes):
    train, new = (
        gaussian_classes(n, 300, n_classes, informative=60, shift=0.6, seed=n) for n in (120, 2000)
    )
    sizes = [10, 40, 90, 120, 400]
    result, real = forecast(*train, sizes), real_errors(train, new, sizes)
    assert ((result.low <= real) & (real <= result.high)).all()
    assert abs(result.error - real).mean() < 0.03
    assert abs(result.formula - real)[:3].mean() < 0.03
    assert np.isnan(result.formula[3:]).all()
    assert result.uncorrected[2] < real[2] / 5


def test_the_formula_is_the_deev_raudys_correction_of_the_papers_limit():
    X, y = gaussian_classes(61, 150, informative=40)
    means = np.array([X[y == k].mean(axis=0) for k in range(2)])
    covariance, mean, d, m = (X - means[y]).T @ (X - means[y]) / 59, means[0] - means[1], 20, 59
    ridged = covariance + theory.effective_ridge(covariance, d) * np.eye(150)
    gap = (m - d - 1) / m * mean @ np.linalg.solve(ridged, mean) - d / 31 - d / 30
    result = forecast(X, y, d, priors=(0.7, 0.3))
    as_if = np.full(d, np.sqrt(gap / d)), np.eye(d)
    expected = theory.asymptotic_error(*as_if, d, priors=(0.7, 0.3), class_sizes=(31, 30))
    assert result.formula[0] == pytest.approx(expected, abs=1e-9)
    plain = theory.asymptotic_error(mean, covariance, d, priors=(0.7, 0.3))
    assert result.uncorrected[0] == pytest.approx(plain, abs=1e-9)


def test_gaussian_data_mostly_follows_the_formula():
    results = [
        forecast(*gaussian_classes(80, 400, informative=60, shift=0.5, seed=s)) for s in range(8)
    ]
    followed = [result for result in results if result.method == "formula"]
    assert len(followed) >= 5
    np.testing.assert_array_equal(followed[0].error, followed[0].formula)


def test_heavy_tailed_counts_follow_the_measurement():
    data = np.load(shared_path("data/suite/microbiome_ravel.npz"))
    result = forecast(data["X"], data["y"], [30, 250])
    assert result.method == "measurement"
    assert "disagree" in result.summary()
    np.testing.assert_array_equal(result.error, result.measured)
    assert result.formula[1] < 0.1 < 0.17 < result.error[1]


def test_priors_weigh_the_classes_as_new_samples_would():
    X, y = gaussian_classes(200, 100, informative=30, shift=0.4)
    X_new, y_new = gaussian_classes(8000, 100, informative=30, shift=0.4, seed=1)
    kept = (y_new == 0) | (np.arange(8000) < 2000)
    real = real_errors((X, y), (X_new[kept], y_new[kept]), [5, 60], priors=(0.8, 0.2))
    result = forecast(X, y, [5, 60], priors=(0.8, 0.2))
    np.testing.assert_allclose(result.error, real, atol=0.035)
    assert result.chance_error == pytest.approx(0.2)


def test_many_samples_are_measured_in_parts():
    train, new = (gaussian_classes(n, 20, 3, shift=0.7, seed=n) for n in (25_000, 20_000))
    result = forecast(*train, [8, 20, 50])
    np.testing.assert_allclose(result.measured, real_errors(train, new, [8, 20, 50]), atol=0.02)
    assert result.measured[1] == result.measured[2]


@pytest.mark.parametrize("noise", [0.05, 0.0])
def test_copies_of_a_subject_never_vouch_for_each_other(noise):
    errors = []
    for seed in range(4):
        rng, groups = np.random.default_rng(seed), np.repeat(np.arange(10), 4)
        X = rng.normal(size=(10, 200))[groups] + noise * rng.normal(size=(40, 200))
        result = forecast(X, groups % 2, groups=groups if noise else None)
        assert result.method == "measurement"
        assert (result.high - result.low).min() > 0.4
        errors.append(result.error.mean())
    assert np.mean(errors) > 0.4
    if noise:
        assert forecast(X, groups % 2).best_error < 0.05


def test_groups_of_independent_samples_change_little():
    X, y = gaussian_classes(200, 400, informative=80, shift=0.5)
    alone, grouped = (forecast(X, y, [20, 80, 150], groups=g) for g in (None, np.arange(200) // 4))
    np.testing.assert_allclose(grouped.error, alone.error, atol=0.035)


def test_answers_about_a_target():
    result = forecast(*gaussian_classes(100, 300, informative=60, shift=0.5))
    best = result.best_error
    assert result.dimensions[result.error.argmin()] == result.best_dimension
    size = result.minimum_dimension(best + 0.05)
    assert size < result.best_dimension
    assert (result.error[result.dimensions < size] > best + 0.05).all()
    assert f"is {size}." in result.summary(best + 0.05)
    assert result.minimum_dimension(best / 2) is None
    assert f"the best is {best:.1%}" in result.summary(best / 2)
    assert "extrapolation" in result.summary(best / 2)
    needed = [result.samples_needed(target) for target in (best + 0.1, best, best / 2, best / 4)]
    assert needed[0] < needed[1] <= 100 < needed[2] < needed[3]
    least, most = result.samples_needed_interval(best / 2)
    assert least < needed[2] < (most or np.inf)
    assert result.samples_needed(1e-9) is None
    assert f"size {result.best_dimension}" in repr(result)


def test_the_learning_curve_foresees_a_larger_study():
    X, y = gaussian_classes(600, 500, informative=100, shift=0.35)
    result = forecast(X[:150], y[:150])
    curve, larger = result.learning_curve([150, 600]), forecast(X, y).best_error
    assert curve.error[0] == pytest.approx(result.best_error, abs=0.002)
    assert curve.low[1] < larger < curve.high[1]
    assert curve.error[1] == pytest.approx(larger, abs=0.06)
    assert (np.diff(result.learning_curve().error) < 0).all()
    assert "Extrapolation" in repr(curve)


@pytest.mark.parametrize("shape", [(14, 37), (60, 50), (30, 20_000), (400, 10)])
def test_noise_promises_nothing(shape):
    result = forecast(*gaussian_classes(*shape, shift=0))
    assert (result.high >= 0.5).all()
    assert result.samples_needed(0.2) is None
    assert "not clearly better than guessing" in result.summary()
    np.testing.assert_allclose(result.learning_curve().error, 0.5, atol=0.01)


@pytest.mark.parametrize("counts", [(12, 2), (4, 4), (6, 5, 1), (2, 1), (2,) * 50])
def test_tiny_classes_give_a_wide_band(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    result = forecast(np.random.default_rng(0).normal(size=(len(y), 100)), y)
    assert ((result.low <= result.error) & (result.error <= result.high)).all()
    assert (result.high - result.low).min() > (0.3 if len(y) < 20 else 0.03)
    assert np.isfinite(result.learning_curve().to_frame()).all(axis=None)
    assert result.summary(0.01)


def test_of_sizes_that_tie_the_smallest_is_best():
    result = forecast(*gaussian_classes(60, 40, informative=40, shift=30))
    assert result.best_error == 0
    assert result.best_dimension == result.dimensions[result.error == 0][0] < 10
    assert result.samples_needed(0.01) < 60


def test_sizes_come_back_in_the_order_given():
    X, y = gaussian_classes(50, 80)
    ordered, mixed = forecast(X, y, [3, 9, 70]), forecast(X, y, [70, 3, 9, 3])
    assert mixed.dimensions.tolist() == [70, 3, 9, 3]
    np.testing.assert_array_equal(mixed.error, ordered.error[[2, 0, 1, 0]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("shape", [(36, 400), (150, 20)])
def test_every_kind_of_matrix_gives_the_dense_forecast(shape, grouped, tmp_path):
    dask_array = pytest.importorskip("dask.array")
    y, groups = np.arange(shape[0]) % 3, np.arange(shape[0]) % 6 if grouped else None
    counts = np.random.default_rng(0).poisson(0.4 + 0.5 * (np.arange(shape[1]) % 3 == y[:, None]))
    counts[:, 0], counts[:, 1], counts[:, 2] = 3, counts[:, 3], np.arange(len(y)) == 2
    np.save(tmp_path / "counts.npy", counts)
    expected = forecast(counts.astype(float), y, groups=groups).to_frame()
    for X in (
        counts * 1e-8,
        counts * 1e8,
        counts.astype(np.float32),
        sparse.csr_array(counts),
        np.load(tmp_path / "counts.npy", mmap_mode="r"),
        dask_array.from_array(counts, chunks=(shape[0] // 2, shape[1] // 2)),
        as_blocks(-counts).mapped(lambda block, rows, columns: -block),
    ):
        np.testing.assert_allclose(forecast(X, y, groups=groups).to_frame(), expected, atol=1e-6)


def test_threads_do_not_change_the_forecast():
    X, y = gaussian_classes(120, 300)
    with threadpool_limits(1):
        alone = forecast(X, y)
    with threadpool_limits(2):
        np.testing.assert_allclose(forecast(X, y).measured, alone.measured)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": np.zeros(12)}, "only one class"),
        ({"y": np.arange(12)}, "at least two samples"),
        ({"groups": np.arange(12) % 2}, "at least two groups"),
        ({"dimensions": [0, 5]}, "dimensions"),
        ({"dimensions": []}, "dimensions"),
        ({"priors": [1]}, "2 classes"),
        ({"X": np.full((12, 50), np.nan)}, "NaN"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    X, y = gaussian_classes(12, 50)
    with pytest.raises(ValueError, match=cause):
        forecast(**{"X": X, "y": y, **arguments})


def test_a_job_too_big_is_refused():
    with pytest.raises(MemoryError, match="subset of the samples"):
        forecast(sparse.eye_array(400_000, 500_000, format="csr"), np.arange(400_000) % 2)


def test_the_band_holds_chance_where_leaving_out_turns_the_rule_against_each_sample():
    X, y = np.repeat(np.random.default_rng(0).normal(size=(20, 1)), 2, axis=0), np.arange(40) % 2
    result = forecast(X + 1e-3 * y[:, None], y)
    assert result.measured[0] > 0.8
    assert result.low[0] < result.error[0] == 0.5 < result.high[0]
