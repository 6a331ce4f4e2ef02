"""RandomProjectionQDA and its forecast, against the error on unseen samples.

python benchmarks/quadratic.py [DATA] [--only CHECK]

DATA is a folder with suite/*.npz and suite2/*.npz (X, y, folds).
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss
from timing import classes, report, seconds

from widelda import RandomProjectionQDA, WideLDA, forecast

SHARES = 0.1, 0.25, 0.5, 0.75  # of the smallest training class: the sizes that are forecast


def all_spread(X, y, rng):
    X[y == 1] *= 1.25


def few_spread(X, y, rng):
    X[y == 1, :5] *= 3


def exclusive_or(X, y, rng):
    signs = rng.choice([-2, 2], len(y))
    X[:, :2] += np.column_stack([signs, signs * (2 * y - 1)])


SIMULATIONS = {
    "one class has 1.25 times the spread": (all_spread, 100, 200, None),
    "five features have 3 times the spread": (few_spread, 120, 100, 12),
    "exclusive or of two features": (exclusive_or, 200, 30, 6),
}


def studies(change, n, p, count):
    """Training samples and 2,000 new ones, `count` times."""
    rng, y = np.random.default_rng(n), np.arange(n + 2000) % 2
    for _ in range(count):
        change(X := rng.normal(size=(len(y), p)), y, rng)
        yield X[:n], y[:n], X[n:], y[n:]


def real_sets(folder):
    for path in sorted(folder.glob("suite*/*.npz")):
        data = np.load(path)
        yield path, data["X"].astype(float), data["y"], data["folds"]


def forecast_distance(splits, draws):
    """Between the mean forecast and the mean error of fitted models, averaged over the sizes."""
    told, real = [], []
    for at, (X, y, *new) in enumerate(splits):
        smallest = np.unique(y, return_counts=True)[1].min()
        sizes = [max(1, round(share * smallest)) for share in SHARES]
        told.append(forecast(X, y, sizes, rule="qda", random_state=at).error)
        for seed in range(draws * at, draws * (at + 1)):
            models = (RandomProjectionQDA(d, random_state=seed).fit(X, y) for d in sizes)
            real.append([1 - model.score(*new) for model in models])
    return abs(np.mean(told, axis=0) - np.mean(real, axis=0)).mean()


def simulations(_):
    for name, (change, n, p, target) in SIMULATIONS.items():
        errors, promised = [], []
        for seed, (X, y, new, truth) in enumerate(studies(change, n, p, 20)):
            model = RandomProjectionQDA(random_state=seed).fit(X, y)
            errors.append(1 - model.score(new, truth))
            promised.append(model.predict_proba(new).min(axis=1).mean())
        report(f"{n} × {p}, {name}: error", 100 * np.mean(errors), at_most=target, unit="%")
        report("  the error that its probabilities promise", 100 * np.mean(promised), unit="%")


def forecasts(_):
    for name, (change, n, p, _target) in SIMULATIONS.items():
        distance = forecast_distance(studies(change, n, p, 20), 5)
        report(f"{name}: mean distance of the forecast", distance, at_most=0.02, unit="")


def suite_forecasts(folder):
    distances = []
    for path, X, y, folds in real_sets(folder):
        # No rotation changes a Gaussian projection, and n coordinates allow more fits than p.
        X = np.linalg.qr(X.T, mode="r").T
        tests = [repeat == fold for repeat in folds for fold in range(5)]
        splits = [(X[~test], y[~test], X[test], y[test]) for test in tests]
        distances.append(forecast_distance(splits, max(2, 600 // len(y))))
        print(f"  {path.stem:<28} {distances[-1]:.3f}", flush=True)
    report("suites: mean distance of the forecast", np.mean(distances), at_most=0.02, unit="")
    report("suites: worst set", max(distances), unit="")


def suite_errors(folder):
    results = {}
    for path, X, y, folds in real_sets(folder):
        names, found = np.unique(y), np.empty((len(y), len(np.unique(y))))
        for test in folds[0] == np.arange(5)[:, None]:
            model = RandomProjectionQDA(random_state=0).fit(X[~test], y[~test])
            found[test] = model.predict_proba(X[test])
        result = np.mean(names[found.argmax(axis=1)] != y), log_loss(y, found)
        results.setdefault(path.parent.name, []).append(result)
        print(
            f"  {path.stem:<28} {result[0]:6.1%} {result[1]:.3f} {model.distribution_}", flush=True
        )
    for suite, each in results.items():
        error, loss = np.mean(each, axis=0)
        report(f"{suite}: mean error", 100 * error, unit="%")
        report(f"{suite}: mean log loss", loss, unit="")


def speed(_):
    for shape in [(120, 100, 2), (200, 20_000, 2), (5000, 100, 10)]:
        X, y = classes(*shape)
        own, linear = (
            seconds(lambda model=model, X=X, y=y: model.fit(X, y), repeats=2)
            for model in (RandomProjectionQDA(random_state=0), WideLDA())
        )
        report(
            "RandomProjectionQDA / WideLDA, {:,} × {:,}, {} classes".format(*shape), own / linear
        )


def main():
    all_checks = simulations, forecasts, suite_forecasts, suite_errors, speed
    checks = {check.__name__: check for check in all_checks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--only", choices=checks)
    arguments = parser.parse_args()
    for name, check in checks.items():
        if arguments.only not in (None, name):
            continue
        if name.startswith("suite") and arguments.data is None:
            print(f"{name}: skipped, as it needs DATA")
        else:
            check(arguments.data)


if __name__ == "__main__":
    main()
