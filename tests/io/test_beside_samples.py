"""In any table: what is no sample and no feature, long tables, and remedies that work."""

import re
import shlex
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from widelda import read
from widelda.cli.main import main
from widelda.io import limits

NAMES = [f"S{i:02}" for i in range(8)]
STATES = ["ill"] * 4 + ["well"] * 4
SHEET = pd.DataFrame({"sample": NAMES, "state": STATES})
RNG = np.random.default_rng(0)
COUNTS = pd.DataFrame(
    RNG.poisson(RNG.lognormal(5, 1.5, (60, 1)), (60, 8)), [f"g{j}" for j in range(60)], NAMES
).rename_axis("gene")
LONG = SHEET.join(COUNTS.T.reset_index(drop=True)).melt(["sample", "state"], var_name="gene")


@pytest.fixture
def sheet(write):
    return write(SHEET[:-1].to_csv(index=False), "sheet.csv")


def test_annotation_and_summaries_never_become_unlabelled_samples(write, sheet):
    frame = COUNTS.assign(
        pool=COUNTS.S00 + 1,  # a sample, though the sheet lacks it and its name is odd
        ill=COUNTS.iloc[:, :4].sum(axis=1),
        mean_well=COUNTS.iloc[:, 4:].mean(axis=1),
        tstat=RNG.normal(size=60),
        exons=RNG.integers(1, 30, 60),
    )
    frame.insert(0, "Mol. weight [kDa]", RNG.integers(10, 99, 60))
    data = read(write(frame.to_csv()), samples=sheet)
    assert data.sample_names.tolist() == [*NAMES, "pool"]
    assert data.feature_annotations["exons"].tolist() == frame.exons.astype(str).tolist()


@pytest.mark.parametrize("has_sheet", [True, False])
def test_columns_of_identifiers_may_hold_anything(has_sheet, write, sheet):
    frame = COUNTS.copy()
    for name in ("Entrez", "locus", "GI"):
        frame.insert(0, name, ["5246009;5246010", *map(str, RNG.integers(10**6, 10**7, 59))])
    frame.insert(0, "symbol", ["ZYX", *[None] * 59])
    options = {"samples": sheet} if has_sheet else {"features_in": "rows"}
    data = read(write(frame.to_csv()), drop="g1", **options)
    assert data.X.T.tolist() == COUNTS.drop("g1").to_numpy().tolist()
    assert data.feature_annotations["symbol"].tolist() == ["ZYX", *[None] * 58]
    assert data.feature_annotations["locus"][0] == "5246009;5246010"


@pytest.mark.parametrize("name", ["Wavelength (nm)", "LOD", "Detection limit", "x"])
def test_a_row_of_wavelengths_or_limits_is_no_sample(name, write, sheet):
    frame = pd.concat([pd.DataFrame([np.arange(400, 460)], [name], COUNTS.index), COUNTS.T])
    data = read(write(frame.to_csv()), samples=sheet)
    assert data.sample_names.tolist() == NAMES
    assert data.feature_annotations[name][1] == "401"


def test_curves_that_all_rise_are_all_samples(write):
    frame = pd.DataFrame(np.outer(np.arange(2, 10), np.arange(30)) * 0.13, NAMES).add_prefix("t")
    assert read(write(frame.to_csv()), features_in="columns").X.shape == (8, 30)


@pytest.mark.parametrize("n_words", [8, 9, 40])
def test_names_join_whatever_their_length(n_words, write):
    names = ["_".join([name, *["word"] * (n_words - 2), name]) for name in NAMES]
    table = write(COUNTS.set_axis([f"Area: {name} (F1)" for name in names], axis=1).to_csv())
    sheet = write(SHEET.assign(sample=names)[::-1].to_csv(index=False), "sheet.csv")
    assert read(table, samples=sheet).y.tolist() == STATES


@pytest.mark.parametrize("p", [3, 60])
@pytest.mark.parametrize(("name", "annotations"), [("label", []), ("scanner", ["scanner"])])
def test_whole_numbers_that_recode_the_label_are_no_feature(p, name, annotations, write):
    path = write(COUNTS.T.iloc[:, :p].assign(state=STATES, **{name: [1] * 4 + [2] * 4}).to_csv())
    data = read(path, label="state")
    assert (data.X.shape, list(data.annotations)) == ((8, p), annotations)
    assert name in data.ignored
    assert read(path, label="state", keep=name).X.shape == (8, p + 1)


def test_a_perfect_marker_among_its_like_stays_a_feature(write):
    frame = COUNTS.T.mod(2).assign(g0=[0] * 4 + [1] * 4, state=STATES)
    assert read(write(frame.to_csv()), label="state").X.shape == (8, 60)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("small", [(1, 99), (100, 999)])
@pytest.mark.parametrize("n_large", [1, 100])
def test_counts_with_points_between_thousands_are_never_decimals(separator, small, n_large, write):
    rng = np.random.default_rng(1)
    counts = rng.integers(*small, (60, 8))
    counts.flat[rng.choice(counts.size, n_large, replace=False)] = rng.integers(5461, 5470, n_large)
    frame = pd.DataFrame(counts, COUNTS.index, NAMES).map(lambda v: f"{v:,}".replace(",", "."))
    try:
        outcome = read(write(frame.to_csv(sep=separator)), features_in="rows").X.T.tolist()
    except ValueError as error:
        outcome = str(error)
    assert outcome == counts.tolist() or "thousands separator" in outcome


def test_estimated_counts_with_three_decimals_are_decimals(write):
    frame = COUNTS % 90 + 1 + RNG.integers(0, 1000, (60, 8)) * (RNG.random((60, 8)) < 0.5) / 1000
    data = read(write(frame.to_csv(float_format="%.10g")), features_in="rows")
    np.testing.assert_allclose(data.X.T, frame)


def test_a_long_table_is_reshaped(write):
    long = LONG.assign(pathway=LONG.gene + "!", sd=RNG.random(len(LONG))).astype({"value": object})
    long.loc[9, "value"] = "<LOD"
    data = read(write(long.drop(0).sample(frac=1, random_state=0).to_csv()), label="state")
    expected = COUNTS.T.astype(float)
    expected.iloc[0, 0] = expected.iloc[1, 1] = np.nan
    np.testing.assert_array_equal(data.X, expected.loc[data.sample_names, data.feature_names])
    assert data.y.tolist() == [STATES[NAMES.index(name)] for name in data.sample_names]
    assert data.feature_names[data.below_detection].tolist() == ["g1"]
    assert data.feature_annotations["pathway"].tolist() == (data.feature_names + "!").tolist()


def test_a_long_table_of_counts_leaves_out_its_zeros(write):
    long = LONG[LONG.value > 50].rename(columns={"value": "count"})
    data = read(write(long.to_csv(index=False)), label="state")
    assert (data.n_missing, data.total) == (0, long["count"].sum())


def test_a_second_worksheet_describes_the_features(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        COUNTS.T.assign(state=STATES).to_excel(book, sheet_name="Data")
        about = pd.DataFrame({"Name": COUNTS.index, "Label": COUNTS.index.str.upper()})
        about[:0:-1].to_excel(book, sheet_name="Peak", index=False)
        pd.DataFrame({"made by": ["a script"]}).to_excel(book, sheet_name="Notes")
    for worksheet in (None, "Data"):
        data = read(tmp_path / "t.xlsx", label="state", worksheet=worksheet)
        assert list(data.feature_annotations) == ["Label"]
        assert data.feature_annotations["Label"][:3].tolist() == [None, "G1", "G2"]


def test_merged_cells_of_an_ods_file_are_filled(tmp_path):
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        span = ' table:number-columns-spanned="4"' if value in ("ill", "well") else ""
        covered = '<table:covered-table-cell table:number-columns-repeated="3"/>' if span else ""
        text = f"<text:p>{value}</text:p>"
        return (
            f'<table:table-cell office:value-type="{kind}"{span}>{text}</table:table-cell>{covered}'
        )

    rows = [["state", "ill", "well"], ["gene", *NAMES], *COUNTS.reset_index().to_numpy().tolist()]
    body = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    body += "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read(tmp_path / "t.ods", label="state").y.tolist() == STATES


@pytest.mark.parametrize("columns", ["C", "D", "BCD"])
def test_formulas_without_stored_values_are_named_as_the_cause(columns, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["state", "a", "b", "c"])
    for at, state in enumerate(STATES):
        book.active.append([state, *("=1+1" if name in columns else at / 2 for name in "BCD")])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match=f"{8 * len(columns)} formulas without a stored value"):
        read(tmp_path / "t.xlsx", label="state")


def test_a_refusal_states_the_true_size(write, monkeypatch):
    rows = (f"g{j},1,2\n" if j < 30_000 else f"g{j},1.00000000,2.00000000\n" for j in range(60_000))
    path = write("gene,a,b\n" + "".join(rows))
    monkeypatch.setattr(limits, "LONGEST_SIDE", 61_000)  # below the estimate from its short lines
    assert read(path, features_in="rows").X.shape == (2, 60_000)
    monkeypatch.setattr(limits, "LONGEST_SIDE", 20_000)
    with pytest.raises(ValueError, match="60,001 × 3"):
        read(path, features_in="rows")


def inspected(capsys, *words):
    with pytest.raises(SystemExit):
        main(["inspect", *map(str, words)])
    return " ".join("".join(capsys.readouterr()).split())


WIDE = COUNTS.T.iloc[:, :5].assign(state=STATES)
STRAY = WIDE.astype(object).assign(g1=["oops", *range(7)])
BOTH = WIDE.set_axis(["state", *NAMES[1:]])
UNNAMED = WIDE.rename(columns={"state": ""})
SPELLED = WIDE.assign(state=["Ill", *STATES[1:]])
LABEL = "--label state"
# A table, the options, the remedy as the message words it, and the reading once it is followed.
REMEDIES = [
    (COUNTS.to_csv(), "", "--features-in rows", "8 samples × 60"),
    (COUNTS.to_csv(), "", "--features-in columns", "60 samples × 8"),
    (BOTH.to_csv(), LABEL, "--features-in columns", "8 samples × 5"),
    (WIDE.to_csv(), "", r"(--label) \(such as ('state')", "ill (4), well (4)"),
    (UNNAMED.to_csv(), "", r"(--label) \(such as ('column 7')", "ill (4), well (4)"),
    (WIDE.to_csv(), "--label stat", r"\((--label)\)\. Did you mean ('state')", "ill (4), well (4)"),
    (WIDE.to_csv(header=False), "--label 7", "--no-header", "8 samples × 5"),
    (STRAY.to_csv(), LABEL, "column ('g1').*(--drop)", "8 samples × 4"),
    (STRAY.to_csv(), LABEL, r"\(('S00')\).*(--drop)", "7 samples × 5"),
    (SPELLED.to_csv(), LABEL, "--exact-labels", "Ill (1), ill (3)"),
    (
        COUNTS.T.assign(age=41.5, state=STATES).to_csv(),
        LABEL,
        "('age').*(--keep)",
        "8 samples × 61",
    ),
    (
        WIDE.assign(m=[None, *"abbccdd"]).to_csv(),
        f"{LABEL} --group m",
        r"\(('S00')\).*(--drop)",
        "7 samples",
    ),
    (LONG.assign(TPM=LONG.value / 7).to_csv(index=False), LABEL, "--drop TPM", "8 samples × 60"),
    (
        pd.concat([LONG, LONG.assign(value=1)]).to_csv(index=False),
        LABEL,
        "--drop gene",
        "960 samples",
    ),
]


@pytest.mark.parametrize("number", range(len(REMEDIES)))
def test_following_a_messages_remedy_gives_the_right_reading(number, write, capsys):
    text, options, remedy, reading = REMEDIES[number]
    words = [write(text), *shlex.split(options)]
    found = re.search(remedy, inspected(capsys, *words))
    added = shlex.split(" ".join(sorted(found.groups(), reverse=True)) or found[0])
    assert reading in inspected(capsys, *words, *added)


def test_writing_id_in_the_first_cell_makes_numbers_names(write):
    text = "run A,0.5,0.2,0.9\na,1.5,2,3\nb,2.5,1,7\n"
    with pytest.raises(ValueError, match="write 'id' in the first cell"):
        read(write(text), features_in="columns")
    data = read(write(text.replace("run A", "id")), features_in="columns")
    assert data.feature_names.tolist() == ["0.5", "0.2", "0.9"]
