"""A small part of the matrix, which is enough to tell what kind of values it holds."""

import numpy as np

from widelda.core.blocks import evenly_spaced
from widelda.study.study import Study

_SHORT_SIDE, _LONG_SIDE = 48, 1000  # a few milliseconds, for a covariance of the short side


def value_sample(study: Study) -> np.ndarray:
    """Evenly spaced rows and columns, at least three times as many of one as of the other."""
    n, p = study.X.shape
    if p >= min(n, 2 * _SHORT_SIDE):
        n_rows, n_columns = min(_SHORT_SIDE, max(p // 3, 3)), _LONG_SIDE
    else:
        n_rows, n_columns = _LONG_SIDE, max(n // 3, 1)
    rows = study.sorted_rows[evenly_spaced(n, n_rows)]
    return study.X.take(rows).select(evenly_spaced(p, n_columns)).dense(np.float64)
