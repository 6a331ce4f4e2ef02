"""What a paper needs: the kind of rule, a threshold, coefficients, a size and a learning curve."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, softmax
from support import gaussian_classes

import widelda
from widelda import FlexibleLDA, WideLDA, analyze
from widelda.api.analysis import Analysis
from widelda.datasets import make_needle
from widelda.evaluation.power_law import PowerLaw


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(Analysis, "to_html", lambda *_, **__: "")
    monkeypatch.setattr(Analysis, "_pictures", {})

    def saved(result):
        result.save(tmp_path)
        return tmp_path

    return saved


def framed(X):
    return pd.DataFrame(X, columns=[f"g{j}" for j in range(X.shape[1])])


def four_informative(n, p, shift, seed):
    y = np.arange(n) % 2
    X = np.random.default_rng(seed).normal(size=(n, p))
    X[:, :4] += shift * y[:, None]
    return X, y


def size_of(x, step):
    if step["reference"] is None:
        return x.sum()
    if step["quartiles"] is None:
        return x[step["reference"]].sum()
    ratios, total = x[step["reference"]].to_numpy() / step["quartiles"], sum(step["capped_means"])
    return max(
        brentq(lambda s: np.minimum(ratios, s).sum() - s * total, 1e-6, 1e12), 0.05 * x.sum()
    )


def filled(x, model):
    W, means, spreads = (np.array(model[key]) for key in ("loadings", "means", "spreads"))
    present = x.notna().to_numpy()
    z, own = ((x - means) / spreads)[present], W[present]
    t = np.linalg.solve(own.T @ own + model["noise"] * np.eye(W.shape[1]), own.T @ z.to_numpy())
    return x.where(present, means + spreads * (W @ t))


def by_hand(x, recipe):
    """One sample's preprocessed values, by the formulas in the file and with none of widelda."""
    formulas = {
        "unlog": lambda x, s: s["base"] ** x - s["base"] ** s["zero"],
        "read_counts": lambda x, _: (x / x[x > 0].min()).round(),
        "normalisation": lambda x, s: x * s["total"] / size_of(x, s),
        "expected_detections": lambda x, s: sum(
            1 - (1 - min(d / size_of(x, s["normalisation"]), 1 - 1e-9)) ** x for d in s["depths"]
        ),
        "asinh": lambda x, s: np.arcsinh(x / s["scale"]),
        "limit_fill": lambda x, s: x.where(x.notna(), np.array(s["values"], float)),
        "conditional_fill": lambda x, s: filled(x, s["model"]),
        "block_scaling": lambda x, s: x / s["spread"],
        "by_assay": lambda x, s: pd.concat([by_hand(x, a) for a in s["assays"].values()])[x.index],
        "caps": lambda x, s: x.clip(s["low"], s["high"]),
    }
    x = x[recipe["features"]]
    for step in recipe["steps"]:
        x = formulas[step["step"]](x, step)
    return x


def values_of(kind, n_classes):
    rng = np.random.default_rng(0)
    X, y = gaussian_classes(112, 60, n_classes, shift=0.8)
    levels = rng.normal(2.5, 1.5, 60)
    counts = rng.poisson(np.exp(X / 3 + levels) * rng.lognormal(0, 0.4, (112, 1))).astype(float)
    counts[:, -2:] = 1, 0
    if kind == "gaps":
        X += 2 * rng.normal(size=(112, 1))
        X[rng.random(X.shape) < 0.03] = np.nan
        X[(y == 0) & (rng.random(112) < 0.9), 7] = np.nan
    X = {
        "counts": counts,
        "log cpm": np.log2(1e6 * counts / counts.sum(axis=1, keepdims=True) + 1),
        "assays": np.hstack([counts[:, :30], 100 * X[:, :30]]),
        "skewed": np.exp(X + 3),
    }.get(kind, X)
    if kind == "skewed":
        X[-1] *= 1e7  # beyond the caps
    return framed(X), np.array(["ill", "well", "unsure"])[y]


@pytest.mark.parametrize(
    ("kind", "n_classes", "options", "steps"),
    [
        ("skewed", 3, {}, ["asinh"]),
        ("counts", 2, {"positive": "well"}, ["capped_means"]),
        ("counts", 2, {"max_features": 12}, ["reference"]),
        ("log cpm", 2, {}, ["unlog", "read_counts"]),
        ("gaps", 2, {}, ["limit_fill", "conditional_fill"]),
        ("assays", 2, {}, ["by_assay"]),
    ],
)
def test_two_plain_files_are_the_whole_model(saved, kind, n_classes, options, steps):
    X, y = values_of(kind, n_classes)
    data = {"rna": X.iloc[:102, :30], "lab": X.iloc[:102, 30:]} if kind == "assays" else X[:102]
    result = analyze(data, y[:102], model="linear", **options)
    folder = saved(result)
    new = X[102:].set_axis(result.dataset.feature_names, axis=1)
    text = (folder / "preprocessing.json").read_text()
    assert all(f'"{step}"' in text for step in steps)
    recipe, table = json.loads(text), pd.read_csv(folder / "coefficients.csv", index_col="feature")
    assert table.index[-1] == "(intercept)"
    assert len(recipe["features"]) <= options.get("max_features", 60)
    values = new.apply(by_hand, axis=1, recipe=recipe)
    scores = values[table.index[:-1]] @ table[:-1] + table.iloc[-1]
    expected = pd.DataFrame(result.model.predict_proba(new), columns=result.model.classes_)
    if n_classes == 2:
        assert list(table) == ["weight"]
        assert recipe["positive"] == options.get("positive", "ill")
        np.testing.assert_allclose(expit(scores["weight"]), expected[recipe["positive"]], 1e-6)
    else:
        assert list(table) == [f"weight_{name}" for name in expected]
        np.testing.assert_allclose(softmax(scores, axis=1), expected, 1e-6)


def test_signs_and_fold_changes_refer_to_the_positive_class():
    rng, y = np.random.default_rng(0), np.array(["ill", "well"] * 52)
    means = np.where(y[:, None] == "ill", [200, 25, *[100] * 58], [50, *[100] * 59])
    depths = np.where(y == "ill", 3, 1)[:, None] * rng.lognormal(0, 0.2, (104, 1))
    X = framed(rng.poisson(means * depths / 10).astype(float))
    table = analyze(X, y, positive="ILL", model="linear").features.set_index("feature")
    changes = table["log2_fold_change"]
    np.testing.assert_allclose(changes[["g0", "g1"]], [2, -2], atol=0.35)
    assert abs(changes.drop(["g0", "g1"]).mean()) < 0.05  # the threefold depth is no change
    assert table.loc["g0", "weight"] > 0 > table.loc["g1", "weight"]


def test_a_rule_that_is_not_linear_says_so_and_leaves_no_coefficients(saved):
    linear = analyze(*gaussian_classes(102, 20, shift=1))
    assert type(linear.model) is WideLDA
    assert (saved(linear) / "coefficients.csv").exists()
    rng = np.random.default_rng(0)
    signs = rng.choice([-2, 2], (160, 2))
    X, y = rng.normal(size=(160, 20)) + np.pad(signs, ((0, 0), (0, 18))), signs.prod(axis=1) > 0
    result = analyze(X, y, positive=True, specificity=0.9)
    assert type(result.model) is FlexibleLDA
    evaluation = result.evaluation
    assert evaluation.linear_error.value == pytest.approx(
        analyze(X, y, positive=True, specificity=0.9, model="linear").evaluation.error
    )
    gap = 100 * (evaluation.linear_error.value - evaluation.error)
    assert gap > 25
    assert f"errs by {gap:.1f} points more" in result.summary()
    assert sorted(result.top_features) == ["x0", "x1"]
    folder = saved(result)
    assert not any((folder / name).exists() for name in ("coefficients.csv", "preprocessing.json"))
    assert widelda.load(folder / "model.widelda").threshold_ == result.operating_point.threshold


def test_flexible_takes_a_blend_that_is_not_clearly_better():
    X, y = gaussian_classes(102, 60, shift=0.3)
    X[y == 1] *= 1.05
    assert FlexibleLDA().fit(X, y).is_linear_
    assert not analyze(X, y, model="flexible").model.is_linear_


@pytest.mark.parametrize("rate", ["sensitivity", "specificity"])
def test_a_threshold_holds_on_new_samples_and_is_saved(saved, rate):
    X, y = four_informative(402, 8, 0.7, seed=0)
    result = analyze(X, y, positive=0, model="linear", **{rate: 0.95})
    model = widelda.load(saved(result) / "model.widelda")
    new, truth = four_informative(6000, 8, 0.7, seed=1)
    is_called = model.predict_proba(new)[:, 0] >= model.threshold_
    found = {
        "sensitivity": is_called[truth == 0].mean(),
        "specificity": 1 - is_called[truth == 1].mean(),
    }
    assert model.positive_ == 0
    assert found[rate] == pytest.approx(0.95, abs=0.03)
    for name, value in found.items():
        low, high = getattr(result.operating_point.rates, name).interval
        assert low < value < high
    assert ((model.predict(new) == 0) == is_called).all()
    table = result.samples
    assert ((table["predicted"] == 0) == (table["p_0"] >= model.threshold_)).all()
    called = widelda.predict(model, new[:200])["predicted"].dropna()
    assert ((called == 0).to_numpy() == is_called[:200]).all()
    assert not hasattr(model.fit(new[:40], truth[:40]), "threshold_")


def test_the_size_is_chosen_and_the_signatures_own_features_lead():
    X, y = four_informative(120, 500, 1.2, seed=0)
    result = analyze(X, y, max_features="auto")
    used = np.flatnonzero(result.model.coef_[0]).tolist()
    assert {0, 1, 2, 3} <= set(used)
    assert len(used) <= result.size_curve.query("chosen")["n_features"].item() <= 15
    assert sorted(result.leading_features(20).index) == used
    errors = result.size_curve.set_index("n_features")["error"]
    assert errors[4] < min(errors[1], errors[500]) - 0.05


def test_a_signal_that_is_spread_thin_keeps_many_features():
    X, y = gaussian_classes(120, 400, shift=0.2, informative=400)
    assert WideLDA(max_features="auto").fit(X, y).required_features_.sum() >= 100


def test_the_learning_curve_foretells_twice_the_size():
    X, y = gaussian_classes(3204, 300, shift=0.11, informative=300)
    result = analyze(X[:102], y[:102], model="linear")
    assert not {"power_law", "view", "exploration"} & set(vars(result))
    truth = 1 - WideLDA().fit(X[:204], y[:204]).score(X[204:], y[204:])
    now, twice = (row for _, row in result.learning_curve([102, 204]).iterrows())
    assert twice["low"] < truth < twice["high"]
    assert twice["error"] == pytest.approx(truth, abs=0.06)
    assert twice["error"] < now["error"] < result.evaluation.error
    assert result.samples_needed(twice["error"]) == 204
    assert result.samples_needed(0.001) is None


def test_noise_is_promised_nothing():
    result = analyze(*gaussian_classes(102, 10, shift=0), model="linear")
    assert result.learning_curve(1000)["error"].item() == result.evaluation.error
    assert result.samples_needed(0.4) is None


def test_a_confounded_study_has_no_learning_curve():
    X, y = gaussian_classes(102, 10)
    result = analyze(X, y, batches=y, model="linear")
    assert result.samples_needed(0.4) is None
    with pytest.raises(ValueError, match="would not help"):
        result.learning_curve()


def test_only_features_with_evidence_are_named():
    assert analyze(*make_needle(102, random_state=0), model="linear").top_features == ["x999"]


def test_controls_are_no_predictions():
    X, y = gaussian_classes(106, 10, shift=2)
    result = analyze(X, ["QC"] * 3 + [None, *np.array(["a", "b"])[y[4:]]], model="linear")
    table = result.samples[:5]
    assert table["basis"].tolist() == ["control"] * 3 + ["final model", "held out"]
    assert table["predicted"].isna().tolist() == [True] * 3 + [False] * 2
    assert "predicted: 1 unlabelled sample." in result.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "deep"}, "auto, linear or flexible"),
        ({"model": "flexible", "max_features": 3}, "Leave one of them out"),
        ({"max_features": "few"}, "auto or a whole number"),
        ({"positive": "c"}, "classes, 'a', 'b'"),
        ({"sensitivity": 0.9}, "Name it with positive="),
        ({"positive": "a", "sensitivity": 90}, "between 0 and 1"),
        ({"positive": "a", "sensitivity": 0.9, "specificity": 0.9}, "cannot set both"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        analyze(gaussian_classes(12, 6)[0], list("ab") * 6, **options)


def test_a_large_study_whose_error_is_flat_promises_little():
    measured = pd.DataFrame({"n_samples": [30_000, 50_000, 80_000], "error": 0.1})
    curve = PowerLaw(measured, (0.098, 0.102), 0.5, has_evidence=True, n_samples=100_000)
    assert curve.at(160_000).error.item() > 0.095
