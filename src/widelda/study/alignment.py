"""Join values that have an index of their own to the samples, by name."""

from typing import Any

import numpy as np
import pandas as pd

from widelda.messages import counted, listed


def aligned(values: Any, index: Any, what: str) -> Any:
    """A Series or frame in the order of the samples that `index` names.

    Anything else is returned as it is, and so is a Series or frame where either side has no
    names: `index` is None, or one of the two is pandas' default 0, 1, 2, ... Entries for other
    samples are left out. `what` is the argument's name, for messages.
    """
    if index is None or not isinstance(values, pd.Series | pd.DataFrame):
        return values
    if _is_default(index) or _is_default(values.index):
        return values
    ours, theirs = (pd.Index([str(name) for name in each]) for each in (index, values.index))
    if ours.equals(theirs) or values.index.equals(index):
        return values
    cure = f"Use the same names in both, or pass {what}.to_numpy() to match by position."
    if len(absent := ours[~ours.isin(theirs)]):
        raise ValueError(
            f"The index of {what} ({listed(theirs, 3)}) lacks {counted(len(absent), 'sample')} of "
            f"X: {listed(absent, 3)}. {cure}"
        )
    used = np.flatnonzero(theirs.isin(ours))
    theirs = theirs[used]
    if theirs.has_duplicates:
        repeated = listed(theirs[theirs.duplicated()].unique(), 3)
        raise ValueError(f"The index of {what} repeats {repeated}, in another order than X. {cure}")
    return values.iloc[used[theirs.get_indexer(ours)]]


def _is_default(index: Any) -> bool:
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1
