"""Stratified folds that keep groups whole: the one maker, for tuning and for reported errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from widelda.core.fold import Fold, Split
from widelda.core.labels import Labels
from widelda.study.copies import distinct_samples
from widelda.study.study import Study, recoded

_SMALL_STUDY = 150  # up to here, the luck of one assignment to folds shows in a tuned setting
# Each fold of wide data costs a Gram product, so the folds stop once enough samples are held out.
_ENOUGH_WHEN_WIDE = 1500
_ENOUGH_WHEN_COSTLY, _COSTLY_GRAM = 320, 8e9  # where that product takes so many multiplications
_ENOUGH_WHEN_ITERATIVE = 750  # that route has fewer candidates to tell apart
_NEARLY_ALL = 0.99
_MANY_CLASSES = 100  # beyond it, the held-out scores would take more memory than the data
_MOST_SCORES = 2**18  # held-out samples × classes, for one candidate
_FEWEST_SCORED = 300  # held-out samples, which are enough to calibrate a candidate
_ENOUGH_HELD_OUT = 5000  # more held-out samples than this no longer change a tuned setting


@dataclass(frozen=True)
class Folds:
    """A scheme of folds, and a scikit-learn splitter.

    A class that one fold would take whole stays in training, with the groups that it belongs to.

    Attributes
    ----------
    n_splits, repeats : int
        The samples are assigned to `n_splits` folds, `repeats` times over.
    n_used : int, optional
        Use only the first folds of each repeat.
    equal_classes : bool
        Give every fold the same class sizes to train on. Otherwise a class is rarest in training
        just when it is commonest in the test, and a useless model scores worse than chance.
    random_state : int or numpy.random.Generator
    """

    n_splits: int = 5
    repeats: int = 1
    n_used: int | None = None
    equal_classes: bool = False
    random_state: Any = 0

    def __post_init__(self) -> None:
        if self.n_splits < 2:
            raise ValueError(f"cv={self.n_splits} is too few folds; pass at least 2, or None.")

    def make(
        self, labels: Labels, groups: np.ndarray | None = None, order: np.ndarray | None = None
    ) -> list[Fold]:
        """The folds that hold anything out. `order` lists the rows in an order of their own."""
        rng, folds = np.random.default_rng(self.random_state), []
        order = np.arange(len(labels.codes)) if order is None else order
        for _ in range(self.repeats):
            held_out = self._held_out_shares(labels, groups, order, rng)
            training = 1 - held_out
            if self.equal_classes:
                _equalise(training, labels.codes, groups, rng)
            for train, test in zip(training, held_out, strict=True):
                folds.append(Fold.of(labels, labels.weights * train, labels.weights * test))
        return [fold for fold in folds if len(fold.test_rows)]

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[Split]:
        labels = Labels.unweighted(recoded(y))
        return (
            fold.split for fold in self.make(labels, None if groups is None else recoded(groups))
        )

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if y is None:
            return (self.n_used or self.n_splits) * self.repeats
        return len(list(self.split(X, y, groups)))

    def _held_out_shares(
        self, labels: Labels, groups: np.ndarray | None, order: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Folds × rows: the share of each row's weight that each fold holds out."""
        codes, n_folds = labels.codes, self.n_splits
        folds = np.arange(self.n_used or n_folds)[:, None]
        shares = np.empty((len(folds), len(order)))
        if groups is None and not labels.copies_are_one:
            # A weight counts independent samples, and sample j goes to fold j mod n_folds.
            order = order[rng.permutation(len(order))]
            order = order[np.argsort(codes[order], kind="stable")]
            edges = np.concatenate([[0], np.cumsum(labels.weights[order])])
            assigned = edges // n_folds + np.clip(edges % n_folds - folds, 0, 1)
            shares[:, order] = np.diff(assigned) / labels.weights[order]
        else:
            units = None if groups is None else groups[order]
            shares[:, order] = assign_folds(codes[order], units, n_folds, rng) == folds
        for share in shares:
            needed = np.bincount(codes, labels.weights * (1 - share))[codes] < 1e-9
            share[needed if groups is None else np.isin(groups, groups[needed])] = 0
        return shares.clip(0, 1)


def tuning_folds(
    study: Study, cv: Any = None, repeats: int = 1, seed: int = 0
) -> tuple[Study, list[Fold]]:
    """The study with copies of a row merged, and the folds that tune a model on it.

    Where there are batches or covariates, the weights of both balance the classes over them.
    `cv` is None, a number of folds, a scikit-learn splitter, or (train, test) positions. None
    means five folds, which a small study repeats. There are none if too little can be held out.
    """
    distinct, row_of = distinct_samples(study)
    labels, n = distinct.labels, distinct.X.shape[0]
    if is_splitter(cv):
        weights, folds = study.labels.weights, []
        for split in given_splits(cv, study):
            sides = (np.bincount(row_of[rows], weights[rows], n) for rows in split)
            folds.append(Fold.of(labels, *sides))
    else:
        if cv is not None:
            scheme = Folds(cv, random_state=seed)
        elif distinct.route.is_iterative:
            n_splits = max(5, n // _ENOUGH_HELD_OUT) if distinct.groups is None else 5
            scheme = Folds(n_splits, n_used=5, random_state=seed)
        elif n > 2 * _ENOUGH_HELD_OUT:
            scheme = Folds(max(5, n // _ENOUGH_HELD_OUT), n_used=1, random_state=seed)
        else:
            is_costly = n * n * distinct.X.shape[1] > _COSTLY_GRAM
            enough = _ENOUGH_WHEN_COSTLY if is_costly else _ENOUGH_WHEN_WIDE
            n_used = min(5, -(-5 * enough // n)) if distinct.X.is_wide else 5
            scheme = Folds(5, repeats if n <= _SMALL_STUDY else 1, n_used, random_state=seed)
        folds = scheme.make(labels, distinct.groups, distinct.order)
        if cv is None and distinct.route.is_iterative:
            folds = _first_that_suffice(folds, labels.codes)
        if cv is None and labels.n_classes > _MANY_CLASSES:
            folds = _with_bounded_scores(folds, distinct, seed)
    # Scores can be judged only where every class trains, and at least two are held out.
    folds = [fold for fold in folds if len(fold.test_rows) and fold.train.counts.all()]
    if distinct.confounders is not None:
        distinct, folds = _balanced(distinct, folds)
    held_out = [labels.codes[fold.test_rows] for fold in folds]
    return distinct, folds if folds and np.ptp(np.concatenate(held_out)) else []


def _first_that_suffice(folds: list[Fold], codes: np.ndarray) -> list[Fold]:
    """The fewest folds that hold out enough samples, from nearly all of the study's classes."""
    for count in range(1, len(folds)):
        rows = np.concatenate([fold.test_rows for fold in folds[:count]])
        if len(rows) >= _ENOUGH_WHEN_ITERATIVE and np.isin(codes, codes[rows]).mean() > _NEARLY_ALL:
            return folds[:count]
    return folds


def _with_bounded_scores(folds: list[Fold], study: Study, seed: int) -> list[Fold]:
    """Each held-out sample has a score for every class, so only some of them are scored."""
    room, kept = max(_MOST_SCORES // study.labels.n_classes, _FEWEST_SCORED), []
    shuffled = study.sorted_rows[np.random.default_rng(seed).permutation(study.X.shape[0])]
    places = np.argsort(shuffled)
    for fold in folds:
        at = np.sort(np.argsort(places[fold.test_rows])[:room])
        if len(at):
            kept.append(Fold(fold.train, fold.test_rows[at], fold.test_weights[at]))
        room -= len(at)
    return kept


def _balanced(study: Study, folds: list[Fold]) -> tuple[Study, list[Fold]]:
    """Under overlap weights, the class means do not differ by batch or covariate.

    The variation along those stays in the scatter, so a rule treats it as noise. Each fold is
    balanced by itself. Under the whole study's weights, its training samples would lean one way
    and its held-out samples the other, and a rule would seem worse than it is.
    """
    assert study.confounders is not None
    overlaps = study.confounders.overlaps([study.labels, *(fold.train for fold in folds)])
    whole, *trains = (overlap.balanced() for overlap in overlaps)
    balanced = []
    for fold, train in zip(folds, trains, strict=True):
        weights = np.zeros(len(whole.codes))
        weights[fold.test_rows] = fold.test_weights
        balanced.append(
            Fold.of(whole, train.weights, weights * whole.weights / study.labels.weights)
        )
    return replace(study, labels=whole), [fold for fold in balanced if len(fold.test_rows)]


def is_splitter(cv: Any) -> bool:
    """Whether `cv` fixes the folds themselves, and not at most their number."""
    return cv is not None and not isinstance(cv, int | np.integer)


def given_splits(cv: Any, study: Study) -> list[Split]:
    """The folds of a user's splitter, which must keep the groups whole."""
    codes, groups = study.labels.codes, study.groups
    rows = np.arange(len(codes))
    pairs = check_cv(cv).split(np.empty((len(codes), 0)), codes, groups)
    splits = [Split(rows[train], rows[test]) for train, test in pairs]
    units = rows if groups is None else groups
    if any(np.isin(units[test], units[train]).any() for train, test in splits):
        raise ValueError(
            "cv puts a sample, or samples of one group, on both sides of a fold. "
            "Pass a splitter that uses groups, such as StratifiedGroupKFold, or cv=None."
        )
    return splits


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


def _equalise(
    training: np.ndarray, codes: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> None:
    """Take one unit of a class out of each row of `training` that has more than the fewest."""
    units = np.arange(len(codes)) if groups is None else groups
    first = np.unique(units, return_index=True)[1]
    if (codes[first][units] != codes).any():
        return
    for code in range(codes.max() + 1):
        members = np.where(codes[first] == code, training[:, first], 0)
        for fold in np.flatnonzero(members.sum(axis=1) > members.sum(axis=1).min()):
            training[fold, units == rng.choice(np.flatnonzero(members[fold]))] = 0
