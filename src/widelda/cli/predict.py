"""`widelda predict`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widelda.cli.options import AsJson, DataSource, reads_data
from widelda.cli.terminal import say, say_json, tell
from widelda.messages import counted
from widelda.storage.own_files import check_predictions
from widelda.storage.writing import csv_text, write_csv

if TYPE_CHECKING:
    from widelda.workflows.predict import Predictions

_OTHER_FORMATS = {".xlsx", ".xls", ".xlsb", ".ods", ".parquet", ".json", ".h5ad", ".gz", ".zip"}


ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="The model.widelda that analyze wrote.")
]
Absent = Annotated[
    str | None,
    typer.Option(
        metavar="zero|missing",
        help="For needed features that the data lacks: zero if not found, missing if not measured.",
    ),
]


@reads_data
def predict(
    model_path: ModelPath,
    source: DataSource,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Write the CSV here, not to standard output."),
    ] = None,
    absent: Absent = None,
    force: Annotated[
        bool, typer.Option("--force", help="Give a class even to samples unlike any in training.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Classify new samples with a saved model.

    Features are matched by name, whichever way round the table is. The result is CSV: the sample,
    its predicted class, the probability of each class, and how typical of training it is. A sample
    far beyond any in training gets no class, and the reason. If the samples have labels, the error
    is reported too.

    \b
    Examples:
      widelda predict results/model.widelda new.csv
      widelda predict results/model.widelda new.gct --samples new.cls --out predictions.csv
    """
    from widelda.io.cells.numbers import as_texts
    from widelda.workflows.predict import as_classifier, predict_dataset

    if out is not None:
        check_predictions(out, [model_path, *source.paths, *filter(None, [source.samples])])
        if out.suffix.lower() in _OTHER_FORMATS:
            raise ValueError(
                f"Predictions are written as plain CSV, not as {out.suffix}. "
                f"Pass --out {out.with_suffix('.csv')}"
            )
    model = as_classifier(model_path)
    result = predict_dataset(model, source.read(model=model, quiet=True), absent, force)
    dataset, warnings = result.dataset, result.warnings()
    remark = tell if as_json or out is None else say
    for warning in warnings:
        remark(f"WARNING: {warning}\n", style="bold red")
    remark(" ".join([dataset.summary(), *result.remarks()]))
    if out is not None:
        write_csv(result.to_frame(), out, [model_path, *dataset.files])
    elif not as_json:
        sys.stdout.flush()
        sys.stdout.buffer.write(csv_text(result.to_frame()).encode())
        sys.stdout.flush()
    errors = _errors(result)
    remark(_outcome(result, errors) + ("" if out is None else f" Wrote {out}."))
    if as_json:
        say_json(
            {
                "warning": " ".join(warnings) or None,
                "n_samples": len(result.predicted),
                "n_withheld": (result.predicted < 0).sum(),
                **errors,
                "classes": as_texts(result.classes),
                "samples": dataset.sample_names,
                "predicted": [text or None for text in as_texts(result.predicted_names)],
                "probabilities": result.probabilities,
                "typicality": result.shift.typicality,
                "reasons": result.reasons,
                "shift": result.shift.as_dict(),
                "notes": [*dataset.notes, *result.remarks()],
            }
        )


def _errors(result: "Predictions") -> dict[str, Any]:
    from widelda.evaluation.roc import weighted_rate

    if not (n := int(result.is_tested.sum())):
        return {"n_labelled": 0, "error": None, "interval": None}
    held_out = result.held_out()
    error, interval = weighted_rate(held_out, held_out.predicted != held_out.labels)
    return {"n_labelled": n, "error": error, "interval": interval}


def _outcome(result: "Predictions", errors: dict[str, Any]) -> str:
    counts = Counter(result.predicted_names[result.predicted >= 0]).most_common()
    shown = ", ".join(f"{name} ({count:,})" for name, count in counts[:12]) or "none"
    outcome = f"Predicted: {shown}{', ...' if len(counts) > 12 else ''}."
    if n_withheld := int((result.predicted < 0).sum()):
        outcome += f" Withheld: {n_withheld:,}."
    if (error := errors["error"]) is None:
        return outcome
    (low, high), n = errors["interval"], errors["n_labelled"]
    grouped = "" if result.dataset.groups is None else ", allowing for repeated samples"
    return (
        f"{outcome} The error is {error:.1%}: {round(error * n):,} of "
        f"{counted(n, 'labelled sample')} (95% interval {low:.1%} to {high:.1%}{grouped}), "
        "which is a fair test only if they had no part in training."
    )
