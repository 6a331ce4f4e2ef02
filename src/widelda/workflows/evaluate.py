"""Cross-validate one classifier on a plan's folds, test the classes, and run the checks."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from widelda.checks.detection_limit import about_detection_limits
from widelda.checks.label_copies import about_label_copies, label_copies
from widelda.checks.other_causes import about_other_causes
from widelda.checks.totals import about_totals, totals_error
from widelda.core.blocks import Blocks
from widelda.evaluation.by_batch import by_batch
from widelda.evaluation.cross_fitting import CrossFitting, FoldResult, Progress
from widelda.evaluation.features import feature_table, importance_and_stability
from widelda.evaluation.learners import ArrayLearner
from widelda.evaluation.means_test import means_test
from widelda.evaluation.model_inputs import seen_by
from widelda.evaluation.model_test import ModelTest, held_out_test, refit_test
from widelda.evaluation.result import EvaluationResult
from widelda.inference.levels import LEVEL
from widelda.inference.permutation import PermutationTest, permutation_test
from widelda.planning.plan import StudyPlan
from widelda.preprocessing.choice import preprocessed
from widelda.study.study import Study


def evaluate_plan(
    model: Any,
    plan: StudyPlan,
    as_inputs: Callable[[Blocks], Any] | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> EvaluationResult:
    """`as_inputs` is as in `CrossFitting.of`."""
    study, fitting = plan.study, CrossFitting.of(model, plan, as_inputs)
    results = fitting.run(plan.splits + plan.batch_splits, n_jobs, progress)
    results, batch_results = results[: len(plan.splits)], results[len(plan.splits) :]
    held_out, linear_held_out = fitting.held_out(results), None
    if any(result.linear for result in results):
        linear_held_out = fitting.held_out([result.linear or result for result in results])

    rng = np.random.default_rng(fitting.seed)
    tested, names, permutation = _tested_as_the_model_sees_them(fitting, plan, rng)
    importance, stability = importance_and_stability(tested, results)
    of_totals, copies = totals_error(plan), label_copies(plan)
    first_repeat = results[: len(results) // held_out.times.max()]
    evaluation = EvaluationResult(
        held_out=held_out,
        classes=study.classes,
        priors=plan.prior_shares,
        plan=plan,
        linear_held_out=linear_held_out,
        features=feature_table(tested, permutation.feature_tails, names, importance, stability),
        permutation=permutation,
        model_test=None,
        totals_error=of_totals,
        label_copies=copies,
        batch=by_batch(study, fitting.held_out(batch_results) if batch_results else None),
        doubts=[
            *about_other_causes(plan),
            *about_detection_limits(plan),
            *about_label_copies(copies),
            *about_totals(plan, of_totals),
        ],
        fold_coordinates=[
            each.coordinates for each in first_repeat if each.coordinates is not None
        ],
    )
    return replace(evaluation, model_test=_model_test(evaluation, fitting, results, rng, n_jobs))


def _tested_as_the_model_sees_them(
    fitting: CrossFitting, plan: StudyPlan, rng: np.random.Generator
) -> tuple[Study, np.ndarray, PermutationTest]:
    """The values that the tests use, their names, and the test of means on them."""
    values, names = plan.assessed.X, plan.dataset.feature_names
    if isinstance(learner := fitting.learner, ArrayLearner):
        values, names = seen_by(learner.model, learner.inputs, values, names)
    if values is plan.assessed.X:
        return plan.prepared.study, names, means_test(plan, rng)
    # These are a pipeline's own features, of which the plan knows nothing.
    passed_on = replace(plan.study, X=values, below_detection=None, assays=None, value_kinds=None)
    tested = preprocessed(passed_on).study
    return tested, names, permutation_test(tested, rng)


def _model_test(
    evaluation: EvaluationResult,
    fitting: CrossFitting,
    results: list[FoldResult],
    rng: np.random.Generator,
    n_jobs: int | None,
) -> ModelTest | None:
    """Test the model itself, where it beats chance by something other than the classes' means."""
    means_differ = evaluation.permutation.p_value <= LEVEL
    is_linear = np.mean([result.is_linear for result in results]) > 0.5
    if evaluation.confounded_with or not evaluation.beats_chance or (means_differ and is_linear):
        return None
    test = held_out_test(evaluation.plan.study, evaluation.held_out, rng)
    if test.p_value <= LEVEL:
        return test
    if means_differ or evaluation.permutation.least_p_value > LEVEL:
        return None
    return refit_test(fitting, rng, n_jobs)
