"""Stratified folds that depend on the samples, not on their order or how a weight is spelled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from widelda.core.blocks import Blocks
from widelda.core.copies import first_equal, is_copied, row_signatures
from widelda.core.labels import Labels

_SMALL_STUDY = 150
_ENOUGH_WHEN_WIDE = 1500
_ENOUGH_HELD_OUT = 5000  # more held-out samples than this no longer change a tuned setting


@dataclass(frozen=True, eq=False)
class Fold:
    """The labels weighted for training, and the held-out rows with their weights."""

    train: Labels
    test_rows: np.ndarray
    test_weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Samples:
    """Training data in which every row is distinct, with the folds that tune a model on it."""

    X: Blocks
    labels: Labels
    folds: list[Fold]
    groups: np.ndarray | None
    order: np.ndarray  # the rows, sorted by their values


def tuning_samples(
    X: Blocks,
    labels: Labels,
    *,
    cv: Any = None,
    groups: np.ndarray | None = None,
    repeats: int = 1,
    seed: int = 0,
) -> Samples:
    """Merge copies of a row, put the rows in an order of their own, and make folds.

    `cv` is None, a number of folds, a scikit-learn splitter, or (train, test) positions.
    None means five folds, which a small study deals `repeats` times.
    Folds that leave a class without training samples are dropped, so there may be none.
    """
    is_given = cv is not None and not isinstance(cv, int | np.integer)
    if cv is not None and not is_given and cv < 2:
        raise ValueError(f"cv={cv} is too few folds; pass at least 2, or None.")
    given = _given_weights(cv, labels, groups) if is_given else []
    samples, row_of = _distinct_rows(X, labels, groups)
    labels, groups, order = samples.labels, samples.groups, samples.order
    if is_given:
        merged = [[np.bincount(row_of, side, len(order)) for side in pair] for pair in given]
        return replace(samples, folds=_usable([_fold(labels, *pair) for pair in merged]))
    n_folds = int(cv or 5)
    kept_folds = n_folds
    if cv is None and len(order) > 2 * _ENOUGH_HELD_OUT:
        n_folds, kept_folds = max(5, len(order) // _ENOUGH_HELD_OUT), 1
    elif cv is None and samples.X.is_wide:  # each fold costs a Gram product
        kept_folds = min(n_folds, -(-n_folds * _ENOUGH_WHEN_WIDE // len(order)))
    rng = np.random.default_rng(seed)
    folds = [
        _fold(labels, labels.weights * (1 - share), labels.weights * share)
        for _ in range(repeats if cv is None and len(order) <= _SMALL_STUDY else 1)
        for share in _held_out_shares(labels, groups, order, n_folds, kept_folds, rng)
    ]
    return replace(samples, folds=_usable(folds))


def assign_folds(
    codes: np.ndarray, units: np.ndarray | None, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """A fold for each row, with the classes spread evenly and the rows of a unit together."""
    if units is None:
        shuffled = rng.permutation(len(codes))
        folds = np.empty(len(codes), dtype=np.intp)
        folds[shuffled[np.argsort(codes[shuffled], kind="stable")]] = np.arange(len(codes))
        return folds % n_folds
    table = np.zeros((units.max() + 1, codes.max() + 1))
    np.add.at(table, (units, codes), 1)
    sizes = table.sum(axis=1)
    table /= np.maximum(table.sum(axis=0), 1)
    shuffled = rng.permutation(len(table))
    loads = np.zeros((n_folds, table.shape[1]))
    totals = np.zeros(n_folds)
    folds = np.empty(len(table), dtype=np.intp)
    for unit in shuffled[np.argsort(-table[shuffled].max(axis=1), kind="stable")]:
        # The fold with least of this unit's classes; of those, the smallest.
        folds[unit] = fold = np.lexsort((totals, (loads @ table[unit]).round(12)))[0]
        loads[fold] += table[unit]
        totals[fold] += sizes[unit]
    return folds[units]


def require_whole_groups(groups: np.ndarray, train: np.ndarray, test: np.ndarray) -> None:
    if np.isin(groups[test], groups[train]).any():
        raise ValueError(
            "cv puts a sample, or samples of one group, on both sides of a fold. "
            "Pass a splitter that uses groups, such as StratifiedGroupKFold, or cv=None."
        )


def _distinct_rows(
    X: Blocks, labels: Labels, groups: np.ndarray | None
) -> tuple[Samples, np.ndarray]:
    """The rows that have weight, with copies merged, and which of them each row became."""
    n = len(labels.codes)
    rows = np.flatnonzero(labels.weights)
    hashes, keys = row_signatures(X if len(rows) == n else X.take(rows))
    tags = (labels.codes if groups is None else groups * labels.n_classes + labels.codes)[rows]
    _, first, copy_of = np.unique(
        hashes + tags.astype(np.uint64), return_index=True, return_inverse=True
    )
    kept = np.sort(first)
    row_of = np.zeros(n, dtype=np.intp)
    row_of[rows] = np.searchsorted(kept, first[copy_of])
    if len(kept) < n:
        X, groups = X.take(rows[kept]), None if groups is None else groups[rows[kept]]
        labels = labels.take(rows[kept]).reweighted(np.bincount(row_of, labels.weights))
    order = np.lexsort((tags[kept], hashes[kept], keys[kept].astype(np.float32)))
    are_one = X.is_wide
    if (labels.weights != 1).any():
        is_few = labels.weights.sum() < X.shape[1]
        are_one = is_few or bool(is_copied(X, labels, first_equal(hashes[kept]), order).any())
    return Samples(X, replace(labels, copies_are_one=are_one), [], groups, order), row_of


def _held_out_shares(
    labels: Labels,
    groups: np.ndarray | None,
    order: np.ndarray,
    n_folds: int,
    kept_folds: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Folds × rows: the share of each row's weight that each fold holds out."""
    codes, folds = labels.codes, np.arange(kept_folds)[:, None]
    shares = np.empty((kept_folds, len(order)))
    if groups is None and not labels.copies_are_one:
        # Deal the copies of each row like cards: copy j goes to fold j mod n_folds.
        order = order[rng.permutation(len(order))]
        order = order[np.argsort(codes[order], kind="stable")]
        edges = np.concatenate([[0], np.cumsum(labels.weights[order])])
        dealt = edges // n_folds + np.clip(edges % n_folds - folds, 0, 1)
        shares[:, order] = np.diff(dealt) / labels.weights[order]
    else:
        units = None if groups is None else groups[order]
        shares[:, order] = assign_folds(codes[order], units, n_folds, rng) == folds
    # A class that one fold would take whole stays in training, with the groups it belongs to.
    for share in shares:
        left = np.bincount(codes, labels.weights * (1 - share), labels.n_classes)
        needed = left[codes] < 1e-9
        share[needed if groups is None else np.isin(groups, groups[needed])] = 0
    return shares.clip(0, 1)


def _given_weights(cv: Any, labels: Labels, groups: np.ndarray | None) -> list[list[np.ndarray]]:
    """Each row's training and held-out weight in each of the user's folds."""
    n = len(labels.codes)
    pairs = []
    for pair in check_cv(cv).split(np.empty((n, 0)), labels.codes, groups):
        if groups is not None:
            require_whole_groups(groups, *pair)
        pairs.append(
            [labels.weights * np.bincount(np.arange(n)[rows], minlength=n) for rows in pair]
        )
    return pairs


def _fold(labels: Labels, train_weights: np.ndarray, test_weights: np.ndarray) -> Fold:
    rows = np.flatnonzero(test_weights)
    return Fold(labels.reweighted(train_weights), rows, test_weights[rows])


def _usable(folds: list[Fold]) -> list[Fold]:
    """Scores can be judged only where every class trains, and at least two are held out."""
    folds = [fold for fold in folds if len(fold.test_rows) and fold.train.counts.all()]
    held_out = [fold.train.codes[fold.test_rows] for fold in folds]
    return folds if folds and np.ptp(np.concatenate(held_out)) else []
