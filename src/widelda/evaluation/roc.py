"""95% intervals for the AUC, and for sensitivity, specificity and predictive values."""

from typing import NamedTuple

import numpy as np

from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.inference.intervals import Z_95, wilson


class ClassRates(NamedTuple):
    """One class against the rest. A rate of no samples is NaN."""

    sensitivity: Estimate
    specificity: Estimate
    positive_predictive_value: Estimate
    negative_predictive_value: Estimate


def class_rates(held_out: HeldOut, code: int, priors: np.ndarray | None = None) -> ClassRates:
    """The rates of class `code`, where the classes are as common as `priors`."""
    is_member, is_called = held_out.labels[held_out.rows] == code, held_out.predicted == code
    sides = is_member, ~is_member, is_called, ~is_called
    return ClassRates(*(held_out.rate(is_called == is_member, side, priors) for side in sides))


def auc_intervals(held_out: HeldOut) -> np.ndarray:
    """The interval around each of `held_out.auc()`, of shape (n_classes, 2); NaN where that is.

    The variance is that of DeLong, DeLong and Clarke-Pearson (1988), summed by subject as in
    Obuchowski (1997). A sample that was predicted several times counts once.
    """
    intervals = np.full((held_out.scores.shape[1], 2), np.nan)
    for code, auc in enumerate(held_out.auc()):
        if not np.isnan(auc):
            half = held_out.stretch * _half_width(held_out, code, auc)
            intervals[code] = max(0.0, auc - half), min(1.0, auc + half)
    return intervals


def auc_influence(held_out: HeldOut, code: int, auc: float) -> tuple[np.ndarray, list[float]]:
    """Each subject's term of the AUC's error, and the number of subjects in and out of the class.

    The terms' squares sum to the variance. They are NaN where a side has one subject.
    """
    scores, weights = held_out.scores[:, code], held_out.prediction_weights
    is_member = held_out.labels[held_out.rows] == code
    subjects = held_out.rows if held_out.groups is None else held_out.groups[held_out.rows]
    influence, sizes = np.zeros(len(scores)), []
    for side, sign in (is_member, 1), (~is_member, -1):
        shares = weights[side] / weights[side].sum()
        size = 1 / (np.bincount(subjects[side], shares) ** 2).sum()  # in subjects, after Kish
        correction = np.sqrt(size / (size - 1)) if size > 1 + 1e-9 else np.nan
        placements = _share_below(sign * scores[side], sign * scores[~side], weights[~side])
        influence[side] = shares * (placements - auc) * correction
        sizes.append(size)
    return np.bincount(subjects, influence), sizes


def _half_width(held_out: HeldOut, code: int, auc: float) -> float:
    influence, sizes = auc_influence(held_out, code, auc)
    if np.isnan(standard_error := np.linalg.norm(influence)):
        return 1.0  # one subject says nothing about the variance
    # That is 0 at an AUC of 1. There, Hanley and McNeil's variance tends to that of a rate in
    # 4mn / (m + n) trials, for sides of m and n subjects, so its score interval is the floor.
    floor = wilson(0.0, 4 * sizes[0] * sizes[1] / sum(sizes))[1]
    return float(max(Z_95 * standard_error, floor))


def _share_below(values: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each value, the weighted share of `others` below it. A tie counts half."""
    order = np.argsort(others)
    ranked, cumulative = others[order], np.append(0.0, np.cumsum(weights[order]))
    below, up_to = np.searchsorted(ranked, values, "left"), np.searchsorted(ranked, values, "right")
    return (cumulative[below] + cumulative[up_to]) / (2 * cumulative[-1])
