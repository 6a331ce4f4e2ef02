"""The prefix and suffix that a program puts around every sample's name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from widelda.io.matching import Rung, spelling, spellings

_WORD = re.compile(r"[^\W_]+")
_PROBES = 50  # names tried first, so that a list of features is dismissed quickly


@dataclass(frozen=True)
class Decoration:
    prefix: str
    suffix: str

    def wraps(self, name: str) -> bool:
        return name.startswith(self.prefix) and name[len(self.prefix) :].endswith(self.suffix)

    def removed_from(self, name: str) -> str:
        name = name.strip()
        if self.wraps(name):
            name = name.removeprefix(self.prefix).removesuffix(self.suffix)
        return name

    def __str__(self) -> str:
        return f"{self.prefix}NAME{self.suffix}"


def find_decorations(names: Sequence[str], known: set[str]) -> Counter[Decoration]:
    """Count the prefixes and suffixes around known names, where `names` hold one as whole words."""
    folded = set(spellings(known, Rung.PUNCTUATION))
    lengths = {len(_WORD.findall(name)) for name in folded} - {0}
    probes = names[:: max(1, len(names) // _PROBES)]
    if not any(_around(name, folded, lengths) for name in probes):
        return Counter()
    return Counter(filter(None, (_around(name, folded, lengths) for name in dict.fromkeys(names))))


def _around(name: str, folded: set[str], lengths: set[int]) -> Decoration | None:
    """What surrounds the longest known name in this one. `lengths` are their counts of words."""
    name = name.strip()
    words = [word.span() for word in _WORD.finditer(name)]
    spans = [
        (first[0], last[1])
        for length in sorted(lengths)
        for first, last in zip(words, words[length - 1 :], strict=False)
    ]
    spans = [span for span in spans if spelling(name[slice(*span)], Rung.PUNCTUATION) in folded]
    if not spans:
        return None
    start, end = max(spans, key=lambda span: span[1] - span[0])
    return Decoration(name[:start], name[end:])
