"""WideLDA's error and log loss: on a suite of real sets, on subsamples of them, and on simulations.

    python benchmarks/accuracy.py SUITE [PEERS.csv]

SUITE is a folder of .npz files with `X`, `y` and `folds` (repeats × samples). PEERS.csv has the
columns set, method, error and log_loss.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import report

from widelda import WideLDA
from widelda.datasets import make_needle

# samples, features, classes, informative features, their spread, and what is unusual
SIMULATIONS = {
    "dense": (70, 1500, 2, 1500, 0.1, {}),
    "sparse": (70, 1500, 2, 12, 0.7, {}),
    "correlated": (90, 1500, 3, 50, 0.45, {"factors": 6}),
    "heavy-tailed": (70, 1500, 2, 60, 0.55, {"tail": 2.5}),
    "unbalanced": (90, 1500, 3, 80, 0.4, {"shares": [0.65, 0.2, 0.15]}),
    "many classes": (72, 1500, 12, 200, 0.55, {"factors": 3}),
}


def suite(folder):
    for path in sorted(Path(folder).glob("*.npz")):
        data = np.load(path)
        yield path.stem, data["X"], np.unique(data["y"], return_inverse=True)[1], data["folds"]


def ridge():
    return make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-2, 6, 17)))


def pooled(X, y, splits):
    """WideLDA's error and log loss over all held-out samples."""
    wrong, losses = [], []
    for train, test in splits:
        probabilities = WideLDA().fit(X[train], y[train]).predict_proba(X[test])
        wrong.append(probabilities.argmax(axis=1) != y[test])
        losses.append(-np.log(probabilities[np.arange(len(test)), y[test]].clip(1e-15)))
    return np.concatenate(wrong).mean(), np.concatenate(losses).mean()


def against_ridge(X, y, splits):
    peer = np.mean([1 - ridge().fit(X[a], y[a]).score(X[b], y[b]) for a, b in splits])
    return {"WideLDA": pooled(X, y, splits)[0], "ridge": peer}


def stored_folds(folder, peers_file):
    rows = {}
    for name, X, y, folds in suite(folder):
        splits = [(np.flatnonzero(f != k), np.flatnonzero(f == k)) for f in folds for k in range(5)]
        rows[name] = pooled(X, y, splits)
    table = pd.DataFrame(rows, index=["error", "log_loss"]).T
    if peers_file:
        peers = pd.read_csv(peers_file).pivot(index="set", columns="method", values="error")
        peers = peers.drop(columns="prototype", errors="ignore")
        table = table.assign(best_peer=peers.idxmin(axis=1), its_error=peers.min(axis=1))
        behind = (table["error"] - peers["sklearn_ridge_cv"]).max()
        report("most points behind ridge on any set", 100 * behind, at_most=2.5, unit="")
    print(table.round(4).to_string())
    report("mean error", 100 * table["error"].mean(), at_most=10, unit="%")
    report("mean log loss", table["log_loss"].mean(), at_most=0.3, unit="")


def subsamples(folder):
    rows = {}
    for name, X, y, _ in suite(folder):
        size = min(len(y) // 2 + 2, max(60, 12 * (y.max() + 1)))
        splits = StratifiedShuffleSplit(3, train_size=size, random_state=2027).split(X, y)
        rows[name] = against_ridge(X, y, list(splits))
    print("Mean error on fresh small subsamples:\n", pd.DataFrame(rows).mean(axis=1).round(4))


def simulate(rng, n, p, n_classes, informative, spread, unusual):
    counts = np.round(n * np.array(unusual.get("shares", [1 / n_classes] * n_classes)))
    y = np.tile(np.repeat(np.arange(n_classes), counts.astype(int)), 8)
    X = rng.standard_t(unusual.get("tail", 1000), (len(y), p))
    if factors := unusual.get("factors"):
        X += rng.normal(size=(len(y), factors)) @ rng.normal(size=(factors, p)) / factors**0.5
    X[:, :informative] += spread * rng.normal(size=(n_classes, informative))[y]
    return X, y, [np.split(np.arange(len(y)), [len(y) // 8])]


def simulations():
    rng = np.random.default_rng(2027)
    rows = {
        name: pd.DataFrame([against_ridge(*simulate(rng, *shape)) for _ in range(5)]).mean()
        for name, shape in SIMULATIONS.items()
    }
    print(pd.DataFrame(rows).T.round(3))
    new = make_needle(10_000, random_state=rng)
    errors = [1 - WideLDA().fit(*make_needle(random_state=rng)).score(*new) for _ in range(20)]
    report("needle, mean of 20 studies", 100 * np.mean(errors), at_most=2, unit="%")
    for n, p in [(30, 20_000), (60, 50), (100, 1000)]:
        y, split = np.arange(n + 200) % 2, [np.split(np.arange(n + 200), [n])]
        losses = [pooled(rng.normal(size=(len(y), p)), y, split)[1] for _ in range(10)]
        report(f"log loss on {n} × {p} noise, mean of 10", np.mean(losses), at_most=0.72, unit="")


def main(folder=None, peers_file=None):
    if folder:
        stored_folds(folder, peers_file)
        subsamples(folder)
    simulations()


if __name__ == "__main__":
    main(*sys.argv[1:])
