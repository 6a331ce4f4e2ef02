"""Recognise sequencing data: counts, counts scaled to a total, shares, and their logarithms."""

from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks, evenly_spaced, row_sums
from widelda.core.study import Study
from widelda.preprocessing.counts import FEWEST_PARTS, are_counts
from widelda.preprocessing.read_counts import TOLERANCE, ReadCounts, lattice, lowest_levels
from widelda.preprocessing.step import Preprocessing
from widelda.preprocessing.unlog import Unlog

_BASES = 2.0, np.e, 10.0
_USUAL_TOTALS = np.array([1, 1e2, 1e4, 1e6])
_TOTAL_TOLERANCE = 0.02  # for rounding, and for a few rare features that were left out
_LARGEST_LOGARITHM = 40  # 2^40 reads would be a thousand sequencing runs
_N_ROWS, _N_COLUMNS = 12, 5000  # enough to vote on the form, in a millisecond or two
_MAJORITY = 2 / 3  # of the samples: an odd one may show neither the total nor the lattice
_LARGEST_PSEUDOCOUNT = 5.5  # reads; people add from a half to five
_SECOND_LEVEL = 3.5  # reads; a lattice that starts anywhere fits a fine enough step
_LEAST_TIES = 1.5  # features a level: many features have one read, or two
_COARSER_THAN_ROUNDING = 2.5  # or the lattice is only the last digit that was saved


@dataclass(frozen=True, eq=False)
class Sequencing:
    """The `steps` that lead back to amounts, and whether those are counts or only shares."""

    steps: Preprocessing
    has_counts: bool


def recognise(study: Study) -> Sequencing | None:
    """None for any other kind of data. It looks at a few samples, and not at their labels."""
    n, p = study.X.shape
    if p < FEWEST_PARTS:
        return None
    rows = study.X.take(study.sorted_rows[evenly_spaced(n, _N_ROWS)])
    sample = rows.select(evenly_spaced(p, _N_COLUMNS)).dense(np.float64)
    least = np.fmin.reduce(sample, axis=1)
    zero = float(np.fmin.reduce(least))
    forms: list[Unlog | None] = [None] if zero >= 0 else []
    if np.fmax.reduce(abs(sample), axis=None) < _LARGEST_LOGARITHM:
        is_shared = np.count_nonzero(least == zero) > 1
        forms += [Unlog(base, zero if is_shared else None) for base in _BASES]
    has_ties = np.count_nonzero(sample == least[:, None]) > 2 * len(sample)
    shares = [f for f in forms if (f is None or has_ties) and _has_usual_total(f, rows)][:1]
    for form in _by_fit_to_a_lattice(shares or forms, bool(shares), sample, least)[:1]:
        steps = Preprocessing().then(form).then(ReadCounts())
        if are_counts(study.with_values(steps.apply(study.X))):
            return Sequencing(steps, True)
    if shares in ([], [None]) and are_counts(study):
        return Sequencing(Preprocessing(), True)
    return Sequencing(Preprocessing().then(shares[0]), False) if shares else None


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
    gaps = np.fmin.reduce(np.diff(levels, axis=1, prepend=least[:, None]), axis=1)
    is_used = ~np.isnan(gaps)
    if is_used.sum() < 2 or holders.sum() < _LEAST_TIES * np.isfinite(levels).sum():
        return []
    values = np.c_[least, levels][is_used]
    last_digit = np.diff(np.unique(values[np.isfinite(values)])).min()
    is_coarse = np.median(gaps[is_used]) >= _COARSER_THAN_ROUNDING * last_digit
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
