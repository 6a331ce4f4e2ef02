"""`widelda predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from widelda.cli.options import AsJson, DataSource, reads_data
from widelda.cli.planning import read
from widelda.cli.terminal import say, say_json, tell
from widelda.storage.own_files import check_predictions
from widelda.storage.writing import csv_text, write_csv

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
    from widelda.planning.making import plan_cohort
    from widelda.report import predictions as words
    from widelda.workflows.predict import as_classifier, predict_dataset
    from widelda.workflows.validate import tested_predictions

    if out is not None:
        check_predictions(out, [model_path, *source.paths, *filter(None, [source.samples])])
        if out.suffix.lower() in _OTHER_FORMATS:
            raise ValueError(
                f"Predictions are written as plain CSV, not as {out.suffix}. "
                f"Pass --out {out.with_suffix('.csv')}"
            )
    model = as_classifier(model_path)
    request = read(source.options(), model, quiet=True)
    result = predict_dataset(model, request.dataset, absent, force)
    dataset, warnings = result.dataset, words.warnings(result)
    remark = tell if as_json or out is None else say
    for warning in warnings:
        remark(f"WARNING: {warning}\n", style="bold red")
    remark(" ".join([dataset.summary(), *words.remarks(result)]))
    if out is not None:
        write_csv(result.to_frame(), out, [model_path, *dataset.files])
    elif not as_json:
        sys.stdout.flush()
        sys.stdout.buffer.write(csv_text(result.to_frame()).encode())
        sys.stdout.flush()
    tested = None
    if result.is_tested.any():
        tested = tested_predictions(model, result, plan_cohort(request, model))
    remark(words.outcome(result, tested) + ("" if out is None else f" Wrote {out}."))
    if as_json:
        from widelda.report.records import of_predictions

        say_json(of_predictions(result, tested))
