"""Everything that is settled before a model is fitted."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from widelda.core.blocks import Blocks
from widelda.core.fold import Split
from widelda.io.dataset import CONTROLS, Dataset
from widelda.io.origin import Origin
from widelda.planning.decision import Decision, Options
from widelda.planning.subjects import Subjects
from widelda.planning.topics import TOPICS
from widelda.preprocessing.choice import Prepared
from widelda.study.inputs import check_priors
from widelda.study.study import Study


@dataclass(frozen=True, eq=False)
class PlanRequest:
    """What the user gave: the data as it was read, and the options that they stated.

    Attributes
    ----------
    dataset : Dataset
        With the labels, groups, batches and covariates that were named.
    options : dict
        Plain values by topic. They include "data" only if those files give just this dataset.
    origin : Origin or None
        Of those files.
    is_dataset : bool
        Whether the data came as a Dataset, and not as X and y.
    """

    dataset: Dataset
    options: Options
    origin: Origin | None = None
    is_dataset: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class StudyPlan:
    """The decisions, and the study that follows from them. No fold changes either.

    Attributes
    ----------
    request : PlanRequest
    decisions : dict of str to Decision
    dataset : Dataset
        With the labels, groups and batches as they were decided.
    all_values : Blocks
        Those of every sample, labelled or not.
    study : Study
        The labelled samples, with all that was decided about them. Models are fitted to it.
    subjects : Subjects
    thinned : Blocks or None
        Values with the same sequencing depths in every class, on which models are assessed.
    prepared : Prepared
        Those values, or else the study's, as tests and views see them.
    confounded_with : str or None
        What the label cannot be separated from, in words.
    thinned_assays : list of str
    splits, batch_splits : lists of Split
        The folds for the error, and those that hold out whole batches.
    file_path, file_text : Path and str, or None
        The plan.toml that it was read from.
    notices : list of str
        What has changed since that was written.
    """

    request: PlanRequest
    decisions: dict[str, Decision]
    dataset: Dataset
    all_values: Blocks
    study: Study
    subjects: Subjects
    thinned: Blocks | None
    prepared: Prepared
    confounded_with: str | None = None
    thinned_assays: list[str] = field(default_factory=list)
    splits: list[Split] = field(default_factory=list)
    batch_splits: list[Split] = field(default_factory=list)
    file_path: Path | None = None
    file_text: str | None = None
    notices: list[str] = field(default_factory=list)

    def __getitem__(self, topic: str) -> Decision:
        return self.decisions[topic]

    def value(self, topic: str) -> Any:
        """What was decided, or None where the topic does not arise."""
        return self.decisions[topic].value if topic in self.decisions else None

    def with_decisions(self, decisions: list[Decision], **changes: Any) -> Self:
        """The plan with further decisions, all in the order of the topics."""
        found = self.decisions | {each.topic: each for each in decisions}
        return replace(self, decisions={t: found[t] for t in TOPICS if t in found}, **changes)

    @cached_property
    def rows(self) -> np.ndarray:
        """The study's samples among all those of the dataset."""
        return np.flatnonzero(self.dataset.is_labelled)

    @property
    def prior_shares(self) -> np.ndarray | None:
        """The classes' shares among new samples, if they were stated."""
        if (priors := self.value("priors")) is None:
            return None
        return check_priors(priors, self.study.classes, self.study.labels.counts)

    @property
    def effective_size(self) -> float:
        """What the labelled samples are worth, after Kish, under the weights of any adjustment."""
        if self.study.confounders is None:
            return float(len(self.rows))
        labels = self.study.labels
        weights = self.study.confounders.overlap(labels).weights
        return labels.reweighted(weights).effective_size if weights.any() else 0.0

    @cached_property
    def is_control(self) -> np.ndarray:
        """Which of the dataset's samples were set aside as controls."""
        labels = self.dataset.annotations.get(CONTROLS, np.full(self.dataset.X.shape[0], None))
        return pd.notna(labels) & ~self.dataset.is_labelled

    @property
    def assessed(self) -> Study:
        """The study at equal depths, before any preprocessing."""
        return self.study if self.thinned is None else self.study.with_values(self.thinned)
