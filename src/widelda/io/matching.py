"""Match names that may be spelled differently: of classes, columns, features and samples.

There is one ladder of spellings, from exact to loose. Two names match on a rung if it spells them
alike, and spells no other name on either side like that. A kind of name only says how far down
the ladder it may go.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import compress, repeat
from typing import Any

import numpy as np

from widelda.io.cells.numbers import number_text


class Rung(IntEnum):
    """What may differ between two spellings of one name.

    Each rung also overlooks what those above it do, with one exception. R writes a full stop for
    every space or mark, so from PUNCTUATION down none is dropped, and none is a decimal point:
    "A." may have been "A+" and is not "A", and "1.10" may have been "1-10" and is not "1.1".
    """

    EXACT = 0
    SPACING = 1  # also the form of a whole number: 2.0 is 2
    WORD_CASE = 2  # but Aa is not aa. Also a closing full stop, and Unicode's forms of a letter
    ANY_CASE = 3  # also the form of any decimal: 400,50 is 400.5
    PUNCTUATION = 4  # which mark it is: TCGA-A6 is TCGA.A6
    ADDITIONS = 5  # what programs add: R's X, leading zeros, a folder, a lane, a file ending


# The lowest rung for each kind of name. Features and worksheets go as far as columns.
CLASSES, COLUMNS, SAMPLES = Rung.WORD_CASE, Rung.ANY_CASE, Rung.ADDITIONS


def find_name(name: str, names: Sequence[str], exact: bool = False) -> int | None:
    """The position of a column or feature: as written or, unless `exact`, of the only one like it.

    Examples
    --------
    >>> find_name("tp53", ["MYC", "TP53"]), find_name("tp53", ["Tp53", "TP53"])
    (1, None)
    """
    return _find(name, names, Rung.EXACT if exact else COLUMNS)


def find_class(name: str, classes: Sequence[str] | np.ndarray) -> int | None:
    """The position of a class: as written, or of the only one like it.

    Examples
    --------
    >>> find_class("TUMOUR ", ["Normal", "Tumour"]), find_class("aa", ["AA", "Aa"])
    (1, None)
    """
    return _find(name, list(classes), CLASSES)


def match_names(
    wanted: Sequence[str] | np.ndarray, known: Sequence[str] | np.ndarray, lowest: Rung
) -> np.ndarray:
    """Each wanted name's position among the known ones, or −1.

    The copies of a repeated name count as one name, which stands where the first does.

    Examples
    --------
    >>> match_names(["/runs/b.bam", "c", "X1.a"], ["1-a", "B"], SAMPLES).tolist()
    [1, -1, 0]
    """
    places = dict(zip(known[::-1], range(len(known) - 1, -1, -1), strict=True))
    positions = _looked_up(wanted, places)
    if lowest > Rung.EXACT and (is_left := positions < 0).any():
        pairs = NameSet(wanted).paired_with(NameSet(places), lowest)
        positions[is_left] = _looked_up(map(pairs.get, compress(wanted, is_left)), places)
    return positions


def spelling(name: str, rung: Rung) -> str:
    """What all the names that this rung takes for one have in common."""
    return _LADDER[rung](name)


def spellings(names: Iterable[str], rung: Rung) -> Iterator[str]:
    return map(_LADDER[rung], names)


def are_alike(first: str, second: str, rung: Rung) -> bool:
    return first == second or spelling(first, rung) == spelling(second, rung)


class NameSet:
    """Distinct names. It keeps their spellings, so that pairing it with many others is cheap."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names).keys()
        self._by_rung: dict[Rung, _Spelled] = {}

    def paired_with(self, known: "NameSet", lowest: Rung) -> dict[str, str]:
        """The known name that each of these matches, for those that match one.

        It starts on the lowest rung, and takes only the names that clash there to the rung above.
        So a long list is respelled once, however many rungs there are.
        """
        if lowest == Rung.EXACT or self.names <= known.names or known.names <= self.names:
            return {name: name for name in self.names & known.names}
        ours, theirs = self._spelled(lowest), known._spelled(lowest)
        fewer, more = sorted((ours.name_of, theirs.name_of), key=len)
        pairs: dict[str, str] = {}
        for key in filter(more.__contains__, fewer):
            if key in ours.clashes or key in theirs.clashes:
                pairs |= ours.names_of(key).paired_with(theirs.names_of(key), Rung(lowest - 1))
            else:
                pairs[ours.name_of[key]] = theirs.name_of[key]
        return pairs

    def _spelled(self, rung: Rung) -> "_Spelled":
        if rung not in self._by_rung:
            self._by_rung[rung] = _Spelled(self.names, rung)
        return self._by_rung[rung]


class _Spelled:
    """A name for each spelling on one rung and, in `clashes`, all its names if it has several."""

    def __init__(self, names: Collection[str], rung: Rung) -> None:
        keys = list(spellings(names, rung))
        self.name_of = dict(zip(keys, names, strict=True))
        self.clashes: dict[str, list[str]] = {}
        if len(self.name_of) < len(names):
            for key, name in zip(keys, names, strict=True):
                if name != self.name_of[key]:
                    self.clashes.setdefault(key, [self.name_of[key]]).append(name)

    def names_of(self, key: str) -> NameSet:
        return NameSet(self.clashes.get(key, [self.name_of[key]]))


def _looked_up(names: Iterable[Any], places: dict[str, int]) -> np.ndarray:
    return np.fromiter(map(places.get, names, repeat(-1)), np.intp)


def _find(name: str, names: Sequence[str], lowest: Rung) -> int | None:
    if name in names:
        return names.index(name)
    if lowest == Rung.EXACT:
        return None
    # To spare respelling a million names: one in ASCII can match only if it has the first word.
    word = _any_case(name).partition(" ")[0]
    near = names
    if word[:1].isalpha():
        near = [other for other in names if word in other.lower() or not other.isascii()]
    found = NameSet([name]).paired_with(NameSet(near), lowest).get(name)
    return names.index(found) if found is not None and near.count(found) == 1 else None


_WHOLE_DECIMAL = re.compile(r"[+-]?\d+[.,]0*|[+-]?\d\.\d+[eE][+-]?\d+|\+\d+")
_DECIMAL = re.compile(r"-?\d+[.,]\d*")
# Most features' names, such as chr1:500 and 400.25, which need nothing but lower case.
_ALREADY_TIDY = re.compile(r"[A-Za-z][!-~]*+(?<!\.)|[0-9]++\.[0-9]++(?<!0)|[0-9]++")
_GENOTYPE = re.compile(r"(([a-z])\2[ /]?)+")
_MARK = re.compile(r"[\W_]")
_FILE_PARTS = re.compile(
    r"^.*[/\\](?=.*\.(bam|sam|cram|raw|d|wiff|mzx?ml)$)|_S\d+_L00\d(_R\d_001)?"
    r"|([._]?Aligned|\.sorted\w*|_sorted|\.out)*\.(bam|sam|cram|cel|mzx?ml|raw|wiff|(?-i:d))(\.gz)?$",
    re.IGNORECASE,
)
_PADDING = re.compile(r"^[Xx]?0*(?=\d)|(?<=^\d)\.0$")


def _spacing(name: str) -> str:
    tidy = " ".join(name.split())
    return number_text(float(tidy.replace(",", "."))) if _WHOLE_DECIMAL.fullmatch(tidy) else tidy


def _with_its_case(name: str) -> str:
    return unicodedata.normalize("NFKC", _spacing(name)).removesuffix(".")


def _word_case(name: str) -> str:
    plain = _with_its_case(name)
    folded = plain.casefold()
    is_code = sum(map(str.isalpha, plain)) <= 2 or _GENOTYPE.fullmatch(folded)
    return plain if is_code else folded


def _any_case(name: str) -> str:
    if _ALREADY_TIDY.fullmatch(name):
        return name.lower()
    plain = _with_its_case(name)
    if _DECIMAL.fullmatch(plain):
        return plain.replace(",", ".").rstrip("0").removesuffix(".")
    return plain.casefold()


def _punctuation(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).strip().casefold()
    return folded if folded.isalnum() else _MARK.sub(".", folded)


def _additions(name: str) -> str:
    bare = name.strip()
    if "." in bare or "_" in bare:
        bare = _FILE_PARTS.sub("", bare)
    if bare.startswith(("X", "x", "0")) or bare.endswith(".0"):
        bare = _PADDING.sub("", bare)
    return _punctuation(bare)


_LADDER = (str, _spacing, _word_case, _any_case, _punctuation, _additions)
