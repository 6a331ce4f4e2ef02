"""`validate` and `predict` as functions, and the `validate` command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, precision_score, recall_score, roc_auc_score
from support import gaussian_classes

from widelda import PenalizedLDA, load, predict, save, validate
from widelda.cli.main import main

VALUES, CODES = gaussian_classes(200, 20, shift=0.5)
X, Y = pd.DataFrame(VALUES).add_prefix("g"), np.array(["ill", "well"])[CODES]
NEW, TRUTH = X[60:], Y[60:]


@pytest.fixture
def model():
    return PenalizedLDA(0.5).fit(X[:60], Y[:60])


def test_the_figures_are_scikit_learns(model):
    result = validate(model, NEW.iloc[:, ::-1], TRUTH, positive="ill")
    called, odds = model.predict(NEW), model.decision_function(NEW)
    assert result.error == pytest.approx(1 - model.score(NEW, TRUTH))
    assert_allclose(result.auc, roc_auc_score(TRUTH, odds))
    assert_allclose(result.confusion, confusion_matrix(TRUTH, called))
    assert_allclose(
        [result.sensitivity, result.specificity], recall_score(TRUTH, called, average=None)
    )
    assert_allclose(
        [result.positive_predictive_value, result.negative_predictive_value],
        precision_score(TRUTH, called, average=None),
    )
    slope = LogisticRegression(C=1e12, tol=1e-10).fit(odds[:, None], TRUTH).coef_.item()
    assert result.calibration_slope == pytest.approx(slope, abs=1e-4)
    assert expit(result.calibration_intercept - odds).mean() == pytest.approx(0.5, abs=1e-5)


def test_copies_of_a_subject_add_nothing(model):
    once, rows = validate(model, NEW, TRUTH), np.arange(140).repeat(3)
    thrice = validate(model, NEW.iloc[rows].assign(patient=[f"P{r}" for r in rows]), TRUTH[rows])
    assert_allclose(thrice.interval, once.interval)
    assert_allclose(thrice.auc_interval, once.auc_interval)
    assert_allclose(thrice.calibration_slope_interval, once.calibration_slope_interval, rtol=0.1)


def test_each_batch_has_the_figures_that_it_has_alone(model):
    sites = np.where(np.arange(140) < 50, "near", "far")
    shifted = NEW + 1.0 * (sites == "far")[:, None]
    result, alone = (
        validate(model, shifted, TRUTH, batches=sites),
        validate(model, NEW[:50], TRUTH[:50]),
    )
    near = result.by_batch.loc["near"]
    assert_allclose(near[["error_low", "error_high"]], alone.interval)
    assert_allclose(near[["auc_low", "auc_high"]], alone.auc_interval[1])
    assert near["share_unusual"] < 0.15 < 0.5 < result.by_batch.loc["far", "share_unusual"]
    assert "shifted from the training data" in result.summary()
    assert "No clear shift" in alone.summary()


def test_a_threshold_calls_the_positive_class(model):
    model.positive_, model.threshold_ = "ill", 0.1
    is_called = model.predict_proba(NEW)[:, 0] >= 0.1
    assert (predict(model, NEW)["predicted"] == "ill").tolist() == is_called.tolist()
    assert validate(model, NEW, TRUTH).sensitivity == pytest.approx(
        is_called[TRUTH == "ill"].mean()
    )


def test_classes_may_be_many_absent_or_perfectly_separated():
    values, codes = gaussian_classes(90, 10, 3, shift=8)
    model = PenalizedLDA(0.5).fit(values[:30], codes[:30])
    assert predict(model, values)["predicted"].tolist() == codes.tolist()
    result = validate(model, values[30:], codes[30:])
    assert result.sensitivity.tolist() == [1, 1, 1]
    assert np.isnan(result.calibration_slope)
    assert (result.auc_interval[:, 0] < 0.97).all()
    for kept in codes < 2, codes == 0:
        part = validate(model, values[kept], codes[kept], batches=np.arange(kept.sum()) % 2)
        assert np.isnan(part.auc[2])
        assert "By batch" in part.to_html()


def test_bad_input_names_its_cure(model):
    with pytest.raises(ValueError, match="needs y"):
        validate(model, NEW)
    with pytest.raises(ValueError, match="Spell them as in training"):
        validate(model, NEW, CODES[60:])
    with pytest.raises(ValueError, match="none of the classes"):
        validate(model, NEW, TRUTH, positive="sick")
    with pytest.raises(ValueError, match="fitted classifier"):
        predict(NEW, model)


def test_a_released_model_predicts_as_before():
    folder = Path(__file__).parents[1] / "storage" / "models" / "release-0.1.0"
    expected, model = np.load(folder / "expected.npz"), load(folder / "wide_missing.widelda")
    found = predict(model, expected["wide_missing.X"])
    assert_allclose(found.filter(like="p_"), expected["wide_missing.expected"], 0, 1e-9)
    assert found["typicality"].isna().all()


def test_the_command_writes_a_report_and_spares_other_files(model, tmp_path, monkeypatch, capsys):
    def run(*options):
        with pytest.raises(SystemExit) as stop:
            main(["validate", "model.widelda", "new.csv", "--batch", "site", *options])
        return stop.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    save(model, "model.widelda", label="state")
    NEW.assign(state=TRUTH, site=["<b>x", "<b>x", "y", "y"] * 35).to_csv("new.csv")
    assert "Specificity" in run()[1]
    found = json.loads(run("--json", "--positive", "ILL")[1])
    expected = validate(model, NEW, TRUTH, positive="ill")
    assert found["sensitivity"] == pytest.approx(expected.sensitivity)
    assert found["sensitivity_interval"][0] < found["sensitivity"]
    assert [row["batch"] for row in found["by_batch"]] == ["<b>x", "y"]
    page = Path("widelda-validation/report.html").read_text()
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page
    Path("widelda-validation/predictions.csv").write_text("mine")
    assert run()[0] == 2
    assert Path("widelda-validation/predictions.csv").read_text() == "mine"
