"""The settings under which a workflow runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from sklearn import config_context

from widelda.machine.threads import limited_threads


@contextmanager
def working(n_jobs: int | None) -> Iterator[None]:
    """Cap the threads, and keep scikit-learn's global choice of output from turning up inside."""
    with limited_threads(n_jobs), config_context(transform_output="default"):
        yield
