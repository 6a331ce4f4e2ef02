"""The figures of one fixed model on another cohort, and the sentences that state them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.recalibration import calibration_intercept, calibration_slope
from widelda.evaluation.roc import ClassRates, auc_intervals, class_rates, weighted_rate
from widelda.evaluation.shift import Shift
from widelda.messages import counted, quoted

_FIGURES = "auc", *ClassRates._fields, "calibration_intercept"
_HEADINGS = {"auc": "AUC"} | {name: name.replace("_", " ").capitalize() for name in _FIGURES[1:]}


def _of_positive(figure: str) -> property:
    def value(self: "CohortFigures") -> Any:
        values = self.by_class[figure].to_numpy()
        return values if self.positive is None else float(values[self.shown_codes[0]])

    return property(value)


@dataclass(frozen=True, eq=False, repr=False)
class CohortFigures:
    """`workflows.validate.Validation` describes the attributes."""

    held_out: HeldOut
    classes: np.ndarray
    positive: Any
    batches: np.ndarray | None
    shift: Shift
    notes: list[str]
    warnings: list[str]

    sensitivity = _of_positive("sensitivity")
    specificity = _of_positive("specificity")
    positive_predictive_value = _of_positive("positive_predictive_value")
    negative_predictive_value = _of_positive("negative_predictive_value")
    calibration_intercept = _of_positive("calibration_intercept")

    @property
    def labels(self) -> np.ndarray:
        return self.held_out.labels

    @property
    def probabilities(self) -> np.ndarray:
        return self.held_out.probabilities

    @property
    def typicality(self) -> np.ndarray:
        return self.shift.typicality

    @property
    def shown_codes(self) -> list[int]:
        """The positive class, or else all."""
        names = self.classes.tolist()
        return list(range(len(names))) if self.positive is None else [names.index(self.positive)]

    @cached_property
    def _error(self) -> Estimate:
        return _error(self.held_out)

    @property
    def error(self) -> float:
        return self._error.value

    @property
    def interval(self) -> tuple[float, float]:
        return self._error.interval

    @property
    def chance_error(self) -> float:
        return self.held_out.chance_error()

    @property
    def auc(self) -> np.ndarray:
        return self.by_class["auc"].to_numpy()

    @property
    def auc_interval(self) -> np.ndarray:
        return self.by_class[["auc_low", "auc_high"]].to_numpy()

    @cached_property
    def _slope(self) -> Estimate:
        return calibration_slope(self.held_out)

    @property
    def calibration_slope(self) -> float:
        return self._slope.value

    @property
    def calibration_slope_interval(self) -> tuple[float, float]:
        return self._slope.interval

    @cached_property
    def confusion(self) -> np.ndarray:
        return self.held_out.confusion().astype(int)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        rows = [
            {"n_samples": int((self.labels == code).sum())}
            | _columns(**figures, calibration_intercept=calibration_intercept(self.held_out, code))
            for code, figures in enumerate(_class_figures(self.held_out))
        ]
        return pd.DataFrame(rows, pd.Index(self.classes, name="class"))

    @cached_property
    def by_batch(self) -> pd.DataFrame | None:
        if self.batches is None:
            return None
        rows = {}
        for name in sorted(set(self.batches), key=str):
            part = self.held_out.of_samples(is_own := self.batches == name)
            figures = {} if self.positive is None else _class_figures(part)[self.shown_codes[0]]
            rows[name] = {
                "n_samples": int(is_own.sum()),
                **_columns(error=_error(part), **figures),
                "share_unusual": Shift(self.typicality[is_own]).share_unusual,
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("batch")

    @property
    def beats_chance(self) -> bool:
        return self.interval[1] < self.chance_error

    @property
    def ranks_correctly(self) -> bool:
        """Whether every class that occurs has an AUC clearly above one half."""
        lows = self.by_class["auc_low"].dropna()
        return bool(len(lows) and (lows > 0.5).all())

    @property
    def headline(self) -> str:
        if not np.ptp(self.labels):
            return "These samples are all of one class, so they test only a part of the model."
        if self.beats_chance:
            return "The model classifies these samples better than by chance."
        if self.ranks_correctly:
            return (
                "The model ranks these samples better than by chance, but its error is not "
                "clearly below that of always naming the commonest class."
            )
        return "These samples do not show that the model does better than chance."

    def findings(self) -> list[str]:
        """The sentences that follow the headline."""
        tested = counted(len(self.labels), "sample")
        if (groups := self.held_out.groups) is not None:
            tested += f" of {counted(len(np.unique(groups)), 'subject')}"
        chance = f", against {self.chance_error:.1%} by chance" * bool(np.ptp(self.labels))
        return [f"On {tested}, the error is {self._error}{chance}.", *self._about_calibration()]

    def _about_calibration(self) -> list[str]:
        slope, (low, high) = self._slope
        if np.isnan(slope):
            return ["There is no calibration slope: that takes classes whose scores overlap."]
        meaning = "no clear sign of over- or underconfidence"
        if not low <= 1 <= high:
            meaning = f"the probabilities are too {'extreme' if slope < 1 else 'cautious'}"
        found = [f"The calibration slope is {slope:.2f} ({low:.2f} to {high:.2f}): {meaning}."]
        if self.positive is not None:
            row = self.by_class.iloc[self.shown_codes[0]]
            if row["calibration_intercept_low"] * row["calibration_intercept_high"] > 0:
                found.append(
                    f"On average, the probability of {quoted(self.positive)} is too "
                    f"{'high' if row['calibration_intercept'] < 0 else 'low'} for these samples."
                )
        return found

    def class_table(self) -> tuple[list[str], list[list[str]]]:
        """Headings and rows of text: the positive class's figures, or else a row a class."""
        if self.positive is None:
            return _text_table(self.by_class, "Class", _FIGURES)
        row = self.by_class.iloc[self.shown_codes[0]]
        headings = [f"For {quoted(self.positive)}", "Value (95% interval)"]
        return headings, [[_HEADINGS[name], _cell(row, name)] for name in _FIGURES]

    def batch_table(self) -> tuple[list[str], list[list[str]]] | None:
        if self.by_batch is None:
            return None
        names = ["error", *_FIGURES[:3], "share_unusual"]
        return _text_table(self.by_batch, "Batch", [n for n in names if n in self.by_batch])

    def summary(self) -> str:
        """The result in plain sentences."""
        lines = [self.headline, *self.findings()]
        if self.positive is not None:
            (title, _), rows = self.class_table()
            lines.append(f"{title}: " + "; ".join(map(" ".join, rows)) + ".")
        return "\n".join([*lines, *self.warnings, *self.notes])

    def __repr__(self) -> str:
        return self.summary()


def _error(held_out: HeldOut) -> Estimate:
    return weighted_rate(held_out, held_out.predicted != held_out.labels[held_out.rows])


def _class_figures(held_out: HeldOut) -> list[dict[str, Estimate]]:
    aucs = zip(held_out.auc(), auc_intervals(held_out), strict=True)
    return [
        {"auc": Estimate(auc, tuple(interval)), **class_rates(held_out, code)._asdict()}
        for code, (auc, interval) in enumerate(aucs)
    ]


def _columns(**estimates: Estimate) -> dict[str, float]:
    return {
        name + ending: number
        for name, (value, interval) in estimates.items()
        for ending, number in zip(("", "_low", "_high"), (value, *interval), strict=True)
    }


def _cell(row: pd.Series, name: str) -> str:
    if np.isnan(row[name]):
        return "–"
    form = ".2f" if name in ("auc", "calibration_intercept") else ".0%"
    if f"{name}_low" not in row:
        return f"{row[name]:{form}}"
    return f"{row[name]:{form}} ({row[f'{name}_low']:{form}} to {row[f'{name}_high']:{form}})"


def _text_table(table: pd.DataFrame, first: str, names: Any) -> tuple[list[str], list[list[str]]]:
    headings = _HEADINGS | {"error": "Error", "share_unusual": "Unusual"}
    rows = [
        [str(key), f"{row['n_samples']:,.0f}", *(_cell(row, name) for name in names)]
        for key, row in table.iterrows()
    ]
    return [first, "Samples", *(headings[name] for name in names)], rows
