"""Rows and columns that sum up the others, or count what was left over."""

import re
from collections.abc import Sequence

import numpy as np

from widelda.io.names import words_of
from widelda.io.sides import DROPPED, Side

SUMMARY = "a summary of the others"
UNASSIGNED = "reads that belong to no gene"

_TOTAL = re.compile(r"(grand )?totals?|sum")
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|(mean|average|median)( sd| sem?)?|sd|stdev")
# These could name a sample or a feature, so they count only beside one of the above.
_STATISTIC = re.compile(
    rf"{_SUMMARY.pattern}|cv|rsd|sem?|std( ?dev)?|standard (deviation|error)|var(iance)?"
    r"|min(imum)?|max(imum)?|range|iqr|n|count"
)
_HTSEQ = ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
_STAR = ("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous")
_UNASSIGNED = frozenset(
    [*_STAR, *(start + name for start in ("", "__", "X__") for name in _HTSEQ)]  # R adds the X
)
_PROBES = 10


def unassigned_reads(names: Sequence[str], known: frozenset[str]) -> list[int]:
    """Where the counters of htseq-count and STAR are, but for those that a model knows."""
    found = _UNASSIGNED.intersection(names) - known
    return [at for at, name in enumerate(names) if name in found] if found else []


def closing_summaries(
    side: Side, others: np.ndarray, known: frozenset[str] = frozenset(), by_name: bool = True
) -> list[int]:
    """Totals and statistics that close a table.

    Without `by_name`, a mean must prove to be one: a column of that name may be a feature.
    """
    items = np.flatnonzero(side.kept)
    end = len(items)
    while end > 2 and side.names[items[end - 1]] not in known:
        if not _STATISTIC.fullmatch(words_of(side.names[items[end - 1]])):
            break
        end -= 1
    if end and side.names[items[end - 1]] not in known and _sums_up(side, items[:end], others):
        return items[end - 1 :].tolist()
    run = items[end:].tolist()
    sure = _SUMMARY if by_name else _TOTAL
    if any(sure.fullmatch(words_of(side.names[item])) for item in run):
        return run
    return run if run and _sums_up(side, items[: end + 1], others, or_mean=True) else []


def _sums_up(side: Side, items: np.ndarray, others: np.ndarray, or_mean: bool = False) -> bool:
    """Whether the last item is the sum of those before it, judged in a few places."""
    if len(items) < 4:
        return False
    across = np.flatnonzero(others)
    across = across[:: max(1, len(across) // 1000)]
    last = side.values(items[-1], across)
    nonzero = np.flatnonzero(np.abs(last) > 0)
    if len(nonzero) < 3:
        return False
    # Zeros add up to zero anywhere, so half of the probes avoid them.
    at = np.union1d(_spread(nonzero), _spread(np.flatnonzero(last == 0)))
    dropped = [item for item, why in side.aside.items() if why == DROPPED and item < items[-1]]
    sums = np.empty((2 + or_mean, len(at)))
    with np.errstate(over="ignore", invalid="ignore"):
        for probe, other in enumerate(across[at]):
            values = side.values(items[:-1], other)
            total = np.nansum(values)
            with_dropped = total + np.nansum(side.values(np.array(dropped, dtype=int), other))
            mean = total / max(np.count_nonzero(~np.isnan(values)), 1)
            sums[:, probe] = [total, with_dropped, mean][: len(sums)]
            agrees = np.isclose(sums[:, : probe + 1], last[at[: probe + 1]], rtol=1e-3, atol=0)
            # A numeric label or identifier among the probes need not add up.
            if (~agrees).sum(axis=1).min() > len(at) // 8:
                return False
    return True


def _spread(positions: np.ndarray) -> np.ndarray:
    count = min(len(positions), _PROBES)
    return positions[np.linspace(0, len(positions) - 1, count).astype(int)]
