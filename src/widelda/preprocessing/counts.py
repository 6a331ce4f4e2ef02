"""Tell counts from other whole numbers: rounded intensities, genotypes, ratings and pixels."""

import numpy as np

from widelda.core.blocks import Blocks
from widelda.preprocessing.value_sample import value_sample
from widelda.study.study import Study

FEWEST_PARTS = 20  # a handful of whole-number columns are not parts of one total
_WHOLE_SHARE = 0.3  # estimated counts stay whole for genes that share no reads with others
# Variance over mean, which is at least 1 for counts. With twelve samples, Poisson counts fall below
# this in 0.4% of studies: the median of ten values of χ²/11.
_LEAST_DISPERSION = 0.6
_POISSON_DISPERSION = 4  # up to here, counting explains much of the scatter
_FEW_READS = 10  # rounded intensities seldom come so low, and counts nearly always do


def are_counts(study: Study) -> bool:
    """Mostly whole numbers, with no ceiling, and with the noise of counting.

    Large whole numbers that scatter widely may as well be rounded intensities, so they are not.
    """
    sample = np.nan_to_num(value_sample(study))
    positive = sample[sample > 0]
    if not len(positive) or (sample < 0).any():
        return False
    fractions = positive[positive <= np.median(positive)] % 1
    whole = np.mean(fractions == 0)
    # Many halves are a sign of medians, or of a scale with half steps.
    if whole < _WHOLE_SHARE or np.mean(fractions == 0.5) > whole / 3:
        return False
    dispersion = _dispersion_of_faint_features(sample)
    is_resolved = positive.min() < _FEW_READS or dispersion < _POISSON_DISPERSION
    return is_resolved and dispersion > _LEAST_DISPERSION and not has_ceiling(study.X, sample)


def _dispersion_of_faint_features(sample: np.ndarray) -> float:
    """Pearson's χ² a degree of freedom: the median over the ten faintest well-counted features."""
    values = sample[sample.any(axis=1)][:, sample.any(axis=0)]
    totals = values.sum(axis=0)
    expected = np.outer(values.sum(axis=1), totals) / totals.sum()
    dispersions = ((values - expected) ** 2 / expected).sum(axis=0) / max(len(values) - 1, 1)
    order = np.argsort(abs(np.log(totals / len(values))), kind="stable")  # nearest a mean of 1
    return float(np.median(dispersions[order[:10]]))


def has_ceiling(X: Blocks, sample: np.ndarray) -> bool:
    """Genotypes, ratings and pixels crowd their highest value."""

    def look(block: np.ndarray, _: slice) -> tuple:
        top = np.fmax.reduce(block, axis=None)
        return ([(top, (block == top).sum(), (block == top - 1).sum())],)

    over = X.over_columns if X.is_wide else X.over_rows
    # The zeros that sparse storage leaves out matter only if the top is 1, which settles it.
    (found,) = look(X.nonzeros.data, slice(None)) if X.stays_sparse else over(look)
    tops, at_top, below_top = np.nan_to_num(np.array(found, dtype=float)).T
    top = tops.max()
    crowd = at_top[tops == top].sum()
    runners_up = below_top[tops == top].sum() + at_top[tops == top - 1].sum()
    # Counts thin out towards their highest value, and seldom tie there if it is large.
    is_crowded = crowd > 10 and (crowd > runners_up / 2 or top > 50)
    return bool(top in (1, 2) or is_crowded or (top < 256 and _fills_its_range(sample, top)))


def _fills_its_range(sample: np.ndarray, top: float) -> bool:
    """Like 8-bit pixels: mostly mid-range, with far more scatter than counting would give."""
    values = np.nan_to_num(sample)
    if values.mean() <= top / 4:
        return False
    expected = np.outer(values.sum(axis=1), values.sum(axis=0)) / values.sum()
    return bool(((values - expected) ** 2).sum() > 4 * expected.sum())
