"""How preprocessing steps are written in a model file. Changing a name here changes the format."""

from dataclasses import fields
from typing import Any

from widelda.core.low_rank import LowRank
from widelda.methods.typicality import Typicality
from widelda.preprocessing.asinh import Asinh
from widelda.preprocessing.by_assay import BlockScaling, ByAssay
from widelda.preprocessing.caps import Caps
from widelda.preprocessing.conditional_fill import ConditionalFill
from widelda.preprocessing.detections import ExpectedDetections
from widelda.preprocessing.limit_fill import LimitFill
from widelda.preprocessing.normalisation import Normalisation
from widelda.preprocessing.read_counts import ReadCounts
from widelda.preprocessing.step import Preprocessing
from widelda.preprocessing.unlog import Unlog

# Each step's name, its class, and the keys under which its constructor's arguments are saved.
_STEPS: dict[str, tuple[type, tuple[str, ...]]] = {
    "chain": (Preprocessing, ("steps",)),
    "normalisation": (Normalisation, ("total", "reference", "quartiles", "capped_means")),
    "expected_detections": (ExpectedDetections, ("depths", "normalisation")),
    "asinh": (Asinh, ("scale",)),
    "unlog": (Unlog, ("base", "zero")),
    "read_counts": (ReadCounts, ()),
    "limit_fill": (LimitFill, ("values",)),
    "conditional_fill": (ConditionalFill, ("model", "had_gaps")),
    "low_rank": (LowRank, ("means", "spreads", "loadings", "noise", "features")),
    "typicality": (Typicality, ("features", "model", "medians", "widths", "held_out")),
    "by_assay": (ByAssay, ("columns", "chains")),
    "block_scaling": (BlockScaling, ("spread",)),
    "caps": (Caps, ("deviations", "low", "high")),
}


STEP_KINDS = tuple(kind for kind, _ in _STEPS.values())


def step_state(step: Any, table: dict = _STEPS) -> tuple[str, dict[str, Any]]:
    name = next(name for name, (kind, _) in table.items() if type(step) is kind)
    values = (getattr(step, field.name) for field in fields(step))
    return name, dict(zip(table[name][1], values, strict=True))


def make_step(name: str, state: dict[str, Any], table: dict = _STEPS) -> Any:
    kind, keys = table[name]
    return kind(*(state[key] for key in keys))
