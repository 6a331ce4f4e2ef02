"""Whether a set of new samples, as a whole, looks like the training samples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from widelda.inference.levels import CAUTION_LEVEL

UNUSUAL = 0.05  # a typicality below this
# A small training set knows its own 5% point only roughly, so twice that share is still no shift.
_LIKELY_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Shift:
    """From each sample's `typicality`, which is NaN where it is not known."""

    typicality: np.ndarray

    @property
    def known(self) -> np.ndarray:
        return self.typicality[~np.isnan(self.typicality)]

    @property
    def share_unusual(self) -> float:
        return float(np.mean(self.known < UNUSUAL)) if len(self.known) else np.nan

    @property
    def median_typicality(self) -> float:
        return float(np.median(self.known))

    @property
    def is_clear(self) -> bool:
        """Whether more samples are unusual than chance explains."""
        n_unusual = int((self.known < UNUSUAL).sum())
        if not n_unusual:
            return False
        return bool(bdtrc(n_unusual - 1, len(self.known), _LIKELY_SHARE) < CAUTION_LEVEL)
