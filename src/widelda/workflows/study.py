"""From a dataset to the study of its labelled samples."""

from dataclasses import replace

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.study import Study
from widelda.core.validation import check_matrix, check_training, encode_groups
from widelda.io.dataset import Dataset


def labelled_study(dataset: Dataset) -> tuple[Study, Blocks, np.ndarray]:
    """The study, the values of all samples, and the study's rows among them."""
    rows = np.flatnonzero(dataset.is_labelled)
    if not len(rows):
        dataset.labelled()  # raises, and says how to name the labels
    everything = check_matrix(dataset.X, allow_nan=True)
    X = everything if len(rows) == everything.shape[0] else everything.take(rows).gathered()
    y = np.array(np.asarray(dataset.y)[rows].tolist())  # numbers stay numbers
    groups, batches = (None if v is None else v[rows] for v in (dataset.groups, dataset.batches))
    study = check_training(None, X, y, groups=groups, allow_nan=True)
    return replace(study, batches=encode_groups(batches, y, "batches")), everything, rows
