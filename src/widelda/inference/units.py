"""The independent units of a study, and the linear model that every test adjusts them by."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from widelda.core.blocks import Blocks, as_blocks
from widelda.core.moments import VARIANCE_FLOOR, reciprocal

# Units. On the curved covariate of tests/evaluation/test_safeguards.py, strata of up to 8, 16, 32
# and 64 gave 4%, 4%, 14% and 28% false findings.
_LARGEST_STRATUM = 16
_ROUNDING = 1e-7  # a column that an adjustment shrinks below this share was explained in full
_SPARSE_ROUNDING = 1e-11  # the same for sums of squares that were never centred
_MOST_SPARSE_STRATA = 500  # each takes a dense row of sums


@dataclass(frozen=True, eq=False)
class Units:
    """What is independent under the null: samples, or the means of a group's samples of one class.

    Attributes
    ----------
    codes : array of shape (n_units,)
    strata : array of shape (n_units,)
        Labels are exchangeable within one: a batch, or a group that holds several classes.
    covariates : array of shape (n_units, n_terms)
    unit_of : array of shape (n_samples,)
    averaging : sparse array of shape (n_units, n_samples), or None without groups
    """

    codes: np.ndarray
    strata: np.ndarray
    covariates: np.ndarray
    unit_of: np.ndarray
    averaging: Any

    def rows(self, block: np.ndarray) -> np.ndarray:
        """From samples × columns to units × columns."""
        return block if self.averaging is None else self.averaging @ block

    def with_means(self, X: Blocks) -> tuple["Units", Blocks]:
        """Units and values whose `rows` are the same. Sparse samples are averaged once, here."""
        if self.averaging is None or not X.prefers_products:
            return self, X
        return replace(self, averaging=None), as_blocks(self.averaging @ X.nonzeros)

    @property
    def indicators(self) -> np.ndarray:
        return np.eye(self.codes.max() + 1)[self.codes]

    def within_classes(self) -> "Units":
        """The same units, adjusted for their class as well."""
        return replace(self, covariates=np.hstack([self.covariates, self.indicators]))

    def for_shuffling(self) -> "Units":
        """With strata so narrow in the covariates that a shuffle keeps their link to the label.

        They are cut along the label's regression on the covariates, as in propensity subclasses.
        """
        if not self.basis.size:
            return self
        expected = self.basis @ (self.basis.T @ self.indicators)
        strata, pending = self.strata.copy(), list(range(self.strata.max() + 1))
        while pending:
            members = np.flatnonzero(strata == (stratum := pending.pop()))
            if len(members) <= _LARGEST_STRATUM:
                continue
            centred = expected[members] - expected[members].mean(axis=0)
            places = (centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]).round(9)
            middle = np.median(places)
            upper = min(places > middle, places >= middle, key=lambda side: abs(side.mean() - 0.5))
            if 0 < upper.sum() < len(members):
                strata[members[upper]] = strata.max() + 1
                pending += [stratum, strata.max()]
        return replace(self, strata=strata)

    def shuffles(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The true labels and then `count` shuffles of them within the strata, as rows."""
        shuffles = np.tile(self.codes.astype(np.int32), (count + 1, 1))
        for stratum in np.unique(self.strata):
            members = np.flatnonzero(self.strata == stratum)
            shuffles[1:, members] = rng.permuted(shuffles[1:, members], axis=1)
        return shuffles

    @cached_property
    def basis(self) -> np.ndarray:
        """Orthonormal columns for what the covariates add to the strata."""
        return _orthonormal(self._centred(self.covariates), self.covariates)

    @cached_property
    def residual_shares(self) -> np.ndarray:
        """1 − each unit's leverage in the adjustment. They sum to its degrees of freedom."""
        leverages = 1 / np.bincount(self.strata)[self.strata] + (self.basis**2).sum(axis=1)
        return (1 - leverages).clip(0)

    def residuals(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """What strata and covariates leave of the units' values; times √weights if given."""
        centred, basis = self._centred(values, weights), self.basis
        if weights is not None:
            roots = np.sqrt(weights)[:, None]
            centred *= roots
            basis = np.linalg.qr(roots * self._centred(basis, weights))[0]
        if basis.size:
            centred -= basis @ (basis.T @ centred)
        # A column that the adjustment explains in full is left with only rounding error.
        centred[:, _squares(centred) <= _ROUNDING**2 * _squares(values)] = 0
        return centred

    def _centred(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        n, strata = len(self.codes), self.strata
        weights = np.ones(n) if weights is None else weights
        shares = weights / np.bincount(strata, weights)[strata]
        if not strata.any():
            return values - shares @ values
        return values - (sparse.csr_array((shares, (strata, np.arange(n)))) @ values)[strata]

    def contrasts(self, terms: np.ndarray) -> np.ndarray:
        """Orthonormal columns for what `terms` add to the adjustment."""
        return _orthonormal(self.residuals(terms), terms)

    @cached_property
    def class_contrasts(self) -> np.ndarray:
        return self.contrasts(self.indicators)

    def f_test(
        self, values: np.ndarray, contrasts: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each column's F statistic and p-value, for the class or for other `contrasts`."""
        contrasts = self.class_contrasts if contrasts is None else contrasts
        residuals = self.residuals(values)
        return self._f_test(_squares(residuals), _squares(contrasts.T @ residuals), contrasts)

    def _f_test(
        self, total: np.ndarray, between: np.ndarray, contrasts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        between_df = max(contrasts.shape[1], 1)
        within_df = max(round(self.residual_shares.sum()) - between_df, 1)
        within = np.maximum(total - between, VARIANCE_FLOOR * total)
        f_values = between * reciprocal(within) * within_df / between_df
        return f_values, fdtrc(between_df, within_df, f_values)

    def class_tests(self, X: Blocks) -> np.ndarray:
        """3 × features: F, its p-value, and the p-value of the studentised test."""
        units, X = self.with_means(X)
        contrasts = units.class_contrasts

        def tests(total: np.ndarray, between: np.ndarray, squares: np.ndarray) -> np.ndarray:
            plain = units._f_test(total, between, contrasts)
            return np.array([*plain, units._studentised_p_values(total, between, squares)])

        def of_block(block: np.ndarray, _: slice) -> tuple:
            residuals = units.residuals(units.rows(block - block[0]))
            fitted = contrasts.T @ residuals
            squares = units.indicators.T @ (residuals - contrasts @ fitted) ** 2
            return ([tests(_squares(residuals), _squares(fitted), squares)],)

        if X.prefers_products and units.strata.max() < _MOST_SPARSE_STRATA:
            return tests(*units._sparse_squares(X))
        return np.hstack(X.over_columns(of_block, np.float64)[0])

    def _sparse_squares(self, X: Blocks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The total, between-class and each class's residual sums of squares, from products.

        With orthonormal terms H and a = H'x, a class's rows leave |x|² − 2·a'H'x + a'H'H·a.
        """
        n, n_contrasts = len(self.codes), self.class_contrasts.shape[1]
        roots = np.bincount(self.strata)[self.strata] ** -0.5
        strata = sparse.csr_array((roots, (np.arange(n), self.strata)))
        others = np.hstack([self.basis, self.class_contrasts])
        members = [np.flatnonzero(self.codes == code) for code in range(self.codes.max() + 1)]

        def on_terms(rows: np.ndarray, part: Blocks) -> np.ndarray:
            by_stratum = (strata[rows].T @ part.nonzeros).toarray()
            return np.vstack([by_stratum, part.transposed_product(others[rows]).T])

        fitted = np.zeros((strata.shape[1] + others.shape[1], X.shape[1]))
        for rows in members:
            fitted += on_terms(rows, X.take(rows))
        squares, raw = [], np.zeros(X.shape[1])
        for rows in members:
            part, terms = X.take(rows), sparse.hstack([strata[rows], others[rows]])
            own = part.squared().transposed_product(np.ones(len(rows)))
            shift = (terms.T @ terms) @ fitted - 2 * on_terms(rows, part)
            squares.append(np.maximum(own + np.einsum("ij,ij->j", fitted, shift), 0))
            raw += own
        between = _squares(fitted[len(fitted) - n_contrasts :])
        total = between + np.sum(squares, axis=0)
        by_class, is_constant = np.array(squares), total <= _SPARSE_ROUNDING * raw
        total[is_constant] = between[is_constant] = by_class[:, is_constant] = 0
        return total, between, by_class

    def _studentised_p_values(
        self, total: np.ndarray, between: np.ndarray, squares: np.ndarray
    ) -> np.ndarray:
        """Tests of equal means that let each class have a spread of its own.

        The between-class sum of squares is divided by its expectation Σ a_k·s_k², with a_k the
        leverage of class k (Brown and Forsythe, 1974). For two classes that is Welch's test.
        Both degrees of freedom are Satterthwaite's.
        """
        contrasts, members = self.class_contrasts, self.indicators.T
        leverages = members @ _squares(contrasts.T)
        class_df = members @ self.residual_shares - leverages
        variances = np.where(
            class_df[:, None] < 0.5,  # too small a class to show its own spread
            squares.sum(axis=0) / max(class_df.sum(), 1),
            squares / class_df.clip(0.5)[:, None],
        )
        variances = np.maximum(variances, VARIANCE_FLOOR * total / len(self.codes))
        parts = leverages[:, None] * variances
        expected = parts.sum(axis=0)
        within_df = expected**2 * reciprocal((1 / class_df.clip(0.5)) @ parts**2)
        shares = members.mean(axis=1)
        spread = (1 - 2 * shares) @ variances**2 + (shares @ variances) ** 2
        between_df = ((1 - shares) @ variances) ** 2 * reciprocal(spread)
        between_df = between_df.clip(1, max(contrasts.shape[1], 1))
        return fdtrc(between_df, within_df.clip(1), between * reciprocal(expected))


def _squares(columns: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", columns, columns)


def _orthonormal(columns: np.ndarray, before: np.ndarray) -> np.ndarray:
    if not columns.size:
        return columns
    axes, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, lengths > _ROUNDING * np.sqrt(_squares(before).max())]
