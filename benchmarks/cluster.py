"""Fits on a local Dask cluster: speed with two workers, data beyond their memory, a lost worker.

python benchmarks/cluster.py
"""

import logging
import os
import signal
import threading
from contextlib import contextmanager

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from timing import report, seconds

from widelda import PenalizedLDA


@contextmanager
def workers(count, memory="4GB"):
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": logging.CRITICAL,
    }
    with (
        LocalCluster(
            n_workers=count, threads_per_worker=1, memory_limit=memory, **local
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def lazy_classes(n, p, chunks):
    """Each chunk is drawn from its seed when a worker needs it, as if read from a store."""
    y = np.arange(n) % 2
    X = da.random.default_rng(0).random((n, p), chunks=chunks)
    return X + 0.01 * da.from_array(y, chunks[0])[:, None], y


def speed_up():
    times = []
    for count in (1, 2):
        with workers(count):
            X, y = lazy_classes(1500, 96_000, (1500, 6000))
            X = X.persist()
            times.append(seconds(lambda X=X, y=y: PenalizedLDA(0.5).fit(X, y), 2, 30))
    report("two workers against one, 1,500 × 96,000", times[0] / times[1], at_least=1.6)


def beyond_memory_and_a_lost_worker():
    X, y = lazy_classes(1_600_000, 200, (20_000, 200))
    with workers(2, "800MB") as client:
        whole = PenalizedLDA(0.5)
        duration = seconds(lambda: whole.fit(X, y), 1)
        report("data, of the two workers' memory together", X.nbytes / 1.6e9, at_least=1)
        victim = next(iter(client.cluster.workers.values()))
        stop = threading.Timer(0.6 * duration, os.kill, [victim.pid, signal.SIGKILL])
        before = set(client.nthreads())
        stop.start()
        disturbed = PenalizedLDA(0.5).fit(X, y)
        report(
            "workers lost during the fit", len(before - set(client.nthreads())), at_least=1, unit=""
        )
    report(
        "largest change in a weight", abs(disturbed.coef_ - whole.coef_).max(), at_most=0, unit=""
    )


def main():
    speed_up()
    beyond_memory_and_a_lost_worker()


if __name__ == "__main__":
    main()
