import json

import numpy as np
import pandas as pd
import pytest
from support import gaussian_classes

from widelda import WideLDA, analyze, forecast
from widelda.cli.main import main


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["forecast", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def write(folder, X, y, **columns):
    table = pd.DataFrame(X).add_prefix("gene").assign(kind=y, **columns)
    table.rename(index="s{}".format).to_csv(folder / "table.csv", index_label="sample")
    return folder / "table.csv"


@pytest.fixture
def data():
    X, y = gaussian_classes(50, 120, informative=40)
    return X, np.array(["healthy", "ill"], dtype=object)[y]


def test_json_is_the_librarys_forecast(capsys, tmp_path, data):
    status, out, _ = run(
        capsys, write(tmp_path, *data), "--label", "kind", "--target-error", 0.2, "--json"
    )
    found, expected = json.loads(out), forecast(*data)
    assert status == 0
    for name in ("dimensions", "error", "low", "high", "best_dimension"):
        np.testing.assert_allclose(found[name], getattr(expected, name), atol=1e-9)
    assert found["minimum_dimension"] == expected.minimum_dimension(0.2) < found["best_dimension"]


def test_an_unreachable_target_gets_a_plain_answer(capsys, tmp_path, data):
    status, out, _ = run(capsys, write(tmp_path, *data), "--label", "kind", "--target-error", 1e-4)
    assert status == 0
    assert "No size reaches 0.01%" in out
    assert "Extrapolation, not a measurement" in out


def test_missing_values_are_filled_and_unlabelled_samples_left_out(capsys, tmp_path, data):
    X, y = data
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    y[:6] = None
    path = write(tmp_path, X, y)
    _, out, remarks = run(capsys, path, "--label", "kind", "--dimensions", "5,200", "--json")
    filled = WideLDA().fit(X[6:], y[6:]).preprocess(X)
    np.testing.assert_allclose(
        json.loads(out)["error"], forecast(filled[6:], y[6:], [5, 200]).error
    )
    assert json.loads(out)["minimum_dimension"] is None
    assert "random gap filled" in remarks


def test_groups_are_held_out_whole(capsys, tmp_path, data):
    path = write(tmp_path, *data, subject=[f"p{row % 10}" for row in range(50)])
    assert "left-out groups" in run(capsys, path, "--label", "kind", "--group", "subject")[1]


@pytest.mark.parametrize("options", [("--target-error", 5), ("--dimensions", "5,x")])
def test_bad_options_stop_with_a_message(capsys, tmp_path, data, options):
    status, out, message = run(capsys, write(tmp_path, *data), "--label", "kind", *options)
    assert (status, out) == (2, "")
    assert "such as" in message


@pytest.mark.parametrize("command", ["forecast", "project"])
@pytest.mark.parametrize("depth", [1, 4])
def test_depth_alone_is_no_finding(capsys, tmp_path, monkeypatch, command, depth):
    monkeypatch.chdir(tmp_path)
    rng, y = np.random.default_rng(1), np.arange(60) % 2
    counts = rng.poisson(np.outer(depth**y, rng.lognormal(2, 1, 100)))
    with pytest.raises(SystemExit, match="0"):
        main([command, str(write(tmp_path, counts, y)), "--label", "kind", "--json"])
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert (
        result["best_error"] > 0.35
        if command == "forecast"
        else result["held_out_separation"] < 0.15
    )
    assert "normalised" in printed.err


def test_the_command_and_the_analysis_forecast_on_the_same_values(capsys, tmp_path, data):
    X, y = np.exp(2 * data[0]), data[1]
    _, out, remarks = run(capsys, write(tmp_path, X, y), "--label", "kind", "--json")
    assert "asinh" in remarks
    np.testing.assert_allclose(json.loads(out)["error"], analyze(X, y).forecast.error, atol=1e-6)


def test_the_quadratic_rule_sees_a_difference_in_spread(capsys, tmp_path):
    X, y = gaussian_classes(80, 10, shift=0)
    X[y == 1] *= 3
    arguments = write(tmp_path, X, y), "--label", "kind", "--target-error", 1e-3, "--rule"
    linear, quadratic = (
        json.loads(run(capsys, *arguments, rule, "--json")[1]) for rule in ("lda", "qda")
    )
    assert quadratic["best_error"] < 0.15 < 0.3 < linear["best_error"]
    assert (quadratic["rule"], quadratic["learning_curve"]) == ("qda", None)
    status, out, _ = run(capsys, *arguments, "qda")
    assert status == 0
    assert "QDA after a random projection" in out
    status, _, error = run(capsys, *arguments, "svm")
    assert status
    assert "--rule qda" in error
