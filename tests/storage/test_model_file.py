import inspect
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from support import gaussian_classes, shared_path

import widelda
from widelda import PenalizedLDA, ProjectionPursuit, RandomProjectionLDA, load, save
from widelda.storage import model_file
from widelda.storage.model_file import ESTIMATORS, FORMAT_VERSION

X, Y = gaussian_classes(30, 40, 3, shift=2)
METHODS = ("predict", "predict_proba", "decision_function", "transform")


@pytest.fixture
def path(tmp_path):
    save(PenalizedLDA(0.5).fit(X, Y), tmp_path / "model.widelda")
    return tmp_path / "model.widelda"


def reloaded(model, path):
    save(model, path)
    return load(path)


def rewrite(path, change):
    """Alter a file as another program might, checksum and all."""
    text, arrays = model_file._contents(path)
    description = json.loads(text)
    del arrays["checksum"]
    change(description, arrays)
    text = json.dumps(description)
    arrays["checksum"] = np.frombuffer(model_file._checksum(text, arrays), np.uint8)
    safetensors.numpy.save_file(arrays, path, {"widelda": text})


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_loaded_model_predicts_exactly_as_the_saved_one(name, dtype, path):
    frame = pd.DataFrame(X.astype(dtype)).add_prefix("µ\0gene ")
    labels = np.array(["ill", "=well", "так"], dtype=object)[Y] if dtype is np.float32 else Y
    settings = {"n_estimators": 5} if name == "PPForest" else {}
    model = getattr(widelda, name)(**settings).fit(frame, labels)
    loaded = reloaded(model, path)
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    for method in filter(lambda method: hasattr(model, method), METHODS):
        expected = getattr(model, method)(frame + 1)
        np.testing.assert_array_equal(getattr(loaded, method)(frame + 1), expected, strict=True)


@pytest.mark.parametrize(
    "model",
    [
        PenalizedLDA(0.5, penalty=np.eye(40), priors=(0.2, 0.3, 0.5)),
        PenalizedLDA(0.5, penalty=sparse.eye(40)),
        PenalizedLDA(cv=StratifiedKFold(3, shuffle=True, random_state=1)),
        PenalizedLDA(cv=RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1)),
        PenalizedLDA(cv=list(StratifiedKFold(3).split(X, Y))),
        RandomProjectionLDA(np.int64(5), random_state=np.random.RandomState(0)),
        RandomProjectionLDA(5, random_state=np.random.default_rng(0)),
    ],
)
def test_awkward_parameters_come_back_able_to_fit(model, path):
    loaded = reloaded(model.fit(X, Y), path)
    np.testing.assert_allclose(clone(loaded).fit(X, Y).coef_, clone(model).fit(X, Y).coef_)


def test_a_users_function_is_not_saved_and_a_new_fit_says_so(path):
    def spread(projected, y):
        return float(np.abs(projected).mean())

    model = ProjectionPursuit(spread, n_components=1).fit(X[:, :3], Y)
    loaded = reloaded(reloaded(model, path), path)
    np.testing.assert_array_equal(loaded.transform(X[:, :3]), model.transform(X[:, :3]))
    with pytest.raises(ValueError, match="spread was not saved"):
        loaded.fit(X[:, :3], Y)


def test_what_cannot_be_saved_leaves_the_earlier_file(path):
    before = path.read_bytes()
    for model, message in [(PenalizedLDA(), "not fitted"), (LogisticRegression(), "one of")]:
        with pytest.raises(ValueError, match=message):
            save(model, path)
    assert path.read_bytes() == before


def test_damage_anywhere_is_noticed(path):
    whole = path.read_bytes()
    for at in np.linspace(0, len(whole) - 1, 120).astype(int):
        flipped = bytearray(whole)
        flipped[at] ^= 1
        for damaged in (flipped, whole[:at]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|not a widelda model|newer"):
                load(path)


def test_foreign_files_are_refused(path):
    foreign = safetensors.numpy.save({"weights": np.ones(3)})
    for content in (pickle.dumps(PenalizedLDA()), b"a,b\n1,2\n", foreign):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a widelda model"):
            load(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    rewrite(path, lambda about, _: about.update(format_version=99, widelda_version="7.0"))
    with pytest.raises(ValueError, match=r"version 99, from widelda 7\.0.*Upgrade"):
        load(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda about, _: about.update(estimator="read"),
        lambda about, _: about["state"].update(predict=1),
        lambda about, _: about["state"].update(__class__=1),
        lambda about, _: about["state"].pop("coef_"),
        lambda about, _: about["state"].update(n_features_in_=41),
        lambda about, _: about["state"].update(classes_=about["state"]["mean_"]),
        lambda about, _: about["parameters"].update(cv={"splitter": ["cross_validate", {}]}),
        lambda about, arrays: arrays[about["state"]["coef_"]["array"]].fill(np.nan),
    ],
)
def test_a_description_that_does_not_hold_together_is_refused(change, path):
    rewrite(path, change)
    with pytest.raises(ValueError, match="damaged model file"):
        load(path)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_files_of_every_format_version_still_give_their_results(version):
    folder = Path(__file__).parent / "models" / f"version-{version}"
    expected = json.loads((folder / "expected.json").read_text())
    samples = np.array(expected.pop("X"))
    assert version < FORMAT_VERSION or set(expected) == set(ESTIMATORS)
    for name, result in expected.items():
        model = load(folder / f"{name}.widelda")
        method = model.predict_proba if hasattr(model, "predict_proba") else model.transform
        np.testing.assert_allclose(method(samples), result, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("named", [dict, pd.Series])
def test_named_priors_keep_their_names(tmp_path, named):
    save(PenalizedLDA(0.5, priors=named({2: 5, 0: 2, 1: 3})).fit(X, Y), tmp_path / "model")
    assert clone(load(tmp_path / "model")).fit(X, Y).priors_.tolist() == [0.2, 0.3, 0.5]


def test_the_models_of_release_0_2_0_give_their_results(path):
    folder = shared_path("released")
    expected, files = np.load(folder / "expected.npz"), sorted(folder.glob("v2_*.widelda"))
    assert len(files) >= 12
    for file in files:
        X = expected[f"{file.stem}.X"]
        for model in load(file), reloaded(load(file), path):
            found = {"expected": model.predict_proba(X)}
            if f"{file.stem}.typicality" in expected:
                found["typicality"] = model.typicality(X)
            for name, values in found.items():
                np.testing.assert_allclose(values, expected[f"{file.stem}.{name}"], 0, 1e-9)


def test_fitted_attributes_are_documented_or_private():
    for name in ESTIMATORS:
        model = getattr(widelda, name)().fit(X, Y)
        entries = re.findall(r"^(\w[\w, ]*) : ", inspect.getdoc(model), re.MULTILINE)
        public = {key for key in dir(model) if key.endswith("_") and not key.startswith("_")}
        assert public <= set(", ".join(entries).split(", ")), name


def test_every_kind_of_released_model_gives_its_results(path):
    folder = Path(__file__).parent / "models" / "release-0.1.0"
    expected = np.load(folder / "expected.npz")
    files = sorted(folder.glob("*.widelda"))
    assert len(files) >= 13
    for file in files:
        for model in load(file), reloaded(load(file), path):
            method = model.predict_proba if hasattr(model, "predict_proba") else model.transform
            found = method(expected[f"{file.stem}.X"])
            np.testing.assert_allclose(found, expected[f"{file.stem}.expected"], 0, 1e-9)
