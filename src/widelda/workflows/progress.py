"""Say how far a cross-validation has come, and how long is left."""

from collections.abc import Callable
from time import monotonic

from widelda.evaluation.cross_fitting import Progress

_WORTH_SAYING = 10  # seconds
_IN_MINUTES = 100  # seconds


def fold_progress(stage: Callable[[str], None], further_fits: int = 0) -> Progress:
    """Call it as the folds start. `further_fits` follow them, and each takes about as long."""
    start = monotonic()

    def report(done: int, total: int) -> None:
        left = (monotonic() - start) / done * (total - done + further_fits)
        amount = f"{left / 60:.0f} minutes" if left > _IN_MINUTES else f"{left:.0f} seconds"
        estimate = f", about {amount} left" if left > _WORTH_SAYING else ""
        stage(f"Cross-validating: fold {done} of {total}{estimate}")

    return report
