"""How well typicality is calibrated, what `predict` withholds, and how other cohorts fare.

Usage: python benchmarks/typicality.py SHARED, where that folder has data/suite*/ and studies/.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from widelda import WideLDA, predict, read, validate
from widelda.core.blocks import evenly_spaced

MOST_SAMPLES, MOST_FEATURES = 250, 3000  # of each set, to keep the run short


def withheld(model, X):
    return predict(model, X)["predicted"].isna().mean()


def suites(shared, rng):
    """Two thirds of each set train. Intensities and counts are also tried as logarithms."""
    rows = {}
    for path in sorted(shared.glob("data/suite*/*.npz")):
        data = np.load(path)
        order = rng.permutation(len(data["y"]))[:MOST_SAMPLES]
        X, y = data["X"][order].astype(float), data["y"][order]
        X, n = X[:, evenly_spaced(X.shape[1], MOST_FEATURES)], 2 * len(y) // 3
        model, new = WideLDA().fit(X[:n], y[:n]), X[n:]
        rows[path.stem] = row = {
            "below 0.05": np.mean(model.typicality(new) < 0.05),
            "ordinary": withheld(model, new),
            "flat": withheld(model, np.full_like(new, np.nanmean(new))),
            "shuffled": withheld(model, rng.permuted(new, axis=1)),
        }
        if np.nanmin(X) >= 0 and np.nanmax(X) > 100:
            logged = WideLDA().fit(np.log2(X[:n] + 1), y[:n])
            row["log10 for log2"] = withheld(logged, np.log10(new + 1))
    table = pd.DataFrame(rows).T
    misses = table[(table.iloc[:, 2:] < 0.95).any(axis=1) | (table["ordinary"] > 0.01)]
    print(pd.concat([misses, table.mean().to_frame(f"mean of all {len(table)}").T]).round(3))


def collagen(shared, rng):
    data = np.load(shared / "studies/collagen.npz")
    X, y, aucs = data["X"], data["y"], []
    for name in np.unique(y):
        trains = (y != name) & (rng.random(len(y)) < 0.7)
        found = WideLDA().fit(X[trains], y[trains]).typicality(X[~trains])
        aucs.append(roc_auc_score(y[~trains] != name, found))
    print(f"Collagen, a class left out: AUC {np.round(aucs, 3)}, mean {np.mean(aucs):.3f}")


def mayonnaise(shared, _):
    data = read(shared / "studies/mayonnaise.csv.gz", label="oil", group="jar")
    is_new = pd.factorize(data.groups)[0] % 3 == 0
    model = WideLDA().fit(data.X[~is_new], data.y[~is_new], groups=data.groups[~is_new])
    X, y, p = data.X[is_new], data.y[is_new], data.X.shape[1]
    print(f"Mayonnaise, other jars: error {1 - model.score(X, y):.1%}")
    for width in 1, 10, 100, 176:
        wrong, held = [], []
        for start in range(0, p, width):
            is_blank = (start <= np.arange(p)) & (np.arange(p) < start + width)
            found = predict(model, np.where(is_blank, np.nan, X))["predicted"]
            wrong.append(np.mean(found.notna() & (found != y)))
            held.append(found.isna().mean())
        print(
            f"  {width} adjacent wavelengths blank: wrong {np.mean(wrong):.1%} on average and "
            f"{max(wrong):.1%} at worst; withheld {np.mean(held):.1%}"
        )


def cohorts(shared, _):
    def show(name, model, data, **options):
        result = validate(model, data, **options)
        print(
            f"{name}: AUC {result.auc[0]:.2f} {result.auc_interval[0].round(2)}, "
            f"error {result.error:.0%}, below 0.05 {result.predictions.shift.share_unusual:.0%}, "
            f"withheld {result.samples['reason'].notna().mean():.1%}"
        )

    folder = shared / "studies"
    data = read(
        folder / "crc_abundance.csv.gz", samples=folder / "crc_samples.csv", label="condition"
    )
    studies = {
        name: data.take(data.annotations["study"] == name)
        for name in sorted(set(data.annotations["study"]))
    }
    first = studies.pop(next(name for name in studies if name.startswith("Zeller")))
    model = WideLDA().fit(first.X, first.y)
    for name, cohort in studies.items():
        show(name, model, cohort)
    for assay in "mrna", "mirna":
        train, test = (
            read(folder / f"breast_{part}_{assay}.csv.gz", samples=folder / "breast_samples.csv")
            for part in ("train", "test")
        )
        show(f"Breast {assay}", WideLDA().fit(train.X, train.y), test)


if __name__ == "__main__":
    for part in suites, collagen, mayonnaise, cohorts:
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(Path(sys.argv[1]), np.random.default_rng(0))
