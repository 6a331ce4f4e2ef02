"""What `evaluate` takes besides a matrix and classes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import gaussian_classes

from widelda import PenalizedLDA, WideLDA, analyze, compare, evaluate


def log_power(epochs):
    return np.log(epochs.var(axis=2))


def test_epochs_reach_a_pipeline_whole():
    y = np.arange(40) % 2
    epochs = np.random.default_rng(0).standard_normal((40, 4, 50))
    epochs[y == 1, 2] *= 2
    model = make_pipeline(FunctionTransformer(log_power), PenalizedLDA(0.5))
    result = evaluate(model, epochs, y, cv=4)
    plain = evaluate(PenalizedLDA(0.5), log_power(epochs), y, cv=result)
    assert result.verdict == "predictive"
    assert result.probabilities == pytest.approx(plain.probabilities)
    assert result.features.index[0] == 2
    with pytest.raises(ValueError, match=r"X.reshape\(len\(X\), -1\)"):
        evaluate(WideLDA(), epochs, y)


@pytest.mark.parametrize("cv", [None, LeaveOneOut()])
def test_an_earlier_results_folds_are_used_as_they_are(cv):
    X, y = gaussian_classes(24, 5)
    groups = None if cv else np.random.default_rng(0).integers(0, 9, 24)
    earlier = evaluate(PenalizedLDA(0.5), X, y, groups=groups, cv=cv)
    for given in earlier, earlier.splits:
        later = evaluate(PenalizedLDA(0.1), X, y, groups=groups, cv=given, random_state=5)
        for ours, theirs in zip(later.splits, earlier.splits, strict=True):
            assert_array_equal(ours.train, theirs.train)
            assert_array_equal(ours.test, theirs.test)
        with pytest.raises(ValueError, match="folds of 24 samples, but X has 20"):
            evaluate(PenalizedLDA(0.1), X[:20], y[:20], cv=given)


@pytest.mark.parametrize("y", [np.linspace(17, 31, 30), np.arange(30) * 3 // 4 + 20])
def test_a_continuous_label_is_called_so(y):
    X = gaussian_classes(30, 5)[0]
    for job in analyze, compare, lambda X, y: evaluate(LogisticRegression(), X, y):
        with pytest.raises(ValueError, match=r"is continuous.*Cut it into classes"):
            job(X, y)
