"""The tables of an analysis: a row for each feature, and a row for each sample."""

from typing import Any

import numpy as np
import pandas as pd

from widelda.core.blocks import Blocks
from widelda.estimators.analysed import called_codes
from widelda.estimators.flexible_lda import FlexibleLDA
from widelda.estimators.wide_lda import WideLDA
from widelda.evaluation.features import log2_fold_changes
from widelda.evaluation.result import EvaluationResult
from widelda.inference.levels import LEVEL
from widelda.io.dataset import Dataset
from widelda.storage.coefficients import signed_weights

Classifier = WideLDA | FlexibleLDA

# A rule that is not linear can rest on features whose means are equal. Such a feature counts if
# it leads in this share of the folds, and has this many times an even share of the importance.
_STEADY, _STANDS_OUT = 0.8, 3


def linear_rule(model: Classifier) -> WideLDA | None:
    """The model if it is one linear rule, and otherwise None."""
    if isinstance(model, WideLDA):
        return model
    return model.linear_ if model.is_linear_ else None


def used_features(model: Classifier) -> np.ndarray:
    """The positions of the features to which the model gives weight."""
    rule = linear_rule(model)
    return np.flatnonzero(model.feature_importances_ if rule is None else rule.coef_.any(axis=0))


def feature_table(evaluation: EvaluationResult, model: Classifier) -> pd.DataFrame:
    """Each feature's tests, weight, fold change and annotations. A signature's own come first."""
    plan, table = evaluation.plan, evaluation.features.copy()
    dataset, positive = plan.dataset, plan.value("positive")
    table.insert(3, "in_model", np.isin(table.index, used_features(model)))
    if dataset.assays is not None:
        table["assay"] = dataset.assays[table.index]
    if "max_features" in plan.decisions:
        table = table.sort_values("in_model", ascending=False, kind="stable")

    classes, columns = evaluation.classes.tolist(), dict[str, Any]()
    if (rule := linear_rule(model)) is not None:
        columns |= dict(signed_weights(rule, positive)[:-1].items())
    changes = log2_fold_changes(plan.assessed, plan.prepared.steps)
    if not np.isnan(changes).all():
        if len(classes) == 2:
            columns["log2_fold_change"] = changes[classes.index(positive)]
        else:
            columns |= {f"log2_fold_change_{c}": changes[k] for k, c in enumerate(classes)}
    table = table.join(pd.DataFrame(columns))
    return table.join(pd.DataFrame(dataset.feature_annotations), rsuffix="_annotation")


def features_to_name(
    features: pd.DataFrame, evaluation: EvaluationResult, model: Classifier
) -> pd.DataFrame:
    """The features that may be named, with `has_evidence`; none unless the classes differ."""
    is_signature = "max_features" in evaluation.plan.decisions
    table = features[features["in_model"] if is_signature else features["importance"] > 0]
    has_evidence = table["fdr"] <= LEVEL
    if linear_rule(model) is None:
        stands_out = table["importance"] * len(features) >= _STANDS_OUT
        has_evidence |= stands_out & (table["stability"] >= _STEADY)
    table = table.assign(has_evidence=has_evidence)
    return table if evaluation.is_finding else table.head(0)


def sample_table(
    evaluation: EvaluationResult, model: Classifier, final: np.ndarray, is_suspect: np.ndarray
) -> pd.DataFrame:
    """Each sample's prediction: held out or, without a label, from the `final` probabilities."""
    plan, classes = evaluation.plan, model.classes_
    dataset, rows = plan.dataset, plan.rows
    probabilities = final.astype(np.float64)
    probabilities[rows] = evaluation.probabilities
    is_empty = _is_empty(plan.all_values, among=~dataset.is_labelled & ~plan.is_control)
    has_no_class = is_empty | plan.is_control
    probabilities[has_no_class] = np.nan
    called = called_codes(model, probabilities)
    of_label, suspect = np.full(len(called), np.nan), np.zeros(len(called), dtype=bool)
    of_label[rows] = probabilities[rows, evaluation.labels]
    if evaluation.verdict == "predictive":
        suspect[rows] = is_suspect
    bases = {"held out": dataset.is_labelled, "control": plan.is_control, "no values": is_empty}
    columns = {
        "sample": dataset.sample_names,
        "label": dataset.y,
        "group": dataset.groups,
        "batch": dataset.batches,
        "predicted": pd.Series(classes[called], dtype=object).mask(has_no_class).infer_objects(),
        "confidence": probabilities[np.arange(len(called)), called],
        "label_probability": of_label,
        "basis": np.select(list(bases.values()), list(bases), "final model"),
        "suspect": suspect,
    }
    columns |= {f"p_{name}": p for name, p in zip(classes, probabilities.T, strict=True)}
    return pd.DataFrame({name: cells for name, cells in columns.items() if cells is not None})


def assay_shares(dataset: Dataset, model: Classifier) -> dict[str, float] | None:
    """Each assay's share of the squared importances; None for a single assay.

    For a linear rule that is its share of the scores' variance, were the features independent.
    Unsquared, thousands of slight weights on noise would outweigh a few that matter.
    """
    if (columns := dataset.assay_columns) is None:
        return None
    squares = model.feature_importances_.astype(float) ** 2
    return {name: float(squares[at].sum() / (squares.sum() or 1)) for name, at in columns.items()}


def _is_empty(values: Blocks, among: np.ndarray) -> np.ndarray:
    """Which of the samples in this mask have no value at all."""
    is_empty = among.copy()
    if among.any():
        some = values.take(np.flatnonzero(among))
        (present,) = some.over_columns(lambda block, _: ((~np.isnan(block)).sum(axis=1),))
        is_empty[among] = present == 0
    return is_empty
