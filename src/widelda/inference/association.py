"""The one test of whether something goes with the class, or with another column."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from widelda.inference.levels import ADJUSTMENT_LEVEL
from widelda.inference.units import Units


def association(units: Units, values: np.ndarray, terms: np.ndarray | None = None) -> float:
    """The p-value that the class, or else `terms`, explain none of the columns of `values`.

    Both have a row for each unit. It is the F test, beyond the units' batches and covariates,
    with Bonferroni's correction for the number of columns.
    """
    contrasts = units.class_contrasts if terms is None else units.contrasts(terms)
    p_values = units.f_test(values, contrasts)[1]
    return min(float(p_values.min()) * len(p_values), 1.0)


def goes_with_class(units: Units, values: np.ndarray) -> bool:
    """Whether one number for each unit differs among the classes in mean, rank or spread."""
    column = values.astype(np.float64)[:, None]
    # Spread as in Brown and Forsythe (1974): from each class's median, which one odd value leaves.
    residuals = units.within_classes().residuals(column)
    medians = pd.Series(residuals[:, 0]).groupby(units.codes).transform("median").to_numpy()
    deviations = abs(residuals - medians[:, None])
    # The tests of mean and rank nearly agree, so they share one level with no correction. The test
    # of spread is a second question, and its p-value is doubled.
    level = min(association(units, column), association(units, rankdata(column, axis=0)))
    return min(level, 2 * association(units, deviations)) <= ADJUSTMENT_LEVEL
