"""Set aside the samples that only monitor the measurement, such as pools and blanks."""

import re
from dataclasses import replace

import numpy as np

from widelda.io.dataset import CONTROLS, Dataset
from widelda.io.headings import words_of
from widelda.io.matching import find_class
from widelda.messages import listed, option
from widelda.planning.decision import Decision, Options

_CONTROL = re.compile(
    r"(pool(ed)?|qc|blank|quality control)s?( ?(qc|pool|blank|sample)s?)*( ?\d+)?"
    r"|(solvent|extraction|process|procedural|method) blanks?"
)


def decide_controls(dataset: Dataset, options: Options) -> tuple[Dataset, list[Decision]]:
    """The dataset with those samples' labels moved to an annotation, if there are any."""
    labels = list(dataset.class_counts or ())
    if "controls" in options:
        decision = Decision.stated("controls", [_label(n, labels) for n in options["controls"]])
        if decision.value and len(set(labels) - set(decision.value)) < 2:
            raise ValueError(f"{option('controls')} leaves under two of {listed(labels, 20)}.")
    else:
        found = [label for label in labels if _CONTROL.fullmatch(words_of(label))]
        if not found or dataset.has_chosen_classes or len(labels) - len(found) < 2:
            return dataset, []
        decision = Decision.inferred("controls", found, "named like pooled samples or blanks")
    if not decision.value:
        return dataset, [decision]
    y, none = np.asarray(dataset.y), np.array(None)
    is_control = np.array([label is not None and str(label) in decision.value for label in y])
    annotations = dataset.annotations | {CONTROLS: np.where(is_control, y, none)}
    return replace(dataset, y=np.where(is_control, none, y), annotations=annotations), [decision]


def _label(name: str, labels: list[str]) -> str:
    if (at := find_class(name, labels)) is None:
        raise ValueError(
            f"{option('controls')} names {name!r}, but the labels are {listed(labels, 20)}."
        )
    return labels[at]
