"""The speed of `forecast` and `RandomProjectionLDA`, as ratios in one run.

python benchmarks/projection_speed.py [mnist_2v3.npz]
"""

import argparse
import time
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection
from timing import classes, extra_bytes, gram_seconds, report, seconds

from widelda import RandomProjectionLDA, forecast


def whole_curve(path):
    data = np.load(path)
    X, y = data["X"][~data["is_test"]].astype(float), data["y"][~data["is_test"]]
    for sizes in (np.linspace(10, 320, 25), np.geomspace(10, 320, 25)):
        sizes = np.rint(sizes).astype(int)
        start = time.perf_counter()
        for size in sizes:
            projection = GaussianRandomProjection(size, random_state=0)
            make_pipeline(projection, LinearDiscriminantAnalysis()).fit(X, y)
        ten_draws = 10 * (time.perf_counter() - start)
        report(
            f"MNIST, 25 sizes of mean {sizes.mean():.0f}: scikit-learn, 10 × one draw, over ours",
            ten_draws / seconds(partial(forecast, X, y, sizes)),
            at_least=30,
        )


def selected_ensemble():
    X, y = classes(100, 1000)
    rng = np.random.default_rng(0)

    def draw_and_multiply():
        for _ in range(500):
            X @ rng.standard_normal((50 * 5, 1000)).T

    fit = partial(RandomProjectionLDA(5, n_projections=500, n_candidates=50).fit, X, y)
    name = "500 members × 50 candidates at 100 × 1,000"
    pairs = [(seconds(fit, 1), seconds(draw_and_multiply, 1)) for _ in range(3)]
    ratio = np.divide(*np.min(pairs, axis=0))
    report(f"{name}: over drawing and multiplying", ratio, at_most=1.5)
    report(f"{name}: peak memory", extra_bytes(fit) / 1e6, unit=" MB")


def other_shapes():
    for n, p, n_classes in [
        (200, 20_000, 4),
        (100_000, 500, 2),
        (1000, 5000, 50),
        (20_000, 500, 50),
    ]:
        X, y = classes(n, p, n_classes)
        ratio = seconds(partial(forecast, X, y)) / gram_seconds(X)
        report(f"forecast at {n:,} × {p:,}, {n_classes} classes: over one Gram product", ratio)
    X, y = classes(60, 2_000_000, dtype=np.float32)
    peak = extra_bytes(partial(RandomProjectionLDA(50).fit, X, y))
    report(
        "fit at 60 × 2,000,000, size 50: peak memory over the projection's", peak / (8 * 50 * 2e6)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mnist", nargs="?", help="an .npz file with X, y and is_test")
    if path := parser.parse_args().mnist:
        whole_curve(path)
    selected_ensemble()
    other_shapes()


if __name__ == "__main__":
    main()
