"""What `evaluate` returns, and its verdict in plain sentences."""

from dataclasses import dataclass
from functools import cached_property
from html import escape

import numpy as np
import pandas as pd

from widelda.core.fold import Split
from widelda.evaluation.confounding import BatchCheck
from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.model_test import ModelTest
from widelda.evaluation.notes import Note
from widelda.evaluation.roc import auc_intervals
from widelda.inference.intervals import FOLD_STRETCH
from widelda.inference.permutation import N_SHUFFLES, PermutationTest
from widelda.messages import quoted

_HEADLINES = {
    "predictive": "The classes can be told apart.",
    "different": "The classes differ, but this data does not show that new samples can be "
    "classified better than by chance.",
    "inconclusive": "Inconclusive: held-out samples were classified better than by chance, "
    "but the permutation test does not confirm that the classes differ.",
    "no evidence": "There is no evidence that the classes can be told apart.",
    "confounded": "Confounded: this study cannot separate the classes from {cause}.",
}
_UNBALANCED = 1.5  # the ratio of class sizes from which the plain error flatters a lazy rule


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A classifier's performance on samples that had no part in fitting it.

    With batches or covariates, the errors, `confusion` and `auc` are under overlap weights, so
    that those causes cannot help.

    Attributes
    ----------
    verdict : str
        "predictive", "different", "inconclusive", "no evidence" or "confounded".
    error, balanced_error : float
        On new samples. The balanced error counts every class equally, and is that of the rule
        with equal priors where the model has `priors_`.
    interval, balanced_interval : tuple of (low, high)
        Their 95% intervals.
    chance_error, balanced_chance_error : float
        The least errors of a rule that sees no features.
    p_value : float
        From `model_test` where there is one, and otherwise from `permutation`.
    classes : array of shape (n_classes,)
        The sorted class names.
    labels : array of shape (n_samples,)
        Each sample's position among them.
    priors : array of shape (n_classes,), or None
        The classes' shares that `error` is for, if they were given.
    probabilities : array of shape (n_samples, n_classes)
        Held out, and averaged over repeats. Shares of votes if the model has no probabilities.
    confusion : array of shape (n_classes, n_classes)
        True × predicted class, in samples, averaged over repeats.
    auc, recall : arrays of shape (n_classes,)
        The AUC is that of each class against the rest.
    auc_interval : array of shape (n_classes, 2)
        Each AUC's 95% interval.
    linear_error : (value, interval) or None
        Where `FlexibleLDA` left the linear rule in some fold, that rule's error on the same folds.
    paired_order : (value, interval) or None
        How often two samples of one subject, from different classes, are put in the right order.
    features : DataFrame
        Most important first, with stability, F test, false discovery rate and effect sizes.
    permutation : PermutationTest
        The quick test that the classes' means are equal.
    model_test : ModelTest or None
        A test of the model itself, where that finds more than the quick test or is not linear.
    confounded_with : str or None
        What the label cannot be separated from.
    batch : BatchCheck or None
        The error with each batch held out.
    n_groups : int or None
        The number of groups that were given.
    n_copies : int
        Samples, or groups, that copy another and were held out with it.
    totals_error : float or None
        The balanced error of sample totals alone, where they predict the label.
    label_copies : list of str
        Features that hold one value in each class.
    notes : list of Note
        What `adjustments()` and `cautions()` say.
    held_out : HeldOut
        Every prediction, by sample and fold.
    linear_held_out : HeldOut or None
        Those behind `linear_error`.
    splits : list of (train, test)
    fold_coordinates : list of arrays of shape (n_samples, n_axes)
        For widelda's classifiers, every sample on the axes of each fold of the first repeat.
    """

    held_out: HeldOut
    linear_held_out: HeldOut | None
    classes: np.ndarray
    priors: np.ndarray | None
    n_groups: int | None
    n_copies: int
    features: pd.DataFrame
    permutation: PermutationTest
    model_test: ModelTest | None
    confounded_with: str | None
    totals_error: float | None
    label_copies: list[str]
    batch: BatchCheck | None
    notes: list[Note]
    splits: list[Split]
    fold_coordinates: list[np.ndarray]

    @cached_property
    def _error(self) -> Estimate:
        return self.held_out.error(self.priors)

    @cached_property
    def _balanced_error(self) -> Estimate:
        return self.held_out.balanced_error()

    @property
    def error(self) -> float:
        return self._error.value

    @property
    def interval(self) -> tuple[float, float]:
        return self._error.interval

    @property
    def balanced_error(self) -> float:
        return self._balanced_error.value

    @property
    def balanced_interval(self) -> tuple[float, float]:
        return self._balanced_error.interval

    @property
    def chance_error(self) -> float:
        return self.held_out.chance_error(self.priors)

    @property
    def balanced_chance_error(self) -> float:
        return self.held_out.chance_error(np.ones(len(self.classes)))

    @property
    def labels(self) -> np.ndarray:
        return self.held_out.labels

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.held_out.by_sample(self.held_out.probabilities)

    @cached_property
    def confusion(self) -> np.ndarray:
        return self.held_out.confusion()

    @cached_property
    def auc(self) -> np.ndarray:
        return self.held_out.auc()

    @cached_property
    def auc_interval(self) -> np.ndarray:
        return auc_intervals(self.held_out, FOLD_STRETCH)

    @cached_property
    def linear_error(self) -> Estimate | None:
        return self.linear_held_out.error(self.priors) if self.linear_held_out else None

    @cached_property
    def paired_order(self) -> Estimate | None:
        return self.held_out.paired_order()

    @property
    def p_value(self) -> float:
        return (self.model_test or self.permutation).p_value

    @property
    def beats_chance(self) -> bool:
        """Whether the whole interval of the balanced error lies below chance."""
        return self.balanced_interval[1] < self.balanced_chance_error

    @property
    def verdict(self) -> str:
        if self.confounded_with is not None:
            return "confounded"
        if self.p_value <= 0.05:
            return "predictive" if self.beats_chance else "different"
        return "inconclusive" if self.beats_chance else "no evidence"

    @property
    def recall(self) -> np.ndarray:
        """The share of each class that was classified rightly."""
        return np.diagonal(self.confusion) / np.maximum(self.confusion.sum(axis=1), 1e-12)

    @property
    def per_class(self) -> pd.DataFrame:
        """Each class's size, recall, and AUC with its interval."""
        columns = {"samples": np.bincount(self.labels), "recall": self.recall, "auc": self.auc}
        columns |= dict(zip(("auc_low", "auc_high"), self.auc_interval.T, strict=True))
        return pd.DataFrame(columns, index=pd.Index(self.classes, name="class"))

    @property
    def repeats(self) -> int:
        """How many times a sample was held out."""
        return int(self.held_out.times.max())

    @property
    def is_unbalanced(self) -> bool:
        counts = np.bincount(self.labels)
        return bool(counts.max() >= _UNBALANCED * counts.min())

    @property
    def headline(self) -> str:
        return _HEADLINES[self.verdict].format(cause=self.confounded_with)

    def findings(self) -> list[str]:
        """The expected error and the evidence, a sentence or two each."""
        if self.confounded_with is not None:
            return [
                "Too few samples of different classes were taken under the same conditions. Any "
                "separation could be the work of either, so no error or p-value can be trusted. "
                "It takes new samples, with every class under the same conditions."
            ]
        plain = f"{self._error}, against {self.chance_error:.1%}"
        given = "" if self.priors is None else ", with the classes as common as the priors say"
        errors = f"Expected error on new samples{given}: {plain} by chance."
        if self.is_unbalanced:
            errors = (
                "Expected balanced error on new samples, with every class counted equally: "
                f"{self._balanced_error}, against {self.balanced_chance_error:.1%} by chance. "
                f"Plain error{given}: {plain} for always naming the largest class."
            )
        sentences = [f"{errors} {self.about_auc()}".strip(), self.about_test()]
        if self.paired_order is not None:
            sentences.append(
                f"Two samples of one subject were put in the right order in {self.paired_order} "
                "of pairs, against 50% by chance."
            )
        return sentences

    def about_auc(self) -> str:
        """Of several classes it gives the lowest, and none without evidence: some stray by luck."""
        if np.isnan(self.auc).all() or (len(self.classes) > 2 and self.verdict == "no evidence"):
            return ""
        code = np.nanargmin(self.auc)
        low, high = self.auc_interval[code]
        figure = f"{self.auc[code]:.2f} (95% interval {low:.2f} to {high:.2f})"
        if len(self.classes) == 2:
            return f"AUC {figure}."
        return f"Lowest AUC: {figure}, for {quoted(self.classes[code])} against the rest."

    def about_test(self) -> str:
        design = [] if self.held_out.groups is None else ["the groups"]
        design += [] if self.held_out.confounders is None else ["the adjustment"]
        labels = "labels" + f", respecting {' and '.join(design)}" * bool(design)
        if (test := self.model_test) is None:
            return (
                f"Permutation test that the classes' means are equal: p = {self.p_value:.3f} "
                f"({N_SHUFFLES} shuffles of the {labels})."
            )
        how = "fitted again to" if test.is_refitted else "whose held-out scores were set against"
        return (
            f"Permutation test of the model itself, {how} {test.n_shuffles} shuffles of the "
            f"{labels}: p = {self.p_value:.3f}. A test of the means alone gave "
            f"p = {self.permutation.p_value:.3f}."
        )

    def adjustments(self, advice: bool = True) -> list[str]:
        """What was done to keep other causes out of the result, with or without advice."""
        return [note.worded(advice) for note in self.notes if not note.is_caution]

    def cautions(self, advice: bool = True) -> list[str]:
        """What else could explain the result, or limit it, with or without advice."""
        is_finding = self.verdict in ("predictive", "different")
        shown = (note for note in self.notes if is_finding or not note.needs_finding)
        notes = [note.worded(advice) for note in shown if note.is_caution]
        least = self.permutation.least_p_value
        if self.p_value > 0.05 and least > 0.04 and self.confounded_with is None:
            notes.append(
                f"With so few {'samples' if self.held_out.groups is None else 'groups'}, no "
                f"difference however clear could give a p-value much below {least:.2f}."
            )
        return notes if self.batch is None else [*notes, self.batch.describe()]

    def summary(self) -> str:
        """The verdict in plain sentences."""
        return "\n".join([self.headline, *self.findings(), *self.adjustments(), *self.cautions()])

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        headline, *lines = map(escape, self.summary().split("\n"))
        sentences = "".join(f"<p>{line}</p>" for line in lines)
        table = self.per_class.to_html(float_format="{:.2f}".format)
        return f"<p><strong>{headline}</strong></p>{sentences}{table}"
