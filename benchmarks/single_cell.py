"""WideLDA and `widelda analyze` on simulated single cells, against logistic regression.

    python benchmarks/single_cell.py [CELLS...]

The default is 2000 and 20000 cells. With 200000 as well, it takes about half an hour and 12 GB.
Times are processor times on one thread. It needs anndata, and a system with `os.wait4`.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from timing import report

from widelda import WideLDA

N_GENES, N_TYPES, N_PROGRAMMES, N_DONORS, N_NEW = 20_000, 10, 15, 20, 5000
MOST_TO_FIT = 20_000  # beyond it only the command is timed


def cells(n, seed):
    """Counts, 7% nonzero: each type shifts 3% of the genes, under programmes and unequal depths."""
    rng = np.random.default_rng(0)
    levels = rng.normal(0, 1.8, N_GENES)
    shifts = (rng.random((N_TYPES, N_GENES)) < 0.03) * rng.normal(0, 0.5, (N_TYPES, N_GENES))
    programmes = rng.normal(0, 0.5, (N_PROGRAMMES, N_GENES))
    programmes *= rng.random(programmes.shape) < 0.1
    by_donor = rng.normal(0, 0.1, (N_DONORS, N_GENES))
    rng = np.random.default_rng(seed)
    types, donors, parts = rng.integers(N_TYPES, size=n), rng.integers(N_DONORS, size=n), []
    for rows in np.array_split(np.arange(n), 1 + n // 100):
        activity = rng.normal(size=(len(rows), N_PROGRAMMES)) @ programmes
        rates = np.exp(levels + shifts[types[rows]] + by_donor[donors[rows]] + activity, dtype="f4")
        rates *= (2200 * rng.lognormal(0, 0.5, len(rows)) / rates.sum(axis=1))[:, None]
        parts.append(sparse.csr_array(rng.poisson(rates), dtype=np.float32))
    return sparse.vstack(parts, format="csr"), types, donors


def log_normalised(X):
    values = X.copy()
    values.data = np.log1p(X.data * np.repeat(1e4 / X.sum(axis=1), np.diff(X.indptr)))
    return values


def timed_fit(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def fits(X, y, new, new_y):
    """Report the fit against the peer's, and return the peer's time."""
    n, peer, model = len(y), LogisticRegression(max_iter=1000), WideLDA()
    peer_time, own_time = timed_fit(peer, log_normalised(X), y), timed_fit(model, X, y)
    peer_error, error = 1 - peer.score(log_normalised(new), new_y), 1 - model.score(new, new_y)
    work = f"fit on {n:,} cells, {own_time:.1f} s, over the peer's {peer.n_iter_[0]} iterations"
    report(work, own_time / peer_time, at_most=5 if n < MOST_TO_FIT else 3)
    report(f"its error, {error:.1%}, over the peer's", error / peer_error, at_most=0.75)
    return peer_time


def command(path, *options):
    """The processor time and the peak memory in GB of one whole `widelda analyze`."""
    words = ["analyze", path, "--label", "cell_type", "--out", path.with_suffix(""), *options]
    process = subprocess.Popen(
        [sys.executable, "-m", "widelda", *map(str, words), "--jobs", "1"],
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"widelda analyze ended with status {process.returncode}.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def write(path, n):
    X, types, donors = cells(n, seed=n)
    columns = {"cell_type": [f"type {k}" for k in types], "donor": [f"D{k}" for k in donors]}
    anndata.AnnData(X, pd.DataFrame(columns, [f"cell {i}" for i in range(n)])).write_h5ad(path)


def main(*sizes):
    new, new_y, _ = cells(N_NEW, seed=1)
    WideLDA().fit(new[:50, :500], new_y[:50] % 2)  # so that imports do not count
    base = {}
    for n in sorted(map(int, sizes or (2000, MOST_TO_FIT))):
        if n <= MOST_TO_FIT:
            peer_time = fits(*cells(n, seed=n)[:2], new, new_y)
        if n < MOST_TO_FIT:
            continue
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as apart:
            # A child's peak memory starts from its parent's, which must not hold the matrix.
            apart.submit(write, path := Path(folder, "cells.h5ad"), n).result()
            apart.shutdown()
            for group in ("none", "donor"):
                seconds, memory = command(path, "--group", group)
                work = f"analyze --group {group} on {n:,} cells"
                if n == MOST_TO_FIT:
                    base[group] = seconds, memory
                    report(
                        f"{work}, {seconds:.0f} s, over the peer", seconds / peer_time, at_most=25
                    )
                    report("its memory", memory, at_most=4, unit=" GB")
                else:
                    then = base.get(group, (np.nan, np.nan))
                    report(f"{work}, {seconds:.0f} s, over 20,000", seconds / then[0], at_most=12)
                    report(f"its memory, {memory:.1f} GB, likewise", memory / then[1], at_most=12)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
