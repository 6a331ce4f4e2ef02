"""The one place that chooses preprocessing, for the classifiers, the tests and every command."""

from dataclasses import dataclass, replace

import numpy as np

from widelda.core.blocks import Blocks, has_missing, row_sums
from widelda.inference.study_units import depths_go_with_class
from widelda.messages import option
from widelda.preprocessing.asinh import Asinh
from widelda.preprocessing.by_assay import BlockScaling, ByAssay
from widelda.preprocessing.conditional_fill import ConditionalFill
from widelda.preprocessing.detections import ExpectedDetections
from widelda.preprocessing.limit_fill import LimitFill
from widelda.preprocessing.normalisation import Normalisation
from widelda.preprocessing.sequencing import kind_of, steps_to_amounts
from widelda.preprocessing.step import Preprocessing, Step
from widelda.preprocessing.value_sample import value_sample
from widelda.study.study import Study
from widelda.study.value_kind import OTHER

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
        if done.study.route.is_iterative and has_missing(done.X):
            # Where this fill will do, it saves the dense passes that the others need.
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
class Transforms:
    """The transform that the values suggest, and any that held-out samples may put in its place.

    Neither has its gaps filled yet.
    """

    preferred: Prepared
    alternative: Prepared | None
    normalisation: Normalisation | None


def choose_preprocessing(
    study: Study, normalize: str = "auto", n_reference: int | None = None
) -> Transforms:
    """`n_reference` limits the features in a sample's total."""
    if not isinstance(normalize, str) or normalize not in ("auto", "none", "total"):
        raise ValueError(f"normalize must be 'auto', 'none' or 'total', not {normalize!r}.")
    if study.assays is not None:
        return _choose_by_assay(study, normalize, n_reference)
    amounts = Prepared(Preprocessing(), study)
    sample, normalisation = value_sample(study), None
    kind = OTHER if normalize == "none" else kind_of(study)
    undoing = steps_to_amounts(kind).steps
    is_partial = n_reference is not None or (normalize == "total" and kind.log_base is None)
    # Undoing a logarithm or a scaling reads every feature, which a signature does not have.
    if not is_partial:
        for step in undoing:
            amounts = amounts.then(step)
    has_counts = kind.has_counts and not (is_partial and undoing)
    if normalize == "total":
        if not (value_sample(amounts.study) < 0).any():
            normalisation = Normalisation.by_total(amounts.study, n_reference)
        if normalisation is None:
            raise ValueError(
                f"{option('normalize', 'total')} needs amounts that are not negative and, with "
                f"{option('max_features')}, a few features that track the totals. "
                f"Use {option('normalize', 'none')}, or allow more features."
            )
    elif kind.is_sequenced and not is_partial:
        normalisation = Normalisation.fit(amounts.study, has_counts)
    elif kind.is_sequenced and kind.log_base is None:
        normalisation = Normalisation.by_total(study, n_reference)
    if has_counts and study.depth_matters is None:
        matters = depths_go_with_class(study, np.log1p(row_sums(amounts.X)))
        amounts = replace(amounts, study=replace(amounts.study, depth_matters=matters))
    linear = amounts.then(normalisation)
    if (asinh := Asinh.fit(linear.study)) is None:
        return Transforms(linear, None, normalisation)
    compressed = linear.then(asinh)
    if has_counts and normalisation is not None:
        # The logarithm of normalised counts still has a mean that depends on the sample's depth.
        compressed = amounts.then(ExpectedDetections.fit(amounts.study, normalisation, asinh.scale))
    is_doubtful = np.mean(sample == 0) > _MANY_ZEROS
    return Transforms(compressed, linear if is_doubtful else None, normalisation)


def _choose_by_assay(study: Study, normalize: str, n_reference: int | None) -> Transforms:
    """Each assay is prepared as it would be alone. Random gaps are filled later, from all."""
    parts = study.by_assay()
    if n_reference is not None:
        n_normalised = sum(normalize == "total" or kind_of(p).is_sequenced for p in parts.values())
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
    return Transforms(
        joined(preferred),
        None if others == preferred else joined(others),
        next((choice.normalisation for choice in choices if choice.normalisation), None),
    )


def preprocessed(study: Study, normalize: str = "auto") -> Prepared:
    """The study as tests, forecasts and views see it."""
    return choose_preprocessing(study, normalize).preferred.filled()
