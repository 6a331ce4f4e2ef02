"""The calibration slope and intercept of probabilities on new samples (Cox, 1958).

Both come from a logistic regression of the labels on the model's own log odds. Their intervals
are Wald's, widened by the sandwich estimate where subjects have several samples.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.inference.intervals import Z_95

_UNKNOWN = Estimate(np.nan, (np.nan, np.nan))
_LEAST_LOSS = 1e-3  # in all: with less, the classes are separated and the best slope is infinite


def calibration_slope(held_out: HeldOut) -> Estimate:
    """b in softmax(a_k + b·log p_k), over the classes that occur. Below 1 is overconfident."""
    codes, labels = np.unique(held_out.labels[held_out.rows], return_inverse=True)
    if len(codes) < 2:
        return _UNKNOWN
    logs = np.log(held_out.probabilities[:, codes].clip(1e-300))
    intercepts = np.tile(np.eye(len(codes))[:, 1:], (len(logs), 1, 1))
    return _first_coefficient(held_out, labels, np.dstack([logs, intercepts]), 0 * logs)


def calibration_intercept(held_out: HeldOut, code: int) -> Estimate:
    """a in logit P = a + logit p, for one class. Below 0, its probabilities are too high."""
    is_member = held_out.labels[held_out.rows] == code
    if is_member.all() or not is_member.any():
        return _UNKNOWN
    sides = np.eye(2)[(np.arange(held_out.probabilities.shape[1]) == code).astype(int)]
    logs = np.log((held_out.probabilities @ sides).clip(1e-300))
    terms = np.tile([[0.0], [1.0]], (len(logs), 1, 1))
    return _first_coefficient(held_out, is_member.astype(int), terms, logs)


def _first_coefficient(
    held_out: HeldOut, labels: np.ndarray, terms: np.ndarray, offsets: np.ndarray
) -> Estimate:
    """Maximise the likelihood of softmax(offsets + terms @ β), with terms of shape (n, K, d)."""
    terms = terms - terms[np.arange(len(labels)), labels][:, None]  # relative to the true class

    def loss(beta: np.ndarray) -> float:
        return -log_softmax(offsets + terms @ beta, axis=1)[np.arange(len(labels)), labels].sum()

    def gradients(beta: np.ndarray) -> np.ndarray:
        return np.einsum("ik,ikd->id", softmax(offsets + terms @ beta, axis=1), terms)

    def information(beta: np.ndarray) -> np.ndarray:
        roots = np.sqrt(softmax(offsets + terms @ beta, axis=1))[:, :, None]
        deviations = (roots * (terms - gradients(beta)[:, None])).reshape(-1, len(beta))
        return deviations.T @ deviations

    start = np.zeros(terms.shape[2])
    best = minimize(
        loss, start, method="trust-exact", jac=lambda b: gradients(b).sum(axis=0), hess=information
    )
    curvature = information(best.x)
    if best.fun < _LEAST_LOSS or np.linalg.matrix_rank(curvature) < len(start):
        return _UNKNOWN
    row = np.linalg.inv(curvature)[0]
    variance = row[0]
    if held_out.groups is not None:
        sums = np.bincount(held_out.groups[held_out.rows], gradients(best.x) @ row)
        variance = max(variance, sums @ sums)
    value, half = float(best.x[0]), float(Z_95 * np.sqrt(variance))
    return Estimate(value, (value - half, value + half))
