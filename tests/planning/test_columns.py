"""What `analyze` reads off a table's other columns, when it is given no option."""

import json

import designs
import numpy as np
import pandas as pd
import pytest
from support import gaussian_classes

from widelda import analyze, plan, read
from widelda.checks.other_causes import about_other_causes
from widelda.cli.main import main


def table(X, y, **columns):
    features = pd.DataFrame(X).add_prefix("gene")
    return pd.concat([pd.DataFrame({"kind": y, **columns}), features], axis=1).rename("s{}".format)


def study(frame, **options):
    return plan(frame, "kind", **options).study


def notes(frame):
    return " ".join(note.worded(True) for note in about_other_causes(plan(frame, "kind")))


@pytest.mark.parametrize("name", ["Batch", "plate_id", "Sequencing run", "lane"])
def test_a_column_named_as_a_batch_is_used(name):
    X, y, options = designs.batches(np.random.default_rng(0), 0)
    frame = table(X, y, **{name: options["batches"] + 1})
    assert study(frame).confounders.batch_names.tolist() == ["1", "2", "3"]
    assert study(frame, batches="none").confounders is None


def test_a_run_for_each_sample_is_no_batch():
    frame = table(*gaussian_classes(30, 40), Run=[f"SRR{i}" for i in range(30)])
    assert study(frame).confounders is None


def test_only_a_column_that_goes_with_label_and_data_is_named():
    X, y, options = designs.batches(np.random.default_rng(0), 0)
    site, sex = np.array(["north", "east", "west"])[options["batches"]], ["f", "m"] * 30
    said = notes(table(X, y, site=site, sex=sex))
    assert "pass batches='site'" in said
    assert "sex" not in said


def test_a_drift_along_the_rows_is_named():
    X, y = gaussian_classes(40, 50, shift=0)[0], np.arange(40) // 20
    assert "drift" not in notes(table(X, y))
    assert "drift" in notes(table(X + np.outer(np.arange(40) / 10, X[0]), y))


@pytest.mark.parametrize("name", ["patient", "jar"])
@pytest.mark.parametrize("is_paired", [False, True])
def test_repeated_identifiers_group_samples_that_have_few_features(name, is_paired):
    subject = np.arange(48) // 2
    y = np.arange(48) % 2 if is_paired else subject % 2
    frame = table(gaussian_classes(48, 3)[0], y, **{name: [f"id{i}" for i in subject]})
    assert study(frame).groups.max() + 1 == 24
    assert study(frame, groups="none").groups is None


def test_a_few_subtypes_are_no_subjects():
    X, y = gaussian_classes(48, 3)
    frame = table(X, y, stage=np.array(list("abcd"))[np.arange(48) % 4])
    assert study(frame).groups is None


def test_controls_are_set_aside_unless_they_are_asked_for(tmp_path):
    X, y = gaussian_classes(24, 10, 4)
    table(X, np.array(["ill", "well", "QC", "Blank"])[y]).to_csv(tmp_path / "table.csv")
    usual, named = (
        plan(read(tmp_path / "table.csv", label="kind", classes=classes))
        for classes in (None, "ill,well,QC")
    )
    assert usual.study.classes.tolist() == ["ill", "well"]
    assert named.study.classes.tolist() == ["QC", "ill", "well"]


def test_values_marked_as_undetected_are_filled_low(tmp_path):
    frame = table(*gaussian_classes(24, 10)).astype({"gene7": object})
    frame.loc["s3", "gene7"] = "<LOD"
    frame.to_csv(tmp_path / "table.csv")
    values = plan(read(tmp_path / "table.csv", label="kind")).prepared.X.dense()
    assert values[:, 7].argmin() == 3


def test_rounding_intensities_keeps_the_verdict():
    y = np.arange(20) % 2
    X = np.random.default_rng(0).lognormal(np.linspace(5, 9, 60), 0.3, (20, 60)) * 1.6 ** y[:, None]
    assert [analyze(each, y).evaluation.verdict for each in (X, X.round())] == ["predictive"] * 2


def test_the_command_adjusts_and_says_so_everywhere(tmp_path, capsys):
    X, y, options = designs.covariates(np.random.default_rng(0), 1)
    table(X[:, :40], np.array(["well", "ill"])[y], **options["covariates"]).to_csv(
        tmp_path / "a.csv"
    )
    words = ["analyze", str(tmp_path / "a.csv"), "--label", "kind", "--out", str(tmp_path / "out")]
    words += ["--covariate", "age", "--covariate", "sex", "--priors", "Ill=0.1,well=0.9", "--json"]
    with pytest.raises(SystemExit, match="0"):
        main(words)
    result = json.loads(capsys.readouterr().out)
    (adjustment,) = result["adjustments"]
    assert "Adjusted for 'age' and 'sex'" in adjustment
    assert adjustment in result["summary"]
    assert "Adjusted for" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert (result["n_features"], result["chance_error"]) == (40, pytest.approx(0.1))
