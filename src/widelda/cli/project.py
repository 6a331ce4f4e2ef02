"""`widelda project`."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widelda.cli.options import AsJson, DataSource, Values, kinds_of_values, reads_data, stated
from widelda.cli.planning import read
from widelda.cli.terminal import progress, say, say_json, say_table, tell
from widelda.storage.own_files import VIEW_FILES, check_results, write_results
from widelda.storage.writing import csv_text

if TYPE_CHECKING:
    import numpy as np

    from widelda.estimators.projection_pursuit import ProjectionPursuit
    from widelda.io.dataset import Dataset
    from widelda.planning.plan import PlanRequest, StudyPlan
    from widelda.workflows.project import ProjectedSamples

_NAMES = {"pda": "PDA", "lda": "LDA", "lr": "Lr", "holes": "holes", "central_mass": "central mass"}


@reads_data
def project(
    source: DataSource,
    index: Annotated[
        str,
        typer.Option(
            metavar="I",
            help="pda, lda or lr to separate the classes; holes to find clusters, or central_mass "
            "to find outliers, without labels.",
        ),
    ] = "pda",
    shrinkage: Annotated[
        str, typer.Option(metavar="L", help="The PDA index's penalty: auto, or from 0 to 1.")
    ] = "auto",
    dimensions: Annotated[int, typer.Option(metavar="Q", min=1, help="The number of axes.")] = 2,
    max_features: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Use at most this many features.")
    ] = None,
    power: Annotated[float, typer.Option(metavar="R", min=1, help="The Lr index's power.")] = 1,
    values: Values = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help=f"The folder for {', '.join(VIEW_FILES)}.")
    ] = Path("widelda-view"),
    as_json: AsJson = False,
) -> None:
    """Find the view of the samples that best shows their classes, clusters or outliers.

    Where labels choose the view, each sample is also shown as a new one would appear.

    \b
    Examples:
      widelda project table.csv --label diagnosis
      widelda project table.csv --label diagnosis --max-features 50 --out view
      widelda project table.csv --index holes --dimensions 1 --features-in columns
    """
    from widelda.estimators.projection_pursuit import ProjectionPursuit
    from widelda.study.inputs import check_shrinkage

    index = index.lower().replace("-", "_")
    if index not in _NAMES:
        raise ValueError(f"Unknown --index {index!r}. Use one of {', '.join(_NAMES)}.")
    weight = _number_or_text(shrinkage)
    if check_shrinkage(weight) is not None and index != "pda":
        raise ValueError(f"--shrinkage belongs to the PDA index, not to --index {index}.")
    view = ProjectionPursuit(
        index, n_components=dimensions, shrinkage=weight, r=power, max_features=max_features
    )
    request = read(source.options() | stated(values=kinds_of_values(values)))
    dataset = request.dataset
    check_results(out, VIEW_FILES, dataset.files)
    with progress("Finding the view") as stage:
        found, plan = _projected(view, request)
        stage("Writing")
        files = write_results(out, _contents(found, dataset), VIEW_FILES, dataset.files)
    if as_json:
        from widelda.report.records import of_projection

        say_json(of_projection(found, dataset, plan, files))
    else:
        _say(found, dataset, out)


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _projected(
    view: "ProjectionPursuit", request: "PlanRequest"
) -> tuple["ProjectedSamples", "StudyPlan | None"]:
    from widelda.estimators.view_inputs import check_dimensions
    from widelda.methods.pursuit.search import LABELLED_INDICES
    from widelda.planning.making import plan_study
    from widelda.workflows.project import project_plan, project_unlabelled

    dataset, needs_labels = request.dataset, view.index in LABELLED_INDICES
    n, p = dataset.X.shape
    if needs_labels and not (n := int(dataset.is_labelled.sum())):
        tell("--index holes and --index central_mass need no labels.")
        dataset.labelled()  # raises, and says how to name the labels
    check_dimensions(
        view.n_components, (n, p), view.max_features, ("--dimensions", "--max-features")
    )
    plan = plan_study(request) if needs_labels else None
    found = project_unlabelled(view, request) if plan is None else project_plan(view, plan)
    tell(f"Preprocessing: {found.preprocessing or 'none'}.")
    return found, plan


def _contents(found: "ProjectedSamples", dataset: "Dataset") -> dict[str, bytes]:
    import pandas as pd
    from matplotlib.figure import Figure

    from widelda import plots

    view = found.view
    samples: dict[str, Any] = {"sample": dataset.sample_names}
    if dataset.y is not None:
        samples["class"] = dataset.y
    samples |= _axes("axis", found.coordinates.T)
    if found.held_out is not None:
        samples |= _axes("held_out", found.held_out.T)
    features = {"feature": dataset.feature_names, **_axes("axis", view.components_ + 0.0)}
    features |= {"mean": view.mean_, "scale": view.scale_}
    figure = Figure((6 if found.held_out is None else 9.5, 5.2), layout="constrained")
    plots.projection(
        found.coordinates,
        dataset.y,
        found.held_out,
        loadings=view.components_.T,
        feature_names=dataset.feature_names,
        title=_title(view),
        ax=figure.add_subplot(),
    )
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)
    tables = (csv_text(pd.DataFrame(columns)).encode() for columns in (samples, features))
    return dict(zip(VIEW_FILES, [*tables, picture.getvalue()], strict=True))


def _axes(prefix: str, rows: "np.ndarray") -> dict[str, Any]:
    return {f"{prefix}_{number}": row for number, row in enumerate(rows, 1)}


def _title(view: "ProjectionPursuit") -> str:
    penalty = f" at λ = {view.shrinkage_:.6g}" if view.index == "pda" else ""
    return f"Best view by the {_NAMES[view.index]} index: {view.index_:.3g}{penalty}"


def _say(found: "ProjectedSamples", dataset: "Dataset", out: Path) -> None:
    import numpy as np

    from widelda.messages import counted

    view = found.view
    say(f"{_title(view)}.", style="bold")
    if view.max_features is not None:
        say(f"It uses {counted(int(view.components_.any(axis=0).sum()), 'feature')}.")
    if view.shrinkage_ is None:
        say(f"It was sought among {counted(view.n_principal_components_, 'principal component')}.")
    if found.held_out is not None:
        unjudged = int((np.isnan(found.held_out[:, 0]) & dataset.is_labelled).sum())
        if unjudged < dataset.is_labelled.sum():
            say(
                f"Separation, from 0 to 1: {found.training_separation:.2f} on the training samples "
                f"and {found.held_out_separation:.2f} on held-out ones. Only the second says what "
                "new samples will do."
            )
        if unjudged:
            say(
                f"{counted(unjudged, 'labelled sample')} could not be held out, as too few would "
                "have been left to learn from."
            )
    say()
    loadings = view.components_[:4].T
    say_table(
        ["feature", *(f"axis {number + 1}" for number in range(loadings.shape[1]))],
        [
            [dataset.feature_names[j], *(f"{value:z.3f}" for value in loadings[j])]
            for j in found.top_features
        ],
    )
    say(f"\nWrote {', '.join(VIEW_FILES)} to {out}.")
