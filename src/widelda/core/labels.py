"""Class codes with their sample weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

_FEW_CLASSES = 32  # up to here, a dense product gives class means sooner than a sparse one


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's class (0 to K − 1) and frequency. A row of weight 0 takes no part in a fit.

    With `copies_are_one`, a row of weight 2 is one observation that counts double,
    and not two independent observations that happen to agree.
    """

    codes: np.ndarray
    weights: np.ndarray
    n_classes: int
    copies_are_one: bool = False

    @classmethod
    def unweighted(cls, codes: np.ndarray, n_classes: int | None = None) -> "Labels":
        return cls(codes, np.ones(len(codes)), n_classes or int(codes.max()) + 1)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, self.weights, self.n_classes)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @cached_property
    def degrees_of_freedom(self) -> float:
        """m = n − K, kept positive where every class has a single sample."""
        return max(float(self.counts.sum()) - np.count_nonzero(self.counts), 1.0)

    @cached_property
    def averaging(self) -> np.ndarray:
        """The K × n matrix that turns rows into class means."""
        matrix = np.zeros((self.n_classes, len(self.codes)))
        matrix[self.codes, np.arange(len(self.codes))] = self.shares_of_class
        return matrix

    @cached_property
    def sparse_averaging(self) -> sparse.csr_array:
        """The same without its zeros, whose size does not grow with the number of classes."""
        rows = np.flatnonzero(self.weights).astype(np.int32)  # wider indexes would spread to X's
        entries = self.shares_of_class[rows], (self.codes[rows].astype(np.int32), rows)
        return sparse.csr_array(entries, (self.n_classes, len(self.codes)))

    @property
    def shares_of_class(self) -> np.ndarray:
        """Each row's share of its class's weight."""
        return self.weights / np.where(self.counts > 0, self.counts, 1.0)[self.codes]

    def class_means(self, values: np.ndarray) -> np.ndarray:
        """K × columns, in the float type of `values` (n × columns)."""
        return averaged([self], values)

    @cached_property
    def mean_noise(self) -> np.ndarray:
        """The variance of each class mean over that of one sample: 1 / n_k, unweighted."""
        if not self.copies_are_one:
            return 1 / self.counts
        return np.bincount(self.codes, self.weights**2, self.n_classes) / self.counts**2

    @cached_property
    def independent_residuals(self) -> float:
        if not self.copies_are_one:
            return self.degrees_of_freedom
        return max(int(np.count_nonzero(self.weights)) - self.n_classes, 1)

    @property
    def effective_size(self) -> float:
        """Kish's: the number of equally weighted samples that would be as informative."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    def take(self, rows: np.ndarray | slice) -> "Labels":
        return replace(self, codes=self.codes[rows], weights=self.weights[rows])

    def reweighted(self, weights: np.ndarray) -> "Labels":
        return replace(self, weights=weights)


def averaged(weightings: list[Labels], values: np.ndarray) -> np.ndarray:
    """The class means of `values` under each weighting, one below another."""
    if weightings[0].n_classes <= _FEW_CLASSES:
        return np.concatenate([each.averaging for each in weightings], dtype=values.dtype) @ values
    matrices = [each.sparse_averaging for each in weightings]
    return sparse.vstack(matrices, "csr", values.dtype) @ values
