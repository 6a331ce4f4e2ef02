"""The peers' shortcuts give what scikit-learn's plain estimators give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from support import gaussian_classes

from widelda.core.labels import Labels
from widelda.methods.peers.elastic_net import L1_RATIO, ElasticNet, logistic_path
from widelda.methods.peers.forest import Forest
from widelda.methods.peers.pls_da import PLSDA, _path
from widelda.study.inputs import check_training


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.filterwarnings("ignore:.*l1_ratio")
def test_the_path_reaches_sagas_optimum(n_classes):
    X, y = gaussian_classes(45, 60, n_classes)
    weights = np.random.default_rng(0).integers(0, 3, len(y)).astype(float)
    penalties = np.geomspace(0.5, 0.05, 8)
    *_, (slopes, intercepts) = logistic_path(X, Labels(y, weights, n_classes), penalties, 1e-3)
    saga = LogisticRegression(
        C=1 / (0.05 * weights.sum()), l1_ratio=L1_RATIO, solver="saga", tol=1e-7, max_iter=10_000
    )
    if saga.get_params().get("penalty") == "l2":  # before scikit-learn 1.8
        saga.set_params(penalty="elasticnet")
    saga.fit(X.repeat(weights.astype(int), axis=0), y.repeat(weights.astype(int)))
    assert_allclose(slopes.T[int(n_classes == 2) :], saga.coef_, atol=0.01)
    assert np.ptp(intercepts) == pytest.approx(
        np.ptp([*saga.intercept_, *[0] * (n_classes == 2)]), abs=0.02
    )


@pytest.mark.parametrize("p", [10, 200])
def test_pls_da_is_scikit_learns_on_standardised_features(p):
    X, y = gaussian_classes(60, p, 2)
    model = PLSDA().fit_study(check_training(None, X[:40], y[:40]))
    scaler = StandardScaler().fit(X[:40])
    plain = PLSRegression(model.n_components_, scale=False)
    plain.fit(scaler.transform(X[:40]), np.eye(2)[y[:40]])
    scores = model.decision_function(check_training(None, X[40:], y[40:]).X)
    assert_allclose(scores, plain.predict(scaler.transform(X[40:])), atol=1e-8)


def test_a_weight_in_pls_is_a_repeated_row():
    X, y = gaussian_classes(30, 8, 3)
    times = np.arange(30) // 3 % 3
    weighted = _path(X, Labels(y, times.astype(float), 3), 4)
    repeated = _path(X.repeat(times, axis=0), Labels.unweighted(y.repeat(times)), 4)
    for ours, theirs in zip(weighted, repeated, strict=True):
        assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("peer", [PLSDA, ElasticNet, Forest])
def test_peers_get_counts_normalised_and_gaps_filled(peer):
    rng, y = np.random.default_rng(0), np.arange(260) % 2
    levels = np.tile(rng.lognormal(2, 1.5, 150), (260, 1))
    levels[y == 1, :25] *= 3
    X = rng.poisson(levels * rng.lognormal(1, 1, (260, 1))).astype(float)
    X[60:][rng.random((200, 150)) < 0.02] = np.nan
    study = check_training(None, X, y, allow_nan=True)
    model = peer().fit_study(study.take(np.arange(60)))
    assert np.mean(model.predict(study.X)[60:] != y[60:]) < 0.05
