"""A pursuit view of a data set, with the held-out points that say whether to believe it."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from widelda.core.blocks import Blocks
from widelda.core.missing import mean_filled
from widelda.estimators.inputs import check_training
from widelda.estimators.projection_pursuit import ProjectionPursuit
from widelda.methods.pursuit.frames import align_view
from widelda.methods.pursuit.path import held_out_separation, view_folds


@dataclass(frozen=True, eq=False)
class ProjectedSamples:
    """Every sample's coordinates, and where labels chose the view, its held-out ones.

    `held_out` is NaN for a sample without a label, or one that no fold could spare.
    The index chose the first `n_chosen_axes`, and the separations are LDA indices on those.
    """

    view: ProjectionPursuit
    coordinates: np.ndarray
    n_chosen_axes: int
    held_out: np.ndarray | None = None
    training_separation: float | None = None
    held_out_separation: float | None = None


def project_unlabelled(view: ProjectionPursuit, X: Blocks, has_missing: bool) -> ProjectedSamples:
    """Fit a view that needs no labels to all samples."""
    values = mean_filled(X) if has_missing else X
    return ProjectedSamples(view, view.fit(values).transform(values), view.n_components)


def project_labelled(
    view: ProjectionPursuit,
    X: Blocks,
    has_missing: bool,
    rows: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
) -> ProjectedSamples:
    """Fit the view to the labelled `rows`, and again, tuning and filling included, in five folds.

    `y` and `groups` are those of `rows`.
    """

    def filled(train: np.ndarray | slice) -> Blocks:
        return mean_filled(X, rows[train]) if has_missing else X

    def fitted(model: ProjectionPursuit, values: Blocks, train: np.ndarray | slice) -> np.ndarray:
        model.fit(values.take(rows[train]), y[train], None if groups is None else groups[train])
        return model.transform(values).astype(np.float64)

    values = filled(slice(None))
    training = check_training(None, values.take(rows), y, groups=groups)
    coordinates = fitted(view, values, slice(None))
    n_axes = view.n_components_
    n_separating = n_axes if view.index == "lr" else min(n_axes, len(training.classes) - 1)
    held_out = np.full_like(coordinates, np.nan)
    for fold in view_folds(training.X, training.labels, training.groups, seed=0):
        train, test = np.flatnonzero(fold.train.weights), rows[fold.test_rows]
        if len(train) <= n_axes:
            continue
        refit = fitted(clone(view), filled(train), train)
        for part in filter(len, np.split(np.arange(n_axes), [n_separating])):
            own, full = refit[:, part], coordinates[:, part]
            held_out[np.ix_(test, part)] = align_view(
                own[test], own[rows[train]], full[rows[train]]
            )
    seen, unseen = coordinates[rows, :n_separating], held_out[rows, :n_separating]
    separations = (
        float(held_out_separation(each, seen, training.labels)) for each in (seen, unseen)
    )
    return ProjectedSamples(view, coordinates, n_separating, held_out, *separations)
