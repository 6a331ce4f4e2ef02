"""Solve with S = a·W + b·Ω by conjugate gradients, where no scatter matrix can be decomposed."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from widelda.core.blocks import Blocks
from widelda.core.calibration import calibrate, held_out_labels
from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, class_moments, reciprocal
from widelda.core.penalties import Penalty
from widelda.core.reduction import decomposition_bytes
from widelda.core.spectrum import CovarianceMix, unbiased_trace
from widelda.machine.memory import fits_in_memory
from widelda.methods.penalized.shrinkage import ShrinkageChoice
from widelda.study.study import Study

_LARGEST_DECOMPOSITION = 10_000  # minutes, and several gigabytes
_LARGEST_SPARSE_SOLVE = 1000  # beyond it, one sparse solve is quicker by iteration
_LEAST_SHRINKAGE = 1e-6  # keeps the system positive definite
_MOST_STEPS = 2000  # far more than any shrinkage in the grid needs
_GRID = np.array([1.0, 0.999, 0.99, 0.95, 0.8, 0.5, 0.2, 0.05, 0.01, 0.001])
_N_PROBES = 2  # a random trace estimate errs by about 1 / √(n · probes)


def should_iterate(X: Blocks, labels: Labels, penalty: Penalty, shrinkage: float | None) -> bool:
    side = min(X.shape)
    if side <= _LARGEST_SPARSE_SOLVE:
        return False
    is_well_conditioned = shrinkage is not None and shrinkage >= 0.01 and penalty.matrix is None
    if X.is_sparse and is_well_conditioned:
        return True
    return side > _LARGEST_DECOMPOSITION or not fits_in_memory(decomposition_bytes(X, labels))


@dataclass(frozen=True, eq=False)
class IterativeReduction:
    """The class moments, with products by X in place of a scatter matrix."""

    X: Blocks
    labels: Labels
    penalty: Penalty
    moments: ClassMoments

    @classmethod
    def of(cls, X: Blocks, labels: Labels, penalty: Penalty) -> "IterativeReduction":
        return cls(X, labels, penalty, class_moments(X, labels, dtype=np.float64))

    def directions(self, mix: CovarianceMix, tolerance: float = 1e-8) -> np.ndarray:
        """S⁻¹M' for the one penalty in `mix`, 1 × p × K."""
        shares = self.labels.shares
        # The centred means sum to 0 under the shares, so the largest class's needs no solve.
        solved = np.arange(len(shares)) != shares.argmax()
        directions = np.empty(self.moments.offsets.T.shape)
        directions[:, solved] = self._solve(mix, self.moments.centred_means[solved].T, tolerance)
        directions[:, shares.argmax()] = -(directions[:, solved] @ shares[solved]) / shares.max()
        return directions[None]

    def mean_noise_offsets(self, mix: CovarianceMix, labels: Labels) -> np.ndarray:
        """As from a spectrum, with Hutchinson's estimate of tr(S⁻¹W)."""
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(labels.codes), _N_PROBES))
        roots = np.sqrt(labels.weights)[:, None]
        probes = self._weighted_back(signs * reciprocal(roots))
        trace = np.array([(probes * self._solve(mix, probes, 1e-3)).sum() / _N_PROBES])
        return unbiased_trace(trace, mix.scatter, labels) * labels.mean_noise / 2

    def _weighted_back(self, values: np.ndarray) -> np.ndarray:
        """X' @ the weighted residuals of `values` from their class means."""
        labels = self.labels
        residuals = values - labels.class_means(values)[labels.codes]
        return self.X.transposed_product(labels.weights[:, None] * residuals)

    def _solve(self, mix: CovarianceMix, right: np.ndarray, tolerance: float) -> np.ndarray:
        """One preconditioned run for each column of `right`, sharing the products by X."""
        moments, penalty = self.moments, self.penalty
        scatter, ridge = (
            mix.scatter[0],
            max(mix.ridge[0], _LEAST_SHRINKAGE) * penalty.size(moments),
        )
        shape = (
            reciprocal(penalty.precisions(moments))
            if penalty.matrix is None
            else penalty.matrix.diagonal()
        )
        preconditioner = reciprocal(scatter * moments.within_squares + ridge * shape)[:, None]
        solution, residual = np.zeros(right.shape), np.array(right, order="C")
        step = preconditioner * residual
        size = np.einsum("jk,jk->k", residual, step)
        goal = tolerance**2 * size
        for _ in range(_MOST_STEPS):
            if (size <= goal).all():
                return solution
            applied = ridge * (
                shape[:, None] * step if penalty.matrix is None else penalty.matrix @ step
            )
            applied += self._weighted_back(scatter * self.X.product(step))
            length = size * reciprocal(np.einsum("jk,jk->k", step, applied)) * (size > goal)
            solution += length * step
            residual -= length * applied
            preconditioned = preconditioner * residual
            size, previous = np.einsum("jk,jk->k", residual, preconditioned), size
            step *= size * reciprocal(previous)
            step += preconditioned
        warnings.warn(
            f"The solver had not converged after {_MOST_STEPS} steps; use more shrinkage.",
            ConvergenceWarning,
            stacklevel=2,
        )
        return solution


def choose_shrinkage_by_iteration(
    study: Study, folds: list[Fold], penalty: Penalty
) -> ShrinkageChoice:
    """Weaken the penalty step by step, until the held-out log loss has risen twice."""
    labels = study.labels
    grid = _GRID if penalty.matrix is None else _GRID[1:]  # a matrix alone may be singular
    if not folds:
        return ShrinkageChoice(0.5, None, grid[:0], grid[:0])
    solvers = [IterativeReduction.of(study.X, fold.train, penalty) for fold in folds]
    held_out, fits = held_out_labels(labels, folds), []
    for shrinkage in grid:
        scores = []
        for solver, fold in zip(solvers, folds, strict=True):
            moments = solver.moments
            mix = CovarianceMix.of(np.array([shrinkage]), moments.degrees_of_freedom)
            directions = solver.directions(mix, tolerance=1e-3)[0]
            midpoints = moments.centre + moments.centred_means / 2
            intercepts = solver.mean_noise_offsets(mix, fold.train) - np.einsum(
                "kj,jk->k", midpoints, directions
            )
            scores.append(study.X.product(directions)[fold.test_rows] + intercepts)
        fits.append(calibrate(np.concatenate(scores)[None], held_out, labels.shares))
        losses = np.concatenate([fit.mean_loss for fit in fits])
        best = int(losses.argmin())
        if len(losses) - best > 2:
            break
    return ShrinkageChoice(
        float(grid[best]), float(fits[best].inverse_temperature[0]), grid[: len(losses)], losses
    )
