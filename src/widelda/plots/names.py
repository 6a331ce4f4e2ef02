"""Fit users' names into the room that a plot or a table has, so that they still differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix

from widelda.storage.writing import printable

_STRETCH = 1.2  # how much longer a line may be, to keep a word whole
_LINEAGE = re.compile(r"(\w+__|Root\b|Bacteria\b|Archaea\b|Eukaryota\b|Fungi\b)[^;|]*[;|]")
_EMPTY_RANK = re.compile(r"(\w*__)?|Other|NA")


def shortened(name: object, most: int = 26) -> str:
    """A name on one line. A long one loses its middle or, if it is a lineage, its upper ranks."""
    text = _one_line(name)
    if len(text) <= most:
        return text
    if _LINEAGE.match(text):
        text = _from_genus(text)
        return text if len(text) <= most else f"{text[: most - 1]}…"
    return f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def fitted(names: Iterable[object], width: int, n_lines: int = 1) -> list[str]:
    """Labels that differ as the names do, each in at most `n_lines` of about `width` letters."""
    full, most = [_one_line(name) for name in names], width * n_lines
    labels = [shortened(name, most) for name in full]
    sharing = defaultdict(list)
    for position, label in enumerate(labels):
        sharing[label].append(position)
    for label, positions in sharing.items():
        if len(alike := {full[position] for position in positions}) > 1:
            start, head = len(commonprefix(list(alike))), label[: most // 3]  # noqa: RUF071 (names, not paths)
            start = max(full[positions[0]].rfind(" ", 0, start) + 1, start - most // 4)
            for position in positions:
                labels[position] = f"{head}…{full[position][start:]}"[:most]
    counts = Counter(label for label, _ in set(zip(labels, full, strict=True)))
    for position, label in enumerate(labels):
        if counts[label] > 1:
            number = f" #{position + 1}"
            labels[position] = label[: most - len(number)] + number
    return [_wrapped(label, width, n_lines) for label in labels]


def _one_line(name: object) -> str:
    return " ".join(printable(str(name)).split())


def _from_genus(lineage: str) -> str:
    """The genus and what follows or, where that is not marked, the two lowest named ranks."""
    ranks = [rank for rank in re.split(r" ?[;|] ?", lineage) if not _EMPTY_RANK.fullmatch(rank)]
    genus = next((k for k, rank in enumerate(ranks) if rank.startswith("g__")), -2)
    ranks = ranks[genus:] or [lineage]
    is_repeated = len(ranks) > 1 and ranks[0].rpartition("__")[2] in ranks[1]
    return " ".join(ranks[is_repeated:])


def _wrapped(text: str, width: int, n_lines: int) -> str:
    """Broken after spaces or other separators, even if that takes slightly longer lines."""
    for most in range(width, round(_STRETCH * width) + 1):
        lines = re.findall(rf".{{1,{most}}}(?:$| |(?<=[_;|,-]))|.{{{most}}}", text)
        if len(lines) <= n_lines:
            break
    else:
        lines = re.findall(rf".{{1,{width}}}", text)
    return "\n".join(line.strip() for line in lines)
