"""The class that signs, fold changes, sensitivity and specificity refer to."""

import re
from typing import Any

import numpy as np
import pandas as pd

from widelda.io.cells.numbers import as_text, as_texts
from widelda.io.headings import CAMEL_HUMP, words_of
from widelda.io.matching import find_class, find_name
from widelda.messages import listed, option, quoted
from widelda.planning.decision import Decision

_REFERENCE = re.compile(
    # These words mark a control wherever they stand.
    r"(.* )?(controls?|ctr?ls?|healthy|wild ?type|wt|untreated|unaffected|uninfected|unstimulated"
    r"|vehicle|placebo|sham|mock|dmso)( .*)?"
    # These also begin the names of diseases, such as normal-tension glaucoma.
    r"|(.* )?(normal|benign|naive|reference|baseline)s?|(normal|benign|naive) \w+"
    r"|con|hc|well|neg(ative)?s?|absent|none|false|no"
)
_NEGATED = re.compile(r"(?:non ?|not |no |without )(\w{2}.*)|(.+) neg(?:ative)?")
_AFFIRMED = re.compile(r"^with | pos(itive)?$")


def decide_positive(stated: Any, classes: np.ndarray, of_model: Any = None) -> list[Decision]:
    """The decision, with the class as `classes` spells it; none among more than two, unless named.

    `of_model` is the positive class that a fitted model was saved with.
    """
    names, texts = classes.tolist(), as_texts(classes).tolist()
    if stated is not None:
        at = find_class(as_text(stated), texts)
        # A short code such as AD may be typed in any case, so long as only one class fits.
        if at is None and (at := find_name(as_text(stated), texts)) is None:
            raise ValueError(
                f"{option('positive', stated)} is none of the classes, {listed(classes, 12)}."
            )
        return [Decision.stated("positive", names[at])]
    if of_model is not None:
        return [Decision.inferred("positive", of_model, "the model was saved with it")]
    if len(names) != 2:
        return []
    words = list(map(_words, texts))
    lacking = [at for at in (0, 1) if _negated(words[at]) == _AFFIRMED.sub("", words[1 - at])]
    references = [at for at in (0, 1) if _is_reference(words[at])]
    if len(references) == 1:
        (other,), how = references, "like a control"
    elif lacking:
        (other,), how = lacking, "as the absence of the other class"
    else:
        return [Decision("positive", names[_later(texts)], "default")]
    evidence = f"{quoted(texts[other])} is named {how}"
    return [Decision.inferred("positive", names[1 - other], evidence)]


def _words(name: str) -> str:
    """With a closing sign spelled out, as in "ER+" and "ER-"."""
    name = re.sub(r"[-−]\s*$", " negative", re.sub(r"\+\s*$", " positive", name))
    return words_of(CAMEL_HUMP.sub(" ", name))


def _negated(words: str) -> str | None:
    """What a name denies: "responder" for "non responder", and "er" for "er negative"."""
    found = _NEGATED.fullmatch(words)
    return None if found is None else found[1] or found[2]


def _is_reference(words: str) -> bool:
    """Such as "healthy", but not "not healthy"."""
    return bool(_REFERENCE.fullmatch(words)) and not _REFERENCE.fullmatch(_negated(words) or "")


def _later(texts: list[str]) -> int:
    """The second of two sorted classes. Numbers go by size, also where a file made them text."""
    numbers = pd.to_numeric(np.array(texts, dtype=object), errors="coerce")
    return 0 if numbers[0] > numbers[1] else 1
