"""Make a plan: each decision once, in the order in which they depend on each other."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.io.dataset import Dataset
from widelda.messages import quoted
from widelda.planning.batches import decide_batches
from widelda.planning.confounding import inseparable_cause
from widelda.planning.controls import decide_controls
from widelda.planning.decision import Decision, Options
from widelda.planning.depth import decide_depth
from widelda.planning.folds import batch_splits, decide_folds
from widelda.planning.layout import decide_layout
from widelda.planning.model import decide_model, decide_priors, decide_route
from widelda.planning.plan import PlanRequest, StudyPlan
from widelda.planning.positive_class import decide_positive
from widelda.planning.subjects import decide_subjects, with_subject_column
from widelda.planning.thinning import thinned_values
from widelda.planning.topics import check_options
from widelda.planning.values import decide_values
from widelda.preprocessing.choice import preprocessed
from widelda.study.confounders import Confounders
from widelda.study.inputs import check_matrix, check_training, encode_groups
from widelda.study.study import Study


def plan_analysis(request: PlanRequest) -> StudyPlan:
    """The whole plan of `analyze`."""
    plan, options = with_folds(plan_study(request)), request.options
    positive = decide_positive(options.get("positive"), plan.study.classes)
    return plan.with_decisions([*positive, *decide_model(options, plan.study, positive)])


def plan_study(request: PlanRequest) -> StudyPlan:
    """What every fit to these samples depends on. It has no folds yet."""
    options = request.options
    check_options(options)
    dataset, controls = decide_controls(request.dataset, options)
    dataset, all_values, decisions = _with_columns(dataset, options)
    study = _labelled_study(dataset, all_values)
    plan = _with_subjects(request, dataset, all_values, study, [*decisions, *controls])

    study, to_thin, depth = decide_depth(plan.study, options, plan.value("normalize"))
    route, about_route = decide_route(study, options)
    study = replace(study, planned_route=route)
    thinned = thinned_values(study, to_thin, plan.value("seed"))
    if study.depth_matters:
        prepared = preprocessed(
            study.with_values(study.X if thinned is None else thinned), plan.value("normalize")
        )
    else:
        prepared = replace(plan.prepared, study=study.with_values(plan.prepared.X))
    return plan.with_decisions(
        [depth, about_route, *decide_priors(options, study)],
        study=study,
        thinned=thinned,
        thinned_assays=to_thin,
        prepared=prepared,
        confounded_with=inseparable_cause(study),
    )


def with_folds(plan: StudyPlan, cv: Any = None) -> StudyPlan:
    """The plan with the folds for its error. `cv` is the user's splitter, or an earlier result."""
    splits, decisions = decide_folds(
        plan.study, plan.request.options, cv, plan.value("seed"), plan.subjects.named
    )
    return plan.with_decisions(decisions, splits=splits, batch_splits=batch_splits(plan.study))


def plan_cohort(request: PlanRequest, model: Any) -> StudyPlan:
    """For a fitted model on new samples: their subjects and batches, and the positive class.

    Unlike a study to learn from, a cohort may hold one class, and may lack some subjects' names.
    """
    options = request.options
    check_options(options)
    dataset, all_values, decisions = _with_columns(request.dataset, options)
    if dataset.groups is not None:
        own_names = "sample " + dataset.sample_names
        groups = np.where(pd.isna(dataset.groups), own_names, dataset.groups.astype(str))
        dataset = replace(dataset, groups=groups.astype(object))
    if dataset.batches is not None:
        batches = np.where(pd.isna(dataset.batches), "(none)", dataset.batches)
        dataset = replace(dataset, batches=batches)
    rows = np.flatnonzero(dataset.is_labelled)
    classes, codes = np.unique(np.asarray(dataset.y)[rows].astype(str), return_inverse=True)
    study = Study(_labelled_values(dataset, all_values), Labels.unweighted(codes), classes)
    plan = _with_subjects(request, dataset, all_values, _described(study, dataset), decisions)
    positive = decide_positive(
        options.get("positive"), np.asarray(model.classes_), getattr(model, "positive_", None)
    )
    return plan.with_decisions(positive)


def _with_columns(dataset: Dataset, options: Options) -> tuple[Dataset, Blocks, list[Decision]]:
    """Give the dataset's other columns their roles."""
    if not dataset.is_labelled.any():
        dataset.labelled()  # raises, and says how to name the labels
    decisions = decide_layout(dataset, options)
    dataset, batches = decide_batches(dataset, options)
    dataset, groups = with_subject_column(dataset, options)
    return dataset, check_matrix(dataset.X, allow_nan=True), [*decisions, batches, *groups]


def _with_subjects(
    request: PlanRequest,
    dataset: Dataset,
    all_values: Blocks,
    study: Study,
    decisions: list[Decision],
) -> StudyPlan:
    """Settle the kind of values, and then which rows belong together, which the values show."""
    options = request.options
    normalize = Decision.or_default("normalize", options, "auto")
    seed = Decision.or_default("seed", options, 0)
    kinds, values = decide_values(study, options)
    # Depth is decided later, as its test needs the subjects. Until then it is taken not to matter.
    study = replace(study, value_kinds=kinds, depth_matters=False)
    prepared = preprocessed(study, normalize.value)
    by_column = next((each for each in decisions if each.topic == "groups"), None)
    subjects, groups = decide_subjects(study, prepared.study, by_column, seed.value)
    study = replace(study, groups=subjects.held_out_together)
    plan = StudyPlan(request, {}, dataset, all_values, study, subjects, None, prepared)
    return plan.with_decisions([*decisions, normalize, seed, values, groups])


def _labelled_values(dataset: Dataset, all_values: Blocks) -> Blocks:
    rows = np.flatnonzero(dataset.is_labelled)
    return all_values if len(rows) == all_values.shape[0] else all_values.take(rows).gathered()


def _labelled_study(dataset: Dataset, all_values: Blocks) -> Study:
    rows = np.flatnonzero(dataset.is_labelled)
    y = np.array(np.asarray(dataset.y)[rows].tolist())  # numbers stay numbers
    study = check_training(None, _labelled_values(dataset, all_values), y, allow_nan=True)
    return _described(study, dataset)


def _described(study: Study, dataset: Dataset) -> Study:
    """The study with all that the dataset knows about its samples and features."""
    rows, codes = np.flatnonzero(dataset.is_labelled), study.labels.codes
    groups, batches = (None if v is None else v[rows] for v in (dataset.groups, dataset.batches))
    encode_groups(batches, codes, "batches")  # refuses a sample without a batch
    source = "the batch"
    if dataset.batch_name is not None:
        source += f" ({quoted(dataset.batch_name)})"
    covariates = {quoted(name): values[rows] for name, values in dataset.covariates.items()}
    return replace(
        study,
        groups=encode_groups(groups, codes),
        confounders=Confounders.of(batches, covariates, source),
        below_detection=dataset.below_detection,
        assays=dataset.assay_columns,
    )
