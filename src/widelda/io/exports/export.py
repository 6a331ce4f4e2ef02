"""How an export is described."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal


@dataclass(frozen=True)
class Export:
    """One kind of table that a program writes. Whatever an entry leaves open is inferred.

    Every text is a regular expression for a whole cell, in any case. A space in it stands for any
    punctuation or none, so that it still matches once R or a spreadsheet has rewritten the cell.

    Attributes
    ----------
    name : str
        As the summary shows it.
    signs : tuple of str
        Headings that all stand in the header.
    corner : str
        The header's first heading.
    also : str
        The first entry of some other row near the top.
    features_in : {"rows", "columns", "long"}
        A long table has a row for each value.
    is_certain : bool
        False if other tables have the same signs. The options then have the last word on which way
        round it is.
    names : tuple of str
        The column that names the rows, or a long table's features. The first that is there counts.
    samples, keys : tuple of str
        A long table's column of samples, and the one that tells its features apart.
    values, counts : tuple of str
        The columns of each kind of measurement, the preferred kind first; a sheet that names
        columns in full chooses another. A group in the pattern is the sample's name. In `counts`,
        0 is a value.
    after : str
        The measurements lie to the right of this heading.
    marked_by : tuple of str
        A row's title, and what that row holds over each column of measurements.
    column_names : str
        The title of a row that names the columns of measurements, in place of the header.
    not_values : str
        Columns that hold no measurements.
    describes : str
        Of the columns about the features, those worth showing beside them. By default, all.
    about_rows : str
        Rows among the samples that describe the features.
    excluded : tuple of (str, str)
        A column, and the entry in it that marks a row to leave out.
    first_of : str
        The file holds a table for each entry of this column, and the first is read.
    not_detected : {"", "blank", "zero"}
        What stands for a value that was too low to detect. With "zero", a blank does too.
    label : str
        The annotation that holds the classes.
    worksheets : tuple of str
        The worksheets of measurements, the preferred one first.
    sample_worksheet : str
        The worksheet that describes the samples.
    """

    name: str
    signs: tuple[str, ...] = ()
    corner: str = ""
    also: str = ""
    features_in: Literal["rows", "columns", "long"] = "rows"
    is_certain: bool = True
    names: tuple[str, ...] = ()
    samples: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    after: str = ""
    marked_by: tuple[str, ...] = ()
    column_names: str = ""
    not_values: str = ""
    describes: str = ".*"
    about_rows: str = ""
    excluded: tuple[tuple[str, str], ...] = ()
    first_of: str = ""
    not_detected: Literal["", "blank", "zero"] = ""
    label: str = ""
    worksheets: tuple[str, ...] = ()
    sample_worksheet: str = ""


@dataclass(frozen=True)
class LabelFile:
    """A sample sheet of three lines: what the codes mean, the samples' names, and their codes.

    `opening` matches the start of the first line, and `meaning` each code there with its class.
    """

    name: str
    opening: str
    meaning: str


def matches(pattern: str, text: str) -> re.Match[str] | None:
    """Match a cell as `Export` says. An empty pattern matches nothing."""
    return _compiled(pattern).fullmatch(text) if pattern else None


def first_match(patterns: tuple[str, ...] | str, texts: list[str]) -> int | None:
    """The position of the first text that matches, trying the patterns in order of preference."""
    patterns = (patterns,) if isinstance(patterns, str) else patterns
    found = (at for each in patterns for at, text in enumerate(texts) if matches(each, text))
    return next(found, None)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    loose = pattern.replace(" ", r"[\W_]*")
    # Perseus puts a column's type before its heading.
    return re.compile(rf"(?:[CNTM]: )?(?:{loose})", re.IGNORECASE | re.DOTALL)
