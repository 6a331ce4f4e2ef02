"""The one test of whether a rule is clearly better than another."""

import numpy as np
import pytest
from scipy.stats import ttest_rel

from widelda.inference.better_rule import is_clearly_better


def test_where_losses_scatter_widely_it_is_a_paired_t_statistic_above_one():
    rng, verdicts = np.random.default_rng(0), []
    for losses, rival in rng.exponential(size=(200, 2, 100)):
        t = ttest_rel(rival, losses).statistic * np.sqrt(100 / 99)
        verdicts.append(is_clearly_better(losses, rival, np.ones(100)))
        assert verdicts[-1] == (t > 1)
    assert np.mean(verdicts) == pytest.approx(0.16, abs=0.07)


def test_holding_each_sample_out_again_adds_no_evidence():
    for losses, rival in np.random.default_rng(0).exponential(size=(50, 2, 30)):
        thrice = is_clearly_better(losses.repeat(3), rival.repeat(3), np.full(90, 1 / 3))
        assert thrice == is_clearly_better(losses, rival, np.ones(30))


@pytest.mark.parametrize(
    ("n", "loss", "rival", "least", "expected"),
    [
        (50, 0.0, 0.01, 1, False),  # half a nat in all
        (50, 0.0, 0.05, 1, True),
        (50, 0.0, 0.05, 3, False),
        (10_000, 0.495, 0.5, 1, False),  # 50 nats, but 1% of the loss
        (10_000, 0.45, 0.5, 1, True),
    ],
)
def test_a_steady_gain_must_be_large_enough(n, loss, rival, least, expected):
    assert is_clearly_better(np.full(n, loss), np.full(n, rival), np.ones(n), least) == expected
