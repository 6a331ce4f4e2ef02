import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from widelda import theory
from widelda.datasets import correlated_statistics
from widelda.theory.gaussian import known_errors, squared_distances

SIZES = [20, 50, 100, 200, 400, 600, 700]
RIDGES = [
    38.6309311240,
    14.6478848061,
    6.6760055656,
    2.7312347503,
    0.8344318090,
    0.2576657463,
    0.1067495679,
]
ERRORS = [
    0.4073485470,
    0.3579158518,
    0.3086000714,
    0.2524707882,
    0.1995488105,
    0.1755302354,
    0.1682749631,
]


def test_matches_the_checked_values_of_the_papers_model():
    mean, covariance = correlated_statistics()
    np.testing.assert_allclose(theory.effective_ridge(covariance, SIZES), RIDGES, rtol=0, atol=1e-9)
    np.testing.assert_allclose(
        theory.asymptotic_error(mean, covariance, SIZES), ERRORS, rtol=0, atol=1e-9
    )
    assert theory.bayes_error(mean, covariance) == pytest.approx(0.1628533144, abs=1e-9)
    assert theory.minimum_dimension(mean, covariance, ERRORS[3] + 1e-9) == 200
    assert theory.minimum_dimension(mean, covariance, 0.16) is None


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_the_ridge_solves_its_equation_on_a_steep_spectrum(scale):
    values, sizes = scale * np.logspace(0, -12, 60), np.arange(1, 60)
    ridges = theory.effective_ridge(np.diag(values), sizes)
    np.testing.assert_allclose((values / (values + ridges[:, None])).sum(axis=1), sizes, rtol=1e-10)


def test_white_noise_keeps_a_share_d_over_p_of_the_squared_distance():
    found = theory.asymptotic_error(np.full(50, 0.4), np.eye(50), 10)
    assert isinstance(found, float)
    assert found == pytest.approx(norm.cdf(-np.sqrt(10 / 50 * 8) / 2))


def test_each_class_errs_as_the_likelihood_ratio_says():
    cut = 1 + np.log(0.8 / 0.2) / 2  # between N(0, 1) and N(2, 1)
    found = theory.bayes_error([-2.0], [[1.0]], priors=(0.8, 0.2), per_class=True)
    np.testing.assert_allclose(found, [norm.sf(cut), norm.cdf(cut - 2)])
    assert theory.bayes_error([-2.0], [[1.0]], priors=(8, 2)) == pytest.approx(found @ [0.8, 0.2])
    assert theory.asymptotic_error(np.ones(4), np.eye(4), [1, 2, 3], per_class=True).shape == (3, 2)


@pytest.mark.parametrize("priors", [(0.5, 0.5), (0.3, 0.7), (0.9, 0.1)])
def test_equal_means_leave_the_smaller_prior(priors):
    zero, identity = np.zeros(3), np.eye(3)
    assert theory.bayes_error(zero, identity, priors=priors) == pytest.approx(min(priors))
    assert theory.asymptotic_error(zero, identity, 2, priors=priors) == pytest.approx(min(priors))


def test_singular_covariance():
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    covariance = (basis[:, :3] * [1, 2, 4]) @ basis[:, :3].T
    inside, outside = 2 * basis[:, 2], 2 * basis[:, 2] + 0.1 * basis[:, 5]
    assert theory.effective_ridge(covariance, [3, 8, 20]).tolist() == [0, 0, 0]
    assert theory.bayes_error(inside, covariance) == pytest.approx(norm.cdf(-0.5), abs=1e-9)
    np.testing.assert_allclose(theory.asymptotic_error(inside, covariance, [3, 9]), norm.cdf(-0.5))
    assert theory.projected_error(inside, covariance, np.eye(8)[:5]) == pytest.approx(
        norm.cdf(-0.5)
    )
    assert theory.bayes_error(outside, covariance) == 0
    assert theory.asymptotic_error(outside, covariance, 3) == 0
    assert 0.1 < theory.asymptotic_error(outside, covariance, 2) < 0.5
    assert theory.minimum_dimension(outside, covariance, 0.0) == 3


def test_the_bayes_error_does_not_depend_on_the_features_units():
    mean, covariance = correlated_statistics(5)
    units = np.logspace(-8, 8, 5)
    rescaled = theory.bayes_error(mean * units, covariance * np.outer(units, units))
    assert rescaled == pytest.approx(theory.bayes_error(mean, covariance), abs=1e-12)


def test_drawn_projections_approach_the_limit():
    mean, covariance = correlated_statistics(300)
    draws = np.random.default_rng(0).choice([-1.0, 1.0], size=(20, 100, 300))
    drawn = np.mean([theory.projected_error(mean, covariance, draw) for draw in draws])
    assert drawn == pytest.approx(theory.asymptotic_error(mean, covariance, 100), abs=0.008)


def test_class_sizes_predict_the_error_of_trained_classifiers():
    rng, mean, y = np.random.default_rng(0), np.full(200, 0.4), np.repeat([0, 1], [70, 30])
    errors = []
    for _ in range(150):
        basis = np.linalg.qr(rng.normal(size=(200, 40)))[0]
        shift = mean @ basis
        model = LinearDiscriminantAnalysis().fit(rng.normal(size=(100, 40)) + np.outer(y, shift), y)
        w, b = model.coef_[0], model.intercept_[0]
        errors.append(norm.cdf(np.array([b, -b - w @ shift]) / np.linalg.norm(w)))
    planned = theory.asymptotic_error(
        mean, np.eye(200), 40, priors=(0.7, 0.3), class_sizes=(70, 30), per_class=True
    )
    np.testing.assert_allclose(np.mean(errors, axis=0), planned, atol=0.015)


def test_errors_of_three_classes_are_gaussian_orthant_probabilities():
    means, priors = np.array([[0, 0], [2, 0], [0.5, 1.5]]), np.array([0.5, 0.3, 0.2])
    found = known_errors(squared_distances(means @ means.T)[None], priors)[0]
    for own in range(3):
        steps = np.delete(means - means[own], own, axis=0)
        lead = (steps**2).sum(axis=1) / 2 + np.log(priors[own] / np.delete(priors, own))
        right = multivariate_normal(cov=steps @ steps.T).cdf(lead)
        assert found[own] == pytest.approx(1 - right, abs=0.005)


def test_the_johnson_lindenstrauss_size_is_the_first_above_the_bound():
    assert theory.jl_dimension(100, 0.5) == 148
    assert theory.jl_dimension(1, 0.5) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: theory.bayes_error([1, 2], np.eye(3)), "3 features"),
        (lambda: theory.bayes_error([1, np.nan], np.eye(2)), "finite"),
        (lambda: theory.bayes_error([1, 2], [[1, 2], [2, 1]]), "negative eigenvalue"),
        (lambda: theory.bayes_error([1, 2], [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: theory.bayes_error([1, 2], np.eye(2), priors=(1, 0)), "priors"),
        (lambda: theory.projected_error([1, 2], np.eye(2), np.ones((2, 1))), "d × 2"),
        (lambda: theory.asymptotic_error([1, 2], np.eye(2), 0), "at least 1"),
        (lambda: theory.asymptotic_error(np.ones(9), np.eye(9), 8, class_sizes=(5, 5)), "below 8"),
        (lambda: theory.minimum_dimension([1, 2], np.eye(2), 5), "target error"),
        (lambda: theory.jl_dimension(10, 1.5), "eps"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
