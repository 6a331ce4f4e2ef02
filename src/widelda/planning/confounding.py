"""Whether the classes overlap enough in their batches and covariates to be compared at all."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from widelda.core.labels import Labels
from widelda.inference.study_units import units_of
from widelda.messages import listed
from widelda.study.confounders import Confounders
from widelda.study.study import Study

# Two classes overlap too little if what compares them is worth under five samples a class, and
# also under a third of what it would be without the confounder. Five against five have the
# information 5·5 / (5 + 5), and are the fewest whose shuffles can reach p < 0.01.
_LEAST_INFORMATION, _LEAST_SHARE = 2.5, 1 / 3


def inseparable_cause(study: Study) -> str | None:
    """In words, what the label cannot be separated from; None if the classes overlap enough."""
    if (confounders := study.confounders) is None:
        return None
    weights = study.labels.weights
    if study.groups is not None:  # a subject's samples of one class count once
        unit_of = units_of(study).unit_of
        weights = 1 / np.bincount(unit_of)[unit_of]
    labels = study.labels.reweighted(weights)
    if (apart := _classes_apart(confounders, labels)) is None:
        return None
    alone = [
        n for n in confounders.names if _classes_apart(confounders.only(n), labels) is not None
    ]
    cause = " or ".join(alone) or " together with ".join(confounders.names)
    if labels.n_classes > 2 and len(np.unique(apart)) < labels.n_classes:
        isolated = study.classes[apart == np.bincount(apart).argmin()].tolist()
        cause += f", which alone sets apart {listed(isolated)}"
    return cause


def _classes_apart(confounders: Confounders, labels: Labels) -> np.ndarray | None:
    """Codes for the sets of classes that overlap, pair by pair; None if there is only one set."""
    counts = labels.counts
    unconfounded = np.outer(counts, counts) / np.add.outer(counts, counts)
    enough = np.minimum(_LEAST_INFORMATION, _LEAST_SHARE * unconfounded)
    n_sets, sets = connected_components(confounders.overlap(labels).information() >= enough)
    return None if n_sets == 1 else sets
