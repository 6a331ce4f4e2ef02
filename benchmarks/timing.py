"""Timings as ratios within one run."""

import time
import tracemalloc

import numpy as np


def seconds(work, repeats=5, budget=6.0):
    """The best time of a few calls; slow work is repeated less."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def gram_seconds(X):
    """The floor: one product of X with its transpose, the smaller way round."""
    return seconds(lambda: X @ X.T if X.shape[0] <= X.shape[1] else X.T @ X)


def extra_bytes(work):
    """The peak of Python and NumPy allocations during a call."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def classes(n, p, n_classes=2, dtype=np.float64, seed=0):
    """Unit noise whose first 50 features differ a little between the classes."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p), dtype=dtype)
    y = np.arange(n) % n_classes
    X[:, :50] += 0.4 * rng.normal(size=(n_classes, min(p, 50)))[y]
    return X, y


def report(work, figure, *, at_most=None, at_least=None, unit="×"):
    """Print one measured figure beside its target."""
    target = ""
    if at_most is not None:
        target = f"at most {at_most:g}{unit}: {'met' if figure <= at_most else 'MISSED'}"
    if at_least is not None:
        target = f"at least {at_least:g}{unit}: {'met' if figure >= at_least else 'MISSED'}"
    print(f"{work:<84} {figure:>10.4g}{unit}  {target}", flush=True)
