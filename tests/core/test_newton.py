"""The Newton solver and the calibrations built on it, against closed forms and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.special import log_softmax

from widelda.core.calibration import calibrate, recalibrate
from widelda.core.labels import Labels
from widelda.core.newton import minimise
from widelda.core.scaling_loss import ScalingLoss


def hyperbolas(centres):
    """Σ √(1 + (x − centre)²), on which undamped Newton steps diverge from 1 away."""

    def objective(points, which):
        roots = np.hypot(1, points - centres[which])
        hessians = roots[:, None] ** -3 * np.eye(points.shape[1])
        return roots.sum(axis=1), (points - centres[which]) / roots, hessians

    return objective


@pytest.mark.parametrize("size", [1, 3])
def test_each_problem_reaches_its_own_minimum_from_afar(size):
    centres = np.random.default_rng(0).normal(size=(5, size)) * np.logspace(-1, 3, 5)[:, None]
    points, values = minimise(hyperbolas(centres), np.zeros_like(centres))
    assert_allclose(points, centres, atol=1e-6)
    assert_allclose(values, size)


def test_a_minimum_below_the_bound_is_found_at_the_bound():
    points, _ = minimise(hyperbolas(np.array([[-5.0], [5.0]])), np.ones((2, 1)), lowest=0.5)
    assert_allclose(points[:, 0], [0.5, 5], atol=1e-6)


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    labels = Labels(np.arange(40) % 3, rng.uniform(0.5, 2, 40), 3)
    return rng.normal(size=(40, 3)) + np.eye(3)[labels.codes] + [0.7, 0, 0], labels


@pytest.mark.parametrize("point", [[0.6], [400.0], [0.6, 0.3, -1, 0]])
def test_the_loss_and_its_derivatives_are_those_of_the_formula(problem, point):
    (scores, labels), point = problem, np.array(point)
    offsets = np.random.default_rng(1).normal(size=scores.shape)
    loss = ScalingLoss.of(scores[None], offsets, labels)

    def formula(x):
        logs = log_softmax(x[0] * scores + offsets + (x[1:] if len(x) > 1 else 0), axis=1)
        return -np.average(logs[np.arange(40), labels.codes], weights=labels.weights)

    def derivatives(x):
        return [each[0] for each in loss(x[None], np.arange(1))]

    value, gradient, hessian = derivatives(point)
    assert value == pytest.approx(formula(point))
    assert_allclose(gradient, approx_fprime(point, formula, 1e-6), atol=1e-5)
    differences = approx_fprime(point, lambda x: derivatives(x)[1], 1e-6)
    assert_allclose(hessian.ravel(), differences.ravel(), atol=1e-5)
    assert_allclose(loss.sample_gradients(point[None])[0] @ loss.weights, gradient)


def test_recalibration_is_the_posterior_mode_under_smoothed_labels(problem):
    (scores, labels), priors = problem, np.array([0.5, 0.3, 0.2])
    rows, n = np.arange(40), labels.weights.sum()
    margins = scores[rows, labels.codes] - scores @ priors

    def objective(x):
        logs = log_softmax(x[0] * scores + x[1:] + np.log(priors), axis=1)[rows, labels.codes]
        prior = 2 * (x[0] - 1) ** 2 + x[1:] @ x[1:]
        return labels.weights @ (x[0] * margins / (n + 2) - logs) + prior

    found = np.r_[recalibrate(scores, labels, priors)]
    assert_allclose(found, minimize(objective, np.zeros(4)).x, atol=1e-4)


def test_separated_classes_get_the_odds_of_the_smoothed_labels():
    labels = Labels.unweighted(np.arange(18) % 2)
    scores = np.array([1e-6, 1e6])[:, None, None] * np.eye(2)[labels.codes]
    found = calibrate(scores, labels, labels.shares).inverse_temperature
    assert_allclose(found * [1e-6, 1e6], np.log(39), rtol=1e-3)  # ε / 2 = 1 / 40 is wrong
