"""Probabilistic principal components (Tipping and Bishop, 1999), for samples with gaps.

A standardised sample is z = W·t + ε, with t ~ N(0, I) in r dimensions and ε ~ N(0, σ²I). Given the
features o that are present, t has the mean (W_o'W_o + σ²I)⁻¹W_o'z_o, and a gap has the mean W·t.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from widelda.core.blocks import Blocks, row_is_finite
from widelda.core.moments import reciprocal

_MOST_COMPONENTS = 12  # spectra need about ten, and the cost of a gap grows with the square
_SAMPLES_A_COMPONENT = 4  # so that components describe the population, and no one sample
_MOST_LEVERAGE = 0.5  # a component that is mostly one sample would put that sample in a model file
_SPARE_DIRECTIONS = 4  # subspace iteration finds the last components slowly without them
_ROWS_AT_ONCE = 20_000  # each holds an r × r matrix
_LEAST_NOISE = 1e-10  # of a standardised feature's variance: keeps the equations regular


@dataclass(frozen=True, eq=False)
class LowRank:
    """The features' `means` and `spreads` (p), the `loadings` W (p × r), and the `noise` σ².

    With `features`, W has rows for those columns only, and the others are independent of t.
    """

    means: np.ndarray
    spreads: np.ndarray
    loadings: np.ndarray
    noise: float
    features: np.ndarray | None = None

    @classmethod
    def of_means(cls, means: np.ndarray) -> "LowRank":
        """The model without components, which fills a gap with its feature's mean."""
        return cls(means, np.ones(len(means)), np.empty((len(means), 0)), 1.0)

    @classmethod
    def of_complete(cls, values: np.ndarray, least_spread: float = 0.0) -> "LowRank":
        """The exact components of a small matrix without gaps.

        Each spread is raised to at least `least_spread`.
        """
        (n, p), means = values.shape, values[0] + (values - values[0]).mean(axis=0)
        z = values - means
        spreads = np.maximum(np.sqrt(np.einsum("ij,ij->j", z, z) / n), least_spread)
        model = cls(means, spreads, np.empty((p, 0)), 1.0)
        if not (rank := _rank(n, p)):
            return model
        z *= reciprocal(spreads)
        gram = z @ z.T if n <= p else z.T @ z
        squares, vectors = eigh(gram, subset_by_index=(len(gram) - rank, len(gram) - 1))
        others = (z.T if n <= p else z) @ vectors * np.sqrt(reciprocal(squares))
        samples, axes = (vectors, others) if n <= p else (others, vectors)
        return model._with_components(samples, axes, squares / n, np.trace(gram) / n)

    @classmethod
    def fit(cls, X: Blocks, rounds: int) -> "LowRank":
        """Each round fills the gaps by the model so far, and takes a step of subspace iteration."""
        n, p = X.shape
        model = cls.of_means(present_moments(X)[0])
        rank = _rank(n, p)
        basis = np.random.default_rng(0).standard_normal((p, min(rank + _SPARE_DIRECTIONS, p)))
        for _ in range(rounds if rank else 0):
            filled = model.filled(X).cached()
            model = cls(*present_moments(filled), model.loadings, model.noise)
            values = model.standardised(filled)
            samples = np.linalg.qr(values.product(basis))[0]
            basis, roots, turn = np.linalg.svd(values.transposed_product(samples), False)
            components = samples @ turn[:rank].T, basis[:, :rank], roots[:rank] ** 2 / n
            model = model._with_components(*components, float(np.count_nonzero(model.spreads)))
        return model

    def _with_components(
        self, samples: np.ndarray, axes: np.ndarray, variances: np.ndarray, total: float
    ) -> "LowRank":
        """Keep the part of each variance that pure noise would not reach (Marchenko and Pastur).

        `samples` (n × r) and `axes` (p × r) are the singular vectors of z, of variance `total`.
        """
        n, p = len(samples), np.count_nonzero(self.spreads)
        left = total - variances.sum()
        noise = max(left / max(p - len(variances), 1) * n / (n - len(variances) - 1), _LEAST_NOISE)
        signal = variances - noise * (1 + np.sqrt(p / n)) ** 2
        is_kept = (signal > 0) & ((samples**2).max(axis=0) <= _MOST_LEVERAGE)
        loadings = axes[:, is_kept] * np.sqrt(signal[is_kept])
        return replace(self, loadings=loadings, noise=float(noise))

    def widened(self, features: np.ndarray, means: np.ndarray) -> "LowRank":
        """This model of some `features`, among others of which only the `means` are known."""
        means, spreads = means.astype(np.float64), np.ones(len(means))
        means[features], spreads[features] = self.means, self.spreads
        return LowRank(means, spreads, self.loadings, self.noise, features)

    def _all_loadings(self) -> np.ndarray:
        loadings = np.zeros((len(self.means), self.loadings.shape[1]))
        loadings[slice(None) if self.features is None else self.features] = self.loadings
        return loadings

    def standardised(self, X: Blocks) -> Blocks:
        """A view of z, with its gaps."""
        means, scales = X.by_column(self.means), X.by_column(reciprocal(self.spreads))
        return X.mapped(lambda block, _, columns: (block - means[columns]) * scales[columns])

    def scores(self, X: Blocks) -> np.ndarray:
        """Samples × r: the mean of t, given the features that are present."""
        loadings = self._all_loadings()
        rank, values = loadings.shape[1], self.standardised(X)
        complete = loadings.T @ loadings + self.noise * np.eye(rank)

        def sums(block: np.ndarray, span: slice) -> tuple:
            is_gap, own = np.isnan(block), loadings[span]
            gappy = is_gap.any(axis=0)
            outer = (own[gappy, :, None] * own[gappy, None]).reshape(gappy.sum(), rank**2)
            return np.where(is_gap, 0, block) @ own, sparse.csr_array(is_gap[:, gappy]) @ outer

        scores = np.empty((X.shape[0], rank))
        for rows in np.array_split(np.arange(len(scores)), 1 + len(scores) // _ROWS_AT_ONCE):
            projected, lost = values.take(rows).over_columns(sums, np.float64)
            present = complete - lost.reshape(len(rows), rank, rank)
            scores[rows] = np.linalg.solve(present, projected[:, :, None])[:, :, 0]
        return scores

    def filled(self, X: Blocks) -> Blocks:
        """A view in which each gap holds its conditional mean."""
        if not X.may_have_gaps or not len(gappy := np.flatnonzero(~row_is_finite(X))):
            return replace(X, may_have_gaps=False)
        found = np.zeros((X.shape[0], self.loadings.shape[1]))
        if found.size:
            found[gappy] = self.scores(X.take(gappy))
        scores, means = X.by_row(found), X.by_column(self.means)
        loadings = X.by_column(self._all_loadings() * self.spreads[:, None])

        def fill(block: np.ndarray, rows: Any, columns: Any) -> np.ndarray:
            if block.ndim == 1:
                values, gaps = block.copy(), np.flatnonzero(np.isnan(block))
                own = scores[rows[gaps]] * loadings[columns[gaps]]
                values[gaps] = own.sum(axis=1) + means[columns[gaps]]
                return values
            expected = scores[rows][:, 0] @ loadings[columns].T + means[columns]
            return np.where(np.isnan(block), expected.astype(block.dtype), block)

        return replace(X.mapped_entries(fill), may_have_gaps=False)


def _rank(n: int, p: int) -> int:
    return min(_MOST_COMPONENTS, n // _SAMPLES_A_COMPONENT, p // 2)


def present_moments(X: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation over the values that are present; or 0 and 0."""

    def moments(block: np.ndarray, _: slice) -> tuple:
        present = ~np.isnan(block)
        # Counting from a value that is there keeps a constant feature exactly constant.
        origin, counts = np.nan_to_num(np.fmax.reduce(block)), np.maximum(present.sum(axis=0), 1)
        values = np.where(present, block - origin, 0)
        offsets = values.sum(axis=0) / counts
        variances = np.einsum("ij,ij->j", values, values) / counts - offsets**2
        return [origin + offsets], [np.sqrt(variances.clip(0))]

    means, spreads = X.over_columns(moments, np.float64)
    return np.concatenate(means), np.concatenate(spreads)
