"""From a dataset to the study of its labelled samples, and that study's design."""

from dataclasses import dataclass, replace

import numpy as np

from widelda.core.blocks import Blocks
from widelda.evaluation.design import Design
from widelda.io.dataset import Dataset
from widelda.messages import quoted
from widelda.study.confounders import Confounders
from widelda.study.inputs import check_matrix, check_training, encode_groups, is_none
from widelda.study.study import Study
from widelda.workflows.annotations import other_causes, with_design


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
    encode_groups(batches, y, "batches")
    source = "the batch" + f" ({quoted(dataset.batch_name)})" * (dataset.batch_name is not None)
    covariates = {quoted(name): values[rows] for name, values in dataset.covariates.items()}
    confounders = Confounders.of(batches, covariates, source)
    study = replace(study, confounders=confounders, below_detection=dataset.below_detection)
    return replace(study, assays=dataset.assay_columns), everything, rows


@dataclass(frozen=True, eq=False)
class Setting:
    """A dataset with its design. `rows` are the study's among `everything`, all samples' values."""

    dataset: Dataset
    design: Design
    everything: Blocks
    rows: np.ndarray

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        groups: object = None,
        batches: object = None,
        normalize: str = "auto",
        seed: int = 0,
    ) -> "Setting":
        """Of `groups` and `batches`, which the dataset holds already, it matters only if "none"."""
        finds_groups = not is_none(groups)
        dataset, notes = with_design(dataset, finds_groups, not is_none(batches))
        study, everything, rows = labelled_study(dataset)
        design = Design.of(study, normalize, finds_groups, seed)
        notes = [*notes, *design.notes, *other_causes(dataset, design)]
        return cls(dataset, replace(design, notes=notes), everything, rows)
