import json
import subprocess
import sys

import pytest

from widelda import __version__
from widelda.cli.main import main


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code, *capsys.readouterr()


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "my table.csv"
    rows = ["id,state,=SUM(A1),[/b]:smile:", "a,$a_{b$,,2", "b,$a_{b$,3,4", "c,\x1b[31m,5,6"]
    path.write_text("\n".join([*rows, "d,\x1b[31m,7,8", "e,,9,1"]))
    return path


@pytest.mark.parametrize("command", [[], ["predict"]])
def test_help_has_examples_and_imports_no_numerical_stack(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "widelda", *command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "Examples:" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pandas", "polars", "sklearn", "matplotlib"}


def test_version(capsys):
    assert run(capsys, "--version")[:2] == (0, f"widelda {__version__}\n")


def test_json_is_one_strict_object(capsys, table):
    _, output, _ = run(capsys, "inspect", table, "--label", "state", "--json")
    result = json.loads(output, parse_constant=pytest.fail)
    assert result["classes"] == {"$a_{b$": 2, "\x1b[31m": 2}
    assert (result["first_value"], result["n_missing"], result["sum"]) == (None, 1, 45)


def test_users_text_is_neither_markup_nor_an_escape(capsys, table):
    _, output, _ = run(capsys, "inspect", table, "--label", "state")
    assert "\x1b" not in output
    for text in ("=SUM(A1)", "[/b]:smile:", "$a_{b$", "\\x1b[31m", "1 sample unlabelled"):
        assert text in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--features-in"),
        (["--label", "[/nothing]"], "[/nothing]"),
        (["--features-in", "sideways"], "rows or columns"),
        (["--format", "sas"], "--format must be one of"),
        (["--samples", "absent.csv"], "absent.csv: No such file"),
    ],
)
def test_bad_input_gets_status_2_and_one_paragraph(options, message, capsys, table):
    status, output, remarks = run(capsys, "inspect", table, *options)
    assert (status, output) == (2, "")
    assert remarks.splitlines()[-1].startswith("Error: ")
    assert message in remarks.splitlines()[-1]


@pytest.mark.parametrize(("error", "status"), [(MemoryError, 2), (KeyboardInterrupt, 130)])
def test_running_out_of_memory_and_ctrl_c_stop_cleanly(error, status, capsys, table, monkeypatch):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr("widelda.io.reading.read", fail)
    assert run(capsys, "inspect", table)[:2] == (status, "")
