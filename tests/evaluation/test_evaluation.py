import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest, f_oneway, false_discovery_control, ttest_ind, ttest_rel
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from support import gaussian_classes

from widelda import PenalizedLDA, WideLDA, evaluate
from widelda.datasets import make_needle
from widelda.inference.permutation import permutation_test
from widelda.study.inputs import check_training

QUICK = PenalizedLDA(0.5)


def quick_test(X, y, groups, rng):
    return permutation_test(check_training(None, X, y, groups=groups), rng)


def near_copies(seed, n_groups=10, p=200):
    rng, groups = np.random.default_rng(seed), np.arange(4 * n_groups) // 4
    X = rng.normal(size=(n_groups, p))[groups] + 0.05 * rng.normal(size=(len(groups), p))
    return X, groups % 2, groups


def test_matches_scikit_learns_cross_validation():
    (X, y), folds = gaussian_classes(60, 8, 3, shift=0.6), StratifiedKFold(4)
    result = evaluate(LogisticRegression(), X, y, cv=folds)
    expected = cross_val_predict(LogisticRegression(), X, y, cv=folds, method="predict_proba")
    np.testing.assert_allclose(result.probabilities, expected)
    np.testing.assert_allclose(result.confusion, confusion_matrix(y, expected.argmax(axis=1)))
    assert result.error == pytest.approx(np.mean(expected.argmax(axis=1) != y))
    np.testing.assert_allclose(
        result.auc, roc_auc_score(y, expected, multi_class="ovr", average=None)
    )
    assert result.balanced_error == pytest.approx(1 - result.recall.mean())


def test_feature_statistics_match_scipy():
    X, y = gaussian_classes(45, 30, 3)
    table = evaluate(RidgeClassifier(), X, y, cv=3).features.sort_index()
    expected = f_oneway(*(X[y == k] for k in range(3)))
    np.testing.assert_allclose(table["f_statistic"], expected.statistic)
    np.testing.assert_allclose(table["p_value"], expected.pvalue)
    means = np.array([X[y == k].mean(axis=0) for k in range(3)])
    np.testing.assert_array_equal(table["highest_in"], means.argmax(axis=0))


def test_a_discovery_passes_both_students_and_welchs_test():
    X, y = gaussian_classes(45, 30, 3)
    table = evaluate(RidgeClassifier(), X, y == 0, cv=3).features.sort_index()
    student, welch = (ttest_ind(X[y == 0], X[y > 0], equal_var=e).pvalue for e in (True, False))
    larger = false_discovery_control(np.maximum(student, welch))
    assert (table["fdr"] >= larger * (1 - 1e-9)).all()  # shuffles can only raise it
    is_found = larger <= 0.05
    assert is_found.any()
    np.testing.assert_allclose(table["fdr"][is_found], larger[is_found], rtol=1e-6)


def test_the_needle_is_found_and_named():
    X, y = make_needle(random_state=0)
    result = evaluate(WideLDA(), pd.DataFrame(X).add_prefix("g"), y, cv=5)
    assert (result.verdict, result.p_value <= 0.005) == ("predictive", True)
    assert result.features.iloc[0][["feature", "stability", "highest_in"]].tolist() == [
        "g999",
        1,
        0,
    ]
    assert result.features["stability"].iloc[1:].max() < 0.5


def test_selection_inside_a_pipeline_cannot_leak():
    X, y = gaussian_classes(40, 3000, shift=0)
    assert evaluate(make_pipeline(SelectKBest(k=10), QUICK), X, y).error > 0.3


def test_a_model_that_learns_nothing_scores_chance_exactly():
    X, y = gaussian_classes(30, 5)
    assert evaluate(DummyClassifier(), X, y).error == 0.5


def test_repeats_do_not_narrow_the_interval():
    result = evaluate(QUICK, *gaussian_classes(30, 10, shift=0.7))
    wilson = binomtest(round(result.error * 30), 30).proportion_ci(method="wilson")
    assert result.repeats > 1
    assert 1 < np.ptp(result.interval) / (wilson.high - wilson.low) <= 1.5


@pytest.mark.parametrize(("n", "p", "smallest"), [(14, 37, 2), (8, 100, 4), (14, 37, 7)])
def test_tiny_noise_gives_a_wide_interval_and_no_finding(n, p, smallest):
    X = gaussian_classes(n, p, shift=0, seed=2)[0]
    result = evaluate(WideLDA(), X, np.arange(n) < smallest)
    assert result.verdict == "no evidence"
    assert np.ptp(result.balanced_interval) > 0.5
    np.testing.assert_allclose(result.probabilities.sum(axis=1), 1)


def test_a_class_of_one_is_named():
    with pytest.raises(ValueError, match=r"'rare' has only 1 sample.*drop its rows"):
        evaluate(QUICK, gaussian_classes(7, 4)[0], ["a", "b"] * 3 + ["rare"])


def test_groups_keep_near_copies_together():
    X, y, groups = near_copies(0)
    grouped = evaluate(WideLDA(), X, y, groups=groups, cv=5)
    assert grouped.error > 0.25
    assert grouped.verdict == "no evidence"
    assert evaluate(QUICK, X, y, groups="none").error < 0.05


def test_exact_copies_in_wide_data_stay_together_unasked():
    X, y = gaussian_classes(20, 200, shift=0)
    assert evaluate(QUICK, np.tile(X, (2, 1)), np.tile(y, 2)).error > 0.25


class Spy(ClassifierMixin, BaseEstimator):
    """Fails if it is asked about a group, held in the first feature, that it was trained on."""

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X[:, 0]
        return self

    def predict(self, X):
        assert not np.isin(X[:, 0], self.seen_).any()
        return self.classes_[np.zeros(len(X), dtype=int)]


def test_inner_searches_respect_the_groups_too():
    X, y, groups = near_copies(0, p=3)
    order = np.random.default_rng(0).permutation(len(y))
    X[:, 0] = groups
    search = make_pipeline(GridSearchCV(Spy(), {}, cv=3, error_score="raise"))
    assert evaluate(search, X[order], y[order], groups=groups[order]).error == 0.5


@pytest.mark.parametrize("design", ["plain", "tall", "grouped", "paired"])
def test_the_permutation_test_holds_its_level(design):
    p_values = []
    for seed in range(60):
        X, y, groups = near_copies(seed, 12, 3 if design == "tall" else 60)
        if design in ("plain", "tall"):
            X, groups = np.random.default_rng(seed).standard_t(3, X.shape), None
        y = np.arange(len(y)) % 2 if design == "paired" else y
        p_values.append(quick_test(X, y, groups, np.random.default_rng(seed)).p_value)
    assert np.mean(np.array(p_values) <= 0.05) <= 0.12
    assert 0.38 < np.mean(p_values) < 0.62


def test_pairing_reveals_a_small_shift_within_subjects():
    X, _, groups = near_copies(0, 12, 60)
    y = np.arange(48) % 2
    X[:, :5] += 0.1 * y[:, None]
    assert quick_test(X, y, groups, np.random.default_rng(0)).p_value < 0.01


def test_sequencing_depth_alone_is_no_finding():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.poisson(np.outer(1 + 2 * y, rng.lognormal(1, 1.5, 400)))
    result = evaluate(WideLDA(), X, y, cv=5)
    assert result.verdict == "no evidence"
    assert "totals alone predict the label" in result.summary()


def test_guessing_the_majority_does_not_look_good():
    X = gaussian_classes(60, 20, shift=0)[0]
    result = evaluate(DummyClassifier(), X, np.arange(60) < 6)
    assert (result.error, result.chance_error) == pytest.approx((0.1, 0.1))
    assert "With every class counted equally it is 50.0%" in result.summary()
    assert result.verdict == "no evidence"


def test_a_batch_effect_does_not_survive_leaving_batches_out():
    rng, batches = np.random.default_rng(0), np.arange(80) // 10
    y = (batches + (np.arange(80) % 10 == 0)) % 2
    X = rng.normal(size=(80, 300)) + rng.normal(size=(8, 300))[batches]
    result = evaluate(QUICK, X, y, batches=batches)
    assert result.batch.association == pytest.approx(0.8)
    unadjusted = evaluate(QUICK, X, y, groups="none").error
    assert min(result.batch.error, result.error) > unadjusted + 0.1
    assert "completely confounded" in evaluate(QUICK, X, y, batches=y).summary()


def test_a_copy_of_the_label_is_pointed_out():
    X, y = gaussian_classes(30, 10)
    X[:, 4] = y + 1
    assert "'x4' copies the label" in evaluate(QUICK, X, y, cv=3).summary()
    X[7, 4], X[2:, 5], X[:, 6] = np.nan, np.nan, 1
    assert evaluate(WideLDA(), X, y, cv=3).label_copies == ["x4"]


@pytest.mark.parametrize("model", [WideLDA(), RandomForestClassifier(5)], ids=repr)
def test_jobs_do_not_change_the_result(model):
    X, y = gaussian_classes(30, 50)
    one, two = (evaluate(model, X, y, cv=3, n_jobs=jobs) for jobs in (1, 2))
    np.testing.assert_allclose(one.probabilities, two.probabilities, atol=1e-12)
    assert one.p_value == two.p_value


def test_a_pipeline_may_encode_text_columns():
    y = np.arange(40) % 2
    table = pd.DataFrame({"colour": np.where(y, "red", "blue"), "size": np.arange(40.0)})
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"])), RidgeClassifier())
    assert evaluate(model, table, y).error == 0


def test_subjects_measured_in_every_batch_cast_no_doubt_on_the_separation():
    X, y, groups = near_copies(0)
    summary = evaluate(QUICK, X, y, groups=groups, batches=np.arange(40) % 2, cv=2).summary()
    assert "no leave-one-batch-out error." in summary


@pytest.mark.parametrize("nesting", ["search", "pipeline in a search", "search in a pipeline"])
def test_a_model_inside_a_search_gets_its_own_samples_groups(nesting):
    class NeedsGroups(Spy):
        def fit(self, X, y, groups=None):
            assert np.unique(np.column_stack([X[:, 0], groups]), axis=0).shape[0] == len(X) // 4
            return super().fit(X, y)

    X, y, groups = near_copies(0, p=3)
    X[:, 0] = groups
    inner = make_pipeline(NeedsGroups()) if nesting == "pipeline in a search" else NeedsGroups()
    model = GridSearchCV(inner, {}, cv=3, error_score="raise")
    model = make_pipeline(model) if nesting == "search in a pipeline" else model
    assert evaluate(model, X, y, groups=groups, cv=2).error == 0.5


def test_a_precomputed_kernel_is_refused_and_pairwise_margins_are_not_taken_for_classes():
    X, y = gaussian_classes(40, 5, 3, shift=5)
    with pytest.raises(ValueError, match="precomputed"):
        evaluate(SVC(kernel="precomputed"), X @ X.T, y)
    assert evaluate(SVC(decision_function_shape="ovo"), X, y, cv=3).auc.min() > 0.9


def false_alarms(make, trials=60):
    found = []
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        X, y, groups = make(rng)
        found.append(quick_test(X, y, groups, rng).p_value <= 0.05)
    return binomtest(sum(found), trials, 0.05, alternative="greater").pvalue


@pytest.mark.parametrize("sizes", [(8, 8), (24, 6)])
def test_a_class_that_only_varies_more_has_no_other_mean(sizes):
    y = np.repeat([0, 1], sizes)
    spread = 1 + 0.6 * y[:, None]
    assert false_alarms(lambda rng: (rng.normal(size=(len(y), 300)) * spread, y, None)) > 0.01


@pytest.mark.parametrize("p", [20, 300])
def test_measuring_cases_more_often_is_no_finding(p):
    groups = np.repeat(np.arange(20), [1] * 5 + [5] * 15)
    y = (groups >= 5).astype(int)
    assert false_alarms(lambda rng: (rng.normal(size=(len(y), p)), y, groups)) > 0.01


def test_sparse_counts_in_a_small_class_are_no_discoveries():
    tables = [
        evaluate(QUICK, rng.poisson(0.05, (40, 500)), np.arange(40) < 4, cv=2).features
        for rng in np.random.default_rng(0).spawn(10)
    ]
    assert sum((false_discovery_control(t["p_value"]) < 0.05).any() for t in tables) >= 5
    assert sum((t["fdr"] < 0.05).any() for t in tables) <= 2


@pytest.mark.parametrize("p", [6, 50, 70])
def test_copies_stay_on_one_side_of_every_fold(p):
    X, y = gaussian_classes(60, p, shift=0)
    originals = np.repeat(np.arange(60), 2)
    for split in evaluate(QUICK, X[originals], y[originals]).splits:
        assert not np.isin(originals[split.test], originals[split.train]).any()


def test_equal_rows_of_a_few_categories_are_separate_samples():
    X = np.random.default_rng(0).integers(2, size=(400, 2))
    result = evaluate(QUICK, X, X[:, 0])
    assert result.error == 0
    assert result.interval[1] < 0.03


@pytest.mark.parametrize("kind", [object, str])
def test_numbers_stay_numbers_whatever_their_columns_type(kind):
    X, y = make_needle(40, 30, random_state=0)
    frame = pd.DataFrame(X).add_prefix("g")
    found, expected = (evaluate(QUICK, each, y, cv=2) for each in (frame.astype(kind), frame))
    assert found.p_value == expected.p_value
    assert found.features["feature"].tolist() == expected.features["feature"].tolist()


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
def test_a_text_column_gives_named_indicators(make_frame):
    X, y = gaussian_classes(40, 1)
    frame = make_frame({"a": X[:, 0], "b": ["f", "f", "m", "m"] * 10})
    encoder = make_column_transformer((OneHotEncoder(), ["b"]), remainder="passthrough")
    result = evaluate(make_pipeline(encoder, QUICK), frame, y, feature_names=["dose", "sex"], cv=2)
    assert set(result.features["feature"]) == {"dose", "sex_f", "sex_m"}


def test_a_stack_is_evaluated_by_groups():
    X, y, groups = near_copies(0, 20)
    stack = StackingClassifier([("tuned", PenalizedLDA()), ("ridge", RidgeClassifier())], cv=3)
    assert evaluate(stack, X, y, groups=groups, cv=2).error > 0.25


def test_samples_that_share_a_haplotype_are_no_copies():
    rng = np.random.default_rng(0)
    kinds = rng.integers(12, size=400)
    X, y = rng.integers(2, size=(12, 60))[kinds], rng.random(400) < np.where(kinds % 2, 0.9, 0.1)
    result = evaluate(WideLDA(), X, y, cv=2)
    assert (result.verdict, result.n_copies) == ("predictive", 0)
    assert result.error < 0.15


def test_copies_of_binary_rows_are_copies_and_are_named():
    findings = 0
    for seed in range(20):
        X = (np.random.default_rng(seed).random((60, 30)) < 0.1).repeat(3, axis=0)
        result = evaluate(QUICK, X, (np.arange(60) % 2).repeat(3), cv=2)
        findings += result.verdict in ("predictive", "different")
        assert result.n_copies >= 2 * X.any(axis=1).sum() / 3  # rows of zeros are no copies
        assert "Exact copies" in result.summary()
    assert findings <= 3  # one is expected at a level of 5%


def test_rows_of_zeros_are_no_copies():
    X, y = gaussian_classes(300, 10)
    X[::3] = 0
    assert evaluate(QUICK, X, y, cv=2).n_copies == 0


def test_a_copy_does_not_make_the_folds_depend_on_the_units():
    X, y = gaussian_classes(40, 100)
    X[-2] = X[0]
    plain, scaled = (evaluate(QUICK, each, y, cv=4) for each in (X, X * 1e8))
    np.testing.assert_allclose(plain.probabilities, scaled.probabilities, atol=1e-6)


def overdispersed(rng, means):
    return rng.poisson(means * rng.gamma(5, 0.2, means.shape))


def test_paired_counts_that_differ_only_in_depth_are_no_finding():
    groups, y, alarms = np.arange(40) // 2, np.arange(40) % 2, 0
    for rng in np.random.default_rng(0).spawn(10):
        rates = rng.lognormal(0, 1.5, 500) * rng.lognormal(0, 1, (20, 1))[groups]
        X = overdispersed(rng, rates * (1 + 0.6 * y[:, None]))
        alarms += evaluate(QUICK, X, y, groups=groups, cv=2).p_value <= 0.05
    assert alarms <= 2


def test_failed_libraries_do_not_hide_a_signal():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 30)
    means = np.outer((1 + y) * np.r_[[0.002] * 3, [1] * 57], rng.lognormal(1, 1.5, 300))
    means[30:, :15] *= 3
    assert evaluate(QUICK, overdispersed(rng, means), y, cv=2).p_value <= 0.005


def test_one_small_group_does_not_hide_a_signal():
    groups = np.repeat(np.arange(16), [1] + [9] * 7 + [10] * 8)
    X, y = np.random.default_rng(0).normal(size=(len(groups), 300)), (groups >= 8).astype(int)
    X[:, :10] += y[:, None]
    assert quick_test(X, y, groups, np.random.default_rng(0)).p_value <= 0.01


def test_paired_features_get_the_paired_t_test():
    X, y = gaussian_classes(30, 20)
    groups = np.arange(30) // 2
    X += 3 * np.random.default_rng(1).normal(size=(15, 20))[groups]
    table = evaluate(QUICK, X, y, groups=groups, cv=2).features.sort_index()
    np.testing.assert_allclose(table["p_value"], ttest_rel(X[::2], X[1::2]).pvalue)


def test_a_small_class_that_varies_more_gives_no_discoveries():
    y = np.repeat([0, 1], [40, 8])
    X = np.random.default_rng(0).normal(size=(48, 300)) * (1 + y[:, None])
    table = evaluate(QUICK, X, y, cv=2).features
    assert false_discovery_control(table["p_value"]).min() < 0.05 < table["fdr"].min()


def test_a_study_too_small_for_any_finding_says_so():
    result = evaluate(QUICK, *gaussian_classes(6, 20, shift=20))
    assert result.permutation.least_p_value == pytest.approx(2 / 20, abs=0.03)
    assert "With so few samples" in result.summary()
