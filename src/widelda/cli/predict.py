"""`widelda predict`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from widelda.cli.options import AsJson, DataSource, reads_data
from widelda.cli.terminal import say, say_json, tell
from widelda.core.phrases import counted
from widelda.storage.writing import csv_text, refuse_overwriting, write_csv

if TYPE_CHECKING:
    from widelda.workflows.predict import Predictions

_OTHER_FORMATS = {".xlsx", ".xls", ".xlsb", ".ods", ".parquet", ".json", ".h5ad", ".gz", ".zip"}


@reads_data
def predict(
    model_path: Annotated[
        Path, typer.Argument(metavar="MODEL", help="The model.widelda that analyze wrote.")
    ],
    source: DataSource,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Write the CSV here, not to standard output."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Classify new samples with a saved model.

    Features are matched by name, whichever way round the table is. The result is CSV: the sample,
    its predicted class, and the probability of each class. If the samples have labels, the error
    is reported too.

    \b
    Examples:
      widelda predict results/model.widelda new.csv
      widelda predict results/model.widelda new.gct --samples new.cls --out predictions.csv
    """
    from widelda.storage.model_file import load
    from widelda.workflows.predict import predict_dataset

    if out is not None:
        refuse_overwriting(out, [model_path, *source.paths])
        if out.suffix.lower() in _OTHER_FORMATS:
            raise ValueError(
                f"Predictions are written as plain CSV, not as {out.suffix}. "
                f"Pass --out {out.with_suffix('.csv')}"
            )
    model = load(model_path)
    if not hasattr(model, "predict"):
        raise ValueError(
            f"{model_path} holds a {type(model).__name__}, which projects samples but does not "
            "classify them. In Python: widelda.load(path).transform(X)"
        )
    dataset = source.read(model=model, quiet=True)
    result = predict_dataset(model, dataset)
    remark = tell if as_json or out is None else say
    if result.scale_warning:
        remark(f"WARNING: {result.scale_warning}\n", style="bold red")
    remark(" ".join([dataset.summary(), *result.notes]))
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
                "warning": result.scale_warning,
                "n_samples": len(result.predicted),
                **errors,
                "classes": result.classes,
                "samples": result.sample_names,
                "predicted": result.predicted,
                "probabilities": result.probabilities,
                "notes": [*dataset.notes, *result.notes],
            }
        )


def _errors(result: "Predictions") -> dict[str, Any]:
    from widelda.core.intervals import wilson

    n = result.n_labelled
    error = result.n_wrong / n if n else None
    interval = None if error is None else wilson(error, n)
    return {"n_labelled": n, "error": error, "interval": interval}


def _outcome(result: "Predictions", errors: dict[str, Any]) -> str:
    counts = Counter(name for name in result.predicted if name is not None).most_common()
    shown = ", ".join(f"{name} ({count:,})" for name, count in counts[:12])
    outcome = f"Predicted: {shown}{', ...' if len(counts) > 12 else ''}."
    if errors["error"] is None:
        return outcome
    low, high = errors["interval"]
    return (
        f"{outcome} The error is {errors['error']:.1%}: {result.n_wrong:,} of "
        f"{counted(result.n_labelled, 'labelled sample')} (95% interval {low:.1%} to {high:.1%}), "
        "which is a fair test only if they had no part in training."
    )
