"""Projection pursuit trees (Lee, Cook, Park and Lee, 2013).

A split finds the best axis for its classes, parts them at the widest interval between their means,
finds the best axis for the two parts, and cuts it. Whole classes go to each side.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.calibration import cautious_inverse_temperature
from widelda.core.discriminant import canonical_axes
from widelda.core.labels import Labels
from widelda.core.moments import class_moments
from widelda.core.penalties import Penalty
from widelda.core.reduction import Reduction, reduce_data
from widelda.core.spectrum import CovarianceMix
from widelda.methods.penalized.shrinkage import choose_shrinkage
from widelda.study.folds import tuning_folds
from widelda.study.study import Study

Found = TypeVar("Found")

_WITHIN = Penalty("diagonal")


@dataclass(frozen=True, eq=False)
class Axis:
    """The best 1-D view under the "within" index, scaled to a penalised variance of 1.

    `means` are the classes' centred means on it. A tuned axis also knows by how much each
    overstates its distance from the others (`optimism`), and its scores' `inverse_temperature`.
    """

    weights: np.ndarray
    means: np.ndarray
    index: float
    shrinkage: float
    variances: np.ndarray
    optimism: np.ndarray | float = 0.0
    inverse_temperature: float = 1.0


@dataclass(frozen=True, eq=False)
class TreeSplit:
    """Go left where x @ axis.weights < cutoff."""

    axis: Axis
    cutoff: float

    @property
    def separation(self) -> float:
        return float(self.axis.means[1] - self.axis.means[0])


def varying_columns(X: Blocks, labels: Labels) -> np.ndarray:
    """The features that are not constant, or all of them if every one is."""
    varies = class_moments(X, labels, dtype=np.float64).total_squares > 0
    return np.flatnonzero(varies | ~varies.any())


def fixed_axis(X: Blocks, labels: Labels, shrinkage: float) -> Axis:
    return _axis(reduce_data(X, labels, _WITHIN, np.float64), shrinkage)


def tuned_axis(X: Blocks, labels: Labels, groups: np.ndarray | None) -> Axis:
    """The axis at the λ with the best held-out scores."""
    study, folds = tuning_folds(Study(X, labels, np.arange(labels.n_classes), groups))
    reduction = reduce_data(study.X, study.labels, _WITHIN, np.float64)
    choice = choose_shrinkage(reduction, study, folds, leave_one_out=False)
    mix = CovarianceMix.of(np.array([choice.shrinkage]), study.labels.degrees_of_freedom)
    offsets = reduction.mean_noise_offsets(mix, study.labels)
    axis = _axis(reduction, choice.shrinkage)
    optimism = 2 * offsets / (np.ptp(axis.means) or np.inf)
    inverse_temperature = choice.inverse_temperature
    if inverse_temperature is None:
        inverse_temperature = cautious_inverse_temperature(
            reduction.moments.centred_means, reduction.directions(mix)[0]
        )
    return replace(axis, optimism=optimism, inverse_temperature=inverse_temperature)


def left_of_widest_interval(means: np.ndarray) -> np.ndarray:
    """Which classes go left, by their means on an axis. The first always does."""
    order = np.argsort(means, kind="stable")
    left = np.argsort(order) <= np.argmax(np.diff(means[order]))
    return left == left[0]


def positions_among(classes: np.ndarray, labels: Labels) -> np.ndarray:
    """Each sample's position among a node's classes, or −1 if it never gets there."""
    positions = np.full(labels.n_classes, -1)
    positions[classes] = np.arange(len(classes))
    return positions[labels.codes]


def cutoff(
    projected: np.ndarray, sides: Labels, rule: int, optimism: np.ndarray | float = 0.0
) -> float:
    """(u_L·w_R + u_R·w_L) / (w_L + w_R), with the centres u and weights w of rules 1 to 8."""
    robust, by_size, by_spread = rule > 4, rule % 2 == 0, (rule - 1) % 4 > 1
    centres, weights = (
        np.bincount(sides.codes, sides.weights * projected) / sides.counts,
        np.ones(2),
    )
    for side in (0, 1) if robust or by_spread else ():
        members = sides.codes == side
        values = np.repeat(projected[members], sides.weights[members].astype(np.intp))
        if robust:
            low, centres[side], high = np.quantile(values, [0.25, 0.5, 0.75])
        if by_spread:
            weights[side] = high - low if robust else values.std(ddof=1 if len(values) > 1 else 0)
    if weights.min() <= 1e-6 * abs(centres[1] - centres[0]) and by_spread:
        weights[:] = 1  # a side that is one point would have the cut run through it
    if by_size:
        weights = weights / np.sqrt(sides.counts) if by_spread else sides.counts
    centres += np.array([1, -1]) * optimism
    return float(centres @ weights[::-1] / weights.sum())


def grow(
    n_classes: int, split_node: Callable[[np.ndarray], tuple[np.ndarray, Found]]
) -> Iterator[tuple[np.ndarray, Found]]:
    """Each split, root first and left before right, with every class's side: −1, +1, or 0.

    `split_node` gets a node's classes. It returns a mask of those that go left, and its split.
    """
    waiting = [np.arange(n_classes)]
    while waiting:
        left, split = split_node(classes := waiting.pop())
        sides = np.zeros(n_classes, np.int8)
        sides[classes] = np.where(left, -1, 1)
        yield sides, split
        waiting += [part for part in (classes[~left], classes[left]) if len(part) > 1]


def leaf_scores(margins: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Samples × classes: minus the sum of the margins by which a sample misses a class's path.

    So the leaf that a sample reaches scores 0, and every other less.
    """
    return -(np.maximum(margins, 0) @ (sides < 0) + np.maximum(-margins, 0) @ (sides > 0))


def children(sides: np.ndarray) -> np.ndarray:
    """Splits × 2, left then right: the next split, or ~k for the leaf of class k."""
    found = np.empty((len(sides), 2), np.intp)
    for split, row in enumerate(sides):
        left, right = np.flatnonzero(row < 0), np.flatnonzero(row > 0)
        found[split, 0] = split + 1 if len(left) > 1 else ~left[0]
        found[split, 1] = split + len(left) if len(right) > 1 else ~right[0]
    return found


def feature_shares(weights: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Each feature's share of the squared weights, on standardised features."""
    squares = weights**2 * variances
    return squares / (squares.sum() or 1.0)


def _axis(reduction: Reduction, shrinkage: float) -> Axis:
    moments = reduction.moments
    mix = CovarianceMix.of(np.array([shrinkage]), moments.degrees_of_freedom)
    directions = reduction.directions(mix)[0]
    values, mixing = canonical_axes(moments.centred_means @ directions, moments.counts)
    weights = directions @ mixing[:, 0]
    index = float(values[0] / (values[0] + moments.degrees_of_freedom))
    return Axis(weights, moments.centred_means @ weights, index, shrinkage, moments.total_variances)
