"""A labelled matrix and what is known about its samples, validated once."""

from dataclasses import dataclass, replace

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels


@dataclass(frozen=True, eq=False)
class Study:
    """What every method starts from. `core.validation.check_training` makes one from user input.

    Attributes
    ----------
    X : Blocks of shape (n_samples, n_features)
    labels : Labels
    classes : array of shape (n_classes,)
        The names of the label codes.
    groups : array of shape (n_samples,), optional
        Codes from 0 for each sample's subject. No fold splits one.
    batches : array of shape (n_samples,), optional
        Codes from 0.
    order : array of shape (n_samples,), optional
        The rows sorted by their values, for results that do not depend on the order of the rows.
    """

    X: Blocks
    labels: Labels
    classes: np.ndarray
    groups: np.ndarray | None = None
    batches: np.ndarray | None = None
    order: np.ndarray | None = None

    @classmethod
    def unlabelled(cls, X: Blocks) -> "Study":
        """All samples as one class."""
        return cls(X, Labels.unweighted(np.zeros(X.shape[0], np.intp)), np.zeros(1))

    @property
    def y(self) -> np.ndarray:
        return self.classes[self.labels.codes]

    def take(self, rows: np.ndarray) -> "Study":
        """The samples at these positions, with the classes and groups that they have."""
        groups, batches = (
            None if codes is None else recoded(codes[rows]) for codes in (self.groups, self.batches)
        )
        part = Study(self.X.take(rows), self.labels.take(rows), self.classes, groups, batches)
        return part.without_absent_classes()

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
