"""Errors of two Gaussian classes whose mean difference μ and covariance C are known."""

from bisect import bisect_left
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from widelda.theory.gaussian import known_errors, trained_errors
from widelda.theory.ridge import ridge_for_size

_EQUAL = (0.5, 0.5)


def bayes_error(
    mean_difference: ArrayLike,
    covariance: ArrayLike,
    *,
    priors: ArrayLike = _EQUAL,
    per_class: bool = False,
) -> Any:
    """The error of LDA on all the features: the least that any classifier can make.

    Parameters
    ----------
    mean_difference : array of shape (p,)
        μ, the mean of class 0 minus that of class 1.
    covariance : array of shape (p, p)
        C, common to both classes. It may be singular.
    priors : pair of floats, default=(0.5, 0.5)
        The classes' shares among new samples.
    per_class : bool, default=False
        Return the two classes' errors, and not their prior-weighted mean.

    Returns
    -------
    float, or array of shape (2,)

    Examples
    --------
    >>> round(bayes_error([2.0, 0.0], np.eye(2)), 4)
    0.1587
    """
    square = _squared_distance(*checked_statistics(mean_difference, covariance))
    return _error(np.array(square), priors, per_class)


def projected_error(
    mean_difference: ArrayLike,
    covariance: ArrayLike,
    projection: ArrayLike,
    *,
    priors: ArrayLike = _EQUAL,
    per_class: bool = False,
) -> Any:
    """The error of LDA after one given projection P, from Δ² = μ'P'(PCP')⁻¹Pμ.

    Parameters
    ----------
    mean_difference : array of shape (p,)
        μ, the mean of class 0 minus that of class 1.
    covariance : array of shape (p, p)
        C, common to both classes. It may be singular.
    projection : array of shape (d, p)
        P.
    priors : pair of floats, default=(0.5, 0.5)
        The classes' shares among new samples.
    per_class : bool, default=False
        Return the two classes' errors, and not their prior-weighted mean.

    Returns
    -------
    float, or array of shape (2,)

    Examples
    --------
    >>> round(projected_error([2.0, 0.0], np.eye(2), [[1.0, 1.0]]), 4)
    0.2398
    """
    mean, matrix = checked_statistics(mean_difference, covariance)
    rows = checked_projection(projection, len(mean))
    square = _squared_distance(rows @ mean, rows @ matrix @ rows.T)
    return _error(np.array(square), priors, per_class)


def asymptotic_error(
    mean_difference: ArrayLike,
    covariance: ArrayLike,
    d: ArrayLike,
    *,
    priors: ArrayLike = _EQUAL,
    class_sizes: ArrayLike | None = None,
    per_class: bool = False,
) -> Any:
    """The error of LDA after any random projection of size d, from Δ² = μ'(C + δ_d·I)⁻¹μ.

    This is Proposition 1 of Elkhalil et al., a limit for large p and d.

    Parameters
    ----------
    mean_difference : array of shape (p,)
        μ, the mean of class 0 minus that of class 1.
    covariance : array of shape (p, p)
        C, common to both classes. It may be singular.
    d : int or array of ints
        The projection's size.
    priors : pair of floats, default=(0.5, 0.5)
        The classes' shares among new samples.
    class_sizes : pair of numbers, default=None
        The classifier is trained on this many samples of each class, and not given the true
        statistics. Use it to plan a study. d must be below their sum less 2.
    per_class : bool, default=False
        Return the two classes' errors, and not their prior-weighted mean.

    Returns
    -------
    float or array
        The shape of `d`, with a last axis of 2 for `per_class`.

    See Also
    --------
    forecast : The same error, estimated from data.

    References
    ----------
    Elkhalil, Kammoun, Calderbank, Al-Naffouri and Alouini, "Asymptotic performance of linear
    discriminant analysis with random projections".

    Examples
    --------
    >>> mean_difference, covariance = np.full(100, 0.5), np.eye(100)
    >>> asymptotic_error(mean_difference, covariance, [10, 50, 90]).round(3)
    array([0.215, 0.039, 0.009])
    >>> asymptotic_error(mean_difference, covariance, [10, 50, 90], class_sizes=(50, 50)).round(3)
    array([0.243, 0.125, 0.265])
    """
    spectrum = _Spectrum.of(*checked_statistics(mean_difference, covariance))
    sizes = check_sizes("d", d)
    squares = spectrum.squared_distances(sizes.ravel()).reshape(sizes.shape)
    if class_sizes is None:
        return _error(squares, priors, per_class)
    counts = checked_pair("class_sizes", class_sizes)
    used = np.minimum(sizes, len(spectrum.eigenvalues))
    if used.max() >= counts.sum() - 2:
        raise ValueError(
            f"d={sizes.max()} is too large for {counts.sum():g} training samples: their projected "
            f"covariance would be singular. Keep d below {counts.sum() - 2:g}."
        )
    return _error(squares, priors, per_class, (used.ravel(), counts))


def effective_ridge(covariance: ArrayLike, d: ArrayLike) -> Any:
    """δ_d, which solves tr[C(C + δI)⁻¹] = d, and is 0 once d reaches the rank of C.

    Parameters
    ----------
    covariance : array of shape (p, p)
    d : int or array of ints

    Returns
    -------
    float, or array with the shape of `d`

    References
    ----------
    Elkhalil, Kammoun, Calderbank, Al-Naffouri and Alouini, "Asymptotic performance of linear
    discriminant analysis with random projections".

    Examples
    --------
    >>> round(effective_ridge(np.eye(100), 20), 9)
    4.0
    """
    sizes = check_sizes("d", d)
    values = np.linalg.eigvalsh(_checked_covariance(covariance))
    ridges = ridge_for_size(values[above_rounding(values)], sizes.ravel())
    return ridges.reshape(sizes.shape) if sizes.ndim else float(ridges[0])


def minimum_dimension(
    mean_difference: ArrayLike,
    covariance: ArrayLike,
    target_error: float,
    *,
    priors: ArrayLike = _EQUAL,
) -> int | None:
    """The smallest d whose `asymptotic_error` is at most the target.

    Parameters
    ----------
    mean_difference : array of shape (p,)
        μ, the mean of class 0 minus that of class 1.
    covariance : array of shape (p, p)
        C, common to both classes. It may be singular.
    target_error : float
        A share, such as 0.05.
    priors : pair of floats, default=(0.5, 0.5)
        The classes' shares among new samples.

    Returns
    -------
    int, or None where the target is below the Bayes error

    Examples
    --------
    >>> minimum_dimension(np.full(100, 0.5), np.eye(100), 0.05)
    44
    """
    target = check_target(target_error)
    spectrum = _Spectrum.of(*checked_statistics(mean_difference, covariance))
    sizes = range(1, max(len(spectrum.eigenvalues), 1) + 1)
    # With known statistics the error never rises with d.
    first = bisect_left(
        sizes,
        True,
        key=lambda d: _error(spectrum.squared_distances(np.array([d]))[0], priors, False) <= target,
    )
    return sizes[first] if first < len(sizes) else None


def jl_dimension(n_samples: int, eps: float) -> int:
    """The Johnson–Lindenstrauss size, the first above 8·log(n) / ε².

    Parameters
    ----------
    n_samples : int
    eps : float
        The share, between 0 and 1, by which squared distances between samples may change.

    Returns
    -------
    int

    Examples
    --------
    >>> jl_dimension(1000, 0.1)
    5527
    """
    if not 0 < eps < 1:
        raise ValueError(f"eps must be between 0 and 1, not {eps!r}.")
    return int(8 * np.log(check_sizes("n_samples", n_samples)) / eps**2) + 1


def check_sizes(name: str, value: Any) -> np.ndarray:
    sizes = np.asarray(value)
    numbers = sizes.dtype.kind in "iuf" and sizes.size and np.isfinite(sizes).all()
    if not numbers or (sizes < 1).any() or (sizes % 1).any():
        raise ValueError(f"{name} must hold whole numbers of at least 1, not {value!r}.")
    return sizes.astype(np.int64)


def check_target(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ValueError(
            f"The target error must be a share from 0 to below 1, such as 0.05, not {value!r}."
        )
    return float(value)


@dataclass(frozen=True, eq=False)
class _Spectrum:
    """C's positive eigenvalues, μ's squared coordinates on them, and its squared rest."""

    eigenvalues: np.ndarray
    loadings: np.ndarray
    outside: float

    @classmethod
    def of(cls, mean: np.ndarray, covariance: np.ndarray) -> "_Spectrum":
        values, vectors = np.linalg.eigh(covariance)
        kept, loadings = above_rounding(values), (mean @ vectors) ** 2
        outside = float(loadings[~kept].sum())
        return cls(values[kept], loadings[kept], outside if outside > 1e-15 * loadings.sum() else 0)

    def squared_distances(self, sizes: np.ndarray) -> np.ndarray:
        """μ'(C + δ_d·I)⁻¹μ. It is infinite where the classes differ along a noiseless direction."""
        ridges = ridge_for_size(self.eigenvalues, sizes)
        squares = (1 / (self.eigenvalues + ridges[:, None])) @ self.loadings
        if self.outside:
            squares += np.divide(
                self.outside, ridges, out=np.full(len(sizes), np.inf), where=ridges > 0
            )
        return squares


def _squared_distance(mean: np.ndarray, covariance: np.ndarray) -> float:
    """μ'C⁻¹μ, in standard units so that a feature's scale cannot pass for rounding error."""
    variances = np.diagonal(covariance)
    scales = np.sqrt(np.where(variances > 0, variances, variances.max().clip(0) or 1.0))
    spectrum = _Spectrum.of(mean / scales, covariance / np.outer(scales, scales))
    return float(spectrum.squared_distances(np.array([len(mean)]))[0])


def _error(
    squares: np.ndarray,
    priors: ArrayLike,
    per_class: bool,
    training: tuple[np.ndarray, np.ndarray] | None = None,
) -> Any:
    shares = checked_pair("priors", priors)
    shares = shares / shares.sum()
    pairs = np.where(np.eye(2, dtype=bool), 0.0, squares.reshape(-1, 1, 1))
    errors = trained_errors(pairs, shares, *training) if training else known_errors(pairs, shares)
    errors = errors.reshape(*squares.shape, 2)
    if per_class:
        return errors
    return errors @ shares if squares.ndim else float(errors @ shares)


def above_rounding(eigenvalues: np.ndarray) -> np.ndarray:
    return eigenvalues > max(len(eigenvalues), 16) * np.finfo(float).eps * abs(eigenvalues[-1])


def _finite(name: str, value: Any) -> np.ndarray:
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value, dtype=np.float64)
    if not array.size or not np.isfinite(array).all():
        raise ValueError(
            f"{name} must hold finite numbers, but it is empty or has NaN or infinity."
        )
    return array


def checked_pair(name: str, value: ArrayLike) -> np.ndarray:
    pair = _finite(name, value)
    if pair.shape != (2,) or (pair <= 0).any():
        raise ValueError(f"{name} must be two positive numbers, one a class, not {value!r}.")
    return pair


def _checked_covariance(covariance: ArrayLike) -> np.ndarray:
    matrix = np.atleast_2d(_finite("covariance", covariance))
    if matrix.shape != (len(matrix), len(matrix)):
        raise ValueError(f"covariance must be p × p, but its shape is {matrix.shape}.")
    slack = 1e-6 * (abs(matrix).max() or 1.0)
    if abs(matrix - matrix.T).max() > slack:
        raise ValueError("covariance must be symmetric.")
    try:
        np.linalg.cholesky(matrix + slack * np.sqrt(len(matrix)) * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        raise ValueError(
            "covariance has a negative eigenvalue; it must be semi-definite."
        ) from None
    return matrix


def checked_statistics(
    mean_difference: ArrayLike, covariance: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    mean = np.atleast_1d(_finite("mean_difference", mean_difference))
    matrix = _checked_covariance(covariance)
    if mean.shape != (len(matrix),):
        raise ValueError(
            f"mean_difference has shape {mean.shape}, but covariance has {len(matrix)} features."
        )
    return mean, matrix


def checked_projection(projection: ArrayLike, p: int) -> np.ndarray:
    rows = np.atleast_2d(_finite("projection", projection))
    if rows.ndim != 2 or rows.shape[1] != p:
        raise ValueError(
            f"projection has shape {rows.shape}; it must be d × {p}, a column a feature."
        )
    return rows
