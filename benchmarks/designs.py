"""Simulated studies in which something other than the label separates the samples.

Each function takes a generator and the size of a true effect, and gives X, y and the keywords of
`evaluate`. With an effect, exactly the first `N_TRUE` features differ between the classes.
"""

import numpy as np

N_TRUE = 15


def _noise(rng, y, effect, p=250):
    X = rng.standard_normal((len(y), p))
    X[:, :N_TRUE] += 1.8 * effect * np.outer(y % 2, (-1) ** np.arange(N_TRUE))
    return X


def plain(rng, effect):
    y = np.arange(40) % 2
    return _noise(rng, y, effect), y, {}


def batches(rng, effect):
    """Three batches with 20%, 50% and 80% cases, which differ in level and in spread."""
    batch = np.arange(60) // 20
    y = (np.arange(60) % 20 < np.array([4, 10, 16])[batch]).astype(int)
    X = _noise(rng, y, effect) * (1 + 0.2 * batch[:, None]) + rng.standard_normal((3, 250))[batch]
    return X, y, {"batches": batch}


def incomplete_batches(rng, effect):
    """Four classes, of which each batch holds only two."""
    batch = np.arange(64) // 16
    y = (batch + np.arange(64) % 2) % 4
    return _noise(rng, y, effect) + rng.standard_normal((4, 250))[batch], y, {"batches": batch}


def covariates(rng, effect):
    """Cases are older and more often men, and age acts on the features along a curve."""
    y = np.arange(80) % 2
    age, is_man = rng.normal(50 + 10 * y, 10), rng.random(80) < 0.35 + 0.3 * y
    causes = np.c_[(age - 55) / 10, ((age - 45) / 15) ** 2, 2 * is_man]
    X = _noise(rng, y, effect) + causes @ rng.normal(0, 0.4, (3, 250))
    return X, y, {"covariates": {"age": age, "sex": np.where(is_man, "m", "f")}}


def replicates(rng, effect):
    """Subjects are measured two to four times, on top of factors that all features share."""
    subject = rng.permutation(np.repeat(np.arange(20), rng.integers(2, 5, 20)))
    own = _noise(rng, np.arange(20), 1.3 * effect)
    own += rng.standard_normal((20, 3)) @ rng.normal(0, 0.4, (3, 250))
    return own[subject] + rng.normal(0, 0.6, (len(subject), 250)), subject % 2, {}


def jittered_copies(rng, effect):
    """The small class was topped up with noisy copies of itself."""
    y = np.repeat([0, 1], [36, 12])
    rows = np.r_[:48, rng.integers(36, 48, 24)]
    return _noise(rng, y, effect)[rows] + rng.normal(0, 0.02, (72, 250)), y[rows], {}


def unequal_spread(rng, effect):
    """A small class varies far more in half of the features."""
    y = np.repeat([0, 1], [45, 12])
    X = _noise(rng, y, effect, p=60)
    X[y == 1, 30:] *= 2.5
    return X, y, {}


def counts(rng, effect, ratio=3.0, p=500):
    """The cases were sequenced deeper."""
    y = np.arange(50) % 2
    rates = np.exp(np.r_[np.full(N_TRUE, 3.5), rng.normal(0.5, 2, p - N_TRUE)])
    rates = rates * np.exp(0.6 * _noise(rng, y, effect, p))
    return rng.poisson(rates * (ratio**y * rng.lognormal(0, 0.4, 50))[:, None]), y, {}


def estimated_counts(rng, effect):
    """Pairs of genes share their reads in uncertain parts."""
    X, y, _ = counts(rng, effect)
    X, parts = X.astype(float), rng.random((len(y), 100))
    X[:, -200:-100], X[:, -100:] = X[:, -100:] * parts, X[:, -100:] * (1 - parts)
    return X.round(2), y, {}


def relative_abundances(rng, effect):
    X, y, _ = counts(rng, effect)
    return X / X.sum(axis=1, keepdims=True), y, {}


def log_cpm(rng, effect):
    """As voom gives them, saved with four decimals."""
    X, y, _ = counts(rng, effect)
    return np.log2(1e6 * (X + 0.5) / (X.sum(axis=1, keepdims=True) + 1)).round(4), y, {}


def log_tpm(rng, effect):
    X, y, _ = counts(rng, effect, ratio=1.8)
    X = X / rng.lognormal(0, 0.7, X.shape[1])
    return np.log2(1 + 1e6 * X / X.sum(axis=1, keepdims=True)), y, {}


def undetected(rng, effect):
    """Low values are missing, as in proteomics."""
    y = np.arange(40) % 2
    X = _noise(rng, y, effect) + np.r_[np.full(N_TRUE, 22.5), rng.normal(24, 2, 250 - N_TRUE)]
    return np.where(X < 22, np.nan, X), y, {}


DESIGNS = [plain, batches, incomplete_batches, covariates, replicates, jittered_copies]
DESIGNS += [unequal_spread, counts, estimated_counts, relative_abundances, log_cpm, log_tpm]
DESIGNS += [undetected]
