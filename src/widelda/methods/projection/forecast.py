"""Put the formula and the measurement together into one forecast with a band."""

import numpy as np

from widelda.core.labels import Labels
from widelda.inference.intervals import effective_size, wilson
from widelda.methods.projection.covariance_ridge import is_saturated
from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.projection.formula import corrected_error, uncorrected_error
from widelda.methods.projection.measurement import Measurement, full_size_mistakes, measure
from widelda.methods.projection.reduced_study import ReducedStudy, can_hold_out
from widelda.methods.projection.separation import Separation

# Held-out samples share their training samples, so they count for less than independent ones.
_SHARED_TRAINING = 1.2
_NEGLIGIBLE = 1e-6  # errors below this tie at 0, and the smallest size wins
# Standard errors between formula and measurement: set by benchmarks/forecast_accuracy.py.
_AGREEMENT = 0.35


def default_sizes(study: ReducedStudy) -> np.ndarray:
    """About 32 sizes, from 1 to the largest that the plain rule can use or that adds anything."""
    top = int(max(1, min(study.rank, study.covariance_df - 2)))
    if top <= 32:
        return np.arange(1, top + 1)
    sizes = np.concatenate([np.geomspace(1, top / 4, 20), np.linspace(top / 4, top, 16)])
    return np.unique(np.rint(sizes).astype(int))


def require_held_out(labels: Labels, groups: np.ndarray | None) -> None:
    if not can_hold_out(labels, groups).any():
        unit = "sample" if groups is None else "group"
        raise ValueError(
            f"No {unit} can be held out without losing a class, so the error on new samples "
            f"cannot be forecast. Each class needs at least two {unit}s."
        )


def make_forecast(
    study: ReducedStudy, dimensions: np.ndarray | None, seed: int, n_members: int = 1
) -> Forecast:
    """The forecast for an average of `n_members` projections."""
    labels, groups = study.labels, study.groups
    require_held_out(labels, groups)
    asked = default_sizes(study) if dimensions is None else dimensions
    sizes, position = np.unique(asked, return_inverse=True)
    found = measure(study, sizes, seed, n_members)
    weights = found.weights / found.weights.sum()
    held_groups = None if groups is None else groups[found.rows]
    counts = np.array([effective_size(each, weights, held_groups) for each in found.mistakes])

    is_linear, formula = study.rule == "lda", np.full(len(sizes), np.nan)
    covered = ~is_saturated(sizes, study.covariance_df) & (n_members == 1) & is_linear
    if covered.any():
        formula[covered] = corrected_error(study, sizes[covered])
    variance = (found.error * (1 - found.error) + 1 / counts) / counts
    agrees = groups is None and _agree(formula, found, variance, covered)
    follows_formula = covered & agrees
    error = np.where(follows_formula, formula, found.error)
    error[error < _NEGLIGIBLE] = 0
    if not _n_lone_classes(study):
        # Leaving a sample out moves its class's mean away from it. Where the means nearly coincide,
        # that makes most held-out samples wrong, which new samples would not be.
        error = error.clip(max=1 - 1 / labels.n_classes)

    # The binomial interval treats each sample as simply right or wrong, but its mean over the draws
    # varies less than that. Only the draws' variance beyond this slack widens the interval.
    steadier = (found.mistakes * (1 - found.mistakes)) @ weights / counts
    from_draws = np.where(follows_formula, 0, (found.draw_variance - steadier).clip(0))
    inflation = _SHARED_TRAINING + from_draws / variance
    low, high = np.array([wilson(*pair) for pair in zip(error, counts / inflation, strict=True)]).T
    low, high = low.clip(0, error), high.clip(error, 1)
    largest = study.n_features if dimensions is None else int(sizes[-1])
    return Forecast(
        dimensions=asked,
        error=error[position],
        low=low[position],
        high=high[position],
        formula=formula[position],
        measured=found.error[position],
        uncorrected=(uncorrected_error(study, sizes) if is_linear else formula)[position],
        method="formula" if agrees else "measurement",
        reason=_reason(study, agrees, covered),
        classes_differ=bool(high.min() < 1 - study.priors.max()) or _differ_at_all(study, seed),
        class_sizes=labels.counts.astype(int),
        priors=study.priors,
        n_features=study.n_features,
        separation=Separation.of(study, largest) if is_linear else None,
        rule=study.rule,
    )


def _agree(
    formula: np.ndarray, found: Measurement, variance: np.ndarray, covered: np.ndarray
) -> bool:
    """Whether the formula matches the measurement.

    Both come from the same samples, so on Gaussian data they differ by less than either errs.
    """
    differences, spread = abs(formula - found.error)[covered], np.sqrt(variance[covered])
    beyond_draws = differences - 2 * np.sqrt(found.draw_variance[covered])
    return bool(
        len(differences)
        and (differences / spread).mean() <= _AGREEMENT
        and (beyond_draws <= spread).all()
    )


def _differ_at_all(study: ReducedStudy, seed: int) -> bool:
    """A difference that projections dilute may still show with all the features."""
    rows, mistakes = full_size_mistakes(study, seed)
    counts = np.bincount(codes := study.labels.codes[rows])
    weights = 1 / counts[codes] / np.count_nonzero(counts)
    count = effective_size(mistakes, weights, None if study.groups is None else study.groups[rows])
    rate = min(float(weights @ mistakes), 1.0)
    return wilson(rate, count / _SHARED_TRAINING)[1] < 1 - 1 / study.labels.n_classes


def _reason(study: ReducedStudy, agrees: bool, covered: np.ndarray) -> str:
    if agrees:
        rest = "" if covered.all() else ", and from that measurement at sizes beyond the formula"
        reason = f"It comes from the corrected formula, which left-out samples confirm{rest}."
    elif study.groups is not None:
        reason = "It is measured on left-out groups, as related samples would mislead the formula."
    elif not covered.any():
        reason = "It is measured on left-out samples, as the formula does not cover this model."
    else:
        reason = "It is measured on left-out samples, which disagree with the Gaussian formula."
    if not agrees and (lone := _n_lone_classes(study)):
        classes = "One class is" if lone == 1 else f"{lone} classes are"
        reason += f" {classes} too small to leave out, and counted as always wrong."
    return reason


def _n_lone_classes(study: ReducedStudy) -> int:
    """How many classes have nothing that can be held out."""
    usable = np.bincount(study.labels.codes, can_hold_out(study.labels, study.groups))
    return int(np.count_nonzero(usable == 0))
