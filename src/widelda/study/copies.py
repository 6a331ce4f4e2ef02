"""Find rows that are copies of one sample, so that no fold trains on a held-out row."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from widelda.core.blocks import Blocks, evenly_spaced, with_values
from widelda.core.labels import Labels
from widelda.core.moments import reciprocal
from widelda.study.study import Study

_SIGNATURE_COLUMNS = 1000  # enough to order the rows, and cheap beside a Gram product
_PROBE_COLUMNS = 8  # continuous rows that differ at all differ in these
_SAMPLE_SIDE = 200  # rows and columns that show how many patterns the features allow
_MIXED_SHARE = 0.25  # of the repeated rows: true copies hardly ever differ in their labels
_MOST_COPIES = 10  # a row that is repeated more often is seldom one sample
_FEW_PATTERNS = 24  # the cells of a small contingency table
_NEGLIGIBLE_SHARE = 0.01  # of tall data: so few copies move an error by less than a point


def distinct_samples(study: Study) -> tuple[Study, np.ndarray]:
    """The rows that have weight, with copies merged and an `order`; and which each row became."""
    X, labels, groups = study.X, study.labels, study.groups
    n, rows = len(labels.codes), np.flatnonzero(labels.weights)
    hashes, keys = row_signatures(X if len(rows) == n else X.take(rows))
    tags = (labels.codes if groups is None else groups * labels.n_classes + labels.codes)[rows]
    leaders = first_equal(hashes + tags.astype(np.uint64))
    kept, row_of = np.unique(leaders), np.zeros(n, dtype=np.intp)
    row_of[rows] = np.searchsorted(kept, leaders)
    if len(kept) < n:
        study = study.take(rows[kept])
        X, labels = study.X, study.labels.reweighted(np.bincount(row_of, labels.weights))
    order = np.lexsort((tags[kept], hashes[kept], keys[kept].astype(np.float32)))
    are_one = X.is_wide
    if (labels.weights != 1).any():
        is_few = labels.weights.sum() < X.shape[1]
        are_one = is_few or bool(is_copied(X, labels, first_equal(hashes[kept]), order).any())
    return replace(study, labels=replace(labels, copies_are_one=are_one), order=order), row_of


def copies_and_groups(X: Blocks, labels: Labels, groups: np.ndarray | None) -> np.ndarray | None:
    """Codes for the rows that no fold may split: a group, and the copies of a row."""
    n, copies = X.shape[0], copy_codes(X, labels)
    if copies is None:
        return groups
    ends = (copies, n + (np.arange(n) if groups is None else groups))
    links = sparse.coo_array((np.ones(n), ends), shape=(2 * n, 2 * n))
    return np.unique(connected_components(links, directed=False)[1][copies], return_inverse=True)[1]


def copy_codes(X: Blocks, labels: Labels) -> np.ndarray | None:
    """A code that the copies of a row share, or None if there are none that matter."""
    n, p = X.shape
    tolerated = 0 if X.is_wide else _NEGLIGIBLE_SHARE * n
    if p > 2 * _PROBE_COLUMNS and not X.is_sparse:
        probe = _signatures(X.select(evenly_spaced(p, _PROBE_COLUMNS)))[0]
        if n - len(np.unique(probe)) <= tolerated:
            return None
    leaders = first_equal(row_signatures(X)[0])
    leaders = np.where(is_copied(X, labels, leaders, np.arange(n)), leaders, np.arange(n))
    distinct, codes = np.unique(leaders, return_inverse=True)
    return codes if n - len(distinct) > tolerated else None


def first_equal(hashes: np.ndarray) -> np.ndarray:
    """For each row, the position of the first row with its hash."""
    _, first, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    return first[kinds]


def is_copied(X: Blocks, labels: Labels, leaders: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Whether each row is one sample repeated, by equal rows or by its weight, and not by chance.

    `leaders` is as `first_equal` gives it, and `order` ranks the rows for sampling.
    """
    n, p = X.shape
    sizes = np.bincount(leaders, labels.weights, n)
    is_repeated = (sizes != 1) & (sizes > 0)
    if not is_repeated.any():
        return is_repeated
    pairs = np.unique(leaders * labels.n_classes + labels.codes)
    is_mixed = np.bincount(pairs // labels.n_classes, minlength=n) > 1
    if sizes.sum() > p:
        # Copies share their label, and independent samples that agree by chance often do not.
        is_chance = is_mixed.sum() >= _MIXED_SHARE * is_repeated.sum()
        if is_chance or _has_few_patterns(X, order[sizes[order] > 0], sizes.sum()):
            return np.zeros(n, dtype=bool)
    # A row that recurs far more than any other, such as all zeros, is simply a common one.
    is_common = (sizes > _MOST_COPIES) & (is_mixed | (sizes > 3 * np.sort(np.r_[0, sizes])[-2]))
    return (is_repeated & ~is_common)[leaders]


def _has_few_patterns(X: Blocks, distinct: np.ndarray, n_samples: float) -> bool:
    """Whether the features allow so few different rows that independent samples often agree."""
    n, p = len(distinct), X.shape[1]
    rows = np.sort(distinct[evenly_spaced(n, _SAMPLE_SIDE)])
    sample = np.nan_to_num(X.take(rows).select(evenly_spaced(p, _SAMPLE_SIDE)).dense())
    levels = [np.unique(column, return_counts=True)[1] for column in sample.T]
    entropy = -p * np.mean([np.log(counts @ counts / len(rows) ** 2) for counts in levels])
    is_categorical = max(map(len, levels)) <= max(n / 2, 2)
    is_table = is_categorical and n <= _FEW_PATTERNS and n_samples >= 5 * n
    return bool(is_table or entropy <= np.log(n) + 1)


def row_signatures(X: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """For each row, a hash of its values and a sort key that no feature's unit can change."""
    n, p = X.shape
    signatures = _signatures_about_zero if X.is_costly else _signatures
    if p > 2 * _SIGNATURE_COLUMNS:
        # Rows that differ on some of the columns differ; only a tie needs the rest.
        some = X.select(evenly_spaced(p, _SIGNATURE_COLUMNS))
        hashes, keys = signatures(some)
        if len(np.unique(hashes)) < n:
            hashes = signatures(X)[0]
        return hashes, keys
    return signatures(X)


def _multipliers(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**63, size=count, dtype=np.uint64) * 2 + 1


def _mixed_bits(values: np.ndarray) -> np.ndarray:
    """The floats' bits, with the high half mixed into the low half, in place.

    Round numbers differ only in their high bits, which the hash's multiplication would overflow.
    """
    bits = values.view(np.uint64)
    bits ^= bits >> np.uint64(32)
    return bits


def _signatures_about_zero(X: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Zeros add nothing to these, so sparse storage gives the same without a dense pass."""
    multipliers = _multipliers(X.shape[1])
    X = X.mapped_entries(lambda values, *_: np.where(np.isnan(values), 0, values) + 0.0)

    def hashed(block: np.ndarray, _: slice) -> tuple:
        values = block.astype(np.float64)
        sums = np.einsum("ij,ij->j", values, values)
        return [np.einsum("ij,j->i", _mixed_bits(values), multipliers)], sums

    squares = X.squared()
    if X.stays_sparse:
        bits = _mixed_bits(X.nonzeros.data.astype(np.float64))
        hashes = with_values(X.nonzeros, bits) @ multipliers
        sums = squares.transposed_product(np.ones(X.shape[0]))
    else:
        pieces, sums = X.over_rows(hashed)
        hashes = np.concatenate(pieces)
    return hashes, squares.product(reciprocal(sums))


def _signatures(X: Blocks) -> tuple[np.ndarray, np.ndarray]:
    multipliers = _multipliers(X.shape[1])

    def extremes(block: np.ndarray) -> np.ndarray:
        return np.array([np.fmin.reduce(block), np.fmax.reduce(block)])

    def signatures(block: np.ndarray, bounds: np.ndarray, columns: slice) -> tuple:
        low, high = bounds
        unit_values = np.subtract(block, low, dtype=np.float64, order="C")
        unit_values /= np.where(high > low, high - low, 1)
        np.fmax(unit_values, 0, out=unit_values)  # a missing value counts as the lowest
        keys = np.einsum("ij,ij->i", unit_values, unit_values)
        return np.einsum("ij,j->i", _mixed_bits(unit_values), multipliers[columns]), keys

    if X.is_wide:
        return X.over_columns(lambda block, span: signatures(block, extremes(block), span))
    bounds = extremes(np.concatenate(X.over_rows(lambda block, _: ([extremes(block)],))[0]))
    (parts,) = X.over_rows(lambda block, _: ([signatures(block, bounds, slice(None))],))
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
