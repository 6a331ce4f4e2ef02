"""Rows and columns that sum up the others, or count what was left over."""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from widelda.io.exports.catalogue import UNASSIGNED_READS
from widelda.io.headings import words_of
from widelda.io.layout.set_aside import DROPPED, Side, edges

SUMMARY = "a summary of the others"
UNASSIGNED = "reads that belong to no gene"

_TOTAL = re.compile(r"(grand )?totals?|sum")
_MEAN = re.compile(r"(mean|average|median)( sd| sem?)?")
_SPREAD = re.compile(r"sd|stdev|std( ?dev)?|standard deviation")
# A statistic that `_CHECKS` cannot verify, such as CV, is set aside only beside one that it can.
_STATISTIC = re.compile(
    rf"{_TOTAL.pattern}|{_MEAN.pattern}|{_SPREAD.pattern}|cv|rsd|sem?|standard error|var(iance)?"
    r"|min(imum)?|max(imum)?|range|iqr|n|count"
)
_CHECKS: list[tuple[re.Pattern[str], Callable[..., Any]]] = [
    (_TOTAL, np.nansum),
    (_MEAN, np.nanmean),
    (_MEAN, np.nanmedian),
    (_SPREAD, np.nanstd),
    (_SPREAD, partial(np.nanstd, ddof=1)),
]
_PROBES = 10  # a sum that holds in this many places is no accident
_MOST_STATISTICS = 12  # about as many as `_STATISTIC` has kinds
_ROUNDING = 0.02  # the relative error of a statistic that was rounded to two digits


def unassigned_reads(names: Sequence[str], known: frozenset[str]) -> list[int]:
    """Where the counters of htseq-count and STAR are, but for those that a model knows."""
    found = UNASSIGNED_READS.intersection(names) - known
    return [at for at, name in enumerate(names) if name in found] if found else []


def find_summaries(
    side: Side, others: np.ndarray, known: frozenset[str] = frozenset(), are_samples: bool = False
) -> list[int]:
    """The items that are totals or statistics of the others, by their name and their values."""
    items, across = np.flatnonzero(side.kept), np.flatnonzero(others)
    across = across[:: max(1, len(across) // 1000)]

    def words(at: int) -> str:
        return "" if side.names[items[at]] in known else words_of(side.names[items[at]])

    end = len(items)
    while end > max(2, len(items) - _MOST_STATISTICS) and _STATISTIC.fullmatch(words(end - 1)):
        end -= 1
    if end and side.names[items[end - 1]] not in known and _sums_up(side, items[:end], across):
        end -= 1
    elif end < len(items):
        values = side.values(items[:, None], _spread(across, 2 * _PROBES))
        end = _first_statistic(values, list(map(words, range(end, len(items)))), are_samples)
    totals = [
        int(items[at])
        for at in edges(end, _MOST_STATISTICS)
        if _TOTAL.fullmatch(words(at))
        and any(
            _sums_up(side, np.append(parts, items[at]), across)
            for parts in (items[:at], items[at + 1 : end])
        )
    ]
    return totals + items[end:].tolist()


def _first_statistic(values: np.ndarray, names: list[str], are_samples: bool) -> int:
    """Where the statistics begin among the last rows of `values`, which bear these names."""
    end = len(values) - len(names)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all may be missing
        misfits = np.array(
            [
                _misfit(values[: end + at], values[end + at :], names[at:])
                for at in range(len(names))
            ]
        )
    if misfits.min() <= _ROUNDING:
        return end + int(np.argmax(misfits <= 2 * misfits.min() + 1e-12))
    # A mean or a total may date from before the table was filtered, and so no longer fit. Then the
    # name is enough for a mean among samples, and a total need only be the largest.
    if are_samples and any(_MEAN.fullmatch(name) for name in names):
        return end
    for at, name in enumerate(names, end):
        if _TOTAL.fullmatch(name) and (values[:at] > values[at]).any(axis=0).mean() <= 1 / 8:
            return at
    return len(values)


def _misfit(parts: np.ndarray, claims: np.ndarray, names: list[str]) -> float:
    """The median relative error of the claim that best fits the statistic it is named for."""
    best = np.inf
    for claim, name in zip(claims, names, strict=True):
        for pattern, statistic in _CHECKS:
            if pattern.fullmatch(name):
                exact = statistic(parts, axis=0)
                errors = np.abs(claim - exact) / np.maximum(np.abs(claim), np.abs(exact))
                best = np.fmin(best, np.nanmedian(errors))
    return float(best)


def _sums_up(side: Side, items: np.ndarray, across: np.ndarray) -> bool:
    """Whether the last item is the sum of those before it, judged in a few places."""
    if len(items) < 4:
        return False
    last = side.values(items[-1], across)
    nonzero = np.flatnonzero(np.abs(last) > 0)
    # A total of zero is the sum of any zeros and proves little, so half of the probes avoid it.
    at = np.union1d(_spread(nonzero), _spread(np.flatnonzero(last == 0)))
    dropped = [item for item, why in side.aside.items() if why == DROPPED and item < items[-1]]
    n_wrong, n_telling = np.zeros(2), 0
    with np.errstate(over="ignore", invalid="ignore"):
        for other, claim in zip(across[at], last[at], strict=True):
            values = side.values(items[:-1], other)
            total = np.nansum(values)
            with_dropped = total + np.nansum(side.values(np.array(dropped, dtype=int), other))
            n_wrong += ~np.isclose([total, with_dropped], claim, rtol=1e-3, atol=0)
            # A few probes may fail, since one may have hit a numeric label or identifier.
            if n_wrong.min() > len(at) // 8:
                return False
            # A mere copy of one item also equals the sum, if the others are near zero. So a probe
            # is evidence only where no single item equals the total.
            n_telling += bool(claim) and not np.isclose(values, claim, rtol=1e-3, atol=0).any()
    return n_telling >= 3


def _spread(positions: np.ndarray, most: int = _PROBES) -> np.ndarray:
    count = min(len(positions), most)
    return positions[np.linspace(0, len(positions) - 1, count).astype(int)]
