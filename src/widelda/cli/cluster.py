"""`--scheduler`: the passes over the matrix run on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from widelda.cli.terminal import tell
from widelda.io.extras import import_extra

if TYPE_CHECKING:
    from widelda.io.dataset import Dataset


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Make this scheduler Dask's default. Leaving disconnects, and the cluster runs on."""
    if address is None:
        yield
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answered at {address!r} ({error}). Start one with "
            "`dask scheduler`, and pass the address that it prints to --scheduler."
        ) from None
    with client:
        if not client.nthreads():
            tell(f"Waiting for a worker to join {address}...")
            client.wait_for_workers(1)
        yield


def on_cluster(dataset: "Dataset") -> "Dataset":
    return dataset
