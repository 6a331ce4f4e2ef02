"""Which columns hold the batches."""

import re
from dataclasses import replace

from widelda.io.dataset import Dataset
from widelda.io.headings import words_of
from widelda.io.in_memory import with_annotation
from widelda.io.table import NONE
from widelda.planning.columns import ID_SUFFIX, SAMPLES_A_BATCH, as_categories, unused_columns
from widelda.planning.decision import GIVEN, Decision, Options

_BATCH = re.compile(rf"(.* )?(batch|plate|run|lane){ID_SUFFIX}|.*batch{ID_SUFFIX}")


def decide_batches(dataset: Dataset, options: Options) -> tuple[Dataset, Decision]:
    """Of several columns, the first gives the batches, and the others are adjusted for as well."""
    stated = options.get("batches")
    if isinstance(stated, list):
        return _with_batches(dataset, stated), Decision.stated("batches", stated)
    if stated is not None:
        return dataset, Decision.stated("batches", stated)
    if dataset.batches is not None:
        return dataset, Decision.stated("batches", dataset.batch_name or GIVEN)
    rows = dataset.is_labelled
    names = [
        name
        for name, values in unused_columns(dataset).items()
        if _BATCH.fullmatch(words_of(name))
        and 1 < len(set(as_categories(values[rows]))) <= rows.sum() / SAMPLES_A_BATCH
    ]
    if not names:
        evidence = "no column is named like a batch, and shared by several samples"
        return dataset, Decision.inferred("batches", NONE, evidence)
    value = names[0] if len(names) == 1 else names
    return _with_batches(dataset, names), Decision.inferred("batches", value, "named like a batch")


def _with_batches(dataset: Dataset, names: list[str]) -> Dataset:
    columns = {}
    for given in names:
        dataset, name = with_annotation(dataset, "batches", given)
        columns[name] = as_categories(dataset.annotations[name])
    first = next(iter(columns))
    batches = columns.pop(first)
    return replace(
        dataset, batches=batches, batch_name=first, covariates=dataset.covariates | columns
    )
