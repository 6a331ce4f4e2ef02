"""Discriminant analysis for tables with few samples and thousands of features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `widelda --help` does not import the numerical stack.
_HOMES = {
    "PPForest": "estimators.pp_forest",
    "PPTree": "estimators.pp_tree",
    "PenalizedLDA": "estimators.penalized_lda",
    "ProjectionPursuit": "estimators.projection_pursuit",
    "RandomProjectionLDA": "estimators.random_projection_lda",
    "WideLDA": "estimators.wide_lda",
    "analyze": "assessment.analysis",
    "evaluate": "assessment.evaluation",
    "forecast": "assessment.forecasting",
    "load": "io.model_file",
    "read": "io.reading",
    "save": "io.model_file",
}
_MODULES = ("datasets", "indices", "plots", "theory", "tours")
__all__ = [*_HOMES, *_MODULES]  # noqa: PLE0604

if TYPE_CHECKING:
    pass


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
