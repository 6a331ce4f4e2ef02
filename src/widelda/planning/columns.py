"""The columns about the samples that have no role yet."""

import numpy as np
import pandas as pd

from widelda.io.dataset import CONTROLS, Dataset

# The least mean size of a set that can be adjusted for. With fewer, most sets hold one class, as
# where an archive gives each sample a run of its own.
SAMPLES_A_BATCH = 2.5
ID_SUFFIX = r" ?(id|no|nr|num|number|name|code)?"  # in a column's name, as in "plate no"


def unused_columns(dataset: Dataset) -> dict[str, np.ndarray]:
    used = {dataset.label, dataset.group_name, dataset.batch_name, CONTROLS, *dataset.covariates}
    return {name: values for name, values in dataset.annotations.items() if name not in used}


def as_categories(values: np.ndarray) -> np.ndarray:
    """Each entry as text, so that numbers are codes and a missing entry is a category too."""
    names = ("(none)" if pd.isna(v) else f"{v:.15g}" if isinstance(v, float) else v for v in values)
    return np.array(list(names), dtype=object)
