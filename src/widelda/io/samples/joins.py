"""Which of a sheet's columns names a table's samples, and under what spelling."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from widelda.io.headings import is_identifier
from widelda.io.samples.affixes import Decoration, find_decorations, folded_name
from widelda.io.table import Sheet

_FILE_PARTS = re.compile(
    r".*[/\\](?=.*\.(bam|sam|cram|raw|d|wiff|mzx?ml)$)|_S\d+_L00\d(_R\d_001)?"
    r"|([._]?Aligned|\.sorted\w*|_sorted|\.out)*\.(bam|sam|cram|cel|mzx?ml|raw|wiff|(?-i:d))(\.gz)?$",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[\d.]+")
NAME_WEIGHT = 100  # one shared name outweighs many shared row numbers
_PADDING = re.compile(r"^x(?=\d)0*(?=\d)|^0+(?=\d)|(?<=^\d)\.0$")


@dataclass(frozen=True)
class Join:
    """A match between the `source`-th list of names and a sheet's column.

    `evidence` is the number of names in common, weighted by how unlikely that is by chance.
    `decorations` are the ways in which the names wrap the sheet's, if they do; `key` undoes the
    first.
    """

    count: int = 0
    evidence: float = 0
    names: Sequence[str] = ()
    column: str = ""
    key: Callable[[str], str] = str.strip
    source: int = 0
    decorations: tuple[Decoration, ...] = ()

    @property
    def is_by_number(self) -> bool:
        return self.evidence < NAME_WEIGHT * self.count


def best_join(candidates: Iterable[Sequence[str]], sheet: Sheet) -> Join:
    return max(all_joins(candidates, sheet), key=lambda join: join.evidence, default=Join())


def all_joins(candidates: Iterable[Sequence[str]], sheet: Sheet) -> list[Join]:
    """Compare names as they are and, if that leaves some unmatched, as programs rewrite them."""
    joins: list[Join] = []
    candidates = list(candidates)
    for key in (str.strip, loose_key):
        columns = {name: set(map(key, texts)) - {""} for name, texts in sheet.columns.items()}
        columns = {name: known for name, known in columns.items() if 2 * len(known) > len(sheet)}
        for source, names in enumerate(candidates):
            if key is loose_key and len(names) > 50 * len(sheet) + 1000 and joins:
                continue
            keys = set(map(key, names))
            if key is loose_key and len(keys) < len(set(names)):
                continue
            for column, known in columns.items():
                if shared := keys & known:
                    evidence = len(shared) * _weight(column, shared, known)
                    joins.append(Join(len(shared), evidence, names, column, key, source))
        if any(join.evidence == NAME_WEIGHT * len(sheet) for join in joins):
            break
    if all(join.is_by_number for join in joins):
        joins += _decorated_joins(candidates, sheet)
    return joins


def _decorated_joins(candidates: list[Sequence[str]], sheet: Sheet) -> Iterator[Join]:
    for column, texts in sheet.columns.items():
        known = {text.strip() for text in texts if not _NUMBER.fullmatch(text.strip())} - {""}
        for source, names in enumerate(candidates if 2 * len(known) > len(sheet) else ()):
            counts = find_decorations(names, known)
            if counts and 2 * counts.total() > max(3, min(len(names), len(known))):
                found = tuple(decoration for decoration, _ in counts.most_common())
                count = counts[found[0]]
                yield Join(count, NAME_WEIGHT * count, names, column, found[0].key, source, found)


def _weight(column: str, shared: set[str], known: set[str]) -> float:
    """Any two tables have their row numbers in common, so those count least."""
    if not all(_NUMBER.fullmatch(name) for name in shared):
        return NAME_WEIGHT
    is_count = known <= set(map(str, range(len(known) + 1)))
    return (1 if is_count else 1.5) * (1.2 if is_identifier(column) else 1)


def loose_key(name: str) -> str:
    """What survives R's make.names, a spreadsheet, and an aligner's file names."""
    bare = _FILE_PARTS.sub("", name.strip()).casefold()
    return folded_name(_PADDING.sub("", bare))
