"""A threshold on one class's probability, for a wanted sensitivity or specificity.

Of n held-out members of a class, a new member scores below the k-th lowest with probability
k / (n + 1). So the threshold gives up the most members for which that stays within what is allowed.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.result import Evaluation
from widelda.evaluation.roc import ClassRates, class_rates
from widelda.inference.intervals import FOLD_STRETCH
from widelda.messages import option, quoted

_SUREST = 1e-12  # keeps the log odds of a probability of 0 or 1 finite


class Target(NamedTuple):
    """The `rate`, "sensitivity" or "specificity", that is to reach `value`."""

    rate: str
    value: float

    @classmethod
    def of(cls, sensitivity: Any, specificity: Any) -> "Target | None":
        """From the user's options, of which at most one is given."""
        given = {"sensitivity": sensitivity, "specificity": specificity}
        given = {rate: value for rate, value in given.items() if value is not None}
        if not given:
            return None
        if len(given) > 1:
            raise ValueError(
                f"One threshold cannot set both rates. Pass {option('sensitivity')} or "
                f"{option('specificity')}, and the other will be reported."
            )
        ((rate, value),) = given.items()
        if not isinstance(value, Real) or not 0 < float(value) < 1:
            raise ValueError(
                f"The {rate} is a share between 0 and 1, as in {option(rate, 0.9)}; not {value!r}."
            )
        return cls(rate, float(value))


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
    def of(cls, evaluation: Evaluation, positive: Any, wanted: Target | None) -> "OperatingPoint":
        """Each fold is assessed at a threshold that its own samples' scores had no part in."""
        held_out, code = evaluation.held_out, evaluation.classes.tolist().index(positive)
        threshold, is_called, is_resolved = None, None, True
        if wanted is not None:
            threshold, is_resolved = chosen_threshold(held_out, code, wanted)
            is_called = np.zeros(len(held_out.rows), dtype=bool)
            for fold in np.unique(held_out.folds):
                own = held_out.folds == fold
                is_other = ~np.isin(held_out.rows, held_out.rows[own])
                cut, _ = chosen_threshold(held_out, code, wanted, is_other)
                is_called[own] = held_out.probabilities[own, code] >= cut
        rates = class_rates(held_out, code, is_called, evaluation.priors, FOLD_STRETCH)
        return cls(positive, threshold, wanted, rates, is_resolved)

    def describe(self) -> str:
        """The rates, in a sentence."""
        start = f"For {quoted(self.positive)}"
        rates = f"sensitivity {self.rates.sensitivity}, specificity {self.rates.specificity}."
        if self.wanted is None:
            return f"{start}: {rates}"
        rate, value = self.wanted
        doubt = f" There are too few samples to be sure of so high a {rate}."
        return (
            f"{start}, called from a probability of {self.threshold:.4g} to aim at a {rate} of "
            f"{100 * value:g}%: {rates}{doubt * (not self.is_resolved)}"
        )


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
