"""The class that signs, sensitivity and specificity refer to."""

from typing import Any

import numpy as np

from widelda.io.cells.numbers import as_text, as_texts
from widelda.io.matching import find_name
from widelda.messages import listed, option


def positive_class(given: Any, classes: np.ndarray) -> Any:
    """The named class, as `classes` spells it. By default the second of two, and None of more."""
    if given is None:
        return classes.tolist()[1] if len(classes) == 2 else None
    if (at := find_name(as_text(given), as_texts(classes).tolist())) is None:
        raise ValueError(
            f"{option('positive', given)} is none of the model's classes, {listed(classes, 12)}."
        )
    return classes.tolist()[at]
