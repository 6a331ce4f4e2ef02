"""Find the numeric columns beside an assay that describe the samples: age, batch, read counts.

They stand at the table's edges. No one sign sets a column aside, since a feature may have an odd
name, odd values or an odd place. It takes two of:

- a name that people give to such columns, with values that fit it (this counts as both signs);
- a name in another style than the assay's;
- values of another kind or scale than the assay's;
- a place among the columns of text, or among others of these.
"""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from widelda.io.headings import CAMEL_HUMP, words_of
from widelda.io.layout.majority import Items, Majority, has_fractions

CLINICAL = "about the samples, so not a feature of the assay"

# A table with the fewest features is an assay only if its columns are of one kind. One with many
# features always is.
_FEWEST_FEATURES, _MANY_FEATURES = 20, 100
_MOST_COLUMNS = 200  # at either edge
_MOST_AMONG_TEXT = 40  # more numbers between two columns of text are an assay of their own
_MOST_BETWEEN = 10  # features between two clinical columns, or between the edge and the first
_MOST_CODES = 10  # distinct values of a coded category, such as a stage

_BEFORE = (
    r"((patient|subject|donor|host|participant|sample|maternal|gestational|baseline|current|body"
    r"|birth|total|raw|mapped|filtered|input|seq|sequencing|library|rna|dna|extraction|analytical"
    r"|ms|lc|experimental|study|collection|tumou?r|disease|clinical|biological|technical|is|num"
    r"|n|number|no|of|log|log10|attribute) )*"
)
_AFTER = (
    r"( (id|no|nr|num|number|code|coded|index|group|status|score|cat|category|bin|binary|numeric"
    r"|in|y|yrs?|years?|months?|mo|weeks?|wks?|days?|d|h|hrs?|hours?|min|kg|g|lbs?|cm|m|m2|2|mmhg"
    r"|calc|calculated|baseline|corrected|male|female|f|yes|yn|ng|ul|[01] .*|(at|on) .*))*"
)


def _repeats_or_counts(values: np.ndarray) -> bool:
    """Whether these are codes: whole numbers that all repeat, or that number the samples."""
    codes, counts = np.unique(values, return_counts=True)
    is_dense = np.ptp(codes) < 3 * len(codes) and codes[0] in (0, 1) and len(codes) == len(values)
    return not has_fractions(values) and (counts.min() > 1 or is_dense)


# What each kind of column is called, and what its values are like.
_KINDS: dict[str, Callable[[np.ndarray], bool]] = {
    r"age(yrs|years|months)?": lambda v: (
        v.min() >= 0 and v.max() <= 120 and (np.median(v) >= 16 or not has_fractions(v))
    ),
    r"bmi|body mass index": lambda v: bool(12 <= np.median(v) <= 60),
    r"sex|gender|male|female": lambda v: len(set(v)) <= 3 and not has_fractions(v),
    r"batch|plate|run|lane|study|cohort|site|cent(er|re)|subject|patient|donor|participant|animal"
    r"|mouse|cage|litter|family|pair|block|replicate|rep|visit|time ?point|injection|order|slide"
    r"|(run|injection|acquisition) ?order|chip|flow ?cell|operator|instrument|well|race|ethnicity"
    r"|smok(er|ing)|stage|grade|treatment|diagnosis|condition|dose|day|week|year|time"
    r"|(batch|plate|run|subject|patient|sample)(id|no)": _repeats_or_counts,
    r"weight|height|waist( circumference| hip ratio)?|whr|pack ?years|hb ?a1c|[sd]bp|rin|pmi"
    r"|(systolic|diastolic)( bp| blood pressure)?|post ?mortem interval|survival( time)?"
    r"|(os|pfs|dfs|follow ?up) (time|event|months|days)|n?reads|read ?(counts?|depth)|depth"
    r"|lib(rary)? ?size|total counts|n ?(count|feature|genes|counts|umi)( rna)?|(percent|pct) mito?"
    r"|percent mt": lambda v: False,  # any values are plausible for these, so values are no sign
}
_NAMES = {re.compile(f"{_BEFORE}({names}){_AFTER}"): fits for names, fits in _KINDS.items()}
# A feature such as "Other" or "unassigned" belongs to the assay, though its name and size differ.
_REMAINDER = re.compile(
    r"others?\b|un(assigned|classified|known|mapped|integrated|identified|named)"
)


def find_clinical(features: Items, texts: Sequence[float], known: Collection[str]) -> list[int]:
    """The positions of such columns. `texts` are those of text, and `known` names stay features."""
    items = features.positions
    if len(items) < _FEWEST_FEATURES or not features.length:
        return []
    margin = min(_MOST_COLUMNS, len(items) // 4)
    typical = items[margin:-margin]
    assay = Majority(features, typical)
    if len(items) < _MANY_FEATURES and not _is_one_kind(assay):
        return []
    # Columns of text show where the clinical part ends, unless they run through the whole table, as
    # a flag beside each value does.
    if sum(typical[0] < at < typical[-1] for at in texts) > 1:
        texts = []
    reach = min(_MOST_COLUMNS, len(items) // 2)
    found = []
    for edge in (items[:reach], items[::-1][:reach]):
        found += _from_edge(edge.tolist(), assay, texts, known)
    return sorted(found)


def is_usual_name(name: str) -> bool:
    """Whether people give this name to a column about the samples."""
    return any(pattern.fullmatch(words_of(CAMEL_HUMP.sub(" ", name))) for pattern in _NAMES)


def _is_one_kind(assay: Majority) -> bool:
    """Whether the columns look like one assay's: named alike, or nearly all measurements.

    A small clinical table, in contrast, mixes codes and scores with measurements, under unrelated
    names.
    """
    measured = [has_fractions(values) or np.ptp(values) > _MOST_CODES for values in assay.probes]
    return assay.has_pattern or bool(np.mean(measured or [0]) >= 0.9)


def _from_edge(
    edge: list[int], assay: Majority, texts: Sequence[float], known: Collection[str]
) -> list[int]:
    """The clinical columns among `edge`, which runs from one end of the table inwards."""
    names, inwards = assay.items.names, np.sign(edge[-1] - edge[0])
    depths = [int(np.searchsorted(inwards * np.array(edge), inwards * at)) for at in texts]
    deepest = max((d for d in depths if d <= _MOST_AMONG_TEXT and d < len(edge)), default=0)
    found: list[int] = []
    # Columns with just one sign. They are set aside only if a sure one follows further in.
    doubtful: list[int] = []
    last = -1
    for depth, at in enumerate(edge):
        if depth > max(last + _MOST_BETWEEN, deepest):
            break
        words = words_of(CAMEL_HUMP.sub(" ", names[at]))
        if names[at] in known or not words or _REMAINDER.match(words) or assay.fits_pattern(at):
            continue
        values = assay.items.present(at)
        odd_name, odd_values = assay.name_differs(at), assay.values_differ(at)
        is_next = depth == last + 1
        is_usual = _is_usual(names[at], words, values, odd_name or odd_values)
        is_code = assay.fractional == 1 and odd_values and 1 < len(set(values)) <= _MOST_CODES
        is_code = is_code and not has_fractions(values) and len(values) > 2 * len(set(values))
        is_enclosed = depth < deepest and (odd_values or min(depths) <= depth)
        follows_one = is_next and bool(found) and (odd_values or (odd_name and assay.has_pattern))
        if (
            is_usual
            or is_enclosed
            or follows_one
            or (is_next and odd_name and odd_values)
            or (is_next and is_code)
        ):
            found, doubtful, last = [*found, *doubtful, at], [], depth
        elif odd_values or (odd_name and assay.has_pattern):
            doubtful.append(at)
    return found


def _is_usual(name: str, words: str, values: np.ndarray, is_odd: bool) -> bool:
    """Whether it has the name of such a column. One short word may be a gene: SEX, run, Rin."""
    for pattern, fits in _NAMES.items():
        if pattern.fullmatch(words):
            may_be_gene = name.isalpha() and len(name) <= 4
            return not may_be_gene or is_odd or not len(values) or bool(fits(values))
    return False
