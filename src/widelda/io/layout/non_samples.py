"""Rows and columns of numbers that stand among the samples, but describe the features."""

import re

import numpy as np

from widelda.core.blocks import evenly_spaced
from widelda.io import headings
from widelda.io.cells.grid import WORD
from widelda.io.layout.majority import Items, Majority
from widelda.io.layout.set_aside import ABOUT_FEATURES, IDENTIFIERS, TEXT, Side, edges, is_axis
from widelda.io.name_lists import as_array
from widelda.io.samples.joins import best_join
from widelda.io.samples.labels import is_missing
from widelda.io.table import Request

_NUMBER_LIST = re.compile(r"\d+(\s*(;|\||/+|,\s|\s)\s*\d+)+;?")
_PROFILE = 400  # features over which a column is compared with the samples
_FEWEST_IN_PROFILE = 30  # a correlation over fewer says little
_OUT_OF_ORDER = 0.45  # a row is out of order if the share of rising steps is this near to half
# Rank correlations with the mean sample: all samples are above the first, and a column that is no
# sample is below the second.
_ALIKE, _UNRELATED = 0.6, 0.25


def set_aside_rows(rows: Side, numeric: np.ndarray, request: Request) -> None:
    """Set aside a row of wavelengths or of detection limits, above or below the samples."""
    in_sheet, columns = request.sheet_entries, np.flatnonzero(numeric)
    for at in edges(len(rows.names)):
        if rows.names[at] not in in_sheet and headings.is_scale(rows.names[at]):
            rows.set_aside(at, ABOUT_FEATURES)
    opening = np.flatnonzero(rows.kept)[:2].tolist()
    if len(opening) == 2 and rows.names[opening[0]] not in in_sheet:
        inner = columns[len(columns) // 10 : -1]  # a label or an identifier may stand at an end
        first, second = (rows.values(at, inner) for at in opening)
        # An evenly rising first row is an axis only if the next row is out of order. In growth
        # curves, every sample rises.
        if is_axis(first) and abs(np.mean(np.diff(second) > 0) - 0.5) < _OUT_OF_ORDER:
            rows.set_aside(opening[0], ABOUT_FEATURES)


def set_aside_named_columns(columns: Side, request: Request) -> None:
    """Beside samples in columns, set aside those with a usual heading, such as "Length"."""
    in_sheet = request.sheet_entries
    for at in edges(len(columns.names)):
        name = columns.names[at]
        if name not in in_sheet and headings.describes_features(name):
            columns.set_aside(at, ABOUT_FEATURES)
        elif name not in in_sheet and name.lower().endswith("id") and headings.is_identifier(name):
            columns.set_aside(at, IDENTIFIERS)


def set_aside_columns(
    columns: Side, features: np.ndarray, labels: list[str], request: Request
) -> None:
    """Beside samples in columns, set aside identifiers, annotation and statistics.

    `labels` is the table's own row of labels, if it has one. The columns that it covers, or that
    the sheet names, show what a sample is like; failing them, the later columns do.
    """
    classes = request.sheet_entries.union(labels) - {""}
    kept, across = np.flatnonzero(columns.kept), np.flatnonzero(features)
    if len(kept) < 3 or not len(across):
        return
    sure = _in_sheet(columns, kept, request)
    if labels and not len(sure):
        sure = kept[[not is_missing(labels[at]) for at in kept]]
    is_known = len(sure) > 1
    samples = sure if is_known else kept[len(kept) // 2 :]
    if len(samples) == len(kept):
        return
    items = Items(columns.names, kept, len(across), lambda at, of: columns.values(at, across[of]))
    majority = Majority(items, samples)
    probes = samples[evenly_spaced(len(samples), _PROFILE)].tolist()
    usual = set().union(*(headings.telling_words(columns.names[at]) for at in probes))
    texts = [at for at, why in columns.aside.items() if why == TEXT]
    is_interleaved = any(samples[0] < at < samples[-1] for at in texts)
    for at in np.setdiff1d(kept, samples).tolist():
        name = columns.names[at]
        if (
            name not in classes
            and majority.fits_pattern(at)
            and not headings.telling_words(name) - usual
        ):
            continue
        is_odd = majority.name_differs(at)
        strays = np.flatnonzero(features & (columns.kinds[at] == WORD))[:_PROFILE]
        if len(strays) and any(map(_NUMBER_LIST.fullmatch, columns.texts(at, strays))):
            if is_odd or at < samples[0]:
                columns.set_aside(at, IDENTIFIERS)
            continue
        says_so = bool(headings.telling_words(name) - usual) and (is_odd or not name[-1:].isdigit())
        is_cut_off = any(at < text < samples[0] or samples[-1] < text < at for text in texts)
        is_outside = not samples[0] < at < samples[-1]
        is_unlike = is_known and (
            len(strays) or majority.values_differ(at) or _is_unrelated(items, at, samples)
        )
        is_class = is_known and name in classes  # a column named after a class sums it up
        if (
            (says_so and (is_known or is_odd))
            or is_class
            or (is_odd and is_outside and (is_unlike or (is_cut_off and not is_interleaved)))
        ):
            columns.set_aside(at, ABOUT_FEATURES)


def _in_sheet(columns: Side, kept: np.ndarray, request: Request) -> np.ndarray:
    """The columns that the sheet names.

    If they share a prefix or suffix, as "Area S1" and "Area S2" do, those without it are set aside.
    """
    if request.sheet is None or request.sheet.by_position:
        return kept[:0]
    names = as_array(columns.names)[kept].tolist()
    join = best_join([names], request.sheet)
    if len(join.decorations) > 1:
        return kept  # joining the sheet will ask which form is meant
    for affixes in join.decorations:
        others = [at for at, name in enumerate(columns.names) if not affixes.wraps(name)]
        columns.set_aside(others, "not named like the samples")
    return kept[join.rows(request.sheet.columns[join.column]) >= 0] if join.count else kept[:0]


def _is_unrelated(items: Items, position: int, samples: np.ndarray) -> bool:
    """Whether the samples agree on which features are high and low, and this column does not."""
    columns = np.append(samples[evenly_spaced(len(samples), _FEWEST_IN_PROFILE)], position)
    values = items.values(columns[:, None], evenly_spaced(items.length, _PROFILE))
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < _FEWEST_IN_PROFILE or not np.ptp(values, axis=1).all():
        return False
    ranks = np.array([np.searchsorted(np.sort(each), each) for each in values])
    *own, other = np.corrcoef(ranks, ranks[:-1].mean(axis=0))[-1, :-1]
    return bool(min(own) > _ALIKE and other < _UNRELATED)
