"""Random projections that are made from a seed, a few columns at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from widelda.core.blocks import Blocks

# Sparse is Achlioptas's. Sparser projections miss single features, and so the theory's limit.
_ENTRIES = {
    "bernoulli": np.array([1.0, -1.0]),
    "sparse": np.sqrt(3) * np.array([1, -1, 0, 0, 0, 0]),
}
DISTRIBUTIONS = ("gaussian", *_ENTRIES)

# Each run of this many features in each projection has its own random stream.
# A saved model holds only its seed, so a change here would change its projections.
_CHUNK = 2048
_SLAB_VALUES = 2**20  # entries made at once, which bounds the memory


@dataclass(frozen=True)
class Projections:
    """Numbered size × n_features matrices, with independent entries of mean 0 and variance 1/p."""

    seed: int
    distribution: str
    size: int
    n_features: int

    def whole(self, numbers: np.ndarray) -> np.ndarray:
        """Projections × size × features."""
        stacked = np.hstack([slab for _, slab in self._slabs(numbers)])
        stacked *= self._scale
        return stacked.reshape(len(numbers), self.size, -1)

    def apply(self, X: Blocks, numbers: np.ndarray) -> np.ndarray:
        """X·P' in float64, with the projections side by side."""
        projected = np.zeros((X.shape[0], len(numbers) * self.size))
        for span, slab in self._slabs(numbers):
            columns = np.arange(span.start, span.stop)
            projected += (X if len(columns) == X.shape[1] else X.select(columns)).product(slab.T)
        projected *= self._scale
        return projected

    def lift(self, weights: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """P'·weights: weights on the projected coordinates as weights on the features."""
        weights = self._scale * weights
        return np.concatenate([slab.T @ weights for _, slab in self._slabs(numbers)])

    @property
    def fingerprint(self) -> float:
        """Tells whether the seed still gives the same entries: NumPy does not promise that."""
        first = replace(self, size=1, n_features=64).whole(np.ones(1, int))
        return float(first.ravel() @ np.arange(1, 65))

    @property
    def _scale(self) -> float:
        return self.n_features**-0.5

    def _slabs(self, numbers: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of columns of these projections, stacked, with entries of variance 1."""
        bits = np.random.SFC64(self.seed)
        rng, state = np.random.Generator(bits), bits.state
        height, p = len(numbers) * self.size, self.n_features
        n_chunks = -(-p // _CHUNK)
        step = _CHUNK * max(1, _SLAB_VALUES // (height * _CHUNK))
        for start in range(0, p, step):
            slab = np.empty((len(numbers), self.size, min(step, p - start)))
            for rows, number in zip(slab, numbers.tolist(), strict=True):
                for at in range(0, rows.shape[1], _CHUNK):
                    # The state's last word is a counter, so streams that start far apart in it
                    # never meet. The first few outputs spread that difference over the state.
                    state["state"]["state"][3] = (number * n_chunks + (start + at) // _CHUNK) << 32
                    bits.state = state
                    bits.random_raw(24, output=False)
                    self._fill(rng, rows[:, at : at + _CHUNK])
            yield slice(start, start + slab.shape[2]), slab.reshape(height, -1)

    def _fill(self, rng: np.random.Generator, out: np.ndarray) -> None:
        if self.distribution in _ENTRIES:
            entries = _ENTRIES[self.distribution]
            out[:] = entries[rng.integers(len(entries), size=out.shape, dtype=np.uint8)]
        elif out.flags.c_contiguous:
            rng.standard_normal(out=out)
        else:
            out[:] = rng.standard_normal(out.shape)


def coordinates(X: Blocks, members: np.ndarray, projections: Projections | None) -> np.ndarray:
    """Members × d × samples. Without `projections`, the members are sets of features."""
    if projections is None:
        used, positions = np.unique(members, return_inverse=True)
        return np.ascontiguousarray(X.select(used).dense(np.float64).T)[positions]
    return projections.apply(X, members).T.reshape(len(members), projections.size, -1)


def best_candidates(losses: np.ndarray, n_members: int) -> np.ndarray:
    """The position of the least loss in each member's own run of candidates."""
    runs = losses.reshape(n_members, -1)
    return np.arange(n_members) * runs.shape[1] + runs.argmin(axis=1)
