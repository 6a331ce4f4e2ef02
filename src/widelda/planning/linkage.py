"""Average-linkage clustering of samples by their correlations, for any number of samples.

One tree compares every pair. A long study is therefore divided into parts that keep each sample
with its nearest neighbours among all samples, and each part gets a tree.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, linkage
from scipy.spatial.distance import squareform
from scipy.stats import median_abs_deviation

from widelda.core.blocks import evenly_spaced
from widelda.core.moments import reciprocal
from widelda.study.study import recoded

ROWS_AT_ONCE = 3000  # a tree of so many samples takes about a second
_LARGEST_SET = 1 / 4  # of the samples; anything larger is a subtype
_NEIGHBOURS = 30  # of each sample, in a long study; the last shows how alike mere neighbours are
_LINKS = 8  # the nearest of those, which keep a set in one part
N_PROBES = 500  # they give a share to about two points
_PAIRS_AT_ONCE = 2**22
_NEARLY_ONE = 1 - 1e-9  # keeps Fisher's z of two equal samples finite


@dataclass(frozen=True, eq=False)
class Correlations:
    """Fisher's z of the correlation of two samples, in robust standard deviations of all pairs.

    Attributes
    ----------
    points : array of shape (n_samples, n_components)
        Rows of unit length.
    codes : array of shape (n_samples,)
    medians : array of shape (2,)
        For pairs from two classes, and from one. They differ, because taking out a class's mean
        makes its own samples slightly unlike each other.
    spread : float
    """

    points: np.ndarray
    codes: np.ndarray
    medians: np.ndarray
    spread: float

    @classmethod
    def of(cls, points: np.ndarray, codes: np.ndarray) -> "Correlations":
        points = points * reciprocal(np.linalg.norm(points, axis=1))[:, None]
        rows = evenly_spaced(len(points), ROWS_AT_ONCE)
        z = cls(points, codes, np.zeros(2), 1.0).within(rows)
        is_same = squareform(codes[rows, None] == codes[rows], checks=False)
        medians = np.array([np.median(z[at]) if at.any() else 0.0 for at in (~is_same, is_same)])
        spread = median_abs_deviation(z - medians[is_same.astype(int)], scale="normal")
        # Where most pairs tie, half the spread of pure noise stands in.
        return cls(points, codes, medians, max(float(spread), 0.5 / np.sqrt(points.shape[1])))

    def _scaled(self, correlations: np.ndarray, is_same: np.ndarray) -> np.ndarray:
        z = np.arctanh(correlations.astype(np.float64).clip(-_NEARLY_ONE, _NEARLY_ONE))
        return (z - self.medians[is_same.astype(int)]) / self.spread

    def within(self, rows: np.ndarray) -> np.ndarray:
        """For every pair of these samples, in SciPy's condensed order."""
        points, codes = self.points[rows], self.codes[rows]
        pairs = points @ points.T, codes[:, None] == codes
        return self._scaled(*(squareform(each, checks=False) for each in pairs))

    def nearest(self, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each of these samples' nearest neighbours among all, and their scores: rows × count."""
        points, neighbours, scores = self.points.astype(np.float32), [], []
        for some in np.array_split(rows, 1 + len(rows) * len(points) // _PAIRS_AT_ONCE):
            correlations = points[some] @ points.T
            correlations[np.arange(len(some)), some] = -1
            best = np.argpartition(correlations, -count, axis=1)[:, -count:].copy()
            is_same = self.codes[best] == self.codes[some, None]
            neighbours.append(best)
            scores.append(self._scaled(np.take_along_axis(correlations, best, 1), is_same))
        return np.vstack(neighbours), np.vstack(scores)

    @cached_property
    def _probed(self) -> np.ndarray:
        probes = np.random.default_rng(0).choice(len(self.points), N_PROBES, replace=False)
        return self.nearest(probes, _NEIGHBOURS)[1]

    def share_in_sets(self, least_likeness: float, drop: float) -> float:
        """A quick estimate for a long study, from some samples that are each compared with all.

        It counts those with a neighbour this alike, whose further neighbours are far less so.
        """
        nearest, furthest = self._probed.max(axis=1), self._probed.min(axis=1)
        return float(np.mean((nearest > least_likeness) & (furthest < drop * nearest)))


@dataclass(frozen=True, eq=False)
class Linkage:
    """For each part, its `rows` and its tree, in SciPy's form but with likeness for height."""

    parts: list[np.ndarray]
    trees: list[np.ndarray]

    @classmethod
    def of(cls, correlations: Correlations) -> "Linkage":
        parts, trees = _parts(correlations), []
        for rows in parts:
            scores = correlations.within(rows)
            tree = linkage(scores.max() - scores, "average")
            tree[:, 2] = scores.max() - tree[:, 2]
            trees.append(tree)
        return cls(parts, trees)

    def isolated_sets(self, least_likeness: float, drop: float) -> np.ndarray:
        """A code for each sample, from branches this alike whose next merge is far less so."""
        largest = _LARGEST_SET * sum(map(len, self.parts))
        return self._sets(lambda tree: _isolated_branches(tree, least_likeness, drop, largest))

    def cut(self, share: float) -> np.ndarray:
        """A code for each sample, after this share of the merges."""
        return self._sets(lambda tree: np.arange(len(tree)) / (len(tree) + 1) < share)

    def _sets(self, chosen_merges: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        codes, n_sets = np.empty(sum(map(len, self.parts)), dtype=np.intp), 0
        for rows, tree in zip(self.parts, self.trees, strict=True):
            codes[rows] = n_sets + _largest_branches(tree, chosen_merges(tree))
            n_sets = codes[rows].max() + 1
        return codes


def _parts(correlations: Correlations) -> list[np.ndarray]:
    """Link neighbours, the closest first, into clusters of bounded size; then pack those."""
    n, size = len(correlations.points), ROWS_AT_ONCE // 2
    if n <= ROWS_AT_ONCE:
        return [np.arange(n)]
    neighbours, scores = correlations.nearest(np.arange(n), _LINKS)
    links, clusters = np.argsort(-scores, axis=None, kind="stable"), DisjointSet(range(n))
    for one, other in zip((links // _LINKS).tolist(), neighbours.flat[links].tolist(), strict=True):
        if clusters.subset_size(one) + clusters.subset_size(other) <= size:
            clusters.merge(one, other)
    cluster_of = recoded(np.array([clusters[row] for row in range(n)]))
    sizes = np.bincount(cluster_of)
    starts = np.minimum(np.cumsum(sizes) - sizes, n - size)  # so that the last part is not tiny
    part_of = (starts // size)[cluster_of]
    return [np.flatnonzero(part_of == part) for part in np.unique(part_of)]


def _isolated_branches(
    tree: np.ndarray, least_likeness: float, drop: float, largest: float
) -> np.ndarray:
    """A mask of merges. Of nested ones, those that stand furthest apart from the rest in sum."""
    n, children, (likeness, sizes) = len(tree) + 1, tree[:, :2].astype(int), tree[:, 2:].T
    next_merge = np.full(2 * n - 1, likeness[-1])
    next_merge[children] = likeness[:, None]
    is_set = (likeness > least_likeness) & (next_merge[n:] < drop * likeness) & (sizes <= largest)
    isolation = np.where(is_set, sizes * (likeness - next_merge[n:]), 0)
    best = np.zeros(2 * n - 1)
    for merge, pair in enumerate(children):
        best[n + merge] = max(isolation[merge], best[pair].sum())
    return isolation > best[children].sum(axis=1)


def _largest_branches(tree: np.ndarray, is_chosen: np.ndarray) -> np.ndarray:
    """A code for each sample, from the largest of the chosen merges that holds it."""
    n, children = len(tree) + 1, tree[:, :2].astype(int)
    owner = np.full(2 * n - 1, -1)
    for merge in range(n - 2, -1, -1):
        if owner[n + merge] < 0 and is_chosen[merge]:
            owner[n + merge] = n + merge
        owner[children[merge]] = owner[n + merge]
    return recoded(np.where(owner[:n] < 0, np.arange(n), owner[:n]))
