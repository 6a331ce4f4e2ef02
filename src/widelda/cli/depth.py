"""A caution for the commands that take counts as they are."""

from typing import Any

from widelda.cli.terminal import tell


def warn_about_depth(X: Any, y: Any) -> None:
    from widelda.estimators.inputs import check_training
    from widelda.tuning.survey import survey

    training = check_training(None, X, y, allow_nan=True)
    if survey(training.X, training.labels).follows_depth:
        tell(
            "Warning: these look like counts whose totals differ between the classes, and this "
            "command takes them as they are. Depth alone may explain its result. `widelda analyze` "
            "normalises counts, and its report has a view and a forecast too.",
            style="yellow",
        )
