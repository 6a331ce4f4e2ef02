"""Bring the fitted state of an earlier format version up to the present one."""

from typing import Any

from widelda.core.low_rank import LowRank
from widelda.preprocessing.asinh import Asinh
from widelda.preprocessing.caps import Caps
from widelda.preprocessing.conditional_fill import ConditionalFill
from widelda.preprocessing.detections import ExpectedDetections
from widelda.preprocessing.normalisation import Normalisation
from widelda.preprocessing.step import Preprocessing, Step


def migrated(estimator: str, state: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1 and estimator == "WideLDA":
        state["steps_"] = _steps_of_version_1(state.pop("preparation_"), state.pop("caps_"))
    if version == 1 and estimator == "PPForest":
        state["inverse_temperature_"] = state.pop("sharpness_")
        state["splits_"]["tail_scales"] = state["splits_"].pop("softening")
    return state


def _steps_of_version_1(preparation: dict[str, Any], caps: dict[str, Any]) -> Preprocessing:
    """Version 1 held one record, in which a transform that was not used is None."""
    steps: list[Step] = []
    total = Normalisation(preparation["total"], preparation["reference"])
    if preparation["depths"] is not None:
        steps.append(ExpectedDetections(preparation["depths"], total))
    elif preparation["total"] is not None:
        steps.append(total)
    if preparation["asinh_scale"] is not None:
        steps.append(Asinh(preparation["asinh_scale"]))
    steps.append(ConditionalFill(LowRank.of_means(preparation["fill"]), had_gaps=False))
    return Preprocessing((*steps, Caps(caps["deviations"], caps["low"], caps["high"])))
