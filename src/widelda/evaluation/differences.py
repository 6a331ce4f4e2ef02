"""Paired 95% intervals for how two models differ, from their predictions on the same folds.

They are for the models fitted to all samples. Folds share training samples, and no fold's model is
quite the final one, so each interval is wider than it would be on an independent test set.
"""

import numpy as np
from scipy.special import stdtrit

from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.roc import auc_influence
from widelda.inference.intervals import effective_size
from widelda.inference.levels import LEVEL

# Both are set by benchmarks/comparison.py. An AUC is less noisy than an error, so more of what
# it misses comes from the luck of training, above all in rules that select features.
_ERROR_STRETCH, _AUC_STRETCH = 1.3, 1.5


def error_difference(ours: HeldOut, theirs: HeldOut) -> Estimate:
    """Our error less theirs. A sample that was predicted several times counts once."""
    truth, weights = ours.labels[ours.rows], ours.sample_weights()
    excess = (ours.predicted != truth).astype(float) - (theirs.predicted != truth)
    used = np.flatnonzero(weights)
    means, squares, weights = (
        ours.by_sample(excess)[used],
        ours.by_sample(excess**2)[used],
        weights[used],
    )
    groups = None if ours.groups is None else ours.groups[used]
    difference = float(weights @ means)
    by_subject = np.bincount(used if groups is None else groups, weights * (means - difference))
    # Where repeats disagree, the models are unstable, and the final ones are no less so.
    variance = by_subject @ by_subject + weights**2 @ (squares - means**2)
    # One more disagreement each way (Bonett and Price, 2012): none seen is no proof of none.
    variance += 2 / (effective_size(squares, weights, groups) + 2) ** 2
    return _estimate(difference, _ERROR_STRETCH * np.sqrt(variance), ours)


def auc_difference(ours: HeldOut, theirs: HeldOut) -> Estimate:
    """Our AUC less theirs, each the mean over the classes, with DeLong's paired variance."""
    aucs = ours.auc(), theirs.auc()
    if not len(codes := np.flatnonzero(~np.isnan(aucs[0]))):
        return Estimate(np.nan, (np.nan, np.nan))
    influences, smallest = [], np.inf
    for code in codes.tolist():
        own, sizes = auc_influence(ours, code, aucs[0][code])
        influences.append(own - auc_influence(theirs, code, aucs[1][code])[0])
        smallest = min(smallest, *sizes)
    influence = np.mean(influences, axis=0)
    # As above: one more subject of the smallest class, which only one model ranks in the middle.
    # It moves its own class's AUC, which with two classes is the other's too.
    variance = influence @ influence + (0.5 / (smallest + 2) / max(len(codes) - 1, 1)) ** 2
    difference = float(np.mean((aucs[0] - aucs[1])[codes]))
    return _estimate(difference, _AUC_STRETCH * np.sqrt(variance), ours)


def _estimate(difference: float, standard_error: float, held_out: HeldOut) -> Estimate:
    weights = held_out.sample_weights()
    by_subject = weights if held_out.groups is None else np.bincount(held_out.groups, weights)
    degrees_of_freedom = max(1 / (by_subject @ by_subject) - 1, 1)
    half = float(stdtrit(degrees_of_freedom, 1 - LEVEL / 2) * standard_error)
    half = 2.0 if np.isnan(half) else half  # a class of one subject allows any difference
    return Estimate(difference, (max(difference - half, -1.0), min(difference + half, 1.0)))
