"""A quick permutation test of whether the classes' means differ.

Shuffling the labels leaves the total scatter as it is, so one label-free decomposition serves
every shuffle. A dense statistic (how well a ridge fit to the other samples agrees with each
label) and a sparse one (the largest studentised F statistic) are combined by their smaller rank.
Both are taken on what batches and covariates leave of the values. A class that varies more than
the others makes both look extreme among shuffles, so each is also judged by its own spread.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from widelda.core.blocks import Blocks, evenly_spaced
from widelda.core.moments import reciprocal
from widelda.inference.null_tail import tail_shares
from widelda.inference.shuffled_classes import ShuffledClasses
from widelda.inference.study_units import units_of
from widelda.inference.units import Units
from widelda.study.study import Study

N_SHUFFLES = 999  # a p-value of 0.05 then has a standard error of 0.007
# Times the mean eigenvalue. Weak ridges find a signal that lies under strong correlated variation,
# as in spectra, and strong ridges find one in independent noise.
_RIDGES = np.array([1e-3, 0.03, 1.0, 30.0])
_SHUFFLES_FOR_FEATURES = 200  # pooled over thousands of features, they resolve tiny p-values
_FEWEST_PAIRED = 5  # units of a class: the estimate of its spread needs four, and one is to spare
_MOST_PAIRED = 200  # units of a class; their 19,900 pairs are enough
_MOST_FOR_SPREAD = 2000  # features; they give a unit's spread to 3%


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The result of the quick test.

    Attributes
    ----------
    p_value : float
    dense, sparse : arrays of shape (1000,)
        Each statistic for the true labels, and then for each shuffle. `dense` is in standard
        deviations of the shuffles, and `sparse` is the largest F statistic.
    least_p_value : float
        The share of shuffles that give the true classes again.
    feature_tails : array of shape (n_features,), or None
        How often a shuffled feature differs as much as each feature does. None where only a
        part of a large study was tested.
    """

    p_value: float
    dense: np.ndarray
    sparse: np.ndarray
    least_p_value: float
    feature_tails: np.ndarray | None


def permutation_test(study: Study, rng: np.random.Generator) -> PermutationTest:
    """Test that the labels are exchangeable. The values must have been prepared without them."""
    if (rows := _affordable_rows(study, rng)) is not None:
        study = study.take(rows)
    units, X = units_of(study).for_shuffling().with_means(study.X)
    classes = ShuffledClasses(units.shuffles(N_SHUFFLES, rng))
    is_wide, precisions = X.shape[1] > len(units.codes), _precisions(X, units)
    # A shuffle that resembles the true labels keeps part of a real effect. So the features' null
    # distribution comes from the shuffles that are least like them.
    resemblance = classes.between_squares(units.class_contrasts).sum(axis=1).round(4)
    unlike = np.argsort(resemblance, kind="stable")[:_SHUFFLES_FOR_FEATURES]

    signs = rng.choice(np.array([-1, 1], np.float32), (N_SHUFFLES, len(units.codes)))

    def summarise(block: np.ndarray, _: slice) -> tuple:
        values = _standardised(units.rows(block - block[0]), units, precisions)
        largest, own, tail = classes.feature_statistics(values, unlike)
        flipped = classes.largest_when_flipped(values, signs)
        return values @ values.T if is_wide else [values], [largest], [flipped], [own], tail

    found, largest, flipped, by_feature, tail = X.over_columns(summarise, rounds=True)
    if is_wide:
        eigenvalues, basis = np.linalg.eigh(found)
        coordinates = basis * np.sqrt(eigenvalues.clip(0))
    else:
        values = np.hstack(found)
        eigenvalues, basis = np.linalg.eigh((values.T @ values).astype(np.float64))
        coordinates = values @ basis
    dense = _ridge_agreement(coordinates, eigenvalues.clip(0), classes, units)
    largest_f = np.max(largest, axis=0).astype(np.float64)

    # Rounded, so that equal statistics tie whatever order their sums were taken in.
    statistics = dense.round(4), (largest_f / (largest_f + len(units.codes))).round(4)
    ranks = [rankdata(-statistic, method="max") for statistic in statistics]
    # The true labels take the worse of their ranks among the shuffles and in the wild bootstrap.
    ranks[1][0] = max(ranks[1][0], 1 + np.count_nonzero(np.max(flipped, axis=0) >= largest_f[0]))
    smaller = np.minimum(*ranks)
    return PermutationTest(
        float(np.mean(smaller <= smaller[0])),
        dense,
        largest_f,
        float(np.mean(resemblance >= resemblance[0] - 1e-3)),
        tail_shares(np.concatenate(by_feature), tail) if rows is None else None,
    )


def _affordable_rows(study: Study, rng: np.random.Generator) -> np.ndarray | None:
    """Of very many units only a random part is tested, which keeps the test exact."""
    n, p = study.X.shape
    most, units = int(np.clip(2**23 // p, 2000, 10_000)), units_of(study).unit_of
    if units.max() < most:
        return None
    groups = np.arange(n) if study.groups is None else study.groups
    count = max(2, (groups.max() + 1) * most // (units.max() + 1))
    return np.flatnonzero(np.isin(groups, rng.choice(groups.max() + 1, count, replace=False)))


def _precisions(X: Blocks, units: Units) -> np.ndarray | None:
    """1 / each unit's variance across the features, where there are several.

    Units are put on one scale, or a class that only varies more would seem to have another mean.
    """
    if X.shape[1] < 2:
        return None
    sample = X.select(evenly_spaced(X.shape[1], _MOST_FOR_SPREAD)).dense()
    values = _standardised(units.rows(sample - sample[0]), units, None)
    variances = np.einsum("ij,ij->i", values, values, dtype=np.float64)
    variances /= units.residual_shares.clip(0.01)
    return 1 / np.maximum(variances, variances.mean() / 10 or 1.0)


def _standardised(values: np.ndarray, units: Units, precisions: np.ndarray | None) -> np.ndarray:
    """Adjusted columns of unit length, from rows scaled to equal precision."""
    if precisions is not None:
        values = units.residuals(values, precisions)
    centred = units.residuals(values)
    centred *= np.sqrt(reciprocal(np.einsum("ij,ij->j", centred, centred)))
    return centred.astype(np.float32)


def _ridge_agreement(
    coordinates: np.ndarray, eigenvalues: np.ndarray, classes: ShuffledClasses, units: Units
) -> np.ndarray:
    """Σ_k y_k'(H − diag H)y_k / n_k for the ridge hat matrix H at which it stands out most.

    After the adjustment, H is zero along the covariates. Labels that go with a covariate would
    score low for that alone, so those directions are given H's mean eigenvalue.
    """
    if not eigenvalues.any():
        return np.zeros(len(classes.shuffles))
    gains = 1 / (eigenvalues[:, None] + _RIDGES * eigenvalues.mean())
    mean_gain = eigenvalues @ gains / max(units.residual_shares.sum(), 1)
    gains = np.vstack([gains, np.tile(mean_gain, (units.basis.shape[1], 1))])
    coordinates = np.hstack([coordinates, units.basis])
    leverages = coordinates**2 @ gains
    fit = classes.between_squares(coordinates) @ gains
    fit -= (1 / classes.counts)[classes.shuffles] @ leverages
    spread = np.maximum(fit.std(axis=0), 1e-4 * abs(leverages).mean())
    scores = (fit - fit.mean(axis=0)) / spread
    scores[0] /= [_excess_spread(coordinates * np.sqrt(gain), units.codes) for gain in gains.T]
    return scores.max(axis=1)


def _excess_spread(points: np.ndarray, codes: np.ndarray) -> float:
    """How much more the agreement varies under the true classes than under shuffles; at least 1.

    Its standard deviation follows that of the inner products within classes (Chen and Qin, 2010).
    """

    def spread(rows: np.ndarray) -> float:
        some = points[rows[evenly_spaced(len(rows), _MOST_PAIRED)]]
        products, n = some @ some.T, len(some)
        np.fill_diagonal(products, 0)
        sums = products.sum(axis=0)
        squares = (
            (products**2).sum() - 2 * sums @ sums / (n - 2) + sums.sum() ** 2 / (n - 1) / (n - 2)
        )
        return float(np.sqrt(max(squares, 0) / (n * (n - 3))))

    counts = np.bincount(codes)
    if counts.max() < _FEWEST_PAIRED or not (overall := spread(np.arange(len(codes)))):
        return 1.0
    own = [
        spread(np.flatnonzero(codes == k)) if n >= _FEWEST_PAIRED else overall
        for k, n in enumerate(counts)
    ]
    return max(float(np.average(own, weights=len(codes) - counts)) / overall, 1.0)
