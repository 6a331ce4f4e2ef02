"""From a study to its independent units: its samples, or the means of each subject's."""

import numpy as np
from scipy import sparse

from widelda.inference.association import goes_with_class
from widelda.inference.units import Units
from widelda.study.study import Study, recoded

# In logarithms. Counting noise goes with the root of the depth, so this changes it by 0.05%.
_SAME_DEPTH = 1e-3


def units_of(study: Study) -> Units:
    codes, groups, confounders = study.labels.codes, study.groups, study.confounders
    n, batches = len(codes), confounders.batches if confounders else None
    batches = np.zeros(n, dtype=int) if batches is None else batches
    spans_batches = groups is not None and bool(_varies_within(groups, batches).any())
    columns = confounders.columns(spans_batches) if confounders else np.empty((n, 0))
    if groups is None:
        return Units(codes, recoded(batches), columns, np.arange(n), None)
    # A subject with several classes is one unit for each, as its samples of a class may be copies.
    _, first, unit = np.unique(
        groups * (codes.max() + 1) + codes, return_index=True, return_inverse=True
    )
    rows = _comparable_rows(unit, codes[first])
    shares = 1 / np.bincount(unit[rows])[unit[rows]]
    averaging = sparse.csr_array((shares, (unit[rows], rows)), shape=(len(first), n))
    # A subject with several classes is a stratum of its own. The others are shuffled within their
    # batch or, if they span batches, among themselves. Negative codes keep these kinds apart.
    batches = np.where(_varies_within(groups, batches), -1, batches)
    strata = np.where(_varies_within(groups, codes), -2 - groups, batches)[first]
    return Units(codes[first], recoded(strata), averaging @ columns, unit, averaging)


def depths_go_with_class(study: Study, log_depths: np.ndarray) -> bool:
    """Whether the samples' depths, or totals, differ by class beyond batches and covariates."""
    if np.ptp(log_depths) <= _SAME_DEPTH:
        return False
    units = units_of(study)
    return goes_with_class(units, units.rows(log_depths))


def _varies_within(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each sample, whether its group holds more than one code."""
    some_code = np.zeros(groups.max() + 1, dtype=int)
    some_code[groups] = codes
    return np.bincount(groups, codes != some_code[groups])[groups] > 0


def _comparable_rows(unit: np.ndarray, unit_codes: np.ndarray) -> np.ndarray:
    """The rows to average: all or, where the units' sizes go with their class, sizes that match.

    A larger unit's mean is less noisy, and that alone would tell the classes apart.
    """
    sizes, n_units = np.bincount(unit), len(unit_codes)
    unadjusted = Units(
        unit_codes, np.zeros(n_units, dtype=int), np.empty((n_units, 0)), np.arange(n_units), None
    )
    if not np.ptp(sizes) or not goes_with_class(unadjusted, np.log(sizes)):
        return np.arange(len(unit))
    classes = [np.flatnonzero(unit_codes == code) for code in np.unique(unit_codes)]
    kept = sizes.copy()
    for members in classes:  # each keeps the least size that any class has at its rank
        ranks = (np.arange(len(members)) + 0.5) / len(members)
        matched = [np.quantile(sizes[own], ranks, method="inverted_cdf") for own in classes]
        kept[members[np.argsort(sizes[members], kind="stable")]] = np.min(matched, axis=0)
    order = np.lexsort((np.random.default_rng(0).random(len(unit)), unit))
    place = np.arange(len(unit)) - (np.cumsum(sizes) - sizes)[unit[order]]
    return order[place < kept[unit[order]]]
