"""`compare`, as a function and as a command."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from support import gaussian_classes, shared_path

from widelda import PenalizedLDA, WideLDA, compare, evaluate, read
from widelda.cli.main import main

LDA = PenalizedLDA(0.5)
PAIR = {"lda": LDA, "neighbours": KNeighborsClassifier()}


def test_each_row_is_what_evaluate_gives_with_groups_and_batches():
    X, y = gaussian_classes(60, 20, shift=0.8)
    design = {"groups": np.arange(60) % 30, "batches": (np.arange(60) % 30 + 6 * y) // 18}
    result = compare(X, y, PAIR, cv=5, **design)
    alone = [evaluate(model, X, y, cv=5, **design) for model in PAIR.values()]
    assert result.table["error"].tolist() == pytest.approx([each.error for each in alone])
    assert result.table["auc"].tolist() == pytest.approx([each.auc.mean() for each in alone])
    assert result.table["difference"].tolist() == pytest.approx(
        [0, alone[1].error - alone[0].error]
    )


def test_the_interval_is_the_paired_one_widened():
    X, y = gaussian_classes(600, 40, shift=0.6)
    result = compare(X, y, PAIR, cv=3)
    first, second = (each.predicted != y[each.rows] for each in result.held_out.values())
    gaps = second * 1.0 - first
    low, high = t.interval(0.95, 599, gaps.mean(), gaps.std() / np.sqrt(600))
    row = result.table.iloc[1]
    assert row["difference_high"] - row["difference_low"] == pytest.approx(
        1.3 * (high - low), rel=0.02
    )
    assert result.difference("lda", "neighbours").error.interval[0] == -row["difference_high"]


def test_twins_are_not_clearly_different_and_guessing_is():
    X, y = gaussian_classes(60, 20, shift=2)
    result = compare(X, y, [LDA, LDA, DummyClassifier()], cv=5)
    twin = result.table.iloc[1]
    assert twin["difference_low"] < twin["difference"] == 0 < twin["difference_high"]
    assert result.headline == (
        "'DummyClassifier' is clearly worse than PenalizedLDA; "
        "'PenalizedLDA.1' is not clearly different from it."
    )


def test_noise_is_seldom_called_better_than_guessing():
    noise = (gaussian_classes(60, 20, shift=0, seed=seed) for seed in range(10))
    headlines = [compare(X, y, PAIR, cv=3).headline for X, y in noise]
    assert headlines.count("No model is clearly better than guessing.") >= 9


def test_copies_of_a_subject_do_not_narrow_the_interval():
    X, y = gaussian_classes(40, 20)
    rows = np.arange(40).repeat(5)
    copies = X[rows] + 1e-3 * np.random.default_rng(0).standard_normal((200, 20))
    models = [LDA, DummyClassifier()]
    once, often = compare(X, y, models, cv=5), compare(copies, y[rows], models, groups=rows, cv=5)
    for stem in "difference", "auc_difference":
        widths = [(r.table[f"{stem}_high"] - r.table[stem]).iloc[1] for r in (once, often)]
        assert widths[1] > 0.7 * widths[0]


def test_depth_earns_no_model_anything():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.poisson(np.outer(rng.uniform(1, 2, 60) * (1 + 4 * y), rng.lognormal(0, 1.5, 200)))
    assert compare(X, y, PAIR, cv=5).table["error"].min() > 0.3
    assert compare(X, y, PAIR, cv=5, normalize="none").table["error"].max() < 0.1


@pytest.mark.parametrize(("own_signal", "verdict"), [(0, "unclear"), (1.2, "better")])
def test_features_add_only_what_the_covariates_lack(own_signal, verdict):
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    age, X = rng.normal(1.5 * y), rng.standard_normal((160, 60))
    X[:, :10] += age[:, None]
    X[:, 10:16] += own_signal * y[:, None]
    about = pd.DataFrame({"age": 50 + 10 * age, "sex": rng.choice(["f", "m", None], 160)})
    about.loc[3, "age"] = np.nan
    result = compare(X, y, [LDA], covariates=about, cv=5)
    assert result.table.index.tolist() == ["PenalizedLDA", "covariates alone", "both"]
    assert result.table["auc"].min() > 0.72
    assert result.added.verdict == verdict


def test_the_microbes_add_nothing_in_the_diabetes_study():
    path = shared_path("studies/diabetes.csv.gz")
    data = read(path, label="Diabetic", covariates=["Age", "BMI", "Gender"])
    result = compare(data, models={"microbes": WideLDA()}, cv=3)
    assert result.table["auc"].tolist()[1:] == pytest.approx([0.87, 0.87], abs=0.03)
    assert result.headline.startswith("The features add nothing clear")


def test_each_assay_is_tried_alone():
    (X, y), noise = gaussian_classes(60, 10, shift=2), gaussian_classes(60, 15, shift=0, seed=1)[0]
    result = compare({"panel": X, "noise": noise}, y, [KNeighborsClassifier()], cv=5)
    alone = evaluate(KNeighborsClassifier(), X, y, cv=result)
    assert result.table.loc["panel alone", "error"] == alone.error
    assert result.headline.startswith("'noise alone' is clearly worse")


def test_a_label_that_is_the_batch_is_called_confounded():
    X, y = gaussian_classes(40, 10)
    assert "cannot be separated from the batch" in compare(X, y, PAIR, batches=y, cv=3).headline


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([], "models is empty"),
        (LDA, "nothing to compare"),
        (["widelda", "svm"], "not 'svm'"),
        ([LDA, LinearRegression()], "compare needs a scikit-learn classifier"),
        ([LDA, PenalizedLDA], "compare needs a scikit-learn classifier"),
    ],
)
def test_bad_models_are_refused(models, message):
    with pytest.raises(ValueError, match=message):
        compare(*gaussian_classes(20, 5), models)


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["compare", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


def test_the_command_gives_the_functions_table_and_a_report(capsys, tmp_path):
    X, y = gaussian_classes(100, 12)
    path, out = tmp_path / "<b>.csv", tmp_path / "out"
    frame = pd.DataFrame(X).add_prefix("g").assign(kind=y, dose=X[:, 0] ** 2)
    frame.to_csv(path, index=False)
    models = "--model", "elastic-net", "--model", "pls-da"
    words = path, "--label", "kind", "--drop", "dose", *models, "--out", out
    code, printed, _ = run(capsys, *words, "--json")
    expected = compare(X, y, ["elastic net", "PLS-DA"]).table
    assert code == 0
    for table in pd.DataFrame(json.loads(printed)["table"]), pd.read_csv(out / "comparison.csv"):
        pd.testing.assert_frame_equal(table.set_index("model"), expected, atol=1e-5)
    page = (out / "comparison.html").read_text("utf-8")
    assert "&lt;b&gt;.csv" in page
    assert "<b>.csv" not in page
    assert page.count("<img") == 2
    assert run(capsys, *words)[0] == 0
    (out / "comparison.csv").write_text("my,own\n")
    assert "someone has edited" in run(capsys, *words)[2]
    code, _, message = run(capsys, path, "--label", "dose")
    assert code == 2
    assert "'dose' is continuous" in message
