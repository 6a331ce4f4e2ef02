"""Whether a set of new samples, as a whole, looks like the training samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtrc

from widelda.messages import counted

UNUSUAL = 0.05  # a typicality below this
# A small training set knows its own 5% point only roughly, so twice that share is still no shift.
_LIKELY_SHARE = 0.1
_LEVEL = 0.01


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
    def is_clear(self) -> bool:
        """Whether more samples are unusual than chance explains."""
        n_unusual = int((self.known < UNUSUAL).sum())
        return n_unusual > 0 and bool(bdtrc(n_unusual - 1, len(self.known), _LIKELY_SHARE) < _LEVEL)

    def describe(self) -> str:
        """Nothing where no typicality is known."""
        if not len(known := self.known):
            return ""
        count = (
            f"{(known < UNUSUAL).sum():,} of {counted(len(known), 'sample')} "
            f"({self.share_unusual:.0%}) had a typicality below {UNUSUAL}, where about "
            f"{UNUSUAL:.0%} would in the training population"
        )
        if not self.is_clear:
            return f"No clear shift from the training data: {count}."
        return (
            f"These samples are shifted from the training data: {count}. The probabilities, and "
            "the error found in training, may not hold for them."
        )

    def as_dict(self) -> dict[str, Any] | None:
        if not len(self.known):
            return None
        return {
            "is_shifted": self.is_clear,
            "share_unusual": self.share_unusual,
            "median_typicality": np.median(self.known),
        }
