"""`widelda project`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widelda.cli.options import AsJson, DataSource, reads_data
from widelda.cli.terminal import progress, say, say_json, say_table, tell

if TYPE_CHECKING:
    import numpy as np

    from widelda.estimators.projection_pursuit import ProjectionPursuit
    from widelda.io.dataset import Dataset
    from widelda.workflows.project import ProjectedSamples

_FILES = ("coordinates.csv", "loadings.csv", "view.png")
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
    out: Annotated[
        Path, typer.Option(metavar="DIR", help=f"The folder for {', '.join(_FILES)}.")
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
    from widelda.storage.own_files import check_results
    from widelda.storage.writing import publishing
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
    dataset = source.read()
    check_results(out, _FILES, dataset.files)
    with progress("Finding the view") as stage:
        found = _projected(view, dataset, source.group)
        stage("Writing")
        with publishing(out, dataset.files) as staged:
            _write(found, dataset, staged)
    if as_json:
        say_json(_as_dict(found, dataset, out))
    else:
        _say(found, dataset, out)


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _projected(
    view: "ProjectionPursuit", dataset: "Dataset", group: str | None
) -> "ProjectedSamples":
    from widelda.estimators.view_inputs import check_dimensions
    from widelda.methods.pursuit.search import LABELLED_INDICES
    from widelda.workflows.project import project_dataset

    n, p = dataset.X.shape
    if view.index in LABELLED_INDICES and not (n := int(dataset.is_labelled.sum())):
        tell("--index holes and --index central_mass need no labels.")
        dataset.labelled()  # raises, and says how to name the labels
    check_dimensions(
        view.n_components, (n, p), view.max_features, ("--dimensions", "--max-features")
    )
    found = project_dataset(view, dataset, group)
    tell(f"Preprocessing: {found.preprocessing or 'none'}.")
    return found


def _write(found: "ProjectedSamples", dataset: "Dataset", folder: Path) -> None:
    import pandas as pd
    from matplotlib.figure import Figure

    from widelda import plots
    from widelda.storage.own_files import PICTURE_METADATA
    from widelda.storage.writing import write_csv

    view = found.view
    samples: dict[str, Any] = {"sample": dataset.sample_names}
    if dataset.y is not None:
        samples["class"] = dataset.y
    samples |= _axes("axis", found.coordinates.T)
    if found.held_out is not None:
        samples |= _axes("held_out", found.held_out.T)
    features = {"feature": dataset.feature_names, **_axes("axis", view.components_ + 0.0)}
    write_csv(pd.DataFrame(samples), folder / _FILES[0])
    write_csv(
        pd.DataFrame({**features, "mean": view.mean_, "scale": view.scale_}), folder / _FILES[1]
    )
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
    figure.savefig(folder / _FILES[2], dpi=150, metadata=PICTURE_METADATA)


def _axes(prefix: str, rows: "np.ndarray") -> dict[str, Any]:
    return {f"{prefix}_{number}": row for number, row in enumerate(rows, 1)}


def _title(view: "ProjectionPursuit") -> str:
    penalty = f" at λ = {view.shrinkage_:.6g}" if view.index == "pda" else ""
    return f"Best view by the {_NAMES[view.index]} index: {view.index_:.3g}{penalty}"


def _top_features(found: "ProjectedSamples") -> "np.ndarray":
    """The ten with the largest loadings on the axes that the index chose."""
    import numpy as np

    sizes = np.linalg.norm(found.view.components_[: found.n_chosen_axes], axis=0)
    return np.argsort(-sizes, kind="stable")[: min(10, np.count_nonzero(sizes))]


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
            for j in _top_features(found)
        ],
    )
    say(f"\nWrote {', '.join(_FILES)} to {out}.")


def _as_dict(found: "ProjectedSamples", dataset: "Dataset", out: Path) -> dict[str, Any]:
    view = found.view
    return {
        "n_samples": dataset.X.shape[0],
        "n_features": dataset.X.shape[1],
        "classes": dataset.class_counts,
        "index": view.index,
        "index_value": view.index_,
        "shrinkage": view.shrinkage_,
        "dimensions": view.n_components_,
        "training_separation": found.training_separation,
        "held_out_separation": found.held_out_separation,
        "top_features": dataset.feature_names[_top_features(found)],
        "files": [out / name for name in _FILES],
    }
