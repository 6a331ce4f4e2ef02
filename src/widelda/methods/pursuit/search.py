"""Maximise any index over orthonormal frames, inside the span of the data.

L-BFGS moves an unconstrained d × q matrix, whose Gram–Schmidt frame is the view. A step costs
O(n·d·q), with d below the number of samples, however many features there are.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from widelda.core.labels import Labels
from widelda.methods.pursuit import index_functions
from widelda.methods.pursuit.frames import orthonormalised
from widelda.methods.pursuit.span import Span

LABELLED_INDICES = ("pda", "lda", "lr")
UNLABELLED_INDICES = ("holes", "central_mass")

Measure = Callable[[np.ndarray], tuple[float, Any]]

_ROUNDINGS = (0.1, 0.01, 1e-3, 1e-4)  # how much the Lr index is smoothed, in successive climbs
_SAMPLES_PER_FEATURE = 5  # with fewer, a search of every direction finds structure in noise
_SAMPLES_PER_COMPONENT = 10  # the search is then limited to one component for so many samples
_ENOUGH_SAMPLES = 5000  # more slow the search, and hardly move its maximum


@dataclass(frozen=True, eq=False)
class IndexObjective:
    """An index over the frames of d coordinates, which `basis` (r × d) gives in the span.

    `measure(frame)` returns the index, and its gradient in the frame or None. Where the index has
    corners they are rounded off, and `finer` measures round them less and less.
    """

    basis: np.ndarray
    measure: Measure
    has_gradient: bool
    finer: tuple[Measure, ...] = ()


@dataclass(frozen=True, eq=False)
class IndexSearch:
    """An index with its settings. `y` goes, as it is, to a user's function."""

    index: Any
    n_axes: int
    y: Any = None
    shrinkage: float = 0.0
    r: float = 1.0
    dimension: int | None = None

    def objective(self, span: Span, rng: np.random.Generator) -> IndexObjective:
        """The index on the first principal components, sphered for holes and central mass."""
        basis = np.eye(len(span.squares), self._dimension(span))
        if self.index in UNLABELLED_INDICES:
            variances = span.squares[: basis.shape[1]] / span.X.shape[0]
            basis /= np.sqrt(np.where(variances > 0, variances, 1))
        rows = None if callable(self.index) else _enough_rows(span.labels, basis.shape[1], rng)
        scores = span.coordinates(basis, rows)
        if callable(self.index):
            y = None if self.y is None else np.asarray(self.y)
            return IndexObjective(basis, _own_measure(self.index, scores, y), False)
        labels = span.labels if rows is None else span.labels.take(rows)

        def measure(rounding: float, frame: np.ndarray) -> tuple[float, np.ndarray]:
            # Axis by axis: a matrix product would first copy all the scores.
            view = (frame.T[:, None] @ scores.T)[:, 0].T
            value, gradient = self._built_in(view, labels, rounding)
            return value, (np.ascontiguousarray(gradient.T)[:, None] @ scores)[:, 0].T

        roundings = _ROUNDINGS if self.index == "lr" and self.r < 2 else (0.0,)
        first, *finer = (partial(measure, rounding) for rounding in roundings)
        return IndexObjective(basis, first, True, tuple(finer))

    def best_axes(
        self, span: Span, n_starts: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, float, int]:
        """The best view's axes in the span, its index, and the number of components searched."""
        objective = self.objective(span, rng)
        frame = best_of_starts(objective, self.n_axes, n_starts, rng)
        axes = objective.basis @ frame
        if callable(self.index):
            return axes, objective.measure(frame)[0], len(frame)
        value = self._built_in(span.coordinates(axes), span.labels, 0.0)[0]
        if self.index in UNLABELLED_INDICES:
            # These indices do not change as the view spins, so fix its axes: widest first.
            axes = orthonormalised(axes)
            axes = axes @ np.linalg.eigh(axes.T * span.squares @ axes)[1][:, ::-1]
        return axes, float(value), len(frame)

    def _built_in(self, Z: np.ndarray, labels: Labels, rounding: float) -> tuple[float, np.ndarray]:
        if self.index == "lr":
            return index_functions.lr(Z, labels, self.r, rounding)
        if self.index in LABELLED_INDICES:
            return index_functions.pda(Z, labels, self.shrinkage if self.index == "pda" else 0.0)
        return (
            index_functions.holes(Z) if self.index == "holes" else index_functions.central_mass(Z)
        )

    def _dimension(self, span: Span) -> int:
        n, wanted = span.X.shape[0], self.dimension or span.rank
        fits_noise = self.index in ("lr", *UNLABELLED_INDICES)
        too_few = span.X.is_wide or n < _SAMPLES_PER_FEATURE * span.rank
        if self.dimension is None and fits_noise and too_few:
            wanted = n // _SAMPLES_PER_COMPONENT
        return max(min(wanted, span.rank), self.n_axes)


def check_index(index: Any) -> None:
    if not callable(index) and index not in LABELLED_INDICES + UNLABELLED_INDICES:
        raise ValueError(
            f"Unknown index {index!r}. Use 'pda', 'lda', 'lr', 'holes', 'central_mass', "
            "or a function of the projected samples."
        )


def best_of_starts(
    objective: IndexObjective, n_axes: int, n_starts: int, rng: np.random.Generator
) -> np.ndarray:
    """The highest frame (d × q) that climbs from random starts reach."""
    starts = orthonormalised(rng.standard_normal((n_starts, objective.basis.shape[1], n_axes)))
    maxima = [_ascend(objective, start, roughly=True)[-1] for start in starts]
    values = np.array([objective.measure(maximum)[0] for maximum in maxima])
    # Of the climbs that reach one maximum take the first, so that rounding does not choose.
    best = np.argmax(np.isclose(values, values.max(), rtol=1e-5, atol=0))
    return climb(objective, maxima[best])[-1]


def climb(objective: IndexObjective, start: np.ndarray) -> np.ndarray:
    """The frames on the way from `start` up to a local maximum."""
    legs = [_ascend(objective, start)]
    for measure in objective.finer:
        legs.append(_ascend(replace(objective, measure=measure), legs[-1][-1]))
    return np.concatenate(legs)


def _ascend(objective: IndexObjective, start: np.ndarray, roughly: bool = False) -> np.ndarray:
    visited = [start]
    tolerance = 1e-7 if roughly else 1e-15 if objective.has_gradient else 1e-10
    size = abs(objective.measure(start)[0])
    if size == np.inf:
        return start[None]
    size = size or 1.0  # the tolerances are then relative to the index

    def loss(flat: np.ndarray) -> float:
        return -objective.measure(orthonormalised(flat.reshape(start.shape)))[0] / size

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        vectors = flat.reshape(start.shape)
        frame = orthonormalised(vectors)
        value, gradient = objective.measure(frame)
        return -value / size, -_through_gram_schmidt(gradient, frame, vectors).ravel() / size

    def record(intermediate_result: OptimizeResult) -> None:
        visited.append(intermediate_result.x.reshape(start.shape).copy())

    run = partial(minimize, x0=start.ravel(), callback=record)
    options = {
        "ftol": tolerance,
        "gtol": 1e-10,
        "maxiter": 100 if roughly else 1000,
        "maxfun": 200_000,
        "maxcor": 30,
    }
    if objective.has_gradient:
        run(loss_and_gradient, jac=True, method="L-BFGS-B", options=options)
    elif run(loss, method="L-BFGS-B", options=options).nit == 0:
        # A flat start: the index moves in steps, as a count or a rank does.
        run(loss, method="Powell", options={"xtol": 1e-3, "ftol": 1e-6})
    return orthonormalised(np.array(visited))


def _through_gram_schmidt(gradient: Any, frame: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Turn a gradient in Q into the gradient in `vectors` = Q·R."""
    along = np.tril(gradient.T @ frame)
    along += np.tril(along, -1).T
    return np.linalg.solve(frame.T @ vectors, (gradient - frame @ along).T).T


def _enough_rows(labels: Labels, dimension: int, rng: np.random.Generator) -> np.ndarray | None:
    """A stratified sample of very tall data, which keeps the search small; None for all rows."""
    n, enough = len(labels.codes), max(_ENOUGH_SAMPLES, 20 * dimension)
    if n <= enough:
        return None
    members = (np.flatnonzero(labels.codes == code) for code in range(labels.n_classes))
    drawn = [rng.choice(rows, -(-len(rows) * enough // n), replace=False) for rows in members]
    return np.sort(np.concatenate(drawn))


def _own_measure(
    index: Callable, scores: np.ndarray, y: np.ndarray | None
) -> Callable[[np.ndarray], tuple[float, None]]:
    """Call f(Z) or f(Z, y); or f(X, A) or f(X, y, A), as the functions in `indices` are."""
    names = [
        name
        for name, parameter in inspect.signature(index).parameters.items()
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        and (parameter.default is parameter.empty or name == "y")
    ]
    takes_frame = len(names) == 3 or names[1:] == ["A"]
    labels = (y,) if len(names) - takes_frame == 2 else ()
    if len(names) > 3:
        raise ValueError(
            f"The index function needs the arguments {', '.join(names)}. It must take the "
            "projected samples, and the labels if it uses them; fix others with functools.partial."
        )

    def measure(frame: np.ndarray) -> tuple[float, None]:
        value = index(scores, *labels, frame) if takes_frame else index(scores @ frame, *labels)
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "fiu" or np.isnan(value):
            raise ValueError(f"The index function must return one number, but gave {value!r}.")
        return float(np.asarray(value).item()), None

    return measure
