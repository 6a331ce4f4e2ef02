"""What a matrix's values are, and whether they come from sequencing."""

import math
from dataclasses import dataclass

LOG_BASES = {"log2": 2.0, "ln": math.e, "log10": 10.0}
KINDS = ("counts", "shares", "amounts", "log2", "log10", "ln", "other")


@dataclass(frozen=True)
class ValueKind:
    """One of the `KINDS`, with what it takes to get back to reads.

    Attributes
    ----------
    name : str
    is_sequenced : bool
        Whether the values are counts or shares, or logarithms of either.
    has_counts : bool
        Whether they are counts, or the counts can be recovered from them.
    log_zero : float or None
        For logarithms of sequencing data, the value that stands for no reads. None means each
        sample's own least value.
    """

    name: str
    is_sequenced: bool = False
    has_counts: bool = False
    log_zero: float | None = None

    @property
    def log_base(self) -> float | None:
        return LOG_BASES.get(self.name)


COUNTS = ValueKind("counts", is_sequenced=True, has_counts=True)
SHARES = ValueKind("shares", is_sequenced=True)
OTHER = ValueKind("other")
