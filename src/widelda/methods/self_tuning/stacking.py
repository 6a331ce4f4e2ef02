"""Move the candidates' shares toward the average that does best on held-out samples.

Weights by likelihood judge each rule alone, and so miss rules that make up for each other's
mistakes. Free stacking finds those, but overfits few samples. So the shares w minimise

    _TRUST · (held-out log loss of Σ w·scores) + KL(w ‖ the shares by likelihood).
"""

import numpy as np
from scipy.special import log_softmax, softmax

from widelda.core.labels import Labels

_TRUST = 0.5  # folds share their training samples, so each held-out sample counts as half
_MOST_STEPS = 40  # mirror descent has all but converged by then
_ENOUGH = 1e-3  # nats


def stacked_shares(
    log_weights: np.ndarray, scores: np.ndarray, held_out: Labels, priors: np.ndarray
) -> np.ndarray:
    """Solve by mirror descent. `scores` are calibrated, candidates × held-out samples × K."""
    flat = scores.reshape(len(scores), -1)
    truth, weights = np.eye(len(priors))[held_out.codes], _TRUST * held_out.weights

    def loss_and_errors(logits: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(logits)
        shares = np.exp(logs)
        fitted = log_softmax((shares @ flat).reshape(truth.shape) + np.log(priors), axis=1)
        loss = shares @ (logs - log_weights) - weights @ (truth * fitted).sum(axis=1)
        return loss, weights[:, None] * (np.exp(fitted) - truth)

    logits, step = log_weights, 0.5
    loss, errors = loss_and_errors(logits)
    slope = flat @ errors.ravel()
    for _ in range(_MOST_STEPS):
        proposal = logits + step * (log_weights - slope - logits)
        proposed_loss, errors = loss_and_errors(proposal)
        if abs(proposed_loss - loss) < _ENOUGH * step:
            break
        if proposed_loss < loss:
            logits, loss, slope = proposal, proposed_loss, flat @ errors.ravel()
        else:
            step /= 2
    return softmax(logits)
