"""The figures of one fixed model on another cohort."""

import numpy as np
import pandas as pd

from widelda.evaluation.held_out import Estimate, HeldOut
from widelda.evaluation.performance import estimate_columns
from widelda.evaluation.recalibration import calibration_intercept
from widelda.evaluation.roc import auc_intervals, class_rates
from widelda.evaluation.shift import Shift


def figures_by_class(held_out: HeldOut, classes: np.ndarray) -> pd.DataFrame:
    rows = [
        {"n_samples": int((held_out.labels == code).sum())}
        | estimate_columns(**figures, calibration_intercept=calibration_intercept(held_out, code))
        for code, figures in enumerate(_class_figures(held_out))
    ]
    return pd.DataFrame(rows, pd.Index(classes, name="class"))


def figures_by_batch(
    held_out: HeldOut, batches: np.ndarray, typicality: np.ndarray, positive: int | None
) -> pd.DataFrame:
    """Each batch's error and, where a class is the `positive` one, that class's figures."""
    rows = {}
    for name in sorted(set(batches), key=str):
        part = held_out.of_samples(is_own := batches == name)
        figures = {} if positive is None else _class_figures(part)[positive]
        rows[name] = {
            "n_samples": int(is_own.sum()),
            **estimate_columns(error=part.error(), **figures),
            "share_unusual": Shift(typicality[is_own]).share_unusual,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("batch")


def _class_figures(held_out: HeldOut) -> list[dict[str, Estimate]]:
    aucs = zip(held_out.auc(), auc_intervals(held_out), strict=True)
    return [
        {"auc": Estimate(auc, tuple(interval)), **class_rates(held_out, code)._asdict()}
        for code, (auc, interval) in enumerate(aucs)
    ]
