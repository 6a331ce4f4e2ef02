"""A linear model as two plain files: its weights, and the constants of its preprocessing."""

import json
from typing import Any

import numpy as np
import pandas as pd

from widelda.estimators.wide_lda import WideLDA
from widelda.preprocessing.by_assay import ByAssay
from widelda.preprocessing.conditional_fill import ConditionalFill
from widelda.preprocessing.step import Preprocessing
from widelda.storage.steps import STEP_KINDS, step_state

INTERCEPT = "(intercept)"

_ABOUT = (
    "widelda preprocessing. Apply the steps in order to each sample's values x of the features. "
    "A constant of each feature is a list in their order. Then a score is the sum of x times the "
    "weights in coefficients.csv, plus the intercept."
)
_FORMULAS = {
    "unlog": "max(base^x - base^zero, 0). A zero of null is the sample's least value.",
    "read_counts": "round(x / r), where r is one read: the widest step of which the sample's "
    "lowest positive values are whole multiples.",
    "normalisation": "x * total / s. Without quartiles, the size s is the sum of the reference "
    "features, or of all if they are null. With them, s solves sum(min(x / quartiles, s)) = "
    "s * sum(capped_means) over the reference features that are present, and is at least 0.05 "
    "times the sum of all features.",
    "expected_detections": "The sum over the depths of 1 - (1 - min(depth / s, 1 - 1e-9))^x, with "
    "the size s of the normalisation, which is not itself applied.",
    "asinh": "asinh(x / scale)",
    "limit_fill": "A gap gets its feature's entry of values, unless that is null.",
    "conditional_fill": "A gap gets its entry of the model's means + spreads * (loadings t).",
    "low_rank": "t = (W'W + noise I)^-1 W'z, with W the loadings and z = (x - means) / spreads of "
    "the features that are present. Where a spread is 0, so is z.",
    "by_assay": "Each assay's steps act on its own features, and see no others.",
    "block_scaling": "x / spread",
    "caps": "min(max(x, low), high)",
}
_OF_EACH_FEATURE = "values", "means", "spreads", "loadings", "low", "high"


def signed_weights(model: WideLDA, positive: Any = None) -> pd.DataFrame:
    """A row for each feature, and last the intercept.

    Two classes have one column, `weight`, the log odds of `positive` or else of the second class.
    More classes have a column each.
    """
    weights = np.vstack([model.coef_.T, model.intercept_]).astype(np.float64)
    names = model.classes_.tolist()
    if len(names) > 2:
        return pd.DataFrame(weights, columns=[f"weight_{name}" for name in names])
    return pd.DataFrame(0 - weights if positive == names[0] else weights, columns=["weight"])


def coefficient_table(model: WideLDA, names: np.ndarray, positive: Any = None) -> pd.DataFrame:
    """The contents of coefficients.csv: the features that have a weight, in their order."""
    table = signed_weights(model, positive)
    table.insert(0, "feature", np.append(names.astype(object), INTERCEPT))
    return table[np.append(model.coef_.any(axis=0), True)]


def preprocessing_text(model: WideLDA, names: np.ndarray, positive: Any = None) -> str:
    """The contents of preprocessing.json, for the features that a prediction reads.

    Gaps are provided for where the training samples had them.
    """
    is_read, fill = model.required_features_, model._steps.find(ConditionalFill)
    if fill is not None and fill.had_gaps and fill.model.loadings.size:
        is_read = np.ones_like(is_read)
    classes = model.classes_.tolist()
    contents = {
        "about": _ABOUT,
        "classes": classes,
        "positive": classes[1] if positive is None and len(classes) == 2 else positive,
        "probability": "1 / (1 + exp(-score)), of the positive class"
        if len(classes) == 2
        else "exp(a class's score) / the sum of that over the classes",
        "threshold": getattr(model, "threshold_", None),
    }
    return _json(contents | _chain(model._steps, names, is_read)) + "\n"


def _chain(chain: Preprocessing, names: np.ndarray, is_read: np.ndarray) -> dict[str, Any]:
    steps = [_stated(step, names, is_read) for step in chain.steps if step.describe()]
    return {"features": names[is_read].tolist(), "steps": steps}


def _stated(step: Any, names: np.ndarray, is_read: np.ndarray) -> dict[str, Any]:
    """A step's formula and constants, with features by name."""
    kind, state = step_state(step)
    stated = {"step": kind, "formula": _FORMULAS[kind]}
    if isinstance(step, ByAssay):
        used = {name: at for name, at in step.columns.items() if is_read[at].any()}
        chains = {
            name: _chain(step.chains[name], names[at], is_read[at]) for name, at in used.items()
        }
        return stated | {"assays": chains}
    for key, value in state.items():
        if isinstance(value, STEP_KINDS):
            value = _stated(value, names, is_read)
        elif key == "reference" and value is not None:
            value = names[value].tolist()
        elif isinstance(value, np.ndarray):
            value = value[is_read] if key in _OF_EACH_FEATURE else value
            value = np.where(np.isnan(value), np.array(None), value).tolist()
        stated[key] = value
    return stated


def _json(value: Any, indent: str = "") -> str:
    """Indented JSON that keeps each list of numbers or names on one line."""
    inner = indent + "  "
    if isinstance(value, dict):
        lines = (f"{inner}{json.dumps(key)}: {_json(item, inner)}" for key, item in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[" + ", ".join(_json(item, indent) for item in value) + "]"
    return json.dumps(value, allow_nan=False, default=np.generic.item)
