"""A pursuit view of a data set, with the held-out points that say whether to believe it."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from widelda.core.blocks import Blocks
from widelda.core.views import held_out_view
from widelda.estimators.projection_pursuit import ProjectionPursuit
from widelda.io.dataset import Dataset
from widelda.methods.pursuit.path import held_out_separation, view_folds
from widelda.methods.pursuit.search import LABELLED_INDICES
from widelda.preprocessing.choice import preprocessed
from widelda.study.inputs import check_matrix
from widelda.study.study import Study
from widelda.workflows.study import Setting


@dataclass(frozen=True, eq=False)
class ProjectedSamples:
    """Every sample's coordinates, and where labels chose the view, its held-out ones.

    `held_out` is NaN for a sample without a label, or one that no fold could spare.
    The index chose the first `n_chosen_axes`, and the separations are LDA indices on those.
    """

    view: ProjectionPursuit
    preprocessing: str
    coordinates: np.ndarray
    n_chosen_axes: int
    held_out: np.ndarray | None = None
    training_separation: float | None = None
    held_out_separation: float | None = None


def project_dataset(
    view: ProjectionPursuit, dataset: Dataset, groups: str | None = None
) -> ProjectedSamples:
    """Fit the view and, where labels choose it, fit it again in five folds, preprocessing too."""
    if view.index not in LABELLED_INDICES:
        X = check_matrix(dataset.X, allow_nan=True)
        coordinates, preprocessing = _fitted(view, Study.unlabelled(X), X)
        return ProjectedSamples(view, preprocessing, coordinates, view.n_components)
    setting = Setting.of(dataset, groups)
    study, everything, rows = setting.design.study, setting.everything, setting.rows
    coordinates, preprocessing = _fitted(view, study, everything)
    n_axes, folds = view.n_components_, []
    n_separating = n_axes if view.index == "lr" else min(n_axes, len(study.classes) - 1)
    for fold in view_folds(study, seed=0):
        if len((split := fold.split).train) > n_axes:
            own = _fitted(clone(view), study.take(split.train), study.X)[0]
            folds.append((split, own[split.train], own[split.test]))
    held_out = np.full_like(coordinates, np.nan)
    held_out[rows] = held_out_view(coordinates[rows], folds, n_separating)
    seen, unseen = coordinates[rows, :n_separating], held_out[rows, :n_separating]
    separations = (float(held_out_separation(each, seen, study.labels)) for each in (seen, unseen))
    return ProjectedSamples(view, preprocessing, coordinates, n_separating, held_out, *separations)


def _fitted(view: ProjectionPursuit, study: Study, X: Blocks) -> tuple[np.ndarray, str]:
    """The coordinates of X in the view of the study, and the preprocessing in words."""
    prepared = preprocessed(study)
    view.fit(prepared.X, study.y, study.groups)
    return view.transform(prepared.apply(X)).astype(np.float64), prepared.steps.describe()
