"""The finer rules of each format, as its own tools apply them."""

import base64
import struct

import numpy as np
import polars as pl
import pytest
import scipy.io
import zarr
from support import shared_path

from widelda import read

SERIES = """
    !Sample_geo_accession|"s1"|"s2"|"s3"|"s4"
    !Sample_characteristics_ch1|"Dose: high"|"Dose: high"|"dose: none"|"dose: none"
    !Sample_characteristics_ch1|"dose: 6h"|"dose: 6h"|"dose:"|""
    !series_matrix_table_begin
    "ID_REF"|"s1"|"s2"|"s3"|"s4"
    "p1"|1|2|<LOD|4
    "p2"|5|6|7|8
    !series_matrix_table_end
"""
ARFF = "@relation r\n@attribute a numeric\n@attribute g {u,v}\n@attribute snp {0,1,2}\n@data\n"


@pytest.mark.parametrize("label", ["dose", "dose:ch1"])
def test_geo_joins_a_repeated_tag_in_any_case(label, write):
    data = read(write(SERIES), label=label)
    assert data.y.tolist() == ["high;6h", "high;6h", "none", "none"]
    assert data.below_detection.tolist() == [True, False]


@pytest.mark.parametrize(
    ("names", "marks", "expected", "is_noted"),
    [
        ("1 0", "0 0 1 1", "1100", True),
        ("0 1", "1 1 0 0", "1100", False),
        ("2 1", "2 2 1 1", "2211", False),
    ],
)
def test_in_cls_0_is_the_first_class_named_even_if_names_are_numbers(
    names, marks, expected, is_noted, write
):
    data = read(write(SERIES), samples=write(f"4 2 1\n# {names}\n{marks}\n", "a.cls"))
    assert ("".join(data.y), "GSEA" in data.summary()) == (expected, is_noted)


def test_minus_666_is_missing_only_in_gct_1_3(write):
    body = "id|symbol|a|b\ng1|-666|1|-666\ng2|ZYX|3|4\n"
    new, old = (read(write(head + body)) for head in ("#1.3\n2|2|1|0\n", "#1.2\n2|2\n"))
    np.testing.assert_array_equal(new.X, [[1, 3], [np.nan, 4]])
    np.testing.assert_array_equal(old.X, [[1, 3], [-666, 4]])
    assert new.feature_annotations["symbol"].tolist() == [None, "ZYX"]


def test_golubs_descriptions_name_zyxin():
    data = read(shared_path("data/files/all_aml_train.gct"))
    descriptions = dict(
        zip(data.feature_names, data.feature_annotations["Description"], strict=True)
    )
    assert descriptions["X95735_at"] == "Zyxin"


def test_arff_weights_comments_and_escapes(write):
    text = r"""
        @relation r
        @attribute a numeric
        @attribute class {'x\ty','xty','5%'}
        @data
        1,'x\ty',{2} % a remark with a {brace} and an apostrophe's mark
        2,xty,{5}
        3,'5%' % another
    """
    data = read(write(text, "a.arff"), exact_labels=True)
    assert (data.X.ravel().tolist(), data.y.tolist()) == ([1, 2, 3], ["x\ty", "xty", "5%"])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,w,0", "'w' is not among the values .* of 'g'"),
        ("{2 3}", "'3' is not among the values .* of 'snp'"),
        ("Infinity,u,0", "'a' holds 'Infinity'"),
        ("{0 -1e999}", "'a' holds '-1e999'"),
    ],
)
def test_arff_refuses_undeclared_and_infinite_values(row, message, write):
    with pytest.raises(ValueError, match=f"Line 6: {message}"):
        read(write(f"{ARFF}{row}\n", "a.arff"))


def test_arffs_last_attribute_is_a_feature_once_another_is_the_label(write):
    path = write(f"{ARFF}1.5,u,0\n2,v,2\n3,u,2\n", "a.arff")
    assert read(path).label == "snp"
    assert read(path, label="g").feature_names.tolist() == ["a", "snp"]


def test_parquet_keeps_large_integers_and_counts_booleans(tmp_path):
    columns = {
        "ill": [True, True, False, False],
        "a": pl.Series([0.5, 1, 2, 4], dtype=pl.Float32),
        "n": [123456789, 5, 7, 1],
        "flag": [True, None, False, True],
    }
    pl.DataFrame(columns).write_parquet(tmp_path / "a.parquet")
    data = read(tmp_path / "a.parquet", label="ill")
    np.testing.assert_array_equal(data.X[:, 1:].T, [columns["n"], [1, np.nan, 0, 1]])
    assert data.class_counts == {"false": 2, "true": 2}


def test_matlab_with_one_feature(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"X": [[0.5], [1.5], [2.5], [4]], "y": [1, 1, 2, 2]})
    data = read(tmp_path / "a.mat")
    assert (data.X.tolist(), "".join(data.y)) == ([[0.5], [1.5], [2.5], [4]], "1122")


def test_zarr_gives_the_array_that_was_asked_for_or_an_error(tmp_path):
    group = zarr.open_group(tmp_path / "a.zarr")
    group["X"], group["layers/n"] = np.ones((2, 3)), np.full((2, 3), 2.0)
    assert read(tmp_path / "a.zarr").total == 6
    assert read(tmp_path / "a.zarr", worksheet="layers/n").total == 12
    with pytest.raises(ValueError, match="'X', 'layers/n' and no 'n'"):
        read(tmp_path / "a.zarr", worksheet="n")
    with pytest.raises(ValueError, match="Leave out worksheet="):
        read(tmp_path / "a.zarr" / "X", worksheet="n")


@pytest.mark.parametrize(
    ("version", "dtype", "marking"),
    [
        (3, "i2", {"_FillValue": -99}),
        (3, "f4", {"_FillValue": base64.b64encode(struct.pack("<d", -99)).decode()}),
        (2, "i2", {"_ARRAY_DIMENSIONS": ["sample", "feature"]}),
    ],
)
def test_zarr_is_unpacked_as_xarray_unpacks_it(version, dtype, marking, tmp_path):
    group = zarr.open_group(tmp_path / "a.zarr", zarr_format=version)
    packed = np.array([[0, 2], [-99, 6]], dtype)
    array = group.create_array("v", data=packed, fill_value=-99 if version == 2 else 0)
    array.attrs.update(scale_factor=0.5, add_offset=10, **marking)
    group["sample"] = np.arange(2)
    np.testing.assert_array_equal(read(tmp_path / "a.zarr").X, [[10, 11], [np.nan, 13]])
