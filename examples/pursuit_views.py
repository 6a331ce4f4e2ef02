"""LDA and PDA views of a wide simulation and of iris, with new samples beside the training ones.

The simulation has 100 samples and 1,000 features, of which only the last differs between the
two classes. Writes pursuit-simulation.png and pursuit-iris.png.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from widelda import PenalizedLDA, ProjectionPursuit
from widelda.datasets import make_needle

VIEWS = {
    "LDA": ProjectionPursuit("lda"),
    **{f"PDA, λ = {value}": ProjectionPursuit(shrinkage=value) for value in (0.1, 0.5, 0.9)},
}
STYLES = [("#0072B2", "o"), ("#D55E00", "^"), ("#009E73", "s")]


def compare(views, X, new, y, truth, class_names):
    """A column for each view: the training samples above, and the new ones on the same axes."""
    figure = Figure(figsize=(2.2 * len(views), 4.6), layout="constrained")
    panels = figure.subplots(2, len(views), sharex="col", sharey="col")
    separating = slice(len(class_names) - 1)
    for (name, view), (above, below) in zip(views.items(), panels.T, strict=True):
        seen, unseen = view.fit_transform(X, y), view.transform(new)
        rule = PenalizedLDA(0).fit(seen[:, separating], y)
        error = 1 - rule.score(unseen[:, separating], truth)
        for panel, points, labels in [(above, seen, y), (below, unseen, truth)]:
            for code, (colour, marker) in enumerate(STYLES[: len(class_names)]):
                style = {"c": colour, "marker": marker, "s": 12, "alpha": 0.7, "linewidths": 0}
                panel.scatter(*points[labels == code].T, label=class_names[code], **style)
            panel.set(xticks=[], yticks=[])
        above.set_title(f"{name}\nindex {view.index_:.3f}", fontsize=10)
        below.set_xlabel(f"{error:.0%} misclassified", fontsize=9)
        print(f"{name:<24} index {view.index_:.3f}, error on new samples {error:.1%}")
    panels[0, 0].set_ylabel("training samples")
    panels[1, 0].set_ylabel("new samples")
    handles, names = panels[0, 0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=3, frameon=False, markerscale=2)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the figures")
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)

    print("Simulation (the least possible error is 1.4%)")
    (X, y), (new, truth) = make_needle(random_state=0), make_needle(400, random_state=1)
    views = {**VIEWS, "PDA, max_features=10": ProjectionPursuit(max_features=10)}
    figure = compare(views, X, new, y, truth, ["class one", "class two"])
    figure.savefig(folder / "pursuit-simulation.png", dpi=80)

    print("Iris, half of it held out")
    iris = load_iris()
    halves = train_test_split(
        iris.data, iris.target, test_size=0.5, stratify=iris.target, random_state=0
    )
    compare(VIEWS, *halves, np.array(iris.target_names)).savefig(
        folder / "pursuit-iris.png", dpi=80
    )


if __name__ == "__main__":
    main()
