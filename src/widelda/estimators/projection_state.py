"""The fitted state of the random projection classifiers, as plain dicts.

The keys are the model file's format: they stay as they are when a class's fields change.
"""

from typing import Any

from widelda.methods.projection.draws import Projections
from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.projection.separation import Separation

# Each lists the keys in the order of the class's fields.
_PROJECTIONS = "seed", "distribution", "size", "n_features"
_SEPARATION = "sizes", "gaps", "growth", "largest_size"
_CURVES = "dimensions", "error", "low", "high", "formula", "measured", "uncorrected"
_FORECAST = *_CURVES, "method", "reason", "classes_differ", "class_sizes", "priors", "n_features"


def projections_state(projections: Projections) -> dict[str, Any]:
    return _state(projections, _PROJECTIONS)


def restored_projections(state: dict[str, Any]) -> Projections:
    return Projections(*(state[key] for key in _PROJECTIONS))


def forecast_state(forecast: Forecast) -> dict[str, Any]:
    assert forecast.separation is not None
    separation = dict(zip(_SEPARATION, vars(forecast.separation).values(), strict=True))
    return _state(forecast, _FORECAST) | {"separation": separation}


def restored_forecast(state: dict[str, Any]) -> Forecast:
    separation = Separation(*(state["separation"][key] for key in _SEPARATION))
    return Forecast(*[state[key] for key in _FORECAST] + [separation])


def _state(source: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: getattr(source, key) for key in keys}
