"""The error against the number of training samples, however it was extrapolated."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve:
    """An extrapolation: the error against the number of training samples.

    Attributes
    ----------
    n_samples : array of shape (n_points,)
        The numbers of training samples.
    error : array of shape (n_points,)
        The error at each.
    low, high : arrays of shape (n_points,)
        A band for the present error's uncertainty and for that of the extrapolation.
    dimensions : array of shape (n_points,), or None
        For a random projection, the size that would have that error.
    """

    n_samples: np.ndarray
    error: np.ndarray
    low: np.ndarray
    high: np.ndarray
    dimensions: np.ndarray | None = None

    label = "Extrapolation, not a measurement"

    def to_frame(self) -> pd.DataFrame:
        """The curve as a table, a row a number of samples."""
        return pd.DataFrame({name: v for name, v in vars(self).items() if v is not None})

    def __repr__(self) -> str:
        return f"{self.label}:\n{self.to_frame().round(3).to_string(index=False)}"


def fewest_samples(error_at: Callable[[int], float], target: float, sizes: range) -> int | None:
    """The first of `sizes` at which a falling curve reaches the target; None if it never does."""
    first = bisect_left(sizes, True, key=lambda size: error_at(size) <= target)
    return sizes[first] if first < len(sizes) else None
