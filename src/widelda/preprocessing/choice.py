"""The one place that chooses preprocessing, for the classifiers, the tests and every command."""

from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks, has_missing
from widelda.core.phrases import option
from widelda.core.study import Study
from widelda.preprocessing.asinh import Asinh
from widelda.preprocessing.counts import are_counts, totals_differ
from widelda.preprocessing.detections import ExpectedDetections
from widelda.preprocessing.mean_fill import MeanFill
from widelda.preprocessing.normalisation import Normalisation
from widelda.preprocessing.step import Preprocessing, Step
from widelda.preprocessing.value_sample import value_sample

_MANY_ZEROS = 0.1  # from this share of the values, a normal likelihood is a poor judge


@dataclass(frozen=True, eq=False)
class Prepared:
    """A study after some `steps`."""

    steps: Preprocessing
    study: Study

    def then(self, step: Step | None) -> "Prepared":
        if step is None:
            return self
        return Prepared(self.steps.then(step), self.study.with_values(step.apply(self.study.X)))

    def filled(self) -> "Prepared":
        """With its gaps filled, and stored for many passes."""
        done = self.then(MeanFill.fit(self.study)) if has_missing(self.study.X) else self
        return Prepared(done.steps, done.study.with_values(done.study.X.cached()))

    def apply(self, X: Blocks) -> Blocks:
        """The steps on any samples, which may have gaps where the study had none."""
        X = self.steps.apply(X)
        return MeanFill.fit(self.study).apply(X) if has_missing(X) else X

    @property
    def X(self) -> Blocks:
        return self.study.X


@dataclass(frozen=True, eq=False)
class Choice:
    """The transform that the values suggest, and any that held-out samples may put in its place.

    Neither has its gaps filled yet.
    """

    preferred: Prepared
    alternative: Prepared | None
    normalisation: Normalisation | None
    is_counts: bool


def choose_preprocessing(
    study: Study, normalize: str = "auto", n_reference: int | None = None
) -> Choice:
    """`n_reference` limits the features in a sample's total."""
    if not isinstance(normalize, str) or normalize not in ("auto", "none", "total"):
        raise ValueError(f"normalize must be 'auto', 'none' or 'total', not {normalize!r}.")
    raw, sample = Prepared(Preprocessing(), study), value_sample(study)
    may_normalise = normalize != "none" and not (sample < 0).any()
    is_counts = may_normalise and are_counts(study.X, sample)
    normalisation = None
    if is_counts or (may_normalise and normalize == "total"):
        normalisation = Normalisation.fit(study, n_reference)
    if normalisation is None and normalize == "total":
        raise ValueError(
            f"{option('normalize', 'total')} needs amounts that are not negative and, with "
            f"{option('max_features')}, a few features that track the totals. "
            f"Use {option('normalize', 'none')}, or allow more features."
        )
    linear = raw.then(normalisation)
    asinh = Asinh.fit(linear.study)
    compressed = None if asinh is None else linear.then(asinh)
    is_counts = is_counts and normalisation is not None
    if (
        is_counts
        and asinh
        and normalisation
        and totals_differ(normalisation.totals(study.X), study.labels.codes)
    ):
        # A logarithm's mean still follows the depth, and would let the totals back in.
        is_whole = normalisation.reference is None
        compressed = raw.then(ExpectedDetections.fit(study, asinh.scale)) if is_whole else None
    is_doubtful = compressed is not None and np.mean(sample == 0) > _MANY_ZEROS
    return Choice(compressed or linear, linear if is_doubtful else None, normalisation, is_counts)


def preprocessed(study: Study, normalize: str = "auto") -> Prepared:
    """The study as tests, forecasts and views see it."""
    return choose_preprocessing(study, normalize).preferred.filled()
