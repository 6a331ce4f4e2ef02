"""Projection pursuit, tours, trees and forests against their targets, as ratios in one run."""

import numpy as np
from scipy.linalg import eigh
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from timing import classes, extra_bytes, gram_seconds, report, seconds

import widelda
from widelda import ProjectionPursuit, indices, tours
from widelda.datasets import make_needle


def dense_optimum(X, y, shrinkage):
    between, within = indices.scatter_matrices((X - X.mean(axis=0)) / X.std(axis=0), y)
    return eigh(between, (1 - shrinkage) * within + len(X) * shrinkage * np.eye(X.shape[1]))


def closed_form():
    X, y = make_needle(100, 2000, random_state=0)
    exact = seconds(lambda: ProjectionPursuit(shrinkage=0.5).fit(X, y), repeats=500)
    dense = seconds(lambda: dense_optimum(X, y, 0.5), repeats=2)
    report("dense eigensolve / ProjectionPursuit(0.5), 100 × 2,000", dense / exact, at_least=500)
    index = seconds(lambda: indices.pda_index(X, y, np.eye(2000, 2), 0.5), repeats=50)
    report("pda_index / Gram, 100 × 2,000", index / gram_seconds(X))


def search():
    X, y = make_needle(random_state=0)
    for q in (1, 2):
        exact = ProjectionPursuit(shrinkage=0.5, n_components=q)
        floor = seconds(lambda exact=exact: exact.fit(X, y), repeats=50)

        def climb(seed=0, q=q):
            return tours.guided_tour(X, y, n_components=q, random_state=seed)[-1]

        gap = max(exact.index_ - indices.pda_index(X, y, climb(seed), 0.5) for seed in range(10))
        report(
            f"search's worst shortfall in 10 starts, {q}-D PDA index", gap, at_most=1e-4, unit=""
        )
        report(f"search / closed form, {q}-D, 100 × 1,000", seconds(climb) / floor, at_most=100)
    for index in ("lr", "holes", "central_mass"):
        fit = seconds(lambda index=index: ProjectionPursuit(index).fit(X, y))
        report(f"ProjectionPursuit({index!r}), 20 starts / closed form, 100 × 1,000", fit / floor)
    own = ProjectionPursuit(lambda Z: np.abs(Z).mean(), n_components=1)
    report(
        "a function without gradient, 5 starts / closed form", seconds(lambda: own.fit(X)) / floor
    )


def path():
    for n, p, k in [(100, 1000, 2), (100, 1000, 5), (200, 20_000, 2), (20_000, 200, 3)]:
        X, y = classes(n, p, k)
        one = seconds(lambda X=X, y=y: tours.penalty_path(X, y, [0.5]), repeats=10, budget=2)
        fifty = seconds(lambda X=X, y=y: tours.penalty_path(X, y), repeats=10, budget=2)
        report(f"path of 50 penalties / of one, {n:,} × {p:,}, {k} classes", fifty / one, at_most=3)
    X, y = classes(200, 200_000)
    gram = gram_seconds(X)
    for name, work in [
        ("path of 50 penalties", lambda: tours.penalty_path(X, y)),
        ("ProjectionPursuit(0.5)", lambda: ProjectionPursuit(shrinkage=0.5).fit(X, y)),
        ("ProjectionPursuit()", lambda: ProjectionPursuit().fit(X, y)),
        (
            "ProjectionPursuit(max_features=100)",
            lambda: ProjectionPursuit(max_features=100).fit(X, y),
        ),
    ]:
        report(f"{name} / Gram, 200 × 200,000", seconds(work, repeats=2) / gram)
        report(f"{name}: extra memory / X", extra_bytes(work) / X.nbytes)


def tour_paths():
    X, y = make_needle(random_state=0)
    frame = tours.random_frame(1000, random_state=0)
    for name, work in [
        ("grand_tour", lambda: tours.grand_tour(1000, random_state=0)),
        ("radial_tour", lambda: tours.radial_tour(frame, 0, step=0.002)),
        ("penalty_tour", lambda: tours.penalty_tour(X, y)),
    ]:
        tour = work()
        report(
            f"{name} / showing its frames, 100 × 1,000",
            seconds(work) / seconds(lambda tour=tour: X @ tour),
        )


def trees():
    X, y = make_needle(random_state=0)
    forest = seconds(lambda: widelda.PPForest(100, max_features=0.5, random_state=0).fit(X, y))
    peer = seconds(lambda: RandomForestClassifier(100, random_state=0).fit(X, y))
    report("PPForest / random forest, 100 trees, 100 × 1,000", forest / peer, at_most=3)
    for shape in [(260, 15_000), (1000, 1000), (24_000, 170), (500, 50)]:
        data = classes(*shape, 50)
        forest, peer = (
            seconds(lambda model=model, data=data: model(20, random_state=0).fit(*data), repeats=2)
            for model in (widelda.PPForest, RandomForestClassifier)
        )
        name = "PPForest / random forest, 20 trees, 50 classes, {:,} × {:,}".format(*shape)
        report(name, forest / peer, at_most=4)
    tree = seconds(lambda: widelda.PPTree(shrinkage=0.5).fit(X, y), repeats=20)
    peer = seconds(lambda: DecisionTreeClassifier(random_state=0).fit(X, y), repeats=20)
    report("PPTree(shrinkage=0.5) / decision tree, 100 × 1,000", tree / peer)


def main():
    for part in (closed_form, search, path, tour_paths, trees):
        part()


if __name__ == "__main__":
    main()
