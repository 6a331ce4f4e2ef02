"""Forests of projection pursuit trees (da Silva, Cook and Lee).

Whatever a split learns, from scales to its choice of features, comes from its bootstrap alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from widelda.core.blocks import Blocks, as_blocks
from widelda.core.calibration import calibrate
from widelda.core.labels import Labels
from widelda.core.moments import class_moments
from widelda.methods.pursuit import tree
from widelda.methods.pursuit.path import ranked_features

_FEWEST_KEPT, _MOST_KEPT = 10, 2000  # screened features: from sparse splits to nearly dense ones
_DRAWN_SHRINKAGE = (0.003, 0.9)  # from nearly plain LDA to nearly diagonal LDA
_LINEAR_RANGE = 2.0  # typical deviations, beyond which a feature's tails are compressed
_ENOUGH_FOR_MEDIANS = 256  # samples: their median is within a tenth of a standard deviation
_SMALL_NODE = 2**22  # values, which are worth copying out once
_LARGEST_MISS = 0.5  # of the gap between two sides: no tree counts more against a class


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


@dataclass(frozen=True, eq=False)
class Splits:
    """Splits in flat arrays, K − 1 to a tree. Split s owns the next `sizes[s]` of `features`.

    Its margin is compressed(x[features]) @ weights − cutoff: positive to the right, and in units
    of the gap between the sides' means. `tail_scales` (2 × features) holds the centres and spreads
    for `compressed`, and is empty for linear splits.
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
        ends, n_classes = np.cumsum(self.sizes), self.sides.shape[1]

        def mean_score(block: np.ndarray, _: slice) -> tuple:
            by_feature = np.ascontiguousarray(block.T)
            margins = np.empty((len(ends), len(block)))
            for split, span in enumerate(map(slice, ends - self.sizes, ends)):
                values = compressed(by_feature[positions[span]].T, self.tail_scales[:, span])
                margins[split] = values @ self.weights[span] - self.cutoffs[split]
            total = np.zeros((len(block), n_classes))
            for root in range(0, len(ends), n_classes - 1):
                own = slice(root, root + n_classes - 1)
                scores = tree.leaf_scores(margins[own].T, self.sides[own])
                if votes:  # a split with nothing to go by shares its vote out
                    total += (scores == 0) / np.count_nonzero(scores == 0, axis=1, keepdims=True)
                else:
                    total += np.maximum(scores, -_LARGEST_MISS)
            return ([total * (n_classes - 1) / len(ends)],)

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
    drawn = bootstrap(labels, groups, rng)
    uses: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def split_node(rows: np.ndarray, node: Labels) -> tree.Split:
        split, features, tail_scales = _random_split(X.take(rows), node, settings, rng)
        uses.append((features, tail_scales, node.counts.sum() * tree.feature_shares(split.axis)))
        return split

    sides, found = zip(*tree.grow(labels.reweighted(drawn), split_node), strict=True)
    features, tail_scales, importance = zip(*uses, strict=True)
    splits = Splits(
        np.array(sides),
        np.array([split.cutoff / (split.gap or np.inf) for split in found]),
        np.array([len(each) for each in features]),
        np.concatenate(features),
        np.concatenate([split.axis.weights / (split.gap or np.inf) for split in found]),
        np.hstack(tail_scales),
    )
    oob = np.flatnonzero(drawn == 0)
    scores = splits.scores(X.take(oob), votes=settings.shrinkage is not None)
    return GrownTree(splits, np.concatenate(importance), oob, scores)


def bootstrap(labels: Labels, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """How often each row is drawn: within its class, and with the rest of its group."""
    units = np.arange(len(labels.codes)) if groups is None else groups
    # A group with several classes is drawn with the rarest of them.
    strata = np.empty(units.max() + 1, np.intp)
    commonest_first = np.argsort(-labels.counts[labels.codes], kind="stable")
    strata[units[commonest_first]] = labels.codes[commonest_first]
    counts = np.zeros(len(strata))
    for code in range(labels.n_classes):
        members = np.flatnonzero(strata == code)
        np.add.at(counts, rng.choice(members, len(members)), 1)
    for absent in np.flatnonzero(np.bincount(labels.codes, counts[units]) == 0):
        counts[rng.choice(units[labels.codes == absent])] += 1
    return counts[units]


def compressed(values: np.ndarray, tail_scales: np.ndarray) -> np.ndarray:
    """asinh((x − centre) / spread): linear near the centre, and logarithmic in the tails."""
    if not tail_scales.size:
        return values
    scaled = values - tail_scales[0]
    scaled /= tail_scales[1]
    return np.arcsinh(scaled, out=scaled)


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


def _random_split(
    X: Blocks, labels: Labels, settings: TreeSettings, rng: np.random.Generator
) -> tuple[tree.Split, np.ndarray, np.ndarray]:
    """A split on some of a random draw of features, those features, and their tail_scales."""
    features = np.sort(rng.choice(X.shape[1], settings.n_drawn, replace=False))
    n_kept, shrinkage = len(features), _log_uniform(*_DRAWN_SHRINKAGE, rng)
    shrinkage = shrinkage if settings.shrinkage is None else settings.shrinkage
    if settings.screening:
        features = features[_best_features(X.select(features), labels, _MOST_KEPT)]
        # The range runs past the last feature, so that a fair share of splits keep them all.
        n_kept = round(_log_uniform(_FEWEST_KEPT, max(4 * len(features), _FEWEST_KEPT), rng))
    X = X.select(features)
    if X.shape[0] * X.shape[1] <= _SMALL_NODE:
        X = as_blocks(X.dense(np.float64))
    tail_scales = _tail_scales(X) if settings.robust else np.empty((2, 0))

    def best_values(labels: Labels) -> tuple[np.ndarray, Blocks]:
        kept = _best_features(values, labels, n_kept)
        return kept, values.select(kept)

    values = _compressed_view(X, tail_scales)
    left, sides = tree.two_sides(
        labels, lambda labels: tree.fixed_axis(best_values(labels)[1], labels, shrinkage)
    )
    kept, best = best_values(sides)
    axis = tree.fixed_axis(best, sides, shrinkage)
    split = tree.Split(axis, tree.cutoff(best, sides, axis, settings.rule), left)
    return split, features[kept], tail_scales[:, kept] if settings.robust else tail_scales


def _best_features(X: Blocks, labels: Labels, count: int) -> np.ndarray:
    if count >= X.shape[1]:
        return np.arange(X.shape[1])
    return np.sort(ranked_features(class_moments(X, labels, dtype=np.float64))[:count])


def _tail_scales(X: Blocks) -> np.ndarray:
    """Each feature's median, and a multiple of the median of its nonzero deviations from it."""
    n = min(X.shape[0], _ENOUGH_FOR_MEDIANS)
    sample = X if n == X.shape[0] else X.take(np.arange(n) * X.shape[0] // n)
    values = np.array(sample.dense(np.float64).T, order="C")
    values.sort()
    centre = (values[:, (n - 1) // 2] + values[:, n // 2]) / 2
    values -= centre[:, None]
    np.abs(values, out=values).sort()
    middle = np.minimum(n - (np.count_nonzero(values, axis=1) + 1) // 2, n - 1)
    spread = _LINEAR_RANGE * values[np.arange(len(values)), middle]
    if n < X.shape[0] and not spread.all():  # the sample may have missed a rare value
        moments = class_moments(X, Labels.unweighted(np.zeros(X.shape[0], np.intp)))
        spread = np.where(spread > 0, spread, np.sqrt(moments.total_squares))
    return np.array([centre, np.where(spread > 0, spread, 1)])


def _compressed_view(X: Blocks, tail_scales: np.ndarray) -> Blocks:
    if X.columns is None:
        return as_blocks(compressed(X.dense(), tail_scales))
    if not tail_scales.size:
        return X
    by_column = np.empty((2, X.data.shape[1]))
    by_column[:, X.columns] = tail_scales
    return X.mapped(lambda block, _, columns: compressed(block, by_column[:, columns]))


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())
