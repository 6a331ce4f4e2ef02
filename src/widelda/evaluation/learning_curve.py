"""How a model's error would change with the number of training samples.

The error follows e(n) = e₀·(n / n₀)^b through the cross-validated error e₀, whose folds trained on
n₀ samples. The exponent b is the slope of log error against log size, from a few smaller fits.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from widelda.core.fold import Split
from widelda.evaluation.cross_fitting import CrossFitting
from widelda.evaluation.result import Evaluation
from widelda.study.folds import assign_folds
from widelda.study.study import Study

HORIZON = 10  # times the study's size; a power law says nothing further out
_PARTS = 3, 2  # the smaller fits each train on a third, or on half, and are tested on the rest
_SMALL_STUDY = 150  # up to here the luck of a part shows, so the study is divided twice
_EXPONENTS = -0.6, -0.05  # the range that real curves keep to; a slope beyond it is mostly noise
# A lucky cross-validation both lowers e₀ and steepens the slope, so b is held halfway to this,
# or less where the study is large enough to measure it.
_USUAL_EXPONENT = -0.3
_EXPONENT_SPREAD = 0.15  # how far b may be off; benchmarks/learning_curve.py checks the band


@dataclass(frozen=True, eq=False)
class LearningCurve:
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
    """

    measured: pd.DataFrame
    interval: tuple[float, float]
    chance_error: float
    has_evidence: bool

    @classmethod
    def of(
        cls, fitting: CrossFitting, evaluation: Evaluation, n_jobs: int | None = None
    ) -> "LearningCurve":
        """Fit the model to parts of the study, and assess them as `evaluation` was."""
        rng, points = np.random.default_rng(fitting.seed), []
        for n_parts in _PARTS:
            if splits := _smaller_splits(fitting.study, n_parts, rng):
                held_out = fitting.held_out(fitting.run(splits, n_jobs))
                points.append((_trained_on(splits), held_out.error(evaluation.priors).value))
        points.append((_trained_on(evaluation.splits), evaluation.error))
        measured = pd.DataFrame(points, columns=["n_samples", "error"])
        has_evidence = evaluation.verdict != "no evidence"
        return cls(measured, evaluation.interval, evaluation.chance_error, has_evidence)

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

    def at(self, n_samples: np.ndarray) -> pd.DataFrame:
        """The `error` of a model trained on each of `n_samples`, with `low` and `high`."""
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
        columns = {
            "n_samples": n_samples,
            "error": expected,
            "low": np.minimum(low, expected),
            "high": np.minimum(self.interval[1] * worst, 1),
        }
        return pd.DataFrame(columns)

    def samples_needed(self, target: float, most: int) -> int | None:
        """The fewest samples whose error is at most `target`; None if `most` would not do.

        The answer is never below the smallest size that was measured.
        """
        sizes = np.arange(int(np.ceil(self.measured["n_samples"].min())), most + 1)
        reached = sizes[self.at(sizes)["error"].to_numpy() <= target]
        return int(reached[0]) if len(reached) else None


def _smaller_splits(study: Study, n_parts: int, rng: np.random.Generator) -> list[Split]:
    """Stratified parts with whole groups. Each that holds every class trains for all the others."""
    codes, splits = study.labels.codes, []
    for _ in range(1 + (len(codes) <= _SMALL_STUDY)):
        parts = assign_folds(codes, study.groups, n_parts, rng)
        for part in range(n_parts):
            train, test = np.flatnonzero(parts == part), np.flatnonzero(parts != part)
            if len(test) and len(np.unique(codes[train])) == study.labels.n_classes:
                splits.append(Split(train, test))
    return splits[:1] if study.X.is_large else splits  # one part then tests on hundreds


def _trained_on(splits: list[Split]) -> float:
    return float(np.mean([len(split.train) for split in splits]))
