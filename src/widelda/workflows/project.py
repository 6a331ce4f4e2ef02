"""A pursuit view of a data set, with the held-out points that say whether to believe it."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from widelda.core.blocks import Blocks
from widelda.core.views import held_out_view
from widelda.estimators.projection_pursuit import ProjectionPursuit
from widelda.methods.pursuit.path import held_out_separation, view_folds
from widelda.planning.plan import PlanRequest, StudyPlan
from widelda.planning.values import decide_values
from widelda.preprocessing.choice import preprocessed
from widelda.study.inputs import check_matrix
from widelda.study.study import Study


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

    @property
    def top_features(self) -> np.ndarray:
        """The positions of the ten with the largest loadings on the axes that the index chose."""
        sizes = np.linalg.norm(self.view.components_[: self.n_chosen_axes], axis=0)
        return np.argsort(-sizes, kind="stable")[: min(10, np.count_nonzero(sizes))]


def project_unlabelled(view: ProjectionPursuit, request: PlanRequest) -> ProjectedSamples:
    """For an index that needs no labels. Only the kind of values is then left to decide."""
    X = check_matrix(request.dataset.X, allow_nan=True)
    study = replace(Study.unlabelled(X), assays=request.dataset.assay_columns)
    study = replace(study, value_kinds=decide_values(study, request.options)[0])
    coordinates, preprocessing = _fitted(view, study, X)
    return ProjectedSamples(view, preprocessing, coordinates, view.n_components)


def project_plan(view: ProjectionPursuit, plan: StudyPlan) -> ProjectedSamples:
    """Fit the view, and fit it again in five folds, preprocessing too."""
    study, everything, rows = plan.study, plan.all_values, plan.rows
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
