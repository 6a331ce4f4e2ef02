"""Forecast how far the features can be compressed, and whether more samples would help."""

from typing import Any

from widelda.core.validation import check_priors, check_training, seed_of
from widelda.io.dataset import Dataset
from widelda.methods.projection.forecast import make_forecast
from widelda.methods.projection.forecast_result import Forecast, LearningCurve
from widelda.methods.projection.reduced_study import reduce_study
from widelda.preprocessing.choice import preprocessed
from widelda.theory.known_statistics import check_sizes
from widelda.workflows.study import labelled_study

__all__ = ["Forecast", "LearningCurve", "forecast"]


def forecast(
    X: Any,
    y: Any,
    dimensions: Any = None,
    *,
    groups: Any = None,
    priors: Any = None,
    random_state: Any = 0,
) -> Forecast:
    """The error that `RandomProjectionLDA` would make on new samples, at each projection size.

    It follows a Gaussian formula that is corrected for the size of the sample, unless a
    leave-one-out measurement disagrees; then it follows the measurement.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        Two or more classes.
    dimensions : int or array of ints, optional
        The sizes, which may exceed the data's rank. By default, about 32 up to that rank.
    groups : array of shape (n_samples,), optional
        Each sample's subject. The forecast is then for new subjects.
    priors : array of shape (n_classes,) or dict by class, optional
        The classes' shares among new samples. By default, their shares in `y`.
    random_state : int, generator or None

    Returns
    -------
    Forecast
        With `dimensions`, `error`, `low`, `high`, `best_dimension`, `minimum_dimension(target)`,
        `samples_needed(target)`, `learning_curve()` and `summary()`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> result = forecast(*load_digits(return_X_y=True), [5, 10, 20, 40])
    >>> result.best_dimension, result.minimum_dimension(0.15), result.minimum_dimension(0.01)
    (40, 20, None)
    """
    training = check_training(None, X, y, groups=groups)
    sizes = None if dimensions is None else check_sizes("dimensions", dimensions).ravel()
    shares = check_priors(priors, training.classes, training.labels.counts)
    study = reduce_study(training.X, training.labels, shares, training.groups)
    return make_forecast(study, sizes, seed_of(random_state))


def forecast_dataset(dataset: Dataset, dimensions: Any = None) -> tuple[Forecast, str]:
    """The forecast on the values that `analyze` would use, and that preprocessing in words."""
    prepared = preprocessed(labelled_study(dataset)[0])
    study = prepared.study
    return forecast(study.X, study.y, dimensions, groups=study.groups), prepared.steps.describe()
