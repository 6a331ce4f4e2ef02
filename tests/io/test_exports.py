"""The tables that instruments and pipelines write, as they are and after a spreadsheet."""

import csv
import json

import numpy as np
import openpyxl
import pytest
from support import shared_path

from widelda import PenalizedLDA, read
from widelda.io.exports.catalogue import EXPORTS

SAMPLES = ["A1", "A2", "A3", "B1", "B2", "B3"]
STATES = ["ill"] * 3 + ["well"] * 3
X = np.random.default_rng(0).integers(1000, 90_000, (6, 5)) + 0.5
IDS = ["P0", "P1", "P2", "P3", "P4"]


def by_feature(before, forms, after=None, wanted=0, gap=None):
    """Rows for features in rows: annotation, a block of columns for each form, and annotation."""
    after = after or {}
    rows = [[*before, *(form.format(name) for form in forms for name in SAMPLES), *after]]
    for j in range(5):
        values = [x if k == wanted else k + j for k in range(len(forms)) for x in X[:, j].tolist()]
        if j == 2 and gap is not None:
            values[6 * wanted + 1] = gap
        ends = [[str(cell).format(j=j) for cell in part.values()] for part in (before, after)]
        rows.append([*ends[0], *values, *ends[1]])
    return rows


def by_sample(before, after=()):
    return [
        [*(cell.format(s=s) for cell in before), *x, *after]
        for s, x in zip(SAMPLES, X.tolist(), strict=True)
    ]


def maxquant():
    before = {"Protein IDs": "P{j}", "Majority protein IDs": "P{j}", "Gene names": "G{j}"}
    before |= {"Peptide counts (all)": "4;2", "Intensity": 9, "iBAQ": 3, "iBAQ peptides": 7}
    forms = ["Peptides {}", "Intensity {}", "iBAQ {}", "LFQ intensity {}", "MS/MS count {}"]
    after = {"Only identified by site": "", "Reverse": "", "Potential contaminant": "", "id": "{j}"}
    rows = by_feature(before, forms, after, 3, gap=0)
    for at in (-4, -3, -2):
        rows.append([f"junk{at}", *rows[1][1:]])
        rows[-1][at] = "+"
    return rows


def msdial():
    before = {"Alignment ID": "{j}", "Average Rt(min)": "1.{j}", "Metabolite name": "G{j}"}
    rows = by_feature(
        before | {"Fill %": 1, "MS/MS spectrum": "51:9"}, ["{}"], {"ill": 2, "well": 3}
    )
    above = [["Class", *STATES, "NA", "NA"], ["File type", *["Sample"] * 6, "NA", "NA"]]
    above += [["Batch ID", *[1] * 6, "Average", "Average"]]
    return [[""] * 4 + row for row in above] + rows


def metabolon():
    before = {"PATHWAY_SORTORDER": "{j}", "BIOCHEMICAL": "P{j}", "SUB_PATHWAY": "G{j}"}
    rows = by_feature(before | {"COMP_ID": "7{j}", "Group   HMDB": ""}, ["{}"], gap="")
    rows[0][5:] = STATES
    return [[""] * 4 + ["SAMPLE_NAME", *SAMPLES], [""] * 4 + ["BOX", *[1] * 6], *rows]


def somascan():
    above = [["SeqId", *(f"100{j}-2" for j in range(5))], ["Target", *(f"G{j}" for j in range(5))]]
    about = ["PlateId", "SlideId", "SampleId", "NormScale_20"]
    opening = [["^HEADER"], ["!Version", 1.2], ["^ROW_DATA"], ["!Name", *about], ["^TABLE_BEGIN"]]
    body = by_sample(["plate", "258495800012", "{s}", "1.02", ""])
    return [*opening, *([""] * 4 + row for row in above), about, *body]


def olink_wide():
    return [
        ["Project", "NPX Signature"],
        ["Panel", *["Inflammation"] * 8],
        ["Assay", *IDS, "Plate ID", "QC Warning", "QC Deviation from median"],
        ["Uniprot ID", *(f"G{j}" for j in range(5)), "", "", "Inc Ctrl"],
        ["OlinkID", *(f"OID0000{j}" for j in range(5)), "", "", ""],
        [],
        *by_sample(["{s}"], ["plate 1", "Pass", 0.04]),
        [],
        ["Plate LOD", *[1.5] * 5, "plate 1", "", ""],
        ["Missing Data freq.", *["0%"] * 5, "", "", ""],
    ]


def long(header, row, extra=()):
    cells = [(s, j, X[i, j].item()) for i, s in enumerate(SAMPLES) for j in range(5)]
    return [header, *(each for cell in cells for each in row(*cell)), *extra]


TAXA = [f"d__Bacteria;p__P{j};__" for j in range(5)]
COUNTED = [str(j) for j in range(5)]
SEQUENCES = [f"seq.100{j}.2" for j in range(5)]
# For each entry of the catalogue, in order: its rows, its features' names, and one annotation.
CASES = [
    (maxquant(), IDS, "Gene names"),
    (
        by_feature(
            {
                "Protein ID": "P{j}",
                "Gene": "G{j}",
                "Protein Probability": 1,
                "Combined Spectral Count": 4,
            },
            [
                "{} Spectral Count",
                "{} Unique Spectral Count",
                "{} Intensity",
                "{} MaxLFQ Intensity",
            ],
            {"Indistinguishable Proteins": ""},
            3,
            gap=0,
        ),
        IDS,
        "Gene",
    ),
    (
        by_feature(
            {"Index": "P{j}", "NumberPSM": 3, "Gene": "G{j}", "ReferenceIntensity": 2}, ["{}"]
        ),
        IDS,
        "Gene",
    ),
    (
        long(
            ["Run", "Protein.Group", "Genes", "PG.MaxLFQ", "Precursor.Id", "RT"],
            lambda s, j, x: [[s, f"P{j}", f"G{j}", x, f"PEP{j}{z}", x / z] for z in (2, 3)],
        ),
        IDS,
        "Genes",
    ),
    (
        by_feature(
            {"Protein.Group": "P{j}", "Genes": "G{j}", "N.Sequences": 4},
            ["D:\\runs\\{}.raw"],
            gap="",
        ),
        IDS,
        "Genes",
    ),
    (
        long(
            ["SampleID", "OlinkID", "UniProt", "Assay", "AssayType", "Count", "NPX"],
            lambda s, j, x: [[s, f"OID0000{j}", f"G{j}", f"P{j}", "assay", int(x), x]],
            [[s, "OID00009", "EXT1", "Extension control 1", "ext_ctrl", 5, 0] for s in SAMPLES],
        ),
        IDS,
        "UniProt",
    ),
    (olink_wide(), IDS, "Uniprot ID"),
    (somascan(), [f"100{j}-2" for j in range(5)], "Target"),
    ([["SampleId", "NormScale_20", *SEQUENCES], *by_sample(["{s}", "1.02"])], SEQUENCES, None),
    (msdial(), COUNTED, "Metabolite name"),
    (
        by_feature(
            {
                "row ID": "{j}",
                "row m/z": "10{j}.1",
                "row identity (main ID)": "G{j}",
                "correlation group ID": 2,
            },
            ["{}.mzML Peak height", "{}.mzML Peak area"],
            {"": ""},
            1,
        ),
        COUNTED,
        "row identity (main ID)",
    ),
    (
        by_feature(
            {
                "id": "{j}",
                "area": 5,
                "rt": 1.5,
                "mz": "10{j}.1",
                "compound_db_identity:compound_name": "G{j}",
            },
            ["datafile:{}.mzML:rt", "datafile:{}.mzML:area"],
            wanted=1,
            gap="",
        ),
        COUNTED,
        "compound_db_identity:compound_name",
    ),
    (
        [["PARENT_SAMPLE_NAME", 35, 50, 49, 100001, 62], *by_sample(["{s}"])],
        ["35", "50", "49", "100001", "62"],
        None,
    ),
    (metabolon(), IDS, "SUB_PATHWAY"),
    (
        [
            ["label", "Group", "numOtus", *IDS],
            *by_sample(["0.03", "{s}", "5"]),
            [0.05, "A1", 2, 8, 9],
        ],
        IDS,
        None,
    ),
    ([["index", *TAXA, "days", "site"], *by_sample(["{s}"], [14.0, "gut"])], TAXA, None),
    (
        [
            ["# Constructed from biom file"],
            *by_feature({"#OTU ID": "P{j}"}, ["{}"], {"taxonomy": "G{j}"}),
        ],
        IDS,
        "taxonomy",
    ),
    ([["#mpa_v30"], *by_feature({"clade_name": "P{j}", "NCBI_tax_id": "{j}"}, ["{}"])], IDS, None),
    (
        by_feature(
            {"Geneid": "P{j}", "Chr": "G{j}", "Start": 1, "End": "8;9", "Strand": "+", "Length": 9},
            ["{}.bam"],
        ),
        IDS,
        "Chr",
    ),
    (by_feature({"ID_REF": "P{j}"}, ["{}"]), IDS, None),
    (
        [["class", *STATES], ["age", *range(50, 56)], *by_feature({"subject_id": "P{j}"}, ["{}"])],
        IDS,
        None,
    ),
]
WITH_GAP = {0, 1, 4, 11, 13}


def as_text(rows, path, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def as_cell(text):
    """What a spreadsheet makes of a cell's text."""
    try:
        return float(text)
    except ValueError:
        return text or None


def as_workbook(path, **worksheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in worksheets.items():
        worksheet = book.create_sheet(name)
        for row in rows:
            worksheet.append([as_cell(cell) for cell in row])
    book.save(path)
    return path


def saved_again(rows, folder):
    """The table as a workbook, and as a German spreadsheet writes it, with even rows."""
    yield as_workbook(folder / "again.xlsx", data=rows)
    width = max(map(len, rows))

    def german(cell):
        is_number = isinstance(as_cell(cell), float)
        return repr(float(cell)).removesuffix(".0").replace(".", ",") if is_number else cell

    even = [[*map(german, row), *[""] * (width - len(row))] for row in rows]
    yield as_text(even, folder / "again.csv", delimiter=";")


@pytest.fixture
def sheet(tmp_path):
    return as_text([["name", "state"], *zip(SAMPLES, STATES, strict=True)], tmp_path / "sheet.csv")


@pytest.mark.parametrize("number", range(len(EXPORTS)), ids=[each.name for each in EXPORTS])
def test_each_known_export(number, sheet, tmp_path):
    rows, features, annotation = CASES[number]
    expected = X.copy()
    if number in WITH_GAP:
        expected[1, 2] = np.nan
    original = as_text(rows, tmp_path / "t.txt", delimiter="\t")
    for path in (original, *saved_again(rows, tmp_path)):
        data = read(path, samples=sheet)
        assert data.layout.startswith(EXPORTS[number].name) or not EXPORTS[number].is_certain
        assert (data.y.tolist(), data.feature_names.tolist()) == (STATES, features)
        np.testing.assert_array_equal(data.X, expected)
        if number in WITH_GAP:
            assert data.below_detection.tolist() == [False, False, True, False, False]
        if annotation:
            assert data.feature_annotations[annotation].tolist() == [f"G{j}" for j in range(5)]
    model = PenalizedLDA(shrinkage=0.5).fit(X, STATES)
    model.feature_names_in_ = data.feature_names
    for options in ({}, {"model": model}):  # and without a sheet
        np.testing.assert_array_equal(read(original, **options).X, expected)


@pytest.mark.parametrize("number", range(16))
def test_imitations_of_real_files(number, tmp_path, monkeypatch):
    monkeypatch.chdir(shared_path("data/exports"))
    with open("expected.json") as file:
        case = json.load(file)[number]
    options = {flag[2:]: value for flag, value in zip(*[iter(case["options"])] * 2, strict=True)}
    with open(case["file"], newline="") as file:
        text = file.read()
    separator = "\t" if "\t" in text else ";" if "two_axes" in case["file"] else ","
    rows = list(csv.reader(text.splitlines(), delimiter=separator))
    for path in (case["file"], *saved_again(rows, tmp_path)):
        data = read(path, **options)
        assert data.X.shape == (case["n_samples"], case["n_features"])
        assert (data.class_counts, data.n_missing) == (case["classes"], case["n_missing"])
        assert data.total == pytest.approx(case["sum"], rel=1e-9)


@pytest.mark.parametrize(("form", "first"), [("iBAQ {}", 2), ("Peptides {}", 0)])
def test_a_sheet_that_names_columns_in_full_chooses_them(form, first, tmp_path):
    entries = [[form.format(name), state] for name, state in zip(SAMPLES, STATES, strict=True)]
    sheet = as_text([["name", "state"], *entries], tmp_path / "sheet.csv")
    data = read(as_text(maxquant(), tmp_path / "t.csv"), samples=sheet)
    assert data.X.tolist() == [list(range(first, first + 5))] * 6


def test_an_export_that_r_has_rewritten(sheet, tmp_path):
    rows = maxquant()
    header = ["".join(c if c.isalnum() else "." for c in name) for name in rows[0]]
    rows = [header, *([number, *row] for number, row in enumerate(rows[1:], 1))]
    data = read(as_text(rows, tmp_path / "t.txt", delimiter="\t"), samples=sheet)
    assert (data.feature_names.tolist(), data.X[0].tolist()) == (IDS, X[0].tolist())


def test_exports_that_hold_their_own_labels(tmp_path):
    for rows, label in ((msdial(), "Class"), (metabolon(), "Group"), (CASES[-1][0], None)):
        assert read(as_text(rows, tmp_path / "t.csv"), label=label).y.tolist() == STATES


def test_a_label_file_that_names_its_classes(tmp_path):
    rows = [["#BINARY:1=ill;-1=well"], SAMPLES[::-1], [-1, -1, -1, 1, 1, 1]]
    table = as_text(by_feature({"taxon": "P{j}"}, ["{}"]), tmp_path / "t.csv")
    for path in (as_text(rows, tmp_path / "l.tsv", delimiter="\t"), *saved_again(rows, tmp_path)):
        assert read(table, samples=path).y.tolist() == STATES


def test_a_sample_on_two_plates_is_two_replicates(sheet, tmp_path):
    rows = CASES[5][0]
    again = [[*row[:-1], 7] for row in rows[1:6]]
    data = read(as_text(rows + again, tmp_path / "t.csv"), samples=sheet)
    assert data.sample_names.tolist() == [*SAMPLES, "A1.1"]
    assert (data.X[-1].tolist(), data.groups[-1]) == ([7] * 5, "A1")


def test_metabolons_workbook_is_joined_up(tmp_path):
    rows, features, _ = CASES[12]
    chemicals = [["CHEM_ID", "CHEMICAL_NAME"], *([name, f"acid {name}"] for name in features[::-1])]
    worksheets = {
        "Chemical Annotation": chemicals,
        "Sample Meta Data": [["PARENT_SAMPLE_NAME", "GROUP"], *zip(SAMPLES, STATES, strict=True)],
        "Peak Area Data": [rows[0], *([row[0], 1, 2, 3, 4, 5] for row in rows[1:])],
        "Batch-normalized Data": rows,
    }
    path = as_workbook(tmp_path / "t.xlsx", **worksheets)
    data = read(path, label="GROUP")
    assert (data.y.tolist(), data.X.tolist()) == (STATES, X.tolist())
    assert data.feature_annotations["CHEMICAL_NAME"][0] == "acid 35"
    assert read(path, label="GROUP", worksheet="Peak Area Data").X[0, 1] == 2


def test_exports_that_users_have_edited(sheet, tmp_path):
    totalled = [*CASES[5][0], ["Total", "", "", "", "", "", 9.5]]
    respelled = [
        [*row, state]
        for row, state in zip(totalled, ["kind", "Plasma ", *["plasma"] * 36], strict=True)
    ]
    widened = [[*row, *[""] * (9 - len(row)), "x"] for row in olink_wide()[1:]]
    reversed_columns = [row[::-1] for row in CASES[14][0][:-1]]
    without_types = msdial()[:1] + msdial()[2:]
    for rows in (respelled, widened, reversed_columns, without_types):
        data = read(as_text(rows, tmp_path / "t.csv"), samples=sheet)
        assert (data.X.shape, data.total) == (X.shape, X.sum())


@pytest.mark.parametrize("number", [3, 5])
def test_long_reports_in_parquet(number, sheet, tmp_path):
    import polars as pl

    header, *rows = CASES[number][0]
    pl.DataFrame(rows, header, orient="row").write_parquet(tmp_path / "report.parquet")
    assert read(tmp_path / "report.parquet", samples=sheet).X.tolist() == X.tolist()
