"""Predictions for new samples in words: what must be read before them, and how they came out."""

from collections import Counter

import pandas as pd

from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.shift import UNUSUAL, Shift
from widelda.messages import counted, listed, option
from widelda.methods.typicality import MEANINGS
from widelda.workflows.predict import NO_VALUES, Predictions

_MOST_CLASSES = 12  # in a sentence


def warnings(result: Predictions) -> list[str]:
    withheld = _about_withheld(result)
    found = [" ".join(withheld)] if withheld else []
    found += result.cautions
    if result.shift.is_clear:
        found.append(about_shift(result.shift))
    return found


def remarks(result: Predictions) -> list[str]:
    if result.shift.is_clear or not len(result.shift.known):
        return result.notes
    return [*result.notes, about_shift(result.shift)]


def about_shift(shift: Shift) -> str:
    count = (
        f"{(shift.known < UNUSUAL).sum():,} of {counted(len(shift.known), 'sample')} "
        f"({shift.share_unusual:.0%}) had a typicality below {UNUSUAL}, where about "
        f"{UNUSUAL:.0%} would in the training population"
    )
    if not shift.is_clear:
        return f"No clear shift from the training data: {count}."
    return (
        f"These samples are shifted from the training data: {count}. The probabilities, and "
        "the error found in training, may not hold for them."
    )


def outcome(result: Predictions, tested: HeldOut | None) -> str:
    """The classes that were predicted and, where samples have labels, the error."""
    counts = Counter(result.predicted_names[result.predicted >= 0]).most_common()
    shown = ", ".join(f"{name} ({count:,})" for name, count in counts[:_MOST_CLASSES]) or "none"
    text = f"Predicted: {shown}{', ...' if len(counts) > _MOST_CLASSES else ''}."
    if n_withheld := int((result.predicted < 0).sum()):
        text += f" Withheld: {n_withheld:,}."
    if tested is None:
        return text
    (error, (low, high)), n = tested.error(), len(tested.rows)
    grouped = "" if tested.groups is None else ", allowing for repeated samples"
    return (
        f"{text} The error is {error:.1%}: {round(error * n):,} of "
        f"{counted(n, 'labelled sample')} (95% interval {low:.1%} to {high:.1%}{grouped}), "
        "which is a fair test only if they had no part in training."
    )


def _about_withheld(result: Predictions) -> list[str]:
    reasons, sentences = result.reasons, []
    for reason in pd.unique(reasons[pd.notna(reasons)]):
        is_own = reasons == reason
        is_forced = result.predicted[is_own][0] >= 0
        sentences.append(
            f"{'Not to be trusted' if is_forced else 'Withheld'}, for {reason}: "
            f"{counted(int(is_own.sum()), 'sample')} "
            f"({listed(result.dataset.sample_names[is_own])})."
        )
    if set(reasons) & set(MEANINGS):
        sentences.append(
            "Check that they are of the same kind as the training samples, and on the same "
            "scale: both as counts, say, or both as logarithms to one base."
        )
    if ((result.predicted < 0) & pd.notna(reasons) & (reasons != NO_VALUES)).any():
        sentences.append(f"{option('force', True)} predicts them all the same.")
    return sentences
