"""Studies whose right answer is known: one seeded case of each kind."""

from dataclasses import replace

import designs
import numpy as np
import pandas as pd
import pytest
from scipy.stats import f as f_distribution
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from support import gaussian_classes

from widelda import PenalizedLDA, WideLDA, evaluate
from widelda.core.labels import Labels
from widelda.study.confounders import Confounders
from widelda.study.inputs import check_training

QUICK = PenalizedLDA(0.5)


def discoveries(result):
    return set(result.features.index[result.features["fdr"] <= 0.05])


@pytest.mark.parametrize("design", designs.DESIGNS, ids=lambda design: design.__name__)
def test_another_cause_is_no_finding_and_hides_no_effect(design):
    nulls = []
    for rng in np.random.default_rng(0).spawn(4):
        X, y, options = design(rng, 0)
        nulls.append(evaluate(WideLDA(), X, y, cv=3, **options))
    assert sum(result.p_value <= 0.05 or bool(discoveries(result)) for result in nulls) <= 1
    assert np.mean([r.balanced_error - r.balanced_chance_error for r in nulls]) > -0.14  # 3.5 s.e.

    X, y, options = design(np.random.default_rng(1), 1)
    result = evaluate(WideLDA(), X, y, cv=4, **options)
    found, truth = discoveries(result), set(range(designs.N_TRUE))
    assert result.verdict == "predictive"
    assert len(found & truth) >= 10
    assert len(found - truth) <= 3


def test_overlap_weights_leave_nothing_of_batches_or_covariates_in_the_class_means():
    _, y, options = designs.covariates(np.random.default_rng(0), 0)
    confounders = Confounders.of(np.arange(80) // 27, options["covariates"])
    labels = confounders.overlap(Labels.unweighted(y)).balanced()
    before, after = (
        np.ptp(each.averaging @ confounders.columns(), axis=0)
        for each in (Labels.unweighted(y), labels)
    )
    assert before.max() > 0.5
    assert after.max() < 0.02


@pytest.mark.parametrize("design", [designs.batches, designs.incomplete_batches])
def test_a_rule_that_sees_only_the_batch_does_no_better_than_chance(design):
    _, y, options = design(np.random.default_rng(0), 0)
    batch = np.eye(4)[options["batches"]] + np.random.default_rng(0).normal(0, 1e-3, (len(y), 4))
    result = evaluate(QUICK, batch, y, **options)
    assert result.balanced_chance_error == pytest.approx(0.5)
    assert result.balanced_error > 0.4


def gain_from_knowing_the_batch(rng):
    y = np.arange(880) % 2
    # In training, the batch is the label for all but twelve samples; later it is independent.
    batch = np.r_[1 - y[:12], y[12:80], np.arange(800) // 400]
    X = rng.normal(size=(880, 300)) + np.outer(batch, rng.normal(0, 0.7, 300))
    X[:, :100] += 0.35 * y[:, None]
    study = check_training(None, X[:80], y[:80])
    adjusted, unaware = (
        WideLDA().fit_study(replace(study, confounders=given)).score(X[80:], y[80:])
        for given in (Confounders.of(batch[:80], {}), None)
    )
    return adjusted - unaware


def test_the_rule_ignores_a_batch_that_leans_on_the_label():
    assert np.mean([*map(gain_from_knowing_the_batch, np.random.default_rng(0).spawn(5))]) > 0.08


def test_feature_tests_are_those_of_the_linear_model_with_the_covariate():
    X, y = gaussian_classes(40, 12)
    age = np.random.default_rng(0).normal(size=40) + y
    table = evaluate(QUICK, X + np.outer(age, np.arange(12)), y, covariates=age, cv=2).features
    models = np.c_[np.ones(40), age], np.c_[np.ones(40), age, y]
    small, large = (np.linalg.lstsq(model, X)[1] for model in models)
    expected = f_distribution.sf((small - large) / (large / 37), 1, 37)
    np.testing.assert_allclose(table.sort_index()["p_value"], expected, rtol=1e-6)


def test_what_cannot_be_separated_from_the_label_is_named():
    X, y = gaussian_classes(45, 20, 3)
    other = np.random.default_rng(0).normal(size=45)
    result = evaluate(QUICK, X, y > 0, covariates={"age": (y > 0) + other / 20, "BMI": other}, cv=2)
    assert (result.verdict, result.confounded_with) == ("confounded", "'age'")
    assert "%" not in result.summary()
    assert "sets apart '2'" in evaluate(QUICK, X, y, batches=y == 2, cv=2).headline


def test_each_batch_has_its_own_error():
    X, y = gaussian_classes(60, 20, shift=3)
    batch = np.array(["a", "b", "c"])[np.arange(60) // 20]
    X[batch == "c"] = gaussian_classes(20, 20, shift=0, seed=5)[0]
    table = evaluate(QUICK, X, y, batches=batch, cv=2).batch.by_batch.set_index("batch")
    assert table.loc["a", "high"] < 0.3 < table.loc["c", "error"]


def test_paired_samples_can_be_ordered_where_they_cannot_be_classified():
    rng, subject, y = np.random.default_rng(0), np.arange(40) // 2, np.arange(40) % 2
    X = 5 * rng.normal(size=(20, 1))[subject] + y[:, None] + rng.normal(0, 0.1, (40, 1))
    result = evaluate(QUICK, X, y, groups=subject, cv=4)
    assert result.error > 0.3
    assert result.paired_order.value == 1


def test_grouping_can_be_turned_off():
    subject = np.random.default_rng(0).permutation(np.arange(60) // 3)
    own, noise = np.random.default_rng(1).normal(size=(2, 60, 300))
    X = own[subject] + noise
    y = subject % 2
    grouped, plain = (evaluate(QUICK, X, y, groups=g, cv=4) for g in (None, "none"))
    assert adjusted_rand_score(grouped.held_out.groups, subject) == 1
    assert "Repeated samples" in grouped.summary()
    assert plain.error < 0.15


def test_a_finding_that_rests_on_a_few_replicates_is_none():
    findings = 0
    for rng in np.random.default_rng(0).spawn(8):
        subject = np.r_[:40, :16]
        X = rng.normal(size=(40, 400))[subject] + rng.normal(0, 0.5, (56, 400))
        findings += evaluate(QUICK, X, subject % 2, cv=2).p_value <= 0.05
    assert findings <= 1


def test_lost_diversity_is_a_finding_at_any_depth():
    X, y, _ = designs.counts(np.random.default_rng(0), 0)
    X[np.ix_(y == 1, np.flatnonzero(X.mean(axis=0) < 1)[::2])] = 0
    assert evaluate(WideLDA(), X / X.sum(axis=1, keepdims=True), y, cv=4).verdict == "predictive"


@pytest.mark.parametrize("model", [KNeighborsClassifier(), WideLDA(max_features=8)], ids=repr)
def test_depth_lowers_no_models_error(model):
    X, y, _ = designs.counts(np.random.default_rng(2), 0, ratio=6)
    assert evaluate(model, np.log1p(X), y, cv=5).error > 0.3


@pytest.mark.parametrize(
    "cv", [LeaveOneOut(), StratifiedKFold(10), KFold(10, shuffle=True, random_state=0)]
)
def test_any_folds_give_noise_an_error_of_a_half(cv):
    errors = [
        evaluate(PenalizedLDA(), *gaussian_classes(30, 60, shift=0, seed=seed), cv=cv).error
        for seed in range(5)
    ]
    assert 0.4 < np.mean(errors) < 0.62


def test_the_tests_see_only_what_a_pipeline_passes_on():
    X, y = gaussian_classes(40, 30, shift=0)
    X[:, 0] += 4 * y
    frame = pd.DataFrame(X).add_prefix("g")
    for step in (
        make_column_transformer(("drop", ["g0"]), remainder=StandardScaler()),
        FunctionTransformer(lambda values: np.asarray(values)[:, 1:]),
    ):
        result = evaluate(make_pipeline(step, QUICK), frame, y, cv=3)
        assert result.p_value > 0.05
        assert set(result.features["feature"]) == set(frame.columns[1:])
    selecting = make_pipeline(SelectKBest(k=2), QUICK)
    assert evaluate(selecting, *gaussian_classes(30, 2000, shift=0), cv=3).p_value > 0.05


@pytest.mark.parametrize("n", [24, 120])
def test_a_model_that_finds_more_than_the_means_is_tested_itself(n):
    X, y = gaussian_classes(n, 30, shift=0)
    result = evaluate(SVC(), X * (1 + 3 * y[:, None]), y)
    assert result.permutation.p_value > 0.05
    assert (result.verdict, result.model_test.is_refitted) == ("predictive", n == 24)


def test_the_balanced_error_is_that_of_equal_priors_and_the_error_follows_given_ones():
    rng, y = np.random.default_rng(0), np.arange(400) < 20
    X = rng.normal(size=(400, 3)) + [2, 0, 0] * y[:, None]
    usual = evaluate(QUICK, X, y, cv=4)
    even = evaluate(PenalizedLDA(0.5, priors="equal"), X, y, cv=4, priors="equal")
    assert usual.balanced_error == pytest.approx(even.error)
    assert usual.balanced_error < 1 - usual.recall.mean() - 0.1


def test_labels_join_a_frame_by_its_index():
    X, y = gaussian_classes(30, 10, shift=3)
    names = [f"s{i}" for i in range(30)]
    assert (
        evaluate(QUICK, pd.DataFrame(X, names), pd.Series(y, names)[::-1].sort_index()).error < 0.1
    )
