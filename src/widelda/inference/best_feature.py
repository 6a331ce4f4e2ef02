"""Whether any one feature differs between the classes beyond chance."""

import numpy as np
from scipy.special import fdtrc

from widelda.core.moments import ClassMoments
from widelda.study.study import Study


def best_feature_p_value(study: Study, moments: ClassMoments) -> float:
    """The p-value of the largest F statistic, with each group counted as one sample."""
    labels = study.labels
    residual_df = labels.independent_residuals
    if study.groups is not None:
        residual_df = max(len(np.unique(study.groups)) - labels.n_classes, 1)
    if study.confounders is not None:
        residual_df = max(residual_df * labels.effective_size / labels.weights.sum(), 1)
    largest = moments.f_statistics.max() * residual_df / labels.degrees_of_freedom
    return float(fdtrc(labels.n_classes - 1, residual_df, largest) * len(moments.origin))
