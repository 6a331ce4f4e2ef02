"""Minimise a batch of smooth convex functions together, by Newton's method with step halving.

On small problems the cost is the number of NumPy calls, and a batch shares each call.
"""

from collections.abc import Callable

import numpy as np

# The values (B), gradients (B × d) and Hessians (B × d × d) of B problems, in new arrays.
Derivatives = tuple[np.ndarray, np.ndarray, np.ndarray]
# objective(points, which) gets a point for each of the problems at the ascending positions `which`.
Objective = Callable[[np.ndarray, np.ndarray], Derivatives]

_MOST_STEPS = 100  # halved ones included; ten are usual
_LONGEST_STEP = 10  # times the point's size: where a function is nearly straight, Newton overshoots
_JITTER = 1e-12, 1e-30  # relative and absolute, on the diagonal: a singular Hessian still solves


def minimise(
    objective: Objective,
    start: np.ndarray,
    *,
    tolerance: float = 1e-13,
    lowest: float = -np.inf,
    cutoff: float = np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """The best point (B × d) and value (B) of each problem, from `start` (B × d).

    A problem is solved when its next step promises to gain less than `tolerance`. `lowest` bounds
    problems of one variable from below. A problem that cannot come within `cutoff` of the batch's
    least value is left where it stands.
    """
    points, active = np.array(start, float), np.arange(len(start))
    values, gradients, hessians = objective(points, active)
    steps = _newton_steps(points, gradients, hessians, lowest)
    for _ in range(_MOST_STEPS):
        is_moving = -np.vecdot(gradients, steps) > tolerance
        if cutoff < np.inf:
            # A convex function lies above its tangent, and its minimum is seldom further off.
            reach = np.maximum(3 * abs(steps), abs(points[active]))
            is_moving &= values[active] - np.vecdot(abs(gradients), reach) < values.min() + cutoff
        active, gradients, steps = active[is_moving], gradients[is_moving], steps[is_moving]
        if not len(active):
            break
        moved = points[active] + steps
        new_values, new_gradients, hessians = objective(moved, active)
        new_steps = _newton_steps(moved, new_gradients, hessians, lowest)
        if (failed := ~(new_values < values[active])).any():
            # These go back to where they were, and will try half the step.
            moved[failed], new_values[failed] = points[active[failed]], values[active[failed]]
            new_gradients[failed], new_steps[failed] = gradients[failed], steps[failed] / 2
        points[active], values[active] = moved, new_values
        gradients, steps = new_gradients, new_steps
    return points, values


def with_normal_prior(objective: Objective, mean: np.ndarray, precision: np.ndarray) -> Objective:
    """The objective plus (x − mean)' precision (x − mean) / 2, for each of its problems."""

    def penalised(points: np.ndarray, which: np.ndarray) -> Derivatives:
        values, gradients, hessians = objective(points, which)
        pulls = (points - mean) @ precision
        hessians += precision
        return values + np.vecdot(points - mean, pulls) / 2, gradients + pulls, hessians

    return penalised


def _newton_steps(
    points: np.ndarray, gradients: np.ndarray, hessians: np.ndarray, lowest: float
) -> np.ndarray:
    """−H⁻¹g, shortened where it is too long. This overwrites the Hessians' diagonals."""
    if points.shape[1] == 1:  # the commonest case needs no matrices
        longest = _LONGEST_STEP * np.maximum(abs(points), 1)
        curvatures = np.maximum(hessians[:, 0], abs(gradients) / longest + _JITTER[1])
        return np.maximum(-gradients / curvatures, lowest - points)
    diagonals = np.einsum("bii->bi", hessians)
    diagonals[:] = abs(diagonals) * (1 + _JITTER[0]) + _JITTER[1]
    steps = -np.linalg.solve(hessians, gradients[:, :, None])[:, :, 0]
    longest = _LONGEST_STEP * abs(points).max(axis=1, keepdims=True, initial=1)
    return steps * (longest / np.maximum(abs(steps).max(axis=1, keepdims=True), longest))
