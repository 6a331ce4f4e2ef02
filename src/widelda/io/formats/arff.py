"""Weka's ARFF, dense or sparse. SciPy's reader takes neither sparse rows nor strings."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from widelda.io.cells.streams import text_lines
from widelda.io.headings import is_identifier
from widelda.io.layout.set_aside import IDENTIFIERS, TEXT, numbers_the_samples
from widelda.io.limits import check_shape
from widelda.io.matching import find_name
from widelda.io.name_lists import as_array
from widelda.io.table import Request, Table, described
from widelda.messages import quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%]+")
_NEEDS_TOKENS = re.compile(r"""['"%{\s]""")
_WEIGHT = re.compile(r",?\s*\{[^{}'\"]*\}$")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}  # any other character stands for itself
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?")


@dataclass(frozen=True)
class _Attribute:
    """`default` is what a sparse row means by leaving it out: 0, or the first nominal value.

    `levels` are the values that a nominal attribute declares.
    """

    name: str
    levels: frozenset[str]
    holds_numbers: bool
    default: str


def read_table(path: Path, request: Request) -> Table:
    every = enumerate(map(str.strip, text_lines(path, request.encoding)), 1)
    lines = ((number, line) for number, line in every if line and not line.startswith("%"))
    attributes = _attributes(lines)
    names = [attribute.name for attribute in attributes]
    usual = _class_position(attributes, request)
    apart = {*request.positions(names)} | ({usual} if usual is not None else set())
    texts: dict[int, list[str]] = {
        at: [] for at, each in enumerate(attributes) if at in apart or not each.holds_numbers
    }
    X = _instances(lines, attributes, texts)
    table = Table(None, described("ARFF", False))
    table.ignored = {names[at]: TEXT for at in texts if not attributes[at].levels}
    table.ignored |= {names[at]: "nominal" for at in texts if attributes[at].levels}
    for at in sorted({0, 1, len(names) - 2, len(names) - 1} & set(range(len(names))) - set(texts)):
        values = X[:, [at]].toarray().ravel() if sparse.issparse(X) else X[:, at]
        names_samples = is_identifier(names[at]) and not (values % 1).any()
        if names[at] not in request.known_features and (
            names_samples or numbers_the_samples(values, is_first=at == 0)
        ):
            texts[at], table.ignored[names[at]] = [f"{value:.0f}" for value in values], IDENTIFIERS
    kept = [at for at in range(len(names)) if at not in texts]
    if not kept:
        raise ValueError(
            f"It has no numeric attributes{request.asked_by(*names)}, and features must be "
            "numbers. Convert them first, with Weka's NominalToBinary or StringToWordVector filter."
        )
    table.X, table.feature_names = X[:, kept], [names[at] for at in kept]
    table.annotations = {names[at]: as_array(cells) for at, cells in sorted(texts.items())}
    table.usual_label = None if usual is None else names[usual]
    for at in sorted(texts.keys() - apart):
        if table.sample_names is None and len(set(texts[at])) == X.shape[0] > 2:
            table.sample_names = texts[at]
    return table


def _attributes(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        match = _ATTRIBUTE.match(line)
        kind = match[2].lower() if match else ""
        if not match or not kind.startswith(("{", "numeric", "real", "integer", "string", "date")):
            raise ValueError(
                f"Line {number}, {quoted(line)}, is not a numeric, nominal, string or date "
                "@attribute of an ARFF file."
            )
        name = _unquoted(match[1])
        if kind.startswith("{"):
            levels = _tokens(match[2]) or [""]
            attributes.append(
                _Attribute(name, frozenset(levels), all(map(_NUMBER.fullmatch, levels)), levels[0])
            )
        else:
            is_text = kind.startswith(("string", "date"))
            attributes.append(_Attribute(name, frozenset(), not is_text, "" if is_text else "0"))
    raise ValueError("It has no @attribute lines followed by @data, as an ARFF file does.")


def _class_position(attributes: list[_Attribute], request: Request) -> int | None:
    """The attribute called "class" or, as in Weka, a nominal last one unless another is chosen."""
    for at, attribute in enumerate(attributes):
        if attribute.name.lower() in ("class", "@@class@@"):
            return at
    *others, last = (attribute.name for attribute in attributes)
    label = request.label or request.model_label
    if last in request.known_features or (label and find_name(label, others) is not None):
        return None
    return len(others) if attributes[-1].levels else None


def _instances(
    lines: Iterator[tuple[int, str]], attributes: list[_Attribute], texts: dict[int, list[str]]
) -> Any:
    """The numbers, with zeros in the columns of `texts`, whose lists are filled on the way."""
    first = next(lines, None)
    if first is None:
        raise ValueError("It has no rows after @data.")
    is_sparse, width = first[1].startswith("{"), len(attributes)
    defaults = {at: each.default for at, each in enumerate(attributes) if each.default != "0"}
    defaults |= {at: attributes[at].default for at in texts}
    levels = {at: each.levels | {"?"} for at, each in enumerate(attributes) if each.levels}
    values, columns, ends = array("d"), array("q"), [0]
    for number, line in chain([first], lines):
        try:
            cells = _cells(line, width, defaults, is_sparse)
            for at in levels.keys() & cells if isinstance(cells, dict) else levels:
                if cells[at] not in levels[at]:
                    raise ValueError(
                        f"{quoted(cells[at])} is not among the values that the @attribute line of "
                        f"{quoted(attributes[at].name)} declares. Correct the one or the other"
                    )
            for at, column in texts.items():
                column.append(cells[at])
                cells[at] = "0"
            numbers = cells.values() if isinstance(cells, dict) else cells
            row = array("d", [float(cell) if cell != "?" else np.nan for cell in numbers])
            if (is_infinite := np.isinf(row)).any():
                at = list(cells if isinstance(cells, dict) else range(width))[is_infinite.argmax()]
                raise ValueError(
                    f"{quoted(attributes[at].name)} holds {quoted(cells[at])} where a finite "
                    "number should be. Write a number there, or ? for a missing value"
                )
        except ValueError as error:
            raise ValueError(f"Line {number}: {error}.") from None
        values.extend(row)
        columns.extend(cells if isinstance(cells, dict) else ())
        ends.append(len(values))
        if len(ends) % 64 == 0:
            check_shape((len(ends), width), len(values))
    if not is_sparse:
        return np.frombuffer(values).reshape(-1, width)
    parts = np.frombuffer(values), np.frombuffer(columns, np.int64), ends
    return sparse.csr_array(parts, shape=(len(ends) - 1, width)).sorted_indices()


def _cells(
    line: str, width: int, defaults: dict[int, str], as_pairs: bool
) -> list[str] | dict[int, str]:
    if "%" in line and (content := _BEFORE_COMMENT.match(line)):
        line = content[0].rstrip()
    if line.endswith("}") and line.rfind("{") > 0 and (weight := _WEIGHT.search(line)):
        line = line[: weight.start()] or line
    tokens = _tokens(line) if _NEEDS_TOKENS.search(line) else line.rstrip(",").split(",")
    if not line.startswith("{"):
        if len(tokens) != width:
            raise ValueError(f"it has {len(tokens):,} values, for {width:,} attributes")
        return dict(enumerate(tokens)) if as_pairs else tokens
    pairs = defaults | dict(zip(map(int, tokens[::2]), tokens[1::2], strict=False))
    if len(tokens) % 2 or "}" not in line or not all(0 <= at < width for at in pairs):
        raise ValueError(f"a sparse row is {{index value, ...}}, with indices below {width:,}")
    return pairs if as_pairs else [pairs.get(at, "0") for at in range(width)]


def _tokens(text: str) -> list[str]:
    return [_unquoted(token) for token in _TOKEN.findall(text) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
