"""One decision, made once: the folds, the final model and every workflow agree about a study."""

import json
import re
from html import unescape

import designs
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from support import gaussian_classes

import widelda
from widelda import FlexibleLDA, WideLDA, analyze, compare, evaluate, plan, validate
from widelda.cli.main import main
from widelda.core import blocks
from widelda.methods.flexible import weighing
from widelda.methods.self_tuning import ensemble
from widelda.planning import values
from widelda.preprocessing import sequencing

QUICK = {"folds": 3, "repeats": 1}


def spread(n, p, seed):
    """The classes have equal means, and one varies more."""
    y = np.arange(n) % 2
    return np.random.default_rng(seed).normal(size=(n, p)) * (1 + 0.3 * y[:, None]), y


def triplicates(n, p, likeness, seed=0):
    rng = np.random.default_rng(seed)
    subject = rng.permutation(np.arange(n) // 3)
    own, noise = rng.normal(size=(2, n, p))
    return likeness**0.5 * own[subject] + (1 - likeness) ** 0.5 * noise, subject


@pytest.mark.parametrize(
    ("owner", "limit", "value", "is_learned"),
    [(blocks, "_LARGE_SHAPE", (110, 150), True), (weighing, "_MOST_SAMPLES", 110, False)],
)
def test_the_error_is_the_saved_models_where_the_folds_are_under_a_limit_and_the_study_is_over(
    monkeypatch, owner, limit, value, is_learned
):
    monkeypatch.setattr(owner, limit, value)
    result = analyze(*spread(120, 200, 0), **QUICK)
    true_error = 1 - result.model.score(*spread(2000, 200, 1))
    low, high = result.evaluation.interval
    assert low - 0.02 <= true_error <= high
    assert (true_error < 0.1) == is_learned


@pytest.mark.parametrize("route", ["exact", "iterative"])
def test_every_fit_takes_the_route_of_the_plan(monkeypatch, route):
    routes, search_of = set(), ensemble.search_of

    def spy(study, *others):
        routes.add(study.route.is_iterative)
        return search_of(study, *others)

    monkeypatch.setattr(blocks, "_LARGE_SHAPE", (50, 30))
    monkeypatch.setattr(ensemble, "search_of", spy)
    result = analyze(*gaussian_classes(60, 40, shift=2), route=route, model="linear", **QUICK)
    result.learning_curve()
    assert routes == {route == "iterative"}
    assert result.verdict == "predictive"


@pytest.mark.parametrize("n", [3000, 3003, 7002])
def test_unnamed_triplicates_are_found_however_many_rows_there_are(n):
    X, subject = triplicates(n, 100, 0.7, seed=n)
    result = evaluate(widelda.PenalizedLDA(0.5), X, subject % 2, cv=2)
    assert adjusted_rand_score(result.held_out.groups, subject) > 0.99
    assert result.verdict == "no evidence"


def test_a_long_study_says_how_it_was_searched_and_a_few_near_copies_are_still_found():
    X, y = gaussian_classes(4000, 60, shift=0)
    assert "500 samples that were compared with all" in plan(X, y)["groups"].evidence
    X[-100:] = X[:100] + np.random.default_rng(0).normal(0, 0.01, (100, 60))
    groups = plan(X, y).study.groups
    assert (groups[-100:] == groups[:100]).all()
    assert np.bincount(groups).max() < 10


def call_in(page):
    return unescape(re.search(r"<pre>(widelda\.analyze.*?)</pre>", page)[1])


def test_the_reports_call_repeats_the_run():
    X, subject = triplicates(60, 300, 0.6)
    y, batches = subject % 2, np.arange(60) % 2
    first = analyze(X, y, groups="none", batches=batches, priors={0: 1, 1: 3}, **QUICK)
    names = {"widelda": widelda, "X": X, "y": y, "batches": batches}
    assert eval(call_in(first.to_html()), names).summary() == first.summary()
    assert analyze(X, y, batches=batches, **QUICK).verdict != first.verdict


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_a_cohort_that_is_pasted_five_times_has_the_same_intervals(noise):
    model = WideLDA().fit(*gaussian_classes(60, 30))
    X, y = gaussian_classes(20, 30, seed=1)
    pasted = np.tile(X, (5, 1)) + np.random.default_rng(0).normal(0, noise, (100, 30))
    once, often = validate(model, X, y), validate(model, pasted, np.tile(y, 5))
    np.testing.assert_allclose(often.interval, once.interval, atol=1e-9)
    np.testing.assert_allclose(often.auc_interval, once.auc_interval, atol=0.01)
    assert "20 subjects" in often.summary()


def test_the_command_counts_a_cohorts_samples_of_one_name_once(tmp_path, capsys):
    analyze(*gaussian_classes(40, 5), **QUICK).save(tmp_path)
    X, y = gaussian_classes(30, 5, seed=1)
    names = [f"P{code}{at % 5}" for at, code in enumerate(y)]
    pd.DataFrame(X, names).add_prefix("x").assign(state=y).to_csv(path := tmp_path / "new.csv")
    words = [tmp_path / "model.widelda", path, "--label", "state", "--out", tmp_path / "new"]
    with pytest.raises(SystemExit):
        main(["validate", *map(str, words)])
    assert "On 30 samples of 10 subjects" in capsys.readouterr().out


def test_one_pair_of_replicates_hardly_changes_a_cohorts_calibration_interval():
    model = WideLDA().fit(*gaussian_classes(200, 10, shift=2))
    X, y = gaussian_classes(120, 10, shift=2, seed=1)
    X[0] += 4 * (X[y != y[0]].mean(axis=0) - X[y == y[0]].mean(axis=0))  # a confident mistake
    alone = validate(model, X, y, groups="none").slope.interval
    paired = validate(model, X, y, groups=np.arange(120).clip(max=118)).slope.interval
    np.testing.assert_allclose(paired, alone, atol=0.02)


def test_more_folds_than_subjects_are_refused_aloud_and_the_plan_has_the_true_number():
    with pytest.warns(UserWarning, match="there are 12 folds, not 30"):
        made = plan(*gaussian_classes(12, 5), folds=30, repeats=1)
    assert made["folds"].value == len(made.splits) == 12


def test_logarithms_of_shares_are_undone_before_their_totals_are_taken():
    X, y, _ = designs.counts(np.random.default_rng(0), 1)
    logs = np.log2(1 + 1e6 * X / X.sum(axis=1, keepdims=True))
    of_counts, of_logs = (WideLDA(normalize="total").fit(v, y).preprocess(v) for v in (X, logs))
    np.testing.assert_allclose(of_logs, of_counts, atol=1e-3)


def test_a_stated_adjustment_is_not_reported_as_a_finding_about_depth():
    X, y = np.random.default_rng(0).poisson(np.geomspace(0.2, 200, 200), (40, 200)), [0, 1] * 20
    for depth, given in ("thinning", X), ("covariate", X / X.sum(axis=1, keepdims=True)):
        result = analyze(given, y, depth=depth, **QUICK)
        assert result.evaluation.adjustments()
        assert "with the class" not in result.summary()


def test_analyze_compare_and_evaluate_give_one_error_on_counts_of_unequal_depth():
    X, y, _ = designs.counts(np.random.default_rng(0), 0.25, ratio=8)
    analysis = analyze(X, y, **QUICK)
    assert analysis.plan["depth"].value == "thinning"
    assert 0.05 < analysis.evaluation.error < 0.45
    compared = compare(X, y, ["widelda", "PLS-DA"], cv=3).table["error"]["widelda"]
    assert compared == analysis.evaluation.error == evaluate(FlexibleLDA(), X, y, cv=3).error


def metabolites():
    """Concentrations, of which the lowest are written as 0. One class has more of everything."""
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = np.exp(rng.normal(np.linspace(0, 6, 120), 1, (60, 120)) + 0.5 * y[:, None])
    return np.where(np.quantile(X, 0.3, axis=0) > X, 0, X), y


def test_concentrations_are_amounts_and_lose_nothing_to_depth():
    result = analyze(*metabolites(), **QUICK)
    assert (result.plan["values"].value, result.plan["depth"].value) == ("amounts", "none")
    assert result.evaluation.adjustments() == []
    assert result.verdict == "predictive"
    assert "sequencing" not in result.summary()


def test_what_is_stated_about_the_values_is_not_inferred():
    X, y, _ = designs.counts(np.random.default_rng(0), 0)
    stated = plan(X, y, values="amounts")
    assert (stated["values"].source, stated["depth"].value) == ("stated", "none")
    assert not stated.prepared.is_normalised
    assert plan(X[:, :19], y)["values"].value == "other"
    assert plan(X[:, :19], y, values="counts")["depth"].value == "thinning"
    with pytest.raises(ValueError, match="values='counts' cannot be right"):
        plan(X - X.mean(axis=0), y, values="counts")
    with pytest.raises(ValueError, match="says that these are logarithms"):
        plan(np.log2(metabolites()[0] + 1), metabolites()[1], values="log2", normalize="total")


def test_reads_per_kilobase_get_a_question_whose_answer_removes_the_finding():
    rng = np.random.default_rng(0)
    X, y, _ = designs.counts(rng, 0, ratio=2.5)
    X = 1e6 * X / X.sum(axis=1, keepdims=True) / rng.lognormal(0.7, 0.7, X.shape[1])
    assert "pass values='shares'" in evaluate(WideLDA(), X, y, cv=3).summary()
    assert not evaluate(WideLDA(), X, y, cv=3, values="shares").is_finding


@pytest.mark.parametrize(
    ("design", "kind"),
    [
        (designs.plain, "other"),
        (designs.counts, "counts"),
        (designs.relative_abundances, "shares"),
        (designs.log_cpm, "log2"),
        (designs.undetected, "log2"),
    ],
)
def test_the_kind_of_values_is_recognised_once(monkeypatch, design, kind):
    calls, recognise = [], sequencing.recognise

    def spy(*arguments):
        calls.append(arguments)
        return recognise(*arguments)

    for module in sequencing, values:
        monkeypatch.setattr(module, "recognise", spy)
    X, y, _ = design(np.random.default_rng(0), 1)
    result = analyze(X, y, **QUICK)
    result.learning_curve()
    assert (result.plan["values"].value, len(calls)) == (kind, 1)


def test_a_confounded_study_claims_no_adjustment_and_quotes_no_error(tmp_path):
    X, y = gaussian_classes(48, 30, shift=2)
    batches = 2 * y + np.arange(48) // 24
    analysis = analyze(X, y, batches=batches, **QUICK)
    comparison = compare(X, y, ["widelda", "PLS-DA"], batches=batches, cv=3)
    assert analysis.evaluation.batch.error is not None  # what is not shown keeps its attribute
    for result in analysis, comparison:
        page = re.sub(r"<(script|style).*?</\1>|<[^>]*>", "", result.to_html(), flags=re.DOTALL)
        for text in result.summary(), page:
            assert "No adjustment for the batch was possible" in text
            assert not re.search(r"\d%(?! of the variance)|weight", text)
    comparison.save(tmp_path)
    assert pd.read_csv(tmp_path / "comparison.csv")["error"].isna().all()


@pytest.mark.parametrize("options", [{}, {"positive": True, "sensitivity": 0.95}])
def test_the_first_figure_is_the_saved_models(options):
    def drawn(n, seed):
        y = np.arange(n) % 5 == 0
        return np.random.default_rng(seed).normal(size=(n, 4)) + 0.7 * y[:, None], y

    result = analyze(*drawn(600, 0), **options)
    first = float(re.search(r"([\d.]+)%", result.summary())[1]) / 100
    on_page = float(re.search(r'class="key">\s*<div><b>([\d.]+)%', result.to_html())[1]) / 100
    confusion = result.evaluation.confusion
    assert first == on_page == pytest.approx(1 - np.trace(confusion) / 600, abs=0.001)
    assert first == pytest.approx(1 - result.model.score(*drawn(20_000, 1)), abs=0.05)
    assert abs(first - result.evaluation.balanced_error) > 0.07


def test_a_comparison_describes_only_what_it_did():
    X, y, options = designs.batches(np.random.default_rng(0), 1)
    result = compare(X, y, ["widelda", "PLS-DA"], cv=3, **options)
    for text in result.summary(), result.to_html():
        assert "samples are weighted" in text
        assert not re.search("shuffle|feature(.|&#39;)s test", text)


@pytest.mark.parametrize(
    ("disease", "reference"),
    [
        ("cancer", "healthy"),
        ("CRC", "control"),
        ("AD", "Healthy Controls"),
        ("KO", "WT"),
        ("drug", "vehicle"),
        ("abnormal", "normal"),
        ("ER+", "ER-"),
        ("HER2-positive", "HER2-negative"),
        ("positive", "negative"),
        ("yes", "no"),
        ("Primary Tumor", "Solid Tissue Normal"),
        ("Responder", "non-responder"),
        ("Not healthy", "healthy"),
        ("Relapse", "no relapse"),
        ("Adenoma", "adjacent_normal"),
    ],
)
def test_a_class_named_like_a_control_is_the_reference(disease, reference):
    X, y = gaussian_classes(12, 3)
    assert plan(X, np.array([disease, reference])[y])["positive"].value == disease


@pytest.mark.parametrize(
    "names",
    [
        ("A", "B"),
        ("benign", "normal"),
        ("colon", "nose"),
        ("2", "10"),
        (2, 10),
        ("luminal", "triple-negative"),
        ("cataract", "normal-tension glaucoma"),
        ("adenoma", "non-Hodgkin"),
        ("poorly differentiated", "well differentiated"),
    ],
)
def test_otherwise_the_second_class_is_positive_by_default(names):
    X, y = gaussian_classes(12, 3)
    decision = plan(X, np.array(names)[y])["positive"]
    assert (decision.value, decision.source) == (names[1], "default")


def test_signs_and_sensitivity_refer_to_the_disease(tmp_path):
    rng, y = np.random.default_rng(0), np.array(["cancer", "healthy"] * 20)
    X = rng.lognormal(3, 0.3, (40, 10))
    X[y == "cancer", 0] *= 4
    result = analyze(X, y, **QUICK)
    marker = result.features.loc[0]
    assert marker["log2_fold_change"] == pytest.approx(2, abs=0.3)
    assert marker["weight"] > 0
    result.save(tmp_path)
    assert json.loads((tmp_path / "preprocessing.json").read_text())["positive"] == "cancer"
    assert validate(tmp_path / "model.widelda", X, y).positive == "cancer"
    assert validate(WideLDA().fit(X, y), X, y).positive == "cancer"


@pytest.mark.parametrize("name", ["features.csv", "plan.toml", "figures/roc.svg"])
def test_notes_in_a_result_survive_the_next_analysis(tmp_path, capsys, name):
    def run():
        with pytest.raises(SystemExit) as stop:
            main(["demo", "iris", "--out", str(tmp_path)])
        return stop.value.code

    assert run() == 0
    edited = (tmp_path / name).read_bytes().replace(b"\n", b",my note\n")
    (tmp_path / name).write_bytes(edited)
    assert run() == 2
    assert f"{name} in {tmp_path}, which someone has edited" in capsys.readouterr().err
    assert (tmp_path / name).read_bytes() == edited


def test_rendering_fits_nothing(monkeypatch, tmp_path):
    result = analyze(*gaussian_classes(40, 30, shift=2), **QUICK)
    assert result.exploration.power_law is not None
    for name in "eigh", "svd", "solve":
        monkeypatch.setattr(np.linalg, name, None)
    monkeypatch.setattr(
        "widelda.report.interactive.grand_tour", lambda *_, start, **__: start[None]
    )
    assert len(result.save(tmp_path)) > 10
