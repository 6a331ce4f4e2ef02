"""BIOM tables as the biom-format package writes them, alone and in QIIME 2's artifacts."""

import gzip
import json
import zipfile

import biom
import h5py
import numpy as np
import pytest

from widelda import read

COUNTS = np.array([[1.0, 0, 7, 10], [0, 5, 0, 11], [3, 6, 0, 0]])
LINEAGES = [["k__Bacteria", "g__Blautia"], ["k__Archaea"], ["k__Bacteria", "g__Dorea"]]
STATES = ["ill", "ill", "well", "well"]
TABLE = biom.Table(
    COUNTS,
    ["o1", "o2", "o3"],
    ["s1", "s2", "s3", "s4"],
    [{"taxonomy": lineage} for lineage in LINEAGES],
    [{"state/now": state} for state in STATES],
)


def assert_table(data, taxonomy="taxonomy"):
    np.testing.assert_array_equal(data.X @ np.eye(3), COUNTS.T)
    assert data.feature_names.tolist() == ["o1", "o2", "o3"]
    assert data.sample_names.tolist() == ["s1", "s2", "s3", "s4"]
    assert data.y.tolist() == STATES
    assert data.feature_annotations[taxonomy].tolist() == list(map("; ".join, LINEAGES))


@pytest.fixture
def hdf5(tmp_path):
    with h5py.File(tmp_path / "table.biom", "w") as file:
        TABLE.to_hdf5(file, "a test")
    return tmp_path / "table.biom"


@pytest.mark.parametrize("name", ["a.biom", "a.json"])
def test_version_1(name, tmp_path):
    (tmp_path / name).write_text(TABLE.to_json("a test"))
    assert_table(read(tmp_path / name, label="state/now"))


def test_version_1_dense_and_with_the_nameless_metadata_of_r(tmp_path):
    stored = json.loads(TABLE.to_json("a test")) | {"matrix_type": "dense", "data": COUNTS.tolist()}
    for entry in (*stored["rows"], *stored["columns"]):
        entry["metadata"] = list(entry["metadata"].values())
    (tmp_path / "a.biom").write_text(json.dumps(stored))
    assert_table(read(tmp_path / "a.biom", label="metadata1"), "metadata1")


@pytest.mark.parametrize("name", ["a.biom", "a.h5", "a.biom.gz"])
def test_version_2_1(name, hdf5):
    pack = gzip.compress if name.endswith("gz") else bytes
    hdf5.with_name(name).write_bytes(pack(hdf5.read_bytes()))
    assert_table(read(hdf5.with_name(name), label="state/now"))


def test_version_2_0_has_its_metadata_as_json(hdf5):
    with h5py.File(hdf5, "r+") as file:
        for axis in ("observation", "sample"):
            del file[f"{axis}/metadata"]
            file[f"{axis}/metadata"] = [json.dumps(TABLE.metadata(axis=axis))]
    assert_table(read(hdf5, label="state/now"))


def test_text_that_calls_itself_biom(tmp_path):
    (tmp_path / "a.biom").write_text(TABLE.to_tsv())
    np.testing.assert_array_equal(read(tmp_path / "a.biom").X, COUNTS.T)


def test_damage_is_refused(hdf5, tmp_path):
    with h5py.File(hdf5, "r+") as file:
        file["sample/matrix/indices"][0] = 99
    with pytest.raises(ValueError, match="indices must be < 3"):
        read(hdf5)
    (tmp_path / "a.biom").write_text(TABLE.to_json("a test")[:-20])
    with pytest.raises(ValueError, match="cut short"):
        read(tmp_path / "a.biom")


def artifact(path, kind, member, content):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("0a1b/provenance/artifacts/2c3d/metadata.yaml", "type: Earlier\n")
        archive.writestr("0a1b/metadata.yaml", f"uuid: 0a1b\ntype: {kind}\n")
        archive.writestr(f"0a1b/data/{member}", content)
    return path


def test_an_artifact_is_read_in_place(hdf5, tmp_path):
    content = hdf5.read_bytes()
    path = artifact(tmp_path / "a.qza", "FeatureTable[Frequency]", "feature-table.biom", content)
    assert_table(read(path, label="state/now"))
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.qza", "table.biom"]


def test_another_artifact_is_refused_by_its_type(tmp_path):
    path = artifact(tmp_path / "a.qza", "FeatureData[Taxonomy]", "taxonomy.tsv", "Feature ID\n")
    with pytest.raises(ValueError, match=r"'FeatureData\[Taxonomy\]', which holds no table"):
        read(path)
