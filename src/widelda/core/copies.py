"""Find rows that are copies of one sample, which must not vouch for each other in a test."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.core.moments import reciprocal

_SIGNATURE_COLUMNS = 1000
_PROBE_COLUMNS = 8
_SAMPLE_SIDE = 200
_NEGLIGIBLE_SHARE = 0.01  # of tall data: so few copies move an error by less than a point


def copies_and_groups(X: Blocks, groups: np.ndarray | None) -> np.ndarray | None:
    """Codes for the rows that no fold may split: a group, and the copies of a row."""
    n, copies = X.shape[0], copy_codes(X)
    if copies is None:
        return groups
    ends = (copies, n + (np.arange(n) if groups is None else groups))
    links = sparse.coo_array((np.ones(n), ends), shape=(2 * n, 2 * n))
    return np.unique(connected_components(links, directed=False)[1][copies], return_inverse=True)[1]


def copy_codes(X: Blocks) -> np.ndarray | None:
    """A code that the copies of a row share, or None if there are none that matter."""
    n, p = X.shape
    tolerated = 0 if X.is_wide else _NEGLIGIBLE_SHARE * n
    if p > 2 * _PROBE_COLUMNS and not X.is_sparse:
        probe = _signatures(X.select(evenly_spaced(p, _PROBE_COLUMNS)))[0]
        if n - len(np.unique(probe)) <= tolerated:
            return None
    _, first, codes = np.unique(row_signatures(X)[0], return_index=True, return_inverse=True)
    return codes if n - len(first) > tolerated and equal_rows_are_copies(X, first) else None


def equal_rows_are_copies(X: Blocks, distinct: np.ndarray) -> bool:
    """Whether the `distinct` rows are too varied for two independent samples to agree by chance.

    In a table of a few categories they often do, and then each counts as a sample.
    """
    n, p = len(distinct), X.shape[1]
    if p > n:
        return True
    rows = np.sort(distinct[evenly_spaced(n, _SAMPLE_SIDE)])
    sample = np.nan_to_num(X.take(rows).select(evenly_spaced(p, _SAMPLE_SIDE)).dense())
    agreement = [(np.unique(column, return_counts=True)[1] ** 2).sum() for column in sample.T]
    log_chance = p * np.log(np.divide(agreement, len(rows) ** 2)).mean()
    return bool(log_chance + 2 * np.log(n) < np.log(0.1))


def row_signatures(X: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """For each row, a hash of its values and a sort key that no feature's unit can change."""
    n, p = X.shape
    if p > 2 * _SIGNATURE_COLUMNS and not X.prefers_products:
        # Rows that differ on some of the columns differ; only a tie needs the rest.
        some = X.select(evenly_spaced(p, _SIGNATURE_COLUMNS))
        hashes, keys = _signatures(some)
        if len(np.unique(hashes)) < n:
            hashes = _signatures(X)[0]
        return hashes, keys
    return _signatures(X)


def _signatures(X: Blocks) -> tuple[np.ndarray, np.ndarray]:
    n, p = X.shape
    if X.prefers_products:
        squares = X.squared()
        hashes = X.product(np.random.default_rng(0).standard_normal(p)).view(np.uint64)
        return hashes, squares.product(reciprocal(squares.transposed_product(np.ones(n))))
    multipliers = np.random.default_rng(0).integers(2**63, size=p, dtype=np.uint64) * 2 + 1

    def extremes(block: np.ndarray) -> np.ndarray:
        return np.array([np.fmin.reduce(block), np.fmax.reduce(block)])

    def signatures(block: np.ndarray, bounds: np.ndarray, columns: slice) -> tuple:
        low, high = bounds
        unit_values = np.subtract(block, low, dtype=np.float64, order="C")
        unit_values /= np.where(high > low, high - low, 1)
        np.fmax(unit_values, 0, out=unit_values)  # a missing value counts as the lowest
        keys = np.einsum("ij,ij->i", unit_values, unit_values)
        bits = unit_values.view(np.uint64)
        bits ^= bits >> np.uint64(32)  # round numbers differ only in bits that a product pushes out
        return np.einsum("ij,j->i", bits, multipliers[columns]), keys

    if X.is_wide:
        return X.over_columns(lambda block, span: signatures(block, extremes(block), span))
    bounds = extremes(np.concatenate(X.over_rows(lambda block, _: ([extremes(block)],))[0]))
    (parts,) = X.over_rows(lambda block, _: ([signatures(block, bounds, slice(None))],))
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
