"""For each safeguard of the verdict, the error and the interval, studies that go wrong without it.

A limit on a count of findings lies between the rates with and without the safeguard.
"""

import designs
import numpy as np
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from widelda import PenalizedLDA, evaluate
from widelda.inference.intervals import error_interval
from widelda.inference.permutation import permutation_test
from widelda.study.inputs import check_training


def evaluations(study, count, model=None):
    """The results of `count` draws of a study, which gives X, y and keywords for `evaluate`."""
    model = PenalizedLDA(0.5) if model is None else model
    draws = map(study, np.random.default_rng(0).spawn(count))
    return [evaluate(model, X, y, **{"cv": 2} | options) for X, y, options in draws]


def findings(study, count, model=None):
    return sum(result.is_finding for result in evaluations(study, count, model))


def rejections(study, count):
    """By the test of means alone. It is quicker, and a model may rightly find unequal spreads."""
    rngs = np.random.default_rng(0).spawn(count)
    tests = [permutation_test(check_training(None, *study(rng)), rng) for rng in rngs]
    return sum(test.p_value <= 0.05 for test in tests)


def normal_classes(rng, sizes, p):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return rng.normal(size=(len(y), p)), y


def mean_error(results):
    return np.mean([result.balanced_error for result in results])


def discoveries(result):
    return int((result.features["fdr"] <= 0.05).sum())


def test_a_small_class_that_varies_along_factors_of_its_own_has_no_other_mean():
    """The ridge statistic is scaled by its excess spread."""

    def study(rng):
        X, y = normal_classes(rng, [40, 8], 200)
        X[y == 1] += 2 * rng.normal(size=(8, 8)) @ rng.normal(size=(8, 200))
        return X, y

    assert rejections(study, 80) <= 13


def test_a_small_class_that_varies_more_in_a_few_features_has_no_other_mean():
    """The largest F must also stand out in the wild bootstrap, however many classes there are."""

    def study(rng):
        X, y = normal_classes(rng, [14] * 6 + [8], 60)
        X[y == 6, :5] *= 6
        return X, y

    assert rejections(study, 150) <= 25


def test_that_holds_among_classes_of_equal_size_too():
    def study(rng):
        X, y = normal_classes(rng, [8] * 7, 200)
        X[y == 0, :10] *= 4
        return X, y

    assert rejections(study, 150) <= 16


def test_a_small_class_that_varies_less_is_found():
    """The largest F is studentised by each class's own spread."""

    def study(rng):
        X, y = normal_classes(rng, [40, 8], 100)
        X[y == 1, :3] = 0.3 * X[y == 1, :3] + 1.1
        return X, y, {}

    assert findings(study, 20) >= 14


def test_a_class_of_two_is_found_though_any_two_samples_agree_in_some_feature():
    """A class's own spread has a floor."""

    def study(rng):
        X, y = normal_classes(rng, [30, 2], 600)
        X[y == 1, :5] += 4
        return X, y

    assert rejections(study, 40) >= 33


def test_rare_features_that_one_class_averages_over_more_samples_are_no_finding():
    """Subjects are cut to comparable numbers of rows."""

    def study(rng):
        subject = np.repeat(np.arange(20), [1] * 10 + [8] * 10)
        return (rng.random((90, 100)) < 0.15).astype(float), subject >= 10, {"groups": subject}

    assert findings(study, 10) <= 3


def test_a_covariate_that_acts_along_a_curve_is_no_finding():
    """Labels are shuffled only within strata of the covariates."""

    def study(rng):
        log_dose = rng.normal(size=120)
        y = 2 * log_dose + rng.logistic(size=120) > 0
        X = rng.normal(size=(120, 40)) + np.outer(np.tanh(2 * log_dose), rng.normal(0, 2, 40))
        return X, y, {"covariates": {"dose": np.exp(log_dose)}}

    assert findings(study, 20) <= 5


def test_a_covariate_that_acts_at_both_extremes_does_not_lower_the_error():
    """A covariate enters with bends."""

    def study(rng):
        X, y = normal_classes(rng, [50, 50], 40)
        age = rng.normal(0, 1 + 2 * y)
        return X + np.outer(abs(age), rng.normal(size=40)), y, {"covariates": {"age": age}}

    assert mean_error(evaluations(study, 10)) > 0.42


def test_an_idle_covariate_that_goes_with_the_class_hides_no_effect():
    """The direction that an adjustment takes out of the hat matrix is filled in."""

    def study(rng):
        X, y = normal_classes(rng, [8, 8], 500)
        return X + 0.35 * y[:, None], y, {"covariates": rng.normal(1.5 * y)}

    assert sum(result.permutation.p_value <= 0.05 for result in evaluations(study, 30)) >= 9


def test_a_batch_that_differs_within_subjects_is_no_finding():
    def study(rng):
        subject, y = np.arange(60) // 2, np.arange(60) % 2
        batch = np.select([subject < 18, subject < 26], [y, subject % 2], 1 - y)
        X = rng.normal(size=(60, 50)) + rng.normal(size=(2, 50))[batch]
        return X, y, {"groups": subject, "batches": batch}

    assert findings(study, 10) <= 3


def test_rare_features_that_a_tiny_class_shares_by_luck_are_no_discoveries():
    """A feature's p-value is no less than the share of shuffled features that differ as much."""

    def study(rng):
        return (rng.random((60, 1000)) < 0.06).astype(float), np.arange(60) < 2, {}

    assert sum(discoveries(result) > 0 for result in evaluations(study, 8)) <= 2


def test_three_against_three_can_give_discoveries():
    """The features' null distribution comes from the shuffles least like the true labels."""

    def study(rng):
        X, y = normal_classes(rng, [3, 3], 400)
        X[y == 1, :20] += 12
        return X, y, {}

    assert np.mean([discoveries(result) for result in evaluations(study, 10)]) >= 10


def test_the_models_test_allows_for_folds_that_depend_on_each_other():
    """Perfect scores for three against three have p = 1/20 in a fold. Vovk and Wang ask e times."""
    X, y = normal_classes(np.random.default_rng(0), [30, 30], 30)
    rows = np.arange(60)
    folds = [(rows[rows % 10 != fold], rows[rows % 10 == fold]) for fold in range(10)]
    result = evaluate(SVC(), X * (1 + 3 * y[:, None]), y, cv=folds)
    assert result.verdict == "predictive"
    assert result.model_test.is_refitted  # e / 20 was not enough


def reads(rng, depths, p=150):
    return rng.poisson(np.outer(depths, rng.lognormal(0, 1.5, p)))


def pairs(rng, n_pairs, noise, effect=0.0):
    """Forty subjects, of whom some were measured twice."""
    subject = np.r_[:40, :n_pairs]
    X = rng.normal(size=(40, 400))[subject] + rng.normal(0, noise, (len(subject), 400))
    X[subject % 2 == 1, :10] += effect
    return X, subject % 2, {}


def test_a_close_call_hangs_less_on_the_seed_than_one_thinning_does():
    """The p-value is the median of three thinnings."""
    X, y, _ = designs.counts(np.random.default_rng(0), 0.3, ratio=20, p=100)
    reported, single = [], []
    for seed in range(40):
        result = evaluate(PenalizedLDA(0.5), X, y, cv=2, random_state=seed)
        reported.append(result.p_value)
        thinned_once = result.plan.prepared.study
        single.append(permutation_test(thinned_once, np.random.default_rng(seed)).p_value)
    assert np.std(np.log(reported)) < 0.9 * np.std(np.log(single))
    assert abs(np.mean(np.log(reported) - np.log(single))) < 0.5  # and is not the luckiest


def test_depths_that_only_vary_more_in_one_class_are_no_finding():
    """Depth is tested for its spread."""

    def study(rng):
        y = np.arange(60) % 2
        depths = np.exp(np.resize([0, 1.2, 0, -1.2], 60) + rng.normal(0, 0.1, 60))
        return np.log1p(reads(rng, depths)), y, {}

    assert findings(study, 8, KNeighborsClassifier()) <= 2


def test_a_few_extreme_libraries_do_not_hide_that_one_class_is_deeper():
    """Depth is tested by its ranks."""

    def study(rng):
        y = np.arange(60) % 2
        depths = 2.0**y * rng.lognormal(0, 0.1, 60)
        depths[:4] = 50, 0.005, 50, 0.005
        return reads(rng, depths), y, {}

    assert findings(study, 8, KNeighborsClassifier()) <= 2


def test_a_covariate_that_sets_the_depth_does_not_hide_that_one_class_is_deeper():
    """Depth is tested for its mean, which follows such a covariate more closely than ranks do."""

    def study(rng):
        y, log_input = np.arange(60) % 2, np.r_[-2, 2, rng.normal(0, 0.3, 28)].repeat(2)
        return reads(rng, 3 * np.exp(log_input) * 1.05**y, 300), y, {"covariates": log_input}

    assert sum("thinned" in result.summary() for result in evaluations(study, 8)) >= 7


def test_depths_are_matched_under_the_weights_of_the_batches():
    """Cases are deeper in each batch, but most of them are in the shallow batch."""

    def study(rng):
        batch = np.arange(120) // 60
        y = np.arange(120) % 60 < np.array([48, 12])[batch]
        depths = 0.3 * 10.0**batch * 3.0**y * rng.lognormal(0, 0.05, 120)
        return np.log1p(reads(rng, depths)), y, {"batches": batch}

    assert abs(mean_error(evaluations(study, 8, SVC())) - 0.5) < 0.07


def test_totals_that_differ_only_by_rounding_raise_no_caution():
    def study(rng):
        y = np.arange(40) % 2
        return rng.dirichlet(np.ones(50), 40) * (1 - 1e-4 * y[:, None]), y, {}

    assert not any("totals" in result.summary() for result in evaluations(study, 3))


def test_a_finding_that_rests_on_noisy_replicates_is_none():
    assert findings(lambda rng: pairs(rng, 24, noise=1.5), 10) <= 3


def test_a_real_effect_has_its_subjects_error_where_all_samples_are_in_pairs():
    def study(rng):
        return pairs(rng, 40, noise=1.2, effect=1.5)

    def named(rng):
        return *study(rng)[:2], {"groups": np.r_[:40, :40]}

    assert mean_error(evaluations(study, 8)) > mean_error(evaluations(named, 8)) - 0.05


def test_pairs_that_were_left_apart_raise_a_caution():
    results = evaluations(lambda rng: pairs(rng, 20, noise=1.2, effect=1.5), 8)
    assert sum("the error is too low" in " ".join(each.cautions()) for each in results) >= 6


def test_the_users_folds_do_not_train_on_a_held_out_samples_replicate():
    def study(rng):
        return *pairs(rng, 40, noise=0.3)[:2], {"cv": KFold(5, shuffle=True, random_state=0)}

    assert mean_error(evaluations(study, 4)) > 0.35


def test_one_feature_shows_no_replicates():
    results = evaluations(lambda rng: (rng.normal(size=(40, 1)), np.arange(40) % 2, {}), 10)
    assert not any("Repeated samples" in result.summary() for result in results)


def test_a_class_that_occurs_only_among_the_old_does_not_waste_the_young():
    """Where a class is all but absent, the others are still compared."""

    def study(rng):
        y = np.arange(90) % 3
        age = rng.uniform(np.array([20, 20, 55])[y], 80)
        return rng.normal(size=(90, 20)), y, {"covariates": {"age": age}}

    assert np.mean([result.plan.effective_size for result in evaluations(study, 10)]) > 60


def test_the_interval_covers_chance_on_noise():
    """It is stretched, since folds share their training samples."""

    def study(rng):
        return rng.normal(size=(100, 30)), np.arange(100) % 2, {"cv": 5}

    low, high = np.transpose([result.interval for result in evaluations(study, 150)])
    assert np.mean((low <= 0.5) & (high >= 0.5)) >= 0.92


def test_the_interval_covers_where_a_few_subjects_are_wrong_as_a_whole():
    """The design effect counts, and is taken to be large until enough subjects show otherwise."""
    rng, subject, weights = np.random.default_rng(0), np.arange(240) // 20, np.full(240, 1 / 240)
    mistakes = (rng.random((300, 12)) < 0.1)[:, subject] | (rng.random((300, 240)) < 0.05)
    truth = 1 - 0.9 * 0.95
    low, high = np.transpose([error_interval(1.0 * each, weights, subject) for each in mistakes])
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93
