"""Held-out scores of every candidate rule, on the iterative route.

It is taken where the matrix has too many samples and features to decompose.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.fold import Fold
from widelda.core.krylov import KrylovScatter, krylov_bytes, krylov_scatters
from widelda.core.labels import Labels
from widelda.core.moments import moments_by_fold
from widelda.machine.memory import require_memory
from widelda.methods.self_tuning.iterative_candidates import (
    ClassSpread,
    FactorModel,
    Rules,
    factor_rules,
    ridge_rules,
)
from widelda.methods.self_tuning.screening import best_features, dense_scalings, marginal_screen
from widelda.methods.self_tuning.search import Part, subset_sizes
from widelda.methods.self_tuning.shared_passes import held_out_copy

_MOST_FETCHED = 2**25  # held-out values that come from a cluster at once, to save it passes
_RULES_IN_BASES = 4  # one part's candidates, and their copy for a product, in sizes of a basis


@dataclass(frozen=True, eq=False)
class _FittedPart(Part):
    scatter: KrylovScatter
    factors: FactorModel
    spread: ClassSpread


class IterativeSearch:
    """As `ExactSearch`, in a few products with X. Nothing of side min(n, p) is formed.

    The dense candidates are ridge rules, and factor rules that drop weak features by thresholds.
    So only a budget calls for screened ones, which are factor rules on the best features.
    """

    leave_one_out = False

    def __init__(self, X: Blocks, labels: Labels, folds: list[Fold]) -> None:
        n, p = X.shape
        require_memory(
            (len(folds) + 1 + _RULES_IN_BASES) * krylov_bytes(p, labels.n_classes),
            f"Fitting {labels.n_classes:,} classes to {n:,} samples × {p:,} features",
            "Leave out rare features or classes.",
        )
        self.X, self.labels = X, labels
        n_tested = sum(len(fold.test_rows) for fold in folds)
        is_fetched = not X.is_local and n_tested * p <= _MOST_FETCHED
        self._readable = held_out_copy(X, folds) if is_fetched else X
        trains = [labels, *(fold.train for fold in folds)]
        moments = moments_by_fold(X, labels, trains)
        self._scales = scales = dense_scalings(moments[0])[1]
        parts = list(zip(trains, moments, strict=True))
        scatters, spreads = krylov_scatters(X, scales, parts), ClassSpread.of_parts(X, parts)
        tests = [None, *(fold.test_rows for fold in folds)]
        self.whole, *self._parts = (
            _FittedPart(
                train, rows, own, scatter, FactorModel.of(scatter, scales, own, train), spread
            )
            for (train, own), rows, scatter, spread in zip(
                parts, tests, scatters, spreads, strict=True
            )
        )

    def subset_sizes(self, budget: int | None) -> list[int]:
        varying = max(int(np.count_nonzero(self._scales)), 1)
        return [] if budget is None else subset_sizes(min(budget, varying))

    def dense_scores(self) -> np.ndarray:
        return self._over_folds(self._dense)

    def screened_scores(self, sizes: list[int]) -> np.ndarray:
        return self._over_folds(lambda part: self._screened(part, sizes))

    def refitted(self, sizes: list[int], amounts: np.ndarray) -> Iterator[tuple[Rules, np.ndarray]]:
        for rules in [*self._screened(self.whole, sizes), *self._dense(self.whole)]:
            own, amounts = np.split(amounts, [len(rules.ridges)])
            if own.any():
                yield rules, own

    def middling(self, budget: int | None) -> tuple[Rules, int]:
        rules = self._screened(self.whole, [budget]) if budget else self._dense(self.whole)
        return rules[0], 1  # mildly moderated, with no threshold

    def _dense(self, part: _FittedPart) -> list[Rules]:
        return [
            factor_rules(part.factors, part.spread, part.moments, part.train),
            ridge_rules(part.scatter, self._scales, part.moments, part.train),
        ]

    def _screened(self, part: _FittedPart, sizes: list[int]) -> list[Rules]:
        model, moments = part.factors, part.moments
        if not sizes:
            return []
        weights = model.solve(model.precisions()[0], moments.centred_means.T)
        joint = best_features(weights**2 @ moments.counts * model.uniquenesses, sizes[-1])
        return [
            factor_rules(model, part.spread, moments, part.train, np.sort(order[:size]))
            for order in (marginal_screen(moments, sizes[-1]).order, joint)
            for size in sizes
        ]

    def _over_folds(self, family: Callable[[_FittedPart], list[Rules]]) -> np.ndarray:
        def scores(part: _FittedPart) -> np.ndarray:
            assert part.test_rows is not None
            tests = self._readable.take(part.test_rows)
            return np.concatenate([_scores(tests, rules, part) for rules in family(part)])

        return np.concatenate([scores(part) for part in self._parts], axis=1)


def _scores(X: Blocks, rules: Rules, part: Part) -> np.ndarray:
    """Candidates × samples × K."""
    X = X if rules.columns is None else X.select(rules.columns)
    side_by_side = np.ascontiguousarray(rules.directions.transpose(1, 0, 2), dtype=X.dtype)
    products = X.product(side_by_side.reshape(rules.n_features, -1))
    scores = products.reshape(X.shape[0], len(rules.ridges), -1) + rules.intercepts(part.moments)
    return scores.transpose(1, 0, 2)
