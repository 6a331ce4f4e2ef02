"""The samples on their first two principal components, which no label has shaped."""

from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.evaluation.subsample import Subsample
from widelda.methods.pursuit.frames import oriented
from widelda.methods.pursuit.span import Decomposition, scaling_penalty

_MOST_POINTS = 2000  # more only overlap
_MOST_CONTROLS = 200  # that are added to a random part of a large study


@dataclass(frozen=True, eq=False)
class Overview:
    """The principal components of the preprocessed, standardised features.

    Attributes
    ----------
    part : Subsample
        The samples that were decomposed, whether labelled, unlabelled or controls.
    coordinates : array of shape (n_shown, 2)
    shares : array of shape (2,)
        Of the total variance.
    """

    part: Subsample
    coordinates: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, prepared: Blocks, is_control: np.ndarray) -> "Overview":
        drawn = Subsample.draw(prepared.shape, _MOST_POINTS, 0)
        rows = np.union1d(drawn.rows, np.flatnonzero(is_control)[:_MOST_CONTROLS])
        part = Subsample(rows, drawn.columns, drawn.shape)
        one_class = Labels.unweighted(np.zeros(len(rows), dtype=int))
        span = Decomposition.of(part.of(prepared), one_class, scaling_penalty(True), 2).span
        axes = np.eye(len(span.squares), 2)
        coordinates = span.coordinates(oriented(axes, span.coordinates(axes)))
        return cls(part, coordinates, span.squares[:2] / (span.squares.sum() or 1))

    @property
    def axis_names(self) -> list[str]:
        return [f"PC{k} ({share:.0%} of the variance)" for k, share in enumerate(self.shares, 1)]
