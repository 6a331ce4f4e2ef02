"""How odd a new sample is, judged against training samples that were held out.

A sample has five distances, each large where it is odd: its residual off a low-rank model (Q in
chemometrics), its whole standardised distance from the mean (which holds T²), the variance of its
values and that variance's reciprocal, and the reciprocal of its correlation with the mean sample.
Its novelty on each is log(distance / the held-out median), scaled so that 1 is far beyond the
held-out samples. Its typicality is the rank of its largest novelty among theirs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtri

from widelda.core.blocks import Blocks
from widelda.core.fold import Split
from widelda.core.labels import Labels
from widelda.core.low_rank import LowRank
from widelda.core.moments import reciprocal
from widelda.study.copies import copies_and_groups
from widelda.study.folds import Folds

# What a novelty above 1 says about a sample's values, for each distance.
MEANINGS = (
    "values far from any pattern in training",
    "values far outside the training range",
    "values far flatter than in training",
    "values far more spread out than in training",
    "features high and low in other places than in training",
)
MOST_FEATURES = 1000  # a distance over so many is known to a few per cent
_MOST_ROWS = 400  # they resolve a typicality of 0.0025
_LEAST_OF_A_CLASS = 3  # rows, so that a rare class of a large study does not count as foreign
_LEAST_SPREAD = 0.5  # of the median feature's: one rare feature must not decide a distance
_LEAST_CORRELATION = 1e-3  # stands for none
# A distance is "far beyond" the held-out ones when it passes two marks. They were set by
# benchmarks/typicality.py.
_TAIL, _TAIL_STRETCH = 0.98, 2.0  # twice as far from the median as this quantile, in logarithms
_LEAST_RATIO = 4.0  # times the median, which leaves room for another cohort
_LEAST_RESIDUAL = 1e-5  # standard deviations: any less is rounding
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Typicality:
    """What a model keeps in order to judge new samples.

    `model` is of the `features` at these positions. `medians` and `widths` (5) turn log distances
    into novelties, and `held_out` has the held-out samples' overall novelty, sorted.
    """

    features: np.ndarray
    model: LowRank
    medians: np.ndarray
    widths: np.ndarray
    held_out: np.ndarray

    @property
    def fitted(self) -> "Typicality":
        return self

    def novelty(self, values: Blocks, logarithms: Blocks | None = None) -> np.ndarray:
        """Samples × 5. The arguments have every feature, and are as in `TrainingSample`."""
        if not len(self.held_out):
            return np.zeros((values.shape[0], len(MEANINGS)))

        def variances(block: np.ndarray, _: slice) -> tuple:
            return ([_row_variances(block)],)

        def distances(block: np.ndarray, rows: slice) -> tuple:
            own = _row_variances(block) if given is None else given[rows]
            return ([_log_distances(self.model, block, own)],)

        given = None
        if logarithms is not None:
            given = np.concatenate(logarithms.select(self.features).over_rows(variances)[0])
        found = np.concatenate(values.select(self.features).over_rows(distances, np.float64)[0])
        return (found - self.medians) / self.widths

    def p_values(self, novelty: np.ndarray) -> np.ndarray:
        """The rank among the held-out samples, continued beyond the last by an exponential tail."""
        overall, n = _overall(novelty), len(self.held_out)
        ranks = (1 + n - np.searchsorted(self.held_out, overall)) / (n + 1)
        if not n:
            return ranks
        scale = max(self.held_out[-1] - self.held_out[n // 2], 1e-9) / np.log(n + 1)
        return ranks * np.exp(-np.maximum(overall - self.held_out[-1], 0) / scale)


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """A bounded part of the training data, from which `fitted` is worked out on first use.

    So a fit whose typicality nobody asks for pays only for this copy. A pickle or a model file
    gets the result, and never the samples.

    Attributes
    ----------
    features : array of shape (m,)
    values : array of shape (n, m)
        Preprocessed, without gaps, and not capped.
    groups : array of shape (n,), optional
    logarithms : array of shape (n, m), optional
        The values as given, where they were logarithms that preprocessing undid and normalised,
        which hides a change of base. A sample's variance is then taken from these.
    optimism : float
        How much farther out new samples lie because the labels chose the features.
    n_seen : int
        The number of samples that these were drawn from.
    """

    features: np.ndarray
    values: np.ndarray
    groups: np.ndarray | None
    logarithms: np.ndarray | None
    optimism: float
    n_seen: int

    def followed_by(self, batch: "TrainingSample") -> "TrainingSample":
        """A random part of both, in which each has its share of a stream."""
        n_seen, rng = self.n_seen + batch.n_seen, np.random.default_rng(self.n_seen)
        n_new = rng.hypergeometric(batch.n_seen, self.n_seen, min(n_seen, _MOST_ROWS))
        old, new = rng.permutation(self.values), rng.permutation(batch.values)
        values = np.vstack([old[: _MOST_ROWS - n_new], new[:n_new]])
        return replace(self, values=values, n_seen=n_seen)

    @cached_property
    def fitted(self) -> Typicality:
        varies = np.ptp(self.values, axis=0) > 0
        values, features = self.values[:, varies].astype(np.float64), self.features[varies]
        if len(values) < 4 or not varies.any():  # too little to tell odd from usual
            nothing = np.empty(0)
            return Typicality(features[:0], LowRank.of_means(nothing), nothing, nothing, nothing)
        variances = _row_variances(
            values if self.logarithms is None else self.logarithms[:, varies]
        )
        least = _LEAST_SPREAD * np.median(values.std(axis=0))
        distances = np.empty((len(values), len(MEANINGS)))
        for train, test in self._splits(values):
            model = LowRank.of_complete(values[train], least)
            distances[test] = _log_distances(model, values[test], variances[test])
        distances[:, :2] += np.log(self.optimism)
        medians, tails = np.quantile(distances, [0.5, _TAIL], axis=0)
        tails = np.maximum(tails - medians, _normal_tails(len(features)))
        widths = np.maximum(_TAIL_STRETCH * tails, np.log(_LEAST_RATIO))
        held_out = np.sort(_overall((distances - medians) / widths))
        return Typicality(features, LowRank.of_complete(values, least), medians, widths, held_out)

    def _splits(self, values: np.ndarray) -> Iterator[Split]:
        """Folds that read no labels, and split no subject and no copies."""
        one_class = Labels.unweighted(np.zeros(len(values), int))
        units = copies_and_groups(Blocks(values), one_class, self.groups)
        if units is not None and not np.ptp(units):  # holding out the only subject leaves nothing
            units = None
        return Folds().split(values, one_class.codes, units)

    def __reduce__(self) -> tuple[Any, ...]:
        return Typicality, tuple(getattr(self.fitted, field.name) for field in fields(Typicality))


def drawn_rows(labels: Labels) -> np.ndarray:
    """A bounded random part of the rows that have weight, with some of every class."""
    rows = np.flatnonzero(labels.weights)
    if len(rows) <= _MOST_ROWS:
        return rows
    drawn, codes = np.random.default_rng(0).choice(rows, _MOST_ROWS, False), labels.codes[rows]
    is_rare = np.bincount(labels.codes[drawn], minlength=labels.n_classes) < _LEAST_OF_A_CLASS
    added = [rows[codes == code][:_LEAST_OF_A_CLASS] for code in np.flatnonzero(is_rare)]
    return np.unique(np.concatenate([drawn, *added]))


def optimism_of_screening(n_kept: int, n_features: int, labels: Labels) -> float:
    """The ratio of new samples' variance about their class means to the training samples'.

    The best of many noise features owe their rank to a between-class χ² that new samples do not
    repeat. Its mean over the best share s is about the quantile at s / e.
    """
    df, share = labels.n_classes - 1, np.clip(n_kept / max(n_features, 1), _TINY, 1)
    if share == 1:
        return 1.0
    return float(1 + max(chdtri(df, share / np.e) - df, 0) / labels.degrees_of_freedom)


def _normal_tails(n_features: int) -> np.ndarray:
    """How far each log distance's tail reaches for normal features. Few samples understate it."""
    high, median, low = np.log(chdtri(max(n_features - 1, 1), [1 - _TAIL, 0.5, _TAIL]))
    return np.array([high - median, high - median, median - low, high - median, median - low])


def _row_variances(values: np.ndarray) -> np.ndarray:
    """Over the values that are present."""
    return np.ma.masked_invalid(values).var(axis=1, dtype=np.float64).filled(0)


def _log_distances(model: LowRank, values: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Samples × 5. Mean absolute values keep a few wild features from making the tail long."""
    z = (values - model.means) * reciprocal(model.spreads)
    axes = model.loadings / np.linalg.norm(model.loadings, axis=0)
    residuals = z - z @ axes @ axes.T
    centred, profile = values - values.mean(axis=1, keepdims=True), model.means - model.means.mean()
    lengths = np.linalg.norm(centred, axis=1) * np.linalg.norm(profile)
    correlations = np.maximum(centred @ profile * reciprocal(lengths), _LEAST_CORRELATION)
    off_span = np.maximum(abs(residuals).mean(axis=1), _LEAST_RESIDUAL)
    sizes = off_span, abs(z).mean(axis=1), variances, correlations
    residual, whole, variance, correlation = np.log(np.maximum(sizes, _TINY))
    return np.column_stack([2 * residual, 2 * whole, -variance, variance, -correlation])


def _overall(novelty: np.ndarray) -> np.ndarray:
    """One novelty for each sample, which exceeds 1 exactly where some of its five does.

    The residual is the most sensitive to a new kind of sample, so the others count only near 1.
    """
    others = novelty[:, 1:].max(axis=1)
    return np.maximum(novelty[:, 0], others * abs(others))
