"""Cross-validate any classifier, with everything learned inside the folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from widelda.core.blocks import row_sums
from widelda.core.fold import Split
from widelda.core.moments import class_moments
from widelda.evaluation import confounding
from widelda.evaluation.cross_fitting import CrossFitting, FoldResult, Progress, evaluation_splits
from widelda.evaluation.design import Design
from widelda.evaluation.features import feature_table, label_copies, leading
from widelda.evaluation.model_inputs import (
    as_numeric,
    final_step,
    in_form_of,
    names_of,
    require_classifier,
    seen_by,
)
from widelda.evaluation.model_test import held_out_test, refit_test
from widelda.evaluation.notes import Note
from widelda.evaluation.result import Evaluation
from widelda.inference.permutation import permutation_test
from widelda.messages import at_command_line, listed, option
from widelda.preprocessing.choice import preprocessed
from widelda.preprocessing.counts import FEWEST_PARTS
from widelda.preprocessing.value_sample import value_sample
from widelda.study.alignment import aligned
from widelda.study.confounders import Confounders
from widelda.study.inputs import (
    check_covariates,
    check_priors,
    check_training,
    encode_groups,
    first_draw,
    is_none,
    seed_of,
)
from widelda.study.study import Study


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    batches: Any = None,
    covariates: Any = None,
    priors: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    feature_names: Sequence[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Estimate a classifier's error on new samples, and test whether the classes differ at all.

    Parameters
    ----------
    model : scikit-learn classifier or pipeline
        It is cloned and fitted afresh in every fold.
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        An array with more axes, such as epochs × channels × times, goes to the model as it is.
    y : array of shape (n_samples,)
        Each sample's class. Here and below, a Series joins a frame by its index.
    groups : array of shape (n_samples,) or "none", default=None
        Each sample's subject. No fold splits a subject, the model's own folds included. None looks
        for repeated samples by their likeness, and "none" does not.
    batches : array of shape (n_samples,), default=None
        Each sample's batch. The error and the tests are adjusted for it, as is the fit of
        `WideLDA` and a tuned `PenalizedLDA`, and each batch is also held out in turn.
    covariates : frame, dict or array of shape (n_samples, n_covariates), default=None
        Numbers or categories, such as age and sex, to adjust for in the same way.
    priors : "equal", array of shape (n_classes,) or dict by class, default=None
        The classes' shares among the new samples that `error` is for. By default, those in `y`.
    cv : int, splitter, list of (train, test) or an earlier result, default=None
        By default up to ten stratified folds, repeated below 100 samples. Where your folds differ
        in their mix of classes, their training sets are trimmed to the same mix. An earlier
        result, or its `splits`, gives exactly its folds.
    n_jobs : int, default=None
        Processes that share the folds. It changes the time, never the result.
    random_state : int, default=0
    feature_names : sequence of str, default=None
        By default a frame's column names, or x0, x1, ...
    progress : callable, default=None
        Called with the number of folds done, and their total.

    Returns
    -------
    Evaluation

    See Also
    --------
    analyze : Evaluates widelda's own classifier, fits it, and writes a report.

    References
    ----------
    Li and Li (2019). Propensity score weighting for causal inference with multiple treatments.
    Annals of Applied Statistics 13.

    Examples
    --------
    >>> from widelda import WideLDA, datasets
    >>> result = evaluate(WideLDA(), *datasets.make_needle(60, 200, random_state=0), cv=3)
    >>> result.verdict, result.features["feature"].iloc[0]
    ('predictive', 'x199')
    """
    require_classifier(model, "evaluate")
    if isinstance(X, dict) and not sparse.issparse(X):
        raise ValueError("evaluate takes one matrix. For several assays, use analyze or compare.")
    if (is_stack := getattr(X, "ndim", 2) > 2) and hasattr(model, "fit_study"):
        raise ValueError(
            f"X has the shape {X.shape}, and {type(model).__name__} needs samples × features. "
            "Pass X.reshape(len(X), -1), or a pipeline whose first steps make features."
        )
    index = X.index if isinstance(X, pd.DataFrame) else None
    finds_groups = not is_none(groups)
    groups = aligned(groups, index, "groups") if finds_groups else None
    numeric = as_numeric(X, feature_names)
    study = check_training(None, numeric, aligned(y, index, "y"), groups=groups, allow_nan=True)
    batches = None if is_none(batches) else aligned(batches, index, "batches")
    encode_groups(batches, study.labels.codes, "batches")
    confounders = Confounders.of(
        None if batches is None else np.ravel(batches),
        check_covariates(covariates, index, study.X.shape[0]),
    )
    names = names_of(numeric, feature_names if numeric is X or is_stack else None, study.X.shape[1])
    # Indicators for text are no counts, whatever stands beside them; nor are epochs or images.
    normalize = getattr(final_step(model), "normalize", "auto") if numeric is X else "none"
    normalize, seed = normalize if isinstance(normalize, str) else "auto", seed_of(random_state)
    design = Design.of(replace(study, confounders=confounders), normalize, finds_groups, seed)
    inputs = X if hasattr(X, "columns") or is_stack else study.X.data
    return evaluate_design(
        model,
        design,
        names,
        inputs,
        priors=priors,
        cv=cv,
        n_jobs=n_jobs,
        seed=seed,
        progress=progress,
    )


def evaluate_design(
    model: Any,
    design: Design,
    names: np.ndarray,
    inputs: Any = None,
    *,
    priors: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Evaluation:
    """`evaluate`, once the design is settled. `inputs` is X for a model that is not widelda's."""
    study, tested = design.study, design.prepared.study
    shares = None if priors is None else check_priors(priors, study.classes, study.labels.counts)
    seed = first_draw(seed)
    splits = evaluation_splits(study, cv, seed, design.given_groups)
    by_batch = confounding.batch_splits(study)
    fitting = cross_fitting(model, design, inputs, seed)
    results = fitting.run(splits + by_batch, n_jobs, progress)
    results, batch_results = results[: len(splits)], results[len(splits) :]
    held_out = fitting.held_out(results)

    raw = design.thinned or study.X
    seen, seen_names = seen_by(model, fitting.inputs, raw, names)
    if seen is not raw:
        tested = preprocessed(replace(study, X=seen, below_detection=None, assays=None)).study
    rng = np.random.default_rng(seed)
    permutation = design.test_of_means(rng) if seen is raw else permutation_test(tested, rng)
    importance, stability = _importance_and_stability(tested, results)
    totals_error = _totals_error(study, splits)
    copies = names[label_copies(study.X, study.labels)].tolist()
    evaluation = Evaluation(
        held_out=held_out,
        linear_held_out=fitting.held_out([result.linear or result for result in results])
        if any(result.linear for result in results)
        else None,
        classes=study.classes,
        priors=shares,
        n_groups=None if design.given_groups is None else int(design.given_groups.max()) + 1,
        n_copies=design.n_copies,
        features=feature_table(
            tested, permutation.feature_tails, seen_names, importance, stability
        ),
        permutation=permutation,
        model_test=None,
        confounded_with=confounding.inseparable_cause(study),
        totals_error=totals_error,
        label_copies=copies,
        batch=confounding.batch_check(study, fitting.held_out(batch_results) if by_batch else None),
        notes=[*design.notes, *_cautions(design, totals_error, copies)],
        splits=splits,
        fold_coordinates=[
            result.coordinates
            for result in results[: len(splits) // held_out.times.max()]
            if result.coordinates is not None
        ],
    )
    means_differ = permutation.p_value <= 0.05
    is_linear = np.mean([result.is_linear for result in results]) > 0.5
    if evaluation.confounded_with or not evaluation.beats_chance or (means_differ and is_linear):
        return evaluation
    test = held_out_test(study, held_out, rng)
    if test.p_value > 0.05 and (means_differ or permutation.least_p_value > 0.05):
        return evaluation
    return replace(
        evaluation, model_test=refit_test(fitting, rng, n_jobs) if test.p_value > 0.05 else test
    )


def cross_fitting(model: Any, design: Design, inputs: Any, seed: int) -> CrossFitting:
    """A model that normalises for depth learns from all the reads, as its final fit will."""
    study, thinned = design.study, design.thinned
    if thinned is None or (hasattr(model, "fit_study") and hasattr(model, "normalize")):
        return CrossFitting(model, study, inputs, seed, thinned)
    inputs = None if hasattr(model, "fit_study") else in_form_of(inputs, thinned)
    return CrossFitting(model, study.with_values(thinned), inputs, seed)


def _totals_error(study: Study, splits: list[Split]) -> float | None:
    """That of the assay whose totals predict the label best."""
    errors = [
        confounding.totals_error(row_sums(part.X), study, splits)
        for part in study.by_assay().values()
        if part.X.shape[1] >= FEWEST_PARTS and not (value_sample(part) < 0).any()
    ]
    return min((error for error in errors if error is not None), default=None)


def about_label_copies(copies: list[str]) -> list[Note]:
    how = " with --drop" * at_command_line.get()
    text = f"Feature {listed(copies, 3)} copies the label: it has one value in each class."
    advice = f"Unless it is a real measurement, leave it out{how}."
    return [Note(text, is_caution=True, advice=advice)] if copies else []


def _cautions(design: Design, totals_error: float | None, copies: list[str]) -> list[Note]:
    notes = about_label_copies(copies)
    if totals_error is not None:
        is_removed = design.study.depth_matters or design.prepared.is_normalised
        advice = (
            f"If they are biology, use {option('normalize', 'none')}."
            if is_removed
            else f"If totals reflect only depth or loading, use {option('normalize', 'total')}."
        )
        text = f"Sample totals alone predict the label (balanced error {totals_error:.0%})."
        text += " They were taken for depth or loading, and earn no finding." * is_removed
        notes.append(Note(text, is_caution=True, advice=advice))
    return notes


def _importance_and_stability(
    study: Study, results: list[FoldResult]
) -> tuple[np.ndarray, np.ndarray]:
    """The folds' mean importances, from their F statistics where the model has none."""
    importance, stability = np.zeros((2, study.X.shape[1]))
    for result in results:
        values = result.importances
        if values is None or len(values) != len(importance):
            train = study.take(result.split.train)
            values = class_moments(train.X, train.labels).f_statistics
        importance += values / (values.sum() or 1)
        stability[leading(values)] += 1
    return importance / len(results), stability / len(results)
