"""Columns of text about the samples, or the features, as the values that a dataset holds."""

import numpy as np

from widelda.io.cells.numbers import as_numbers
from widelda.io.name_lists import as_array
from widelda.io.samples.labels import is_missing, tidy_labels

_MOST_CATEGORIES = 200  # a column with more holds names, so its spellings are not merged


def typed(texts: np.ndarray, exact: bool = False) -> np.ndarray:
    """float64 with NaN if all entries that are present are numbers, and else str with None."""
    if texts.dtype.kind in "fiub":
        return texts.astype(np.float64)
    numbers = as_numbers(texts)
    # "None" and "-" stand for no number, but a column of nothing else holds categories.
    if numbers is not None and (np.isfinite(numbers).any() or all(map(is_missing, texts))):
        return numbers
    return (
        tidy_labels(texts, exact)[0] if len(set(texts)) <= _MOST_CATEGORIES else as_written(texts)
    )


def as_written(texts: np.ndarray) -> np.ndarray:
    """Entries as str without their padding, and None for those that are empty."""
    entries = as_array(map(str.strip, texts.tolist()))
    entries[(entries == "") | (entries == "NA")] = None
    return entries
