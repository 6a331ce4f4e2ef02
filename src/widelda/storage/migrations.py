"""Bring the fitted state of an earlier format version up to the present one."""

from typing import Any

from widelda.storage.steps import make_step


def migrated(estimator: str, state: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1 and estimator == "WideLDA":
        state["steps_"] = _steps_of_version_1(state.pop("preparation_"), state.pop("caps_"))
    if version == 1 and estimator == "PPForest":
        state["inverse_temperature_"] = state.pop("sharpness_")
        state["splits_"]["tail_scales"] = state["splits_"].pop("softening")
    return state


def _steps_of_version_1(preparation: dict[str, Any], caps: dict[str, Any]) -> Any:
    """Version 1 held one record, in which a transform that was not used is None."""
    steps = []
    if preparation["depths"] is not None:
        steps.append(make_step("expected_detections", preparation))
    elif preparation["total"] is not None:
        steps.append(make_step("normalisation", preparation))
    if preparation["asinh_scale"] is not None:
        steps.append(make_step("asinh", {"scale": preparation["asinh_scale"]}))
    steps.append(make_step("mean_fill", {"means": preparation["fill"], "had_gaps": False}))
    return make_step("chain", {"steps": (*steps, make_step("caps", caps))})
