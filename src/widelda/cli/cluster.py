"""`--scheduler`: the passes over the matrix run on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from widelda.cli.planning import read
from widelda.cli.terminal import tell

if TYPE_CHECKING:
    from widelda.planning.plan import PlanRequest


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Make this scheduler Dask's default. Leaving disconnects, and the cluster runs on."""
    if address is None:
        yield
        return
    try:
        import distributed
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            '--scheduler needs Dask. Install it with: pip install "dask[array,distributed]". '
            "It is also in the extra widelda[dask]."
        ) from None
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


def read_for_workers(options: dict[str, Any]) -> "PlanRequest":
    """The data with a Dask array for X, whose chunks the workers read from the file."""
    from widelda.core.blocks import is_distributed
    from widelda.io.formats.npy import mapped_by_workers

    if len(options.get("data", ())) != 1:
        raise ValueError("--scheduler takes one matrix. Leave it out to join several assays.")
    with mapped_by_workers():
        request = read(options)
    if not is_distributed(request.dataset.X):
        raise ValueError(
            f"--scheduler needs a Zarr or .npy matrix, which workers can read in parts, and "
            f"{options['data'][0]} is neither. Save it as one, or leave out --scheduler."
        )
    return request
