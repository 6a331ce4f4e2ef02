"""A labelled matrix and what is known about its samples, validated once."""

from dataclasses import dataclass, replace

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.study.confounders import Confounders
from widelda.study.route import Route
from widelda.study.value_kind import ValueKind


@dataclass(frozen=True, eq=False)
class Study:
    """What every method starts from. `study.inputs.check_training` makes one from user input.

    Attributes
    ----------
    X : Blocks of shape (n_samples, n_features)
    labels : Labels
    classes : array of shape (n_classes,)
        The names of the label codes.
    groups : array of shape (n_samples,), optional
        Codes from 0 for each sample's subject. No fold splits one.
    confounders : Confounders, optional
        The batches and covariates.
    below_detection : boolean array of shape (n_features,), optional
        The features whose gaps are known to be values below a detection limit.
    order : array of shape (n_samples,), optional
        The rows sorted by their values, for results that do not depend on the order of the rows.
    assays : dict of str to array of int, optional
        The columns of each assay, where there are several.
    value_kinds : dict of str to ValueKind, optional
        By assay, or under "" where there is only one.
    depth_matters : bool, optional
        Whether sequencing depth goes with the class. Shallow samples are noisier, which a rule
        that is not linear would learn.
    planned_route : Route, optional

    The last three come from a plan, and every part of the study keeps them. Where they are None,
    as in an estimator's own `fit`, the fit settles them for itself.
    """

    X: Blocks
    labels: Labels
    classes: np.ndarray
    groups: np.ndarray | None = None
    confounders: Confounders | None = None
    below_detection: np.ndarray | None = None
    order: np.ndarray | None = None
    assays: dict[str, np.ndarray] | None = None
    value_kinds: dict[str, ValueKind] | None = None
    depth_matters: bool | None = None
    planned_route: Route | None = None

    @classmethod
    def unlabelled(cls, X: Blocks) -> "Study":
        """All samples as one class."""
        return cls(X, Labels.unweighted(np.zeros(X.shape[0], np.intp)), np.zeros(1))

    @property
    def y(self) -> np.ndarray:
        return self.classes[self.labels.codes]

    @property
    def is_plain(self) -> bool:
        """Whether the samples are independent and alike, so each can be left out on its own."""
        return self.groups is None and self.confounders is None

    @property
    def route(self) -> Route:
        return self.planned_route or Route.of(self.X)

    @property
    def sorted_rows(self) -> np.ndarray:
        return np.arange(self.X.shape[0]) if self.order is None else self.order

    def take(self, rows: np.ndarray) -> "Study":
        """The samples at these positions, with the classes and groups that they have."""
        part = replace(
            self,
            X=self.X.take(rows),
            labels=self.labels.take(rows),
            groups=None if self.groups is None else recoded(self.groups[rows]),
            confounders=None if self.confounders is None else self.confounders.take(rows),
            order=None,
        )
        return part.without_absent_classes()

    def by_assay(self) -> dict[str, "Study"]:
        """A study of each assay's features. A single assay has no name."""
        below, kinds = self.below_detection, self.value_kinds
        parts = {
            name: replace(
                self,
                X=self.X.select(columns),
                below_detection=None if below is None else below[columns],
                assays=None,
                value_kinds=None if kinds is None else {"": kinds[name]},
            )
            for name, columns in (self.assays or {}).items()
        }
        return parts or {"": self}

    def with_values(self, X: Blocks) -> "Study":
        """The same samples, such as after preprocessing."""
        return replace(self, X=X)

    def without_absent_classes(self) -> "Study":
        present = self.labels.counts > 0
        if present.all():
            return self
        codes = np.maximum(np.cumsum(present) - 1, 0)[self.labels.codes]
        labels = replace(self.labels, codes=codes, n_classes=int(present.sum()))
        return replace(self, labels=labels, classes=self.classes[present])


def recoded(values: np.ndarray) -> np.ndarray:
    """Codes 0, 1, ... in the order of the sorted values."""
    return np.unique(values, return_inverse=True)[1]
