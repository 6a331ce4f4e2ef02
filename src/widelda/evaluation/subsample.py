"""A random part of a large matrix, drawn without looking at the labels."""

from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks


@dataclass(frozen=True, eq=False)
class Subsample:
    """Sorted positions of the rows and columns that were kept, out of a matrix of `shape`."""

    rows: np.ndarray
    columns: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def draw(cls, shape: tuple[int, int], most_rows: int, seed: int) -> "Subsample":
        """At most `most_rows` rows and 2²⁴ values, of which one side is at most 1,000 long."""
        n, p = shape
        n_rows = min(n, most_rows if p <= 500 else 1000)
        rng = np.random.default_rng(seed)
        return cls(_some_of(n, n_rows, rng), _some_of(p, 2**24 // n_rows, rng), shape)

    def columns_of(self, X: Blocks) -> Blocks:
        return X if len(self.columns) == self.shape[1] else X.select(self.columns)

    def of(self, X: Blocks) -> Blocks:
        part = X if len(self.rows) == self.shape[0] else X.take(self.rows)
        return self.columns_of(part).cached()

    def describe(self) -> str:
        """Such as "1,000 of the 5,000 samples, drawn at random"; empty if nothing was left out."""
        sides = zip((self.rows, self.columns), self.shape, ("samples", "features"), strict=True)
        parts = [f"{len(kept):,} of the {n:,} {what}" for kept, n, what in sides if len(kept) < n]
        return f"{' and '.join(parts)}, drawn at random whatever their class" if parts else ""


def _some_of(count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """All positions below `count`, or a sorted random `most` of them."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
