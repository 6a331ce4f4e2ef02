"""Compression, encodings and separators."""

import bz2
import gzip

import pytest

from widelda import read
from widelda.cli.main import main

TABLE = "gene,a,b\n{},1,2\nMYC,3,4\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: bz2.compress(data, 1)])
def test_compression_is_told_by_the_contents_and_not_the_name(pack, tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(pack(TABLE.format("TP53").encode()))
    assert read(tmp_path / "t.csv.gz", features_in="rows").X.tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("offset", [0, 8176, 8177, 8178, 20_000])
def test_usual_encodings_need_no_option(encoding, offset, tmp_path):
    text = TABLE.format("x" * offset + "Müller–é")
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read(tmp_path / "t.csv", features_in="rows").feature_names[0].endswith("Müller–é")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["é", "µ-opioid", "Tumör", "°C ± 2", "ÀÉÎ àéîõü ß" * 9])
@pytest.mark.parametrize("n_before", [0, 1, 3000])
def test_the_first_accent_may_come_anywhere(encoding, name, n_before, tmp_path):
    before = "".join(f"gene{j},-1.25,0.5\n" for j in range(n_before))
    (tmp_path / "t.csv").write_bytes(TABLE.format(before + name).encode(encoding))
    assert read(tmp_path / "t.csv", features_in="rows").feature_names[-2] == name


def test_other_encodings_and_separators_can_be_named(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(TABLE.format("乳酸").replace(",", ":").encode("shift_jis"))
    data = read(path, features_in="rows", encoding="shift_jis", separator=":")
    assert data.feature_names.tolist() == ["乳酸", "MYC"]
    with pytest.raises(ValueError, match="not valid utf-8"):
        read(path, encoding="utf-8")
    with pytest.raises(ValueError, match="no known encoding"):
        read(path, encoding="klingon")


@pytest.mark.parametrize("separator", ",\t")
def test_the_ranks_of_a_taxonomy_are_no_columns(separator, write):
    rows = [["otu", "a", "b", "taxonomy"], *([f"o{j}", "1", "2", "k;p;c;o;f;g"] for j in range(30))]
    assert read(write("\n".join(map(separator.join, rows))), features_in="rows").X.shape == (2, 30)


def test_the_command_names_flags_where_python_names_arguments(write, capsys):
    path = write(TABLE.format("TP53"))
    with pytest.raises(ValueError, match="features_in='rows'"):
        read(path)
    with pytest.raises(SystemExit):
        main(["inspect", str(path)])
    assert "--features-in rows" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize("corner", ["MZ", "BMI", "ID3", "GIF89a", "\x1b[1mgene\x1b[0m"])
def test_text_that_opens_like_a_binary_file(corner, write):
    path = write(TABLE.format("TP53").replace("gene", corner))
    assert read(path, features_in="rows").X.tolist() == [[1, 3], [2, 4]]
