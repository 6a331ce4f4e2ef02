"""Several models' predictions on the same folds: their table, and what it shows in words."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from widelda.core.fold import Split
from widelda.evaluation.differences import auc_difference, error_difference
from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.notes import Note
from widelda.evaluation.roc import auc_intervals
from widelda.inference.intervals import FOLD_STRETCH
from widelda.messages import listed, quoted

COVARIATES_ALONE, BOTH = "covariates alone", "both"


def alone(assay: str) -> str:
    """The name of an assay's row."""
    return f"{assay} alone"


class Difference(NamedTuple):
    """One model's error and AUC less another's, each a value with its paired 95% interval."""

    error: Estimate
    auc: Estimate

    @property
    def verdict(self) -> str:
        """Whether the first is "better" or "worse" in either figure, "mixed", or "unclear"."""
        is_better = self.error.interval[1] < 0 or self.auc.interval[0] > 0
        is_worse = self.error.interval[0] > 0 or self.auc.interval[1] < 0
        return ("unclear", "better", "worse", "mixed")[int(is_better) + 2 * int(is_worse)]

    def __str__(self) -> str:
        return f"error {in_points(self.error)} points, AUC {in_units(self.auc)}"


def in_points(estimate: Estimate) -> str:
    value, (low, high) = estimate
    return f"{100 * value:+z.1f} ({100 * low:+z.1f} to {100 * high:+z.1f})"


def in_units(estimate: Estimate) -> str:
    value, (low, high) = estimate
    return f"{value:+z.2f} ({low:+z.2f} to {high:+z.2f})"


@dataclass(frozen=True, eq=False, repr=False)
class Contrasts:
    """The plain results of a comparison. `workflows.compare.Comparison` documents them."""

    held_out: dict[str, HeldOut]
    classes: np.ndarray
    splits: list[Split]
    models: list[str]
    assays: list[str]
    covariates: list[str]
    confounded_with: str | None
    notes: list[Note]

    def difference(self, model: str, other: str | None = None) -> Difference:
        """How one row of the table differs from another.

        Parameters
        ----------
        model : str
        other : str, default=None
            By default the first row.

        Returns
        -------
        Difference
            `error` and `auc` are each `model`'s less `other`'s, as (value, interval). `verdict` is
            "better", "worse", "mixed" or "unclear".
        """
        names = model, self.models[0] if other is None else other
        if unknown := [name for name in names if name not in self.held_out]:
            raise ValueError(
                f"No row is named {listed(unknown)}. They are {listed(self.held_out, 20)}."
            )
        if names[0] == names[1]:
            return Difference(*[Estimate(0.0, (0.0, 0.0))] * 2)
        pair = [self.held_out[name] for name in names]
        return Difference(error_difference(*pair), auc_difference(*pair))

    @cached_property
    def _from_first(self) -> dict[str, Difference]:
        return {name: self.difference(name) for name in self.held_out}

    @cached_property
    def added(self) -> Difference | None:
        return self.difference(BOTH, COVARIATES_ALONE) if self.covariates else None

    @cached_property
    def table(self) -> pd.DataFrame:
        rows = [
            {
                **_columns("error", held_out.error()),
                "auc": pd.Series(held_out.auc()).mean(),
                **_columns("difference", self._from_first[name].error),
                **_columns("auc_difference", self._from_first[name].auc),
            }
            for name, held_out in self.held_out.items()
        ]
        return pd.DataFrame(rows, pd.Index(list(self.held_out), name="model"))

    @property
    def labels(self) -> np.ndarray:
        return self.held_out[self.models[0]].labels

    @property
    def chance_error(self) -> float:
        return self.held_out[self.models[0]].chance_error()

    @cached_property
    def _any_beats_chance(self) -> bool:
        """By its error or, as a rare class leaves little error to save, by its AUC."""
        lows = (auc_intervals(each, FOLD_STRETCH)[:, 0] for each in self.held_out.values())
        has_auc = any(low.mean() > 0.5 for low in lows)
        return has_auc or bool((self.table["error_high"] < self.chance_error).any())

    @property
    def headline(self) -> str:
        if self.confounded_with:
            return f"The label cannot be separated from {self.confounded_with}."
        if not self._any_beats_chance:
            return "No model is clearly better than guessing."
        return self.findings()[0]

    def findings(self) -> list[str]:
        """A sentence on what the features add, one on the models, and one on the assays."""
        sentences = [self._about_covariates()] if self.covariates else []
        first, *others = self.models
        if others:
            sentences.append(self._against(others, first))
        if self.assays:
            sentences.append(self._against(map(alone, self.assays), f"{first} on all assays"))
        return sentences

    def _against(self, names: Iterable[str], reference: str) -> str:
        phrases = {
            "better": "clearly better than",
            "worse": "clearly worse than",
            "mixed": "better in one of error and AUC, and worse in the other, than",
            "unclear": "not clearly different from",
        }
        verdicts = {name: self._from_first[name].verdict for name in names}
        parts: list[str] = []
        for verdict, phrase in phrases.items():
            if found := [name for name, own in verdicts.items() if own == verdict]:
                verb = "is" if len(found) == 1 else "are"
                parts.append(f"{_together(found)} {verb} {phrase} {'it' if parts else reference}")
        return "; ".join(parts) + "."

    def _about_covariates(self) -> str:
        assert self.added is not None
        verb = "clearly add" if self.added.verdict == "better" else "add nothing clear"
        return f"The features {verb} to {_together(self.covariates)}."

    def details(self) -> list[str]:
        """The sentences that follow the headline and the table."""
        lines = [line for line in self.findings() if line != self.headline]
        if self.covariates:
            lines.insert(0, f"Both, less the covariates alone: {self.added}.")
            lines.append(
                "No row is adjusted for the covariates, so the features may only reflect them."
            )
        lines.append(
            f"Guessing errs on {self.chance_error:.1%}. A difference is clear where its paired 95% "
            "interval, in error or AUC, leaves out 0. An unclear one may still be as large as the "
            "ends of its interval."
        )
        return lines + self.adjustments()

    def adjustments(self) -> list[str]:
        return [note.worded(True) for note in self.notes if not note.is_caution]

    def cautions(self) -> list[str]:
        return [note.worded(True) for note in self.notes if note.is_caution]

    def cells(self) -> tuple[list[str], list[list[str]]]:
        """The table's headings and rows as they are shown."""
        rows = [
            [name, f"{error:.1%}", f"{auc:.2f}", in_points(gap.error), in_units(gap.auc)]
            for (name, gap), error, auc in zip(
                self._from_first.items(), self.table["error"], self.table["auc"], strict=True
            )
        ]
        rows[0][-2:] = "", ""
        return ["model", "error", "AUC", "error difference", "AUC difference"], rows

    def summary(self) -> str:
        """The table, and which differences are clear, in plain sentences.

        Returns
        -------
        str
        """
        headings, rows = self.cells()
        table = pd.DataFrame(rows, columns=headings).set_index("model").rename_axis(None)
        return "\n".join([self.headline, table.to_string(), *self.details(), *self.cautions()])

    def __repr__(self) -> str:
        return self.summary()


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    value, (low, high) = estimate
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _together(names: list[str]) -> str:
    *others, last = map(quoted, names)
    return f"{', '.join(others)} and {last}" if others else last
