"""The one place that chooses preprocessing, for the classifiers, the tests and every command."""

from dataclasses import dataclass, replace

import numpy as np

from widelda.core.blocks import Blocks, has_missing
from widelda.core.phrases import option
from widelda.core.study import Study
from widelda.preprocessing.asinh import Asinh
from widelda.preprocessing.by_assay import BlockScaling, ByAssay
from widelda.preprocessing.conditional_fill import ConditionalFill
from widelda.preprocessing.counts import depth_goes_with_class
from widelda.preprocessing.detections import ExpectedDetections
from widelda.preprocessing.limit_fill import LimitFill
from widelda.preprocessing.normalisation import Normalisation
from widelda.preprocessing.sequencing import recognise
from widelda.preprocessing.step import Preprocessing, Step
from widelda.preprocessing.unlog import Unlog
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
        done = self._cached()
        if done.X.is_large and has_missing(done.X):  # the other fills would need dense passes
            done = done.then(ConditionalFill.of_empty_samples(done.study))._cached()
        if has_missing(done.X) and self.study.assays is None:  # assays have their own limits
            done = done.then(LimitFill.fit(done.study))._cached()
        return done.then(ConditionalFill.fit(done.study))._cached() if has_missing(done.X) else done

    def _cached(self) -> "Prepared":
        return Prepared(self.steps, self.study.with_values(self.X.cached()))

    def apply(self, X: Blocks) -> Blocks:
        """The steps on any samples, which may have gaps where the study had none."""
        X = self.steps.apply(X)
        return ConditionalFill.fit(self.study).apply(X) if has_missing(X) else X

    @property
    def is_normalised(self) -> bool:
        by_assay = self.steps.find(ByAssay)
        chains = by_assay.chains.values() if by_assay else [self.steps]
        return any(chain.find(Normalisation) or chain.find(ExpectedDetections) for chain in chains)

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


def choose_preprocessing(
    study: Study, normalize: str = "auto", n_reference: int | None = None
) -> Choice:
    """`n_reference` limits the features in a sample's total."""
    if not isinstance(normalize, str) or normalize not in ("auto", "none", "total"):
        raise ValueError(f"normalize must be 'auto', 'none' or 'total', not {normalize!r}.")
    if study.assays is not None:
        return _choose_by_assay(study, normalize, n_reference)
    amounts = Prepared(Preprocessing(), study)
    sample, normalisation = value_sample(study), None
    found = None if normalize == "none" else recognise(study)
    is_partial = n_reference is not None or normalize == "total"
    if found is not None and not is_partial:  # undoing a scale takes every feature
        for step in found.steps.steps:
            amounts = amounts.then(step)
    has_counts = found is not None and found.has_counts and not (is_partial and found.steps.steps)
    if normalize == "total":
        normalisation = None if (sample < 0).any() else Normalisation.by_total(study, n_reference)
        if normalisation is None:
            raise ValueError(
                f"{option('normalize', 'total')} needs amounts that are not negative and, with "
                f"{option('max_features')}, a few features that track the totals. "
                f"Use {option('normalize', 'none')}, or allow more features."
            )
    elif found is not None and not is_partial:
        normalisation = Normalisation.fit(amounts.study, has_counts)
    elif found is not None and found.steps.find(Unlog) is None:
        normalisation = Normalisation.by_total(study, n_reference)
    if has_counts and not study.depth_matters and depth_goes_with_class(amounts.study):
        amounts = replace(amounts, study=replace(amounts.study, depth_matters=True))
    linear = amounts.then(normalisation)
    if (asinh := Asinh.fit(linear.study)) is None:
        return Choice(linear, None, normalisation)
    compressed = linear.then(asinh)
    if has_counts and normalisation is not None:
        # A logarithm's mean still follows the depth, and would let it back in.
        compressed = amounts.then(ExpectedDetections.fit(amounts.study, normalisation, asinh.scale))
    is_doubtful = np.mean(sample == 0) > _MANY_ZEROS
    return Choice(compressed, linear if is_doubtful else None, normalisation)


def _choose_by_assay(study: Study, normalize: str, n_reference: int | None) -> Choice:
    """Each assay is prepared as it would be alone. Random gaps are filled later, from all."""
    parts = study.by_assay()
    if n_reference is not None:
        n_normalised = sum(normalize == "total" or bool(recognise(p)) for p in parts.values())
        n_reference //= max(n_normalised, 1)
    choices = [choose_preprocessing(part, normalize, n_reference) for part in parts.values()]

    def chain(own: Prepared) -> Preprocessing:
        own = own.then(LimitFill.fit(own.study) if has_missing(own.X) else None)
        return own.steps.then(BlockScaling.fit(own.study))

    def joined(chains: list[Preprocessing]) -> Prepared:
        step = ByAssay(study.assays or {}, dict(zip(parts, chains, strict=True)))
        matters = any(choice.preferred.study.depth_matters for choice in choices)
        return Prepared(Preprocessing(), replace(study, depth_matters=matters)).then(step)

    preferred = [chain(choice.preferred) for choice in choices]
    others = [
        chain(choice.alternative) if choice.alternative else usual
        for choice, usual in zip(choices, preferred, strict=True)
    ]
    return Choice(
        joined(preferred),
        None if others == preferred else joined(others),
        next((choice.normalisation for choice in choices if choice.normalisation), None),
    )


def preprocessed(study: Study, normalize: str = "auto") -> Prepared:
    """The study as tests, forecasts and views see it."""
    return choose_preprocessing(study, normalize).preferred.filled()
