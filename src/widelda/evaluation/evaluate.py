"""Cross-validate any classifier, with everything learned inside the folds."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_random_state, get_tags
from sklearn.utils.parallel import Parallel, delayed

from widelda.core.blocks import Blocks, is_distributed
from widelda.core.copies import copies_and_groups
from widelda.core.intervals import error_interval
from widelda.core.labels import Labels
from widelda.core.moments import class_moments
from widelda.estimators.inputs import check_matrix, check_training, encode_groups, seed_of
from widelda.estimators.linear import LinearDiscriminant
from widelda.evaluation import confounding
from widelda.evaluation.features import feature_table, label_copies, leading
from widelda.evaluation.permutation import PermutationTest, permutation_test
from widelda.evaluation.result import Evaluation
from widelda.evaluation.splits import Split, fit_copy, outer_splits, require_two_of_each
from widelda.evaluation.thinning import deep_enough, may_follow_depth, rarefied
from widelda.evaluation.units import Units
from widelda.preprocessing.preparation import sample_totals
from widelda.preprocessing.survey import FEWEST_PARTS, Survey, survey

_LARGEST_COPY = 2**24  # values; a larger matrix reaches the folds as a view


@dataclass(frozen=True, eq=False)
class _Outcome:
    """What one fold's model said about its held-out samples. Columns cover every class."""

    predicted: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray
    importances: np.ndarray | None
    coordinates: np.ndarray | None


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
    data = check_training(None, numeric, y, groups=groups, allow_nan=True)
    labels, classes, codes = data.labels, data.classes, data.labels.codes
    names = _feature_names(numeric, feature_names if numeric is X else None, data.X.shape[1])
    units = data.groups
    if cv is None or np.isscalar(cv):
        units = copies_and_groups(data.X, labels, data.groups)
    require_two_of_each(classes, codes, units)
    seed = int(check_random_state(seed_of(random_state)).randint(2**31 - 1))
    splits = outer_splits(codes, units, cv, np.random.default_rng(seed))
    batch_codes = encode_groups(batches, codes, "batches")
    by_batch = [] if batch_codes is None else confounding.batch_splits(batch_codes, codes, units)

    final_step = model[-1] if isinstance(model, Pipeline) else model
    surveyed = survey(data.X, labels, getattr(final_step, "normalize", "auto"))
    prepared = surveyed.prepared()
    task = _Task(model, _model_input(model, X, data.X), classes, codes, data.groups, seed)
    outcomes = list(_run(task, splits + by_batch, n_jobs, progress))
    outcomes, batch_outcomes = outcomes[: len(splits)], outcomes[len(splits) :]

    held = np.concatenate([split.test for split in splits])
    times = np.bincount(held, minlength=len(codes))
    tested = times > 0
    predicted = np.concatenate([outcome.predicted for outcome in outcomes])
    mistakes = np.bincount(held, predicted != codes[held], len(codes))[tested] / times[tested]
    confusion = np.zeros((len(classes), len(classes)))
    np.add.at(confusion, (codes[held], predicted), 1 / times[held])
    probabilities = np.zeros((len(codes), len(classes)))
    np.add.at(
        probabilities, held, np.concatenate([o.probabilities for o in outcomes]) / times[held, None]
    )
    probabilities[~tested] = np.nan
    plain = np.full(len(mistakes), 1 / len(mistakes))
    balanced = confounding.balanced_weights(codes[tested])
    tested_units = None if units is None else units[tested]

    importance, stability = _importance_and_stability(prepared, labels, splits, outcomes)
    batch = None
    if batch_codes is not None:
        wrong = np.zeros(len(codes))
        for split, outcome in zip(by_batch, batch_outcomes, strict=True):
            wrong[split.test] = outcome.predicted != codes[split.test]
        batch = confounding.batch_check(batch_codes, codes, wrong if by_batch else None)
    permutation = _tested(surveyed, prepared, codes, units, seed)
    first_repeat = outcomes[: len(splits) // times.max()]
    return Evaluation(
        error=float(mistakes.mean()),
        interval=error_interval(mistakes, plain, tested_units),
        balanced_error=float(balanced @ mistakes),
        balanced_interval=error_interval(mistakes, balanced, tested_units),
        classes=classes,
        labels=codes,
        n_groups=None if data.groups is None else int(data.groups.max()) + 1,
        n_copies=_count(data.groups, len(codes)) - _count(units, len(codes)),
        probabilities=probabilities,
        confusion=confusion,
        auc=_auc(np.concatenate([outcome.scores for outcome in outcomes]), codes[held]),
        features=feature_table(
            prepared,
            labels,
            units,
            permutation.feature_p_values,
            names=names,
            classes=classes,
            importance=importance,
            stability=stability,
        ),
        permutation=permutation,
        totals_error=(
            confounding.totals_error(sample_totals(data.X), codes, units, splits)
            if surveyed.is_nonnegative and data.X.shape[1] >= FEWEST_PARTS
            else None
        ),
        totals_removed=surveyed.totals is not None and hasattr(final_step, "normalize"),
        label_copies=names[label_copies(data.X, labels)].tolist(),
        batch=batch,
        splits=splits,
        fold_coordinates=[o.coordinates for o in first_repeat if o.coordinates is not None],
    )


def _tested(
    found: Survey, prepared: Blocks, codes: np.ndarray, groups: np.ndarray | None, seed: int
) -> PermutationTest:
    """The permutation test, on counts of one depth if theirs may go with the class."""
    totals = found.totals if found.is_counts else None
    if totals is not None and may_follow_depth(totals, Units.of(codes, groups)):
        rows = deep_enough(totals, codes)
        prepared, codes = rarefied(found.X.take(rows), totals[rows], seed), codes[rows]
        groups = None if groups is None else groups[rows]
    return permutation_test(prepared, codes, groups, np.random.default_rng(seed))


@dataclass(frozen=True, eq=False)
class _Task:
    model: Any
    X: Any
    classes: np.ndarray
    codes: np.ndarray
    groups: np.ndarray | None
    seed: int

    def rows(self, positions: np.ndarray) -> Any:
        if isinstance(self.X, Blocks):
            return self.X.take(positions)
        return self.X[positions] if is_distributed(self.X) else _safe_indexing(self.X, positions)

    def run(self, split: Split) -> _Outcome:
        groups = None if self.groups is None else self.groups[split.train]
        y = self.classes[self.codes[split.train]]
        fitted = fit_copy(self.model, self.rows(split.train), y, groups, self.seed)
        test = self.rows(split.test)
        known = np.searchsorted(self.classes, fitted.classes_)
        predicted = np.searchsorted(self.classes, np.asarray(fitted.predict(test)))
        probabilities = np.eye(len(self.classes))[predicted]
        if hasattr(fitted, "predict_proba"):
            probabilities[:, known] = fitted.predict_proba(test)
        scores = probabilities
        if not hasattr(fitted, "predict_proba") and hasattr(fitted, "decision_function"):
            margins = fitted.decision_function(test)
            scores = np.full(probabilities.shape, -np.inf)
            scores[:, known] = (
                np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
            )
        coordinates = None
        if isinstance(fitted, LinearDiscriminant):
            coordinates = np.asarray(fitted.transform(self.X), dtype=np.float32)
        final_step = fitted[-1] if isinstance(fitted, Pipeline) and len(fitted) == 1 else fitted
        importances = getattr(final_step, "feature_importances_", None)
        return _Outcome(predicted, probabilities, scores, importances, coordinates)


def _run(
    task: _Task,
    splits: list[Split],
    n_jobs: int | None,
    progress: Callable[[int, int], None] | None,
) -> Iterator[_Outcome]:
    """joblib shares the cores between its processes' BLAS; a cluster is parallel already."""
    on_cluster = is_distributed(getattr(task.X, "data", None)) or is_distributed(task.X)
    parallel = Parallel(1 if on_cluster else n_jobs, return_as="generator")
    for done, outcome in enumerate(parallel(delayed(task.run)(split) for split in splits), 1):
        if progress is not None:
            progress(done, len(splits))
        yield outcome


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


def _model_input(model: Any, X: Any, view: Blocks) -> Any:
    """X in a form whose rows can be taken: a lazy view where a copy for each fold would cost."""
    if isinstance(X, Blocks) or hasattr(X, "columns"):
        return X
    large = view.shape[0] * view.shape[1] > _LARGEST_COPY and not view.is_sparse
    if not isinstance(model, LinearDiscriminant) or (view.is_local and not large):
        return view.data
    if not get_tags(model).input_tags.allow_nan:
        check_matrix(X)
    return view


def _feature_names(X: Any, given: Sequence[str] | None, p: int) -> np.ndarray:
    names = getattr(X, "columns", None) if given is None and not isinstance(X, Blocks) else given
    if names is None:
        names = [f"x{j}" for j in range(p)]
    if len(names) != p:
        raise ValueError(f"feature_names has {len(names)} names, but X has {p} features.")
    return np.array([str(name) for name in names], dtype=object)


def _importance_and_stability(
    X: Blocks, labels: Labels, splits: list[Split], outcomes: list[_Outcome]
) -> tuple[np.ndarray, np.ndarray]:
    """The folds' mean importances, from their F statistics where the model has none."""
    importance, stability = np.zeros((2, X.shape[1]))
    for split, outcome in zip(splits, outcomes, strict=True):
        values = outcome.importances
        if values is None or len(values) != X.shape[1]:
            values = class_moments(X.take(split.train), labels.take(split.train)).f_statistics
        importance += values / (values.sum() or 1)
        stability[leading(values)] += 1
    return importance / len(splits), stability / len(splits)


def _auc(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each class against the rest, by the Mann–Whitney statistic."""
    members = np.eye(scores.shape[1])[codes]
    sizes = members.sum(axis=0)
    wins = (rankdata(scores, axis=0) * members).sum(axis=0) - sizes * (sizes + 1) / 2
    pairs = sizes * (len(codes) - sizes)
    return np.divide(wins, pairs, out=np.full(len(sizes), np.nan), where=pairs > 0)
