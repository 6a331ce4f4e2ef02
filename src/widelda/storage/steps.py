"""How preprocessing steps are written in a model file. Changing a name here changes the format."""

from dataclasses import fields
from typing import Any

from widelda.preprocessing.asinh import Asinh
from widelda.preprocessing.caps import Caps
from widelda.preprocessing.detections import ExpectedDetections
from widelda.preprocessing.mean_fill import MeanFill
from widelda.preprocessing.normalisation import Normalisation
from widelda.preprocessing.step import Preprocessing, Step

# Each step's name, its class, and the keys under which its constructor's arguments are saved.
_STEPS: dict[str, tuple[type, tuple[str, ...]]] = {
    "chain": (Preprocessing, ("steps",)),
    "normalisation": (Normalisation, ("total", "reference")),
    "expected_detections": (ExpectedDetections, ("depths",)),
    "asinh": (Asinh, ("scale",)),
    "mean_fill": (MeanFill, ("means", "had_gaps")),
    "caps": (Caps, ("deviations", "low", "high")),
}


def step_state(step: Any) -> tuple[str, dict[str, Any]]:
    name = next(name for name, (kind, _) in _STEPS.items() if type(step) is kind)
    values = (getattr(step, field.name) for field in fields(step))
    return name, dict(zip(_STEPS[name][1], values, strict=True))


def make_step(name: str, state: dict[str, Any]) -> Step:
    kind, keys = _STEPS[name]
    return kind(*(state[key] for key in keys))
