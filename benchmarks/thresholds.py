"""How much hangs on each threshold by which the plan infers something.

    python benchmarks/thresholds.py FOLDER [FOLDER ...], with a .npz of X and y for each set

The studies are those sets, other forms of those that hold counts, and the simulated designs.
Each threshold is moved up and down, and the studies whose plan then changes are counted. One that
is well placed changes few plans when it moves by a quarter. One that changes none even when it
moves tenfold is not put to the test by these studies.
"""

import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
from designs import DESIGNS

import widelda

THRESHOLDS = {
    "preprocessing.counts": "_WHOLE_SHARE _LEAST_DISPERSION _POISSON_DISPERSION _FEW_READS",
    "preprocessing.read_counts": "_N_LEVELS TOLERANCE",
    "preprocessing.sequencing": "_TOTAL_TOLERANCE _MAJORITY _LARGEST_PSEUDOCOUNT _SECOND_LEVEL "
    "_LEAST_TIES _COARSER_THAN_ROUNDING",
    "planning.values": "_STRAYS _PROPORTIONAL _LEAST_VARIANCE _LEAST_LOGARITHM",
    "planning.detection_limits": "_OFTEN_UNDETECTED _LOW",
    "inference.levels": "ADJUSTMENT_LEVEL",
    "planning.likeness": "_MOSTLY_CONSTANT _FLATTENED _NEAR_COPIES _CLEAR _LOOSE",
    "planning.linkage": "_LARGEST_SET",
    "planning.replicates": "_SOME _NEARLY_ALL _AGREEMENT _AGREEMENT_OF_CLEAR_SETS _COMMON_PATTERNS",
    "planning.confounding": "_LEAST_INFORMATION _LEAST_SHARE",
}
MOST_FEATURES = 1500


def studies(folders):
    for path in (path for folder in folders for path in sorted(Path(folder).glob("*.npz"))):
        X, y = (np.load(path)[key] for key in "Xy")
        X = X[:, :: -(-X.shape[1] // MOST_FEATURES)]
        yield X, y, {}
        if widelda.plan(X, y)["values"].value == "counts":
            per_million = 1e6 * X / X.sum(axis=1, keepdims=True).clip(1)
            for form in per_million.round(2), np.log2(1 + per_million), np.log2(1 + X):
                yield form, y, {}
    for design in DESIGNS:
        yield design(np.random.default_rng(0), 0)


def decided(X, y, options):
    """What a threshold could change, and how many units that leaves."""
    plan = widelda.plan(X, y, **options)
    kind, groups = plan.study.value_kinds[""], plan.study.groups
    units = len(y) if groups is None else groups.max() + 1
    return (kind.name, kind.has_counts, plan["depth"].value, plan.confounded_with), units


def differs(one, other):
    return one[0] != other[0] or abs(one[1] - other[1]) > 0.05 * one[1]


def moved(value, factor):
    """A share moves by its odds, so that it stays below 1. Of a pair of limits, the first moves."""
    if isinstance(value, tuple):
        return (value[0] * factor, *value[1:])
    if value < 1:
        return value * factor / (1 - value + value * factor)
    return max(round(value * factor), 2) if isinstance(value, int) else value * factor


def changed_plans(name, value, factor, found):
    """The studies whose plan changes. Every module that imports the name sees the move."""
    with ExitStack() as stack:
        for module in list(sys.modules.values()):
            if module.__name__.startswith("widelda.") and vars(module).get(name) is value:
                stack.enter_context(patch.object(module, name, moved(value, factor)))
        return {at for at, (study, usual) in enumerate(found) if differs(usual, decided(*study))}


def main():
    found = [(study, decided(*study)) for study in studies(sys.argv[1:])]
    print(f"Plans that change, of {len(found)}{'by a quarter':>38}{'tenfold':>10}")
    for module, names in THRESHOLDS.items():
        for name in names.split():
            value, counts = getattr(import_module(f"widelda.{module}"), name), []
            for step in 1.25, 10:
                down, up = (changed_plans(name, value, f, found) for f in (1 / step, step))
                counts.append(len(down | up))
            print(f"{module + '.' + name:<55}{counts[0]:>6}{counts[1]:>10}", flush=True)


if __name__ == "__main__":
    main()
