"""Forests of projection pursuit trees (da Silva, Cook and Lee).

Whatever a tree learns, from scales to its choice of features, comes from its bootstrap alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dsyevr
from scipy.special import softmax

from widelda.core.blocks import Blocks
from widelda.core.calibration import calibrate
from widelda.core.labels import Labels
from widelda.methods.pursuit import tree
from widelda.methods.pursuit.bootstrap_tables import BootstrapTables, compress

_FEWEST_KEPT, _MOST_KEPT = 10, 2000  # screened features: from sparse splits to nearly dense ones
_DRAWN_SHRINKAGE = (0.003, 0.9)  # from nearly plain LDA to nearly diagonal LDA
_LARGEST_MISS = 0.5  # the most that a tree counts against a class, in distances between two sides


@dataclass(frozen=True)
class TreeSettings:
    """How trees grow. With `shrinkage` None, each split draws its own."""

    n_drawn: int
    shrinkage: float | None
    rule: int
    screening: bool
    robust: bool

    @property
    def most_features(self) -> int:
        return min(self.n_drawn, _MOST_KEPT) if self.screening else self.n_drawn

    def most_in_a_tree(self, X: Blocks, labels: Labels) -> int:
        return min(X.shape[1], (labels.n_classes - 1) * self.most_features)


@dataclass(frozen=True, eq=False)
class Splits:
    """Splits in flat arrays, K − 1 to a tree. Split s owns the next `sizes[s]` of `features`.

    Its margin is compressed(x[features]) @ weights − cutoff: positive to the right, and in units
    of the distance between the sides' means. `tail_scales` (2 × features) holds the centres and
    spreads for `compress`, and is empty for linear splits.
    """

    sides: np.ndarray
    cutoffs: np.ndarray
    sizes: np.ndarray
    features: np.ndarray
    weights: np.ndarray
    tail_scales: np.ndarray

    def scores(self, X: Blocks, votes: bool) -> np.ndarray:
        """Samples × classes: the mean over trees of their votes, or of their leaf scores."""
        used, positions = np.unique(self.features, return_inverse=True)
        n_splits = self.sides.shape[1] - 1
        starts = np.append(0, np.cumsum(self.sizes))

        def mean_score(block: np.ndarray, _: slice) -> tuple:
            by_feature = np.ascontiguousarray(block.T)
            total = np.zeros((len(block), n_splits + 1))
            for root in range(0, len(self.sides), n_splits):
                own, edges = slice(root, root + n_splits), starts[root : root + n_splits + 1]
                span = slice(edges[0], edges[-1])
                # A tree's splits mostly share their compressed features: make each once.
                first, columns = _distinct(positions[span], self.tail_scales[:, span])
                values = by_feature[positions[span][first]]
                if self.tail_scales.size:
                    compress(values, self.tail_scales[:, span][:, first])
                weights = np.zeros((n_splits, len(first)))
                weights[np.repeat(np.arange(n_splits), self.sizes[own]), columns] = self.weights[
                    span
                ]
                total += _tree_scores(
                    (weights @ values).T - self.cutoffs[own], self.sides[own], votes
                )
            return ([total * n_splits / len(self.sides)],)

        return np.concatenate(X.select(used).over_rows(mean_score, np.float64)[0])


@dataclass(frozen=True, eq=False)
class GrownTree:
    """A tree, its features' importance, and its scores for the rows that it did not see."""

    splits: Splits
    importance: np.ndarray
    oob_rows: np.ndarray
    oob_scores: np.ndarray


def grow_tree(
    X: Blocks, labels: Labels, groups: np.ndarray | None, settings: TreeSettings, seed: int
) -> GrownTree:
    rng = np.random.default_rng(seed)
    drawn = labels.reweighted(bootstrap(labels, groups, rng))
    tables = BootstrapTables(X, drawn, settings.most_in_a_tree(X, labels), settings.robust)
    sides, found = zip(
        *tree.grow(labels.n_classes, lambda classes: _random_split(tables, classes, settings, rng)),
        strict=True,
    )
    features, weights, cutoffs, importance = zip(*found, strict=True)
    sizes, used = np.array([len(each) for each in features]), np.concatenate(features)
    slots = tables.slots[used]
    scales = tables.tail_scales[:, slots] if settings.robust else np.empty((2, 0))
    splits = Splits(
        np.array(sides), np.array(cutoffs), sizes, used, np.concatenate(weights), scales
    )
    by_slot = np.zeros((len(sizes), tables.n_used))
    by_slot[np.repeat(np.arange(len(sizes)), sizes), slots] = splits.weights
    margins = (by_slot @ tables.values[: tables.n_used, len(tables.rows) :]).T - splits.cutoffs
    scores = _tree_scores(margins, splits.sides, votes=settings.shrinkage is not None)
    return GrownTree(splits, np.concatenate(importance), tables.oob_rows, scores)


def bootstrap(labels: Labels, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """How often each row is drawn: within its class, and with the rest of its group."""
    units = np.arange(len(labels.codes)) if groups is None else groups
    # A group with several classes is drawn with the rarest of them.
    strata = np.empty(units.max() + 1, np.intp)
    commonest_first = np.argsort(-labels.counts[labels.codes], kind="stable")
    strata[units[commonest_first]] = labels.codes[commonest_first]
    members, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
    drawn = (np.cumsum(sizes) - sizes)[strata] + rng.integers(sizes[strata])
    counts = np.bincount(members[drawn], minlength=len(strata)).astype(float)
    for absent in np.flatnonzero(np.bincount(labels.codes, counts[units]) == 0):
        counts[rng.choice(units[labels.codes == absent])] += 1
    return counts[units]


def calibration(scores: np.ndarray, labels: Labels, priors: np.ndarray) -> tuple[float, np.ndarray]:
    """The factor and intercepts that turn out-of-bag scores into log probabilities.

    A small class's mean is noisy, so new samples look far from it. Centring the scores on the
    out-of-bag class means undoes that.
    """
    if not labels.counts.all():
        # Some class was never out of bag: let unanimous trees mean about 90%.
        return np.log(10 * len(priors)) / _LARGEST_MISS, np.zeros(len(priors))
    centre = (labels.averaging @ scores).mean(axis=0)
    factor = float(calibrate((scores - centre)[None], labels, priors).inverse_temperature[0])
    return factor, np.log(priors) - factor * centre


def probabilities(
    scores: np.ndarray, inverse_temperature: float | None, intercepts: np.ndarray
) -> np.ndarray:
    """From mean leaf scores and their calibration, or from votes where there is no temperature."""
    if inverse_temperature is not None:
        return softmax(inverse_temperature * scores + intercepts, axis=1)
    weighted = scores * np.exp(intercepts)
    return weighted / weighted.sum(axis=1, keepdims=True)


def _tree_scores(margins: np.ndarray, sides: np.ndarray, votes: bool) -> np.ndarray:
    scores = tree.leaf_scores(margins, sides)
    if votes:  # a split with nothing to go by shares its vote out
        return (scores == 0) / np.count_nonzero(scores == 0, axis=1, keepdims=True)
    return np.maximum(scores, -_LARGEST_MISS)


def _distinct(features: np.ndarray, tail_scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of one of each pair of a feature and its scales, and which one each pair is."""
    order = np.argsort(features)
    keys = np.vstack([features, *tail_scales] if tail_scales.size else [features])[:, order]
    is_new = np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0))
    kinds = np.empty_like(order)
    kinds[order] = np.cumsum(is_new) - 1
    return order[is_new], kinds


def _random_split(
    tables: BootstrapTables, classes: np.ndarray, settings: TreeSettings, rng: np.random.Generator
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, float, np.ndarray]]:
    """The classes that go left, and the split's features, weights, cut-off and importances."""
    features = rng.permutation(tables.X.shape[1])[: settings.n_drawn]
    n_kept, shrinkage = len(features), _log_uniform(*_DRAWN_SHRINKAGE, rng)
    shrinkage = shrinkage if settings.shrinkage is None else settings.shrinkage
    if settings.screening:
        features = tables.screened(classes, features, _MOST_KEPT)
        # The range runs past the last feature, so that a fair share of splits keep them all.
        n_kept = round(_log_uniform(_FEWEST_KEPT, max(4 * len(features), _FEWEST_KEPT), rng))
    slots, everything = tables.slots_of(features), np.arange(len(features))
    node, positions = tables.moments(classes, slots), tree.positions_among(classes, tables.labels)
    rows = np.flatnonzero(positions >= 0)
    positions, frequencies = positions[rows], tables.labels.weights[rows]

    left = np.array([True, False])
    if len(classes) > 2:
        best = node.select(kept := node.best(n_kept, everything))
        residuals = tables.values_at(slots[kept], rows) * np.sqrt(frequencies)
        between = best.means @ best.directions(residuals, shrinkage)
        roots = np.sqrt(node.counts)  # the leading canonical axis has the class means u / √n_k
        left = tree.left_of_widest_interval(
            _leading_eigenvector(roots * between * roots[:, None]) / roots
        )

    halves, side_of = node.by_side(left), (~left).astype(np.intp)
    halves = halves.select(kept := halves.best(n_kept, everything))
    # A sample's residual from its side is that from its class, plus the class's from the side.
    offsets = node.means.take(kept, axis=1) - halves.means[side_of]
    residuals = tables.values_at(slots[kept], rows) + offsets[positions].T
    directions = halves.directions(residuals * np.sqrt(frequencies), shrinkage)
    weights = directions[:, 1] - directions[:, 0]
    weights /= (halves.means[1] - halves.means[0]) @ weights or np.inf
    projected = (
        weights @ residuals + ((halves.means + node.centre[kept]) @ weights)[side_of[positions]]
    )
    cutoff = tree.cutoff(projected, Labels(side_of[positions], frequencies, 2), settings.rule)
    importance = frequencies.sum() * tree.feature_shares(weights, halves.total)
    return left, (features[kept], weights, cutoff, importance)


def _leading_eigenvector(matrix: np.ndarray) -> np.ndarray:
    return dsyevr(matrix, range="I", il=len(matrix), iu=len(matrix))[1][:, 0]


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())
