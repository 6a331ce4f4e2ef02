"""On a cluster a pass may read the whole matrix again, so the folds and candidates share theirs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.fold import Fold
from widelda.core.reduction import residual_products
from widelda.methods.self_tuning.candidates import NestedSubsets, RidgePath


def held_out_copy(X: Blocks, folds: list[Fold]) -> Blocks:
    """A local stand-in for X, of which only the folds' held-out rows may be read."""
    rows = np.unique(np.concatenate([[0], *(fold.test_rows for fold in folds)]))
    places = np.zeros(X.shape[0], np.intp)
    places[rows] = np.arange(len(rows))
    return Blocks(X.take(rows).dense(), places)


def read_together(
    X: Blocks, subsets: list[NestedSubsets]
) -> list[tuple[np.ndarray, list[np.ndarray]]]:
    """For each, the values of its head and the Gram matrix of each band, in one pass of wide X."""
    gathered = np.unique(np.concatenate([each.head for each in subsets]))
    bands = [
        (band, each.moments.centre[band], each.scales[band])
        for each in subsets
        for band in each.bands
    ]

    def read(block: np.ndarray, span: slice) -> tuple:
        def within(columns: np.ndarray) -> slice:
            return slice(*np.searchsorted(columns, [span.start, span.stop]))

        def gram(band: np.ndarray, centre: np.ndarray, scales: np.ndarray) -> np.ndarray:
            at = within(band)
            scaled = (block[:, band[at] - span.start] - centre[at]) * scales[at]
            return scaled @ scaled.T

        return [block[:, gathered[within(gathered)] - span.start]], *(gram(*b) for b in bands)

    pieces, *grams = X.over_columns(read, np.float64)
    values, unclaimed = np.hstack(pieces), iter(grams)
    return [
        (values[:, np.searchsorted(gathered, each.head)], [next(unclaimed) for _ in each.bands])
        for each in subsets
    ]


def with_products(
    X: Blocks, pairs: list[tuple[RidgePath, np.ndarray]]
) -> Iterator[tuple[RidgePath, np.ndarray]]:
    """Give each wide path the product that its rule needs. The amounts end with the factors."""
    duals = [
        (path.labels, path.duals(amount[:, -1]))
        for path, amount in pairs
        if path.spectrum.inner is not None
    ]
    products = iter(residual_products(X, duals, np.float64) if duals else ())
    for path, amount in pairs:
        if path.spectrum.inner is None:
            yield path, amount
        else:
            own = next(products)[slice(None) if path.columns is None else path.columns]
            yield replace(path, in_span=own), amount
