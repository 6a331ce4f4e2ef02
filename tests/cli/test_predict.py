import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from support import gaussian_classes

from widelda import PenalizedLDA, PPTree, WideLDA, read, save
from widelda.cli.main import main

X, CODES = gaussian_classes(40, 30, shift=1.0)
LABELS = np.array(["ill", "well"])[CODES]
TABLE = pd.DataFrame(X + 8).add_prefix("g").rename(index="s{}".format)
TRAIN, NEW = TABLE[:30], TABLE[30:]


@pytest.fixture
def predict(tmp_path, capsys, monkeypatch):
    """Run the command on a table or a file, and return its status, output and remarks."""
    monkeypatch.chdir(tmp_path)

    def run(model, data, *options, label="state"):
        save(model, "model.widelda", label=label)
        if isinstance(data, pd.DataFrame):
            data.to_csv("new.csv")
            data = "new.csv"
        with pytest.raises(SystemExit) as stop:
            main(["predict", "model.widelda", data, *options])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def model():
    return PenalizedLDA(0.5).fit(TRAIN, LABELS[:30])


def assert_predicts(outcome, expected):
    status, output, remarks = outcome
    assert status == 0, remarks
    found = pd.read_csv(io.StringIO(output))
    np.testing.assert_allclose(found.iloc[:, 2:-2], expected, atol=1e-12)
    return found


@pytest.mark.parametrize("n", [1, 2, 10])
@pytest.mark.parametrize("transposed", [False, True])
def test_features_are_matched_by_name_either_way_round(n, transposed, model, predict):
    shuffled = NEW[:n].sample(frac=1, axis=1, random_state=0).assign(extra=1.5, remark="x")
    outcome = predict(model, shuffled.T if transposed else shuffled)
    found = assert_predicts(outcome, model.predict_proba(NEW[:n]))
    assert list(found) == ["sample", "predicted", "p_ill", "p_well", "typicality", "reason"]
    assert found["sample"].tolist() == NEW.index[:n].tolist()
    assert found["predicted"].tolist() == model.predict(NEW[:n]).tolist()
    assert "WARNING" not in outcome[2]


def test_missing_features_are_refused_and_listed(model, predict):
    status, output, remarks = predict(model, NEW.drop(columns=["g3", "g7"]))
    assert (status, output) == (2, "")
    assert "lacks 2 of the 30 features that the model needs: 'g3', 'g7'" in remarks
    assert "none of the model's features" in predict(model, NEW.add_prefix("other"))[2]


def test_features_that_the_model_does_not_use_may_be_absent(predict):
    model = WideLDA(max_features=5).fit(TRAIN, LABELS[:30])
    with_gap = NEW.copy()
    with_gap.iloc[0, np.argmax(model.required_features_)] = np.nan
    assert model.required_features_.sum() <= 5
    outcome = predict(model, with_gap.loc[:, model.required_features_])
    assert_predicts(outcome, model.predict_proba(with_gap))


def test_a_gap_that_the_model_cannot_fill_is_located(model, predict):
    status, _, remarks = predict(model, NEW.assign(g4=[1, np.nan] * 5))
    assert status == 2
    assert "'s31' has no finite value for 'g4'" in remarks


def test_the_error_is_reported_where_there_are_labels(model, predict):
    labels = model.predict(NEW).tolist()
    labels[0] = "ill" if labels[0] == "well" else "well"
    labels[1:4] = labels[1].upper(), "", "unheard of"
    result = json.loads(predict(model, NEW.assign(state=labels), "--json")[1])
    assert (result["n_labelled"], result["error"]) == (8, 1 / 8)
    assert "12.5%" in predict(model, NEW.assign(truth=labels).T, "--label", "truth")[2]
    assert json.loads(predict(model, NEW, "--json")[1])["error"] is None


@pytest.mark.parametrize("rescaled", [2**NEW, NEW - 8, NEW / 1000, 2 ** NEW[:1]])
def test_another_scale_is_withheld_unless_forced(rescaled, model, predict):
    status, output, _ = predict(model, rescaled, "--out", "predictions.csv")
    assert status == 0
    assert output.startswith("WARNING: Withheld, for values far")
    assert "--force" in output
    found = pd.read_csv("predictions.csv")
    assert len(found) == len(rescaled)
    assert found[["predicted", "p_ill"]].isna().all(axis=None)
    forced = assert_predicts(predict(model, rescaled, "--force"), model.predict_proba(rescaled))
    assert forced["reason"].equals(found["reason"])


def test_a_model_without_typicality_warns_of_another_scale(predict):
    tree = PPTree().fit(TRAIN, LABELS[:30])
    outcome = predict(tree, 2**NEW)
    assert_predicts(outcome, tree.predict_proba(2**NEW))
    assert outcome[2].count("WARNING: These samples are on another scale") == 1


def test_out_replaces_only_earlier_predictions(model, predict):
    TRAIN.to_csv("train.csv")
    status, _, remarks = predict(model, NEW, "--out", "train.csv")
    assert (status, "not a table of predictions" in remarks) == (2, True)
    assert pd.read_csv("train.csv", index_col=0).shape == TRAIN.shape
    assert [predict(model, NEW, "--out", "p.csv")[0] for _ in range(2)] == [0, 0]
    pd.read_csv("p.csv").assign(remark="mine").to_csv("p.csv", index=False)
    assert predict(model, NEW, "--out", "p.csv")[0] == 2


def test_absent_features_are_zero_or_missing_as_asked(predict):
    model, lacking = WideLDA().fit(TRAIN - 8, LABELS[:30]), (NEW - 8).drop(columns="g3")
    assert model.required_features_[3]
    remarks = predict(model, lacking)[2]
    assert "--absent zero" in remarks
    assert "--absent missing" in remarks
    for word, value in {"zero": 0.0, "missing": np.nan}.items():
        expected = model.predict_proba((NEW - 8).assign(g3=value))
        assert_predicts(predict(model, lacking, "--absent", word), expected)
    assert "takes 'zero' or 'missing'" in predict(model, lacking, "--absent", "0")[2]


def test_names_match_across_case_unless_that_is_ambiguous(model, predict):
    upper = NEW.rename(columns=str.upper).iloc[:, ::-1]
    for table in upper, upper.T:
        assert_predicts(predict(model, table), model.predict_proba(NEW))
    mixed = PenalizedLDA(0.5).fit(TRAIN.rename(columns={"g0": "ab", "g1": "Ab"}), LABELS[:30])
    assert "lacks 2 of" in predict(mixed, NEW.rename(columns={"g0": "AB", "g1": "aB"}))[2]


def test_repeated_names_never_silently_go_by_their_order(model, predict):
    assert "repeats 'g0'" in predict(model, pd.concat([NEW["g0"] + 1, NEW], axis=1))[2]
    twice = PenalizedLDA(0.5).fit(TRAIN.rename(columns={"g1": "g0.1"}), LABELS[:30])
    remarks = predict(twice, NEW.rename(columns={"g1": "g0"}).iloc[:, ::-1])[2]
    assert "WARNING: Repeated feature names ('g0')" in remarks


def test_copies_of_a_subject_do_not_narrow_the_interval(model, predict):
    once = NEW.assign(state=LABELS[30:], who=NEW.index)
    thrice = pd.concat([once.rename(index=lambda name, k=k: name + k) for k in "abc"])
    alone, unnamed, grouped = (
        json.loads(predict(model, table, "--json", *options)[1])["interval"]
        for table, *options in [[once], [thrice], [thrice, "--group", "who"]]
    )
    assert grouped == pytest.approx(alone)
    assert unnamed == pytest.approx(alone)


@pytest.mark.parametrize("target", ["new.csv", "model.widelda", "sheet.csv"])
def test_an_input_is_never_overwritten(target, model, predict):
    pd.DataFrame({"state": LABELS[30:]}, NEW.index).to_csv("sheet.csv")
    status, _, remarks = predict(model, NEW, "--samples", "sheet.csv", "--out", target)
    assert status == 2
    assert "would overwrite the input" in remarks


def test_repeated_gene_names_are_reproduced(predict):
    twice = TABLE.rename(columns={"g1": "g0"})
    twice[:30].assign(state=LABELS[:30]).T.to_csv("train.csv")
    data = read("train.csv", label="state")
    model = PPTree().fit(pd.DataFrame(data.X, columns=data.feature_names), data.y)
    expected = model.predict_proba(NEW.set_axis(data.feature_names, axis=1))
    assert_predicts(predict(model, twice[30:]), expected)


def test_without_names_features_go_by_position(model, predict):
    nameless = PenalizedLDA(0.5).fit(TRAIN.to_numpy(), CODES[:30])
    expected = model.predict_proba(NEW)
    np.save("new.npy", NEW)
    np.savetxt("bare.csv", NEW, delimiter=",")
    assert_predicts(predict(model, "new.npy"), expected)
    assert_predicts(predict(model, "bare.csv", "--no-header"), expected)
    for table in (NEW, NEW.T):
        assert_predicts(predict(nameless, table), expected)
    np.save("new.npy", NEW.iloc[:, 1:])
    assert "numbers must be equal" in predict(model, "new.npy")[2]


def test_a_table_without_a_header_may_keep_or_lose_its_label(model, predict):
    numbered = PenalizedLDA(0.5).fit(TRAIN.set_axis(map(str, range(2, 32)), axis=1), CODES[:30])
    for values in (NEW, np.column_stack([CODES[30:], NEW])):
        np.savetxt("new.tsv", values, delimiter="\t")
        outcome = predict(numbered, "new.tsv", "--no-header", label="1")
        assert_predicts(outcome, model.predict_proba(NEW))


def test_svmlight_leaves_out_its_last_features_when_they_are_zero(predict):
    model = PenalizedLDA(0.5).fit(sparse.csr_array(X), CODES)
    model.feature_names_in_ = np.arange(1, 31).astype(str).astype(object)
    new = X[:3] * (np.arange(30) < 25)
    dump_svmlight_file(new, CODES[:3], "new.svm", zero_based=False)
    outcome = predict(model, "new.svm")
    del model.feature_names_in_
    assert_predicts(outcome, model.predict_proba(new))


def test_hostile_names_stay_text(predict):
    model = PenalizedLDA(0.5).fit(TRAIN, np.array(["=SUM(A1)", "[/b]\x1b[2J"])[CODES[:30]])
    _, output, remarks = predict(model, NEW.rename(index={"s30": "@cmd"}))
    assert output.startswith("sample,predicted,p_=SUM(A1),p_[/b]\\x1b[2J,typicality,reason\n'@cmd,")
    assert "[/b]\\x1b[2J" in remarks
    assert "\x1b" not in output + remarks


def test_leftover_row_numbers_do_not_match_the_genes(model, predict):
    genes = NEW.T.rename_axis("gene")[::-1].reset_index().set_axis(range(60, 0, -2))
    assert_predicts(predict(model, genes), model.predict_proba(NEW))


@pytest.mark.parametrize("spelling", ["{:g}", "{:.2f}", "{:.1f}"])
@pytest.mark.parametrize("mark", ".,")
def test_wavelengths_match_in_any_spelling(spelling, mark, model, predict):
    waves = 400 + np.arange(30) / 2
    spectral = PenalizedLDA(0.5).fit(TRAIN.set_axis(waves.astype(str), axis=1), LABELS[:30])
    new = NEW.set_axis([spelling.format(wave).replace(".", mark) for wave in waves], axis=1)
    new.iloc[:, ::-1].to_csv("spectra.csv", sep=";", decimal=mark)
    assert_predicts(predict(spectral, "spectra.csv"), model.predict_proba(NEW))


def test_a_sample_without_values_gets_no_class(model, predict):
    new = NEW.assign(state=LABELS[30:])
    new.loc["s32", NEW.columns] = np.nan
    expected = model.predict_proba(NEW)
    expected[2] = np.nan
    outcome = predict(model, new)
    assert assert_predicts(outcome, expected)["predicted"].isna().sum() == 1
    assert "1 sample ('s32')" in outcome[2]
    result = json.loads(predict(model, new, "--json")[1])
    assert (result["predicted"][2], result["n_labelled"]) == (None, 9)


def test_csv_is_not_written_under_a_workbooks_name(model, predict):
    status, _, remarks = predict(model, NEW, "--out", "p.xlsx")
    assert (status, "--out p.csv" in remarks) == (2, True)
