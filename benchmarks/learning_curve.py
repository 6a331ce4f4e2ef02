"""How well a pilot's learning curve foretells the error at twice its size.

    python benchmarks/learning_curve.py FOLDER_OR_NPZ... [--pilots N] [--seed N]

Each set of at least 200 samples gives pilots of 30% of them. The truth is the error on the other
40%, averaged over a few models that were trained on the pilot and as many samples again.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split
from timing import report

import widelda

FEWEST_SAMPLES, PILOT_SHARE, N_TRUTHS = 200, 0.3, 3


def foretold_and_true(X, y, seed):
    n = int(PILOT_SHARE * len(y))
    pilot, rest = train_test_split(np.arange(len(y)), train_size=n, stratify=y, random_state=seed)
    result = widelda.analyze(X[pilot], y[pilot], groups="none")
    errors = []
    for draw in range(N_TRUTHS):
        added, test = train_test_split(rest, train_size=n, stratify=y[rest], random_state=draw)
        train = np.concatenate([pilot, added])
        errors.append(1 - widelda.FlexibleLDA().fit(X[train], y[train]).score(X[test], y[test]))
    return result, np.mean(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--pilots", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    misses, covered = [], []
    for path in [file for at in arguments.sets for file in sorted(at.glob("*.npz")) or [at]]:
        X, y = (np.load(path)[key] for key in "Xy")
        if len(y) < FEWEST_SAMPLES or PILOT_SHARE * np.unique(y, return_counts=True)[1].min() < 3:
            continue
        for seed in range(arguments.seed, arguments.seed + arguments.pilots):
            result, truth = foretold_and_true(X, y, seed)
            n, error, low, high = result.learning_curve(2 * len(result.evaluation.labels)).iloc[0]
            measured = " ".join(f"{e:.3f}" for e in result.power_law.measured["error"])
            print(
                f"{path.stem:<22} pilot {measured}; at {n:.0f}: "
                f"{error:.3f} ({low:.3f} to {high:.3f}), truth {truth:.3f}",
                flush=True,
            )
            misses.append(abs(error - truth))
            covered.append(low <= truth <= high)
    report(
        f"mean distance from the truth, {len(misses)} pilots",
        np.mean(misses),
        at_most=0.04,
        unit="",
    )
    report("truths within the band", 100 * np.mean(covered), at_least=90, unit="%")


if __name__ == "__main__":
    main()
