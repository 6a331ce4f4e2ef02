"""How a model's error would change with the number of training samples.

The error follows e(n) = e₀·(n / n₀)^b through the cross-validated error e₀, whose folds trained on
n₀ samples. The exponent b is the slope of log error against log size, from a few smaller fits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from widelda.core.fold import Split
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.result import EvaluationResult
from widelda.inference.learning_curve import LearningCurve, fewest_samples
from widelda.study.folds import Folds
from widelda.study.study import Study
from widelda.theory.known_statistics import check_sizes

_HORIZON = 10  # times the study's size; a power law says nothing further out
_PARTS = 3, 2  # the smaller fits each train on a third, or on half, and are tested on the rest
_SMALL_STUDY = 150  # up to here the luck of a part shows, so the study is divided twice
_EXPONENTS = -0.6, -0.05  # the range that real curves keep to; a slope beyond it is mostly noise
# A lucky cross-validation both lowers e₀ and steepens the slope, so b is held halfway to this,
# or less where the study is large enough to measure it.
_USUAL_EXPONENT = -0.3
_EXPONENT_SPREAD = 0.15  # how far b may be off; benchmarks/learning_curve.py checks the band


@dataclass(frozen=True, eq=False)
class PowerLaw:
    """A power law for the error, with a band.

    Attributes
    ----------
    measured : DataFrame
        The `n_samples` that were trained on and the held-out `error`; last, the cross-validation.
    interval : tuple of (low, high)
        The 95% interval of that last error.
    chance_error : float
    has_evidence : bool
        Without evidence that the classes differ, the curve is flat and only its band falls.
    n_samples : int
        Of the study.
    """

    measured: pd.DataFrame
    interval: tuple[float, float]
    chance_error: float
    has_evidence: bool
    n_samples: int

    @classmethod
    def of(
        cls,
        evaluation: EvaluationResult,
        held_out_of: Callable[[list[Split]], HeldOut],
        rng: np.random.Generator,
    ) -> "PowerLaw":
        """`held_out_of` fits the model on some splits, and assesses it as `evaluation` was."""
        points = []
        for n_parts in _PARTS:
            if splits := _smaller_splits(evaluation.plan.study, n_parts, rng):
                error = held_out_of(splits).error(evaluation.priors).value
                points.append((_trained_on(splits), error))
        points.append((_trained_on(evaluation.splits), evaluation.error))
        return cls(
            pd.DataFrame(points, columns=["n_samples", "error"]),
            evaluation.interval,
            evaluation.chance_error,
            evaluation.verdict != "no evidence",
            len(evaluation.labels),
        )

    @property
    def exponent(self) -> float:
        """b, by least squares. Half a mistake is added to each error, so that 0 has a logarithm."""
        sizes, errors = self.measured.to_numpy().T
        if sizes[0] >= sizes[-1]:
            return _USUAL_EXPONENT
        slope = np.polyfit(np.log(sizes), np.log(errors + 0.5 / sizes[-1]), 1)[0]
        low, high = np.array(self.interval) + 0.5 / sizes[-1]
        slope_error = np.log(high / low) / 4 / np.log(sizes[-1] / sizes[0])
        weight = max(0.5, _EXPONENT_SPREAD**2 / (_EXPONENT_SPREAD**2 + slope_error**2))
        return float(weight * np.clip(slope, *_EXPONENTS) + (1 - weight) * _USUAL_EXPONENT)

    def at(self, n_samples: Any = None) -> LearningCurve:
        """By default, from a third of the study's size to four times it."""
        if n_samples is None:
            n_samples = np.unique(np.ceil(self.n_samples * np.geomspace(1 / 3, 4, 16)))
        n_samples = check_sizes("n_samples", n_samples).ravel()
        size, error = self.measured.to_numpy()[-1]
        log_ratio = np.log(n_samples / size)
        change, spread = (
            np.exp(self.exponent * log_ratio),
            np.exp(_EXPONENT_SPREAD * abs(log_ratio)),
        )
        # Near 0 an error can vanish, which no power law does; so half a mistake is taken off.
        low = np.maximum(self.interval[0] * change / spread - 0.5 / n_samples, 0)
        change = change if self.has_evidence else np.ones_like(change)
        # No model does worse for having more samples, nor much worse than chance with fewer.
        worst = np.where(log_ratio > 0, np.minimum(change * spread, 1), change * spread)
        expected = np.minimum(error * change, max(error, self.chance_error))
        high = np.minimum(self.interval[1] * worst, 1)
        return LearningCurve(n_samples, expected, np.minimum(low, expected), high)

    def samples_needed(self, target: float) -> int | None:
        """The answer is never below the smallest size that was measured."""
        least = int(np.ceil(self.measured["n_samples"].min()))
        sizes = range(least, _HORIZON * self.n_samples + 1)
        return fewest_samples(lambda size: self.at(size).error[0], target, sizes)


def _smaller_splits(study: Study, n_parts: int, rng: np.random.Generator) -> list[Split]:
    """Folds turned round: each small part that holds every class trains for all the others."""
    codes = study.labels.codes
    scheme = Folds(n_parts, 2 if len(codes) <= _SMALL_STUDY else 1, random_state=rng)
    splits = [
        Split(train=fold.test_rows, test=fold.split.train)
        for fold in scheme.make(study.labels, study.groups)
        if len(np.unique(codes[fold.test_rows])) == study.labels.n_classes
    ]
    return splits[:1] if study.route.is_iterative else splits  # one part then tests on hundreds


def _trained_on(splits: list[Split]) -> float:
    return float(np.mean([len(split.train) for split in splits]))
