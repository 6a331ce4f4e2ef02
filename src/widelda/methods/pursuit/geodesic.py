"""Shortest paths between planes (Buja, Cook, Asimov and Hurley, 2005).

The principal directions Ga of the start plane turn toward those, Gz, of the target plane, each
through its own principal angle τ. Nothing spins within the plane on the way.
"""

from dataclasses import dataclass

import numpy as np

from widelda.machine.memory import require_memory
from widelda.methods.pursuit.frames import orthonormalised


@dataclass(frozen=True, eq=False)
class Geodesic:
    """`directions` is Ga, `heading` the unit part of Gz outside the start plane, `angles` τ."""

    directions: np.ndarray
    heading: np.ndarray
    angles: np.ndarray
    to_start: np.ndarray

    @classmethod
    def between(cls, start: np.ndarray, target: np.ndarray) -> "Geodesic":
        left, cosines, right = np.linalg.svd(start.T @ target)
        outside = target @ right.T
        for _ in range(2):  # twice, or a small angle's heading is mostly rounding
            outside -= start @ (start.T @ outside)
        sines = np.linalg.norm(outside, axis=0)
        moves = sines > 1e-12
        heading = outside * (moves / np.where(moves, sines, 1))
        return cls(start @ left, heading, np.arctan2(sines, cosines) * moves, left.T)

    def frames(self, step: float) -> np.ndarray:
        """Frames at most `step` radians apart, after the start and up to the target."""
        count = int(np.ceil(np.linalg.norm(self.angles) / step))
        angles = (np.arange(1, count + 1) / max(count, 1))[:, None, None] * self.angles
        return (self.directions * np.cos(angles) + self.heading * np.sin(angles)) @ self.to_start


def interpolated(planes: np.ndarray, step: float) -> np.ndarray:
    """Frames that start at the first of `planes` (m × p × q) and pass through each in turn."""
    cosines = np.linalg.svd(planes[:-1].mT @ planes[1:], compute_uv=False).clip(max=1)
    count = len(planes) + np.linalg.norm(np.arccos(cosines), axis=1).sum() / step
    require_tour_memory(count, *planes.shape[1:])
    legs = [planes[:1]]
    for target in planes[1:]:
        start = orthonormalised(legs[-1][-1])  # or short legs compound its rounding
        if len(leg := Geodesic.between(start, target).frames(step)):
            legs.append(leg)
    return np.concatenate(legs)


def require_tour_memory(n_frames: float, n_features: int, n_axes: int) -> None:
    require_memory(
        24 * n_frames * n_features * n_axes,
        f"A tour of {n_frames:,.0f} frames on {n_features:,} features",
        "Take a longer step, fewer targets or fewer features.",
    )
