"""Keep sequencing depth from earning a finding or a lower error.

Where counts can be recovered, they are thinned until the classes have the same depths. Where they
cannot, each sample's detection limit stands for its depth, as a covariate.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from widelda.core.blocks import Blocks, as_blocks, evenly_spaced, row_sums, side_by_side
from widelda.inference.study_units import depths_go_with_class
from widelda.messages import quoted
from widelda.preprocessing.counts import FEWEST_PARTS, has_ceiling
from widelda.preprocessing.read_counts import ReadCounts
from widelda.preprocessing.sequencing import kind_of, steps_to_amounts
from widelda.preprocessing.step import Preprocessing
from widelda.preprocessing.unlog import Unlog
from widelda.study.confounders import Confounders
from widelda.study.study import Study

DETECTION_LIMIT = "the detection limit (a sign of sequencing depth)"

_SUSPICIOUS = 0.1  # a p-value: a needless adjustment costs a little power, a missed one the level
_OFTEN_UNDETECTED = 0.2  # of the samples: such a feature's lowest values are single reads
_LOW = 0.1  # the quantile that finds single reads, and that stray tiny values cannot move
_MOST_VALUES = 2**22  # of the matrix; the limits are then steady to a few percent


def without_depth(study: Study, seed: int) -> tuple[Study, Blocks | None]:
    """The study with any covariate that depth calls for, and any thinned values to test it on."""
    if study.assays is None:
        return _without_own_depth(study, seed, DETECTION_LIMIT)
    parts, values, is_thinned = study.by_assay(), [], False
    places = np.argsort(np.concatenate(list(study.assays.values())))
    for number, (name, part) in enumerate(parts.items()):
        part = replace(part, confounders=study.confounders, depth_matters=study.depth_matters)
        term = f"{DETECTION_LIMIT} of {quoted(name)}"
        part, thinned = _without_own_depth(part, seed + number, term)
        study = replace(study, confounders=part.confounders, depth_matters=part.depth_matters)
        values.append(thinned or part.X)
        is_thinned |= thinned is not None
    if not is_thinned:
        return study, None
    joined = side_by_side(values).select(places)
    return study, replace(joined.gathered(), may_have_gaps=study.X.may_have_gaps)


def _without_own_depth(study: Study, seed: int, term: str) -> tuple[Study, Blocks | None]:
    """For one assay. `term` is what its detection limit is called as a covariate."""
    kind = kind_of(study)
    if kind.has_counts:
        steps = steps_to_amounts(kind)
        counts = steps.apply(study.X)
        depths = row_sums(counts)
        if not depths_go_with_class(study, np.log1p(depths)):
            return study, None
        kept = _matched(depths, study) / depths.clip(1)
        thinned = _in_form_of(study.X, steps, _thinned(counts, kept, seed), depths)
        return replace(study, depth_matters=True), thinned
    limits = _detection_limits(study.X)
    if limits is None or not depths_go_with_class(study, limits):
        return study, None
    extra = Confounders.of(None, {term: limits})
    assert extra is not None
    given = study.confounders or extra
    confounders = replace(given, terms=given.terms | extra.terms)
    return replace(study, confounders=confounders, depth_matters=True), None


def _matched(depths: np.ndarray, study: Study) -> np.ndarray:
    """For each sample, the least depth that any class has at its rank within its own class."""
    labels = study.labels
    if study.confounders is not None:
        labels = study.confounders.overlap(labels).balanced()
    ranks, curves = np.empty(len(depths)), []
    for code in range(labels.n_classes):
        rows = np.flatnonzero(labels.codes == code)
        rows = rows[np.argsort(depths[rows], kind="stable")]
        weights = labels.weights[rows] + 1e-9
        ranks[rows] = (np.cumsum(weights) - weights / 2) / weights.sum()
        curves.append((ranks[rows], depths[rows]))
    matched = depths
    for curve in curves:
        matched = np.minimum(matched, np.interp(ranks, *curve))
    return matched


def _thinned(counts: Blocks, kept: np.ndarray, seed: int) -> Blocks:
    """Keep each read with its sample's chance. Fractions of reads are first rounded at random."""

    def thin(block: sparse.csr_array, rows: slice) -> tuple:
        rng, values = np.random.default_rng([seed, rows.start]), block.copy()
        at = values.data > 0
        whole = np.floor(values.data[at] + rng.random(at.sum())).astype(np.int64)
        values.data[at] = rng.binomial(whole, kept[rows].repeat(np.diff(values.indptr))[at])
        values.eliminate_zeros()
        return ([values.toarray() if is_dense else values],)

    is_dense = counts.is_local and not counts.is_sparse
    (parts,) = counts.over_sparse_rows(thin)
    thinned = as_blocks(np.vstack(parts) if is_dense else sparse.vstack(parts, format="csr"))
    return replace(thinned, may_have_gaps=counts.may_have_gaps)


def _in_form_of(X: Blocks, steps: Preprocessing, counts: Blocks, depths: np.ndarray) -> Blocks:
    """The thinned counts as X would hold them, had it been sequenced to their depths."""
    if not steps.steps:
        return counts
    unlog = steps.find(Unlog)
    one_read = ReadCounts().one_read(X if unlog is None else unlog.apply(X))
    # The slope is −1 for counts per million, and 0 for logarithms of plain counts.
    line = np.polynomial.Polynomial.fit(np.log(depths.clip(1)), np.log(one_read), 1)
    scales = np.exp(line(np.log(row_sums(counts).clip(1))))
    zeros = np.zeros_like(scales)
    if unlog is not None:
        zeros = unlog.base ** unlog.zeros(X)
        if unlog.zero is None:
            zeros = np.median(zeros / one_read) * scales

    def rescaled(block: np.ndarray, rows: Any, _: Any) -> np.ndarray:
        values = block * scales[rows] + zeros[rows]
        values = values if unlog is None else np.log(values) / np.log(unlog.base)
        return values.astype(block.dtype)

    return counts.mapped_entries(rescaled, keeps_zeros=bool((zeros == (unlog is not None)).all()))


def _detection_limits(X: Blocks) -> np.ndarray | None:
    """The logarithm of one read in each sample; None unless many features often go undetected.

    One read is a sample's factor times a feature's, such as a gene's length in TPM. Each is a low
    quantile of the values over the other.
    """
    n, p = X.shape
    if p < FEWEST_PARTS:
        return None
    values = X.select(evenly_spaced(p, max(_MOST_VALUES // n, 10 * FEWEST_PARTS))).dense()
    zero = np.fmin.reduce(values, axis=None)
    undetected = (values == zero).mean(axis=0)
    faint = values[:, (undetected >= _OFTEN_UNDETECTED) & (undetected < 1 - 2 / n)]
    if faint.shape[1] < FEWEST_PARTS or _is_bounded(faint - zero):
        return None
    logs = np.log(np.where(faint > zero, faint - zero, np.nan), dtype=np.float64)
    limits = _low_quantile(logs)
    for _ in range(3):
        limits = _low_quantile(logs - _low_quantile((logs - limits[:, None]).T))
    return np.where(np.isnan(limits), np.nanmedian(limits), limits)  # it had none of them


def _is_bounded(amounts: np.ndarray) -> bool:
    """Like pixels or genotypes, whose zeros are not a matter of detection."""
    return has_ceiling(Blocks(amounts), amounts) or len(np.unique(amounts)) < FEWEST_PARTS


def _low_quantile(values: np.ndarray) -> np.ndarray:
    """Of the values that are present in each row."""
    places = (_LOW * (~np.isnan(values)).sum(axis=1)).astype(int)
    return np.sort(values, axis=1)[np.arange(len(values)), places]
