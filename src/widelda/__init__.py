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
__all__ = [
    "PPForest",
    "PPTree",
    "PenalizedLDA",
    "ProjectionPursuit",
    "RandomProjectionLDA",
    "WideLDA",
    "analyze",
    "datasets",
    "evaluate",
    "forecast",
    "indices",
    "load",
    "plots",
    "read",
    "save",
    "theory",
    "tours",
]

if TYPE_CHECKING:
    from widelda import datasets, indices, plots, theory, tours
    from widelda.assessment.analysis import analyze
    from widelda.assessment.evaluation import evaluate
    from widelda.assessment.forecasting import forecast
    from widelda.estimators.penalized_lda import PenalizedLDA
    from widelda.estimators.pp_forest import PPForest
    from widelda.estimators.pp_tree import PPTree
    from widelda.estimators.projection_pursuit import ProjectionPursuit
    from widelda.estimators.random_projection_lda import RandomProjectionLDA
    from widelda.estimators.wide_lda import WideLDA
    from widelda.io.model_file import load, save
    from widelda.io.reading import read


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
