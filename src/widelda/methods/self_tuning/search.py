"""Held-out scores of every candidate rule on one transform, from exact decompositions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, class_moments, moments_by_fold
from widelda.core.reduction import require_room_to_decompose, training_moments
from widelda.core.spectrum import leave_one_out_scores
from widelda.machine.threads import Item, Result, threaded_map
from widelda.methods.self_tuning.candidates import (
    DENSE_RIDGES,
    SCREENED_RIDGES,
    NestedSubsets,
    RidgePath,
    sample_gram,
    scaled_gram,
)
from widelda.methods.self_tuning.screening import (
    Screen,
    dense_scalings,
    joint_screens,
    marginal_screen,
)
from widelda.methods.self_tuning.shared_passes import held_out_copy, read_together, with_products

_DOUBLE_PRECISION_WORK = 2e9  # multiplications; below it, float64 costs no time that shows
_SUBSET_RATIO = 3  # the average fills in between the sizes, so finer steps gain nothing
_LARGEST_SUBSET = 3000  # beyond it a subset is as good as dense, and costs a Gram product a fold
SCREENS = ("marginal", "joint")


def subset_sizes(largest: float) -> list[int]:
    steps = np.arange(int(np.log(max(largest, 1)) / np.log(_SUBSET_RATIO)) + 1)
    return sorted({1, *np.round(largest / _SUBSET_RATIO**steps).clip(1).astype(int).tolist()})


@dataclass(frozen=True, eq=False)
class Part:
    """All the samples, or one fold's training rows with its held-out ones."""

    train: Labels
    test_rows: np.ndarray | None
    moments: ClassMoments

    def subsets(self, screen: Screen, sizes: list[int]) -> NestedSubsets:
        return NestedSubsets(
            self.moments, self.train, self.test_rows, screen.order, screen.scales, sizes
        )


_Task = tuple[str, Part, list[int]]  # a screen, the samples, and the sizes of the subsets
_Job = Callable[[], list[RidgePath]]


class ExactSearch:
    """Dense rules under three label-free scalings, and rules on the best features of two screens.

    Scores are candidates × held-out points × K, with the folds' points one after another.
    """

    def __init__(self, X: Blocks, labels: Labels, folds: list[Fold], leave_one_out: bool) -> None:
        require_room_to_decompose(X, labels, copies=3)
        self.X, self.labels, self.folds = X, labels, folds
        self.leave_one_out = leave_one_out and X.is_wide and labels.copies_are_one
        self.whole = Part(labels, None, class_moments(X, labels, full=not X.is_wide))
        self.scalings = dense_scalings(self.whole.moments)
        self._grams: Sequence[np.ndarray | None] = [None] * len(self.scalings)
        if X.is_wide:
            # The weakest ridges need float64, which only large input goes without.
            is_large = X.shape[0] ** 2 * X.shape[1] > _DOUBLE_PRECISION_WORK
            dtype = np.dtype(np.float32 if is_large else np.float64)
            self._grams = scaled_gram(X, self.whole.moments.centre, self.scalings, dtype)
        self._readable = X if X.is_local or X.is_wide else held_out_copy(X, folds)
        self._parts: list[Part] = []
        self._whole_dense_paths: dict[int, RidgePath] = {}

    def subset_sizes(self, budget: int | None) -> list[int]:
        varying = max(int(np.count_nonzero(self.scalings[0])), 1)
        if budget is not None:
            return subset_sizes(min(budget, varying))
        return [size for size in subset_sizes(varying / _SUBSET_RATIO) if size <= _LARGEST_SUBSET]

    def dense_scores(self) -> np.ndarray:
        """The candidates are scalings × ridges."""
        scalings = range(len(self.scalings))
        if self.leave_one_out:
            rows = np.concatenate([fold.test_rows for fold in self.folds])
            return np.concatenate(self._map(self._left_out_scores, scalings))[:, rows]
        parts = self._fold_parts()
        return self._over_folds(
            [partial(self._dense_paths, scaling, part) for scaling in scalings for part in parts]
        )

    def screened_scores(self, sizes: list[int]) -> np.ndarray:
        """The candidates are screens × sizes × ridges."""
        parts = self._fold_parts()
        return self._over_folds(
            self._screened([(screen, part, sizes) for screen in SCREENS for part in parts])
        )

    def refitted(
        self, sizes: list[int], amounts: np.ndarray
    ) -> Iterator[tuple[RidgePath, np.ndarray]]:
        """Fit to all samples each path that has a share, and pair it with its rows of `amounts`."""
        shape = len(SCREENS), len(sizes), len(SCREENED_RIDGES)
        screened, dense = np.split(amounts, [np.prod(shape)])
        tasks, own_amounts = [], []
        for screen, by_size in zip(SCREENS, screened.reshape(*shape, 2), strict=True):
            if len(used := np.flatnonzero(by_size.any(axis=(1, 2)))):
                tasks.append((screen, self.whole, [sizes[at] for at in used]))
                own_amounts += list(by_size[used])
        jobs = self._screened(tasks)
        for scaling, amount in enumerate(dense.reshape(-1, len(DENSE_RIDGES), 2)):
            if amount.any():
                jobs.append(partial(self._dense_paths, scaling, self.whole))
                own_amounts.append(amount)
        pairs = zip((path for job in jobs for path in job()), own_amounts, strict=True)
        return pairs if self.X.is_local else with_products(self.X, list(pairs))

    def middling(self, budget: int | None) -> tuple[RidgePath, int]:
        """A path on all samples, and the place in it of a rule that is safe without tuning."""
        return self._screened([("marginal", self.whole, [budget or self.X.shape[1]])])[0]()[0], 2

    def dense_path(self, scaling: int, part: Part) -> RidgePath:
        if part is self.whole and scaling in self._whole_dense_paths:
            return self._whole_dense_paths[scaling]
        scales, gram = self.scalings[scaling], self._grams[scaling]
        if gram is None:
            everything = part.subsets(Screen(scales, np.arange(len(scales))), [len(scales)])
            return everything.paths(self._readable, DENSE_RIDGES)[0]
        spectrum = sample_gram(gram, part.train, part.test_rows).spectrum()
        return RidgePath(spectrum, part.train, None, scales, DENSE_RIDGES)

    def _dense_paths(self, scaling: int, part: Part) -> list[RidgePath]:
        return [self.dense_path(scaling, part)]

    def _screened(self, tasks: list[_Task]) -> list[_Job]:
        """A job for each task. On a cluster, the tasks share their passes."""

        def alone(task: _Task) -> list[RidgePath]:
            return self._subsets([task])[0].paths(self._readable, SCREENED_RIDGES)

        if self._readable.is_local or not tasks:
            return [partial(alone, task) for task in tasks]
        subsets = self._subsets(tasks)
        pairs = zip(subsets, read_together(self.X, subsets), strict=True)
        return [partial(each.paths_from, *found, SCREENED_RIDGES) for each, found in pairs]

    def _subsets(self, tasks: list[_Task]) -> list[NestedSubsets]:
        parts = [(part.train, part.moments) for screen, part, _ in tasks if screen == "joint"]
        most = max(sizes[-1] for *_, sizes in tasks)
        joint = iter(joint_screens(self.X, parts, self.scalings[0], self._grams[0], most))
        return [
            part.subsets(
                next(joint) if screen == "joint" else marginal_screen(part.moments, most), sizes
            )
            for screen, part, sizes in tasks
        ]

    def _left_out_scores(self, scaling: int) -> np.ndarray:
        path = self._whole_dense_paths[scaling] = self.dense_path(scaling, self.whole)
        mix = path.mix
        scores = leave_one_out_scores(path.spectrum, mix, self.labels)
        return scores * path.units(mix)[:, None, None]

    def _over_folds(self, jobs: list[_Job]) -> np.ndarray:
        """`jobs` are for each family of candidates and, within it, for each fold."""
        parts = self._fold_parts()
        found = self._map(lambda job: np.concatenate([path.scores() for path in job()]), jobs)
        starts = range(0, len(found), len(parts))
        return np.concatenate(
            [np.concatenate(found[at : at + len(parts)], axis=1) for at in starts]
        )

    def _fold_parts(self) -> list[Part]:
        if not self._parts:
            X, labels, folds = self.X, self.labels, self.folds
            if X.is_wide:
                moments = moments_by_fold(X, labels, [fold.train for fold in folds])
            else:
                moments = [training_moments(X, labels, self.whole.moments, fold) for fold in folds]
            pairs = zip(folds, moments, strict=True)
            self._parts = [Part(fold.train, fold.test_rows, found) for fold, found in pairs]
        return self._parts

    def _map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        # Small problems spend their time in Python, which only one thread can run.
        return list(threaded_map(work, items, 1 if min(self.X.shape) < 64 else None))
