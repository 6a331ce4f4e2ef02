"""`analyze` and the whole command against plain scripts, the report's size and its view."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import classes, report, seconds

import widelda
from widelda.datasets import make_needle

PLAIN_SCRIPT = """
import sys
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

table = pd.read_csv(sys.argv[1])
y = table.pop("label")
print(cross_val_score(make_pipeline(StandardScaler(), LogisticRegressionCV()), table, y, cv=5))
"""


def process_seconds(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats=1)


def gene_names(p):
    return [f"ENSG{number:011d}" for number in np.random.default_rng(0).choice(300_000, p, False)]


def time_the_command(folder):
    X, y = classes(200, 20_000, 4)
    table, header = folder / "table.csv", ",".join(["label", *gene_names(X.shape[1])])
    np.savetxt(table, np.column_stack([y, X]), "%.5g", ",", header=header, comments="")
    ours = process_seconds("-m", "widelda", "analyze", table, "--label", "label", "--out", folder)
    plain = process_seconds("-c", PLAIN_SCRIPT, table)
    work = "analyze at 200 × 20,000, 4 classes, against pandas and LogisticRegressionCV"
    report(work, ours / plain, at_most=1)


def time_the_function(n, p):
    X, y = classes(n, p)
    ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-2, 6, 17)))
    with threadpool_limits(1):
        alone = seconds(lambda: widelda.analyze(X, y), repeats=2)
        peer = seconds(lambda: cross_val_score(ridge, X, y, cv=10), repeats=2)
    work = f"analyze at {n:,} × {p:,}"
    report(f"{work}, one thread, over ten folds of RidgeClassifierCV", alone / peer, at_most=1.5)
    with threadpool_limits(2):
        both = seconds(lambda: widelda.analyze(X, y), repeats=2)
    report(f"{work}, two cores against one", alone / both, at_least=1.6 if n >= 1000 else None)


def weigh_the_report(folder, n, p):
    result = widelda.analyze(*classes(n, p, 4, np.float32), feature_names=gene_names(p))
    size = result.report(folder / "report.html").stat().st_size / 1e6
    report(f"report.html at {n:,} × {p:,}", size, at_most=3, unit=" MB")


def check_the_view():
    """Cut the first axis midway between the training classes, and count new samples' mistakes."""
    new, truth = make_needle(10_000, random_state=99)
    errors = []
    for seed in range(5):
        X, y = make_needle(random_state=seed)
        result = widelda.analyze(X, y)
        centres = [result.view.coordinates[y == k, 0].mean() for k in (0, 1)]
        nearest = abs(result.model.transform(new) - centres).argmin(axis=1)
        errors.append(100 * np.mean(nearest != truth))
    report("the needle's view on new samples, worst of 5 studies", max(errors), at_most=3, unit="%")


def main():
    time_the_function(200, 20_000)
    time_the_function(1000, 20_000)
    check_the_view()
    with tempfile.TemporaryDirectory() as folder:
        time_the_command(Path(folder))
        weigh_the_report(Path(folder), 200, 50_000)
        weigh_the_report(Path(folder), 100_000, 50)


if __name__ == "__main__":
    main()
