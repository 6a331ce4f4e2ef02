"""The tuned classifier's view of the samples, and where they land when they are held out."""

from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.core.views import held_out_view
from widelda.evaluation.result import EvaluationResult
from widelda.evaluation.subsample import Subsample
from widelda.methods.pursuit.frames import oriented
from widelda.methods.pursuit.span import Decomposition, centred_product, scaling_penalty

_MOST_AXES = 5
_FEWEST_AXES = 3  # what a tour needs


@dataclass(frozen=True, eq=False)
class View:
    """Every sample on the classifier's leading discriminant axes.

    Where those are fewer than three, principal components follow, which no label has shaped.

    Attributes
    ----------
    coordinates : array, samples × axes
        By the model of all labelled samples.
    held_out : array, samples × axes
        By the model of the fold that left the sample out. NaN for an unlabelled sample.
    n_discriminant : int
        How many of the axes are discriminant axes.
    """

    coordinates: np.ndarray
    held_out: np.ndarray
    n_discriminant: int

    @property
    def axis_names(self) -> list[str]:
        n_principal = self.coordinates.shape[1] - self.n_discriminant
        return [f"Discriminant axis {k + 1}" for k in range(self.n_discriminant)] + [
            f"Principal component {k + 1}" for k in range(n_principal)
        ]


def classifier_view(
    discriminant: np.ndarray,
    evaluation: EvaluationResult,
    prepared: Blocks,
    rows: np.ndarray,
    part: Subsample,
) -> View:
    """`discriminant` and `prepared` hold all samples; `part` is drawn from the labelled `rows`."""
    coordinates = discriminant[:, :_MOST_AXES].astype(np.float64)
    held_out = np.full_like(coordinates, np.nan)
    held_out[rows] = _held_out(coordinates[rows], evaluation)
    n_axes = coordinates.shape[1]
    count = min(_FEWEST_AXES, prepared.shape[1]) - n_axes
    if count > 0:
        principal = _principal_components(prepared, rows, part, count)
        coordinates = np.hstack([coordinates, principal])
        held_out = np.hstack([held_out, np.where(np.isnan(held_out[:, :1]), np.nan, principal)])
    return View(coordinates, held_out, n_axes)


def _held_out(full: np.ndarray, evaluation: EvaluationResult) -> np.ndarray:
    folds = []
    for split, fold in zip(evaluation.splits, evaluation.fold_coordinates, strict=False):
        own = np.zeros_like(full)
        own[:, : fold.shape[1]] = fold[:, : full.shape[1]]
        folds.append((split, own[split.train], own[split.test]))
    return held_out_view(full, folds, n_leading=2)


def _principal_components(
    prepared: Blocks, rows: np.ndarray, part: Subsample, count: int
) -> np.ndarray:
    """Up to `count` components of the standardised features, each with variance 1."""
    labelled = prepared if len(rows) == prepared.shape[0] else prepared.take(rows)
    one_class = Labels.unweighted(np.zeros(len(part.rows), dtype=int))
    data = Decomposition.of(part.of(labelled), one_class, scaling_penalty(True), count)
    squares = data.span.squares
    if not (count := min(count, data.span.rank)):
        return np.empty((prepared.shape[0], 0))
    axes = np.eye(len(squares), count) * np.sqrt(len(part.rows) / squares[:count])
    weights = data.feature_weights(oriented(axes, data.span.coordinates(axes))[None])[0]
    return centred_product(part.columns_of(prepared), data.moments.centre, weights)
