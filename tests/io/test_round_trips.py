"""Seeded random tables, in each layout and dialect, come back as they were written."""

import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import openpyxl
import pytest

from widelda import read
from widelda.io.cells import streams

NAME_STYLES = ["g{}", "gene {}", "1,{}-diol", "µ-{}", 'say "{}"', "a;b;{}", "{}_at", "5'-UTR{}"]
CLASS_SETS = [("ill", "well"), ("0", "1", "2"), ("-1", "1"), ("Stage I, early", "Tumör")]


def random_table(rng, most=12):
    n, p = int(rng.integers(6, most + 6)), int(rng.integers(4, most + 4))
    X = rng.normal(size=(n, p)) * 10.0 ** rng.integers(-6, 7)
    if rng.random() < 0.3:
        X = rng.poisson(30, size=(n, p)).astype(float)
    if rng.random() < 0.5:
        X[1:][rng.random((n - 1, p)) < 0.1] = np.nan
    classes = CLASS_SETS[rng.integers(len(CLASS_SETS))]
    style = NAME_STYLES[rng.integers(len(NAME_STYLES))]
    sample_style = ["S{}", "patient {}", "00{}7"][rng.integers(3)]
    return (
        X,
        [classes[i % len(classes)] for i in range(n)],
        [style.format(j) for j in range(p)],
        [sample_style.format(i) for i in range(n)],
    )


def laid_out(rng, X, y, features, samples, in_rows, with_labels):
    """Rows of cells: str for text, and float for a measurement."""
    if in_rows:
        rows = [[["", "gene", "ID_REF"][rng.integers(3)], *samples]]
        rows += [[name, *values] for name, values in zip(features, X.T.tolist(), strict=True)]
        if rng.random() < 0.3:
            at = [1, len(rows[0])][rng.integers(2)]
            for number, row in enumerate(rows):
                row.insert(at, f"about gene {number}" if number else "description")
        else:
            at = None
        if with_labels:
            labels = ["state", *y]
            labels[at:at] = [""] if at else labels[at:at]
            rows.insert([0, 1, len(rows)][rng.integers(3)], labels)
        return rows
    rows = [[["", "sample", "ID"][rng.integers(3)], *features]]
    rows += [[name, *values] for name, values in zip(samples, X.tolist(), strict=True)]
    if with_labels:
        at = [1, len(rows[0])][rng.integers(2)]
        for row, label in zip(rows, ["state", *y], strict=True):
            row.insert(at, label)
    return rows


def as_bytes(rng, rows, titles=True):
    separator = ",\t;"[rng.integers(3)]
    decimal = "," if rng.random() < 0.3 else "."
    missing = ["", "NA", "NaN", "n/a"][rng.integers(4)]
    padding = " " * (rng.random() < 0.15)
    ending = ["\n", "\r\n", "\r"][rng.integers(3)]
    quoting = csv.QUOTE_ALL if rng.random() < 0.2 else csv.QUOTE_MINIMAL

    def spelled(cell):
        if isinstance(cell, str):
            return cell
        text = missing if np.isnan(cell) else repr(cell).removesuffix(".0").replace(".", decimal)
        return padding + text + padding

    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    if titles and rng.random() < 0.3:
        text.write(f"Results of 3 May, second run{ending}# made by a script{ending}{ending}")
    for number, row in enumerate(rows):
        is_short_header = number == 0 and row[0] == "" and rng.random() < 0.5
        writer.writerow(map(spelled, row[is_short_header:]))
        if rng.random() < 0.03:
            writer.writerow([""] * len(row) if rng.random() < 0.5 else [])
    encoding = ["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"][rng.integers(5)]
    data = text.getvalue().removesuffix(ending * (rng.random() < 0.3)).encode(encoding)
    return [bytes, bytes, bytes, gzip.compress, bz2.compress, lzma.compress][rng.integers(6)](data)


def assert_same(data, X, y, features, samples):
    assert data.feature_names.tolist() == features
    assert data.sample_names.tolist() == samples
    assert data.y.tolist() == y
    np.testing.assert_array_equal(data.X, X)


def check_text_round_trip(seed, folder, most=12):
    rng = np.random.default_rng(seed)
    table = _, y, _, samples = random_table(rng, most)
    in_rows, with_labels = rng.random(2) < [0.5, 0.7]
    (folder / "t.txt").write_bytes(as_bytes(rng, laid_out(rng, *table, in_rows, with_labels)))
    sheet = None
    if not with_labels:
        entries = [[samples[i], y[i], "x"] for i in rng.permutation(len(y))]
        sheet = folder / "sheet.txt"
        sheet.write_bytes(as_bytes(rng, [["name", "state", "site"], *entries]))
    assert_same(read(folder / "t.txt", label="state", samples=sheet), *table)


@pytest.mark.parametrize("seed", range(60))
def test_text_tables(seed, tmp_path):
    check_text_round_trip(seed, tmp_path)


@pytest.mark.parametrize("seed", range(1000, 1025))
def test_text_tables_that_span_many_blocks(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 3001)
    check_text_round_trip(seed, tmp_path, most=60)


@pytest.mark.parametrize("seed", range(16))
def test_workbooks(seed, tmp_path):
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    book = openpyxl.Workbook()
    book.active.append(["A title"] * (seed % 2))
    for row in laid_out(rng, *table, seed % 4 < 2, True):
        book.active.append([None if cell != cell else cell for cell in row])
    book.save(tmp_path / "t.xlsx")
    data = read(tmp_path / "t.xlsx", label="state")
    np.testing.assert_allclose(data.X, table[0], rtol=1e-14)  # openpyxl writes 16 digits
    assert_same(data, data.X, *table[1:])
