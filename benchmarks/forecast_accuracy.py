"""The forecast against the error that RandomProjectionLDA really makes on unseen samples.

python benchmarks/forecast_accuracy.py [DATA] [--only mnist|suite|coverage|learning]

DATA is a folder with extra/mnist_2v3.npz (X, y, is_test) and suite/*.npz (X, y, folds).
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import ndtr
from timing import report

from widelda import RandomProjectionLDA, forecast
from widelda.inference.intervals import wilson

MNIST_SIZES = [10, 20, 40, 80, 120, 160, 200, 260, 320]


def real_errors(X, y, X_new, y_new, sizes, draws, first_seed=0):
    """The mean test error of fitted models, one for each size and seed."""
    seeds = range(first_seed, first_seed + draws)
    return np.array(
        [
            np.mean(
                [
                    1 - RandomProjectionLDA(d, random_state=s).fit(X, y).score(X_new, y_new)
                    for s in seeds
                ]
            )
            for d in sizes
        ]
    )


def mnist(folder):
    data = np.load(folder / "extra" / "mnist_2v3.npz")
    X, y, test = data["X"].astype(float), data["y"], data["is_test"]
    train, rng, new = np.flatnonzero(~test), np.random.default_rng(0), (X[test], y[test])
    subsamples = [rng.choice(train, 400, replace=False) for _ in range(10)]
    for name, samples, draws in [("400", subsamples, 5), ("all", [train], 12)]:
        told = [forecast(X[rows], y[rows], MNIST_SIZES).error for rows in samples]
        real = [
            real_errors(X[rows], y[rows], *new, MNIST_SIZES, draws, draws * at)
            for at, rows in enumerate(samples)
        ]
        distance = abs(np.mean(told, axis=0) - np.mean(real, axis=0)).mean()
        report(
            f"MNIST 2 v 3, {name} training samples: mean distance", distance, at_most=0.015, unit=""
        )


def suite(folder):
    names, rows = ("error", "measured", "formula", "uncorrected"), []
    for path in sorted((folder / "suite").glob("*.npz")):
        data = np.load(path)
        X, y, folds = data["X"], data["y"], data["folds"]
        # No rotation changes a Gaussian projection, and n coordinates allow more fits than p.
        rotated = np.linalg.qr(X.T.astype(float), mode="r").T
        told, real, by_formula, draws = [], [], 0, max(2, 1500 // len(y))
        tests = [repeat == fold for repeat in folds for fold in range(5)]
        for at, test in enumerate(tests):
            train = X[~test], y[~test]
            sizes = [round(share * len(train[1])) for share in (0.1, 0.25, 0.5, 0.75)]
            result = forecast(*train, sizes, random_state=at)
            by_formula += result.method == "formula"
            told.append([getattr(result, name) for name in names])
            real.append(
                real_errors(rotated[~test], y[~test], rotated[test], y[test], sizes, draws, 99 * at)
            )
        rows.append(np.nanmean(abs(np.mean(told, axis=0) - np.mean(real, axis=0)), axis=1))
        print(
            f"  {path.stem:<20} {rows[-1].round(3)}  formula in {by_formula} of {len(tests)} folds"
        )
    means = np.mean(rows, axis=0)
    report("suite: mean distance", means[0], at_most=0.018, unit="")
    report("suite: worst set", max(row[0] for row in rows), at_most=0.045, unit="")
    for name, mean in zip(names[1:], means[1:], strict=True):
        report(f"suite: mean distance of .{name}", mean, unit="")


def gaussian_study(rng):
    """The mean difference, the features' scales and the labels of a random two-class study."""
    n, p = rng.choice([30, 60, 100, 200, 400]), rng.choice([50, 200, 1000])
    scales = np.arange(1.0, p + 1) ** -rng.choice([0, 0.25, 0.5])
    difference = scales * rng.normal(size=p)
    difference *= (
        rng.uniform(1, 5) * (p / min(p, n / 2)) ** 0.4 / np.linalg.norm(difference / scales)
    )
    return difference, scales, (np.arange(n) < rng.choice([0.5, 0.3]) * n).astype(int)


def exact_error(model, difference, scales):
    """The error of a linear rule on the two Gaussian classes, with no test samples."""
    weights, intercept = model.coef_[0], model.intercept_[0]
    margins = np.array([intercept, -intercept - weights @ difference])
    return model.priors_ @ ndtr(margins / np.linalg.norm(weights * scales))


def coverage(_):
    rng = np.random.default_rng(0)
    covered, widths, by_formula = [], [], []
    for _ in range(100):
        difference, scales, y = gaussian_study(rng)
        X = scales * rng.normal(size=(len(y), len(scales))) + np.outer(y, difference)
        result = forecast(X, y)
        by_formula.append(result.method == "formula")
        for at in rng.choice(len(result.dimensions), 4, replace=False):
            size = int(result.dimensions[at])
            models = [RandomProjectionLDA(size, random_state=s).fit(X, y) for s in range(16)]
            truth = np.mean([exact_error(model, difference, scales) for model in models])
            covered.append(result.low[at] <= truth <= result.high[at])
            plain = np.diff(wilson(result.error[at], len(y)))[0]
            widths.append((result.high[at] - result.low[at]) / plain)
    report(
        "Gaussian studies: the band covers the truth", 100 * np.mean(covered), at_least=90, unit="%"
    )
    report("Gaussian studies: mean width over Wilson's", np.mean(widths), at_most=1.5)
    report("Gaussian studies: greatest width over Wilson's", max(widths), at_most=1.5)
    report(
        "Gaussian studies: forecasts that follow the formula", 100 * np.mean(by_formula), unit="%"
    )


def learning(folder):
    """Extrapolate from a quarter of the samples to the best error measured with all of them."""
    rng, studies = np.random.default_rng(0), {"Gaussian studies": []}
    for _ in range(60):
        difference, scales, y = gaussian_study(rng)
        y = np.tile(y, 4)
        X = scales * rng.normal(size=(len(y), len(scales))) + np.outer(y, difference)
        studies["Gaussian studies"].append((X, y))
    if folder:
        sets = [np.load(path) for path in sorted((folder / "suite").glob("*.npz"))]
        studies["suite"] = [(data["X"], data["y"]) for data in sets if len(data["y"]) >= 100]
    for name, members in studies.items():
        misses, covered = [], []
        for X, y in members:
            truth = forecast(X, y).best_error
            order = rng.permutation(len(y))
            order = order[np.argsort(y[order], kind="stable")]
            for start in range(2):
                rows = order[start::4]
                curve = forecast(X[rows], y[rows]).learning_curve(len(y))
                misses.append(curve.error[0] - truth)
                covered.append(curve.low[0] <= truth <= curve.high[0])
        report(f"4× the samples, {name}: mean distance", np.abs(misses).mean(), unit="")
        report(f"4× the samples, {name}: mean excess", np.mean(misses), unit="")
        report(f"4× the samples, {name}: the band covers it", 100 * np.mean(covered), unit="%")


def main():
    checks = {check.__name__: check for check in (mnist, suite, coverage, learning)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--only", choices=checks)
    arguments = parser.parse_args()
    for name, check in checks.items():
        if arguments.only not in (None, name):
            continue
        if arguments.data is None and name in ("mnist", "suite"):
            print(f"{name}: skipped, as no DATA folder was given")
        else:
            check(arguments.data)


if __name__ == "__main__":
    main()
