"""`read` against the general readers on a wide CSV, either way round.

Run: python benchmarks/reading.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from timing import report, seconds

from widelda import read

N, P = 200, 50_000

# Polars allocates outside Python's view, so memory is the growth of a process's resident peak.
PEAK = """
import sys, threading, time, psutil
from widelda.io.reading import read
import widelda.io.formats.text
process, done = psutil.Process(), threading.Event()
sizes = [process.memory_info().rss]
def watch():
    while not done.wait(0.002):
        sizes.append(process.memory_info().rss)
threading.Thread(target=watch).start()
X = read(sys.argv[1], label="class").X
done.set()
print((max(sizes) - sizes[0]) / X.nbytes)
"""


def write_table(path, n, p, samples_in_rows):
    """Noise with four decimals. Blocks of rows repeat, under new names, to save time."""
    labels = ["ill", "well"] * (n // 2)
    n_rows, n_columns = (n, p) if samples_in_rows else (p, n)
    noise = np.random.default_rng(0).normal(size=(10**6 // n_columns, n_columns)).round(4)
    lines = [",".join(map(str, row)) for row in noise.tolist()]
    with path.open("w") as file:
        if samples_in_rows:
            print("sample,class", *(f"gene{j}" for j in range(p)), sep=",", file=file)
        else:
            print("gene", *(f"s{i}" for i in range(n)), sep=",", file=file)
            print("class", *labels, sep=",", file=file)
        for row in range(n_rows):
            start = f"s{row},{labels[row]}" if samples_in_rows else f"gene{row}"
            print(start, lines[row % len(lines)], sep=",", file=file)


def peer_seconds(path, samples_in_rows):
    """The peers are told which cells to skip, and need not end with a matrix."""
    top, left, width = (1, 2, P) if samples_in_rows else (2, 1, N)
    columns = range(left, left + width)
    peers = {
        "numpy.loadtxt": lambda: np.loadtxt(path, delimiter=",", skiprows=top, usecols=columns),
        "pandas": lambda: pd.read_csv(path, skiprows=range(1, top)),
        "polars": lambda: pl.read_csv(path, skip_rows_after_header=top - 1),
    }
    return {name: seconds(work, repeats=3, budget=2) for name, work in peers.items()}


def peak_over_matrix(path):
    command = [sys.executable, "-c", PEAK, str(path)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def compare(path, samples_in_rows):
    name = f"read, {N} × {P:,}, samples in {'rows' if samples_in_rows else 'columns'}"
    write_table(path, N, P, samples_in_rows)
    ours = seconds(lambda: read(path, label="class"), repeats=3)
    peers = peer_seconds(path, samples_in_rows)
    for peer in ("numpy.loadtxt", "pandas"):
        report(f"{name}: time of {peer} over ours", peers[peer] / ours)
    best = min(peers, key=peers.get)
    report(f"{name}: time over the fastest peer ({best})", ours / peers[best], at_most=1.5)
    report(f"{name}: peak memory over the matrix", peak_over_matrix(path), at_most=3)
    write_table(path, N, 10 * P, samples_in_rows)
    larger = seconds(lambda: read(path, label="class"), repeats=1)
    report(f"{name}: time at ten times the features", larger / ours, at_most=12)
    report(f"{name}: memory at ten times, over its matrix", peak_over_matrix(path), at_most=3)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for samples_in_rows in (True, False):
            compare(Path(folder, "table.csv"), samples_in_rows)


if __name__ == "__main__":
    main()
