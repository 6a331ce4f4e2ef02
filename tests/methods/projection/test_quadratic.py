import numpy as np
import pytest
from scipy.special import log_softmax
from scipy.stats import multivariate_t
from support import gaussian_classes

from widelda.core.blocks import as_blocks
from widelda.core.labels import Labels
from widelda.methods.projection import quadratic
from widelda.methods.projection.quadratic_ensemble import fit_axis_ensemble
from widelda.methods.projection.quadratic_scorer import QuadraticScorer
from widelda.methods.projection.reduced_study import reduce_study

X, Y = gaussian_classes(40, 12, 3)
LABELS = Labels.unweighted(Y)


def scatter(Z):
    return (len(Z) - 1) * np.cov(Z.T)


def predictive(Z, y, new, pooled_weight):
    """Student's t densities, with the pooled scatter added to each class's at this weight."""
    scatters = [scatter(Z[y == k]) for k in range(3)]
    found = []
    for k, count in enumerate(np.bincount(y)):
        df = count - 1 + pooled_weight * (len(y) - 3) + 2
        shape = (scatters[k] + pooled_weight * sum(scatters)) * (1 + 1 / count) / df
        found.append(multivariate_t(Z[y == k].mean(axis=0), shape, df).logpdf(new))
    return np.array(found).T


def test_an_axis_ensemble_averages_its_members_predictive_densities():
    ensemble, new = fit_axis_ensemble(X, LABELS), gaussian_classes(9, 12, seed=1)[0]
    each = [predictive(X[:, at], Y, new[:, at], 3 / 37) for at in ensemble.members]
    expected = log_softmax(np.mean(each, axis=0), axis=1)
    np.testing.assert_allclose(log_softmax(ensemble.scores(new), axis=1), expected, atol=1e-9)


def test_a_weight_counts_as_that_many_rows():
    weights = np.arange(40) % 4
    weighted = fit_axis_ensemble(X, LABELS.reweighted(weights.astype(float)))
    repeated = fit_axis_ensemble(X.repeat(weights, axis=0), Labels.unweighted(Y.repeat(weights)))
    np.testing.assert_allclose(weighted.scores(X), repeated.scores(X), atol=1e-8)


def test_information_is_a_ratio_of_determinants():
    Z = X.T.reshape(3, 4, 40)
    pooling = quadratic.Pooling.of(LABELS, 4, regularised=False)
    matrices = quadratic.criterion_matrices(*quadratic.class_scatters(Z, LABELS), pooling)
    expected = [
        np.log(np.linalg.det([scatter(z.T[k == Y]) for k in range(3)] + [scatter(z.T)]))
        @ np.append(-LABELS.shares, 1)
        for z in Z
    ]
    np.testing.assert_allclose(quadratic.information(matrices, LABELS.shares), expected)


def test_leaving_one_out_equals_a_refit():
    study = reduce_study(as_blocks(X), LABELS, LABELS.shares, None, "qda")
    draw = np.random.default_rng(0).normal(size=(12, 11))
    found = QuadraticScorer.of(study, np.arange(40)).scores(draw, np.array([11]), ridged=True)[0]
    Z = X @ draw
    expected = [predictive(np.delete(Z, i, 0), np.delete(Y, i), Z[i], 11 / 37) for i in range(40)]
    np.testing.assert_allclose(log_softmax(found, 1), log_softmax(expected, 1), atol=1e-8)


@pytest.mark.parametrize("d", [3, 12])
def test_left_out_samples_of_plain_qda_are_not_biased_against_their_class(d):
    rng, labels, wrong = np.random.default_rng(0), Labels.unweighted(np.arange(32) % 2), []
    for _ in range(400):
        study = reduce_study(
            as_blocks(rng.normal(size=(32, d))), labels, labels.shares, None, "qda"
        )
        scores = QuadraticScorer.of(study, np.arange(32)).scores(np.eye(d), np.array([d]))[0]
        wrong.append(scores.argmax(axis=1) != labels.codes)
    assert np.mean(wrong) == pytest.approx(0.5, abs=0.02)
