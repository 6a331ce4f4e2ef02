"""Cross-validate any classifier, with everything learned inside the folds."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, get_tags

from widelda.core.blocks import Blocks, row_sums
from widelda.core.copies import copies_and_groups
from widelda.core.folds import is_splitter
from widelda.core.moments import class_moments
from widelda.core.study import Study
from widelda.core.validation import check_training, encode_groups, seed_of
from widelda.evaluation import confounding
from widelda.evaluation.cross_fitting import CrossFitting, FoldResult, Progress, evaluation_splits
from widelda.evaluation.features import feature_table, label_copies, leading
from widelda.evaluation.permutation import PermutationTest, permutation_test
from widelda.evaluation.result import Evaluation
from widelda.evaluation.thinning import deep_enough, may_follow_depth, rarefied
from widelda.evaluation.units import Units
from widelda.preprocessing.choice import Choice, choose_preprocessing
from widelda.preprocessing.counts import FEWEST_PARTS
from widelda.preprocessing.value_sample import value_sample


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    batches: Any = None,
    feature_names: Sequence[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Estimate a classifier's error on new samples, and test whether the classes differ at all.

    Parameters
    ----------
    model : scikit-learn classifier or pipeline
        It is cloned and fitted afresh in every fold.
    X, y : samples × features, and each sample's class
    groups : array, optional
        The subject of each sample. No fold splits a subject, the model's own folds included.
    cv : int, splitter or list of (train, test), optional
        By default up to ten stratified folds, repeated below 100 samples.
    n_jobs : int, optional
        Processes that share the folds. It changes the time, never the result.
    batches : array, optional
        Each sample's batch, for a check of confounding and the leave-one-batch-out error.
    feature_names : sequence of str, optional
        By default a frame's column names, or x0, x1, ...
    progress : callable, optional
        Called with the number of folds done, and their total.

    Examples
    --------
    >>> from widelda import WideLDA, datasets
    >>> result = evaluate(WideLDA(), *datasets.make_needle(60, 200, random_state=0), cv=3)
    >>> result.verdict, result.features["feature"].iloc[0]
    ('predictive', 'x199')
    """
    if not hasattr(model, "__sklearn_tags__") or not is_classifier(model):
        raise ValueError(f"evaluate needs a scikit-learn classifier, not {model!r}.")
    if get_tags(model).input_tags.pairwise:
        raise ValueError("evaluate needs features, not a precomputed kernel or distances.")
    numeric = _numeric(X, feature_names)
    study = check_training(None, numeric, y, groups=groups, allow_nan=True)
    study = replace(study, batches=encode_groups(batches, study.labels.codes, "batches"))
    names = _feature_names(numeric, feature_names if numeric is X else None, study.X.shape[1])
    inputs = X if hasattr(X, "columns") else study.X.data
    return evaluate_study(model, study, names, inputs, cv, n_jobs, seed_of(random_state), progress)


def evaluate_study(
    model: Any,
    study: Study,
    names: np.ndarray,
    inputs: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Evaluation:
    """`evaluate`, for a study that has been validated already."""
    labels, codes, groups = study.labels, study.labels.codes, study.groups
    if not is_splitter(cv):
        study = replace(study, groups=copies_and_groups(study.X, labels, groups))
    seed = int(check_random_state(seed).randint(2**31 - 1))
    splits, by_batch = evaluation_splits(study, cv, seed), confounding.batch_splits(study)
    final_step = model[-1] if isinstance(model, Pipeline) else model
    choice = choose_preprocessing(study, getattr(final_step, "normalize", "auto"))
    prepared = choice.preferred.filled().X

    fitting = CrossFitting(model, study, inputs, seed)
    results = fitting.run(splits + by_batch, n_jobs, progress)
    results, batch_results = results[: len(splits)], results[len(splits) :]
    held_out = fitting.held_out(results)
    importance, stability = _importance_and_stability(study.with_values(prepared), results)
    permutation = _tested(study, choice, prepared, seed)
    has_totals = study.X.shape[1] >= FEWEST_PARTS and not (value_sample(study) < 0).any()
    first_repeat = results[: len(splits) // held_out.times.max()]
    return Evaluation(
        *held_out.error(),
        *held_out.error(balanced=True),
        classes=study.classes,
        labels=codes,
        n_groups=None if groups is None else int(groups.max()) + 1,
        n_copies=_count(groups, len(codes)) - _count(study.groups, len(codes)),
        probabilities=held_out.by_sample(held_out.probabilities),
        confusion=held_out.confusion(),
        auc=held_out.auc(),
        features=feature_table(
            study.with_values(prepared), permutation.feature_p_values, names, importance, stability
        ),
        permutation=permutation,
        totals_error=confounding.totals_error(row_sums(study.X), codes, study.groups, splits)
        if has_totals
        else None,
        totals_removed=choice.normalisation is not None and hasattr(final_step, "normalize"),
        label_copies=names[label_copies(study.X, labels)].tolist(),
        batch=confounding.batch_check(study, fitting.held_out(batch_results) if by_batch else None),
        splits=splits,
        fold_coordinates=[r.coordinates for r in first_repeat if r.coordinates is not None],
    )


def _tested(study: Study, choice: Choice, prepared: Blocks, seed: int) -> PermutationTest:
    """The permutation test, on counts of one depth if theirs may go with the class."""
    codes, groups = study.labels.codes, study.groups
    if choice.is_counts and may_follow_depth(totals := row_sums(study.X), Units.of(codes, groups)):
        rows = deep_enough(totals, codes)
        prepared, codes = rarefied(study.X.take(rows), totals[rows], seed), codes[rows]
        groups = None if groups is None else groups[rows]
    return permutation_test(prepared, codes, groups, np.random.default_rng(seed))


def _count(groups: np.ndarray | None, n: int) -> int:
    return n if groups is None else int(groups.max()) + 1


def _numeric(X: Any, names: Sequence[str] | None) -> Any:
    """A frame's text columns, which a pipeline may encode, count as indicators."""
    polars = sys.modules.get("polars")  # slow to import, and loaded already if X is its frame
    if (
        polars
        and isinstance(X, polars.DataFrame)
        and not all(kind.is_numeric() for kind in X.dtypes)
    ):
        frame = pd.DataFrame({column.name: column.to_numpy() for column in X})
    elif isinstance(X, pd.DataFrame) and X.select_dtypes(exclude=["number", "bool"]).shape[1]:
        frame = X.infer_objects()
    else:
        return X
    frame = frame.set_axis(_feature_names(frame, names, frame.shape[1]), axis=1)
    for at in np.flatnonzero([pd.api.types.is_string_dtype(kind) for kind in frame.dtypes]):
        with suppress(ValueError, TypeError):  # numbers stored as text are numbers to a model
            frame.isetitem(at, pd.to_numeric(frame.iloc[:, at]))
    return pd.get_dummies(frame, dtype=float)


def _feature_names(X: Any, given: Sequence[str] | None, p: int) -> np.ndarray:
    names = getattr(X, "columns", None) if given is None and not isinstance(X, Blocks) else given
    if names is None:
        names = [f"x{j}" for j in range(p)]
    if len(names) != p:
        raise ValueError(f"feature_names has {len(names)} names, but X has {p} features.")
    return np.array([str(name) for name in names], dtype=object)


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
