"""Projection pursuit indices: how interesting the view X @ A is.

W, B and T = W + B are the within-class, between-class and total scatter, as sums of squares.
A projection A has a row for each feature and a column for each axis; a vector is one axis.
"""

from typing import Any

import numpy as np

from widelda.core.labels import Labels
from widelda.core.moments import ClassMoments, class_moments
from widelda.estimators.view_inputs import check_projection
from widelda.machine.memory import require_memory
from widelda.methods.pursuit import index_functions
from widelda.methods.pursuit.optimum import PdaIndex
from widelda.methods.pursuit.span import between_scatter, centred_product, feature_scales
from widelda.study.inputs import check_matrix, check_shrinkage, check_training

__all__ = [
    "central_mass_index",
    "class_means",
    "fisher_criterion",
    "holes_index",
    "lda_index",
    "lr_index",
    "pda_index",
    "scatter_matrices",
]


def class_means(X: Any, y: Any) -> np.ndarray:
    """Each class's mean, classes × features, in the order of the sorted class names.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,)
        Each sample's class.

    Returns
    -------
    array of shape (n_classes, n_features)

    Examples
    --------
    >>> class_means([[0, 1], [2, 3], [5, 5]], ["a", "a", "b"])
    array([[1., 2.],
           [5., 5.]])
    """
    training = check_training(None, X, y)
    moments = class_moments(training.X, training.labels, dtype=np.float64)
    return moments.origin + moments.offsets


def scatter_matrices(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """B and W, each features × features. No other function here needs them whole.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,)
        Each sample's class.

    Returns
    -------
    between, within : arrays of shape (n_features, n_features)
        As sums of squares.

    Examples
    --------
    >>> scatter_matrices([[0], [2], [4], [6]], [0, 0, 1, 1])
    (array([[16.]]), array([[4.]]))
    """
    training = check_training(None, X, y)
    p = training.X.shape[1]
    require_memory(
        32 * p**2,
        f"Forming the scatter matrices of {p:,} features",
        "The indices and ProjectionPursuit work without them.",
    )
    moments = class_moments(training.X, training.labels, True, np.float64)
    return between_scatter(moments), moments.scatter


def fisher_criterion(X: Any, y: Any, w: Any) -> float:
    """w'Bw / w'Ww for one direction: infinite where each class is a point, 0 where all are one.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,)
        Each sample's class.
    w : array of shape (n_features,)
        The direction.

    Returns
    -------
    float

    Examples
    --------
    >>> fisher_criterion([[0], [2], [4], [6]], [0, 0, 1, 1], [1])
    4.0
    """
    Z, labels, _, _ = _projected(X, y, w, name="w")
    if Z.shape[1] != 1:
        raise ValueError(f"w has {Z.shape[1]} columns, but must be one direction. See lda_index.")
    between, within = (scatter.item() for scatter in index_functions.scatters(Z, labels))
    return between / within if within else np.inf if between else 0.0


def lda_index(X: Any, y: Any, A: Any) -> float:
    """1 − det(A'WA) / det(A'TA), and 0 where the denominator is 0.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,)
        Each sample's class.
    A : array of shape (n_features, n_axes) or (n_features,)
        The projection.

    Returns
    -------
    float
        From 0, where the class means coincide, to 1.

    See Also
    --------
    pda_index : The index for wide data, on which this one reaches 1 on noise.

    Examples
    --------
    >>> round(lda_index([[0], [2], [4], [6]], [0, 0, 1, 1], [1]), 6)
    0.8
    """
    Z, labels, _, _ = _projected(X, y, A)
    return float(index_functions.determinant_index(*index_functions.scatters(Z, labels)))


def pda_index(
    X: Any, y: Any, A: Any, shrinkage: float, *, standardize: bool = True, variant: str = "total"
) -> float:
    """The LDA index with a penalty against views that only fit the noise.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,)
        Each sample's class.
    A : array of shape (n_features, n_axes) or (n_features,)
        The projection.
    shrinkage : float
        λ, from 0 (the LDA index) to 1.
    standardize : bool, default=True
        Let A act on the features divided by their standard deviations (divisor n).
    variant : {"total", "within"}, default="total"
        "total" is 1 − det(A'((1 − λ)W + nλI)A) / det(A'((1 − λ)T + nλI)A) (Lee and Cook, 2010).
        "within" is the LDA index with (1 − λ)W + λ·diag(W) for W, as in R's PPtreeViz.

    Returns
    -------
    float
        From 0 to 1.

    See Also
    --------
    ProjectionPursuit : The view that maximises it.

    References
    ----------
    Lee and Cook (2010), "A projection pursuit index for large p small n data", Statistics and
    Computing 20, 381–392.

    Examples
    --------
    >>> round(pda_index([[0], [2], [4], [6]], [0, 0, 1, 1], [1], 0.5), 6)
    0.4
    """
    index = PdaIndex(variant, standardize)
    if (weight := check_shrinkage(shrinkage)) is None:
        raise ValueError(
            "pda_index needs a number for shrinkage; ProjectionPursuit can choose one."
        )
    Z, labels, moments, matrix = _projected(X, y, A, standardize)
    between, within = index_functions.scatters(Z, labels)
    ridge = np.full(len(matrix), float(len(Z)))
    if variant == "within":
        ridge = moments.within_squares / feature_scales(moments, standardize) ** 2
    penalised = (1 - weight) * within + weight * (matrix.T * ridge) @ matrix
    between *= index.between_weight(np.array(weight))
    return float(index_functions.determinant_index(between, penalised))


def lr_index(X: Any, y: Any, A: Any, r: float = 1) -> float:
    """The L_r norm of the between-class deviations over that of the within-class ones.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,)
        Each sample's class.
    A : array of shape (n_features, n_axes) or (n_features,)
        The projection.
    r : float, default=1
        The power, at least 1.

    Returns
    -------
    float
        At least 0, with no upper bound.

    Examples
    --------
    >>> round(lr_index([[0], [2], [4], [6]], [0, 0, 1, 1], [1], r=1), 6)
    2.0
    """
    Z, labels, _, _ = _projected(X, y, A)
    return float(index_functions.lr(Z, labels, index_functions.check_power(r))[0])


def holes_index(X: Any, A: Any) -> float:
    """(1 − mean exp(−|z|²/2)) / (1 − exp(−q/2)), for z = A'x as given: sphere X first.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    A : array of shape (n_features, n_axes) or (n_features,)
        The projection.

    Returns
    -------
    float

    References
    ----------
    Cook, Buja and Cabrera (1993), for holes and central mass, in the form of R's tourr.

    Examples
    --------
    >>> round(holes_index([[-1], [1]], [1]), 6)
    1.0
    """
    view = check_matrix(X)
    return float(index_functions.holes(view.product(check_projection(A, view.shape[1])))[0])


def central_mass_index(X: Any, A: Any) -> float:
    """1 minus the holes index: high for a dense core with far outliers.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    A : array of shape (n_features, n_axes) or (n_features,)
        The projection.

    Returns
    -------
    float

    References
    ----------
    Cook, Buja and Cabrera (1993), for holes and central mass, in the form of R's tourr.

    Examples
    --------
    >>> central_mass_index([[0], [0]], [1])
    1.0
    """
    return 1 - holes_index(X, A)


def _projected(
    X: Any, y: Any, A: Any, standardize: bool = False, name: str = "A"
) -> tuple[np.ndarray, Labels, ClassMoments, np.ndarray]:
    training = check_training(None, X, y)
    matrix = check_projection(A, training.X.shape[1], name)
    moments = class_moments(training.X, training.labels, dtype=np.float64)
    weights = matrix / feature_scales(moments, standardize)[:, None]
    Z = centred_product(training.X, moments.centre, weights)
    # An axis outside the span of the samples shows only rounding error.
    Z *= np.einsum("ij,ij->j", Z, Z) > 1e-26 * (moments.total_squares @ weights**2)
    return Z, training.labels, moments, matrix
