"""`predict`: classes for new samples, and none where they cannot be trusted."""

import warnings
from typing import Any

import pandas as pd

from widelda.io.dataset import Dataset
from widelda.io.in_memory import as_dataset
from widelda.report import predictions as words
from widelda.workflows.predict import as_classifier, predict_dataset


def predict(model: Any, X: Any, *, absent: str | None = None, force: bool = False) -> pd.DataFrame:
    """Classify new samples, matching features by name and withholding those unlike any in training.

    Parameters
    ----------
    model : fitted classifier, or the path of a model file
    X : data frame, Dataset, array, sparse matrix, or dict of these by assay
        Samples × features. Without names, features are matched by position. NaN is a missing value.
    absent : "zero" or "missing", default=None
        What stands in for needed features that X lacks. By default they are an error.
    force : bool, default=False
        Give a class to every sample that has values.

    Returns
    -------
    DataFrame
        A row a sample: `predicted`, `p_<class>` for each class, `typicality`, and `reason`, which
        says why a sample is withheld, or would be without `force`. A withheld sample has no class
        and no probabilities. `attrs["notes"]` has sentences on the matching and on any shift.

    See Also
    --------
    validate : How well the model does on new samples whose classes are known.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from widelda import WideLDA
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> new = X.iloc[[1, 3], ::-1].copy()
    >>> new.loc[3] = 5
    >>> predict(WideLDA().fit(X[::2], y[::2]), new)["predicted"].tolist()
    [0, None]
    """
    model = as_classifier(model)
    X = X.to_frame().T.infer_objects() if isinstance(X, pd.Series) else X
    result = predict_dataset(model, as_dataset(X, None, model=model), absent, force)
    for caution in result.cautions:
        warnings.warn(caution, stacklevel=2)
    table = result.to_frame().set_index("sample")
    if isinstance(X, pd.DataFrame):
        table.index = X.index
    elif not isinstance(X, Dataset | dict):
        table = table.reset_index(drop=True)
    table.attrs["notes"] = [*words.warnings(result), *words.remarks(result)]
    return table
