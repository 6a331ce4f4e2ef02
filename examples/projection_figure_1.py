"""Figure 1 of Elkhalil et al.: the predicted and the measured error of projected LDA.

python examples/projection_figure_1.py [--mnist FILE] [--out FILE]

MNIST comes from OpenML, unless FILE is an .npz with X, y and is_test.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from mnist import twos_and_threes
from scipy.linalg import solve_triangular

from widelda import datasets, theory

DRAWS = {
    "Gaussian": lambda rng, shape: rng.standard_normal(shape),
    "Bernoulli": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
}


def measured_errors(means, covariance, X, y, projection, sizes):
    """The test error of LDA with the given statistics, on the first d rows of one projection."""
    factor = np.linalg.cholesky(projection @ covariance @ projection.T)
    gap = solve_triangular(factor, projection @ (means[1] - means[0]), lower=True)
    nested = gap[:, None] * (np.arange(len(gap))[:, None] < sizes)
    rules = projection.T @ solve_triangular(factor.T, nested)
    return ((X @ rules > means.mean(axis=0) @ rules) != y[:, None]).mean(axis=0)


def synthetic():
    difference, covariance = datasets.correlated_statistics()
    X, y = datasets.make_correlated(10_000, random_state=0)
    return np.array([0 * difference, -difference]), covariance, X, y


def mnist(path):
    X, y, X_test, y_test = twos_and_threes(path)
    means = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
    residuals = X - means[y]
    return means, residuals.T @ residuals / (len(y) - 2), X_test, y_test


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist")
    parser.add_argument("--out", default="projection_figure_1.png")
    arguments = parser.parse_args()
    experiments = [
        ("Synthetic", synthetic(), [20, 50, 100, 200, 300, 400, 500, 600, 700], 20, 0.01),
        ("MNIST 2 v 3", mnist(arguments.mnist), [10, 20, 50, 100, 200, 300, 400, 500], 100, 0.02),
    ]
    rng = np.random.default_rng(0)
    figure, grid = plt.subplots(2, 2, figsize=(8, 5.6), sharey="row", layout="constrained")
    for row, (name, problem, sizes, n_draws, target) in zip(grid, experiments, strict=True):
        means, covariance = problem[:2]
        every_size = np.arange(sizes[0], sizes[-1] + 1)
        predicted = theory.asymptotic_error(means[0] - means[1], covariance, every_size)
        for axes, (kind, draw) in zip(row, DRAWS.items(), strict=True):
            shape = (sizes[-1], len(covariance))
            errors = np.array(
                [measured_errors(*problem, draw(rng, shape), sizes) for _ in range(n_draws)]
            )
            distance = abs(errors.mean(axis=0) - predicted[np.isin(every_size, sizes)]).max()
            verdict = "met" if distance <= target else "MISSED"
            print(f"{name}, {kind}: greatest distance {distance:.4f}; at most {target}: {verdict}")
            axes.plot(every_size, predicted, label="Predicted")
            label = f"Measured: mean ± s.d. of {n_draws} draws"
            axes.errorbar(sizes, errors.mean(0), errors.std(0), fmt="o", ms=4, label=label)
            axes.set(title=f"{name}, {kind}", xlabel="Projection size d")
            axes.legend(frameon=False)
        row[0].set_ylabel("Test error")
    figure.savefig(arguments.out, dpi=90)


if __name__ == "__main__":
    main()
