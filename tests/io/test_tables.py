"""Which way round a table is, and which cells are names, labels, annotation and measurements."""

import numpy as np
import pandas as pd
import pytest

from widelda import read
from widelda.io.cells import streams

GENES = """
    gene,s1,s2,s3,s4
    TP53,1.5,2,3,4
    MYC,5,6,7,8
    EGFR,9,10,11,12
"""
GENE_VALUES = [[1.5, 5, 9], [2, 6, 10], [3, 7, 11], [4, 8, 12]]


def noise_frame(n=12, **columns):
    values = np.random.default_rng(0).normal(size=(n, 5)).round(3)
    frame = pd.DataFrame(columns).join(pd.DataFrame(values).add_prefix("f"), how="outer")
    return frame.assign(state=["ill"] * (n // 2) + ["well"] * (n // 2))


def labelled(write, labels, **options):
    rows = "".join(f"s{i},{label},{i}.5,1\n" for i, label in enumerate(labels))
    return read(write("id,state,a,b\n" + rows), label="state", **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("position", range(1, 13)),
        ("", range(12)),
        ("order", [3, 1, 2, 6, 5, 4, 9, 8, 7, 12, 11, 10]),
        ("code", [1001, 1004, 1009, 1010, 1020, 1021, 1030, 1033, 1040, 1050, 1051, 1070]),
        ("SampleID", [1.1, 1.2, 2.1, 2.2, 3.1, 3.2, 4.1, 4.2, 5.1, 5.2, 6.1, 6.2]),
        ("PatientID", [7, 7, 3, 3, 9, 9, 1, 1, 5, 5, 2, 2]),
    ],
)
def test_numbers_that_count_or_name_the_samples_are_no_feature(name, values, write):
    data = read(write(noise_frame(**{name: values}).to_csv(index=False)), label="state")
    assert data.feature_names.tolist() == ["f0", "f1", "f2", "f3", "f4"]
    assert list(data.ignored) == [name or "column 1"]
    assert (name or "column 1") in data.summary()


def test_a_count_is_found_in_the_middle_of_a_wide_table_and_in_a_row(write):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 100))).add_prefix("f")
    frame.insert(50, "k", range(1, 13))
    frame = frame.assign(state=["a", "b"] * 6).rename(index="s{}".format)
    for table in (frame, frame.T):
        data = read(write(table.to_csv()), label="state")
        assert data.X.shape == (12, 100)
        assert list(data.ignored) == ["k"]


def test_genes_with_names_like_identifiers_stay_features(write):
    frame = noise_frame(ID1=[5, 0, 2] * 4, IDS=[1, 9] * 6, NO=[3, 3, 4] * 4)
    assert read(write(frame.to_csv(index=False)), label="state").X.shape == (12, 8)


def test_the_group_and_the_batch_are_no_features(write):
    frame = noise_frame(mouse=[1, 2, 3] * 4, plate=[7, 8] * 6)
    data = read(write(frame.to_csv(index=False)), label="state", group="mouse", batch="plate")
    assert data.X.shape == (12, 5)
    assert data.groups.tolist() == ["1", "2", "3"] * 4
    assert data.batches.tolist() == ["7", "8"] * 6


def test_a_labelled_sample_needs_its_group(write):
    frame = noise_frame(mouse=["a", "b", None] * 4)
    with pytest.raises(ValueError, match="'mouse' is empty for 4 labelled samples"):
        read(write(frame.to_csv(index=False)), label="state", group="mouse")


def test_sample_names_as_the_label_are_refused_with_the_alternatives(write):
    frame = noise_frame(who=[f"s{i}" for i in range(12)], sex=["f", "m"] * 6)
    with pytest.raises(ValueError, match=r"12 different values.*could be labels: 'sex', 'state'"):
        read(write(frame.to_csv(index=False)), label="who")


def test_a_mistyped_label_gets_a_suggestion(write):
    with pytest.raises(ValueError, match="Did you mean 'state'"):
        read(write(noise_frame().to_csv(index=False)), label="stat")


def test_the_shape_never_decides_the_orientation(write):
    tall = pd.DataFrame(np.ones((500, 4)), [f"g{j}" for j in range(500)], list("abcd"))
    with pytest.raises(ValueError, match="features_in='rows'"):
        read(write(tall.to_csv()))
    assert read(write(tall.to_csv()), features_in="rows").X.shape == (4, 500)
    assert read(write(tall.to_csv()), features_in="columns").X.shape == (500, 4)


def test_a_label_in_the_corner_is_the_side_that_repeats(write):
    across = read(write("state,a,a,b,b\nTP53,1,2,3,4\nMYC,5,6,7,8\n"), label="state")
    down = read(write("state,TP53,MYC\na,1,5\na,2,6\nb,3,7\nb,4,8\n"), label="state")
    for data in (across, down):
        assert data.X.tolist() == [[1, 5], [2, 6], [3, 7], [4, 8]]
        assert data.y.tolist() == ["a", "a", "b", "b"]
        assert data.feature_names.tolist() == ["TP53", "MYC"]


def test_a_sheet_is_joined_by_name_and_the_unmatched_are_counted(write):
    sheet = write("name,state\ns9,ill\ns4,well\ns2,ill\ns8,ill\ns1,well\n", "sheet.csv")
    data = read(write(GENES), samples=sheet)
    assert data.y.tolist() == ["well", "ill", None, "well"]
    assert "Not in sheet.csv: 1 sample ('s3')" in data.summary()
    assert "not in the data: 2 samples" in data.summary()
    assert data.labelled().sample_names.tolist() == ["s1", "s2", "s4"]


@pytest.mark.parametrize(
    "sheet",
    [
        "s4,b\ns3,b\ns2,a\ns1,a\n",
        "state,name\nb,s4\nb,s3\na,s2\na,s1\n",
        '"state"\n"s4" "b"\n"s3" "b"\n"s2" "a"\n"s1" "a"\n',
        "#SampleID|state\n#q2:types|categorical\n#a remark\ns4|b\ns3|b\ns2|a\ns1|a\n",
        "My samples\n\nname;state\nS4;b\nS3;b\nS2;a\nS1;a\n",
    ],
)
def test_kinds_of_sample_sheet(sheet, write):
    data = read(write(GENES), samples=write(sheet, "sheet.txt"))
    assert data.y.tolist() == ["a", "a", "b", "b"]
    assert data.X.tolist() == GENE_VALUES


def test_names_rewritten_by_r_or_an_aligner_still_join(write):
    table = write("gene,X1.a,TCGA.A6.1,/data/run/k_2.bam\nTP53,1,2,3\nMYC,4,5,6\n")
    sheet = write("name,state\nk_2,c\nTCGA-A6-1,b\n1-a,a\n", "sheet.csv")
    assert read(table, samples=sheet).y.tolist() == ["a", "b", "c"]


def test_row_numbers_in_both_files_do_not_outvote_the_names(write):
    names = [f"s{i}" for i in range(12)]
    frame = noise_frame(Idx=range(1, 13), who=names)
    sheet = pd.DataFrame({"who": names, "truth": frame["state"]})[:1:-1]
    sheet = write(sheet.set_axis(range(1, 11)).to_csv(), "sheet.csv")
    data = read(write(frame.to_csv(index=False)), samples=sheet, label="truth")
    assert data.y.tolist() == [None, None, *frame["state"][2:]]


def test_numbered_samples_are_joined_by_their_numbers(write):
    rows = "".join(f"{j},{j}.5,2,3,4\n" for j in range(1, 21))
    sheet = write(",sample,state\n1,4,b\n2,2,a\n3,3,b\n4,1,a\n", "sheet.csv")
    data = read(write("otu,1,2,3,4\n" + rows), samples=sheet, label="state")
    assert (data.X.shape, data.y.tolist()) == ((4, 20), ["a", "a", "b", "b"])


def test_a_sheet_that_names_no_sample_is_never_joined_by_position(write):
    sheet = write("name,state\nw,a\nx,a\ny,b\nz,b\n", "sheet.csv")
    for options in ({}, {"features_in": "rows"}):
        with pytest.raises(ValueError, match=r"None of its .* is named in sheet\.csv"):
            read(write(GENES), samples=sheet, **options)


def test_a_sheet_that_contradicts_itself_is_refused(write):
    sheet = write("name,state\ns1,a\ns2,a\ns3,b\ns4,b\ns1,b\n", "sheet.csv")
    with pytest.raises(ValueError, match="'s1' twice"):
        read(write(GENES), samples=sheet, label="state")


def test_spellings_of_one_class_are_merged_unless_asked(write):
    labels = ["Tumour", "tumour ", "TUMOUR", "Tumour", "normal", "normal"]
    data = labelled(write, labels)
    assert data.class_counts == {"Tumour": 4, "normal": 2}
    assert "exact_labels=True" in data.summary()
    assert labelled(write, labels, exact_labels=True).y.tolist() == labels


@pytest.mark.parametrize(
    "codes", [["AA", "Aa", "aa"], ["AABB", "AaBb", "aabb"], ["+", "-", "None"], ["INF", "01", "1"]]
)
def test_short_codes_are_classes_of_their_own(codes, write):
    assert labelled(write, codes * 2).class_counts == dict.fromkeys(codes, 2)


def test_unlabelled_samples_stay_and_other_classes_leave(write):
    data = labelled(write, ["1", "1.0", "", "NA", "2", "2", "3", "3"], classes="1,2")
    assert data.y.tolist() == ["1", "1", None, None, "2", "2"]
    assert data.X[:, 0].tolist() == [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]
    with pytest.raises(ValueError, match="classes= names 'c', but the classes are 'a', 'b'"):
        labelled(write, "aabb", classes=["a", "c"])


def test_repeated_names_are_all_kept(write):
    data = read(write("gene,a,b\nX,1,2\nX,3,4\nX.1,5,6\nNA,7,8\n"), features_in="rows")
    assert data.feature_names.tolist() == ["X", "X.2", "X.1", "NA"]
    assert data.X[0].tolist() == [1, 3, 5, 7]


@pytest.mark.parametrize("n_cells", [1, 9, 12])
def test_text_among_numbers_is_located(n_cells, write):
    frame = noise_frame(id=[f"s{i}" for i in range(12)]).astype(object)
    frame.loc[12 - n_cells :, "f2"] = ">ULOQ"
    first = 12 - n_cells
    path = write(frame.to_csv(index=False))
    with pytest.raises(ValueError, match=rf"Row {first + 2} \('s{first}'\), column 'f2' .*'>ULOQ'"):
        read(path, label="state")
    assert read(path, label="state", drop="f2").X.shape == (12, 4)
    with pytest.raises(ValueError, match=rf"Row 4 \('f2'\), column 's{first}' holds '>ULOQ'"):
        read(write(frame.set_index("id").T.to_csv()), label="state")


def test_drop_takes_features_and_samples_and_refuses_unknown_names(write):
    data = read(write(GENES), features_in="rows", drop=["MYC", "s2"])
    assert data.X.tolist() == [[1.5, 9], [3, 11], [4, 12]]
    assert set(data.ignored) == {"MYC", "s2"}
    with pytest.raises(ValueError, match=r"'KRAS' \(drop=\)"):
        read(write(GENES), features_in="rows", drop="KRAS")


def test_a_missing_header_does_not_cost_the_first_sample(write):
    path = write("1,0.3,0.1,0.7\n1,0.2,0.5,0.4\n2,0.9,0.8,0.85\n2,0.6,0.1,0.2\n")
    with pytest.raises(ValueError, match="header=False"):
        read(path, label="1")
    data = read(path, label=1, header=False)
    assert data.y.tolist() == ["1", "1", "2", "2"]
    assert data.feature_names.tolist() == ["2", "3", "4"]


def test_wavelengths_are_names_as_written(write):
    data = read(write("oil,400.0,400.50,401\na,3,1,2\na,2,5,4\nb,9,8,9\nb,1,7,2\n"), label="oil")
    assert data.feature_names.tolist() == ["400.0", "400.50", "401"]


@pytest.mark.parametrize(
    "text",
    [
        "# Constructed from biom file\n#OTU ID|s1|s2|taxonomy\n"
        "11|1.0|2.0|k__Bacteria; p__Firmicutes\n7|3.0|4.0|k__Bacteria; p__\n",
        "# Program:featureCounts\nGeneid|Chr|Start|End|Strand|Length|s1|s2\n"
        "11|1|100|200|+|101|1|2\n7|X;X|5;50|9;60|-;-|16|3|4\n",
    ],
)
def test_formats_that_imply_their_orientation(text, write):
    data = read(write(text))
    assert data.X.tolist() == [[1, 3], [2, 4]]
    assert (data.sample_names.tolist(), data.feature_names.tolist()) == (["s1", "s2"], ["11", "7"])


@pytest.mark.parametrize(
    "text",
    [
        "row ID,row m/z,row retention time,s1,s2\n5,101.2,3.4,1,2\n9,99.1,3.5,3,4\n2,7.5,1.1,5,6\n",
        '"","gene","s1","s2"\n"1","a",1,2\n"2","b",3,4\n"3","c",5,6\n',
        "gene,s1,s2,Total\na,1,2,3\nb,3,4,7\nc,5,6,11\n__no_feature,8,8,16\n\nSource: our lab\n",
        "gene,s1,s2,\na,1,2,\n# the second plate\nb,3,4,\ngene,s1,s2,\nc,5,6,\n",
        "s1|s2|\na|1|2\nb|3|4\nc|5|6\n",
        "# s1 s2\n1 2\n3 4\n5 6\n",
        "id,s1,s2\ngene,,\na,1,2\nb,3,4\nc,5,6\n",
        "otu,s1,s2,taxonomy\na,1,2,k;p;c;o;f\nb,3,4,k;p;c;o;f\nc,5,6,k;p;c;o;f\n",
        "s1,s2\n1,2\n3,4\n5,6\n",
        '  "s1"  "s2"\n"a b"  1   2\n"c"    3   4\n"d"    5   6\n',
        'gene|about|s1|s2\na|5" end|1|2\nb|"x|y"|3|4\nc|3" end|5|6\n',
        'gene,about,s1,s2\na,"two\nlines",1,2\nb,"x,y",3,4\nc,,5,6\n',
    ],
)
def test_what_stands_beside_the_values_is_set_aside(text, write):
    data = read(write(text), features_in="rows")
    assert data.X.tolist() == [[1, 3, 5], [2, 4, 6]]
    assert data.sample_names.tolist() == ["s1", "s2"]


def test_descriptions_above_the_header_are_no_features(write):
    text = """
        Serum study,,,,,
        ,Group,a,a,b,b
        ,Age,34,51,47,62
        Compound,Pathway,s1,s2,s3,s4
        lactate,energy,1,2,3,4
        urea,nitrogen,5,6,7,8
    """
    data = read(write(text), label="group")
    assert data.X.T.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert set(data.ignored) == {"Age", "Pathway"}
    assert data.sample_names.tolist() == ["s1", "s2", "s3", "s4"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1,234.5;2;1,000;−3", [1234.5, 2, 1000, -3]),
        ("1.234,5;2;1.000;0,25", [1234.5, 2, 1000, 0.25]),
        ("1,234;2,500;7,125;9,000", [1.234, 2.5, 7.125, 9]),
        ("1 234,5;1,5E-3;-;#N/A", [1234.5, 0.0015, np.nan, np.nan]),
    ],
)
def test_ways_to_write_numbers(cells, values, write):
    data = read(write(f"gene;a;b;c;d\ng1;{cells}\ng2;{cells}\n"), features_in="rows")
    np.testing.assert_array_equal(data.X[:, 0], values)


def test_a_comma_that_could_be_either_is_refused(write):
    with pytest.raises(ValueError, match="'1,234' could be a decimal mark or a thousands"):
        read(write("gene|a|b|c\nx|1,234|12|5\ny|7|2,500|3\n"), features_in="rows")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("late,1,2", "Line 302 has 3 cells, where the table has 5"),
        ("late,1,2,3,4,5", "Line 302 has 6 cells"),
        ("late,1,2,-Inf,4", r"Row 302 \('late'\), column 'c' holds '-[Ii]nf'"),
        ("late,1,2,3,4x", "column 'd' holds '4x'"),
    ],
)
@pytest.mark.parametrize("block_bytes", [500, 2**21])
def test_a_fault_far_down_is_located(line, message, block_bytes, write, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    rows = [f"g{j},1.5,2,3,4" for j in range(400)]
    rows[300], rows[100] = line, ""
    with pytest.raises(ValueError, match=message):
        read(write("\n".join(["gene,a,b,c,d", *rows])), features_in="rows")


@pytest.mark.parametrize("padding", range(4))
def test_long_lines_with_every_cell_in_quotes(padding, write):
    frame = (
        pd.DataFrame(np.full((4, 900), 1.5))
        .add_prefix("g")
        .assign(state=["a" * (padding + 1), "b"] * 2)
    )
    data = read(write(frame.to_csv(index=False, sep=";", quoting=1)), label="state")
    assert data.X.shape == (4, 900)


def test_an_accent_far_down_a_windows_file_is_read(tmp_path):
    rows = "".join(f"gene{j},1,2\n" for j in range(30_000))
    (tmp_path / "t.csv").write_bytes(f"gene,a,b\n{rows}µ-opioid,3,4\n".encode("cp1252"))
    assert read(tmp_path / "t.csv", features_in="rows").feature_names[-1] == "µ-opioid"
