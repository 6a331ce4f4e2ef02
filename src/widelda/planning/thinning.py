"""Drop reads at random until every class has the same sequencing depths."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from widelda.core.blocks import Blocks, as_blocks, row_sums, side_by_side
from widelda.preprocessing.read_counts import ReadCounts
from widelda.preprocessing.sequencing import kind_of, steps_to_amounts
from widelda.preprocessing.step import Preprocessing
from widelda.preprocessing.unlog import Unlog
from widelda.study.study import Study


def thinned_values(study: Study, assays: list[str], seed: int) -> Blocks | None:
    """The study's values with these assays thinned; None if there are none to thin."""
    if not assays:
        return None
    values = [
        _at_equal_depths(part, seed + number) if name in assays else part.X
        for number, (name, part) in enumerate(study.by_assay().items())
    ]
    if study.assays is None:
        return values[0]
    places = np.argsort(np.concatenate(list(study.assays.values())))
    joined = side_by_side(values).select(places)
    return replace(joined.gathered(), may_have_gaps=study.X.may_have_gaps)


def _at_equal_depths(study: Study, seed: int) -> Blocks:
    steps = steps_to_amounts(kind_of(study))
    counts = steps.apply(study.X)
    depths = row_sums(counts)
    kept = _matched(depths, study) / depths.clip(1)
    return _in_form_of(study.X, steps, _thinned(counts, kept, seed), depths)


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
