"""Inputs that many tests share."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_path(relative):
    """A file of outside data or reference values: skips where it is absent, and fails in CI."""
    path = SHARED / relative
    if not path.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs {relative}, outside data that is not part of the project")
    return path


def reference(name):
    """Values computed with R."""
    return json.loads(shared_path(f"reference/{name}.json").read_text())


def reference_data(name):
    """The arrays that the reference values were computed from."""
    return {key: np.array(value) for key, value in reference("data")["datasets"][name].items()}


def gaussian_classes(n, p, n_classes=2, shift=1.0, informative=5, seed=0):
    """Unit noise, with classes that cycle and differ in the first few features."""
    y = np.arange(n) % n_classes
    means = np.zeros((n_classes, p))
    means[:, :informative] = np.random.default_rng(n_classes).normal(
        size=(n_classes, min(informative, p))
    )
    return np.random.default_rng([seed, 1]).normal(size=(n, p)) + shift * means[y], y
