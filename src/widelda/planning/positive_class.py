"""The class that signs, fold changes, sensitivity and specificity refer to."""

import re
from typing import Any

import numpy as np

from widelda.io.cells.numbers import as_text, as_texts
from widelda.io.headings import CAMEL_HUMP, words_of
from widelda.io.matching import find_class, find_name
from widelda.messages import listed, option, quoted
from widelda.planning.decision import Decision

_REFERENCE = re.compile(
    r"(.* )?(controls?|ctr?ls?|con|hc|healthy|normal|well|benign|reference|baseline|wild ?type|wt"
    r"|untreated|unaffected|uninfected|unstimulated|naive|vehicle|placebo|sham|mock|dmso"
    r"|neg(ative)?|absent|none|false|no)s?( .*)?"
)
_NEGATION = re.compile(r"(non ?|not |no |without )(?=\w{2})")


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
    references = [at for at, text in enumerate(texts) if _is_reference(text)]
    if len(references) != 1:
        return [Decision("positive", names[1], "default")]
    (reference,) = references
    evidence = f"{quoted(texts[reference])} is named like a control"
    return [Decision.inferred("positive", names[1 - reference], evidence)]


def _is_reference(name: str) -> bool:
    """Such as "healthy", "ER-" or "non-responder", but not "not healthy"."""
    words = words_of(CAMEL_HUMP.sub(" ", name))
    if _REFERENCE.fullmatch(words.partition(" ")[0]) and not words.startswith("no "):
        return True
    if negation := _NEGATION.match(words):
        return not _REFERENCE.fullmatch(words[negation.end() :])
    return bool(_REFERENCE.fullmatch(words)) or name.rstrip().endswith(("-", "−"))
