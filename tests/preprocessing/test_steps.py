import designs
import numpy as np
import pytest
from scipy.optimize import brentq

from widelda.core.blocks import Blocks
from widelda.core.low_rank import LowRank
from widelda.preprocessing.choice import preprocessed
from widelda.preprocessing.limit_fill import LimitFill
from widelda.preprocessing.normalisation import Normalisation
from widelda.preprocessing.sequencing import recognise, steps_to_amounts
from widelda.study.inputs import check_training

COUNTS, Y, _ = designs.counts(np.random.default_rng(0), 0)
TOTALS = COUNTS.sum(axis=1, keepdims=True)
FORMS = {
    "shares": (COUNTS / TOTALS).astype(np.float32),
    "rounded CPM": (1e6 * COUNTS / TOTALS).round(1),
    "log counts": np.log2(COUNTS + 1),
    "log10 shares": np.log10(COUNTS / TOTALS + 1e-6),
    "log1p of 10,000": np.log1p(1e4 * COUNTS / TOTALS),
    "voom": np.log2(1e6 * (COUNTS + 0.5) / (TOTALS + 1)),
    "centred log ratios": np.log(COUNTS + 1) - np.log(COUNTS + 1).mean(axis=1, keepdims=True),
}


def study(X, y=None):
    return check_training(None, X, np.arange(len(X)) % 2 if y is None else y, allow_nan=True)


@pytest.mark.parametrize("form", FORMS)
def test_counts_come_back_from_any_form(form):
    found = recognise(study(FORMS[form]))
    np.testing.assert_allclose(
        steps_to_amounts(found).apply(Blocks(FORMS[form])).dense(), COUNTS, rtol=0.01
    )


@pytest.mark.parametrize(
    "kind", ["rounded", "floored logarithms", "rescaled", "standardised", "two decimals"]
)
def test_other_values_are_not_taken_for_sequencing(kind):
    rng = np.random.default_rng(0)
    X = rng.lognormal(rng.normal(4, 1, 800), 0.5, (40, 800)).round().clip(20)
    X = {
        "rounded": X,
        "floored logarithms": np.log10(X),
        "rescaled": np.log10(
            (rng.integers(900, size=(40, 4000)) * rng.uniform(0.03, 0.1, (40, 1))).clip(20)
        ),
        "standardised": (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True),
        "two decimals": rng.normal(8, 0.3, (40, 800)).round(2),
    }[kind]
    assert recognise(study(X)) is None


@pytest.mark.parametrize("depth", [1, 0.05])
def test_abundant_features_do_not_move_the_size_factors(depth):
    rng = np.random.default_rng(0)
    rates = depth * np.tile(np.sort(rng.lognormal(1, 2, 1500))[::-1], (60, 1))
    rates[1::2, :10] *= 5
    X = rng.poisson(rates * rng.gamma(5, 0.2, rates.shape))
    sizes = Normalisation.fit(study(X), are_counts=True).sizes(Blocks(X))
    assert X[1::2].sum() > 1.5 * X[::2].sum()
    assert sizes[1::2].mean() / sizes[::2].mean() == pytest.approx(1, abs=0.12)


def test_a_size_factor_solves_its_equation():
    step = Normalisation.fit(study(COUNTS), are_counts=True)
    ratios = COUNTS[0, step.reference] / step.quartiles
    expected = brentq(lambda s: np.minimum(ratios, s).sum() - s * step.capped_means.sum(), 1, 1e9)
    assert step.sizes(Blocks(COUNTS[:1]))[0] == pytest.approx(expected)


def test_a_gap_gets_the_normal_conditional_mean():
    rng = np.random.default_rng(0)
    model = LowRank(rng.normal(size=9), rng.uniform(1, 2, 9), rng.normal(size=(9, 2)), 0.3)
    spreads = np.outer(model.spreads, model.spreads)
    covariance = (model.loadings @ model.loadings.T + 0.3 * np.eye(9)) * spreads
    x = np.r_[[np.nan] * 3, rng.normal(size=6)]
    shift = covariance[:3, 3:] @ np.linalg.solve(covariance[3:, 3:], (x - model.means)[3:])
    np.testing.assert_allclose(
        model.filled(Blocks(x[None])).dense()[0, :3], model.means[:3] + shift
    )


def correlated(rng):
    return rng.normal(size=(80, 3)) @ rng.normal(size=(3, 120)) + rng.normal(0, 0.1, (80, 120))


def test_random_gaps_are_filled_from_the_other_features():
    X = correlated(rng := np.random.default_rng(0))
    is_gap = rng.random(X.shape) < 0.1
    filled = preprocessed(study(np.where(is_gap, np.nan, X))).X.dense()
    assert (filled - X)[is_gap].std() < 0.15


@pytest.mark.parametrize("cause", ["one limit", "a limit for each feature", "one class"])
def test_gaps_below_a_limit_are_filled_low(cause):
    X = correlated(rng := np.random.default_rng(0))
    X += rng.normal(0, 3, 120)
    is_gap = {
        "one limit": X < -3,
        "a limit for each feature": np.quantile(X, 0.3, axis=0) > X,
        "one class": np.outer(np.arange(80) % 2, np.arange(120) < 3) > 0,
    }[cause]
    gappy = np.where(is_gap, np.nan, X)[:, ~is_gap.all(axis=0)]
    filled = LimitFill.fit(study(gappy)).apply(Blocks(gappy)).dense()
    assert (filled < np.nanmin(gappy, axis=0))[np.isnan(gappy)].all()
