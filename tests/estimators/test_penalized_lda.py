import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import gaussian_classes, reference, reference_data

from widelda import PenalizedLDA


@parametrize_with_checks([PenalizedLDA(), PenalizedLDA(0.5, penalty="identity")])
def test_follows_scikit_learn(estimator, check):
    check(estimator)


def second_differences(p):
    differences = np.diff(np.eye(p), 2, axis=0)
    return differences.T @ differences


def within_covariance(X, y):
    means = np.array([X[y == k].mean(axis=0) for k in np.unique(y)])
    return means, (X - means[y]).T @ (X - means[y]) / (len(y) - len(means))


def textbook_posterior(X, y, new, shrinkage, penalty):
    means, covariance = within_covariance(X, y)
    p = X.shape[1]
    if isinstance(penalty, str):
        shape = {"identity": np.eye(p), "smooth": second_differences(p)}.get(penalty)
        penalty = (
            np.diag(np.diag(covariance))
            if shape is None
            else shape * np.trace(covariance) / np.trace(shape)
        )
    directions = np.linalg.solve((1 - shrinkage) * covariance + shrinkage * penalty, means.T)
    return softmax(
        new @ directions - np.diag(means @ directions) / 2 + np.log(np.bincount(y)), axis=1
    )


@pytest.mark.parametrize("shape", [(25, 70), (70, 12)])
@pytest.mark.parametrize("penalty", ["diagonal", "identity", "smooth", "dense", "sparse"])
@pytest.mark.parametrize("shrinkage", [0.02, 0.5, 0.97])
def test_matches_the_textbook_formula(shape, penalty, shrinkage):
    X, y = gaussian_classes(*shape, 3, shift=0.5)
    new = gaussian_classes(9, shape[1], seed=1)[0]
    given = penalty
    if penalty in ("dense", "sparse"):
        matrix = second_differences(shape[1]) + 0.3 * np.eye(shape[1])
        penalty, given = matrix, matrix if penalty == "dense" else sparse.csr_array(matrix)
    found = PenalizedLDA(shrinkage, penalty=given).fit(X, y).predict_proba(new)
    tolerance = 1e-5 if isinstance(given, str) and given == "smooth" else 1e-7
    np.testing.assert_allclose(
        found, textbook_posterior(X, y, new, shrinkage, penalty), atol=tolerance
    )


@pytest.mark.parametrize("number", [0, 1])
def test_matches_mass(number):
    case = reference("mass_lda")["cases"][number]
    data = reference_data(case["dataset"])
    model = PenalizedLDA(0).fit(data["X"], data["y"])
    np.testing.assert_allclose(model.predict_proba(data["X_test"]), case["posterior"], atol=1e-11)
    np.testing.assert_allclose(
        abs(model.transform(data["X_test"])), np.abs(case["scores"]), atol=1e-10
    )
    shares = np.square(case["svd"]) / np.square(case["svd"]).sum()
    np.testing.assert_allclose(model.explained_variance_ratio_, shares)
    reduced = PenalizedLDA(0, n_components=1).fit(data["X"], data["y"])
    np.testing.assert_allclose(
        reduced.predict_proba(data["X_test"]), case["posterior_dimen1"], atol=1e-11
    )


@pytest.mark.parametrize("number", range(24))
def test_matches_mda(number):
    case = reference("mda_fda")["cases"][number]
    data = reference_data(case["dataset"])
    X, y = data["X"], data["y"]
    (n, p), m = X.shape, len(y) - 3
    penalty = {
        "identity": np.eye(p),
        "diff2": second_differences(p),
        "diff2_plus_0.01I": second_differences(p) + 0.01 * np.eye(p),
    }[case["penalty"]]
    shrinkage = case["lambda"] / (case["lambda"] + m)
    model = PenalizedLDA(shrinkage, penalty=penalty).fit(X, y)
    # mda's covariance is (W + cΩ) / n, and ours is (1 − λ)(W + cΩ) / m.
    scores = (
        (model.decision_function(data["X_test"]) - np.log(model.priors_)) * (1 - shrinkage) * n / m
    )
    np.testing.assert_allclose(
        softmax(scores + np.log(model.priors_), axis=1), case["posterior"], atol=1e-6
    )
    by_df = PenalizedLDA(df=case["df"], penalty=penalty).fit(X, y)
    assert by_df.shrinkage_ == pytest.approx(shrinkage, rel=1e-4)


def test_no_shrinkage_on_wide_data_is_the_limit():
    X, y = gaussian_classes(20, 60, 3)
    new = gaussian_classes(200, 60, 3, seed=1)[0]
    limit = textbook_posterior(X, y, new, 1e-7, "diagonal").argmax(axis=1)
    np.testing.assert_array_equal(PenalizedLDA(0).fit(X, y).predict(new), limit)


@pytest.mark.parametrize("n", [12, 90])
def test_no_shrinkage_ignores_repeated_columns(n):
    X, y = gaussian_classes(n, 4, 3)
    plain = PenalizedLDA(0).fit(X, y).predict_proba(X)
    repeated = PenalizedLDA(0).fit(np.tile(X, 5), y).predict_proba(np.tile(X, 5))
    np.testing.assert_allclose(repeated, plain, atol=1e-3)


@pytest.mark.parametrize("shrinkage", ["auto", 0, 0.5, 1])
def test_three_samples_of_one_feature(shrinkage):
    model = PenalizedLDA(shrinkage).fit([[0], [1], [1]], [0, 1, 1])
    assert model.predict([[0], [1]]).tolist() == [0, 1]


@pytest.mark.parametrize("shrinkage", [0, 0.3, 1, "auto"])
def test_shares_of_separation_sum_to_one(shrinkage):
    X, y = gaussian_classes(12, 50, 3, shift=0)
    shares = PenalizedLDA(shrinkage).fit(X, y).explained_variance_ratio_
    assert shares.shape == (2,)
    assert shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("shape", [(20, 50), (60, 5)])
@pytest.mark.parametrize("penalty", ["diagonal", "identity", "smooth"])
def test_a_weight_of_two_is_the_row_twice(shape, penalty):
    X, y = gaussian_classes(*shape, 3)
    weights = np.arange(len(y)) % 4
    weighted = PenalizedLDA(0.4, penalty=penalty).fit(X, y, sample_weight=weights)
    repeated = PenalizedLDA(0.4, penalty=penalty).fit(X.repeat(weights, 0), y.repeat(weights))
    np.testing.assert_allclose(
        weighted.coef_, repeated.coef_, atol=1e-4 if penalty == "smooth" else 1e-9
    )


def test_one_columns_unit_does_not_matter():
    X, y = gaussian_classes(30, 80, 3)
    scaled = X * np.r_[1e4, np.ones(79)]
    np.testing.assert_allclose(
        PenalizedLDA().fit(scaled, y).predict_proba(scaled),
        PenalizedLDA().fit(X, y).predict_proba(X),
        atol=1e-7,
    )


def test_the_identity_penalty_does_not_fool_itself_on_noise():
    X, y = gaussian_classes(30, 5000, shift=0)
    model = PenalizedLDA(penalty="identity").fit(X, y)
    assert (
        abs(model.predict_proba(gaussian_classes(200, 5000, shift=0, seed=1)[0]) - 0.5).mean()
        < 0.15
    )


@pytest.mark.parametrize("shape", [(30, 200), (200, 10)])
@pytest.mark.parametrize("offset", [30, 1e4, 1e7])
def test_large_means_cost_few_digits(shape, offset):
    X, y = gaussian_classes(*shape, 3)
    shifted = PenalizedLDA(0.02).fit(X + offset, y).coef_
    np.testing.assert_allclose(shifted, PenalizedLDA(0.02).fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("penalty", ["diagonal", "identity"])
def test_tuning_in_single_precision_gives_the_same_model(monkeypatch, penalty):
    X, y = gaussian_classes(60, 300, 3, shift=0.3, informative=100)
    X += np.outer(np.random.default_rng(0).normal(size=60), np.ones(300))
    exact = PenalizedLDA(penalty=penalty).fit(X, y)
    monkeypatch.setattr("widelda.core.reduction._ROUGH_SIZE", 10)
    monkeypatch.setattr("widelda.core.reduction._SINGLE_PRECISION_WORK", 10)
    rough = PenalizedLDA(penalty=penalty).fit(X, y)
    assert rough.shrinkage_ == exact.shrinkage_
    np.testing.assert_allclose(rough.predict_proba(X), exact.predict_proba(X), atol=1e-4)


def test_a_splitter_that_ignores_groups_is_refused():
    X, y = gaussian_classes(20, 30)
    with pytest.raises(ValueError, match="both sides"), pytest.warns(UserWarning, match="groups"):
        PenalizedLDA(cv=KFold(4)).fit(X, y, groups=np.arange(20) % 5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"shrinkage": 1.5}, "from 0 to 1"),
        ({"shrinkage": 0.5, "df": 2}, "not both"),
        ({"df": 9}, "rank, 4"),
        ({"penalty": "ridge"}, "Unknown penalty"),
        ({"penalty": np.eye(3)}, "4 × 4"),
        ({"penalty": np.diag([1, 1, 1, -1])}, "negative eigenvalue"),
        ({"penalty": sparse.diags_array([1.0, 1, 1, -1])}, "negative eigenvalue"),
        ({"penalty": np.triu(np.ones((4, 4)))}, "symmetric"),
        ({"penalty": "smooth", "shrinkage": 1}, "below 1"),
        ({"n_components": 3}, "at most 2"),
        ({"cv": 1}, "too few folds"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        PenalizedLDA(**settings).fit(*load_iris(return_X_y=True))
