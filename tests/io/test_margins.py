"""What programs and people leave around a table: row numbers, totals, counters and footnotes."""

import numpy as np
import pandas as pd
import pytest

from widelda import read
from widelda.io.cells import streams

COUNTS = pd.DataFrame(
    np.random.default_rng(0).integers(20, 3000, (12, 9)),
    pd.Index([f"s{i}" for i in range(12)], name="sample"),
    [f"g{j}" for j in range(9)],
)
STATES = ["ill"] * 6 + ["well"] * 6
LABELLED = COUNTS.assign(state=STATES)[["state", *COUNTS]]
LEFT_OVER = [21, 6, 40, 3, 14, 9, 12, 0, 33, 8, 50, 2]


def assert_is_counts(data):
    assert data.feature_names.tolist() == COUNTS.columns.tolist()
    assert data.sample_names.tolist() == COUNTS.index.tolist()
    np.testing.assert_array_equal(data.X, COUNTS)


def either_way(frame, turned, write):
    path = write((frame.T if turned else frame).to_csv())
    return read(path, features_in="rows" if turned else "columns")


@pytest.mark.parametrize("again", [None, "X", "Unnamed: 0"])
@pytest.mark.parametrize("turned", [False, True])
def test_leftover_row_numbers_name_nothing_and_measure_nothing(turned, again, write):
    frame = (COUNTS.T.rename_axis("gene") if turned else COUNTS).reset_index()
    frame.index = LEFT_OVER[: len(frame)]
    if again:
        frame = frame.reset_index(names=again)
    assert_is_counts(read(write(frame.to_csv()), features_in="rows" if turned else "columns"))


def test_unnamed_numbers_name_the_features_where_no_text_can(write):
    data = read(write(",kind,a,b\n7157,x,1,2\n4609,x,3,5\n1956,y,5,9\n"), features_in="rows")
    assert data.feature_names.tolist() == ["7157", "4609", "1956"]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", ["Total", "Total reads", "Summe"])
def test_a_closing_sum_is_a_total_under_any_name(name, turned, write):
    frame = COUNTS.assign(**{name: COUNTS.sum(axis=1)})
    assert_is_counts(either_way(frame, turned, write))
    frame.loc[name] = frame.sum()
    assert_is_counts(either_way(frame, turned, write))


@pytest.mark.parametrize("turned", [False, True])
def test_closing_statistics_go_together(turned, write):
    extra = {"Mean": COUNTS.mean(), "SD": COUNTS.std(), "CV%": COUNTS.std() / COUNTS.mean()}
    assert_is_counts(either_way(pd.concat([COUNTS, pd.DataFrame(extra).T]), turned, write))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", ["Total cholesterol", "MAX"])
def test_a_real_last_feature_stays(name, turned, write):
    data = either_way(COUNTS.rename(columns={"g8": name}), turned, write)
    assert data.feature_names[-1] == name


def test_a_last_column_named_mean_goes_only_if_it_is_the_mean(write):
    assert_is_counts(either_way(COUNTS.assign(mean=COUNTS.mean(axis=1)), False, write))
    assert either_way(COUNTS.rename(columns={"g8": "mean"}), False, write).X.shape == (12, 9)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("names", [["min", "max", "mean"], ["Mean", "SD"], ["N", "Total"]])
def test_features_named_like_statistics_stay(names, turned, write):
    frame = COUNTS.set_axis([*COUNTS.columns[: -len(names)], *names], axis=1)
    assert either_way(frame, turned, write).X.shape == (12, 9)


@pytest.mark.parametrize("turned", [False, True])
def test_a_sample_with_the_initials_sd_stays(turned, write):
    assert either_way(COUNTS.rename(index={"s11": "SD"}), turned, write).X.shape == (12, 9)


@pytest.mark.parametrize("turned", [False, True])
def test_the_gene_max_stays_before_a_total(turned, write):
    frame = COUNTS.rename(columns={"g8": "MAX"}).assign(Total=COUNTS.sum(axis=1))
    assert list(either_way(frame, turned, write).ignored) == ["Total"]


@pytest.mark.parametrize("turned", [False, True])
def test_rounded_statistics_and_totals_from_before_filtering_go(turned, write):
    extra = pd.DataFrame({"Min": COUNTS.min(), "Max": COUNTS.max(), "Mean": COUNTS.mean().round()})
    assert_is_counts(either_way(pd.concat([COUNTS, extra.T]), turned, write))
    assert_is_counts(either_way(COUNTS.assign(Total=2 * COUNTS.sum(axis=1)), turned, write))


@pytest.mark.parametrize("turned", [False, True])
def test_a_total_need_not_be_last(turned, write):
    frame = COUNTS.assign(Total=COUNTS.sum(axis=1))
    assert_is_counts(either_way(frame[["Total", *COUNTS]], turned, write))
    assert list(either_way(frame.assign(age=COUNTS["g0"] % 90), turned, write).ignored) == ["Total"]
    frame = pd.concat([COUNTS.sum().to_frame("Total").T, COUNTS])
    assert_is_counts(either_way(frame, turned, write))


def test_the_copy_of_a_dominant_feature_is_no_total(write):
    frame = COUNTS.assign(g0=COUNTS["g0"] * 10**7, g8=COUNTS["g0"] * 10**7)
    assert either_way(frame, False, write).X.shape == (12, 9)


@pytest.mark.parametrize("names", [["V1", "V2"], ["1", "2"], ["x", "y"], ["N", "P"], ["Runs", "a"]])
def test_a_first_feature_of_counts_is_no_counter(names, write):
    frame = COUNTS.set_axis([*names, *COUNTS.columns[2:]], axis=1)
    assert either_way(frame, False, write).X.shape == (12, 9)


def test_sodium_is_not_missing(write):
    frame = LABELLED.rename(columns={"g4": "Na"}).assign(state=["Na", "K"] * 6)
    data = read(write(frame.to_csv()), label="state")
    assert (data.feature_names[4], data.class_counts) == ("Na", {"K": 6, "Na": 6})


def test_a_column_of_bands_is_text(write):
    assert_is_counts(either_way(COUNTS.assign(age=["<40", ">=40"] * 6), False, write))


def test_a_class_may_bear_the_name_of_its_column(write):
    frame = COUNTS.assign(treatment=["placebo", "treatment"] * 6)
    assert_is_counts(read(write(frame.to_csv()), label="treatment"))


@pytest.mark.parametrize("unit", ["", "-", "n/a", "counts"])
def test_a_row_of_units_is_no_feature(unit, write):
    frame = pd.concat([pd.DataFrame(unit, ["Units"], COUNTS.index), COUNTS.T])
    assert_is_counts(read(write(frame.to_csv()), features_in="rows"))


def test_a_last_row_named_like_a_remark_stays(write):
    frame = LABELLED.iloc[:, :4].rename(index={"s11": "*s11"}).astype(object)
    frame.iloc[-1, -1] = None
    assert read(write(frame.to_csv()), label="state").X.shape == (12, 3)
    frame = COUNTS.assign(**{"trait: state": STATES})
    assert read(write(frame.T.to_csv()), label="trait: state").y.tolist() == STATES


@pytest.mark.parametrize("separator", ";\t")
def test_one_whole_number_turns_no_decimals_into_thousands(separator, write):
    frame = (COUNTS / 1000 + 1).map("{:.3f}".format)
    frame.iloc[3, 3], frame.iloc[5, 5] = "-999", "100"
    data = read(write(frame.to_csv(sep=separator)), features_in="columns")
    np.testing.assert_array_equal(data.X, frame.astype(float))
    frame.iloc[3, 3] = "250"
    with pytest.raises(ValueError, match="decimal mark or a thousands separator"):
        read(write(frame.to_csv(sep=separator)), features_in="columns")


@pytest.mark.parametrize("roles", [",class" + "," * 9, "meta,class"])
def test_the_three_header_lines_of_orange(roles, write):
    header, body = LABELLED.to_csv().split("\n", 1)
    path = write(f"{header}\nstring,d{',c' * 9}\n{roles}\n{body}")
    assert_is_counts(read(path, label="state"))


def test_an_axis_without_a_header_is_no_sample(write):
    spectra = pd.DataFrame(np.random.default_rng(0).exponential(size=(30, 3)))
    options = {"header": False, "features_in": "rows"}
    path = write(spectra.set_axis(4000.5 - 1.25 * np.arange(30)).to_csv(header=False))
    data = read(path, **options)
    assert (data.X.shape, data.feature_names[0]) == ((3, 30), "4000.5")
    path = write(spectra.sort_values(0).to_csv(header=False, index=False))
    assert read(path, **options).X.shape == (3, 30)


def test_a_closing_marker_of_geo_is_a_comment(write):
    path = write(COUNTS.T.to_csv(sep="\t") + "!dataset_table_end\n")
    assert_is_counts(read(path, features_in="rows"))


def test_arff_without_numbers_names_the_cure(write):
    path = write("@relation r\n@attribute a {y,n}\n@attribute class {p,q}\n@data\ny,p\n", "a.arff")
    with pytest.raises(ValueError, match=r"no numeric attributes.*NominalToBinary"):
        read(path)


def test_unassigned_reads_are_set_aside_in_every_layout(write):
    frame = COUNTS.assign(**{"__no_feature": 7, "__ambiguous": 3})
    body = frame.T.assign(about="na")[["about", *frame.index]].to_csv(sep="\t")
    gct = read(write(f"#1.2\n11|12\nName{body.removeprefix('sample')}", "a.gct"))
    for data in (gct, either_way(frame, False, write), either_way(frame, True, write)):
        assert_is_counts(data)
        assert "__no_feature" in data.ignored


@pytest.mark.parametrize(
    "ending",
    [
        "\nNotes:\nAll values are counts\n",
        "\nSource: Smith et al., 2024\n",
        "\nSmith et al., 2024\n",
        "Notes:,,,,,,,,,,\n",
        "* measured twice, 3, 4\n",
    ],
)
def test_footnotes_are_skipped(ending, write):
    assert_is_counts(read(write(LABELLED.to_csv() + ending), label="state"))


@pytest.mark.parametrize("ending", ["s12", "s12,ill", "s12,ill,4", "mouse 12,ill,4", "\ns12,ill,4"])
def test_a_last_line_that_was_cut_is_no_footnote(ending, write):
    with pytest.raises(ValueError, match="cut short"):
        read(write(LABELLED.to_csv() + ending), label="state")


def test_points_between_thousands(write):
    grouped = COUNTS.map(lambda value: f"{value:,}".replace(",", "."))
    assert_is_counts(read(write(grouped.to_csv(sep=";")), features_in="columns"))
    with pytest.raises(ValueError, match="decimal mark or a thousands separator"):
        read(write(grouped.to_csv(sep="\t")), features_in="columns")


def test_commas_in_every_value_of_a_comma_separated_file_are_ambiguous(write):
    with pytest.raises(ValueError, match="decimal mark or a thousands separator"):
        read(write((COUNTS + 1000).map("{:,}".format).to_csv()), features_in="columns")


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("separator", ";\t,")
def test_three_decimals_beside_a_feature_of_whole_numbers(separator, turned, write):
    frame = (COUNTS / 1000 + 1).map("{:.3f}".format).assign(height=["170", "182"] * 6)
    path = write((frame.T if turned else frame).to_csv(sep=separator))
    data = read(path, features_in="rows" if turned else "columns")
    np.testing.assert_array_equal(data.X, frame.astype(float))


@pytest.mark.parametrize("error", ["#REF!", "#NAME?", "#NV", "#WERT!", "#VALEUR!", "#DIV/0!"])
def test_spreadsheet_errors_are_missing_in_any_language(error, write):
    frame = LABELLED.astype(object)
    frame.iloc[3, [0, 4]] = error
    data = read(write(frame.to_csv()), label="state")
    assert (data.X.shape, data.n_missing, data.y[3]) == ((12, 9), 1, None)


@pytest.mark.parametrize("block_bytes", [100, 2**21])
@pytest.mark.parametrize("turned", [False, True])
def test_null_is_a_class_on_request(turned, block_bytes, write, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    frame = pd.concat([COUNTS] * 3, ignore_index=True).rename(index="s{}".format)
    frame = frame.assign(state=["WT", "het", "null"] * 12)
    path = write((frame.T if turned else frame).to_csv())
    assert "no label: 'null'; exact_labels=True" in read(path, label="state").summary()
    assert read(path, label="state", exact_labels=True).y.tolist() == frame["state"].tolist()


def test_gct_marks_a_missing_description_with_a_number(write):
    path = write("#1.3\n2|3|0|1\nid|a|b|c\nstate|x|x|-666\ng1|1|2|3\ng2|4|5|7\n", "a.gct")
    assert read(path, label="state").y.tolist() == ["x", "x", None]


def test_an_anndata_store_is_told_to_become_h5ad(tmp_path):
    zarr = pytest.importorskip("zarr")
    zarr.open_group(tmp_path / "a.zarr", mode="w").attrs["encoding-type"] = "anndata"
    with pytest.raises(ValueError, match=r"Save it as \.h5ad"):
        read(tmp_path / "a.zarr")
