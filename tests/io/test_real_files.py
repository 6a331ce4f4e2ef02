"""Real files, each against a reading that was made without widelda."""

import json

import pytest
from support import shared_path

from widelda.cli.main import main


@pytest.mark.parametrize("number", range(15))
def test_a_real_file_is_read_as_expected(number, capsys, monkeypatch):
    folder = shared_path("data/files")
    case = json.loads((folder / "expected.json").read_text())[number]
    monkeypatch.chdir(folder)
    with pytest.raises(SystemExit) as stop:
        main(["inspect", case["file"], *case["options"], "--json"])
    output = capsys.readouterr()
    assert stop.value.code == 0, output.err
    found = json.loads(output.out)
    for key in ("n_samples", "n_features", "classes", "n_missing", "first_sample", "first_feature"):
        if case[key] is not None or key == "classes":
            assert found[key] == case[key], key
    assert found["first_value"] == pytest.approx(case["first_value"], rel=1e-12)
    assert found["sum"] == pytest.approx(case["sum"], rel=1e-9, abs=1e-9)
