"""Predict from the covariates, alone and together with a model's score.

Put side by side with thousands of features, a few covariates would be drowned. So the features
enter as one score a class. A training sample's score comes from a model that did not see it, or
the score would look better than it is (pre-validation; Tibshirani and Efron, 2002).
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from widelda.core.fold import Split
from widelda.evaluation.cross_fitting import CrossFitting, Progress
from widelda.evaluation.held_out import HeldOut
from widelda.study.folds import Folds
from widelda.study.study import Study

_LEAST_PROBABILITY = 1e-4  # a surer prediction says no more, and a wrong one would weigh too much
_MOST_ITERATIONS = 1000


def with_covariates(
    fitting: CrossFitting,
    splits: list[Split],
    held_out: HeldOut,
    covariates: dict[str, np.ndarray],
    n_jobs: int | None,
    progress: Progress | None,
) -> tuple[HeldOut, HeldOut]:
    """From the covariates alone, and from both. `held_out` is `fitting`'s on `splits`."""
    study, alone, both = fitting.study, [], []
    table, test_scores = pd.DataFrame(dict(enumerate(covariates.values()))), _log_odds(held_out)
    for fold, split in enumerate(splits):
        terms = _terms(table, split.train)
        scores = _inner_scores(fitting, split.train, n_jobs)
        scores[split.test] = test_scores[held_out.folds == fold]
        alone.append(_logistic(terms, study, split))
        both.append(_logistic(np.hstack([terms, scores]), study, split))
        if progress is not None:
            progress(fold + 1, len(splits))
    return _like(held_out, np.vstack(alone)), _like(held_out, np.vstack(both))


def _terms(table: pd.DataFrame, train: np.ndarray) -> np.ndarray:
    """Standardised numbers, and indicators for categories and gaps, as learned from `train`."""
    imputer = SimpleImputer(add_indicator=True, keep_empty_features=True)
    encoder = make_column_transformer(
        (make_pipeline(imputer, StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return encoder.fit(table.iloc[train]).transform(table)


def _inner_scores(fitting: CrossFitting, train: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Samples × classes, from folds of the training samples; 0 where none holds a sample out."""
    study = fitting.study.take(train)
    folds = Folds(equal_classes=True, random_state=fitting.seed).make(study.labels, study.groups)
    scores = np.zeros((fitting.study.X.shape[0], len(fitting.study.classes)))
    if splits := [Split(*(train[side] for side in fold.split)) for fold in folds]:
        held_out = fitting.held_out(fitting.run(splits, n_jobs))
        scores[held_out.rows] = _log_odds(held_out)
    return scores


def _log_odds(held_out: HeldOut) -> np.ndarray:
    """Centred over the classes. A model without probabilities has its margins stand in."""
    if np.array_equal(held_out.scores, held_out.probabilities):
        logs = np.log(held_out.probabilities.clip(_LEAST_PROBABILITY))
    else:
        logs = held_out.scores.clip(np.log(_LEAST_PROBABILITY), -np.log(_LEAST_PROBABILITY))
    return logs - logs.mean(axis=1, keepdims=True)


def _logistic(terms: np.ndarray, study: Study, split: Split) -> np.ndarray:
    """The held-out samples' probabilities, under weights that balance any batches."""
    labels = study.labels.take(split.train)
    if study.confounders is not None:
        labels = study.confounders.take(split.train).overlap(labels).balanced()
    model = LogisticRegression(max_iter=_MOST_ITERATIONS)
    model.fit(terms[split.train], labels.codes, labels.weights)
    probabilities = np.zeros((len(split.test), labels.n_classes))
    probabilities[:, model.classes_] = model.predict_proba(terms[split.test])
    return probabilities


def _like(held_out: HeldOut, probabilities: np.ndarray) -> HeldOut:
    return replace(
        held_out,
        predicted=probabilities.argmax(axis=1),
        predicted_evenly=(probabilities / np.bincount(held_out.labels)).argmax(axis=1),
        probabilities=probabilities,
        scores=probabilities,
    )
