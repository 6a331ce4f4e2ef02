"""Features that only restate the label."""

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.core.moments import class_moments
from widelda.evaluation.notes import Note
from widelda.inference.levels import LEVEL
from widelda.messages import at_command_line, listed
from widelda.planning.plan import StudyPlan


def label_copies(plan: StudyPlan) -> list[str]:
    return plan.dataset.feature_names[_positions(plan.study.X, plan.study.labels)].tolist()


def about_label_copies(copies: list[str]) -> list[Note]:
    if not copies:
        return []
    text = f"Feature {listed(copies, 3)} copies the label: it has one value in each class."
    how = " with --drop" if at_command_line.get() else ""
    return [Note(text, True, f"Unless it is a real measurement, leave it out{how}.")]


def _positions(raw: Blocks, labels: Labels) -> np.ndarray:
    """Positions of features that hold one value in each class, gaps apart, and vary."""
    moments = class_moments(raw, labels)
    has_gaps = np.isnan(moments.within_squares)
    candidates = np.flatnonzero(has_gaps | (moments.within_squares < 1e-10 * moments.total_squares))
    if not len(candidates):
        return candidates
    members = [labels.codes == code for code in range(labels.n_classes)]
    log_shares, log_tries = np.log(labels.shares), np.log(raw.shape[1] * labels.n_classes)

    def summarise(block: np.ndarray, _: slice) -> tuple:
        parts = [block[rows] for rows in members]
        lows, highs = (np.array([end.reduce(part) for part in parts]) for end in (np.fmin, np.fmax))
        is_copy = (highs - lows).max(axis=0) < 1e-5 * np.ptp(lows, axis=0)
        # With few samples and many discrete features, some match the label by luck.
        log_luck = log_shares @ [(~np.isnan(part)).sum(axis=0) for part in parts]
        return ([is_copy & (log_luck + log_tries < np.log(LEVEL))],)

    return candidates[np.concatenate(raw.select(candidates).over_columns(summarise)[0])]
