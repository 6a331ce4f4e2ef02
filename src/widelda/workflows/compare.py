"""Run several models on a plan's folds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from widelda.checks.label_copies import about_label_copies, label_copies
from widelda.checks.other_causes import about_other_causes
from widelda.estimators.flexible_lda import FlexibleLDA
from widelda.evaluation.comparison import BOTH, COVARIATES_ALONE, ComparisonResult, alone
from widelda.evaluation.cross_fitting import CrossFitting, Progress
from widelda.evaluation.model_inputs import as_table, final_step, require_classifier
from widelda.evaluation.performance import Performance
from widelda.evaluation.prevalidation import with_covariates
from widelda.io.headings import words_of
from widelda.io.name_lists import distinct
from widelda.messages import listed, quoted
from widelda.methods.peers.elastic_net import ElasticNet
from widelda.methods.peers.forest import Forest
from widelda.methods.peers.pls_da import PLSDA
from widelda.planning.making import plan_study, with_folds
from widelda.planning.plan import PlanRequest, StudyPlan

_OWN_MODELS: dict[str, Callable[..., Any]] = {
    "widelda": FlexibleLDA,
    "PLS-DA": PLSDA,
    "elastic net": ElasticNet,
    "random forest": Forest,
}


def plan_comparison(request: PlanRequest, cv: Any) -> StudyPlan:
    """The plan of `analyze`, except that it adjusts for no covariate.

    Under weights that make the classes alike in the covariates, those would predict nothing.
    """
    dataset = request.dataset
    others = {name: v for name, v in dataset.annotations.items() if name not in dataset.covariates}
    unadjusted = replace(dataset, covariates={}, annotations=others)
    options = {name: value for name, value in request.options.items() if name != "priors"}
    plan = plan_study(replace(request, dataset=unadjusted, options=options))
    return with_folds(replace(plan, request=request), cv)


def compare_plan(
    plan: StudyPlan, models: Any, n_jobs: int | None, stage: Callable[[str], None]
) -> ComparisonResult:
    estimators = _estimators(models, plan.value("normalize"), plan.value("seed"))
    assays, covariates = plan.study.assays or {}, plan.request.dataset.covariates
    of_covariates = [COVARIATES_ALONE, BOTH] if covariates else []
    _require_distinct_rows([*estimators, *map(alone, assays), *of_covariates])

    def fitting_of(model: Any, assay: str | None = None) -> CrossFitting:
        names = plan.dataset.feature_names[slice(None) if assay is None else assays[assay]]
        as_inputs = partial(as_table, names=names if plan.dataset.names_features else None)
        return CrossFitting.of(model, plan, as_inputs, assay)

    def progress_of(name: str) -> Progress:
        return lambda done, total: stage(f"{name}: fold {done} of {total}")

    first = next(iter(estimators))
    fittings = {name: fitting_of(model) for name, model in estimators.items()}
    fittings |= {alone(assay): fitting_of(estimators[first], assay) for assay in assays}
    held_out = {
        name: fitting.held_out(fitting.run(plan.splits, n_jobs, progress_of(name)))
        for name, fitting in fittings.items()
    }
    if covariates:
        values = {name: each[plan.rows] for name, each in covariates.items()}
        held_out[COVARIATES_ALONE], held_out[BOTH] = with_covariates(
            fittings[first], plan.splits, held_out[first], values, n_jobs, progress_of(BOTH)
        )
    return ComparisonResult(
        plan,
        {name: Performance(each, plan.study.classes, None) for name, each in held_out.items()},
        estimators,
        list(covariates),
        [*about_other_causes(plan), *about_label_copies(label_copies(plan))],
    )


def _estimators(models: Any, normalize: str, seed: int) -> dict[str, Any]:
    """By name. One without a name is called after its class."""
    if models is None:
        models = list(_OWN_MODELS)
    elif not isinstance(models, Mapping | list | tuple):
        models = [models]
    if not len(models):
        raise ValueError(f"models is empty. Leave it out for {listed(_OWN_MODELS)}.")
    given = models.items() if isinstance(models, Mapping) else models
    names, estimators = [], []
    for entry in given:
        name, model = entry if isinstance(entry, tuple) and len(entry) == 2 else (None, entry)
        if isinstance(model, str):
            usual = _own_name(model)
            model = _OWN_MODELS[usual](normalize=normalize, random_state=seed)
        else:
            require_classifier(model, "compare")
            usual = type(final_step(model)).__name__
        names.append(usual if name is None else str(name))
        estimators.append(model)
    return dict(zip(distinct(names)[0], estimators, strict=True))


def _own_name(given: str) -> str:
    for name in _OWN_MODELS:
        if words_of(given.lower()).replace(" ", "") == words_of(name.lower()).replace(" ", ""):
            return name
    raise ValueError(f"The models with a name are {listed(_OWN_MODELS)}, and not {quoted(given)}.")


def _require_distinct_rows(rows: list[str]) -> None:
    if len(rows) < 2:
        raise ValueError(f"There is nothing to compare {listed(rows)} with. Name another model.")
    if repeated := distinct(rows)[1]:
        raise ValueError(f"Two rows would be named {listed(repeated)}. Rename the model or assay.")
