"""Intervals for the AUC and for a class's rates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest, norm

from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.roc import auc_intervals, class_rates


def held_out(y, score, groups=None, repeats=1):
    rows = np.tile(np.arange(len(y)), repeats)
    scores, called = np.c_[-score, score][rows], (score > 0.5).astype(int)[rows]
    return HeldOut(y, groups, rows, 0 * rows, called, called, scores, scores)


Y = (np.arange(90) % 3 == 0).astype(int)
SCORE = np.round(Y + np.random.default_rng(0).normal(size=90), 1)  # with ties


def test_the_interval_is_delongs_over_all_pairs():
    wins = (np.sign(SCORE[Y == 1][:, None] - SCORE[Y == 0]) + 1) / 2
    variance = wins.mean(axis=1).var(ddof=1) / 30 + wins.mean(axis=0).var(ddof=1) / 60
    expected = norm.interval(0.95, wins.mean(), np.sqrt(variance))
    assert_allclose(auc_intervals(held_out(Y, SCORE)), [expected, expected])


def test_repeats_and_copies_within_a_subject_add_no_samples():
    once = auc_intervals(held_out(Y, SCORE))
    assert_allclose(auc_intervals(held_out(Y, SCORE, repeats=3)), once)
    copies = held_out(Y.repeat(3), SCORE.repeat(3), np.arange(90).repeat(3))
    assert_allclose(auc_intervals(copies), once)


@pytest.mark.parametrize("auc", [0.7, 0.95, 0.99])
def test_the_interval_covers_in_small_studies_up_to_a_perfect_auc(auc):
    rng, y = np.random.default_rng(1), np.arange(30) % 2
    scores = np.sqrt(2) * norm.ppf(auc) * y + rng.normal(size=(150, 30))
    low, high = np.transpose([auc_intervals(held_out(y, score))[1] for score in scores])
    assert np.mean((low <= auc) & (auc <= high)) >= 0.9


def test_rates_have_wilsons_intervals():
    called = SCORE > 0.5
    rates = class_rates(held_out(Y, SCORE, repeats=2), 1)
    for rate, among in zip(rates, [Y == 1, Y == 0, called, ~called], strict=True):
        counted = binomtest(int((called == Y)[among].sum()), int(among.sum()))
        assert_allclose(rate.value, counted.statistic)
        assert_allclose(rate.interval, counted.proportion_ci(method="wilson"))


def test_predictive_values_follow_bayes_rule_at_other_priors():
    rates = class_rates(held_out(Y, SCORE), 1, priors=np.array([0.99, 0.01]))
    true, false = 0.01 * rates.sensitivity.value, 0.99 * (1 - rates.specificity.value)
    assert_allclose(rates.positive_predictive_value.value, true / (true + false))
