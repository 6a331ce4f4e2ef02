"""The results of a forecast: the error by projection size, and what more samples would bring."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from widelda.inference.learning_curve import LearningCurve, fewest_samples
from widelda.messages import option
from widelda.methods.projection.separation import Separation
from widelda.theory.known_statistics import check_sizes, check_target

_FURTHEST = 1000  # times the samples at hand: no extrapolation goes beyond this
_GROWTH_MARGIN = 0.25  # on the exponent, at the band's edge: see benchmarks/forecast_accuracy.py


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """The expected error on new samples of LDA or QDA after a random projection, by its size.

    Attributes
    ----------
    dimensions : array of shape (n_sizes,)
        The projection sizes.
    error : array of shape (n_sizes,)
        The forecast, which is the mean over projections.
    low, high : arrays of shape (n_sizes,)
        Its 95% band.
    method : {"formula", "measurement"}
        Which of those two curves `error` follows.
    reason : str
        Why, in a sentence.
    formula : array of shape (n_sizes,)
        The corrected Gaussian formula. NaN where it does not apply: from size n − K − 1, and for
        ensembles. `error` is the measurement there.
    measured : array of shape (n_sizes,)
        The error on left-out samples or groups.
    uncorrected : array of shape (n_sizes,)
        The published limit with the sample's statistics taken as true. It is far too low.
    chance_error : float
        The error of always naming the most probable class.
    classes_differ : bool
        Whether held-out samples show any difference between the classes.
    class_sizes : array of shape (n_classes,)
        The training samples in each class.
    priors : array of shape (n_classes,)
        The priors that weigh the classes' errors.
    n_samples, n_features : int
        The shape of the data.
    separation : Separation or None
        The distances between the classes, from which `learning_curve` extrapolates.
    rule : {"lda", "qda"}
        The classifier. QDA has no formula, so its forecast is measured and is not extrapolated.
    """

    dimensions: np.ndarray
    error: np.ndarray
    low: np.ndarray
    high: np.ndarray
    formula: np.ndarray
    measured: np.ndarray
    uncorrected: np.ndarray
    method: str
    reason: str
    classes_differ: bool
    class_sizes: np.ndarray
    priors: np.ndarray
    n_features: int
    separation: Separation | None
    rule: str = "lda"

    @property
    def n_samples(self) -> int:
        return int(self.class_sizes.sum())

    @property
    def chance_error(self) -> float:
        return float(1 - self.priors.max())

    @property
    def best_dimension(self) -> int:
        """The size of least error; of equals, the smallest."""
        return int(self.dimensions[self.error == self.error.min()].min())

    @property
    def best_error(self) -> float:
        """The least error of any size."""
        return float(self.error.min())

    @property
    def best_interval(self) -> tuple[float, float]:
        """The 95% band at the best size."""
        at = np.argmax(self.dimensions == self.best_dimension)
        return float(self.low[at]), float(self.high[at])

    @property
    def beats_chance(self) -> bool:
        """Whether the band at the best size lies wholly below the error of guessing."""
        return self.best_interval[1] < self.chance_error

    def minimum_dimension(self, target_error: float) -> int | None:
        """The smallest of `dimensions` whose error is at most the target.

        Parameters
        ----------
        target_error : float
            A share, such as 0.05.

        Returns
        -------
        int, or None where no size reaches it
        """
        enough = self.dimensions[self.error <= check_target(target_error)]
        return int(enough.min()) if len(enough) else None

    def samples_needed(self, target_error: float) -> int | None:
        """An extrapolation: the training samples with which the best size would reach the target.

        Parameters
        ----------
        target_error : float
            A share, such as 0.05.

        Returns
        -------
        int, or None where 1,000 times as many as now would not do
            The classes keep their present shares.
        """
        return self._samples_needed(check_target(target_error), 0)

    def samples_needed_interval(self, target_error: float) -> tuple[int | None, int | None]:
        """`samples_needed` at the two edges of the learning curve's band.

        Parameters
        ----------
        target_error : float
            A share, such as 0.05.

        Returns
        -------
        fewest, most : int or None
        """
        target = check_target(target_error)
        return self._samples_needed(target, 1), self._samples_needed(target, 2)

    def learning_curve(self, n_samples: Any = None) -> LearningCurve:
        """Extrapolate the best error to other numbers of samples, in the same class shares.

        Parameters
        ----------
        n_samples : int or array of ints, default=None
            By default, from a quarter of the present number to 16 times it.

        Returns
        -------
        LearningCurve
        """
        if n_samples is None:
            wanted = np.rint(self.n_samples * 2 ** np.linspace(-2, 4, 13))
            n_samples = np.unique(wanted.clip(min(self._fewest_samples, self.n_samples)))
        totals = check_sizes("n_samples", n_samples).ravel()
        found = np.array([[self._best(total, edge) for total in totals] for edge in range(3)])
        error, low, high = found[:, :, 0]
        dimensions = np.where(totals == self.n_samples, self.best_dimension, found[0, :, 1])
        return LearningCurve(
            totals, error, low.clip(max=error), high.clip(error), dimensions.astype(int)
        )

    def to_frame(self) -> pd.DataFrame:
        """The curves as a table, a row a size."""
        names = ("dimensions", "error", "low", "high", "formula", "measured", "uncorrected")
        return pd.DataFrame({name: getattr(self, name) for name in names})

    def summary(self, target_error: float | None = None) -> str:
        """The forecast in a few plain sentences.

        Parameters
        ----------
        target_error : float, default=None
            Also say what it takes to reach this error.

        Returns
        -------
        str
        """
        low, high = self.best_interval
        subject = "QDA after a" if self.rule == "qda" else "A"
        sentences = [
            f"{subject} random projection of the {self.n_features:,} features does best at size "
            f"{self.best_dimension:,}, with an expected error of {self.best_error:.1%} on new "
            f"samples (95% band {low:.1%} to {high:.1%}; guessing gives {self.chance_error:.1%})."
        ]
        if not self.beats_chance:
            sentences.append("That is not clearly better than guessing.")
        elif (small := self.minimum_dimension(self.best_error + 0.01)) != self.best_dimension:
            sentences.append(f"Size {small:,} is within one point of that.")
        sentences.append(self.reason)
        if target_error is not None:
            sentences += self._about_target(target_error)
        elif self.classes_differ and self.separation:
            doubled = self.learning_curve(2 * self.n_samples)
            sentences.append(
                f"By extrapolation, twice the samples would give {doubled.error[0]:.1%} "
                f"({doubled.low[0]:.1%} to {doubled.high[0]:.1%})."
            )
        return " ".join(sentences)

    def __repr__(self) -> str:
        low, high = self.best_interval
        return (
            f"<Forecast for sizes {self.dimensions.min():,} to {self.dimensions.max():,}: "
            f"best error {self.best_error:.1%} ({low:.1%} to {high:.1%}) "
            f"at size {self.best_dimension:,}, by {self.method}>"
        )

    def _about_target(self, target: float) -> list[str]:
        named = f"{100 * check_target(target):.4g}%"
        if (size := self.minimum_dimension(target)) is not None:
            return [f"The smallest size that reaches {named} is {size:,}."]
        missed = f"No size reaches {named} with these samples; the best is {self.best_error:.1%}."
        if self.separation is None:
            return [missed]
        if not self.classes_differ:
            return [missed, "The samples show no difference between the classes to build on."]
        if (needed := self.samples_needed(target)) is None:
            limit = self._best(_FURTHEST * self.n_samples, 0)[0]
            return [missed, f"By extrapolation, even many more would give only {limit:.1%}."]
        least, most = self.samples_needed_interval(target)
        least, needed = _rounded(min(least or needed, needed)), _rounded(needed)
        band = f"at least {least:,}, and perhaps no number"
        if most is not None:
            band = f"{least:,} to {max(_rounded(most), needed):,}"
        return [missed, f"By extrapolation, it would take about {needed:,} samples ({band})."]

    @property
    def _fewest_samples(self) -> int:
        return 2 * len(self.class_sizes) + 1

    @cached_property
    def _edges(self) -> list[tuple[Separation, float]]:
        """The forecast and its band's edges, each scaled to pass through today's best error."""
        if (central := self.separation) is None:
            raise ValueError(
                f"Only a forecast with {option('rule', 'lda')} extrapolates to more samples."
            )
        optimistic = replace(central, growth=min(1.0, central.growth + _GROWTH_MARGIN))
        pessimistic = replace(central, growth=0.0)
        # No mistakes among n samples do not show that the error is 0.
        modelled = central.best(self.class_sizes, self.priors, 1.0)[0]
        level = max(self.best_error, min(modelled, 0.25 / self.n_samples))
        low, high = self.best_interval
        if not self.classes_differ:
            level = high = 1.0
        return [
            (separation, separation.scale_for(error, self.class_sizes, self.priors))
            for separation, error in [(central, level), (optimistic, low), (pessimistic, high)]
        ]

    def _best(self, total: float, edge: int) -> tuple[float, int]:
        separation, scale = self._edges[edge]
        return separation.best(self.class_sizes * total / self.n_samples, self.priors, scale)

    def _samples_needed(self, target: float, edge: int) -> int | None:
        n = self.n_samples
        reached = (self.best_error, *self.best_interval)[edge] <= target
        totals = range(self._fewest_samples, n) if reached else range(n + 1, _FURTHEST * n + 1)
        needed = fewest_samples(lambda total: self._best(total, edge)[0], target, totals)
        return n if needed is None and reached else needed


def _rounded(count: int) -> int:
    """Up to two significant digits, which is all that an extrapolation has."""
    unit = 10 ** max(len(str(count)) - 2, 0)
    return -(-count // unit) * unit
