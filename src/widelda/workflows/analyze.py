"""The main job: evaluate the self-tuning classifier, fit it, and explore the data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context

from widelda.core.blocks import Blocks
from widelda.core.threads import limited_threads
from widelda.estimators.inputs import check_matrix, seed_of
from widelda.estimators.wide_lda import WideLDA
from widelda.evaluation.evaluate import evaluate
from widelda.evaluation.subsample import Subsample
from widelda.evaluation.view import classifier_view
from widelda.io.dataset import Dataset
from widelda.io.in_memory import as_dataset
from widelda.preprocessing.preparation import Preparation
from widelda.report.findings import Analysis, Exploration
from widelda.tours import penalty_path
from widelda.workflows.forecast import forecast

__all__ = ["Analysis", "analyze"]

_ROWS_TO_EXPLORE = 2000
_ROWS_TO_FORECAST = 20_000


def analyze(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    batches: Any = None,
    feature_names: Any = None,
    sample_names: Any = None,
    normalize: str = "auto",
    max_features: int | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    progress: Callable[[str], None] | None = None,
) -> Analysis:
    """Find out whether the classes can be told apart, how well, and by which features.

    Parameters
    ----------
    X : Dataset, array, sparse matrix, data frame or Dask array
        What `read` returns, or samples × features. NaN is a missing value.
    y : array, optional
        Each sample's class. A sample with None or NaN is left out of training, and predicted.
    groups, batches : arrays, optional
        Each sample's subject, which no fold splits, and its batch, which is checked as a cause.
    feature_names, sample_names : sequences of str, optional
        By default those of the dataset or frame.
    normalize, max_features
        As in `WideLDA`.
    n_jobs : int, optional
        Processes that share the folds. It changes the time, never the result.
    random_state : int
    progress : callable, optional
        Called with a few words as each stage starts.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> from widelda.datasets import make_needle
    >>> result = analyze(*make_needle(40, 200, random_state=0))
    >>> result.evaluation.verdict, result.top_features[0]
    ('predictive', 'x199')
    """
    dataset = as_dataset(
        X, y, groups=groups, batches=batches, feature_names=feature_names, sample_names=sample_names
    )
    seed, stage = seed_of(random_state), progress or (lambda _: None)
    model = WideLDA(max_features=max_features, normalize=normalize, random_state=seed)
    everything = check_matrix(dataset.X, allow_nan=True)
    study = _Labelled.of(dataset)
    is_cheap = study.is_all or everything.is_sparse  # dense rows are viewed, and never copied
    training = dataset.labelled().X if is_cheap else everything.take(study.rows)
    with limited_threads(n_jobs), config_context(transform_output="default"):
        stage("Cross-validating")
        evaluation = evaluate(
            model,
            training,
            study.y,
            groups=study.groups,
            batches=None if dataset.batches is None else dataset.batches[study.rows],
            feature_names=dataset.feature_names.tolist(),
            n_jobs=n_jobs,
            random_state=seed,
            progress=lambda done, total: stage(f"Cross-validating: fold {done} of {total}"),
        )
        stage("Fitting the final model")
        model.fit(training, study.y, groups=study.groups)
        probabilities = model.predict_proba(everything)

        stage("Finding views")
        # All features, not those that the model chose: held-out points must not know their labels.
        prepared = Preparation(**model.preparation_).apply(everything)
        labelled = prepared if study.is_all else prepared.take(study.rows)
        part = Subsample.draw(labelled.shape, _ROWS_TO_EXPLORE, seed)
        view = classifier_view(model.transform(everything), evaluation, prepared, study.rows, part)
        n_axes = min(2, labelled.shape[1])
        path = study.explore(penalty_path, labelled, part, n_components=n_axes, random_state=seed)

        stage("Forecasting")
        part = Subsample.draw(labelled.shape, _ROWS_TO_FORECAST, seed)
        outlook = study.explore(forecast, labelled, part, random_state=seed)
    if dataset.names_features or dataset.files:
        model.feature_names_in_ = dataset.feature_names
        model.names_are_positions_ = not dataset.names_features  # so `predict` ignores them
    return Analysis(dataset, evaluation, model, probabilities, view, prepared, path, outlook)


@dataclass(frozen=True, eq=False)
class _Labelled:
    """The positions, classes and groups of the samples that have a class."""

    rows: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    is_all: bool

    @classmethod
    def of(cls, dataset: Dataset) -> "_Labelled":
        rows = np.flatnonzero(dataset.is_labelled)
        if not len(rows):
            dataset.labelled()  # raises, and says how to name the labels
        y = np.array(np.asarray(dataset.y)[rows].tolist())  # numbers stay numbers
        groups = None if dataset.groups is None else dataset.groups[rows]
        return cls(rows, y, groups, len(rows) == dataset.X.shape[0])

    def explore(self, method: Callable, X: Blocks, part: Subsample, **options: Any) -> Exploration:
        """Run an optional method on the part, if that still holds two classes to test."""
        y = self.y[part.rows]
        groups = None if self.groups is None else self.groups[part.rows]
        units = part.rows if groups is None else groups
        if sum(len(set(units[y == name])) > 1 for name in np.unique(y)) < 2:
            return Exploration(None, part)
        return Exploration(method(part.of(X), y, groups=groups, **options), part)
