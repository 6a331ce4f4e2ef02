"""The simulations of the two lines of work, and small built-in examples."""

from typing import Any

import numpy as np
from scipy.linalg import toeplitz

__all__ = ["correlated_statistics", "make_correlated", "make_needle"]


def make_needle(
    n_samples: int = 100, n_features: int = 1000, *, shift: float = 2.2, random_state: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Two classes of standard normal noise that differ only in the last feature, by ±`shift`.

    The Bayes error is Φ(−shift): 1.4% by default.

    Parameters
    ----------
    n_samples : int, default=100
    n_features : int, default=1000
    shift : float, default=2.2
        The last feature's mean in class 0. In class 1 it is −shift.
    random_state : int, generator or None, default=None
        Seeds the draws.

    Returns
    -------
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        0 for the first half of the samples, and 1 for the rest.

    Examples
    --------
    >>> X, y = make_needle(random_state=0)
    >>> X.shape, np.bincount(y).tolist()
    ((100, 1000), [50, 50])
    """
    y = _two_classes(n_samples)
    X = np.random.default_rng(random_state).standard_normal((n_samples, n_features))
    X[:, -1] += np.where(y == 0, shift, -shift)
    return X, y


def make_correlated(
    n_samples: int = 1000,
    n_features: int = 800,
    *,
    distance: float = 3.0,
    correlation: float = 0.4,
    random_state: Any = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The model of Elkhalil et al.: class means 0 and distance / √p, covariance correlation^|i−j|.

    Parameters
    ----------
    n_samples : int, default=1000
    n_features : int, default=800
    distance : float, default=3.0
        The Euclidean distance between the class means.
    correlation : float, default=0.4
        Of neighbouring features.
    random_state : int, generator or None, default=None
        Seeds the draws.

    Returns
    -------
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        0 for the first half of the samples, and 1 for the rest.

    See Also
    --------
    correlated_statistics : The model's true statistics.

    References
    ----------
    Elkhalil, Kammoun, Calderbank, Al-Naffouri and Alouini, "Asymptotic performance of linear
    discriminant analysis with random projections".

    Examples
    --------
    >>> make_correlated(10, random_state=0)[0].shape
    (10, 800)
    """
    from scipy.signal import lfilter  # slow to import, and the demo does not need it

    y = _two_classes(n_samples)
    noise = np.random.default_rng(random_state).standard_normal((n_samples, n_features))
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    X = lfilter([1.0], [1.0, -correlation], noise, axis=1)
    X += y[:, None] * distance / np.sqrt(n_features)
    return X, y


def correlated_statistics(
    n_features: int = 800, *, distance: float = 3.0, correlation: float = 0.4
) -> tuple[np.ndarray, np.ndarray]:
    """The true mean difference (class 0 minus class 1) and covariance of `make_correlated`.

    Parameters
    ----------
    n_features : int, default=800
    distance : float, default=3.0
        The Euclidean distance between the class means.
    correlation : float, default=0.4
        Of neighbouring features.

    Returns
    -------
    mean_difference : array of shape (n_features,)
    covariance : array of shape (n_features, n_features)

    Examples
    --------
    >>> correlated_statistics(3)[1][0].round(2)
    array([1.  , 0.4 , 0.16])
    """
    mean_difference = np.full(n_features, -distance / np.sqrt(n_features))
    return mean_difference, toeplitz(correlation ** np.arange(n_features))


def _two_classes(n_samples: int) -> np.ndarray:
    return (np.arange(n_samples) >= n_samples / 2).astype(int)
