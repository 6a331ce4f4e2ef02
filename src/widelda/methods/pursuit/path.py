"""The best view along a grid of penalties, with what each view does to samples it has not seen."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from widelda.core.blocks import Blocks, as_blocks
from widelda.core.fold import Fold, Split
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, class_moments, reciprocal
from widelda.core.views import held_out_view
from widelda.machine.memory import require_memory
from widelda.messages import at_command_line
from widelda.methods.pursuit.frames import without_spin
from widelda.methods.pursuit.index_functions import determinant_index, scatters
from widelda.methods.pursuit.optimum import PdaIndex, filled_frames, separating_axes
from widelda.methods.pursuit.span import Decomposition, Span
from widelda.study.copies import copies_and_groups
from widelda.study.folds import tuning_folds
from widelda.study.study import Study

# From this many samples and features there are three folds, not five: each costs a large
# decomposition, and two thirds of the samples are enough to train on.
_LARGE_STUDY = 500
_ENOUGH_TO_ALIGN = 1000  # training samples: plenty to fit a map of a few axes


@dataclass(frozen=True, eq=False)
class PenaltyPath:
    """The best view at each λ. No array grows with the number of features.

    Attributes
    ----------
    shrinkages : array of shape (n_views,)
    index : array of shape (n_views,)
        The maximum of the PDA index, on the training samples.
    separation : array of shape (n_views,)
        The LDA index of the held-out samples on the separating axes: 0 where the classes mix
        or swap places, and 1 where each is a point. NaN if nothing could be held out.
    coordinates : array of shape (n_views, n_samples, n_components)
        The samples in the view of all samples. Each view is turned to follow the one before.
    held_out : array of shape (n_views, n_samples, n_components)
        Each sample in the view of the fold that left it out, on the axes of `coordinates`.
        NaN for a sample that no fold could spare, such as the only one of its class.
    """

    shrinkages: np.ndarray
    index: np.ndarray
    separation: np.ndarray
    coordinates: np.ndarray
    held_out: np.ndarray

    @property
    def best(self) -> int:
        """The position of the greatest held-out separation; of equals, the strongest penalty."""
        if np.isnan(self.separation).all():
            return int(np.argmin(np.abs(self.shrinkages - 0.5)))
        tied = self.separation >= self.separation.max() - 1e-9
        return int(np.argmax(np.where(tied, self.shrinkages, -1)))


def view_folds(study: Study, seed: int) -> list[Fold]:
    """Folds that hold out every row once, keeping groups and copies together."""
    n_folds = 3 if min(study.X.shape) >= _LARGE_STUDY else 5
    distinct, folds = tuning_folds(study, n_folds, seed=seed)
    if distinct.X.shape == study.X.shape:
        return folds
    # Copies were merged, but each needs its own place in the view: assign row numbers instead.
    numbers = as_blocks(np.arange(study.X.shape[0])[:, None])
    units = copies_and_groups(study.X, study.labels, study.groups)
    return tuning_folds(replace(study, X=numbers, groups=units), n_folds, seed=seed)[1]


def shrinkage_range(span: Span, index: PdaIndex, count: int = 50) -> np.ndarray:
    """0, and then the values of λ over which the ridge passes through the spectrum."""
    squares = span.squares[: span.rank] / index.ridge_size(span.labels)
    if not span.rank:
        squares = np.ones(1)
    odds = np.geomspace(max(squares[-1], 1e-4 * squares.mean()) / 30, 30 * squares[0], count - 1)
    return np.concatenate([[0.0], odds / (1 + odds)])


def ranked_features(moments: ClassMoments) -> np.ndarray:
    """The features, best first, by the share of their variance that lies between the classes."""
    within_share = moments.within_squares * reciprocal(moments.total_squares)
    # Rounded, so that a copy of a feature in other units does not change places by chance.
    return np.argsort(np.where(moments.total_squares > 0, within_share.round(12), 2), kind="stable")


def penalty_path(
    data: Decomposition,
    index: PdaIndex,
    folds: list[Fold],
    shrinkages: np.ndarray | None = None,
    fold_spans: Iterable[Span] | None = None,
    fill: bool = True,
) -> PenaltyPath:
    """Read every λ off one decomposition a fold. Without `fill`, keep to the separating axes."""
    span, n = data.span, data.X.shape[0]
    grid = shrinkage_range(span, index) if shrinkages is None else shrinkages
    require_memory(
        48 * len(grid) * n * data.n_axes,
        f"A path of {len(grid):,} views of {n:,} samples",
        "Use fewer samples" + ("." if at_command_line.get() else ", or pass fewer shrinkages."),
    )
    frames, values = separating_axes(span, index, grid, data.n_axes)
    n_separating = max(frames.shape[2], 1)
    n_axes = data.n_axes if fill else n_separating
    coordinates = span.views(without_spin(filled_frames(span, frames, n_axes), n_separating))

    def fold_view(fold: Fold, trained: Span) -> tuple[Split, np.ndarray, np.ndarray]:
        frames = filled_frames(trained, separating_axes(trained, index, grid, n_axes)[0], n_axes)
        train, test = fold.split
        if len(train) > _ENOUGH_TO_ALIGN:
            train = np.sort(np.random.default_rng(0).choice(train, _ENOUGH_TO_ALIGN, replace=False))
        return Split(train, test), trained.views(frames, train), trained.views(frames, test)

    views = map(fold_view, folds, fold_spans or data.fold_spans(folds))
    held_out = held_out_view(coordinates, views, n_separating)
    leading = np.s_[..., :n_separating]
    separation = held_out_separation(held_out[leading], coordinates[leading], data.labels)
    return PenaltyPath(grid, values, separation, coordinates, held_out)


def selective_paths(
    X: Blocks,
    labels: Labels,
    index: PdaIndex,
    n_axes: int,
    folds: list[Fold],
    counts: list[int],
    shrinkages: np.ndarray | None = None,
    fill: bool = True,
) -> Iterator[tuple[np.ndarray, Decomposition, PenaltyPath]]:
    """For each count: that many best features, and their path. Every fold ranks for itself."""
    trainings = [labels, *(fold.train for fold in folds)]
    orders = [
        ranked_features(class_moments(X, train, dtype=np.float64))[: max(counts)]
        for train in trainings
    ]
    for count in counts:
        whole, *parts = (
            Decomposition.of(X.select(np.sort(order[:count])), train, index.penalty, n_axes)
            for order, train in zip(orders, trainings, strict=True)
        )
        found = penalty_path(whole, index, folds, shrinkages, (p.span for p in parts), fill)
        yield np.sort(orders[0][:count]), whole, found


def held_out_separation(held_out: np.ndarray, training: np.ndarray, labels: Labels) -> np.ndarray:
    """The LDA index of held-out views (… × n × q), or 0 where the classes have swapped places."""
    known = ~np.isnan(held_out.reshape(-1, *held_out.shape[-2:])[0, :, 0])
    if not known.any():
        return np.full(held_out.shape[:-2], np.nan)
    labels = labels.take(np.flatnonzero(known))
    if not known.all():
        held_out, training = held_out[..., known, :], training[..., known, :]
    expected = labels.averaging @ training
    expected -= (labels.shares @ expected)[..., None, :]
    agreement = ((labels.averaging @ held_out) * expected).sum(axis=-1) @ labels.counts
    return determinant_index(*scatters(held_out, labels)) * (agreement > 0)
