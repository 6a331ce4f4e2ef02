"""Ridge multinomial logistic regression of several weightings of the samples on one design.

With weights w, each fit minimises

    −Σ_i w_i · log softmax(z_i' B + b)[y_i]  +  penalty · |B|² / 2,

as scikit-learn's `LogisticRegression(C=1 / penalty)` does. For two classes, B is the single
column of their log odds. Only differences between classes count, so the last class's coefficients
are held at 0, and the penalty is on the coefficients less their mean over the classes.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from widelda.core.labels import Labels
from widelda.core.newton import Derivatives, minimise, with_normal_prior

_BLOCK_ROWS = 512
_BATCH_VALUES = 2**22  # 32 MB for the Hessians of the fits that are solved together
_TOLERANCE = 1e-13  # nats a sample


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """The `coefficients` of the `classes` that had weight, a row each, with the intercept last."""

    classes: np.ndarray
    coefficients: np.ndarray

    def probabilities(self, columns: np.ndarray, n_classes: int) -> np.ndarray:
        """Samples × K, with 0 for a class that had no weight."""
        logs = np.full((len(columns), n_classes), -np.inf)
        logs[:, self.classes] = columns @ self.coefficients[:, :-1].T + self.coefficients[:, -1]
        return softmax(logs, axis=1)


def fit_logistic(
    columns: np.ndarray, weightings: Sequence[Labels], penalty: float
) -> list[LogisticFit]:
    """A fit for each weighting of the rows of `columns`. Each needs two classes with weight."""
    design = np.column_stack([columns, np.ones(len(columns))])
    by_classes = defaultdict(list)
    for at, labels in enumerate(weightings):
        by_classes[tuple(np.flatnonzero(labels.counts))].append(at)
    fits: dict[int, LogisticFit] = {}
    for classes, members in by_classes.items():
        size = (len(classes) - 1) * design.shape[1]
        step = max(_BATCH_VALUES // (size * max(size, _BLOCK_ROWS)), 1)
        for start in range(0, len(members), step):
            batch = members[start : start + step]
            found = _fit_batch(design, [weightings[at] for at in batch], np.array(classes), penalty)
            fits.update(zip(batch, found, strict=True))
    return [fits[at] for at in range(len(weightings))]


def _fit_batch(
    design: np.ndarray, weightings: list[Labels], classes: np.ndarray, penalty: float
) -> list[LogisticFit]:
    """The weightings all have these `classes`."""
    (n, n_terms), n_free = design.shape, len(classes) - 1
    order = np.lexsort(design.T != 0)
    loss = _LogLoss(
        design[order],
        np.array([labels.codes[order] for labels in weightings]),
        np.array([labels.weights[order] for labels in weightings]),
        classes[:-1],
    )
    over_classes = np.eye(n_free) - 1 / len(classes) if n_free > 1 else np.eye(1)
    over_terms = np.diag([*np.full(n_terms - 1, penalty), 0])  # the intercept is free
    start = np.zeros((len(weightings), n_free * n_terms))
    objective = with_normal_prior(loss, start[0], np.kron(over_classes, over_terms))
    points, _ = minimise(objective, start, tolerance=_TOLERANCE * n)
    return [
        LogisticFit(classes, np.vstack([point.reshape(n_free, n_terms), np.zeros(n_terms)]))
        for point in points
    ]


@dataclass(frozen=True, eq=False)
class _LogLoss:
    """The weighted log loss of B fits. A point has the coefficients of each of `free_classes`.

    `codes` and `weights` are B × n. Rows of `design` that have the same zeros are neighbours, so
    a block of rows can skip most of the indicators of categories, which make up most of the work.
    """

    design: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    free_classes: np.ndarray

    def __call__(self, points: np.ndarray, which: np.ndarray) -> Derivatives:
        values, gradients = np.zeros(len(points)), np.zeros(points.shape)
        hessians = np.zeros((*points.shape, points.shape[1]))
        places = np.arange(points.shape[1]).reshape(len(self.free_classes), -1)
        for start in range(0, len(self.design), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            is_used = self.design[rows].any(axis=0)
            at = places[:, is_used].ravel()
            value, gradient, hessian = _block_derivatives(
                points[:, places[:, is_used]],
                self.design[rows, is_used],
                self.codes[which, None, rows] == self.free_classes[:, None],
                self.weights[which, None, rows],
            )
            values += value
            gradients[:, at] += gradient
            hessians[:, at[:, None], at] += hessian
        return values, gradients, hessians


def _block_derivatives(
    coefficients: np.ndarray, z: np.ndarray, is_true: np.ndarray, weights: np.ndarray
) -> Derivatives:
    """The gradient is Σ w·(p − y) ⊗ z, and the Hessian Σ w·(diag p − p·p') ⊗ z·z'.

    For k free classes, `coefficients` is B × k × d, `z` is n × d, `is_true` is B × k × n, and
    `weights` is B × 1 × n.
    """
    n_fits, k, d = coefficients.shape
    logs = coefficients @ z.T
    top = logs.max(axis=1, keepdims=True, initial=0)  # the last class has 0
    odds = np.exp(logs - top)
    totals = odds.sum(axis=1, keepdims=True) + np.exp(-top)
    fitted, roots = odds / totals, np.sqrt(weights)
    losses = top + np.log(totals) - (logs * is_true).sum(axis=1, keepdims=True)
    gradients = (weights * (fitted - is_true)) @ z
    products = ((roots * fitted)[:, :, None] * z.T).reshape(n_fits, k * d, -1)
    hessians = -(products @ products.mT)
    same_class = np.einsum("bkikj->bkij", hessians.reshape(n_fits, k, d, k, d))  # a view
    same_class += (products @ (roots.mT * z)).reshape(n_fits, k, d, d)
    return np.vecdot(weights, losses)[:, 0], gradients.reshape(n_fits, -1), hessians
