"""Random projections that are made from a seed, a few columns at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks

DISTRIBUTIONS = ("gaussian", "bernoulli", "sparse")

# A saved model holds only its seed, so these two constants define its projections for good.
_CHUNK = 2048  # each run of this many features in each projection has its own stream
_JUMP = 0x9E3779B97F4A7C15F39CC0605CEDC835  # the golden ratio's share of the generator's period

_SLAB_VALUES = 2**20


@dataclass(frozen=True)
class Projections:
    """A numbered supply of size × n_features matrices, with entries of mean 0 and variance 1/p."""

    seed: int
    distribution: str
    size: int
    n_features: int

    def slabs(self, numbers: Sequence[int]) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of columns of these projections, stacked one above the other."""
        bits = np.random.PCG64DXSM(self.seed)
        rng, start_state = np.random.Generator(bits), bits.state
        height, p = len(numbers) * self.size, self.n_features
        n_chunks = -(-p // _CHUNK)
        step = _CHUNK * max(1, _SLAB_VALUES // (height * _CHUNK))
        for start in range(0, p, step):
            slab = np.empty((len(numbers), self.size, min(step, p - start)))
            for rows, number in zip(slab, numbers, strict=True):
                for at in range(0, rows.shape[1], _CHUNK):
                    bits.state = start_state
                    bits.advance((int(number) * n_chunks + (start + at) // _CHUNK) * _JUMP % 2**128)
                    self._fill(rng, rows[:, at : at + _CHUNK])
            yield slice(start, start + slab.shape[2]), slab.reshape(height, -1)

    def whole(self, numbers: Sequence[int]) -> np.ndarray:
        """Projections × size × features."""
        stacked = np.hstack([slab for _, slab in self.slabs(numbers)])
        return stacked.reshape(len(numbers), self.size, -1)

    def apply(self, X: Blocks, numbers: Sequence[int]) -> np.ndarray:
        """X·P' in float64, with the projections side by side."""
        projected = np.zeros((X.shape[0], len(numbers) * self.size))
        for span, slab in self.slabs(numbers):
            columns = np.arange(span.start, span.stop)
            projected += (X if len(columns) == X.shape[1] else X.select(columns)).product(slab.T)
        return projected

    def lift(self, weights: np.ndarray, numbers: Sequence[int]) -> np.ndarray:
        """P'·weights: weights on the projected coordinates as weights on the features."""
        return np.concatenate([slab.T @ weights for _, slab in self.slabs(numbers)])

    def _fill(self, rng: np.random.Generator, out: np.ndarray) -> None:
        scale = self.n_features**-0.5
        if self.distribution == "gaussian":
            np.multiply(rng.standard_normal(out.shape), scale, out=out)
            return
        # Sparse is Achlioptas's. Sparser ones miss single features, and so the theory's limit.
        faces = [1, -1] if self.distribution == "bernoulli" else [3**0.5, -(3**0.5), 0, 0, 0, 0]
        out[:] = np.multiply(faces, scale)[rng.integers(len(faces), size=out.shape, dtype=np.uint8)]
