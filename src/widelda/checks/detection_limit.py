"""Values that were not taken for sequencing data, yet whose detection limits go with the class."""

from widelda.evaluation.notes import Note
from widelda.inference.study_units import depths_go_with_class
from widelda.messages import option, quoted
from widelda.planning.decision import for_each_assay
from widelda.planning.detection_limits import detection_limits
from widelda.planning.plan import StudyPlan
from widelda.preprocessing.sequencing import kind_of


def about_detection_limits(plan: StudyPlan) -> list[Note]:
    """Among amounts, that may be the signal itself. Among reads per kilobase, it is the depth."""
    parts, options, notes = plan.study.by_assay(), plan.request.options, []
    stated = [for_each_assay(topic, options, list(parts)) for topic in ("values", "depth")]
    for assay, part in parts.items():
        if kind_of(part).is_sequenced or any(each[assay] for each in stated):
            continue
        limits = detection_limits(part.X)
        if limits is not None and depths_go_with_class(part, limits):
            where = f" in {quoted(assay)}" if assay else ""
            text = f"The lowest values that the samples show{where} differ by class."
            kind = kind_of(part).name
            cure = option("values", "shares") if kind == "amounts" else option("depth", "covariate")
            otherwise = option("values", kind)
            advice = f"If they come from reads, as FPKM do, pass {cure}; if not, {otherwise}."
            notes.append(Note(text, is_caution=True, advice=advice, needs_finding=True))
    return notes
