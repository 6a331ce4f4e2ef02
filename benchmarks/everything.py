"""Time every public function and command: small and large, wide and tall, 2 and 50 classes.

    python benchmarks/everything.py [WORD]

Each cell is the time over that of the peer named in its row, so lower is better. WORD keeps only
the rows that contain it.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import cache, cached_property
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict
from timing import seconds

import widelda
from widelda import datasets, indices, plots, theory, tours

SHAPES = [(64, 700, 2), (3000, 40, 2), (260, 15_000, 2), (260, 15_000, 50), (24_000, 170, 50)]


class Case:
    """Correlated, unevenly scaled features, with the fitted objects that some rows need."""

    def __init__(self, n, p, n_classes, folder):
        rng = np.random.default_rng(n)
        self.y = y = np.arange(n) % n_classes
        X = rng.normal(size=(n, p)) + rng.normal(size=(n, 4)) @ rng.normal(size=(4, p)) / 2
        X[:, ::25] += 0.5 * rng.normal(size=(n_classes, len(X[0, ::25])))[y]
        self.X, self.folder = X * rng.lognormal(0, 0.3, p), Path(folder)
        self.data = self.X, y
        self.frame = tours.random_frame(p, random_state=0)
        few = self.X[:, :400]
        self.few = few, y
        self.statistics = few[0] - few[1], np.cov(few.T) + np.eye(few.shape[1])

    @cached_property
    def analysis(self):
        return widelda.analyze(*self.data)

    @cached_property
    def csv(self):
        pd.DataFrame(self.X).add_prefix("g").assign(kind=self.y).to_csv(
            path := self.folder / "data.csv", index=False, float_format="%.5g"
        )
        return path

    @cached_property
    def model_file(self):
        widelda.save(self.analysis.model, path := self.folder / "model.widelda")
        return path

    @cached_property
    def comparison(self):
        return widelda.compare(*self.data, ["widelda", "PLS-DA"], cv=2)

    @cached_property
    def lda(self):
        return LinearDiscriminantAnalysis().fit(*self.data)

    @cached_property
    def tree(self):
        return widelda.PPTree(shrinkage=0.5).fit(*self.data)

    def run(self, *words):
        subprocess.run(
            [sys.executable, *map(str, words)], check=True, capture_output=True, cwd=self.folder
        )

    def command(self, *words):
        self.run("-m", "widelda", *words, self.csv, "--label", "kind")


def drawn(plot, *arguments):
    figure = Figure()
    plot(*arguments, ax=figure.add_subplot())
    figure.draw_without_rendering()


SCRIPT = """import sys, pandas, sklearn.discriminant_analysis as d, sklearn.model_selection as m
X = pandas.read_csv(sys.argv[1]); y = X.pop("kind")
m.cross_val_predict(d.LinearDiscriminantAnalysis(), X, y)"""

PEERS = {
    "Gram": lambda c: c.X @ c.X.T if len(c.X) < c.X.shape[1] else c.X.T @ c.X,
    "LDA fit": lambda c: LinearDiscriminantAnalysis().fit(*c.data),
    "LDA predict": lambda c: c.lda.predict_proba(c.X),
    "LDA 5-fold": lambda c: cross_val_predict(LinearDiscriminantAnalysis(), *c.data),
    "forest": lambda c: RandomForestClassifier(20).fit(*c.data),
    "eigh": lambda c: np.linalg.eigh(c.statistics[1]),
    "pandas": lambda c: pd.read_csv(c.csv),
    "scatter plot": lambda c: drawn(lambda ax: ax.scatter(*c.X[:, :2].T, c=c.y)),
    "LDA script": lambda c: c.run("-c", SCRIPT, c.csv),
}

WORK = {
    "LDA fit": {
        "PenalizedLDA(0.5)": lambda c: widelda.PenalizedLDA(0.5).fit(*c.data),
        "PenalizedLDA(0.5, smooth)": lambda c: widelda.PenalizedLDA(0.5, penalty="smooth").fit(
            *c.data
        ),
        "PenalizedLDA()": lambda c: widelda.PenalizedLDA().fit(*c.data),
        "WideLDA": lambda c: widelda.WideLDA().fit(*c.data),
        "FlexibleLDA": lambda c: widelda.FlexibleLDA().fit(*c.data),
        "RandomProjectionLDA(20)": lambda c: widelda.RandomProjectionLDA(20).fit(*c.data),
        "RandomProjectionLDA()": lambda c: widelda.RandomProjectionLDA().fit(*c.data),
        "RandomProjectionQDA()": lambda c: widelda.RandomProjectionQDA().fit(*c.data),
        "ProjectionPursuit(0.5)": lambda c: widelda.ProjectionPursuit(shrinkage=0.5).fit(*c.data),
        "ProjectionPursuit()": lambda c: widelda.ProjectionPursuit().fit(*c.data),
        "ProjectionPursuit(holes)": lambda c: widelda.ProjectionPursuit("holes").fit(c.X),
        "PPTree": lambda c: widelda.PPTree().fit(*c.data),
        "forecast": lambda c: widelda.forecast(*c.data),
        "forecast(qda)": lambda c: widelda.forecast(*c.data, rule="qda"),
        "tours.penalty_path": lambda c: tours.penalty_path(*c.data),
        "tours.penalty_tour": lambda c: tours.penalty_tour(*c.data),
        "tours.guided_tour": lambda c: tours.guided_tour(*c.data, random_state=0),
    },
    "forest": {"PPForest(20)": lambda c: widelda.PPForest(20, random_state=0).fit(*c.data)},
    "LDA predict": {
        "predict_proba": lambda c: c.analysis.model.predict_proba(c.X),
        "typicality": lambda c: c.analysis.model.typicality(c.X),
        "predict": lambda c: widelda.predict(c.analysis.model, c.X),
        "validate": lambda c: widelda.validate(c.analysis.model, *c.data).summary(),
        "transform": lambda c: c.analysis.model.transform(c.X),
    },
    "LDA 5-fold": {
        "evaluate(PenalizedLDA(0.5))": lambda c: widelda.evaluate(
            widelda.PenalizedLDA(0.5), *c.data, cv=5
        ),
        "analyze": lambda c: widelda.analyze(*c.data),
        "compare": lambda c: widelda.compare(*c.data),
        "report": lambda c: c.analysis.to_html(),
    },
    "Gram": {
        "indices.lda_index": lambda c: indices.lda_index(*c.data, c.frame),
        "indices.pda_index": lambda c: indices.pda_index(*c.data, c.frame, 0.5),
        "indices.lr_index": lambda c: indices.lr_index(*c.data, c.frame),
        "indices.holes_index": lambda c: indices.holes_index(c.X, c.frame),
        "indices.central_mass_index": lambda c: indices.central_mass_index(c.X, c.frame),
        "indices.fisher_criterion": lambda c: indices.fisher_criterion(*c.data, c.frame[:, 0]),
        "indices.class_means": lambda c: indices.class_means(*c.data),
        "indices.scatter_matrices": lambda c: indices.scatter_matrices(*c.few),
        "tours.grand_tour": lambda c: tours.grand_tour(c.X.shape[1], n_targets=2),
        "tours.geodesic": lambda c: tours.geodesic(c.frame, c.frame[::-1]),
        "tours.planned_tour": lambda c: tours.planned_tour([c.frame, c.frame[::-1]]),
        "tours.radial_tour": lambda c: tours.radial_tour(c.frame, 0),
        "datasets.make_needle": lambda c: datasets.make_needle(*c.X.shape),
        "datasets.make_correlated": lambda c: datasets.make_correlated(*c.X.shape),
        "save": lambda c: widelda.save(c.analysis.model, c.folder / "copy.widelda"),
        "load": lambda c: widelda.load(c.model_file),
    },
    "eigh": {
        "theory.bayes_error": lambda c: theory.bayes_error(*c.statistics),
        "theory.projected_error": lambda c: theory.projected_error(*c.statistics, c.few[0][:20]),
        "theory.asymptotic_error": lambda c: theory.asymptotic_error(
            *c.statistics, np.arange(1, 30)
        ),
        "theory.effective_ridge": lambda c: theory.effective_ridge(c.statistics[1], 20),
        "theory.minimum_dimension": lambda c: theory.minimum_dimension(*c.statistics, 0.2),
        "theory.jl_dimension": lambda c: theory.jl_dimension(len(c.X), 0.1),
    },
    "pandas": {"read": lambda c: widelda.read(c.csv, label="kind")},
    "scatter plot": {
        "plots.projection": lambda c: drawn(plots.projection, c.X[:, :2], c.y, c.X[:, 2:4]),
        "plots.forecast": lambda c: drawn(plots.forecast, c.analysis.forecast),
        "plots.learning_curve": lambda c: drawn(plots.learning_curve, c.analysis.forecast),
        "plots.penalty_path": lambda c: drawn(plots.penalty_path, c.analysis.path),
        "plots.feature_values": lambda c: drawn(plots.feature_values, *c.data, [0, 1, 2]),
        "plots.differences": lambda c: drawn(plots.differences, c.comparison),
        "plots.weights": lambda c: drawn(plots.weights, c.analysis.model),
        "plots.tree": lambda c: drawn(plots.tree, c.tree),
        "plots.tour": lambda c: drawn(plots.tour, c.X, tours.radial_tour(c.frame, 0), c.y),
    }
    | {
        f"plots.{name}": lambda c, name=name: drawn(getattr(plots, name), c.analysis.evaluation)
        for name in ("top_features", "confusion", "roc", "calibration", "permutation")
    },
    "LDA script": {
        "widelda inspect": lambda c: c.command("inspect"),
        "widelda analyze": lambda c: c.command("analyze"),
        "widelda predict": lambda c: c.command("predict", c.model_file),
        "widelda validate": lambda c: c.command("validate", c.model_file),
        "widelda compare": lambda c: c.command("compare"),
        "widelda forecast": lambda c: c.command("forecast"),
        "widelda project": lambda c: c.command("project"),
        "widelda demo": lambda c: c.run("-m", "widelda", "demo"),
    },
}


def ratios(case, word):
    @cache
    def peer_seconds(peer):
        return seconds(lambda: PEERS[peer](case), budget=1)

    for peer, jobs in WORK.items():
        for name, job in jobs.items():
            if word in name:
                made = set(vars(case))
                time = seconds(lambda job=job: job(case), budget=0.5)
                if set(vars(case)) != made:  # that call also paid for a fitted object or a file
                    time = seconds(lambda job=job: job(case), budget=0.5)
                yield (name, peer), time / peer_seconds(peer)


def main(word=""):
    matplotlib.use("Agg")
    warnings.simplefilter("ignore")
    columns = {}
    for n, p, n_classes in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            columns[f"{n}×{p}, K={n_classes}"] = dict(ratios(Case(n, p, n_classes, folder), word))
    print(pd.DataFrame(columns).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
