"""Logistic regression with an elastic-net penalty, along a path of penalties.

It minimises −Σ w_i·log p(y_i | x_i) + λ·(α‖B‖₁ + (1 − α)‖B‖²/2), with weights w that sum to 1. As
in Friedman, Hastie and Tibshirani (2010), each Newton step for a class is a weighted least-squares
elastic net, which scikit-learn's coordinate descent solves. Only the features that break the
conditions for an optimum join a step, so its cost hardly grows with p.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

from widelda.core.blocks import Blocks
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.methods.peers.peer import Peer, indicators

L1_RATIO = 0.5  # α
_PENALTIES = np.geomspace(1, 1e-3, 21)  # times the least λ at which no feature enters
_PATIENCE = 3  # penalties in a row that predict no better than the best so far
_TOLERANCE = 0.05  # of λ, in the gradient: far less than the step to the next penalty
_MOST_STEPS = 12  # for one penalty; from the last one's solution it usually takes two
_DESCENT_TOLERANCE, _MOST_SWEEPS = 1e-3, 100  # for one step; the next goes on from where it ends
_LEAST_CURVATURE = 1e-3  # p(1 − p), which keeps a step finite and does not move the optimum

Coefficients = tuple[np.ndarray, np.ndarray]  # the slopes B (p × K) and intercepts (K)


class ElasticNet(Peer):
    method = (
        "logistic regression with equal parts of lasso and ridge penalty, fitted by scikit-learn's "
        "coordinate descent, with the penalty that had the least log loss in five inner folds"
    )

    def _fit(self, X: np.ndarray, labels: Labels, folds: list[Fold]) -> None:
        residuals = (indicators(labels) - labels.shares) * labels.weights[:, None]
        largest = abs(X.T @ residuals).max() / labels.weights.sum() / L1_RATIO
        penalties = (largest or 1.0) * _PENALTIES
        best = _best_penalty(X, folds, penalties) if folds else len(penalties) // 2
        *_, self.rule_ = logistic_path(X, labels, penalties[: best + 1])
        self.penalty_ = penalties[best]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return _logits(X, self.rule_)

    def predict_proba(self, X: Blocks) -> np.ndarray:
        return softmax(self.decision_function(X), axis=1)


def _best_penalty(X: np.ndarray, folds: list[Fold], penalties: np.ndarray) -> int:
    """The folds go down the path together, and stop once the held-out loss has turned."""
    losses: list[float] = []
    for rules in zip(*(logistic_path(X, fold.train, penalties) for fold in folds), strict=True):
        losses.append(0.0)
        for fold, rule in zip(folds, rules, strict=True):
            rows = fold.test_rows
            logs = log_softmax(_logits(X, rule)[rows], axis=1)
            losses[-1] -= fold.test_weights @ logs[np.arange(len(rows)), fold.train.codes[rows]]
        if len(losses) - 1 - np.argmin(losses) >= _PATIENCE:
            break
    return int(np.argmin(losses))


def logistic_path(
    X: np.ndarray, labels: Labels, penalties: np.ndarray, tolerance: float = _TOLERANCE
) -> Iterator[Coefficients]:
    """The solution for each of these falling penalties. Of two classes, the first scores 0."""
    targets, weights = indicators(labels), labels.weights / labels.weights.sum()
    rows = np.flatnonzero(weights)
    free = np.array([1]) if labels.n_classes == 2 else np.arange(labels.n_classes)
    slopes, intercepts = np.zeros((X.shape[1], labels.n_classes), order="F"), np.log(labels.shares)
    logits = np.tile(intercepts, (len(X), 1))

    def gradients() -> np.ndarray:
        return ((targets - softmax(logits, axis=1))[:, free].T * weights) @ X

    pulls = gradients()
    for penalty in penalties:
        lasso, ridge = L1_RATIO * penalty, (1 - L1_RATIO) * penalty
        for _ in range(_MOST_STEPS):
            own = slopes.T[free]
            excess = abs(pulls - ridge * own - lasso * np.sign(own)) - lasso * (own == 0)
            if not (is_off := excess.max(axis=1) > tolerance * penalty).any():
                break
            for k, excesses in zip(free[is_off], excess[is_off], strict=True):
                columns = np.flatnonzero((slopes[:, k] != 0) | (excesses > 0))
                chances, values = softmax(logits[rows], axis=1)[:, k], X[:, columns]
                curvatures = np.maximum(chances * (1 - chances), _LEAST_CURVATURE)
                aims = logits[rows, k] + (targets[rows, k] - chances) / curvatures
                slopes[columns, k], intercepts[k] = _least_squares(
                    values[rows], aims, weights[rows] * curvatures, penalty, slopes[columns, k]
                )
                logits[:, k] = values @ slopes[columns, k] + intercepts[k]
            pulls = gradients()
        yield slopes.copy(), intercepts.copy()


def _least_squares(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float, start: np.ndarray
) -> tuple[np.ndarray, float]:
    """Minimise Σ w_i·(y_i − b − x_i'β)² / 2 plus the penalty, from β = `start`."""
    centre, mean = weights @ X / weights.sum(), weights @ y / weights.sum()
    roots = np.sqrt(len(y) * weights)
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        config_context(skip_parameter_validation=True),
    ):
        _, slopes, _ = enet_path(
            np.asfortranarray(roots[:, None] * (X - centre)),
            roots * (y - mean),
            l1_ratio=L1_RATIO,
            alphas=np.array([penalty]),
            precompute=False,
            coef_init=start,
            check_input=False,
            tol=_DESCENT_TOLERANCE,
            max_iter=_MOST_SWEEPS,
        )
    return slopes[:, 0], mean - centre @ slopes[:, 0]


def _logits(X: np.ndarray, rule: Coefficients) -> np.ndarray:
    slopes, intercepts = rule
    used = np.flatnonzero(slopes.any(axis=1))
    return X[:, used] @ slopes[used] + intercepts
