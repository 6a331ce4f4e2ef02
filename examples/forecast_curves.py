"""The uncorrected, corrected and true error curves for 400 samples of MNIST's twos and threes.

python examples/forecast_curves.py [--mnist FILE] [--out FILE]

MNIST comes from OpenML, unless FILE is an .npz with X, y and is_test.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from mnist import twos_and_threes

from widelda import RandomProjectionLDA, forecast


def true_error(train, test, size, n_draws=10):
    models = (RandomProjectionLDA(size, random_state=seed) for seed in range(n_draws))
    return 1 - np.mean([model.fit(*train).score(*test) for model in models])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist")
    parser.add_argument("--out", default="forecast_curves.png")
    arguments = parser.parse_args()
    X, y, *test = twos_and_threes(arguments.mnist)
    order = np.random.default_rng(0).permutation(len(y))
    train = X[order[:400]], y[order[:400]]
    result = forecast(*train)
    print(result.summary(0.04))

    figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.9), layout="constrained")
    sizes = [5, 10, 20, 40, 80, 120, 160, 200, 240, 280, 320, 360]
    left.fill_between(result.dimensions, result.low, result.high, alpha=0.2, label="95% band")
    left.plot(result.dimensions, result.formula, label="Corrected formula")
    left.plot(result.dimensions, result.measured, "--", label="Leave-one-out measurement")
    left.plot(result.dimensions, result.uncorrected, label="Uncorrected formula")
    true = [true_error(train, test, size) for size in sizes]
    left.plot(sizes, true, "ko", ms=4, label="True error, on test samples")
    left.set(title="Forecast from 400 samples", xlabel="Projection size d", ylim=(-0.01, 0.45))
    left.set_ylabel("Error")

    curve = result.learning_curve()
    right.fill_between(curve.n_samples, curve.low, curve.high, alpha=0.2, label="Band")
    right.plot(curve.n_samples, curve.error, label=curve.label)
    counts, true = curve.n_samples[::2], []
    for count in counts:
        larger = X[order[:count]], y[order[:count]]
        true.append(true_error(larger, test, forecast(*larger).best_dimension, 5))
    right.plot(counts, true, "ko", ms=4, label="True error at the best size")
    right.set(title="From the same 400 samples", xlabel="Training samples", xscale="log")
    right.set_ylim(0)
    left.legend(frameon=False, loc="upper center")
    right.legend(frameon=False)
    figure.savefig(arguments.out, dpi=90)


if __name__ == "__main__":
    main()
