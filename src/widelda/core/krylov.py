"""The within-class scatter W in one block Krylov basis, where it is too large to decompose.

The basis spans B, W·B, W²·B, ..., where B holds the class means and a few random probes. It is the
same for W + c·I at any c, so every ridge is solved in it at once. It also finds W's leading
eigenvectors, and the probes give traces by Lanczos quadrature (Ubaru, Chen and Saad, 2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments

_STEPS = 7  # each is one pass; more no longer change a held-out error
_LEAST_WIDTH = 12  # of a block: a narrower product costs nearly as much, and finds fewer factors
_FEWEST_PROBES = 4  # a trace then errs by about 1%
_EXHAUSTED = 1e-4  # of a block's length: if less lies outside the basis, that is rounding error
# Features. With more, a block holds so few rows that two passes by columns are quicker than one.
_LONGEST_ROW = 2**17


@dataclass(frozen=True, eq=False)
class KrylovScatter:
    """Ritz `eigenvalues` (r, rising) of the scaled W, whose vectors are `basis` @ `rotation`.

    W times those vectors is `basis` @ `images`. tr f(W) is about f(eigenvalues) @ `multiplicities`.
    """

    eigenvalues: np.ndarray
    basis: np.ndarray
    rotation: np.ndarray
    images: np.ndarray
    multiplicities: np.ndarray


def krylov_bytes(n_features: int, n_classes: int) -> int:
    """The size of one basis."""
    return 8 * n_features * (_STEPS + 1) * max(n_classes + _FEWEST_PROBES, _LEAST_WIDTH)


def krylov_scatters(
    X: Blocks, scales: np.ndarray, parts: Sequence[tuple[Labels, ClassMoments]]
) -> list[KrylovScatter]:
    """The scatter of X · `scales` under each part's weights. The parts share their passes."""
    n_probes = max(_FEWEST_PROBES, _LEAST_WIDTH - parts[0][0].n_classes + 1)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (n_probes, len(scales)))
    probes = signs * (scales > 0)
    runs = [_Lanczos(np.vstack([moments.centred_means * scales, probes])) for _, moments in parts]
    for _ in range(_STEPS):
        products = _scatter_products(X, parts, [run.newest * scales for run in runs])
        for run, product in zip(runs, products, strict=True):
            run.extend(product * scales)
    return [run.scatter(probes) for run in runs]


class _Lanczos:
    """Block Lanczos with full reorthogonalisation. Vectors are rows."""

    def __init__(self, start: np.ndarray) -> None:
        room = (_STEPS + 1) * len(start)
        self._rows, self._projected = np.empty((room, start.shape[1])), np.zeros((room, room))
        self._done = self._size = 0
        lengths = np.linalg.norm(start, axis=1, keepdims=True)
        self._append(start / np.where(lengths > 0, lengths, 1))

    @property
    def newest(self) -> np.ndarray:
        return self._rows[self._done : self._size]

    def extend(self, images: np.ndarray) -> None:
        """Take in W times the newest vectors."""
        first, self._done = self._done, self._size
        self._append(images)
        self._projected[: self._size, first : self._done] = self._rows[: self._size] @ images.T

    def _append(self, block: np.ndarray) -> None:
        known, shortest = self._rows[: self._size], _EXHAUSTED**2 * np.vdot(block, block)
        for floor in (shortest / max(len(block), 1), 0.5):  # the second round removes rounding
            block = block - (block @ known.T) @ known
            squares, axes = np.linalg.eigh(block @ block.T)
            block = (axes[:, squares > floor] / np.sqrt(squares[squares > floor])).T @ block
        self._rows[self._size : self._size + len(block)] = block
        self._size += len(block)

    def scatter(self, probes: np.ndarray) -> KrylovScatter:
        projected, basis = self._projected[: self._size, : self._done], self._rows[: self._size].T
        eigenvalues, vectors = np.linalg.eigh(projected[: self._done], UPLO="U")
        rotation = np.pad(vectors, ((0, self._size - self._done), (0, 0)))
        multiplicities = ((probes @ basis @ rotation) ** 2).mean(axis=0)
        return KrylovScatter(
            eigenvalues.clip(0), basis, rotation, projected @ vectors, multiplicities
        )


def _scatter_products(
    X: Blocks, parts: Sequence[tuple[Labels, ClassMoments]], blocks: list[np.ndarray]
) -> list[np.ndarray]:
    """Each part's block @ its W, as X' times the weighted class residuals of X @ block'."""
    right = np.ascontiguousarray(np.vstack(blocks).T, dtype=X.dtype)
    widths, codes = [len(block) for block in blocks], parts[0][0].codes
    weights = np.array([labels.weights for labels, _ in parts], X.dtype).T
    means = np.hstack(
        [
            (moments.origin + moments.offsets) @ block.T
            for (_, moments), block in zip(parts, blocks, strict=True)
        ]
    ).astype(X.dtype)

    def weighted_residuals(scores: np.ndarray, rows: slice) -> np.ndarray:
        return (scores - means[codes[rows]]) * weights[rows].repeat(widths, axis=1)

    if X.stays_sparse or X.shape[1] > _LONGEST_ROW:
        product = X.transposed_product(weighted_residuals(X.product(right), slice(None))).T
    else:
        (product,) = X.over_rows(
            lambda block, rows: (weighted_residuals(block @ right, rows).T @ block,)
        )
    return np.split(product, np.cumsum(widths)[:-1])
