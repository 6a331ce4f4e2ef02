"""Decide how to keep sequencing depth from earning a finding or a lower error.

Where counts can be recovered, they are thinned until the classes have the same depths. Where they
cannot, each sample's detection limit stands for its depth, as a covariate.
"""

from dataclasses import replace

import numpy as np

from widelda.core.blocks import row_sums
from widelda.inference.study_units import depths_go_with_class
from widelda.io.table import NONE
from widelda.messages import option, quoted
from widelda.planning.decision import Decision, Options, for_each_assay, joined
from widelda.planning.detection_limits import detection_limits
from widelda.preprocessing.sequencing import kind_of, steps_to_amounts
from widelda.study.confounders import Confounders
from widelda.study.study import Study

DETECTION_LIMIT = "the detection limit (a sign of sequencing depth)"


def decide_depth(
    study: Study, options: Options, normalize: str
) -> tuple[Study, list[str], Decision]:
    """The study with any covariate that depth calls for, and the assays to thin."""
    parts, decisions, covariates = study.by_assay(), {}, {}
    for assay, stated in for_each_assay("depth", options, list(parts)).items():
        part = parts[assay]
        decision, limits = (
            _inferred(part, normalize) if stated is None else _as_stated(part, stated)
        )
        decisions[assay] = decision
        if decision.value == "covariate":
            term = f"{DETECTION_LIMIT} of {quoted(assay)}" if assay else DETECTION_LIMIT
            assert limits is not None
            covariates[term] = limits
    confounders = study.confounders
    for term, limits in covariates.items():
        extra = Confounders.of(None, {term: limits})
        assert extra is not None
        known = confounders or extra
        confounders = replace(known, terms=known.terms | extra.terms)
    matters = any(decision.value != NONE for decision in decisions.values())
    to_thin = [assay for assay, decision in decisions.items() if decision.value == "thinning"]
    study = replace(study, confounders=confounders, depth_matters=matters)
    return study, to_thin, joined(decisions)


def _inferred(study: Study, normalize: str) -> tuple[Decision, np.ndarray | None]:
    """The decision, and the detection limits if it rests on them."""
    kind = kind_of(study)
    if not kind.is_sequenced:
        return Decision.inferred(
            "depth", NONE, "the values are not taken for sequencing data"
        ), None
    if normalize == "none":
        return Decision.inferred("depth", NONE, "the values are not to be normalised"), None
    limits = None
    if kind.has_counts:
        method, signs = "thinning", "the samples' total reads"
        log_depths = np.log1p(row_sums(steps_to_amounts(kind).apply(study.X)))
    elif (limits := detection_limits(study.X)) is not None:
        method, signs, log_depths = "covariate", "the samples' detection limits", limits
    else:
        return Decision.inferred("depth", NONE, "few features ever go undetected"), None
    if depths_go_with_class(study, log_depths):
        return Decision.inferred("depth", method, f"{signs} may go with the class"), limits
    return Decision.inferred("depth", NONE, f"{signs} do not go with the class"), limits


def _as_stated(study: Study, method: str) -> tuple[Decision, np.ndarray | None]:
    if method == "thinning" and not kind_of(study).has_counts:
        raise ValueError(
            f"{option('depth', method)} needs counts, and none can be had from these values. If "
            f"they are counts, pass {option('values', 'counts')}."
        )
    limits = _required_limits(study) if method == "covariate" else None
    return Decision.stated("depth", method), limits


def _required_limits(study: Study) -> np.ndarray:
    if (limits := detection_limits(study.X)) is None:
        raise ValueError(
            f"{option('depth', 'covariate')} needs each sample's detection limit, and too few "
            "features go undetected to show it."
        )
    return limits
