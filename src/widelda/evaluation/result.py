"""What `evaluate` returns, and its verdict in plain sentences."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from widelda.core.folds import Split
from widelda.evaluation.confounding import BatchCheck
from widelda.evaluation.permutation import N_SHUFFLES, PermutationTest

_HEADLINES = {
    "predictive": "The classes can be told apart.",
    "different": "The classes differ, but this data does not show that new samples can be "
    "classified better than by chance.",
    "inconclusive": "Inconclusive: held-out samples were classified better than by chance, "
    "but the permutation test does not confirm that the classes differ.",
    "no evidence": "There is no evidence that the classes can be told apart.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A classifier's performance on samples that had no part in fitting it.

    Attributes
    ----------
    error, interval, balanced_error, balanced_interval : float and (low, high)
        The error and its 95% interval; the balanced error gives each class the same weight.
    classes, labels : arrays
        The sorted class names, and each sample's position among them.
    n_copies : int
        Samples, or groups, that copy another and were held out with it.
    probabilities : array, samples × classes
        Held out, and averaged over repeats. Shares of votes if the model has no probabilities.
    confusion : array, true × predicted class
        Counts of samples, averaged over repeats.
    auc : array
        Each class against the rest.
    features : DataFrame
        Most important first, with stability, F test, false discovery rate and effect sizes.
    permutation : PermutationTest
    totals_error : float or None
        The balanced error of sample totals alone, where they predict the label.
    label_copies : list of str
        Features that hold one value in each class.
    batch : BatchCheck or None
    splits : list of Split
    fold_coordinates : list of arrays
        For the LDA classifiers, every sample on the axes of each fold of the first repeat.
    """

    error: float
    interval: tuple[float, float]
    balanced_error: float
    balanced_interval: tuple[float, float]
    classes: np.ndarray
    labels: np.ndarray
    n_groups: int | None
    n_copies: int
    probabilities: np.ndarray
    confusion: np.ndarray
    auc: np.ndarray
    features: pd.DataFrame
    permutation: PermutationTest
    totals_error: float | None
    totals_removed: bool
    label_copies: list[str]
    batch: BatchCheck | None
    splits: list[Split]
    fold_coordinates: list[np.ndarray]

    @property
    def p_value(self) -> float:
        """From the permutation test that the classes' means are equal."""
        return self.permutation.p_value

    @property
    def chance_error(self) -> float:
        """The error of always naming the largest class."""
        return float(1 - np.bincount(self.labels).max() / len(self.labels))

    @property
    def balanced_chance_error(self) -> float:
        return 1 - 1 / len(self.classes)

    @property
    def verdict(self) -> str:
        """One of "predictive", "different", "inconclusive" and "no evidence"."""
        beats_chance = self.balanced_interval[1] < self.balanced_chance_error
        if self.p_value <= 0.05:
            return "predictive" if beats_chance else "different"
        return "inconclusive" if beats_chance else "no evidence"

    @property
    def recall(self) -> np.ndarray:
        """The share of each class that was classified rightly."""
        return np.diagonal(self.confusion) / np.maximum(self.confusion.sum(axis=1), 1e-12)

    @property
    def per_class(self) -> pd.DataFrame:
        """Each class's size, recall and AUC."""
        columns = {"samples": np.bincount(self.labels), "recall": self.recall, "auc": self.auc}
        return pd.DataFrame(columns, index=pd.Index(self.classes, name="class"))

    @property
    def repeats(self) -> int:
        """How many times a sample was held out."""
        return int(np.bincount(np.concatenate([split.test for split in self.splits])).max())

    @property
    def is_unbalanced(self) -> bool:
        counts = np.bincount(self.labels)
        return bool(counts.max() >= 1.5 * counts.min())

    @property
    def headline(self) -> str:
        return _HEADLINES[self.verdict]

    def findings(self) -> list[str]:
        """The expected error and the evidence, a sentence or two each."""
        plain = f"{_percent(self.error, self.interval)}, against {self.chance_error:.1%}"
        errors = f"Expected error on new samples: {plain} by chance."
        if self.is_unbalanced:
            errors = (
                "Expected balanced error on new samples, with every class counted equally: "
                f"{_percent(self.balanced_error, self.balanced_interval)}, against "
                f"{self.balanced_chance_error:.1%} by chance. Plain error: {plain} for always "
                "naming the largest class."
            )
        shuffled = "labels" if self.n_groups is None else "labels, respecting the groups"
        evidence = (
            f"Permutation test that the classes' means are equal: p = {self.p_value:.3f} "
            f"({N_SHUFFLES} shuffles of the {shuffled})."
        )
        return [errors, evidence]

    def cautions(self) -> list[str]:
        """What else could explain the result."""
        notes = []
        if self.label_copies:
            names = ", ".join(map(repr, self.label_copies[:3]))
            notes.append(
                f"Feature {names} copies the label: it has one value in each class. "
                "Unless it is a real measurement, leave it out with --drop."
            )
        if self.totals_error is not None:
            remedy = (
                "Each sample was normalised for its total, so that alone is no finding. Shallow "
                "samples stay noisier, which can flatter the error but not the permutation test."
                if self.totals_removed
                else "If totals reflect only depth or loading, use --normalize total."
            )
            notes.append(
                f"Sample totals alone predict the label (balanced error {self.totals_error:.0%}). "
                + remedy
            )
        if self.n_copies:
            notes.append(
                f"Exact copies of another sample: {self.n_copies:,}. Each was held out with its "
                "original, and adds no evidence."
            )
        if self.p_value > 0.05 and (least := self.permutation.least_p_value) > 0.04:
            notes.append(
                f"With so few {'samples' if self.n_groups is None else 'groups'}, no difference "
                f"however clear could give a p-value much below {least:.2f}."
            )
        if self.batch is not None:
            notes.append(_batch_sentence(self.batch))
        return notes

    def summary(self) -> str:
        """The verdict in plain sentences."""
        return "\n".join([self.headline, *self.findings(), *self.cautions()])

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{escape(line)}</p>" for line in self.findings() + self.cautions())
        table = self.per_class.to_html(float_format="{:.2f}".format)
        return f"<p><strong>{escape(self.headline)}</strong></p>{sentences}{table}"


def _percent(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%})"


def _batch_sentence(batch: BatchCheck) -> str:
    if batch.n_batches < 2:
        return "All samples are in one batch, so no other batch could be tested."
    level = int(np.searchsorted([0.3, 0.6, 0.999], batch.association))
    degree = ("hardly", "partly", "strongly", "completely")[level]
    start = f"Batch and label are {degree} confounded (Cramér's V {batch.association:.2f})."
    if batch.error is None:
        doubt = ", and the separation may be nothing but batch" * (level > 0)
        return (
            f"{start} Holding out a batch, with any groups that reach into it, leaves under two "
            f"classes to learn. So there is no leave-one-batch-out error{doubt}."
        )
    return (
        f"{start} Leave-one-batch-out error over {batch.n_batches} batches: "
        f"{batch.error:.1%} (balanced {batch.balanced_error:.1%})."
    )
