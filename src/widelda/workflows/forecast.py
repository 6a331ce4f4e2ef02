"""Forecast how far the features can be compressed, and whether more samples would help."""

from typing import Any

from widelda.messages import option
from widelda.methods.projection.forecast import make_forecast
from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.projection.reduced_study import reduce_study
from widelda.planning.plan import StudyPlan
from widelda.study.inputs import check_priors, check_training, seed_of
from widelda.theory.known_statistics import check_sizes


def forecast(
    X: Any,
    y: Any,
    dimensions: Any = None,
    *,
    rule: str = "lda",
    groups: Any = None,
    priors: Any = None,
    random_state: Any = 0,
) -> Forecast:
    """The error that LDA or QDA would make on new samples after a random projection, by its size.

    For LDA it follows a Gaussian formula that is corrected for the size of the sample, unless a
    leave-one-out measurement disagrees; then it follows the measurement, as QDA always does.

    Parameters
    ----------
    X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
        The samples.
    y : array of shape (n_samples,)
        Two or more classes.
    dimensions : int or array of ints, default=None
        The sizes, which may exceed the data's rank. By default, about 32 up to that rank, or for
        QDA up to the size of the smallest class.
    rule : {"lda", "qda"}, default="lda"
        Forecast `RandomProjectionLDA(d)` or `RandomProjectionQDA(d)` at each size d.
    groups : array of shape (n_samples,), default=None
        Each sample's subject. The forecast is then for new subjects.
    priors : array of shape (n_classes,) or dict by class, default=None
        The classes' shares among new samples. By default, their shares in `y`.
    random_state : int, generator or None, default=0
        Seeds the projections.

    Returns
    -------
    Forecast
        With `dimensions`, `error`, `low`, `high`, `best_dimension`, `minimum_dimension(target)`,
        `samples_needed(target)`, `learning_curve()` and `summary()`.

    See Also
    --------
    RandomProjectionLDA, RandomProjectionQDA : The classifiers that it describes.
    theory.asymptotic_error : The same error from known statistics.

    References
    ----------
    Elkhalil, Kammoun, Calderbank, Al-Naffouri and Alouini, "Asymptotic performance of linear
    discriminant analysis with random projections".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> result = forecast(*load_digits(return_X_y=True), [5, 10, 20, 40])
    >>> result.best_dimension, result.minimum_dimension(0.15), result.minimum_dimension(0.01)
    (40, 20, None)
    """
    if rule not in ("lda", "qda"):
        raise ValueError(
            f"Unknown rule {rule!r}. Use {option('rule', 'lda')} or {option('rule', 'qda')}."
        )
    training = check_training(None, X, y, groups=groups)
    sizes = None if dimensions is None else check_sizes("dimensions", dimensions).ravel()
    shares = check_priors(priors, training.classes, training.labels.counts)
    study = reduce_study(training.X, training.labels, shares, training.groups, rule)
    return make_forecast(study, sizes, seed_of(random_state))


def forecast_plan(plan: StudyPlan, dimensions: Any, rule: str) -> Forecast:
    """The forecast on the values that `analyze` would use."""
    study = plan.prepared.study
    return forecast(study.X, study.y, dimensions, rule=rule, groups=study.groups)
