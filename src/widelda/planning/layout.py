"""How the files are laid out. Reading has settled that, and the plan records it."""

from widelda.io.dataset import Dataset
from widelda.planning.decision import GIVEN, Decision, Options
from widelda.planning.topics import TOPICS

_DECIDED_LATER = "groups", "batches"


def decide_layout(dataset: Dataset, options: Options) -> list[Decision]:
    """The files, the options of `read` that were stated, and what it made of the others."""
    found = {"covariates": Decision("covariates", [], "default")}
    if dataset.covariates:
        found["covariates"] = Decision.stated("covariates", list(dataset.covariates))
    if dataset.label is None:
        found["label"] = Decision.stated("label", GIVEN)
    elif "data" in options:
        evidence = "the file, its sheet or the model marks this column as the classes"
        found["label"] = Decision.inferred("label", dataset.label, evidence)
    else:
        found["label"] = Decision.stated("label", dataset.label)
    if "data" in options:
        found["drop"] = Decision("drop", [], "default")
        ignored = f"not features: {dataset.why_ignored()}" if dataset.ignored else ""
        found["keep"] = Decision("keep", [], "inferred" if ignored else "default", ignored)
        if side := _side_of_features(dataset):
            found["features_in"] = Decision.inferred(
                "features_in", side, f"read as {dataset.layout}"
            )
    for name, value in options.items():
        is_about_files = name in ("data", "example") or TOPICS[name].read_as is not None
        if is_about_files and name not in _DECIDED_LATER:
            found[name] = Decision.stated(name, value)
    return list(found.values())


def _side_of_features(dataset: Dataset) -> str | None:
    """None for a long table, and for several files that do not agree."""
    sides = {layout.rpartition(" ")[2] for layout in dataset.layout.split("; ")}
    if sides == {"rows"}:  # that is where the samples are
        return "columns"
    return "rows" if sides == {"columns"} else None
