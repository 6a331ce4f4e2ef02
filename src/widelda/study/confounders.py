"""Batches and covariates, Z, and the weights under which the label does not depend on them.

With π_k(z) the chance of class k given z, a sample of class y gets the overlap weight
(1/π_y) / Σ_k 1/π_k (Li and Li, 2019). The sum runs over the classes that occur at z, so a batch
that lacks some classes still compares those that it has, and a batch of a single class
gets no weight.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from widelda.core.labels import Labels
from widelda.core.logistic import LogisticFit, fit_logistic

_SAMPLES_A_TERM = 25  # a covariate gets one term for so many samples: a line, then up to two bends
_ABSENT = 0.005  # of a class's share: where it is less likely than this, it counts as absent
_WEAK_PENALTY = 0.01  # it only keeps the fit finite where classes do not overlap


@dataclass(frozen=True, eq=False)
class Confounders:
    """Things other than the label that could separate the samples.

    Attributes
    ----------
    batches : array of shape (n_samples,), or None
        Codes into `batch_names`.
    batch_names : array of shape (n_batches,)
    batch_source : str
        What the batches are called in a sentence.
    terms : dict of arrays of shape (n_samples, n_terms)
        For each covariate, by what it is called, its standardised columns in a linear model.
    """

    batches: np.ndarray | None
    batch_names: np.ndarray
    batch_source: str
    terms: dict[str, np.ndarray]
    # The regressions fitted so far, shared with every part that is taken of these confounders.
    # Each key is a digest of all that its fit depends on, so no entry can go out of date.
    _fits: dict[bytes, LogisticFit] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        batches: np.ndarray | None,
        covariates: dict[str, np.ndarray],
        source: str = "the batch",
    ) -> "Confounders | None":
        if batches is None and not covariates:
            return None
        codes, names = (None, []) if batches is None else pd.factorize(batches, sort=True)
        terms = {
            name: covariate_terms(values, len(covariates)) for name, values in covariates.items()
        }
        return cls(codes, np.asarray(names), source, terms)

    @property
    def names(self) -> list[str]:
        return list(self.terms) if self.batches is None else [self.batch_source, *self.terms]

    def take(self, rows: np.ndarray) -> "Confounders":
        batches = None if self.batches is None else self.batches[rows]
        return replace(self, batches=batches, terms={k: v[rows] for k, v in self.terms.items()})

    def only(self, name: str) -> "Confounders":
        if name in self.terms:
            return replace(self, batches=None, terms={name: self.terms[name]})
        return replace(self, terms={})

    def columns(self, with_batches: bool = True) -> np.ndarray:
        """Samples × terms, with an indicator for each batch."""
        parts = list(self.terms.values())
        if self.batches is not None:
            indicators = np.arange(len(self.batch_names) if with_batches else 0)
            parts.append((self.batches[:, None] == indicators).astype(float))
        return np.hstack(parts)

    def overlap(self, labels: Labels) -> "Overlap":
        return next(self.overlaps([labels]))

    def overlaps(self, weightings: Sequence[Labels]) -> Iterator["Overlap"]:
        """The overlap under each weighting, learned only from the rows that have weight in it."""
        columns = self.columns() if self.terms else np.empty(0)
        for labels, fit in zip(weightings, self._regressions(columns, weightings), strict=True):
            chances = self._batch_counts(labels)
            if fit is not None:
                fitted = fit.probabilities(columns, labels.n_classes)
                is_own = labels.codes[:, None] == np.arange(labels.n_classes)
                is_likely = (fitted > _ABSENT * labels.shares) | is_own
                chances = np.where((chances > 0) & is_likely, fitted, 0)
            yield Overlap(labels, chances / chances.sum(axis=1, keepdims=True).clip(1e-300))

    def _batch_counts(self, labels: Labels) -> np.ndarray:
        """Samples × K: the weight of each class in the sample's batch."""
        batches = np.zeros(len(labels.codes), np.intp) if self.batches is None else self.batches
        table = np.zeros((batches.max() + 1, labels.n_classes))
        np.add.at(table, (batches, labels.codes), labels.weights)
        return table[batches]

    def _regressions(
        self, columns: np.ndarray, weightings: Sequence[Labels]
    ) -> list[LogisticFit | None]:
        """The labels' regressions on the columns. None where there are no terms, or one class."""
        design = _digest(columns)
        keys = [design + _digest(labels.codes, labels.weights) for labels in weightings]
        new = {
            key: labels
            for key, labels in zip(keys, weightings, strict=True)
            if key not in self._fits and columns.size and np.count_nonzero(labels.counts) > 1
        }
        if new:
            fits = fit_logistic(columns, list(new.values()), _WEAK_PENALTY)
            self._fits.update(zip(new, fits, strict=True))
        return [self._fits.get(key) for key in keys]


@dataclass(frozen=True, eq=False)
class Overlap:
    """How far the classes occur under the same conditions, from the `propensities` π.

    Those are samples × K, with 0 for a class that does not occur under a sample's conditions.
    """

    labels: Labels
    propensities: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """The overlap weights, times the samples' own."""
        occurs, codes = self.propensities > 0, self.labels.codes
        inverse = np.divide(1, self.propensities, out=np.zeros(occurs.shape), where=occurs)
        own = np.where(occurs.sum(axis=1) > 1, inverse[np.arange(len(codes)), codes], 0)
        return self.labels.weights * own / inverse.sum(axis=1).clip(1)

    def balanced(self) -> Labels:
        """The labels under those weights, scaled so that each class keeps its size.

        A class that overlaps with no other keeps its own weights.
        """
        labels, weights = self.labels, self.weights
        sums = np.bincount(labels.codes, weights, labels.n_classes)[labels.codes]
        scaled = weights * labels.counts[labels.codes] / sums.clip(1e-300)
        scaled = np.where(sums > 0, scaled, labels.weights)
        return replace(labels, weights=scaled, copies_are_one=True)

    def information(self) -> np.ndarray:
        """K × K: Σ π_k·π_l / (π_k + π_l), or n_k·n_l / (n_k + n_l) where z does not matter."""
        chances = self.propensities
        pairs = (own * chances / (own + chances).clip(1e-300) for own in chances.T[:, :, None])
        return np.array([self.labels.weights @ pair for pair in pairs])


def covariate_terms(values: np.ndarray, n_covariates: int = 1) -> np.ndarray:
    """Indicators for categories. For numbers, the value and up to two bends along its ranks."""
    is_missing = pd.isna(values)
    if values.dtype.kind != "f":
        columns = pd.get_dummies(values, dtype=float).to_numpy()
    elif is_missing.all():
        columns = np.empty((len(values), 0))
    else:
        values = np.where(is_missing, np.nanmean(values), values)
        ranks = 2 * rankdata(values) / (len(values) + 1) - 1
        affordable = max(1, len(values) // (_SAMPLES_A_TERM * n_covariates))
        n_terms = min(affordable, len(np.unique(values)) - 1)
        columns = np.c_[np.c_[values, ranks**2, ranks**3][:, :n_terms], is_missing]
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def _digest(*arrays: np.ndarray) -> bytes:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.shape} {array.dtype}".encode() + array.tobytes())
    return digest.digest()
