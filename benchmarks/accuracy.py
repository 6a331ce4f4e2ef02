"""The error, log loss and cost of WideLDA and FlexibleLDA, on real sets and on simulations.

    python benchmarks/accuracy.py DATA [--only PART] [--seed N]

DATA has the folders suite and suite2, of .npz files with `X`, `y` and `folds` (repeats × samples),
and peers.csv and peers2.csv, with the columns set, method, error and log_loss. With --seed, new
folds replace the stored ones. The part "minirocket" needs aeon, and runs only when it is named.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import PredefinedSplit, RepeatedStratifiedKFold, StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import classes, report

from widelda import FlexibleLDA, WideLDA
from widelda.datasets import make_needle

CURVES = "ucr_", "nir_", "ftir_"  # how the names of the sets of curves begin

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


def both_suites(folder):
    for part in ("suite", "suite2"):
        yield from ((part, *each) for each in suite(Path(folder, part)))


def pooled(X, y, splits):
    """Errors (%) and log losses over all held-out samples, and how often the rule stayed linear."""
    found = []
    for train, test in splits:
        flexible = FlexibleLDA().fit(X[train], y[train])
        columns = {"stayed linear": flexible.is_linear_}
        for name, model in {"WideLDA": flexible.linear_, "FlexibleLDA": flexible}.items():
            probabilities = model.predict_proba(X[test])
            columns[name] = 100 * (probabilities.argmax(axis=1) != y[test])
            columns[f"{name} loss"] = -np.log(
                probabilities[np.arange(len(test)), y[test]].clip(1e-15)
            )
        found.append(pd.DataFrame(columns))
    return pd.concat(found).mean()


def against_ridge(X, y, splits):
    ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-2, 6, 17)))
    peer = np.mean([1 - ridge.fit(X[a], y[a]).score(X[b], y[b]) for a, b in splits])
    return pd.Series({**pooled(X, y, splits), "ridge": 100 * peer})


def suites(folder, seed):
    rows, parts = {}, {}
    for part, name, X, y, folds in both_suites(folder):
        splits = [split for repeat in folds for split in PredefinedSplit(repeat).split()]
        if seed is not None:
            splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=seed).split(X, y)
        rows[name], parts[name] = pooled(X, y, splits), part
    peers = pd.concat(pd.read_csv(Path(folder, name)) for name in ("peers.csv", "peers2.csv"))
    peers = 100 * peers.pivot(index="set", columns="method", values="error")
    peers = peers.filter(regex="^prepared_|^minirocket")
    table = pd.DataFrame(rows).T.join(
        peers.rename(columns=lambda name: name.removeprefix("prepared_"))
    )
    is_curve = table.index.str.startswith(CURVES)
    groups = dict(iter(table.groupby(parts))) | {
        "curves": table[is_curve],
        "others": table[~is_curve],
    }
    means = pd.DataFrame({name: group.mean(skipna=False) for name, group in groups.items()})
    print(table.round(3).to_string(), means.round(3).to_string(), sep="\n\n")
    for name, target in {"suite": 9.4, "suite2": 13.7, "curves": 6.6}.items():
        report(
            f"FlexibleLDA's mean error, {name}",
            means[name]["FlexibleLDA"],
            at_most=target,
            unit="%",
        )
    behind = (table["FlexibleLDA"] - table["WideLDA"])[~is_curve]
    report("points behind WideLDA on the other sets, mean", behind.mean(), at_most=0.2, unit="")
    report(f"the most on one of them, {behind.idxmax()}", behind.max(), unit="")


def subsamples(folder, seed):
    rows = {}
    for _, name, X, y, _ in both_suites(folder):
        size = min(len(y) // 2 + 2, max(60, 12 * (y.max() + 1)))
        splits = StratifiedShuffleSplit(3, train_size=size, random_state=seed or 2027).split(X, y)
        firsts = np.unique(y, return_index=True)[1]  # so that a rare class is not missed
        splits = [(np.union1d(train, firsts), np.setdiff1d(test, firsts)) for train, test in splits]
        rows[name] = against_ridge(X, y, splits)
    print("Fresh small subsamples:", pd.DataFrame(rows).mean(axis=1).round(3).to_string(), sep="\n")


def simulate(rng, n, p, n_classes, informative, spread, unusual):
    counts = np.round(n * np.array(unusual.get("shares", [1 / n_classes] * n_classes)))
    y = np.tile(np.repeat(np.arange(n_classes), counts.astype(int)), 8)
    X = rng.standard_t(unusual.get("tail", 1000), (len(y), p))
    if factors := unusual.get("factors"):
        X += rng.normal(size=(len(y), factors)) @ rng.normal(size=(factors, p)) / factors**0.5
    X[:, :informative] += spread * rng.normal(size=(n_classes, informative))[y]
    return X, y, [np.split(np.arange(len(y)), [len(y) // 8])]


def one_spread(rng, y):
    return rng.normal(size=(len(y), 200)) * (1 + 0.25 * y[:, None])


def five_spreads(rng, y):
    X = rng.normal(size=(len(y), 100))
    X[:, :5] *= 1 + 2 * y[:, None]
    return X


def exclusive_or(rng, y):
    X, signs = rng.normal(size=(len(y), 30)), rng.choice([-2, 2], len(y))
    X[:, :2] += np.column_stack([signs, signs * (2 * y - 1)])
    return X


def repeated(draw, rng, n, repeats):
    """The mean figures of studies of n samples in two classes."""
    y, split = np.arange(n + 500) % 2, [np.split(np.arange(n + 500), [n])]
    return pd.DataFrame([pooled(draw(rng, y), y, split) for _ in range(repeats)]).mean()


def simulations(_, seed):
    rng = np.random.default_rng(seed or 2027)
    rows = {
        name: pd.DataFrame([against_ridge(*simulate(rng, *shape)) for _ in range(5)]).mean()
        for name, shape in SIMULATIONS.items()
    }
    for n, p in [(30, 5000), (60, 50), (100, 1000)]:
        rows[f"noise, {n} × {p}"] = repeated(
            lambda rng, y, p=p: rng.normal(size=(len(y), p)), rng, n, 40
        )
    print(pd.DataFrame(rows).T.round(3).to_string())
    for draw, n, target in [
        (one_spread, 100, 5.9),
        (five_spreads, 120, 15),
        (exclusive_or, 200, 8.9),
    ]:
        found = repeated(draw, rng, n, 20)
        title = f"FlexibleLDA on {draw.__name__}, where WideLDA errs on {found['WideLDA']:.0f}%"
        report(title, found["FlexibleLDA"], at_most=target, unit="%")
    new = make_needle(10_000, random_state=rng)
    errors = [1 - WideLDA().fit(*make_needle(random_state=rng)).score(*new) for _ in range(20)]
    report("WideLDA on the needle, mean of 20 studies", 100 * np.mean(errors), at_most=2, unit="%")


def cost_ratio(peer, X, y, repeats=2):
    """FlexibleLDA's processor time for a fit over the peer's, on one thread."""

    def spent(model):
        start = time.process_time()
        model.fit(X, y)
        return time.process_time() - start

    with threadpool_limits(1):
        own, theirs = np.min([[spent(FlexibleLDA()), spent(peer)] for _ in range(repeats)], axis=0)
    return own / theirs


def suite_costs(folder, peer, on_curves, target):
    ratios = pd.Series(
        {
            name: cost_ratio(peer, X[folds[0] > 0], y[folds[0] > 0])
            for _, name, X, y, folds in both_suites(folder)
            if name.startswith(CURVES) == on_curves
        }
    )
    title = f"time over {type(peer).__name__} on {len(ratios)} sets, geometric mean"
    report(title, np.exp(np.log(ratios).mean()), at_most=target)
    report(f"the most on one of them, {ratios.idxmax()}", ratios.max())


def cost(folder, _):
    suite_costs(folder, WideLDA(), on_curves=False, target=2)
    for n, p in [(200, 20_000), (1000, 20_000), (3000, 40)]:
        report(f"time over WideLDA at {n:,} × {p:,}", cost_ratio(WideLDA(), *classes(n, p)))


def minirocket(folder, _):
    from aeon.classification.convolution_based import MiniRocketClassifier

    suite_costs(folder, MiniRocketClassifier(), on_curves=True, target=1)


def main():
    parts = {part.__name__: part for part in (suites, subsamples, simulations, cost, minirocket)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seed", type=int)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else list(parts)[:-1]:
        parts[name](arguments.data, arguments.seed)


if __name__ == "__main__":
    main()
