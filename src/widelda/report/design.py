"""A plan in words: its decisions, and what they did to keep other causes out of the result."""

from typing import Any

import numpy as np

from widelda.evaluation.notes import Note
from widelda.io.dataset import CONTROLS
from widelda.messages import counted, joined_by_and, listed, option, quoted
from widelda.planning.decision import Decision
from widelda.planning.depth import DETECTION_LIMIT
from widelda.planning.plan import StudyPlan
from widelda.planning.subjects import BY_LIKENESS, BY_NAMES

_ABOUT_FILES = "data", "example", "samples"  # the dataset's own summary names those


def decision_rows(plan: StudyPlan) -> list[list[str]]:
    """A row for each decision: its topic, its value, and where that came from."""
    shown = (each for each in plan.decisions.values() if each.topic not in _ABOUT_FILES)
    return [
        [each.topic, _value_in_words(each.value), source_in_words(each)]
        for each in shown
        if each.value != [] or each.is_inferred
    ]


def source_in_words(decision: Decision) -> str:
    if not decision.evidence:
        return decision.source
    if decision.is_inferred:
        return f"inferred: {decision.evidence}"
    return f"stated; inferred for {decision.evidence}"  # the assays that it left open


def plan_summary(plan: StudyPlan) -> str:
    lines = [f"{topic}: {value} ({source})" for topic, value, source in decision_rows(plan)]
    if plan.confounded_with is not None:
        lines.append(f"The classes cannot be separated from {plan.confounded_with}.")
    return "\n".join([*lines, *plan.notices])


def about_values(plan: StudyPlan) -> list[str]:
    """What the values were taken for, unless the user said so or nothing was assumed."""
    decision = plan["values"]
    if not decision.is_inferred or decision.value == "other":
        return []
    kinds = _value_in_words(decision.value)
    return [f"The values were taken for {kinds}. If they are not, pass {option('values')}."]


def design_notes(plan: StudyPlan, *, with_tests: bool) -> list[Note]:
    """The adjustments that the plan calls for, and any doubt about its subjects.

    `with_tests` says that labels were shuffled and features tested, and not only errors measured.
    """
    notes = [*_about_controls(plan), *_about_batches(plan), *about_subjects(plan, with_tests)]
    if plan.thinned is not None:
        users = "the error and the tests use" if with_tests else "the errors are measured on"
        reason = "As was asked,"
        if plan["depth"].evidence:
            reason = "Sequencing depth may go with the class, so"
        text = (
            f"{reason} {users} counts that were thinned at random until every class has the same "
            "depths."
        )
        notes.append(Note(text))
    if plan.study.confounders is not None:
        notes.append(Note(_about_confounders(plan, with_tests)))
    return notes


def about_subjects(plan: StudyPlan, with_tests: bool, is_fitted: bool = True) -> list[Note]:
    """`is_fitted` is False for a cohort, from which nothing is held out."""
    decision, subjects, notes = plan["groups"], plan.subjects, []
    how = "held out, and tested, as one" if with_tests else "held out as one"
    how = how if is_fitted else "counted as one"
    turn_off = f"To turn that off, pass {option('groups', 'none')}."
    if decision.value == BY_LIKENESS:
        text = f"Repeated samples, found by their likeness: {decision.evidence}."
        notes.append(Note(f"{text} Each set was {how}.", advice=turn_off))
    elif decision.is_inferred and subjects.named is not None and decision.value != BY_NAMES:
        notes.append(
            Note(f"Repeated samples: {decision.evidence}. Each was {how}.", advice=turn_off)
        )
    if subjects.n_copies:
        what = "was held out with its original, and adds" if is_fitted else "adds"
        text = f"Exact copies of another sample: {subjects.n_copies:,}. Each {what} no evidence."
        notes.append(Note(text))
    if subjects.doubtful_share is not None and is_fitted:
        text = (
            f"{subjects.doubtful_share:.0%} of the samples come in small sets that are much alike. "
            "The classes differ from set to set too, but if a set is one subject, the error is too "
            "low."
        )
        notes.append(Note(text, True, f"Name the subjects with {option('groups')}."))
    return notes


def _about_controls(plan: StudyPlan) -> list[Note]:
    if not (count := int(plan.is_control.sum())):
        return []
    labels = np.unique(plan.dataset.annotations[CONTROLS][plan.is_control].astype(str))
    text = f"Set aside as controls: {counted(count, 'sample')} labelled {listed(labels)}."
    advice = f"To analyse them as a class, name all classes with {option('classes')}."
    return [Note(text, advice=advice if plan["controls"].is_inferred else "")]


def _about_batches(plan: StudyPlan) -> list[Note]:
    decision = plan["batches"]
    if not decision.is_inferred or plan.dataset.batches is None:
        return []
    names = decision.value if isinstance(decision.value, list) else [decision.value]
    advice = f"To turn that off, pass {option('batches', 'none')}."
    return [Note(f"Taken for batches by name: {listed(names)}.", advice=advice)]


def _about_confounders(plan: StudyPlan, with_tests: bool) -> str:
    assert plan.study.confounders is not None
    names = plan.study.confounders.names
    start = ""
    if DETECTION_LIMIT in names[-1] and plan["depth"].evidence:
        start = "The detection limit may go with the class. "
    if plan.confounded_with is not None:
        return f"{start}No adjustment for {joined_by_and(names)} was possible."
    how = "samples are weighted so that the classes are alike in that"
    if with_tests:
        how += (
            ", labels are shuffled only among like samples, and each feature's test allows for it"
        )
    return (
        f"{start}Adjusted for {joined_by_and(names)}: {how}. The {len(plan.rows):,} samples are "
        f"then worth {plan.effective_size:,.0f}."
    )


def _value_in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{each} for {quoted(name)}" for name, each in value.items())
    if isinstance(value, list):
        return listed(value, 12) or "none"
    return str(value)
