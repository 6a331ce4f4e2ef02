"""Which of a sheet's columns names a table's samples, and under what spelling."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from widelda.io.headings import is_identifier
from widelda.io.matching import SAMPLES, NameSet, Rung, match_names, spellings
from widelda.io.samples.affixes import Decoration, find_decorations
from widelda.io.table import Sheet

_NUMBER = re.compile(r"[\d.]+")
NAME_WEIGHT = 100  # one shared name outweighs many shared row numbers


@dataclass(frozen=True)
class Join:
    """A match between the `source`-th list of names and a sheet's column.

    `evidence` is the number of names in common, weighted by how unlikely that is by chance.
    `rung` is the loosest spelling that was allowed. `decorations` are the prefixes and suffixes
    that the names have around the sheet's, if any; the first is the one that is taken off.
    """

    count: int = 0
    evidence: float = 0
    names: Sequence[str] = ()
    column: str = ""
    rung: Rung = Rung.EXACT
    source: int = 0
    decorations: tuple[Decoration, ...] = ()

    @property
    def is_by_number(self) -> bool:
        return self.evidence < NAME_WEIGHT * self.count

    def bare(self, names: Iterable[str]) -> list[str]:
        """Names from either file, without their padding and decoration."""
        return list(map(self.decorations[0].removed_from if self.decorations else str.strip, names))

    def rows(self, entries: Iterable[str]) -> np.ndarray:
        """Each name's first row among a column's entries, or −1. A blank name has none."""
        names = self.bare(self.names)
        rows = match_names(names, self.bare(entries), self.rung)
        rows[[not name for name in names]] = -1
        return rows


def best_join(candidates: Iterable[Sequence[str]], sheet: Sheet) -> Join:
    return max(all_joins(candidates, sheet), key=lambda join: join.evidence, default=Join())


def all_joins(candidates: Iterable[Sequence[str]], sheet: Sheet) -> list[Join]:
    """Compare names as they are and, if that leaves some unmatched, as programs rewrite them."""
    joins: list[Join] = []
    candidates = list(candidates)
    ours = [_name_set(names) for names in candidates]
    theirs = {column: _name_set(texts) for column, texts in sheet.columns.items()}
    theirs = {name: known for name, known in theirs.items() if 2 * len(known.names) > len(sheet)}
    for rung in (Rung.EXACT, SAMPLES):
        for source, names in enumerate(candidates):
            # A list so much longer than the sheet holds features, and is slow to respell.
            if rung == SAMPLES and len(names) > 50 * len(sheet) + 1000 and joins:
                continue
            for column, known in theirs.items():
                if pairs := ours[source].paired_with(known, rung):
                    evidence = len(pairs) * _weight(column, pairs.values(), known, rung)
                    joins.append(Join(len(pairs), evidence, names, column, rung, source))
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
                evidence = NAME_WEIGHT * count
                yield Join(count, evidence, names, column, Rung.PUNCTUATION, source, found)


def _name_set(names: Iterable[str]) -> NameSet:
    return NameSet(filter(None, map(str.strip, names)))


def _weight(column: str, shared: Iterable[str], known: NameSet, rung: Rung) -> float:
    """The evidence in one shared name. Any two tables share row numbers, so those count least."""
    if not all(map(_NUMBER.fullmatch, spellings(shared, rung))):
        return NAME_WEIGHT
    row_numbers = set(map(str, range(len(known.names) + 1)))
    is_count = row_numbers.issuperset(spellings(known.names, rung))
    return (1 if is_count else 1.5) * (1.2 if is_identifier(column) else 1)
