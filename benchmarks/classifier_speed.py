"""PenalizedLDA and WideLDA against scikit-learn and against one Gram product.

    python benchmarks/classifier_speed.py [SUITE]

SUITE is the folder of real sets that accuracy.py takes.
"""

import sys
import warnings
from functools import partial

import numpy as np
from accuracy import suite
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegressionCV, RidgeClassifier, RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from timing import classes, extra_bytes, gram_seconds, report, seconds

from widelda import PenalizedLDA, WideLDA


def fit_seconds(model, X, y, **options):
    return seconds(partial(model.fit, X, y), **options)


def wide():
    ridge = RidgeClassifierCV(np.logspace(-2, 6, 20))
    for n, p in [(200, 20_000), (500, 200_000), (2000, 20_000)]:
        X, y = classes(n, p)
        size, time = f"{n:,} × {p:,}", partial(fit_seconds, X=X, y=y)
        fixed = time(PenalizedLDA(0.5))
        report(f"PenalizedLDA(0.5), {size}: of Gram", fixed / gram_seconds(X), at_most=2)
        report("  faster than LDA", time(LinearDiscriminantAnalysis()) / fixed, at_least=8)
        identity = time(PenalizedLDA(penalty="identity"))
        report(
            "  tuned, identity: faster than RidgeClassifierCV", time(ridge) / identity, at_least=1.5
        )
        scaled = time(make_pipeline(StandardScaler(), ridge))
        report("  tuned: of scaled RidgeClassifierCV", time(PenalizedLDA()) / scaled, at_most=2)
        if p == 200_000:
            for model in (PenalizedLDA(0.5), PenalizedLDA()):
                share = extra_bytes(partial(model.fit, X, y)) / X.nbytes
                report(f"  {model}: extra memory, of X", share, at_most=0.25)


def against_shrinkage_lda():
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)
    X, y = classes(100_000, 500)
    ours = fit_seconds(PenalizedLDA(0.5), X, y)
    report("PenalizedLDA(0.5), 100,000 × 500: of Gram", ours / gram_seconds(X), at_most=1.7)
    report("  faster than shrinkage LDA", fit_seconds(peer, X, y) / ours, at_least=3)
    estimating = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    report("  faster than Ledoit–Wolf LDA", fit_seconds(estimating, X, y) / ours, at_least=3)
    X, y = classes(100, 5000)
    ratio = fit_seconds(peer, X, y) / fit_seconds(PenalizedLDA(0.5), X, y, repeats=50)
    report("PenalizedLDA(0.5), 100 × 5,000: faster than shrinkage LDA", ratio, at_least=2000)


def self_tuned():
    X, y = classes(500, 200_000, dtype=np.float32)
    ratio = fit_seconds(WideLDA(), X, y) / gram_seconds(X)
    report("WideLDA, 500 × 200,000 float32: of Gram", ratio, at_most=25)
    report("  extra memory, of X", extra_bytes(partial(WideLDA().fit, X, y)) / X.nbytes, at_most=1)
    X, y = classes(100_000, 500)
    report(
        "WideLDA, 100,000 × 500: of Gram",
        fit_seconds(WideLDA(), X, y) / gram_seconds(X),
        at_most=15,
    )


def text_like(rng, n, keywords, p=50_000, words=340):
    """Zipf word frequencies, as rows of unit length: 0.5% nonzero.

    Two topics either tilt every word a little, or each have 300 keywords of their own.
    """
    topics = np.random.default_rng(0)
    tilt = np.exp(0.07 * topics.normal(size=(2, p)))
    if keywords:
        tilt = 1 + 2.0 * topics.permuted(np.tile(np.arange(p) < 300, (2, 1)), axis=1)
    frequencies = normalize(tilt / (np.arange(p) + 2), "l1")
    rows = np.arange(n).repeat(words)
    columns = np.concatenate([rng.choice(p, n // 2 * words, p=f) for f in frequencies])
    counts = sparse.csr_array(
        (np.ones(len(rows)), (rows.astype("i4"), columns.astype("i4"))), (n, p)
    )
    return normalize(counts.log1p()), np.arange(n) >= n // 2


def sparse_text(keywords):
    rng = np.random.default_rng(1)
    (X, y), new = text_like(rng, 20_000, keywords), text_like(rng, 10_000, keywords)
    ours, peer = PenalizedLDA(0.5), RidgeClassifier()
    ratio = fit_seconds(ours, X, y) / fit_seconds(peer, X, y)
    density = X.nnz / X.shape[0] / X.shape[1]
    report(
        f"PenalizedLDA(0.5), text at {density:.2%}, {keywords=}: of RidgeClassifier",
        ratio,
        at_most=1.5,
    )
    report("  extra memory", extra_bytes(partial(ours.fit, X, y)) / 1e9, at_most=1, unit=" GB")
    bar = 100 * peer.score(*new)
    report("  accuracy", 100 * ours.score(*new), at_least=bar, unit="%")
    report(
        "  accuracy, identity",
        100 * PenalizedLDA(0.5, penalty="identity").fit(X, y).score(*new),
        unit="%",
    )
    report("  accuracy, tuned", 100 * PenalizedLDA().fit(X, y).score(*new), unit="%")


def tiny():
    X, y = load_iris(return_X_y=True)
    peer = LinearDiscriminantAnalysis()
    bar = fit_seconds(peer, X, y, repeats=300), seconds(partial(peer.predict, X[:1]), 1000)
    for model in (PenalizedLDA(0.5), PenalizedLDA(), WideLDA()):
        report(
            f"{model}, fit on iris: of LDA",
            fit_seconds(model, X, y, repeats=100) / bar[0],
            at_most=1,
        )
        report(
            "  predict one sample", seconds(partial(model.predict, X[:1]), 1000) / bar[1], at_most=1
        )


def growth():
    for model in (PenalizedLDA(0.5), PenalizedLDA(), WideLDA()):
        for small, large in [((150, 30_000), (150, 300_000)), ((30_000, 150), (300_000, 150))]:
            fits = [partial(model.fit, *classes(*shape)) for shape in (small, large)]
            name = f"{model}, from {small} to {large}"
            report(f"{name}: time", seconds(fits[1], 3) / seconds(fits[0], 3), at_most=12)
            report(f"{name}: memory", extra_bytes(fits[1]) / extra_bytes(fits[0]), at_most=12)


def real_sets(folder):
    peer, times = make_pipeline(StandardScaler(), LogisticRegressionCV()), []
    for _, X, y, folds in suite(folder):
        train = X[folds[0] > 0], y[folds[0] > 0]
        with warnings.catch_warnings(action="ignore"):
            times.append(
                [fit_seconds(model, *train, repeats=2, budget=1) for model in (peer, WideLDA())]
            )
    theirs, ours = np.transpose(times)
    name = "WideLDA on the suite, faster than LogisticRegressionCV"
    report(f"{name}: geometric mean", np.exp(np.log(theirs / ours).mean()), at_least=3)
    report(f"{name}: total", theirs.sum() / ours.sum(), at_least=2)


def main(folder=None):
    for part in (wide, against_shrinkage_lda, self_tuned, tiny, growth):
        part()
    for keywords in (False, True):
        sparse_text(keywords)
    if folder:
        real_sets(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
