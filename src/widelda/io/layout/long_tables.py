"""Reshape a long table, with a row for each sample and feature, where its columns are clear."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from widelda.io import headings
from widelda.io.cells.grid import BLANK, WORD, Grid
from widelda.io.exports.application import excluded_rows
from widelda.io.exports.export import Export, first_match, matches
from widelda.io.layout.outline import Outline
from widelda.io.layout.set_aside import DROPPED, refuse_words
from widelda.io.limits import check_shape
from widelda.io.matching import CLASSES, are_alike, find_name
from widelda.io.name_lists import as_array
from widelda.io.samples.labels import is_missing
from widelda.io.samples.replicates import MOST_VALUES
from widelda.io.table import Request, Table
from widelda.messages import counted, listed, option

_MOST_COLUMNS = 40  # a table with more is not long, unless it is a known export
_PROBES = 2000  # rows enough to show that a column varies, without reading it all
_FEATURES = re.compile(r"name|assay|analyte|taxon|taxa|species|genus|marker|lipid|target|symbol")
_COUNTS = re.compile(r"(read |raw )?counts?|reads|abundance|n")
_VALUES = re.compile(
    rf"(.* )?({_COUNTS.pattern}|values?|expr(ession)?|intensity|area|height|conc(entration)?|signal"
    r"|level|measurement|quantity|absorbance|reflectance|[tc]pm|[fr]pkm|npx|c[tq])"
)


@dataclass(frozen=True, eq=False)
class _Column:
    """A column's distinct entries in order of appearance, and each row's place among them."""

    entries: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, texts: list) -> "_Column":
        places: dict[object, int] = {}
        codes = np.array([places.setdefault(text, len(places)) for text in texts])
        return cls(as_array(places), codes)

    @cached_property
    def first_rows(self) -> np.ndarray:
        return np.unique(self.codes, return_index=True)[1]


def reshaped(
    grid: Grid, outline: Outline, request: Request, export: Export | None, format_name: str
) -> Table | None:
    """The samples × features of a long table, or None if it is not clearly one."""
    header, body = outline.header, outline.body
    if export is not None:
        body = np.delete(body, list(excluded_rows(export, grid, outline)))
    column = cache(lambda at: _Column.of(grid.names(body, at)))
    if export is None:
        roles = _clear_roles(grid, outline, request, column)
    else:
        roles = [first_match(each, header) for each in (export.samples, export.keys, export.values)]
    if roles is None or not len(body):
        return None
    at_sample, at_feature, at_value = roles
    if (is_unnamed := (grid.kinds[body[:, None], roles[:2]] <= BLANK).any(axis=1)).any():
        outline.notes.append(f"Skipped {counted(int(is_unnamed.sum()), 'row')} without both names.")
        body = body[~is_unnamed]
        column.cache_clear()
    samples, features = column(at_sample), column(at_feature)
    if (grid.kinds[body, at_value] == WORD).any():
        refuse_words(grid, body, np.array([at_value]), samples.entries[samples.codes], header)
    values = grid.values[body, at_value]
    if (copies := _copies(samples, features, values)).any():
        if export is None:
            raise _repeated(grid.lines[body], header, roles, samples, features, copies)
        # A sample that was run again, as on a second plate, is a replicate under the same name.
        names, samples = samples, _Column.of((copies * len(body) + samples.codes).tolist())
        samples = _Column(names.entries[names.codes[samples.first_rows]], samples.codes)
    check_shape(shape := (len(samples.entries), len(features.entries)))
    X, is_listed = np.full(shape, np.nan), np.zeros(shape, dtype=bool)
    cells, has_value = (samples.codes, features.codes), ~np.isnan(values)
    X[cells[0][has_value], cells[1][has_value]], is_listed[cells] = values[has_value], True
    table = Table(X, f"{format_name}, long table", has_only_features=True)
    table.sample_names, table.name_column = samples.entries.tolist(), header[at_sample]
    at_names = first_match(export.names, header) if export else None
    at_names = at_feature if at_names is None else at_names
    table.feature_names = grid.names(body[features.first_rows], at_names)
    table.notes = [
        *outline.notes,
        f"Reshaped it, with the samples from {header[at_sample]!r}, the features from "
        f"{header[at_names]!r} and the values from {header[at_value]!r}.",
    ]
    if (is_low := grid.below_detection(body, np.array([at_value]), 0)) is not None:
        table.below_detection = np.isin(np.arange(shape[1]), features.codes[is_low])
    if absent := int((~is_listed).sum()):
        # Tables of counts leave out their zeros.
        says_counts = _COUNTS.fullmatch(headings.words_of(header[at_value])) is not None
        is_count = says_counts and (values > 0).all()
        X[~is_listed] = 0 if is_count else np.nan
        fill = "0" if is_count else "missing"
        table.notes.append(f"{counted(absent, 'pair')} without a row became {fill}.")
    table.annotations[header[at_sample]] = samples.entries
    others = [at for at, name in enumerate(header) if name and at not in (at_sample, at_value)]
    _sort_out(table, grid, body, {at: header[at] for at in others}, samples, features, request)
    table.feature_annotations = {
        name: texts
        for name, texts in table.feature_annotations.items()
        if name != header[at_names] and (export is None or matches(export.describes, name))
    }
    return table


def _clear_roles(
    grid: Grid, outline: Outline, request: Request, column: Callable[[int], _Column]
) -> list | None:
    """The columns of samples, features and values, if their headings and contents agree."""
    header, n = outline.header, len(outline.body)
    if len(header) > _MOST_COLUMNS or request.features_in or not request.header:
        return None
    dropped = [find_name(name, header) for name in request.drop]
    free = [at for at in range(len(header)) if at not in [*dropped, *request.positions(header)]]
    words = {at: headings.words_of(header[at]) for at in free}
    named = [at for at in free if headings.is_feature_word(words[at])]
    named += [at for at in free if _FEATURES.fullmatch(words[at])]
    owners = [at for at in free if headings.names_samples(words[at])]
    owners += [at for at in free if headings.is_identifier(header[at]) and at not in named]
    if not named or not owners:
        return None

    def repeating(columns: list[int]) -> list[int]:
        return [at for at in columns if 2 <= len(column(at).entries) <= 2 * n // 3]

    named, owners = repeating(named), repeating(owners)
    if not named or not owners:
        return None
    at_sample, at_feature = owners[0], max(named, key=lambda at: len(column(at).entries))
    keys = column(at_sample), column(at_feature)
    varying = [
        at
        for at in free
        if outline.numeric[at]
        and not headings.is_identifier(header[at])
        and not headings.is_row_index(header[at])
        and not any(_is_constant(grid, outline.body, at, key) for key in keys)
    ]
    says_so = [at for at in varying if _VALUES.fullmatch(words[at])]
    # A wide table may repeat subjects and compounds too. With several columns of numbers, it counts
    # as long only if one has a heading for values, such as "intensity".
    if len(says_so) == 1 and len(varying) <= MOST_VALUES:
        return [at_sample, at_feature, says_so[0]]
    if len(varying) == 1:
        return [at_sample, at_feature, varying[0]]
    if len(says_so) > 1:
        raise ValueError(
            f"It is a long table, with a row for each {header[at_sample]!r} and "
            f"{header[at_feature]!r}, and values in {listed(header[at] for at in says_so)}. Leave "
            f"out all but one, as with {option('drop', header[says_so[-1]])}."
        )
    return None


def _is_constant(grid: Grid, body: np.ndarray, at: int, key: _Column) -> bool:
    """Whether rows with the same key have the same entry in this column."""
    firsts = key.first_rows[key.codes]
    if not np.array_equal(grid.values[body, at], grid.values[body[firsts], at], equal_nan=True):
        return False
    later = np.flatnonzero((firsts != np.arange(len(body))) & np.isnan(grid.values[body, at]))
    for rows in (later[:: len(later) // _PROBES + 1], later):
        own, first = grid.texts(body[rows], at), grid.texts(body[firsts[rows]], at)
        pairs = set(zip(own[own != first], first[own != first], strict=True))
        if any(
            not are_alike(a, b, CLASSES) and not (is_missing(a) and is_missing(b)) for a, b in pairs
        ):
            return False
    return True


def _copies(samples: _Column, features: _Column, values: np.ndarray) -> np.ndarray:
    """For each row, how many before it have its sample and feature; 0 if all repeats agree."""
    pairs = samples.codes.astype(np.int64) * len(features.entries) + features.codes
    order = np.argsort(pairs, kind="stable")
    repeats = np.diff(pairs[order], prepend=-1) == 0
    copies = np.zeros(len(pairs), dtype=np.int64)
    if (repeats[1:] & (np.abs(np.diff(values[order])) > 0)).any():
        places = np.arange(len(pairs))
        copies[order] = places - np.maximum.accumulate(np.where(repeats, 0, places))
    return copies


def _repeated(
    lines: np.ndarray,
    header: list[str],
    roles: list,
    samples: _Column,
    features: _Column,
    copies: np.ndarray,
) -> ValueError:
    row = int(np.argmax(copies > 0))
    sample, feature = (each.entries[each.codes[row]] for each in (samples, features))
    return ValueError(
        f"It is a long table, but line {lines[row]} gives {sample!r} a second value for "
        f"{feature!r}. Give each replicate or visit its own name in {header[roles[0]]!r}. If each "
        f"row is a sample after all, pass {option('drop', header[roles[1]])}."
    )


def _sort_out(
    table: Table,
    grid: Grid,
    body: np.ndarray,
    others: dict[int, str],
    samples: _Column,
    features: _Column,
    request: Request,
) -> None:
    """Each other column is about the samples, or about the features, or is left out."""
    names = list(others.values())
    wanted = [names[at] for at in request.positions(names)]
    for at, name in others.items():
        if any(find_name(dropped, [name]) is not None for dropped in request.drop):
            table.ignored[name] = DROPPED
        elif _is_constant(grid, body, at, samples):
            table.annotations[name] = grid.texts(body[samples.first_rows], at)
        elif name in wanted:
            raise ValueError(
                f"It is a long table, and {name!r} differs between the rows of one "
                f"{table.name_column!r}{request.asked_by(name)}. Give each sample its own name."
            )
        elif _is_constant(grid, body, at, features):
            table.feature_annotations[name] = grid.texts(body[features.first_rows], at)
        else:
            table.ignored[name] = "it differs from value to value"
