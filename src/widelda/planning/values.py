"""What kind of values each assay holds."""

import numpy as np

from widelda.messages import option, quoted
from widelda.planning.decision import Decision, Options, for_each_assay, joined
from widelda.preprocessing.counts import FEWEST_PARTS
from widelda.preprocessing.sequencing import LARGEST_LOGARITHM, recognise
from widelda.preprocessing.value_sample import value_sample
from widelda.study.study import Study
from widelda.study.value_kind import COUNTS, LOG_BASES, OTHER, SHARES, ValueKind

_STRAYS = 0.05  # of the values: so few negative ones do not change what the bulk is
# The slope of the features' log spread against their log mean is 1 for amounts, whose errors are
# proportional to them, and 0 for their logarithms. Real logarithms reach 0.7.
_PROPORTIONAL = 0.75
_LEAST_VARIANCE = 0.1  # of the log means: where they hardly differ, they show no slope
_LEAST_LOGARITHM = 3  # as a median: instruments' intensities are seldom below 2³


def decide_values(study: Study, options: Options) -> tuple[dict[str, ValueKind], Decision]:
    """The kinds by assay, as `Study.value_kinds` holds them."""
    parts, kinds, decisions = study.by_assay(), {}, {}
    for assay, stated in for_each_assay("values", options, list(parts)).items():
        if stated is None:
            kinds[assay], evidence = _inferred(parts[assay])
            decisions[assay] = Decision.inferred("values", kinds[assay].name, evidence)
        else:
            kinds[assay] = _as_stated(parts[assay], stated, assay)
            decisions[assay] = Decision.stated("values", stated)
            is_plain_log = stated in LOG_BASES and not kinds[assay].is_sequenced
            if is_plain_log and options.get("normalize") == "total":
                raise ValueError(
                    f"{option('normalize', 'total')} is for amounts, and "
                    f"{option('values', stated)} says that these are logarithms. Undo the "
                    "logarithm, or do not normalise."
                )
    return kinds, joined(decisions)


def _as_stated(study: Study, name: str, assay: str) -> ValueKind:
    """The kind is as the user says. The values only show whether reads can be had from them."""
    if name in ("counts", "shares", "amounts") and np.mean(value_sample(study) < 0) > _STRAYS:
        whose = f"the values of {quoted(assay)}" if assay else "the values"
        raise ValueError(
            f"{option('values', name)} cannot be right, since many of {whose} are negative. If "
            f"they are logarithms, name their base; if not, pass {option('values', 'other')}."
        )
    if name == "counts":
        return COUNTS
    if name == "shares":
        return recognise(study, among=[name]) or SHARES
    if name in LOG_BASES:
        return recognise(study, among=[name]) or ValueKind(name)
    return ValueKind(name)


def _inferred(study: Study) -> tuple[ValueKind, str]:
    if (kind := recognise(study)) is not None:
        return kind, _signs_of_sequencing(kind)
    if study.X.shape[1] < FEWEST_PARTS:
        return OTHER, "there are too few features to tell"
    sample = value_sample(study)
    present = sample[~np.isnan(sample)]
    if not len(present) or np.mean(present < 0) > _STRAYS:
        return OTHER, "many values are negative or missing"
    if _growth_of_spread(sample) > _PROPORTIONAL:
        return ValueKind("amounts"), "the features' spreads grow in step with their means"
    if np.median(present) > _LEAST_LOGARITHM and present.max() < LARGEST_LOGARITHM:
        return ValueKind("log2"), "they look like logarithms, whose base is taken to be 2"
    return OTHER, "they look like neither amounts nor logarithms"


def _signs_of_sequencing(kind: ValueKind) -> str:
    if kind == COUNTS:
        return "they are mostly whole numbers, and scatter as counts do"
    sign = "every sample has the same total"
    if kind.has_counts:
        sign = "each sample's lowest values are whole numbers of reads"
    return sign if kind.log_base is None else f"{sign}, once the logarithm is undone"


def _growth_of_spread(sample: np.ndarray) -> float:
    values = np.ma.masked_invalid(sample)
    means, spreads = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
    is_used = (means > 0) & (spreads > 0)
    if is_used.sum() < 2:
        return 0.0
    covariance = np.cov(np.log(means[is_used]), np.log(spreads[is_used]))
    return float(covariance[0, 1] / max(covariance[0, 0], _LEAST_VARIANCE))
