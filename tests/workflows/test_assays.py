"""Several assays: joined by name, preprocessed each by itself, and matched again to predict."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from widelda import WideLDA, load, plan, save
from widelda.cli.options import DataSource
from widelda.core.blocks import Blocks, row_sums
from widelda.io.assay_files import assay_names
from widelda.io.in_memory import as_dataset
from widelda.preprocessing.by_assay import ByAssay
from widelda.preprocessing.choice import preprocessed
from widelda.workflows.assays import named_as_in_training
from widelda.workflows.requests import read_request
from widelda.workflows.tables import assay_shares

N = 40
NAMES = [f"s{i}" for i in range(N)]
Y = pd.Series(["ill", "well"] * (N // 2), NAMES, name="state")


@pytest.fixture
def assays():
    """Counts that hold nothing, and a small panel that holds the signal. Both have g0 and g1."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.outer(rng.uniform(1, 5, N), rng.lognormal(1, 1.5, 300)))
    panel = rng.standard_normal((N, 12))
    panel[::2, :4] += 2.5
    return {
        "rna": pd.DataFrame(counts, NAMES, [f"g{j}" for j in range(300)]),
        "panel": pd.DataFrame(panel, NAMES, ["g0", "g1", *(f"p{j}" for j in range(10))]),
    }


def study_of(X):
    return plan(X, Y.to_numpy(), groups="none").study


def fitted(X):
    model = WideLDA().fit_study(study_of(X))
    model.feature_names_in_ = as_dataset(X, Y).feature_names
    return model


def test_samples_are_joined_by_name_and_the_unmatched_are_counted(assays):
    panel = assays["panel"].iloc[::-1].drop(["s3", "s4"])
    kept = Y.drop(["s3", "s4"])
    for y in Y, Y.to_numpy(), Y.tolist(), Y.iloc[::-1]:
        data = as_dataset({"rna": assays["rna"], "panel": panel}, y, batches=np.arange(N))
        assert data.y.tolist() == kept.tolist()
        assert data.batches.tolist() == [int(name[1:]) for name in kept.index]
    assert_array_equal(data.X[:, 300:], panel.loc[kept.index])
    assert "2 of 'rna' ('s3', 's4')" in data.summary()
    assert data.feature_names[[0, 2, 300, 302]].tolist() == ["rna:g0", "g2", "panel:g0", "p0"]


def test_a_column_of_names_joins_frames_and_the_label_is_no_feature(assays):
    frames = {
        name: frame.assign(ill=(Y == "ill") * 1).rename_axis("sample").reset_index()
        for name, frame in assays.items()
    }
    frames["panel"] = frames["panel"].iloc[::-1].reset_index(drop=True)
    assert_array_equal(as_dataset(frames, "ill").X, as_dataset(assays, Y).X)


def test_assays_that_cannot_be_joined_are_refused(assays):
    rna, panel = assays.values()
    with pytest.raises(ValueError, match="No sample is in every assay"):
        as_dataset({"rna": rna, "panel": panel.add_prefix("other ", axis=0)}, Y)
    with pytest.raises(ValueError, match="'panel' has 39"):
        as_dataset({"rna": rna.to_numpy(), "panel": panel.to_numpy()[1:]}, Y)
    with pytest.raises(ValueError, match="disagree on the class of 's0'"):
        as_dataset({"a": as_dataset(rna, Y), "b": as_dataset(panel, Y.to_numpy()[::-1])}, None)
    with pytest.raises(ValueError, match="'panel' must be a matrix"):
        as_dataset({"rna": rna, "panel": "panel.csv"}, Y)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_each_assay_is_preprocessed_as_it_is_alone(assays, store):
    prepared = preprocessed(study_of(assays | {"rna": store(assays["rna"].to_numpy())}))
    assert prepared.is_normalised
    alone = [preprocessed(study_of(frame)).X.dense() for frame in assays.values()]
    expected = np.hstack([each / np.sqrt(each.var(axis=0).sum()) for each in alone])
    rows, columns = np.array([7, 2, 30]), np.array([305, 1, 299, 300])
    lazy = prepared.steps.apply(study_of(assays).X.take(rows)).select(columns)
    assert_allclose(prepared.X.dense(), expected, atol=1e-12)
    assert_allclose(lazy.dense(), expected[np.ix_(rows, columns)], atol=1e-12)


def test_an_assays_unit_does_not_matter_and_the_signal_gets_the_share(assays):
    model, other = fitted(assays), assays | {"panel": assays["panel"] * 1e4}
    ours, theirs = (Blocks(as_dataset(X, Y).X) for X in (assays, other))
    with pytest.warns(UserWarning, match="feature names"):
        assert_allclose(model.predict_proba(ours), fitted(other).predict_proba(theirs), atol=1e-6)
    assert assay_shares(as_dataset(assays, Y), model)["panel"] > 0.8


def test_depth_is_equalised_in_its_own_assay(assays):
    deep = assays["rna"].copy()
    deep.iloc[::2] = np.random.default_rng(1).poisson(6 * deep.iloc[::2])
    found = plan({"panel": assays["panel"], "rna": deep}, Y.to_numpy())
    study, thinned = found.study, found.thinned
    assert found["depth"].value == {"panel": "none", "rna": "thinning"}
    assert study.depth_matters
    assert_array_equal(thinned.dense()[:, :12], assays["panel"])
    depths = row_sums(thinned.select(study.assays["rna"]))
    assert depths[::2].mean() == pytest.approx(depths[1::2].mean(), rel=0.05)


def test_a_saved_model_finds_its_assays_under_other_names(assays, tmp_path):
    save(fitted(assays), tmp_path / "model.widelda")
    model, trained = load(tmp_path / "model.widelda"), as_dataset(assays, Y)
    assert list(model._steps.find(ByAssay).chains) == ["rna", "panel"]
    new = as_dataset({"b": assays["panel"], "a": assays["rna"].assign(p0=0)}, Y)
    new = named_as_in_training(model, new)
    frame = pd.DataFrame(new.X, columns=new.feature_names)
    assert_array_equal(frame[trained.feature_names], trained.X)
    assert_array_equal(
        named_as_in_training(model, replace(trained, assays=None)).feature_names,
        trained.feature_names,
    )
    with pytest.raises(ValueError, match="lacks 'panel'"):
        named_as_in_training(model, as_dataset(assays["rna"], Y))
    alone = named_as_in_training(model, as_dataset(assays["panel"], Y), "missing")
    assert alone.feature_names[:3].tolist() == ["panel:g0", "panel:g1", "p0"]


def test_assays_with_the_same_features_go_by_name_and_never_by_order(assays):
    liver, kidney = assays["panel"], assays["panel"].iloc[:, ::-1] + 1
    model = fitted({"liver": liver, "kidney": kidney})
    new = named_as_in_training(model, as_dataset({"Kidney 2": kidney, "Liver 2": liver}, Y))
    assert new.feature_names[[0, 12]].tolist() == ["kidney:p9", "liver:g0"]
    with pytest.raises(ValueError, match="fit several of the model's assays"):
        named_as_in_training(model, as_dataset({"a": kidney, "b": liver}, Y))


def test_features_in_another_case_find_their_assay_unless_the_case_tells_assays_apart(assays):
    model, upper = fitted(assays), {k: X.rename(columns=str.upper) for k, X in assays.items()}
    new = named_as_in_training(model, as_dataset({"a": upper["rna"], "b": upper["panel"]}, Y))
    assert_array_equal(new.feature_names, model.feature_names_in_)
    model = fitted({"rna": assays["panel"], "protein": upper["panel"] + 1})
    new = named_as_in_training(model, as_dataset({"a": upper["panel"], "b": assays["panel"]}, Y))
    assert "'a' was taken for the model's assay 'protein'." in new.notes


def test_files_share_the_options_that_only_one_of_them_can_answer(assays, tmp_path):
    rna, panel = tmp_path / "my_rna_v2.csv", tmp_path / "my_panel_v2.csv"
    assays["rna"].T.to_csv(rna, index_label="gene")
    assays["panel"].assign(state=Y, age=np.arange(N)).iloc[::-1].to_csv(panel, index_label="sample")
    source = DataSource(rna, [panel], label="state", drop=["g7", "p3"])
    data = read_request(source.options() | {"covariates": ["age"]}).dataset
    assert {name: len(at) for name, at in data.assay_columns.items()} == {"rna": 299, "panel": 11}
    assert data.y.tolist() == Y.tolist()
    assert_array_equal(data.covariates["age"], np.arange(N))
    for wrong in {"label": "stat"}, {"drop": ["stat"]}:
        with pytest.raises(ValueError, match="named 'stat'"):
            read_request(source.options() | wrong)
    assert assay_names([Path("rna/x.csv"), Path("atac/x.csv.gz")]) == ["rna", "atac"]


def test_assays_without_names_must_keep_their_width(assays):
    a, b = assays["panel"].to_numpy(), assays["panel"].to_numpy()[:, ::-1] + 1
    model = fitted({"a": a, "b": b})
    alone = named_as_in_training(model, as_dataset({"b": b}, Y), "missing")
    assert alone.feature_names[0] == "b:x0"
    with pytest.raises(ValueError, match="'b' has 12 features and the data's 24"):
        named_as_in_training(model, as_dataset({"a": a, "b": np.c_[b, b]}, Y))


def test_an_assay_that_was_not_measured_is_not_below_its_limit(assays):
    panel = assays["panel"].mask(assays["panel"] < -1)
    study = study_of(assays | {"panel": panel})
    step = preprocessed(replace(study, below_detection=np.ones(312, bool))).steps.find(ByAssay)
    new = np.array(study.X.dense())
    new[0, 300:] = np.nan
    assert_array_equal(np.isnan(step.apply(Blocks(new)).dense()).sum(axis=1), [12] + [0] * (N - 1))
