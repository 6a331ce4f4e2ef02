"""`plan`: see what an analysis would decide, before anything is fitted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from widelda.api.arguments import UNSTATED_SEED, planned, stated_seed
from widelda.api.reported import as_public
from widelda.planning.making import plan_analysis
from widelda.planning.plan import StudyPlan
from widelda.report.design import plan_summary
from widelda.storage.own_files import is_plan_file
from widelda.storage.writing import PathLike, atomic_file
from widelda.workflows.working import working


@dataclass(frozen=True, eq=False, repr=False)
class Plan(StudyPlan):
    """Everything that is settled before a model is fitted. `plan["values"]` is one decision.

    Attributes
    ----------
    decisions : dict of str to Decision
        By topic. Each has its `value`, its `source` ("stated", "inferred" or "default") and, if it
        was inferred, its `evidence`.
    table : DataFrame
        The same, with a row a topic.
    dataset : Dataset
        With the labels, groups and batches as they were decided.
    splits : list of (train, test)
        The folds, as positions among the labelled samples.
    confounded_with : str or None
        What the label cannot be separated from.
    notices : list of str
        For a plan that was read from its file, what has changed since that was written.
    """

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(vars, self.decisions.values())).set_index("topic")

    def summary(self) -> str:
        """A line for each decision, with where it came from."""
        return plan_summary(self)

    def to_toml(self, folder: PathLike = ".") -> str:
        """The text of plan.toml, with its paths as seen from this folder."""
        from widelda.report.plan_toml import plan_toml

        return plan_toml(self, Path(folder))

    def save(self, path: PathLike) -> Path:
        """Write the plan to a file whose name ends in .toml, and return its path."""
        if not is_plan_file(path := Path(path)):
            raise ValueError(f"A plan's file ends in .toml, as in {path / 'plan.toml'}.")
        text = self.to_toml(path.parent)
        with atomic_file(path, self.dataset.files) as temporary:
            temporary.write_bytes(text.encode())
        return path

    def __repr__(self) -> str:
        return self.summary()


def plan(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    batches: Any = None,
    covariates: Any = None,
    values: Any = None,
    positive: Any = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    priors: Any = None,
    model: str | None = None,
    feature_names: Any = None,
    sample_names: Any = None,
    normalize: str | None = None,
    max_features: int | str | None = None,
    controls: Any = None,
    depth: Any = None,
    route: str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    n_jobs: int | None = None,
    random_state: Any = UNSTATED_SEED,
) -> Plan:
    """Decide all that `analyze` would before it fits a model, and fit nothing.

    Parameters
    ----------
    X, y, groups, batches, covariates, values, positive, sensitivity, specificity : as in `analyze`
    priors, model, feature_names, sample_names, normalize, max_features : as in `analyze`
    controls, depth, route, folds, repeats, n_jobs, random_state : as in `analyze`

    Returns
    -------
    Plan
        Pass it to `analyze`, or save it as plan.toml.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).poisson(np.arange(1, 200), (30, 199))
    >>> found = plan(X, ["cancer", "healthy"] * 15, groups="none")
    >>> found["values"].value, found["positive"].value, found["groups"].source
    ('counts', 'cancer', 'stated')
    """
    arguments = {
        "groups": groups,
        "batches": batches,
        "covariates": covariates,
        "values": values,
        "positive": positive,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "priors": priors,
        "model": model,
        "feature_names": feature_names,
        "sample_names": sample_names,
        "normalize": normalize,
        "max_features": max_features,
        "controls": controls,
        "depth": depth,
        "route": route,
        "folds": folds,
        "repeats": repeats,
        "seed": stated_seed(random_state),
    }
    if isinstance(X, Plan) and y is None and all(each is None for each in arguments.values()):
        return X
    with working(n_jobs):
        return as_public(Plan, planned(X, y, arguments, plan_analysis))
