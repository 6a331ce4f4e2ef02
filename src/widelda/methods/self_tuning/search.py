"""Held-out scores of every candidate rule, on one transform of the samples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.folds import Fold
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, class_moments, moments_by_fold
from widelda.core.reduction import require_room_to_decompose, training_moments
from widelda.core.spectrum import leave_one_out_scores
from widelda.core.threads import Item, Result, threaded_map
from widelda.methods.self_tuning.candidates import (
    DENSE_RIDGES,
    SCREENED_RIDGES,
    RidgePath,
    nested_paths,
    sample_gram,
    scaled_gram,
)
from widelda.methods.self_tuning.screening import dense_scalings, joint_screen, marginal_screen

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


class Search:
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
        return self._over_folds(scalings, lambda scaling, part: [self.dense_path(scaling, part)])

    def screened_scores(self, sizes: list[int]) -> np.ndarray:
        """The candidates are screens × sizes × ridges."""
        return self._over_folds(
            SCREENS, lambda screen, part: self.screened_paths(screen, part, sizes)
        )

    def refitted(
        self, sizes: list[int], amounts: np.ndarray
    ) -> Iterator[tuple[RidgePath, np.ndarray]]:
        """Fit to all samples each path that has a share, and pair it with its rows of `amounts`."""
        shape = len(SCREENS), len(sizes), len(SCREENED_RIDGES)
        screened, dense = np.split(amounts, [np.prod(shape)])
        for screen, by_size in zip(SCREENS, screened.reshape(*shape, 2), strict=True):
            if len(used := np.flatnonzero(by_size.any(axis=(1, 2)))):
                paths = self.screened_paths(screen, self.whole, [sizes[at] for at in used])
                yield from zip(paths, by_size[used], strict=True)
        for scaling, amount in enumerate(dense.reshape(-1, len(DENSE_RIDGES), 2)):
            if amount.any():
                yield self.dense_path(scaling, self.whole), amount

    def middling(self, budget: int | None) -> tuple[RidgePath, int]:
        """A path on all samples, and the place in it of a rule that is safe without tuning."""
        return self.screened_paths("marginal", self.whole, [budget or self.X.shape[1]])[0], 2

    def dense_path(self, scaling: int, part: Part) -> RidgePath:
        if part is self.whole and scaling in self._whole_dense_paths:
            return self._whole_dense_paths[scaling]
        scales, gram = self.scalings[scaling], self._grams[scaling]
        if gram is None:
            return self._nested(part, np.arange(len(scales)), scales, [len(scales)], DENSE_RIDGES)[
                0
            ]
        spectrum = sample_gram(gram, part.train, part.test_rows).spectrum()
        return RidgePath(spectrum, part.train, None, scales, DENSE_RIDGES)

    def screened_paths(self, screen: str, part: Part, sizes: list[int]) -> list[RidgePath]:
        if screen == "marginal":
            found = marginal_screen(part.moments, sizes[-1])
        else:
            found = joint_screen(
                self.X, part.moments, part.train, self.scalings[0], self._grams[0], sizes[-1]
            )
        return self._nested(part, found.order, found.scales, sizes, SCREENED_RIDGES)

    def _nested(
        self,
        part: Part,
        order: np.ndarray,
        scales: np.ndarray,
        sizes: list[int],
        ridges: np.ndarray,
    ) -> list[RidgePath]:
        return nested_paths(
            self.X, part.moments, part.train, part.test_rows, order, scales, sizes, ridges
        )

    def _left_out_scores(self, scaling: int) -> np.ndarray:
        path = self._whole_dense_paths[scaling] = self.dense_path(scaling, self.whole)
        blend = path.blend
        scores = leave_one_out_scores(path.spectrum, blend, self.labels)
        return scores * path.units(blend)[:, None, None]

    def _over_folds(
        self, families: Sequence[Item], paths: Callable[[Item, Part], list[RidgePath]]
    ) -> np.ndarray:
        parts = self._fold_parts()
        found = self._map(
            lambda task: np.concatenate([path.scores() for path in paths(*task)]),
            [(family, part) for family in families for part in parts],
        )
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
        if not self.X.is_local:  # threads overlap the waits for the cluster
            return list(threaded_map(work, items, 8))
        # Small problems spend their time in Python, which only one thread can run.
        return list(threaded_map(work, items, 1 if min(self.X.shape) < 64 else None))
