"""A validation in words, and its tables as text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from widelda.evaluation.roc import ClassRates
from widelda.messages import counted, quoted
from widelda.report import predictions
from widelda.report.design import about_subjects
from widelda.workflows.validate import ValidationResult

TextTable = tuple[list[str], list[list[str]]]  # headings and rows

_FIGURES = "auc", *ClassRates._fields, "calibration_intercept"
_HEADINGS = {name: name.replace("_", " ").capitalize() for name in ("error", *_FIGURES)}
_HEADINGS |= {"auc": "AUC", "share_unusual": "Unusual"}


def tone(result: ValidationResult) -> str:
    """ "good" for a model that is of use as it is, and "doubtful" for one that only ranks well."""
    if result.beats_chance and result.error < result.chance_error:
        return "good"
    lows = result.by_class["auc_low"].dropna()
    return "doubtful" if result.beats_chance or (len(lows) and (lows > 0.5).all()) else "neutral"


def headline(result: ValidationResult) -> str:
    if not np.ptp(result.labels):
        return "These samples are all of one class, so they test only a part of the model."
    return {
        "good": "The model classifies these samples better than by chance.",
        "doubtful": "The model ranks these samples better than by chance, but its error is not "
        "clearly below that of always naming the commonest class.",
        "neutral": "These samples do not show that the model does better than chance.",
    }[tone(result)]


def findings(result: ValidationResult) -> list[str]:
    """The sentences that follow the headline."""
    tested = counted(len(result.labels), "sample")
    if (groups := result.held_out.groups) is not None:
        tested += f" of {counted(len(np.unique(groups)), 'subject')}"
    sentence = f"On {tested}, the error is {result.error_estimate}"
    if np.ptp(result.labels):
        sentence += f", against {result.chance_error:.1%} by chance"
    return [f"{sentence}.", *_about_calibration(result)]


def warnings(result: ValidationResult) -> list[str]:
    return predictions.warnings(result.predictions)


def notes(result: ValidationResult) -> list[str]:
    dataset = result.dataset
    columns = {"subjects": dataset.group_name, "batches": dataset.batch_name}
    lines = [f"The {what} are from {quoted(name)}." for what, name in columns.items() if name]
    lines += [note.worded(True) for note in about_subjects(result.plan, False, is_fitted=False)]
    if unlabelled := int((~dataset.is_labelled).sum()):
        lines.append(f"The figures leave out {counted(unlabelled, 'unlabelled sample')}.")
    return [*lines, *predictions.remarks(result.predictions)]


def summary(result: ValidationResult) -> str:
    lines = [headline(result), *findings(result)]
    if result.positive is not None:
        (title, _), rows = class_table(result)
        lines.append(f"{title}: " + "; ".join(map(" ".join, rows)) + ".")
    return "\n".join([*lines, *warnings(result), *notes(result)])


def class_table(result: ValidationResult) -> TextTable:
    """The positive class's figures, or else a row a class."""
    if result.positive is None:
        return _text_table(result.by_class, "Class", _FIGURES)
    row = result.by_class.iloc[result.shown_codes[0]]
    headings = [f"For {quoted(result.positive)}", "Value (95% interval)"]
    return headings, [[_HEADINGS[name], _cell(row, name)] for name in _FIGURES]


def batch_table(result: ValidationResult) -> TextTable | None:
    if result.by_batch is None:
        return None
    names = ["error", *_FIGURES[:3], "share_unusual"]
    return _text_table(result.by_batch, "Batch", [n for n in names if n in result.by_batch])


def _about_calibration(result: ValidationResult) -> list[str]:
    slope, (low, high) = result.slope
    if np.isnan(slope):
        return ["There is no calibration slope: that takes classes whose scores overlap."]
    meaning = "no clear sign of over- or underconfidence"
    if not low <= 1 <= high:
        meaning = f"the probabilities are too {'extreme' if slope < 1 else 'cautious'}"
    found = [f"The calibration slope is {slope:.2f} ({low:.2f} to {high:.2f}): {meaning}."]
    if result.positive is not None:
        row = result.by_class.iloc[result.shown_codes[0]]
        if row["calibration_intercept_low"] * row["calibration_intercept_high"] > 0:
            found.append(
                f"On average, the probability of {quoted(result.positive)} is too "
                f"{'high' if row['calibration_intercept'] < 0 else 'low'} for these samples."
            )
    return found


def _cell(row: pd.Series, name: str) -> str:
    if np.isnan(row[name]):
        return "–"
    form = ".2f" if name in ("auc", "calibration_intercept") else ".0%"
    if f"{name}_low" not in row:
        return f"{row[name]:{form}}"
    return f"{row[name]:{form}} ({row[f'{name}_low']:{form}} to {row[f'{name}_high']:{form}})"


def _text_table(table: pd.DataFrame, first: str, names: Sequence[str]) -> TextTable:
    rows = [
        [str(key), f"{row['n_samples']:,.0f}", *(_cell(row, name) for name in names)]
        for key, row in table.iterrows()
    ]
    return [first, "Samples", *(_HEADINGS[name] for name in names)], rows
