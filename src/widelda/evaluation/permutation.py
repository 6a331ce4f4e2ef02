"""A quick permutation test of whether the classes' means differ.

Shuffling the labels leaves the total scatter as it is, so one label-free decomposition serves
every shuffle. A dense statistic (how well a ridge fit to the other samples agrees with each
label) and a sparse one (the largest F statistic) are combined by their smaller rank.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.core.moments import reciprocal
from widelda.evaluation.null_tail import checked_p_values, tail_counts
from widelda.evaluation.units import Units

N_SHUFFLES = 999
_RIDGES = np.array([0.03, 1.0, 30.0])  # times the mean eigenvalue
_SHUFFLES_FOR_FEATURES = 200
_BATCH_VALUES = 2**22
_FEWEST_FOR_SPREAD, _MOST_FOR_SPREAD = 40, 2000


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """`dense` and `sparse` hold each statistic for the true labels first, then for each shuffle.

    `dense` is in standard deviations of the shuffles, and `sparse` is the largest F statistic.
    `least_p_value` is the share of shuffles that give the true classes again.
    `feature_p_values` are F tests on the same values, checked against the shuffles; None where
    only a part of a large study was tested.
    """

    p_value: float
    dense: np.ndarray
    sparse: np.ndarray
    least_p_value: float
    feature_p_values: np.ndarray | None


def permutation_test(
    X: Blocks, codes: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> PermutationTest:
    """Test that the labels are exchangeable. X must have been prepared without them."""
    rows = _affordable_rows(X.shape, rng)
    if rows is not None:
        X, codes, groups = X.take(rows), codes[rows], None if groups is None else groups[rows]
    units = Units.of(np.unique(codes, return_inverse=True)[1], groups)
    shuffles = _shuffles(units, rng)
    counts = np.bincount(units.codes)
    n_classes, is_wide = len(counts), X.shape[1] > len(units.codes)
    members = _memberships(shuffles, counts)
    precisions = _precisions(X, units)
    # Shuffles that resemble the true labels still see a real effect, so they are no null for it.
    truth = np.eye(n_classes, dtype=np.float32)[units.codes] / np.sqrt(counts, dtype=np.float32)
    likeness = _between_squares(members, truth, n_classes).sum(axis=1).round(4)
    unlike = np.argsort(likeness, kind="stable")[:_SHUFFLES_FOR_FEATURES]

    def summarise(block: np.ndarray, _: slice) -> tuple:
        values = _standardised(units.rows(block - block[0]), units, precisions)
        explained = _between_squares(members, values, n_classes)
        kept = values @ values.T if is_wide else [values]
        return kept, [explained.max(axis=1)], [explained[0].copy()], tail_counts(explained[unlike])

    found, largest, by_feature, tail = X.over_columns(summarise, rounds=True)
    if is_wide:
        eigenvalues, basis = np.linalg.eigh(found)
        coordinates = basis * np.sqrt(eigenvalues.clip(0))
    else:
        values = np.hstack(found)
        eigenvalues, basis = np.linalg.eigh((values.T @ values).astype(np.float64))
        coordinates = values @ basis
    explained = np.minimum(np.max(largest, axis=0).astype(np.float64), 1 - 1e-7)
    between_df, within_df = units.degrees_of_freedom
    largest_f = within_df / between_df * explained / (1 - explained)
    dense = _ridge_agreement(coordinates, eigenvalues.clip(0), members, shuffles, counts)

    # Rounding first makes ties ties, whatever order the sums were taken in.
    ranks = [rankdata(-statistic.round(4), method="max") for statistic in (dense, explained)]
    smaller = np.minimum(*ranks)
    return PermutationTest(
        float(np.mean(smaller <= smaller[0])),
        dense,
        largest_f,
        float(np.mean(likeness >= likeness[0] - 1e-3)),
        checked_p_values(np.concatenate(by_feature), tail, between_df, within_df)
        if rows is None
        else None,
    )


def _affordable_rows(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray | None:
    """Large studies are tested on a random part, which keeps the test exact."""
    n, p = shape
    most = int(np.clip(2**23 // p, 2000, 10_000))
    if n <= most:
        return None
    return np.sort(rng.choice(n, most, replace=False))


def _shuffles(units: Units, rng: np.random.Generator) -> np.ndarray:
    """The true labels and then each shuffle of them, as rows."""
    shuffles = np.tile(units.codes.astype(np.int32), (N_SHUFFLES + 1, 1))
    for stratum in np.unique(units.strata):
        members = np.flatnonzero(units.strata == stratum)
        shuffles[1:, members] = rng.permuted(shuffles[1:, members], axis=1)
    return shuffles


def _memberships(shuffles: np.ndarray, counts: np.ndarray) -> Any:
    """(shuffles · K) × n: row (s, k) sums class k of shuffle s, over the root of its size."""
    n_shuffles, n = shuffles.shape
    rows = shuffles + len(counts) * np.arange(n_shuffles, dtype=np.int32)[:, None]
    entries = (1 / np.sqrt(counts)).astype(np.float32)[shuffles.T].ravel()
    matrix = sparse.csc_array(
        (entries, rows.T.ravel(), np.arange(n + 1) * n_shuffles), (n_shuffles * len(counts), n)
    )
    return matrix.toarray() if len(counts) <= 12 and len(counts) * n <= 25_000 else matrix.tocsr()


def _precisions(X: Blocks, units: Units) -> np.ndarray | None:
    """1 / each unit's variance across the features, where those are enough to tell it.

    Units are put on one scale, or a class that only varies more would seem to have another mean.
    """
    if X.shape[1] < _FEWEST_FOR_SPREAD:
        return None
    sample = X.select(evenly_spaced(X.shape[1], _MOST_FOR_SPREAD)).dense()
    values = _standardised(units.rows(sample - sample[0]), units, None)
    variances = np.einsum("ij,ij->i", values, values, dtype=np.float64)
    return 1 / np.maximum(variances, variances.mean() / 10 or 1.0)


def _standardised(values: np.ndarray, units: Units, precisions: np.ndarray | None) -> np.ndarray:
    """Columns of unit length, centred within each stratum, from rows scaled to equal precision."""
    if precisions is not None:
        values = units.centred(values, precisions)
        values *= np.sqrt(precisions)[:, None]
    centred = units.centred(values)
    centred *= np.sqrt(reciprocal(np.einsum("ij,ij->j", centred, centred)))
    return centred.astype(np.float32)


def _between_squares(members: Any, values: np.ndarray, n_classes: int) -> np.ndarray:
    """Shuffles × columns: the between-class sum of squares of centred columns."""
    step = max(32, _BATCH_VALUES // members.shape[0])
    parts = []
    for start in range(0, values.shape[1], step):
        sums = (members @ values[:, start : start + step]).reshape(N_SHUFFLES + 1, n_classes, -1)
        parts.append(np.einsum("skj,skj->sj", sums, sums))
    return np.hstack(parts)


def _ridge_agreement(
    coordinates: np.ndarray,
    eigenvalues: np.ndarray,
    members: Any,
    shuffles: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Σ_k y_k'(H − diag H)y_k / n_k for the ridge hat matrix H at which it stands out most."""
    if not eigenvalues.any():
        return np.zeros(len(shuffles))
    gains = 1 / (eigenvalues[:, None] + _RIDGES * eigenvalues.mean())
    fit = _between_squares(members, coordinates.astype(np.float32), len(counts)) @ gains
    leverages = (coordinates**2 @ gains).astype(np.float32)
    fit -= (1 / counts).astype(np.float32)[shuffles] @ leverages
    spread = np.maximum(fit.std(axis=0), 1e-5 * abs(leverages).mean())
    return ((fit - fit.mean(axis=0)) / spread).max(axis=1)
