"""Recognise sequencing data: counts, counts scaled to a total, shares, and their logarithms."""

from collections.abc import Collection

import numpy as np

from widelda.core.blocks import Blocks, evenly_spaced, row_sums
from widelda.preprocessing.counts import FEWEST_PARTS, are_counts
from widelda.preprocessing.read_counts import TOLERANCE, ReadCounts, lattice, lowest_levels
from widelda.preprocessing.step import Preprocessing
from widelda.preprocessing.unlog import Unlog
from widelda.study.study import Study
from widelda.study.value_kind import COUNTS, KINDS, LOG_BASES, OTHER, ValueKind

_USUAL_TOTALS = np.array([1, 1e2, 1e4, 1e6])
_TOTAL_TOLERANCE = 0.02  # for rounding, and for a few rare features that were left out
LARGEST_LOGARITHM = 40  # 2^40 reads would be a thousand sequencing runs
_N_ROWS, _N_COLUMNS = 12, 5000  # enough to vote on the form, in a millisecond or two
_MAJORITY = 2 / 3  # of the samples: an odd one may show neither the total nor the lattice
_LARGEST_PSEUDOCOUNT = 5.5  # reads; people add from a half to five
# Reads. A fine enough step fits any values, so a sample's second lowest value must be below this.
_SECOND_LEVEL = 3.5
_LEAST_TIES = 1.5  # features that share each low value: in counts, many have one read or two
# Times the last digit that was saved. A finer step comes from rounding, and not from counting.
_COARSER_THAN_ROUNDING = 2.5


def kind_of(study: Study) -> ValueKind:
    """What the plan says one assay's values are or, without a plan, what they look like."""
    if study.value_kinds is not None:
        return study.value_kinds[""]
    return recognise(study) or OTHER


def steps_to_amounts(kind: ValueKind) -> Preprocessing:
    """The steps that lead from sequencing data back to its counts, or else to its shares."""
    steps = Preprocessing()
    if kind.is_sequenced and kind.log_base is not None:
        steps = steps.then(Unlog(kind.log_base, kind.log_zero))
    if kind.has_counts and kind != COUNTS:
        steps = steps.then(ReadCounts())
    return steps


def recognise(study: Study, among: Collection[str] = KINDS) -> ValueKind | None:
    """The kind of sequencing data, `among` those named; None for any other data.

    It looks at a few samples, and not at their labels.
    """
    n, p = study.X.shape
    if p < FEWEST_PARTS:
        return None
    rows = study.X.take(study.sorted_rows[evenly_spaced(n, _N_ROWS)])
    sample = rows.select(evenly_spaced(p, _N_COLUMNS)).dense(np.float64)
    least = np.fmin.reduce(sample, axis=1)
    zero = float(np.fmin.reduce(least))
    # Each form is a logarithm that may have been taken, and None stands for no logarithm.
    forms: list[Unlog | None] = [None] if zero >= 0 and "shares" in among else []
    if np.fmax.reduce(abs(sample), axis=None) < LARGEST_LOGARITHM:
        log_zero = zero if np.count_nonzero(least == zero) > 1 else None
        forms += [Unlog(base, log_zero) for name, base in LOG_BASES.items() if name in among]
    has_ties = np.count_nonzero(sample == least[:, None]) > 2 * len(sample)
    shares = [f for f in forms if (f is None or has_ties) and _has_usual_total(f, rows)][:1]
    for form in _by_fit_to_a_lattice(shares or forms, bool(shares), sample, least)[:1]:
        kind = _kind(form, has_counts=True)
        if are_counts(study.with_values(steps_to_amounts(kind).apply(study.X))):
            return kind
    if "counts" in among and shares in ([], [None]) and are_counts(study):
        return COUNTS
    return _kind(shares[0], has_counts=False) if shares else None


def _kind(form: Unlog | None, has_counts: bool) -> ValueKind:
    if form is None:
        return ValueKind("shares", True, has_counts)
    name = next(name for name, base in LOG_BASES.items() if base == form.base)
    return ValueKind(name, True, has_counts, form.zero)


def _has_usual_total(form: Unlog | None, rows: Blocks) -> bool:
    totals = row_sums(rows if form is None else form.apply(rows))
    is_near = abs(totals[:, None] / _USUAL_TOTALS - 1) < _TOTAL_TOLERANCE
    return bool(is_near.mean(axis=0).max() >= _MAJORITY)


def _by_fit_to_a_lattice(
    forms: list[Unlog | None], has_total: bool, sample: np.ndarray, least: np.ndarray
) -> list[Unlog | None]:
    """The forms under which the samples' lowest values are whole numbers of reads, best first."""
    if not forms:
        return []
    levels, holders = lowest_levels(sample, least[:, None])
    spacings = np.fmin.reduce(np.diff(levels, axis=1, prepend=least[:, None]), axis=1)
    is_used = ~np.isnan(spacings)
    if is_used.sum() < 2 or holders.sum() < _LEAST_TIES * np.isfinite(levels).sum():
        return []
    values = np.c_[least, levels][is_used]
    last_digit = np.diff(np.unique(values[np.isfinite(values)])).min()
    is_coarse = np.median(spacings[is_used]) >= _COARSER_THAN_ROUNDING * last_digit
    plain_miss = np.quantile(lattice(values[:, 1:] - values[:, :1])[1], _MAJORITY)

    def miss(form: Unlog | None) -> float:
        amounts = values if form is None else form.apply(Blocks(values)).dense()
        lowest = lowest_levels(amounts, 0.0)[0]
        steps, misses = lattice(lowest)
        worst = float(np.quantile(misses, _MAJORITY))
        if form is None or has_total:
            return worst if is_coarse or (form is not None and worst < plain_miss) else np.inf
        # Logarithms of whole intensities, cut off at a floor, lie on a lattice too.
        is_pseudocount = np.median(form.base ** values[:, 0] / steps) < _LARGEST_PSEUDOCOUNT
        starts_low = np.mean(lowest[:, 1] < _SECOND_LEVEL * steps) >= _MAJORITY
        is_rescaled = form.zero is not None and is_coarse and starts_low
        is_exact = worst < min(plain_miss, TOLERANCE / 4)
        return worst if is_exact and (is_pseudocount or is_rescaled) else np.inf

    misses = [miss(form) for form in forms]
    return [forms[at] for at in np.argsort(misses) if misses[at] < TOLERANCE]
