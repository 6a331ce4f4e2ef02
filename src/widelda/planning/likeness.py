"""What the samples' likeness to each other shows, once their class and design are allowed for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.core.moments import reciprocal
from widelda.inference.study_units import units_of
from widelda.study.copies import row_signatures
from widelda.study.study import Study, recoded

_MOST_SAMPLES = 3000  # every pair is compared; of a larger study, only an even part is looked at
_MOST_FEATURES = 3000  # they give a correlation to 0.02
_FEWEST = 8  # samples, and features: with fewer, chance makes close pairs
_MOSTLY_CONSTANT = 0.8  # two samples that share a rare feature would seem alike
_FLATTENED = 0.1  # of the components: the shared factors of real data, which hide a subject's own
_LARGEST_SET = 1 / 4  # of the samples; anything larger is a subtype
_CUTS = 0.15, 0.3, 0.5, 0.67, 0.75  # shares of the merges; the last leaves sets of four on average
_N_COMPONENTS = 10  # a cause that matters is among the leading ones

# A set is closer within than this many robust standard deviations of all pairs, and its likeness
# to its nearest neighbours is below this share of that. benchmarks/studies.py measures the effect.
_NEAR_COPIES, _CLEAR, _LOOSE = (10, 0.4), (4, 0.5), (2.5, 0.75)


@dataclass(frozen=True, eq=False)
class Replicates:
    """Codes for sets of samples. `share` of the samples are in sets that stand out clearly.

    `cuts` join the most alike samples, ever more of them, whether or not they stand out.
    """

    near_copies: np.ndarray
    loose: np.ndarray
    share: float
    cuts: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Likeness:
    """The standardised `residuals` of some `rows`, on some features. `n_equal` rows repeat one."""

    study: Study
    rows: np.ndarray
    residuals: np.ndarray
    n_equal: int

    @classmethod
    def of(cls, prepared: Study) -> "Likeness":
        n, p = prepared.X.shape
        rows = evenly_spaced(n, _MOST_SAMPLES)
        part = prepared.take(rows)
        values = part.X.select(evenly_spaced(p, _MOST_FEATURES)).dense(np.float64)
        n_equal = len(rows) - len(np.unique(row_signatures(Blocks(values))[0]))
        varies = (values == np.median(values, axis=0)).mean(axis=0) < _MOSTLY_CONSTANT
        values = values[:, varies] if varies.sum() >= _FEWEST else values
        residuals = (
            units_of(replace(part, groups=None)).within_classes().residuals(values - values[0])
        )
        lengths = np.linalg.norm(residuals, axis=0)
        return cls(part, rows, residuals[:, lengths > 0] / lengths[lengths > 0], n_equal)

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples' principal components, of unit length, and their variances; largest first."""
        values, is_wide = self.residuals, self.residuals.shape[1] >= len(self.rows)
        variances, axes = np.linalg.eigh(values @ values.T if is_wide else values.T @ values)
        kept = np.flatnonzero(variances > 1e-9 * variances.max(initial=0))[::-1]
        axes, variances = axes[:, kept], variances[kept]
        return axes if is_wide else values @ axes / np.sqrt(variances), variances

    def goes_with(self, terms: np.ndarray, if_untestable: float) -> float:
        """The p-value that these columns, a row a sample, explain a leading component.

        They are untestable where they only restate the class and the design.
        """
        units = units_of(self.study).within_classes()
        contrasts = units.contrasts(units.rows(terms[self.rows]))
        components = self._spectrum[0][:, :_N_COMPONENTS]
        if not contrasts.size or not components.size:
            return 1.0 if contrasts.size else if_untestable
        p_values = units.f_test(units.rows(components), contrasts)[1]
        return float(p_values.min() * len(p_values))

    def replicates(self, n_samples: int) -> Replicates | None:
        """Sets of samples that are far more like each other than like any other sample."""
        if n_samples > len(self.rows) or min(self.residuals.shape) < _FEWEST:
            return None
        components, variances = self._spectrum
        ceiling = variances[int(_FLATTENED * len(variances))]
        trees = [self._tree(components, own) for own in (variances, variances.clip(max=ceiling))]
        found = []
        for tree in trees:
            clear = _isolated_sets(tree, *_CLEAR)
            share = float(np.mean(np.bincount(clear)[clear] > 1))
            copies, loose = (_isolated_sets(tree, *rule) for rule in (_NEAR_COPIES, _LOOSE))
            found.append(Replicates(copies, loose, share, []))
        near_copies = min((each.near_copies for each in found), key=np.max)
        merges = np.arange(n_samples - 1) / n_samples
        cuts = [_sets(tree, merges < share) for tree in trees for share in _CUTS]
        return replace(max(found, key=lambda each: each.share), near_copies=near_copies, cuts=cuts)

    def _tree(self, components: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Average linkage, on Fisher's z of the correlations in robust standard deviations."""
        points = components * np.sqrt(variances)
        points *= reciprocal(np.linalg.norm(points, axis=1))[:, None]
        scores = np.arctanh(squareform(points @ points.T, checks=False).clip(-1 + 1e-9, 1 - 1e-9))
        codes = self.study.labels.codes
        is_same = squareform(codes[:, None] == codes, checks=False)
        for pairs in filter(np.any, (is_same, ~is_same)):  # centring parts a class's own samples
            scores[pairs] -= np.median(scores[pairs])
        scores /= max(1.4826 * np.median(abs(scores)), 0.5 / np.sqrt(self.residuals.shape[1]))
        tree = linkage(scores.max() - scores, "average")
        tree[:, 2] = scores.max() - tree[:, 2]
        return tree


def _isolated_sets(tree: np.ndarray, least_likeness: float, drop: float) -> np.ndarray:
    """Branches that are this alike, and whose next merge is far less so.

    Of nested ones, those are kept whose samples stand furthest apart from the rest in sum.
    """
    n, children, (likeness, sizes) = len(tree) + 1, tree[:, :2].astype(int), tree[:, 2:].T
    next_merge = np.full(2 * n - 1, likeness[-1])
    next_merge[children] = likeness[:, None]
    is_set = (likeness > least_likeness) & (next_merge[n:] < drop * likeness)
    own = (is_set & (sizes <= _LARGEST_SET * n)) * sizes * (likeness - next_merge[n:])
    best = np.zeros(2 * n - 1)
    for merge, pair in enumerate(children):
        best[n + merge] = max(own[merge], best[pair].sum())
    return _sets(tree, own > best[children].sum(axis=1))


def _sets(tree: np.ndarray, is_set: np.ndarray) -> np.ndarray:
    """A code for each sample, from the largest of the branches in this mask."""
    n, children = len(tree) + 1, tree[:, :2].astype(int)
    owner = np.full(2 * n - 1, -1)
    for merge in range(n - 2, -1, -1):
        if owner[n + merge] < 0 and is_set[merge]:
            owner[n + merge] = n + merge
        owner[children[merge]] = owner[n + merge]
    return recoded(np.where(owner[:n] < 0, np.arange(n), owner[:n]))
