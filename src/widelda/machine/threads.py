"""Run independent pieces of array work on the cores that BLAS would have used."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from functools import cache
from threading import Lock
from typing import TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# BLAS's thread count is process-wide, so only one caller at a time may share it out.
_sharing_cores = Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def available_threads() -> int:
    """The threads that BLAS may use now, which is how users cap a process."""
    return min((library.num_threads for library in _blas().lib_controllers), default=1)


def limited_threads(n_jobs: int | None) -> AbstractContextManager:
    """Cap BLAS, and with it `threaded_map`. None sets no cap; -1 is every core, as in joblib."""
    if n_jobs is None:
        return nullcontext()
    return _blas().limit(limits=min(effective_n_jobs(n_jobs), available_threads()))


def threaded_map(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int | None = None
) -> Iterator[Result]:
    """Yield `work(item)` in order, with few results waiting at any time.

    NumPy's elementwise steps use one core. Giving each thread its own item and its share of
    BLAS keeps every core busy through them. A nested call runs in its caller's thread.
    """
    workers = min(len(items), workers or available_threads())
    if workers < 2 or not _sharing_cores.acquire(blocking=False):
        yield from map(work, items)
        return
    try:
        share = max(1, available_threads() // workers)
        with _blas().limit(limits=share), ThreadPoolExecutor(workers) as pool:
            waiting: deque[Future[Result]] = deque()
            try:
                for item in items:
                    waiting.append(pool.submit(copy_context().run, work, item))
                    if len(waiting) > workers:
                        yield waiting.popleft().result()
                while waiting:
                    yield waiting.popleft().result()
            finally:
                pool.shutdown(cancel_futures=True)
    finally:
        _sharing_cores.release()
