"""Look at the values to see which transforms suit them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import kruskal

from widelda.core.blocks import Blocks, evenly_spaced, has_missing
from widelda.core.labels import Labels
from widelda.preprocessing.preparation import Preparation, sample_totals

NORMALIZE_CHOICES = ("auto", "none", "total")
FEWEST_PARTS = 20  # a handful of whole-number columns are not parts of one total
_ASINH_SCALES = 4.0 ** np.array([1, 0, -1, -2])  # times the median size of the nonzero values
_LIKELIHOOD_SLACK = 0.03  # nats a value: outliers cost LDA more than a little skew does
_DEPTH_RATIO = 5


@dataclass(frozen=True, eq=False)
class Survey:
    """The transform that keeps values linear, and one that compresses them if they call for it."""

    X: Blocks
    weights: np.ndarray
    linear: Preparation
    compressed: Preparation | None
    totals: np.ndarray | None
    is_nonnegative: bool
    is_doubtful: bool  # many zeros make a normal likelihood a poor judge between the two
    is_counts: bool  # and normalised for their totals
    follows_depth: bool  # counts whose totals differ between the classes

    def prepared(self, preparation: Preparation | None = None) -> Blocks:
        """X transformed and filled in; by default with the transform that the values suggest."""
        preparation = preparation or self.compressed or self.linear
        if has_missing(self.X) or (self.totals is not None and not self.totals.all()):
            preparation = preparation.filling(self.X, self.weights, self.totals)
        return preparation.apply(self.X, self.totals).cached()


def survey(
    X: Blocks,
    labels: Labels,
    normalize: str = "auto",
    *,
    order: np.ndarray | None = None,
    n_reference: int | None = None,
) -> Survey:
    """`order` ranks the rows for sampling. `n_reference` limits the features in a total."""
    if not isinstance(normalize, str) or normalize not in NORMALIZE_CHOICES:
        raise ValueError(f"normalize must be 'auto', 'none' or 'total', not {normalize!r}.")
    rows, columns = _sample_positions(X.shape, order)
    sample = X.take(rows).select(columns).dense(np.float64)
    is_nonnegative = not (sample < 0).any()
    counts = normalize != "none" and is_nonnegative and _are_counts(X, sample)
    linear, totals = Preparation(), None
    if is_nonnegative and (counts or normalize == "total"):
        linear, totals = _normalisation(X, n_reference)
    if totals is not None:
        sample = linear.apply(Blocks(sample), totals[rows]).dense()
    elif normalize == "total":
        raise ValueError(
            "normalize='total' needs amounts that are not negative and, with max_features, a few "
            "features that track the totals. Use normalize='none', or raise max_features."
        )
    scale = _likeliest_asinh_scale(sample)
    compressed = None if scale is None else replace(linear, asinh_scale=scale)
    is_counts = counts and totals is not None
    follows_depth = is_counts and totals is not None and totals_differ(totals, labels.codes)
    if follows_depth and scale is not None and totals is not None:
        # A logarithm's mean still follows the depth, and would let the totals back in.
        depths = _depths(totals[totals > 0], scale)
        compressed = replace(linear, depths=depths) if linear.reference is None else None
    is_doubtful = compressed is not None and np.mean(sample == 0) > 0.1
    return Survey(
        X,
        labels.weights,
        linear,
        compressed,
        totals,
        is_nonnegative,
        bool(is_doubtful),
        is_counts,
        follows_depth,
    )


def totals_differ(totals: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the classes' totals differ beyond chance and enough to matter (Kruskal–Wallis)."""
    if np.ptp(totals) <= 1e-4 * abs(totals).max():
        return False
    test = kruskal(*(totals[codes == code] for code in np.unique(codes)))
    return bool(test.pvalue <= 0.02 and test.statistic > 0.05 * len(totals))


def _sample_positions(
    shape: tuple[int, int], order: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced rows and columns, at least three times as many of one as of the other."""
    n, p = shape
    if p >= min(n, 96):
        n_rows, n_columns = min(n, 48, max(p // 3, 3)), min(p, 1000)
    else:
        n_rows, n_columns = min(n, 1000), min(p, max(n // 3, 1))
    rows = evenly_spaced(n, n_rows)
    return rows if order is None else order[rows], evenly_spaced(p, n_columns)


def _are_counts(X: Blocks, sample: np.ndarray) -> bool:
    """Whole numbers with no ceiling. Genotypes, ratings and pixels crowd their highest value."""
    if X.shape[1] < FEWEST_PARTS or (sample % 1 > 0).any():
        return False

    def look(block: np.ndarray, _: slice) -> tuple:
        top = np.fmax.reduce(block, axis=None)
        unlike = (block < 0).any() or (np.floor(block) < block).any()
        return ([(top, (block == top).sum(), (block == top - 1).sum(), unlike)],)

    over = X.over_columns if X.is_wide else X.over_rows
    tops, at_top, below_top, unlike = np.nan_to_num(np.array(over(look)[0], dtype=float)).T
    top = tops.max()
    crowd = at_top[tops == top].sum()
    runners_up = below_top[tops == top].sum() + at_top[tops == top - 1].sum()
    has_ceiling = top <= 2 or (crowd > 10 and (crowd > runners_up / 2 or top > 50))
    return not (unlike.any() or has_ceiling or (top < 256 and _fills_its_range(sample, top)))


def _fills_its_range(sample: np.ndarray, top: float) -> bool:
    """Like 8-bit pixels: mostly mid-range, with far more scatter than counting would give."""
    values = np.nan_to_num(sample)
    if values.mean() <= top / 4:
        return False
    expected = np.outer(values.sum(axis=1), values.sum(axis=0)) / values.sum()
    return bool(((values - expected) ** 2).sum() > 4 * expected.sum())


def _normalisation(X: Blocks, n_reference: int | None) -> tuple[Preparation, np.ndarray | None]:
    totals, reference = sample_totals(X), None
    if not (totals > 0).any():
        return Preparation(), None
    if n_reference is not None:
        reference = _reference_features(X, totals, n_reference)
        if reference is None:
            return Preparation(), None
        totals = sample_totals(X, reference)
    return Preparation(float(np.median(totals[totals > 0])), reference), totals


def _reference_features(X: Blocks, totals: np.ndarray, count: int) -> np.ndarray | None:
    """The features with the steadiest share of the total, if their sum can stand in for it."""
    filled = totals > 0

    def unsteadiness(block: np.ndarray, _: slice) -> tuple:
        shares = np.nan_to_num(block[filled]) / totals[filled, None]
        means = shares.mean(axis=0)
        return ([np.divide(shares.std(axis=0), means, out=means + np.inf, where=means > 0)],)

    if count == 0:
        return None
    scores = np.concatenate(X.over_columns(unsteadiness)[0])
    reference = np.sort(np.argsort(scores, kind="stable")[:count])
    shares = sample_totals(X, reference)[filled] / totals[filled]
    tracks = shares.all() and np.log(shares).std() <= np.log(totals[filled]).std()
    return reference if tracks else None


def _likeliest_asinh_scale(sample: np.ndarray) -> float | None:
    """The scale at which asinh makes the values most nearly jointly normal; None if none does.

    As in Box and Cox, each transform's normal likelihood is corrected by its Jacobian. The
    covariance is full along the sample's short side, so linear structure counts in favour.
    """
    if np.isnan(sample).any():
        sample = sample[:, np.isnan(sample).mean(axis=0) < 0.5]
        sample = np.where(np.isnan(sample), np.nanmean(sample, axis=0), sample)
    sample = sample[:, np.ptp(sample, axis=0) > 1e-9 * abs(sample).max(axis=0)]
    if sample.size < 50:
        return None
    sizes = abs(sample)
    median = np.median(sizes[sizes > 0])
    values, squares = sample / median, (sizes / median) ** 2
    # A zero stands for everything below the feature's smallest value.
    zeros = (sizes == 0).sum(axis=0)
    smallest = np.where(sizes > 0, sizes, np.inf).min(axis=0) / median
    likelihoods = [_normal_likelihood(values)]
    for scale in _ASINH_SCALES:
        log_slopes = -np.log(squares + scale**2).sum() / 2
        log_slopes += zeros @ np.log(scale * np.arcsinh(smallest / scale) / smallest)
        likelihoods.append(
            _normal_likelihood(np.arcsinh(values / scale)) + log_slopes / values.size
        )
    best = max(likelihoods)
    if best - likelihoods[0] <= 3 / values.size + 1e-3:
        return None
    acceptable = np.array(likelihoods[1:]) >= best - _LIKELIHOOD_SLACK
    return float(median * _ASINH_SCALES[acceptable][-1])


def _normal_likelihood(values: np.ndarray) -> float:
    """The greatest normal log likelihood a value, up to a constant."""
    centred = values - values.mean(axis=0)
    spreads = np.sqrt(np.einsum("ij,ij->j", centred, centred)).clip(1e-300)
    centred /= spreads
    n, p = values.shape
    eigenvalues = np.linalg.eigvalsh(centred @ centred.T if n <= p else centred.T @ centred)
    eigenvalues = eigenvalues[n <= p :].clip(1e-9)
    return float(-np.log(eigenvalues).mean() / 2 - np.log(spreads).mean())


def _depths(totals: np.ndarray, asinh_scale: float) -> np.ndarray:
    """A ladder from the depth that resolves counts of this size, if the samples reach it, to 1."""
    deepest = max(min(np.quantile(totals, 0.05), 2 * np.median(totals) / asinh_scale), 1.0)
    n_depths = min(1 + int(np.log(deepest) / np.log(_DEPTH_RATIO)), 8)
    return deepest / _DEPTH_RATIO ** np.arange(n_depths)
