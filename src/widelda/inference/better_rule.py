"""The one test, inside a fit, of whether held-out samples clearly favour one rule over another.

It chooses the transform, the size of a signature, and between a blend and the linear rule. In each
case the simpler rule stands unless the other lowers the total log loss by more than all of:

- the standard error of that gain (the rule of Breiman et al., 1984, on paired losses);
- what it could gain by being tuned on those same samples, which the standard error does not show.
  For one setting that is about a nat, as in Akaike's criterion. A caller that tuned more asks more;
- a share of the loss that is worth having. In a large study, any trifle passes the other two.
"""

import numpy as np
from scipy.special import log_softmax

from widelda.core.labels import Labels

_CHANCE_GAIN = 1.0  # nats
_WORTHWHILE_SHARE = 0.03


def log_losses(scores: np.ndarray, held_out: Labels, priors: np.ndarray) -> np.ndarray:
    """Each sample's log loss, from calibrated scores (samples × K) without priors."""
    return -log_softmax(scores + np.log(priors), axis=1)[np.arange(len(scores)), held_out.codes]


def is_clearly_better(
    losses: np.ndarray,
    rival_losses: np.ndarray,
    weights: np.ndarray,
    least_gain: float = _CHANCE_GAIN,
) -> bool:
    """Whether one rule's log `losses` are clearly below its rival's on the same samples.

    The `weights` sum to the number of independent samples. `least_gain` is the log of how many
    times as likely the rule must make the labels.
    """
    gains = rival_losses - losses
    gain = weights @ gains
    standard_error = np.sqrt(weights @ (gains - gain / weights.sum()) ** 2)
    worthwhile = _WORTHWHILE_SHARE * (weights @ rival_losses)
    return bool(gain > max(standard_error, least_gain, worthwhile))
