"""MNIST's twos and threes (LeCun, Bottou, Bengio and Haffner, 1998), for the other examples."""

import numpy as np
from sklearn.datasets import fetch_openml


def twos_and_threes(path=None):
    """Training and test samples, with 3 as class 1: from OpenML, or an .npz of X, y and is_test."""
    if path is None:
        X, digits = fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False)
        is_test = np.arange(len(X)) >= 60_000
    else:
        data = np.load(path)
        X, digits, is_test = data["X"], data["y"], data["is_test"]
    digits = digits.astype(int)
    train, test = (np.isin(digits, (2, 3)) & part for part in (~is_test, is_test))
    return X[train] / 255, digits[train] - 2, X[test] / 255, digits[test] - 2
