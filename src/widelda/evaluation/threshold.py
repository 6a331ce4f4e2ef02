"""A threshold on one class's probability, for a wanted sensitivity or specificity.

Of n held-out members of a class, a new member scores below the k-th lowest with probability
k / (n + 1). So the threshold gives up the most members for which that stays within what is allowed.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from widelda.estimators.analysed import called_at
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.performance import Performance
from widelda.evaluation.roc import ClassRates, class_rates
from widelda.messages import quoted

_SUREST = 1e-12  # keeps the log odds of a probability of 0 or 1 finite


class Target(NamedTuple):
    """The `rate`, "sensitivity" or "specificity", that is to reach `value`."""

    rate: str
    value: float


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """How one class is called against the rest, and how well that does on held-out samples.

    Attributes
    ----------
    positive : class name
    threshold : float or None
        The class is called from this probability up. None means wherever it is the likeliest.
    wanted : Target or None
        What the threshold was chosen for.
    rates : ClassRates
        Sensitivity, specificity and predictive values, with their 95% intervals.
    is_resolved : bool
        False where there are too few samples to place a threshold for so high a target.
    """

    positive: Any
    threshold: float | None
    wanted: Target | None
    rates: ClassRates
    is_resolved: bool = True

    @classmethod
    def of(cls, performance: Performance, positive: Any, wanted: Target | None) -> "OperatingPoint":
        """For a `wanted` rate, the performance must be that of `at_threshold`."""
        held_out, code = performance.held_out, performance.classes.tolist().index(positive)
        rates = class_rates(held_out, code, performance.priors)
        if wanted is None:
            return cls(positive, None, None, rates)
        threshold, is_resolved = chosen_threshold(held_out, code, wanted)
        return cls(positive, threshold, wanted, rates, is_resolved)

    def describe(self) -> str:
        """The rates, in a sentence."""
        start = f"For {quoted(self.positive)}"
        rates = f"sensitivity {self.rates.sensitivity}, specificity {self.rates.specificity}."
        if self.wanted is None:
            return f"{start}: {rates}"
        rate, value = self.wanted
        sentence = (
            f"{start}, called from a probability of {self.threshold:.4g} to aim at a {rate} of "
            f"{100 * value:g}%: {rates}"
        )
        if not self.is_resolved:
            sentence += f" There are too few samples to be sure of so high a {rate}."
        return sentence


def at_threshold(held_out: HeldOut, code: int, wanted: Target) -> HeldOut:
    """The predictions of each fold at a threshold that its own samples' scores had no part in."""
    thresholds = np.empty(len(held_out.rows))
    for fold in np.unique(held_out.folds):
        is_own = held_out.folds == fold
        is_other = ~np.isin(held_out.rows, held_out.rows[is_own])
        thresholds[is_own] = chosen_threshold(held_out, code, wanted, is_other)[0]
    return replace(held_out, predicted=called_at(held_out.probabilities, code, thresholds))


def chosen_threshold(
    held_out: HeldOut, code: int, wanted: Target, among: np.ndarray | None = None
) -> tuple[float, bool]:
    """The threshold from the predictions `among`, and whether they were enough to place it."""
    weights = held_out.prediction_weights * (True if among is None else among)
    scores = logit(held_out.probabilities[:, code].clip(_SUREST, 1 - _SUREST))
    is_kept = held_out.labels[held_out.rows] == code
    sign = 1 if wanted.rate == "sensitivity" else -1
    # A specificity is the sensitivity of the other classes, on scores that are turned round.
    scores, is_kept = sign * scores, is_kept if sign > 0 else ~is_kept
    kept, others = np.flatnonzero(is_kept & (weights > 0)), scores[~is_kept & (weights > 0)]
    if not len(kept):
        return 0.5, False
    kept = kept[np.argsort(scores[kept], kind="stable")]
    shares = weights[kept] / weights[kept].sum()
    subjects = held_out.rows if held_out.groups is None else held_out.groups[held_out.rows]
    n = 1 / (np.bincount(subjects[kept], shares) ** 2).sum()  # Kish's effective size
    allowed = (1 - wanted.value) * (n + 1) / n + 1e-9
    cut = scores[kept[max(int(np.searchsorted(np.cumsum(shares), allowed)) - 1, 0)]]
    if len(below := others[others < cut]):
        # Down to the next sample of another class, a lower threshold costs nothing.
        cut = (below.max() + scores[kept][scores[kept] > below.max()].min()) / 2
    else:
        cut -= 1e-6  # so that a tie falls on the wanted side
    return float(expit(sign * cut)), bool(allowed >= 1 / n)
