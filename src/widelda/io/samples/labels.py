"""Turn a column of text into classes, and say which columns could be labels."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from widelda.io.cells.numbers import NO_VALUE, SPREADSHEET_ERROR, as_numbers
from widelda.io.headings import is_identifier
from widelda.io.matching import CLASSES, Rung, find_class, spelling, spellings
from widelda.io.name_lists import as_array
from widelda.io.table import Annotations
from widelda.messages import listed, option
from widelda.study.inputs import about_continuous

# As labels, columns with few classes are suggested first, and those with over the most not at all.
_FEW_CLASSES, _MOST_CLASSES = 10, 100
# With more classes than this share of the samples, most samples are alone in their class.
_MOSTLY_DISTINCT = 0.8
_ERROR = re.compile(SPREADSHEET_ERROR)


def tidy_labels(texts: Iterable[str], exact: bool) -> tuple[np.ndarray, list[str]]:
    """Labels, with None for a missing one, and a sentence for each merger of spellings."""
    texts = list(texts)
    spellings = defaultdict(list)
    for text, _ in Counter(texts).most_common():
        if not is_missing(text, exact):
            spellings[spelling(text, Rung.EXACT if exact else CLASSES)].append(text)
    final: dict[str, str] = {}
    notes = []
    for variants in spellings.values():
        name = variants[0] if exact else spelling(variants[0], Rung.SPACING)
        final |= dict.fromkeys(variants, name)
        if len(variants) > 1 and not _are_one_number(variants):
            notes.append(
                f"Merged {listed(variants)} into one, {name!r}; {option('exact_labels', True)} "
                "keeps them apart."
            )
    return as_array(map(final.get, texts)), notes[:5]


def _are_one_number(variants: list[str]) -> bool:
    """Whether they differ only as 2 and 2.0 do, which is not worth a note."""
    has_spaces = any(text.split() != [text] for text in variants)
    return not has_spaces and len(set(spellings(variants, Rung.SPACING))) == 1


def is_missing(text: str, exact: bool = False) -> bool:
    """Whether a label stands for none. "null" may also be a genotype, which `exact` keeps."""
    if text.strip() == "Na":  # sodium
        return False
    word = text.strip().lower()
    return word in NO_VALUE or (word == "null" and not exact) or bool(_ERROR.match(word))


def about_missing(texts: np.ndarray, labels: np.ndarray) -> list[str]:
    """A sentence on the text, if any, that left samples without a label."""
    words = sorted({text.strip() for text in texts[~labels.astype(bool)]} - {""})
    if not words:
        return []
    nulls = [word for word in words if word.lower() == "null"]
    cure = f"; {option('exact_labels', True)} makes {nulls[0]!r} a class" if nulls else ""
    return [f"Read as no label: {listed(words)}{cure}."]


def could_be_labels(annotations: Annotations) -> list[str]:
    """The columns that sort the samples into a few classes, the likeliest first."""
    sizes = {}
    for name, texts in annotations.items():
        counts = Counter(text for text in texts if text.strip().lower() not in NO_VALUE)
        if 2 <= len(counts) <= min(max(2, counts.total() // 2), _MOST_CLASSES):
            sizes[name] = len(counts) > _FEW_CLASSES
    return sorted(sizes, key=sizes.__getitem__)


def require_classes(name: str, labels: np.ndarray, annotations: Annotations) -> None:
    """Refuse names or measurements as labels."""
    present = [label for label in labels if label is not None]
    n_classes = len(set(present))
    names_samples = n_classes == len(present) > 1 and (is_identifier(name) or n_classes > 3)
    if names_samples or n_classes > max(_FEW_CLASSES, _MOSTLY_DISTINCT * len(present)):
        raise not_classes(name, present, annotations)


def not_classes(name: str, values: Sequence[str], annotations: Annotations) -> ValueError:
    numbers = as_numbers(as_array(values))
    if numbers is not None and np.isfinite(numbers).any() and not is_identifier(name):
        problem = about_continuous(repr(name), numbers[np.isfinite(numbers)])
    else:
        problem = (
            f"{name!r} has {len(set(values)):,} different values among {len(values):,}, so it "
            "holds names or measurements, not classes."
        )
    cure = f" Pass one with {option('label')}." if could_be_labels(annotations) else ""
    return ValueError(f"{problem} {suggestion(annotations)}{cure}")


class NameNotFound(ValueError):
    """No column or row has the `name` that an `argument` gave."""

    argument: str
    name: str


def not_found(
    argument: str, name: str, annotations: Annotations, others: Sequence[str] = ()
) -> ValueError:
    close = difflib.get_close_matches(name, [*annotations, *others[:2000], *others[-20:]], 1, 0.75)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    known = f"Beside the measurements there are {listed(annotations, 12)}." if annotations else ""
    hint = suggestion(annotations) if argument == "label" else known
    absent = f"No column or row is named {name!r} ({option(argument)})."
    error = NameNotFound(f"{absent}{guess} {hint}".strip())
    error.argument, error.name = argument, name
    return error


def chosen_classes(wanted: Sequence[str], labels: np.ndarray) -> set[str]:
    """The classes that the user asked for."""
    classes = sorted({label for label in labels if label is not None})
    chosen = set()
    for name in wanted:
        if (at := find_class(name, classes)) is None:
            raise ValueError(
                f"{option('classes')} names {name!r}, but the classes are {listed(classes, 20)}."
            )
        chosen.add(classes[at])
    return chosen


def suggestion(annotations: Annotations) -> str:
    if candidates := could_be_labels(annotations):
        return f"These could be labels: {listed(candidates, 12)}."
    label, samples = option("label"), option("samples")
    return f"Name the column of classes with {label}, or give a sample sheet with {samples}."
