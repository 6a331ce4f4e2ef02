"""The prefix and suffix that a program puts around every sample's name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_WORD = re.compile(r"[^\W_]+")
_PUNCTUATION = re.compile(r"[\W_]")
_MOST_WORDS = 30  # a name stands near the end of even the longest path
_PROBES = 50  # names tried first, so that a list of features is dismissed quickly


@dataclass(frozen=True)
class Decoration:
    prefix: str
    suffix: str

    def wraps(self, name: str) -> bool:
        return name.startswith(self.prefix) and name[len(self.prefix) :].endswith(self.suffix)

    def key(self, name: str) -> str:
        name = name.strip()
        if self.wraps(name):
            name = name.removeprefix(self.prefix).removesuffix(self.suffix)
        return folded_name(name)

    def __str__(self) -> str:
        return f"{self.prefix}NAME{self.suffix}"


def find_decorations(names: Sequence[str], known: set[str]) -> Counter[Decoration]:
    """What stands around a known name in each of `names` that holds one as whole words."""
    folded = set(map(folded_name, known))
    if not any(_around(name, folded) for name in names[:: max(1, len(names) // _PROBES)]):
        return Counter()
    return Counter(filter(None, (_around(name, folded) for name in dict.fromkeys(names))))


def _around(name: str, folded: set[str]) -> Decoration | None:
    name = name.strip()
    words = [word.span() for word in _WORD.finditer(name)][-_MOST_WORDS:]
    spans = [(start, end) for at, (start, _) in enumerate(words) for _, end in words[at : at + 8]]
    spans = [(start, end) for start, end in spans if folded_name(name[start:end]) in folded]
    if not spans:
        return None
    start, end = max(spans, key=lambda span: span[1] - span[0])
    return Decoration(name[:start], name[end:])


def folded_name(name: str) -> str:
    """A name apart from its case and its kind of punctuation."""
    return _PUNCTUATION.sub(".", name.casefold())
