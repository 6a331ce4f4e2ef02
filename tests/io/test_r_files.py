"""R's own files, as R wrote them: r_files/make.R holds their contents."""

import gzip
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from widelda import read

FILES = Path(__file__).with_name("r_files")
X = np.array([[1.5, 0, 3], [0, 5, 6], [7, 0, 0], [10, 11, 0]])
Y = ["ill", "ill", "well", "well"]
GENES, SAMPLES = ["TP53", "MYC", "EGFR"], ["s1", "s2", "s3", "s4"]


def assert_study(data, features=GENES, samples=SAMPLES, y=Y):
    np.testing.assert_array_equal(data.X.toarray() if sparse.issparse(data.X) else data.X, X)
    assert data.feature_names.tolist() == features
    assert (data.sample_names.tolist(), data.y.tolist()) == (samples, y)


@pytest.mark.parametrize("name", ["frame", "frame_version2", "frame_ascii"])
def test_a_frame_in_each_serialization(name):
    assert_study(read(FILES / f"{name}.rds", label="state"))


def test_a_matrix_in_a_frame_gives_a_feature_a_column():
    data = read(FILES / "frame_with_matrix.rds", label="state")
    assert_study(data, [f"NIR.{gene}" for gene in GENES])


def test_each_type_of_column_keeps_its_meaning_and_its_gaps():
    data = read(FILES / "frame_types.rds", label="state", keep="falling")
    assert dict(zip(data.feature_names, np.nan_to_num(data.X.T, nan=-1).tolist(), strict=True)) == {
        "level": [0.5, -1, 1.5, 2.5],
        "count": [3, 9, -1, 2],
        "falling": [8, 7, 6, 5],
        "flag": [1, -1, 0, 1],
        "sorted": [1, 3, 9.5, 20],
    }
    assert data.y.tolist() == ["blessé", "blessé", "sain", None]
    assert data.sample_names.tolist() == ["101", "102", "103", "104"]
    assert data.annotations["day"][-1] == "2020-02-02"


@pytest.mark.parametrize("name", ["matrix", "matrix_sparse", "frame_genes_in_rows"])
def test_a_sheet_from_r_is_joined_by_name(name):
    data = read(FILES / f"{name}.rds", samples=FILES / "design.rds", label="state", group="donor")
    assert_study(data)
    assert data.groups.tolist() == ["a", "b", "a", "b"]
    assert sparse.issparse(data.X) == (name == "matrix_sparse")


def test_a_matrix_alone_is_not_turned_by_guesswork():
    with pytest.raises(ValueError, match="features_in='rows'"):
        read(FILES / "matrix.rds")
    assert read(FILES / "matrix.rds", features_in="rows").sample_names.tolist() == SAMPLES


def test_a_label_inside_a_matrix_is_no_feature():
    assert_study(read(FILES / "matrix_with_label.rds", label="state"), y=["1", "1", "2", "2"])


def test_a_transposed_frame_is_text_and_still_read():
    assert_study(read(FILES / "matrix_of_text.rds", label="state"))


def test_a_list_of_x_and_y_needs_no_options():
    assert_study(read(FILES / "list.rds"), ["1", "2", "3"], ["1", "2", "3", "4"])


def test_a_session_is_joined_by_name_and_its_code_is_skipped():
    data = read(FILES / "session.RData", label="state")
    assert_study(data)
    assert data.feature_annotations["symbol"].tolist() == ["p53", "myc", None]


def test_names_that_disagree_are_not_joined_by_position():
    with pytest.raises(ValueError, match=r"'other1'.* do not match .*'s1'"):
        read(FILES / "mismatched.rds", label="state")


def test_two_matrices_need_a_choice():
    path = FILES / "two_matrices.rds"
    with pytest.raises(ValueError, match=r"'train', 'test' .* worksheet="):
        read(path, label="state")
    assert_study(read(path, label="state", worksheet="train"))
    with pytest.raises(ValueError, match="no table or assay 'other', only 'train', 'test'"):
        read(path, worksheet="other")


@pytest.mark.parametrize(
    "name", ["experiment.rds", "experiment_old.rds", "ranged.rda", "expression_set.rds"]
)
def test_an_experiment_describes_both_sides(name):
    data = read(FILES / name, label="state", group="donor")
    assert_study(data)
    assert data.groups.tolist() == ["a", "b", "a", "b"]
    assert data.feature_annotations["symbol"].tolist() == ["p53", "myc", None]


def test_the_first_assay_is_read_and_the_others_offered():
    assert "worksheet= can choose 'doubled'" in read(FILES / "experiment.rds").summary()
    np.testing.assert_array_equal(read(FILES / "experiment.rds", worksheet="doubled").X, 2 * X)


def test_it_is_recognised_under_any_name(tmp_path):
    (tmp_path / "download").write_bytes((FILES / "ranged.rda").read_bytes())
    assert_study(read(tmp_path / "download", label="state"))


def test_what_holds_no_table_is_refused_with_the_cause(tmp_path):
    with pytest.raises(ValueError, match="no data frame or matrix"):
        read(FILES / "function.rds")
    content, path = gzip.decompress((FILES / "frame.rds").read_bytes()), tmp_path / "a.rds"
    path.write_bytes(content[:-30])
    with pytest.raises(ValueError, match=r"a\.rds: It is cut short"):
        read(path)
    path.write_text("gene,s1\n")
    with pytest.raises(ValueError, match="not a file from R"):
        read(path)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(ModuleNotFoundError, match=r"widelda\[r\]"):
        read(FILES / "frame.rds")
