"""Matplotlib plots. Each takes an `ax`, and returns the numbers that it drew.

Without an `ax`, a plot makes a new pyplot figure. Names are drawn as plain text.
"""

from widelda.plots.comparison import differences
from widelda.plots.curves import forecast, learning_curve, penalty_path, signature_size
from widelda.plots.features import feature_values, top_features, weights
from widelda.plots.performance import batch_errors, calibration, confusion, permutation, roc
from widelda.plots.tours import TourAnimation, tour
from widelda.plots.trees import tree
from widelda.plots.views import projection

__all__ = [
    "TourAnimation",
    "batch_errors",
    "calibration",
    "confusion",
    "differences",
    "feature_values",
    "forecast",
    "learning_curve",
    "penalty_path",
    "permutation",
    "projection",
    "roc",
    "signature_size",
    "top_features",
    "tour",
    "tree",
    "weights",
]
