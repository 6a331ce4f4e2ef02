"""The table of features: what each contributes, how steadily, and how its classes differ."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from widelda.core.blocks import with_values
from widelda.core.labels import Labels
from widelda.core.moments import class_moments, reciprocal
from widelda.evaluation.cross_fitting import FoldResult
from widelda.inference.study_units import units_of
from widelda.preprocessing.by_assay import ByAssay
from widelda.preprocessing.detections import ExpectedDetections
from widelda.preprocessing.normalisation import Normalisation
from widelda.preprocessing.read_counts import ReadCounts
from widelda.preprocessing.step import Preprocessing
from widelda.preprocessing.unlog import Unlog
from widelda.study.study import Study

N_LEADING = 20  # a feature counts as chosen in a fold when it is among this many


def leading(importances: np.ndarray) -> np.ndarray:
    """Positions of the most important features: the best 20, or the best quarter if that is fewer.

    One with under a tenth of the best feature's importance is along for the ride, not chosen.
    """
    count = min(N_LEADING, max(1, len(importances) // 4))
    best = np.argpartition(-importances, count - 1)[:count]
    return best[importances[best] > importances.max() / 10]


def feature_table(
    study: Study,
    tails: np.ndarray | None,
    names: np.ndarray,
    importance: np.ndarray,
    stability: np.ndarray,
) -> pd.DataFrame:
    """One row a feature, most important first. The index is the feature's position in X.

    A discovery must pass the F test, the studentised test, and the shuffles' `tails`.
    """
    X, labels, classes = study.X, _balanced(study), study.classes
    f_values, p_values, studentised = units_of(study).class_tests(X)
    cautious = np.maximum(np.maximum(p_values, studentised), 0 if tails is None else tails)
    moments = class_moments(X, labels)
    against_rest = moments.centred_means / (1 - labels.shares)[:, None]
    effects = against_rest * np.sqrt(reciprocal(moments.within_variances))
    table = pd.DataFrame(
        {
            "feature": names,
            "importance": importance,
            "stability": stability,
            "f_statistic": f_values,
            "p_value": p_values,
            "fdr": false_discovery_control(cautious),
            "highest_in": classes[effects.argmax(axis=0)],
            "lowest_in": classes[effects.argmin(axis=0)],
        }
        | {f"effect_{name}": effect for name, effect in zip(classes.tolist(), effects, strict=True)}
    )
    return table.iloc[np.lexsort((-f_values, -importance))]


def log2_fold_changes(study: Study, steps: Preprocessing) -> np.ndarray:
    """Classes × features: log₂ of a class's mean amount over that of the other samples.

    The amounts are the values after those `steps` that normalise them, but before any that
    compresses them. Gaps are left out, and a feature with a negative value gets NaN.
    """
    X, labels = _to_amounts(steps).apply(study.X), _balanced(study)
    members = np.eye(labels.n_classes)[labels.codes].T * labels.weights
    sides = np.array([members, labels.weights - members])

    def changes(sums: np.ndarray, counts: np.ndarray, is_negative: Any) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            own, rest = np.log2(sums / counts)
            return np.where(is_negative, np.nan, own - rest)

    def of_block(block: np.ndarray, _: slice) -> tuple:
        sums, counts = sides @ np.nan_to_num(block), sides @ ~np.isnan(block)
        return ([changes(sums, counts, (block < 0).any(axis=0))],)

    def summed(values: np.ndarray) -> np.ndarray:
        by_class = members @ with_values(X.nonzeros, values)
        return np.array([by_class, (1 - np.eye(len(members))) @ by_class])

    if not X.prefers_products:
        return np.hstack(X.over_columns(of_block, np.float64)[0])
    stored = X.nonzeros.data
    counts = sides.sum(axis=2, keepdims=True) - summed(np.isnan(stored))
    return changes(summed(np.nan_to_num(stored)), counts, summed(stored < 0).any(axis=(0, 1)))


def _to_amounts(steps: Preprocessing) -> Preprocessing:
    """Those of the steps that normalise the values, and keep their ratios."""
    kept = Preprocessing()
    for step in steps.steps:
        if isinstance(step, ByAssay):
            chains = {name: _to_amounts(chain) for name, chain in step.chains.items()}
            kept = kept.then(ByAssay(step.columns, chains))
        elif isinstance(step, ExpectedDetections):
            kept = kept.then(step.normalisation)
        elif isinstance(step, Unlog | ReadCounts | Normalisation):
            kept = kept.then(step)
    return kept


def importance_and_stability(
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


def _balanced(study: Study) -> Labels:
    """The labels, weighted so that batches and covariates do not tell them."""
    return study.confounders.overlap(study.labels).balanced() if study.confounders else study.labels
