"""The error and log loss of PPForest and PPTree on a folder of classification sets.

Each set is a .npz file with X, y and `folds` (repeats × samples). The time grows with the
folder: `--trees` and `--repeats` shorten it.
"""

import argparse
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier

from widelda import PPForest, PPTree


def held_out(model, path, repeats):
    """A set's error and log loss, pooled over its test folds."""
    data = np.load(path)
    X, y = data["X"], np.unique(data["y"], return_inverse=True)[1]
    wrong, losses = [], []
    for folds in data["folds"][:repeats]:
        for test in folds == np.unique(folds)[:, None]:
            probabilities = model.fit(X[~test], y[~test]).predict_proba(X[test])
            wrong.extend(probabilities.argmax(axis=1) != y[test])
            losses.extend(-np.log(probabilities[np.arange(test.sum()), y[test]].clip(1e-15)))
    return np.mean(wrong), np.mean(losses)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="the folder of .npz files")
    parser.add_argument(
        "--model", choices=["forest", "published", "tree", "peer"], default="forest"
    )
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    model = {
        "forest": PPForest(options.trees, random_state=0),
        "published": PPForest(
            options.trees, shrinkage=0.1, screening=False, robust=False, random_state=0
        ),
        "tree": PPTree(),
        "peer": RandomForestClassifier(200, random_state=0),
    }[options.model]
    paths = sorted(options.suite.glob("*.npz"))
    if not paths:
        parser.error(f"{options.suite} holds no .npz files")
    jobs = (delayed(held_out)(model, path, options.repeats) for path in paths)
    results = []
    for path, result in zip(
        paths, Parallel(options.jobs, return_as="generator")(jobs), strict=True
    ):
        results.append(result)
        print(f"{path.stem:<24} error {result[0]:6.1%}   log loss {result[1]:.3f}", flush=True)
    error, loss = np.mean(results, axis=0)
    print(f"{'mean':<24} error {error:6.2%}   log loss {loss:.3f}")


if __name__ == "__main__":
    main()
