"""plan.toml repeats a run, takes edits, and names what is wrong with it."""

import json
import re
import shlex
import shutil
import tomllib
from html import unescape
from pathlib import Path

import designs
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import widelda
from widelda import analyze, plan, read
from widelda.planning.topics import TOPICS

PLAN = Path("study/results/plan.toml")
KEPT = Path(__file__).with_name("plans")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Counts of unequal depth with genes in rows, and a sheet."""
    monkeypatch.chdir(tmp_path)
    X, y, _ = designs.counts(np.random.default_rng(0), 1, p=60)
    names, numbers = [f"s{i}" for i in range(50)], np.arange(50)
    Path("study").mkdir()
    pd.DataFrame(X.T, columns=names).rename("g{}".format).to_csv("study/my counts.csv")
    sheet = {
        "state": np.array(["healthy", "cancer"])[y],
        "sex": np.array(["f", "m"])[numbers // 25],
    }
    sheet |= {"plate": numbers // 2 % 2, "lane": numbers // 4 % 2, "age": 30 + numbers * 7 % 23}
    pd.DataFrame(sheet, names).to_csv("study/sheet.csv", index_label="sample")


def data(**options):
    return read("study/my counts.csv", samples="study/sheet.csv", label="state", **options)


def saved(**options):
    made = plan(data(), folds=3, repeats=1, **options)
    made.save(PLAN)
    return made


def edit(old, new):
    text = PLAN.read_text("utf-8")
    assert old in text
    PLAN.write_text(text.replace(old, new, 1), "utf-8")


def without_paths(made):
    return {
        topic: each for topic, each in made.decisions.items() if topic not in ("data", "samples")
    }


def results_in(folder):
    names = "features.csv", "samples.csv", "model.widelda", "coefficients.csv"
    return [Path(folder, name).read_bytes() for name in names]


def test_the_plan_and_the_reports_command_both_repeat_the_run_exactly(run):
    words = ["study/my counts.csv", "--samples", "study/sheet.csv", "--label", "state"]
    words += ["--group", "none", "--batch", "none", "--drop", "g7", "--drop", "g8", "--seed", "4"]
    words += ["--values", "counts", "--priors", "Cancer=1,healthy=3", "--max-features", "12"]
    run("analyze", *words, "--out", PLAN.parent)
    page = (PLAN.parent / "report.html").read_text("utf-8")
    command = unescape(re.search(r"<pre>widelda (analyze.*?)</pre>", page)[1])
    run(*shlex.split(command), "--out", "by command")
    run("analyze", PLAN, "--out", "by plan")
    assert results_in(PLAN.parent) == results_in("by command") == results_in("by plan")


def test_a_plan_read_back_has_the_same_decisions_with_the_same_sources():
    made = saved(covariates="age", sensitivity=0.9, priors="equal", random_state=3)
    assert made["batches"].value == ["plate", "lane"]
    again = plan(PLAN)
    assert without_paths(again) == without_paths(made)
    assert again.notices == []
    np.testing.assert_array_equal(again.thinned.dense(), made.thinned.dense())
    assert again.to_toml(PLAN.parent) == PLAN.read_text("utf-8")


def test_a_plan_without_its_record_states_everything():
    made = saved()
    PLAN.write_text(PLAN.read_text("utf-8").partition("\nrecord.")[0], "utf-8")
    again = plan(PLAN)
    assert (
        again.table["value"]
        .drop(["data", "samples"])
        .equals(made.table["value"].drop(["data", "samples"]))
    )
    assert again["values"].source == again["batches"].source == "stated"
    np.testing.assert_array_equal(
        again.study.confounders.columns(), made.study.confounders.columns()
    )


def test_the_reports_call_reads_the_files_again():
    first = analyze(data(drop="g3", batch="none"), covariates=["age"], folds=3, repeats=1)
    call = unescape(re.search(r"<pre>(widelda\.analyze.*?)</pre>", first.to_html())[1])
    assert eval(call, {"widelda": widelda}).summary() == first.summary()


@pytest.mark.parametrize("moved", ["study", "study/results"])
def test_a_moved_folder_still_finds_its_data(moved):
    made = saved()
    Path("far/away").mkdir(parents=True)
    shutil.move(moved, "far/away/there")
    assert without_paths(plan(next(Path("far").rglob("plan.toml")))) == without_paths(made)


@pytest.mark.parametrize("name", ["my counts.csv", "sheet.csv"])
def test_a_changed_file_is_named(run, name):
    saved()
    path = Path("study", name)
    path.write_text(path.read_text().replace(",30\n", ",31\n").replace(",0,", ",1,", 1))
    notice = f"The data has changed since plan.toml was written: '../{name}'"
    with pytest.warns(UserWarning, match=re.escape(notice)):
        assert notice in analyze(PLAN).summary()
    assert notice in run("inspect", PLAN).out


def test_a_file_that_changes_during_the_run_is_not_recorded_as_what_was_analysed():
    made = plan(data())
    Path("study/sheet.csv").write_text(Path("study/sheet.csv").read_text() + "\n")
    made.save(PLAN)
    with pytest.warns(UserWarning, match="has changed"):
        plan(PLAN)


def test_an_edited_value_is_stated_and_what_rested_on_it_is_decided_again():
    assert saved()["depth"].value == "thinning"
    edit('values = "counts"', 'values = "amounts"')
    with pytest.warns(UserWarning, match="depth, so it was decided again: it is now 'none'"):
        again = plan(PLAN)
    assert (again["values"].source, again.thinned) == ("stated", None)


def test_another_label_does_not_inherit_the_guesses_about_the_first():
    made = plan(read("study/my counts.csv", samples="study/sheet.csv", label="sex"))
    assert (made["depth"].value, made["positive"].value) == ("none", "m")
    made.save(PLAN)
    edit('label = "sex"', 'label = "state"')
    with pytest.warns(UserWarning, match="decided again"):
        again = plan(PLAN)
    assert (again["depth"].value, again["positive"].value) == ("thinning", "cancer")


def test_an_edited_plan_runs_in_its_own_folder_and_keeps_its_comments(run):
    saved()
    run("analyze", PLAN, "--out", PLAN.parent)
    edit("seed = 0  # default", "# for the second reviewer\nseed = 5  # my lucky number")
    found = json.loads(run("analyze", PLAN, "--out", PLAN.parent, "--json").out)
    assert found["plan"]["seed"] == {
        "topic": "seed",
        "value": 5,
        "source": "stated",
        "evidence": "",
    }
    assert "# for the second reviewer\n# my lucky number\nseed = 5\n" in PLAN.read_text("utf-8")


def test_comments_within_a_list_and_after_a_remark_are_kept():
    saved()
    edit("drop = []  # default", 'drop = [\n  "g1",  # failed probe\n  # "g2",\n]')
    edit("seed = 0  # default", "# default priors are fine\nseed = 0  # default, as Lee's #2 was")
    edit("as counts do", "as counts do # checked")
    plan(PLAN).save(PLAN)
    text = PLAN.read_text("utf-8")
    assert '# failed probe\n# "g2",\ndrop = ["g1"]\n' in text
    assert "# default priors are fine\n# as Lee's #2 was\nseed = 0  # default\n" in text
    assert "# checked\nvalues =" in text
    assert plan(PLAN).to_toml(PLAN.parent) == text


def test_deleting_a_remark_states_the_value_but_a_file_that_lost_all_comments_states_nothing():
    saved()
    edit("seed = 0  # default", "seed = 0")
    assert (plan(PLAN)["seed"].source, plan(PLAN)["values"].source) == ("stated", "inferred")
    PLAN.write_text(re.sub("#.*", "", PLAN.read_text("utf-8")), "utf-8")
    assert (plan(PLAN)["seed"].source, plan(PLAN)["values"].source) == ("default", "inferred")


def test_the_reports_call_has_the_arguments_that_stood_beside_a_plan():
    saved()
    first = analyze(PLAN, random_state=5, folds=2, covariates="age")
    call = unescape(re.search(r"<pre>(widelda\.analyze.*?)</pre>", first.to_html())[1])
    assert eval(call, {"widelda": widelda}).summary() == first.summary()


def test_a_change_in_a_file_beside_the_matrix_is_noticed():
    dataset = data()
    scipy.io.mmwrite("matrix.mtx", sparse.coo_array(dataset.X.T))
    Path("features.tsv").write_text("\n".join(dataset.feature_names))
    Path("barcodes.tsv").write_text("\n".join(dataset.sample_names))
    plan(read("matrix.mtx", samples="study/sheet.csv", label="state")).save(PLAN)
    assert plan(PLAN).notices == []
    Path("barcodes.tsv").write_text("\n".join(dataset.sample_names[::-1]))
    with pytest.warns(UserWarning, match="has changed since.*barcodes.tsv"):
        plan(PLAN)


def test_a_files_name_may_start_with_a_tilde():
    shutil.copy("study/my counts.csv", "~counts.csv")
    plan(read("~counts.csv", samples="study/sheet.csv", label="state")).save("plan.toml")
    assert plan("plan.toml").dataset.X.shape == (50, 60)


def test_options_beside_a_plan_come_first_and_repeatable_ones_add_to_it(run):
    saved(covariates="age", random_state=2)
    printed = run("inspect", PLAN, "--covariate", "sex", "--batch", "none", "--json").out
    decided = {topic: each["value"] for topic, each in json.loads(printed)["plan"].items()}
    assert (decided["covariates"], decided["batches"]) == (["age", "sex"], "none")
    assert (plan(PLAN)["seed"].value, plan(PLAN, random_state=0)["seed"].value) == (2, 0)
    assert plan(plan(PLAN), model="linear")["covariates"].value == ["age"]


WRONG = {
    "data": '["absent.csv"]',
    "example": '"roses"',
    "samples": '"absent.csv"',
    "features_in": '"columns"',
    "header": '"yes"',
    "worksheet": "1",
    "format": '"pdf"',
    "encoding": '"klingon"',
    "separator": '";;"',
    "drop": '["absent"]',
    "keep": '["absent"]',
    "label": '"stat"',
    "exact_labels": "1",
    "classes": '["cancer", "flu"]',
    "controls": '["QC"]',
    "groups": '"patient"',
    "batches": '["plate", "site"]',
    "covariates": '["weight"]',
    "values": '{rna = "counts"}',
    "normalize": '"yes"',
    "depth": '"deep"',
    "positive": '"flu"',
    "sensitivity": "90",
    "specificity": '"high"',
    "priors": "{cancer = 0.1, flu = 0.9}",
    "model": '"deep"',
    "max_features": "0",
    "route": '"fast"',
    "folds": "1",
    "repeats": "1.5",
    "seed": "-1",
}


@pytest.mark.parametrize("key", TOPICS)
def test_a_wrong_value_is_named_with_its_line(run, key):
    entries = {"data": '["my counts.csv"]', "samples": '"sheet.csv"', "label": '"state"'}
    entries |= {"drop": '["g1"]', "seed": "1", key: WRONG[key]}
    path, line = Path("study/plan.toml"), list(entries).index(key) + 2
    path.write_text("# mine\n" + "".join(f"{name} = {v}\n" for name, v in entries.items()))
    assert f"line {line} ({key})" in run("analyze", path, status=2).err
    with pytest.raises(ValueError, match=rf"line {line} \({key}\)"):
        plan(path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('batch = "plate"', r"line 2 \(batch\): There is no such key. Did you mean batches\?"),
        ("label = state", "not valid TOML.*line 2"),
        ('data = ["again.csv"]', "not valid TOML.*line 2"),
        ("version = 2", r"line 2 \(version\).*Upgrade widelda"),
        ("record = 1", r"line 2 \(record\)"),
        ('groups = "(given in Python)"', r"line 2 \(groups\): This was an array"),
    ],
)
def test_other_faults_are_named_with_their_line(line, message):
    Path("plan.toml").write_text(f'data = ["study/sheet.csv"]\n{line}\n')
    with pytest.raises(ValueError, match=message):
        plan("plan.toml")


def with_a_value_changed(dataset):
    dataset.X[3, 5] += 1
    return dataset


def with_a_label_changed(dataset):
    dataset.y[0] = None
    return dataset


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.take(np.arange(40)),
        lambda d: (d.X, d.y),
        with_a_value_changed,
        with_a_label_changed,
    ],
)
def test_data_that_is_not_just_what_the_files_hold_is_not_passed_off_as_them(change):
    given = change(data())
    plan(*given if isinstance(given, tuple) else [given]).save("plan.toml")
    with pytest.raises(ValueError, match="given in Python"):
        plan("plan.toml")


def test_users_text_stays_text_in_the_file():
    sheet = pd.read_csv("study/sheet.csv")
    name = 'say "x"\nseed = 9 # \\'
    sheet.assign(**{name: sheet["age"]}).to_csv("study/sheet.csv", index=False)
    (covariate,) = set(data().annotations) - set(sheet)
    saved(covariates=[covariate])
    entries = tomllib.loads(PLAN.read_text("utf-8"))
    assert (entries["covariates"], entries["seed"]) == ([covariate], 0)


def test_the_demos_plan_repeats_it(run):
    run("demo", "iris", "--out", "first")
    run("analyze", "first/plan.toml", "--out", "second")
    assert results_in("first") == results_in("second")


def test_inspect_shows_the_plan_and_fits_nothing(run, monkeypatch):
    monkeypatch.setattr(widelda.WideLDA, "_tune", None)
    words = ["inspect", "study/my counts.csv", "--samples", "study/sheet.csv", "--label", "state"]
    printed = run(*words, "--batch", "lane").out
    for line in "values: counts (inferred: ", "batches: lane (stated)", "model: auto (default)":
        assert f"\n{line}" in printed
    assert "It cannot be analysed" in run(*words, "--classes", "cancer").err


def test_a_plan_of_version_1_still_opens():
    shutil.copy(KEPT / "version-1.toml", "study/plan.toml")
    found = plan("study/plan.toml")
    assert found.value("covariates") == ["age"]
    assert found.value("priors") == {"cancer": 1, "healthy": 3}
    assert (found["values"].source, found["folds"].source) == ("inferred", "stated")
