import json
import pickle
import shlex
from html import unescape

import numpy as np
import pandas as pd
import pytest
from support import gaussian_classes

from widelda.api.analysis import Analysis
from widelda.cli.cluster import read_for_workers
from widelda.cli.options import DataSource
from widelda.storage.own_files import ANALYSIS_FILES, CHECKSUMS, write_results


@pytest.fixture
def without_report(monkeypatch):
    monkeypatch.setattr(Analysis, "to_html", lambda *_, **__: "")
    monkeypatch.setattr(Analysis, "_pictures", {})


@pytest.fixture
def table(tmp_path):
    X, y = gaussian_classes(102, 30, shift=3)
    frame = pd.DataFrame(X, columns=["=SUM(A1)", "[bold]x", *(f"g{j}" for j in range(28))])
    frame.insert(0, "state", np.array(["ill", "well"])[y])
    frame.insert(0, "run", np.array(["May", "June"])[np.arange(102) // 51])
    frame.insert(0, "id", [f"S{i}" for i in range(102)])
    frame.loc[0, "state"] = None
    frame.to_csv(tmp_path / "my table.csv", index=False)
    return frame


def test_analyze_prints_one_screen_and_its_model_predicts(run, table, tmp_path):
    words = ["analyze", "my table.csv", "--label", "state", "--batch", "run", "--max-features", "4"]
    lines = run(*words, "--seed", 3).out.splitlines()
    assert lines[0] == "The classes can be told apart."
    assert sum(1 + len(line) // 80 for line in lines) <= 24
    assert any("Leave-one-batch-out" in line for line in lines)
    assert any(line.startswith("Preprocessing: ") for line in lines)
    assert "widelda-results/report.html" in lines[-1].replace("\\", "/")
    out = tmp_path / "widelda-results"
    assert sorted(path.name for path in out.iterdir()) == sorted(
        {CHECKSUMS, *(name.partition("/")[0] for name in ANALYSIS_FILES)}
    )
    page = unescape((out / "report.html").read_text(encoding="utf-8"))
    assert shlex.join(["widelda", *words, "--seed", "3"]) in page
    features = pd.read_csv(out / "features.csv")
    assert "'=SUM(A1)" in features["feature"].tolist()
    assert features["in_model"].sum() <= 4
    assert pd.read_csv(out / "samples.csv")["predicted"][0] == "ill"

    table.iloc[:, ::-1].to_csv("reordered.csv", index=False)
    found = json.loads(run("predict", out / "model.widelda", "reordered.csv", "--json").out)
    assert (found["n_labelled"], found["error"]) == (101, 0)


@pytest.mark.usefixtures("without_report")
def test_the_demo_prints_one_json_object_and_spares_real_results(run, tmp_path):
    found = json.loads(run("demo", "iris", "--json").out)
    assert [path.name for path in tmp_path.iterdir()] == ["widelda-demo"]
    assert (found["n_samples"], found["n_features"]) == (150, 4)
    assert found["classes"] == {"setosa": 50, "versicolor": 50, "virginica": 50}
    assert found["interval"][0] <= found["error"] < 0.06 < found["interval"][1]
    assert found["chance_error"] == pytest.approx(2 / 3)
    assert (found["verdict"], found["p_value"] < 0.01) == ("predictive", True)
    assert found["top_features"][0].startswith("petal")
    assert np.shape(found["auc_interval"]) == (3, 2)
    assert found["methods"].startswith("We analysed 150 samples")


@pytest.mark.usefixtures("without_report", "table")
def test_the_json_holds_what_a_paper_quotes(run):
    options = "--label state --positive ill --specificity 0.9 --max-features auto --json"
    found = json.loads(run("analyze", "my table.csv", *options.split()).out)
    assert found["auc_interval"][0] < found["auc"] <= found["auc_interval"][1]
    assert (found["positive"], found["sensitivity"], found["specificity"]) == ("ill", 1, 1)
    assert 0 < found["threshold"] < 1
    (chosen,) = [row["n_features"] for row in found["size_curve"] if row["chosen"]]
    weights = pd.read_csv("widelda-results/coefficients.csv")
    assert len(weights) - 1 == found["rule"]["n_features"] <= chosen <= 5


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("demo roses", "needle, iris or digits"),
        ("analyze 'my table.csv' --features-in columns", "--label"),
        ("analyze 'my table.csv' --label state --normalize yes", "auto, none or total"),
        ("analyze 'my table.csv' --label state --max-features 0", "auto or a whole number"),
        ("analyze 'my table.csv' --label state --model deep", "--model takes auto"),
        ("analyze 'my table.csv' --label run --sensitivity 0.9", "--positive: one of 'June'"),
        ("analyze 'my table.csv' --label state --jobs 0", "--jobs"),
        ("analyze 'my table.csv' --label state --out 'my table.csv'", "Choose another --out"),
    ],
)
def test_bad_input_stops_with_a_cure_and_writes_nothing(run, words, message, tmp_path):
    assert message in run(*shlex.split(words), status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["my table.csv"]


def test_ctrl_c_leaves_earlier_results_whole(run, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    write_results(tmp_path, {"report.html": b"earlier"}, ANALYSIS_FILES)
    earlier = contents()
    monkeypatch.setattr(Analysis, "to_html", lambda *_, **__: "later")
    monkeypatch.setattr("widelda.storage.writing._prepare", interrupt)
    run("demo", "iris", "--out", tmp_path, status=130)
    assert contents() == earlier


@pytest.mark.parametrize("turned", [False, True])
def test_workers_read_the_chosen_rows_of_a_npy_file_themselves(tmp_path, turned):
    X, y = gaussian_classes(30, 4000, 3)
    np.save(tmp_path / "X.npy", X.T.copy() if turned else X)
    np.save(tmp_path / "y.npy", y)
    source = DataSource(tmp_path / "X.npy", samples=tmp_path / "y.npy", classes="0,2", drop=["77"])
    lazy = read_for_workers(source.options()).dataset.X
    assert len(pickle.dumps(dict(lazy.dask))) < X.nbytes / 10
    np.testing.assert_array_equal(lazy.compute(), np.delete(X[y != 1], 76, axis=1))


@pytest.mark.usefixtures("without_report", "table")
def test_a_cluster_gives_the_local_result(run):
    from distributed import LocalCluster

    X, y = gaussian_classes(402, 6, shift=1.5)
    np.save("X.npy", X)
    np.save("y.npy", y)
    words = ["analyze", "X.npy", "--samples", "y.npy", "--json"]
    local = json.loads(run(*words).out)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as cluster:
        address = ["--scheduler", cluster.scheduler_address]
        remote = json.loads(run(*words, *address).out)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 10
        text = run("analyze", "my table.csv", "--label", "state", *address, status=2)
    assert remote["error"] == pytest.approx(local["error"])
    assert remote["top_features"] == local["top_features"]
    assert "Zarr or .npy" in text.err


def test_for_a_cluster_leaving_out_a_part_copies_nothing(tmp_path, monkeypatch):
    from widelda.cli.cluster import read_for_workers
    from widelda.cli.options import DataSource
    from widelda.io import subsets

    X, y = gaussian_classes(30, 8, 3)
    np.save(tmp_path / "X.npy", X.T)
    np.save(tmp_path / "y.npy", y)
    monkeypatch.setattr(subsets, "_LOADED_AT_ONCE", 0)
    monkeypatch.setattr(subsets, "tempfile", None)
    source = DataSource(tmp_path / "X.npy", samples=tmp_path / "y.npy", classes="0,2", drop=["4"])
    found = read_for_workers(source.options()).dataset.X.compute(scheduler="synchronous")
    np.testing.assert_array_equal(found, np.delete(X[y != 1], 3, axis=1))


@pytest.mark.usefixtures("without_report")
@pytest.mark.parametrize("source", ["X.npy --samples y.npy", "bare.tsv --no-header --label 1"])
def test_a_model_without_names_matches_by_position(run, source):
    X, y = gaussian_classes(40, 12, shift=0)
    X[:, 4] += 10 * y
    np.save("X.npy", X)
    np.save("y.npy", y)
    np.savetxt("bare.tsv", np.column_stack([y, X]), delimiter="\t")
    pd.DataFrame(X).to_csv("pandas.csv")
    run("analyze", *source.split(), "--max-features", 1, "--out", "out")

    def predicted(*words):
        return json.loads(run("predict", "out/model.widelda", *words, "--json").out)["predicted"]

    expected = y.astype(str).tolist()
    assert predicted("pandas.csv") == predicted("bare.tsv", "--no-header", "--label", 1) == expected
    if "npy" in source:
        error = run("predict", "out/model.widelda", "bare.tsv", "--no-header", status=2).err
        assert "numbers must be equal" in error
    else:
        assert predicted("bare.tsv", "--no-header") == expected


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("analyze", ["report.html", "features.csv", "samples.csv"]),
        ("project", ["coordinates.csv", "loadings.csv", "view.png"]),
    ],
)
def test_only_earlier_results_are_replaced(run, command, names, tmp_path):
    words = [command, "my table.csv", "--label", "state", "--out", "out"]
    run(*words)
    run(*words)
    for name in names:
        (tmp_path / "out" / name).write_text("<mine>")
    error = run(*words, status=2).err
    assert f"would replace {', '.join(names)} in out" in error
    assert "Analysing" not in error
    assert {(tmp_path / "out" / name).read_text() for name in names} == {"<mine>"}
