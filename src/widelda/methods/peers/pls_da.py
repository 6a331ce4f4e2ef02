"""Partial least squares discriminant analysis: regress the class indicators; the highest wins."""

import warnings

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from widelda.core.fold import Fold
from widelda.core.labels import Labels
from widelda.methods.peers.peer import Peer, indicators

_SPARE_COMPONENTS = 18  # beyond the number of classes; spectra can use about twenty
_NEGLIGIBLE = 1e-10  # of the largest eigenvalue


class PLSDA(Peer):
    method = (
        "scikit-learn's PLSRegression on the class indicators, with the number of components that "
        "had the least squared error in five inner folds"
    )

    def _fit(self, X: np.ndarray, labels: Labels, folds: list[Fold]) -> None:
        # A rotation leaves PLS as it is, so it runs on at most n coordinates and not p features.
        is_wide = X.shape[1] > len(X)
        squares, axes = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
        is_kept = squares > _NEGLIGIBLE * squares[-1]
        roots, axes = np.sqrt(squares[is_kept]), axes[:, is_kept]
        points = axes * roots if is_wide else X @ axes
        most, errors = labels.n_classes + _SPARE_COMPONENTS, []
        for fold in folds:
            slopes, intercepts = _path(points, fold.train, most)
            predicted = points[fold.test_rows] @ slopes + intercepts[:, None]
            misses = predicted - indicators(labels)[fold.test_rows]
            errors.append((misses**2).sum(axis=2) @ fold.test_weights)
        best = int(np.argmin(np.sum(errors, axis=0))) if folds else labels.n_classes - 2
        slopes, intercepts = _path(points, labels, best + 1)
        self.n_components_, self.intercepts_ = best + 1, intercepts[-1]
        self.slopes_ = X.T @ (axes / roots @ slopes[-1]) if is_wide else axes @ slopes[-1]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return X @ self.slopes_ + self.intercepts_


def _path(X: np.ndarray, labels: Labels, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The slopes (most × p × K) and intercepts (most × K) with 1, 2, ... components."""
    rows = np.flatnonzero(labels.weights)
    shares = labels.weights[rows] / labels.weights.sum()
    centre, roots = shares @ X[rows], np.sqrt(shares)[:, None]
    values, targets = roots * (X[rows] - centre), roots * (indicators(labels)[rows] - labels.shares)
    terms = np.zeros((most, X.shape[1], labels.n_classes))
    if count := min(most, np.linalg.matrix_rank(values) if values.size else 0):
        # PLSRegression takes no weights, and would centre the weighted rows again. With each row
        # beside its negative, their mean is 0 already.
        with warnings.catch_warnings(action="ignore"):  # a perfect fit ends it early
            model = PLSRegression(count, scale=False)
            model.fit(np.vstack([values, -values]), np.vstack([targets, -targets]))
        terms[:count] = model.x_rotations_.T[:, :, None] * model.y_loadings_.T[:, None]
    slopes = np.cumsum(terms, axis=0)
    return slopes, labels.shares - centre @ slopes
