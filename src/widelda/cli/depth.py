"""Keep sequencing depth from passing for a finding in the commands that transform nothing else."""

from typing import TYPE_CHECKING, Any

from widelda.cli.terminal import tell

if TYPE_CHECKING:
    from widelda.core.blocks import Blocks


def without_depth(X: "Blocks", rows: Any, y: Any) -> "Blocks":
    """X, normalised if it holds counts whose totals differ between the classes `y` of `rows`."""
    from widelda.estimators.inputs import check_training
    from widelda.preprocessing.survey import survey

    training = check_training(None, X.take(rows), y, allow_nan=True)
    found = survey(training.X, training.labels)
    if not found.follows_depth:
        return X
    preparation = found.compressed or found.linear
    tell(f"The classes' totals differ, so the values used are: {preparation.describe()}.")
    return preparation.apply(X)
