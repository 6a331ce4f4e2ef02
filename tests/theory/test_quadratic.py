import numpy as np
import pytest
from scipy.stats import chi2, multivariate_normal

from widelda import theory


def covariance(p, rng):
    root = rng.normal(size=(p, 2 * p))
    return root @ root.T / p


@pytest.mark.parametrize("d", [1, 2, 5, 300])
@pytest.mark.parametrize("ratio", [1.001, 1.2, 9, 1e6])
def test_a_difference_in_spread_alone_follows_chi_squared(d, ratio):
    cut = (d * np.log(ratio) + 2 * np.log(0.5005 / 0.4995)) / (1 - 1 / ratio)
    found = theory.quadratic_error(
        np.zeros(d), np.eye(d), ratio * np.eye(d), priors=(0.5005, 0.4995), per_class=True
    )
    np.testing.assert_allclose(found, [chi2.sf(cut, d), chi2.cdf(cut / ratio, d)], atol=1e-7)


@pytest.mark.parametrize("distance", [0, 0.01, 1, 8])
def test_equal_covariances_give_the_error_of_lda(distance):
    rng = np.random.default_rng(0)
    C, mean, P = covariance(9, rng), distance * rng.normal(size=9), rng.normal(size=(4, 9))
    expected = theory.projected_error(mean, C, P, priors=(0.3, 0.7), per_class=True)
    found = theory.quadratic_error(mean, C, C, P, priors=(0.3, 0.7), per_class=True)
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("d", [1, 2, 4, 7])
def test_the_error_is_that_of_simulated_samples(d):
    rng, priors = np.random.default_rng(d), np.array([0.35, 0.65])
    mean, P = rng.normal(size=7) / 2, rng.normal(size=(d, 7))
    classes = [(mean, covariance(7, rng)), (0 * mean, covariance(7, rng))]
    projected = [multivariate_normal(P @ m, P @ C @ P.T) for m, C in classes]
    errors = []
    for code, (m, C) in enumerate(classes):
        Z = rng.multivariate_normal(m, C, 200_000) @ P.T
        scores = np.array([each.logpdf(Z) for each in projected]).T + np.log(priors)
        errors.append(np.mean(scores.argmax(axis=1) != code))
    found = theory.quadratic_error(
        mean, classes[0][1], classes[1][1], P, priors=priors, per_class=True
    )
    np.testing.assert_allclose(found, errors, atol=0.004)


def test_singular_covariances_and_units():
    first, second = np.diag([1.0, 1, 0]), np.diag([4.0, 1, 0])
    plain = theory.quadratic_error([1, 0], first[:2, :2], second[:2, :2])
    assert theory.quadratic_error([1, 0, 0], first, second) == pytest.approx(plain)
    assert theory.quadratic_error(
        [1, 0, 0], first, second, np.diag([1e-9, 1e9, 1])
    ) == pytest.approx(plain)
    assert theory.quadratic_error([1, 0, 0.1], first, second) == 0
    assert theory.quadratic_error([0, 0, 0], first, np.eye(3)) == 0
    with pytest.raises(ValueError, match="3 features"):
        theory.quadratic_error([1, 0], np.eye(2), first)
