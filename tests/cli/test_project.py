import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from support import gaussian_classes

from widelda import ProjectionPursuit, WideLDA
from widelda.cli.main import main


@pytest.fixture
def run(tmp_path, capsys):
    def run(table, *options, status=0):
        table.to_csv(tmp_path / "data.csv", index_label="sample")
        with pytest.raises(SystemExit) as stop:
            main(["project", str(tmp_path / "data.csv"), "--out", str(tmp_path / "out"), *options])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        if status:
            assert not (tmp_path / "out").exists()
            return printed.err
        assert imread(tmp_path / "out/view.png").std() > 0
        files = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("coordinates", "loadings"))
        return printed.out, *files

    return run


def table_of(X, y=None, **columns):
    table = pd.DataFrame(X).add_prefix("gene").rename("s{}".format)
    return table if y is None else table.assign(kind=[f"class {k}" for k in y], **columns)


@pytest.mark.parametrize("index", ["pda", "lda", "lr", "holes", "central_mass"])
def test_files_hold_the_librarys_view(run, index):
    X, y = gaussian_classes(30, 40, 3, shift=3)
    text, samples, loadings = run(table_of(X, y), "--label", "kind", "--index", index, "--json")
    view = ProjectionPursuit(index).fit(X, y)
    assert json.loads(text)["index_value"] == pytest.approx(view.index_, rel=1e-4)
    assert loadings.feature[7] == "gene7"
    rebuilt = (X - loadings["mean"].values) / loadings.scale.values @ loadings.filter(like="axis")
    np.testing.assert_allclose(samples.filter(like="axis"), rebuilt, atol=1e-9)
    assert ("held_out_2" in samples) == (index in ("pda", "lda", "lr"))


def test_held_out_points_of_noise_are_mixed(run):
    X, y = gaussian_classes(40, 300, shift=0)
    result = json.loads(run(table_of(X, y), "--label", "kind", "--max-features", "30", "--json")[0])
    assert result["training_separation"] > 0.4
    assert result["held_out_separation"] < 0.15


def test_groups_missing_values_and_unlabelled_samples(run):
    X, y = gaussian_classes(41, 30, shift=3)
    X[np.arange(10), np.arange(10)] = np.nan
    table = table_of(X, y, subject=[f"p{i // 8}" for i in range(41)])
    table.loc["s40", "kind"] = None
    options = "--label", "kind", "--group", "subject", "--dimensions", "1", "--shrinkage", "0.3"
    text, samples, _ = run(table, *options)
    assert "held-out" in text
    assert np.isfinite(samples.axis_1).all()
    assert samples.held_out_1.isna().tolist() == [False] * 40 + [True]
    # The first subject's held-out points, by hand from the other four subjects.
    train = slice(8, 40)
    filled = WideLDA().fit(X[train], y[train]).preprocess(X)
    view = ProjectionPursuit(shrinkage=0.3, n_components=1).fit(filled[train], y[train])
    own, full = view.transform(filled)[:, 0], samples.axis_1.values[train]
    expected = own[:8] / own[train].std() * full.std() + full.mean()
    np.testing.assert_allclose(samples.held_out_1[:8], expected, atol=1e-8)


def test_holes_needs_no_labels(run):
    _, samples, _ = run(
        table_of(gaussian_classes(30, 4)[0]),
        "--index",
        "holes",
        "--dimensions",
        "3",
        "--features-in",
        "columns",
    )
    assert samples.columns.tolist() == ["sample", "axis_1", "axis_2", "axis_3"]


def test_names_stay_text_and_a_class_of_one_is_not_held_out(run):
    table = table_of(*gaussian_classes(15, 5)).rename(columns={"gene0": "=SUM(A1)"})
    table.loc["s0", "kind"] = "$a_{b$"
    text, samples, loadings = run(table, "--label", "kind")
    assert loadings.feature[0] == "'=SUM(A1)"
    assert samples["class"][0] == "$a_{b$"
    assert "1 labelled sample could not be held out" in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--index", "pca"], "Unknown --index"),
        (["--shrinkage", "much"], "from 0 to 1"),
        (["--index", "lr", "--shrinkage", "0.5"], "belongs to the PDA index"),
        (["--label", "kind", "--dimensions", "6"], "--dimensions=6 is impossible"),
        (["--label", "kind", "--max-features", "1"], "--max-features=1"),
        (["--drop", "kind", "--features-in", "columns"], "No sample has a label"),
    ],
)
def test_bad_options_are_refused(run, options, cause):
    assert cause in run(table_of(*gaussian_classes(12, 5)), *options, status=2)
