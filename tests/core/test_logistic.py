"""The propensity models, against scikit-learn's logistic regression."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from widelda.core.labels import Labels
from widelda.core.logistic import fit_logistic
from widelda.study import confounders as module
from widelda.study.confounders import Confounders


def design(n, n_classes, shift):
    """Two covariates that move with the class, and the indicators of four batches."""
    rng, codes = np.random.default_rng(0), np.arange(n) % n_classes
    covariates = rng.normal(size=(n, 2)) + shift * codes[:, None]
    covariates = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
    return np.c_[covariates, np.eye(4)[rng.integers(4, size=n)]], codes


@pytest.mark.parametrize("shift", [0.5, 20], ids=["overlapping", "separated"])
@pytest.mark.parametrize(("n", "n_classes"), [(40, 2), (60, 3), (1300, 5)])
def test_each_fit_of_a_batch_is_scikit_learns(n, n_classes, shift):
    (columns, codes), rng = design(n, n_classes, shift), np.random.default_rng(1)
    weights = [np.ones(n), rng.uniform(0.2, 3, n), 1.0 * (rng.random(n) < 0.7)]
    if n_classes > 2:
        weights[1:1] = [1.0 * (codes != absent) for absent in (0, n_classes - 1)]
    fits = fit_logistic(columns, [Labels(codes, own, n_classes) for own in weights], 0.01)
    for fit, own in zip(fits, weights, strict=True):
        reference = LogisticRegression(C=100, solver="newton-cholesky", tol=1e-10)
        reference.fit(columns[own > 0], codes[own > 0], own[own > 0])
        expected = np.zeros((n, n_classes))
        expected[:, reference.classes_] = reference.predict_proba(columns)
        assert_allclose(fit.probabilities(columns, n_classes), expected, atol=1e-5)


@pytest.fixture
def study():
    columns, codes = design(60, 3, 0.5)
    return Confounders.of(None, {"age": columns[:, 0]}), Labels.unweighted(codes)


def test_a_fold_is_balanced_by_its_own_samples_alone(study):
    (confounders, labels), train = study, np.arange(45)
    fold = labels.reweighted(1.0 * (np.arange(60) < 45))
    _, together = confounders.overlaps([labels, fold])
    alone = confounders.take(train).overlap(labels.take(train))
    assert_allclose(together.weights[train], alone.weights, atol=1e-9)


def test_a_regression_is_fitted_once_and_again_when_its_input_changes(study, monkeypatch):
    (confounders, labels), fitted = study, []

    def counted(columns, weightings, penalty):
        fitted.extend(weightings)
        return fit_logistic(columns, weightings, penalty)

    monkeypatch.setattr(module, "fit_logistic", counted)
    first = confounders.overlap(labels).weights
    for same in (
        confounders,
        confounders.take(np.arange(60)),
        pickle.loads(pickle.dumps(confounders)),
    ):
        assert_array_equal(same.overlap(Labels.unweighted(labels.codes.copy())).weights, first)
    assert len(fitted) == 1
    confounders.take(np.arange(60)[::-1]).overlap(labels)
    confounders.overlap(labels.reweighted(np.full(60, 2.0)))
    confounders.terms["age"][0] += 1
    confounders.overlap(labels)
    assert len(fitted) == 4
