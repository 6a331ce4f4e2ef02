"""How people write numbers and missing values."""

import re

import numpy as np
import polars as pl

# NO_VALUE is missing among numbers and among labels. NO_NUMBER is missing only among numbers, since
# "-" or "None" may be a class.
NO_VALUE = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>", "?"})
NO_NUMBER = frozenset({"-", "--", "–", "—", ".", "none", "null", "n.a.", "missing"})
# In lower case, and in any language: #REF!, #NAME?, #WERT!, #¡VALOR!, #NV, #N/D, Err:502.
SPREADSHEET_ERROR = r"^(#[^\s#]{3,12}[!?]|#n/?[abdv]|#н/д|err:\d{3})$"
# In any case: <LOD, < 0.05, <LOQ (0.2), ND, n.d., BDL, BLQ, N/F, "not detected", ...
BELOW_DETECTION = (
    r"(?i)^\s*(([<≤]=?|below|less than)\s*(-?[.,]?\d|(the )?(l?lo[dqr]|[im]?[dqr]\.?l|limit|det))"
    r".*|n[./ ]{0,2}[dq]\.?|n[./]?f\.?|b?l?lo[dq]|b\.?[dq]\.?l\.?|bl[dq]"
    r"|(not |non[- ]?|un)(detect(ed|able)?|found|quantifi(ed|able)))\s*$"
)
# Other text that stands for a measurement, so that its column is no annotation.
STRAY_VALUE = re.compile(
    r"[<>≤≥]=?\s*(\d|\.\d|[a-z]{2,4}$)|[+-]?inf(inity)?$|undet|[-+]?[\d.,]+\s*%$", re.IGNORECASE
)
_POINTED_THOUSANDS = r'^[\s"]*[-+−]?[1-9]\d{0,2}(\.\d{3})+[\s"]*$'
_TYPED_IN = re.compile("100|999")
_PROBES = 30  # rows and columns tried first: enough to clear nearly every table
_THOUSANDS_MARKS = " '’\u00a0\u202f\u2009"


def to_numbers(cells: pl.Series, decimal: str) -> np.ndarray:
    """Parse padded numbers, with thousands separators or without. Anything else is NaN."""
    separators = _THOUSANDS_MARKS + ("," if decimal == "." else ".")
    text = pl.first().str.strip_chars().str.replace("−", "-", literal=True)
    grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([{separators}]\d{{3}})+(\{decimal}\d*)?$")
    plain = pl.when(grouped).then(text.str.replace_all(f"[{separators}]", "")).otherwise(text)
    if decimal == ",":
        plain = plain.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    if decimal == ".":
        numbers = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    else:
        numbers = np.full(len(cells), np.nan)
    at = np.flatnonzero(np.isnan(numbers))
    at = at[cells.gather(at).str.contains(r"^\s*[-+−]?[\d.,]").fill_null(False).to_numpy()]
    if len(at):
        parsed = cells.gather(at).to_frame().select(plain.cast(pl.Float64, strict=False))
        numbers[at] = parsed.to_series().to_numpy()
    return numbers


def as_numbers(texts: np.ndarray) -> np.ndarray | None:
    """Texts as float64, with NaN for what is missing; None if any other is not a number."""
    cells = pl.Series(texts.tolist(), dtype=pl.String)
    is_absent = is_no_number(cells)
    if (cells.str.contains(r"^\s*[A-Za-z]").to_numpy() & ~is_absent).any():
        return None
    for decimal in ".,":
        numbers = to_numbers(cells, decimal)
        if (np.isfinite(numbers) | is_absent).all():
            return numbers
    return None


def is_no_number(cells: pl.Series) -> np.ndarray:
    """Which cells are empty, or say that a value is missing."""
    words = cells.str.strip_chars().str.to_lowercase()
    return (words.is_in([*NO_VALUE, *NO_NUMBER]) | words.str.contains(SPREADSHEET_ERROR)).to_numpy()


def decimal_mark(cells: pl.Series, n_margin: int, separator: str | None) -> str:
    """Whether these cells use a decimal point or comma. `n_margin` of them may be names."""
    with_comma = cells.filter(cells.str.contains(r"^\s*[-+−]?[\d. ]*\d,\d+([eE][-+]?\d+)?\s*$"))
    if with_comma.is_empty():
        return "."
    as_point, as_comma = to_numbers(cells, "."), to_numbers(cells, ",")
    only_point = np.count_nonzero(np.isnan(as_comma) & ~np.isnan(as_point))
    only_comma = np.count_nonzero(np.isnan(as_point) & ~np.isnan(as_comma))
    if only_point or only_comma:
        return "," if only_comma > only_point else "."
    either_way = np.count_nonzero(as_point == as_comma)
    if len(with_comma) > either_way and either_way <= n_margin and separator != ",":
        return ","  # every measurement has three decimals
    raise ValueError(
        f"The comma in {with_comma[0]!r} could be a decimal mark or a thousands separator, and no "
        "other number tells which. Save the file without thousands separators, or with decimal "
        "points."
    )


def has_other_points(cells: pl.Series) -> bool:
    """Whether some number has a point that cannot stand between thousands."""
    pointed = cells.filter(cells.str.contains(r'^[\s"]*[-+−]?\d*\.\d+([eE][-+]?\d+)?[\s"]*$'))
    return not pointed.str.contains(_POINTED_THOUSANDS).all()


def points_are_thousands(cells: pl.Series, ends: np.ndarray, separator: str) -> bool:
    """Whether 1.660 is 1660, in a table without decimal commas whose rows stop at `ends`.

    The sign is 910 in the same row as one such number, and in the same column as another.
    """
    pointed = cells.str.contains(_POINTED_THOUSANDS).arg_true().to_numpy()
    if not len(pointed) or has_other_points(cells):
        return False
    starts = np.concatenate([[0], ends + 1])
    rows = np.searchsorted(ends, pointed)

    def among_them(pattern: str) -> list[int]:
        at = cells.str.contains(rf'^[\s"]*[-+−]?{pattern}[\s"]*$').arg_true().to_numpy()
        row = np.searchsorted(ends, at)
        in_column = np.isin(at - starts[row], pointed - starts[rows])
        return at[np.isin(row, rows) & in_column].tolist()

    # 100 (a ceiling) and 999 (a code for missing) are no evidence: they occur among decimals too.
    hundreds = [at for at in among_them(r"[1-9]\d\d")[:1000] if not _TYPED_IN.search(cells[at])]
    if not hundreds or among_them(r"[1-9]\d{3,}"):
        return False
    # A closing zero, as in 1.660, points to thousands: a program that padded decimals with zeros
    # would have written 910.000 too. A second point, as in 1.660.000, is proof.
    texts = cells.gather(pointed)
    is_varied = cells.gather(hundreds).n_unique() > 2
    sure = r'0[\s"]*$|\..*\.' if is_varied else r"\..*\."
    if separator == ";" and texts.str.contains(sure).any():
        return True
    raise ValueError(
        f"The point in {texts[0]!r}, beside {cells[hundreds[0]]!r}, could be a decimal mark or a "
        "thousands separator, and no other number tells which. Save the file without thousands "
        "separators, or with commas between its cells."
    )


def refuse_pointed_counts(X: np.ndarray) -> None:
    """Stop if counts such as 5.469 were taken for decimals.

    Then nothing reaches 1,000 or lies between 0 and 1, no value has over three decimals, and a
    feature's whole numbers are larger than its others.
    """
    for values in (X[:_PROBES, :_PROBES], X):
        if not values.size or np.fmax.reduce(values, axis=None) >= 1000:
            return
        is_pointed = np.abs(values - np.rint(values)) > 0
        scaled = 1000 * values[is_pointed]
        if (np.abs(scaled) < 1000).any() or not np.allclose(scaled, np.rint(scaled), 0, 1e-6):
            return
    # Counts with a thousands point mostly end in a digit other than 0. Values such as 2.5 do not,
    # and are more likely averages.
    if not len(scaled) or np.mean(np.rint(scaled) % 10 > 0) < 0.6:
        return
    features = np.flatnonzero(is_pointed.any(axis=0))
    values, is_pointed = X[:, features], is_pointed[:, features]
    is_whole = ~is_pointed & (values > 0) & ~np.isin(values, (100, 999))
    mixed = is_whole.any(axis=0)
    whole, pointed = (
        np.where(kind, values, 0).max(axis=0)[mixed] for kind in (is_whole, is_pointed)
    )
    is_enough = mixed.sum() >= 3 and is_whole.mean() > 0.05
    if (is_enough or (mixed.any() and 4 * len(scaled) < X.size)) and np.mean(whole > pointed) > 0.7:
        at = int(np.argmax(whole > pointed))
        raise ValueError(
            f"The point in {pointed[at]:.3f}, beside {whole[at]:.0f}, could be a decimal mark or a "
            "thousands separator, and no other number tells which. Save the file without thousands "
            "separators. If these are decimals, save it as Parquet."
        )


def number_text(value: float) -> str:
    """A number as a name or a label: 2.0 is "2"."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)


def as_texts(values: object) -> np.ndarray:
    """An object array of str, with "" for what is missing."""
    return np.array([as_text(value) for value in np.ravel(np.asarray(values)).tolist()], object)


def as_text(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else number_text(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)
