"""The report of a comparison."""

from functools import partial
from typing import Any

import sklearn

from widelda.evaluation.contrasts import Contrasts
from widelda.io.dataset import Dataset
from widelda.messages import counted, quoted
from widelda.methods.peers.peer import Peer
from widelda.plots.comparison import differences
from widelda.report.pictures import picture
from widelda.report.rendering import render_page


def render(
    result: Contrasts,
    dataset: Dataset,
    estimators: dict[str, Any],
    title: str | None,
    command: str | None,
) -> str:
    def draw(figure: str, ax: Any) -> None:
        differences(result, figure, ax=ax)

    height = 0.7 + 0.25 * len(result.table)
    pictures = {
        name: picture(f"Differences in {name}", partial(draw, name.lower()), height=height)
        for name in ("error", "AUC")
    }
    return render_page(
        "comparison.html.jinja",
        title=title
        or ", ".join(result.assays or [f.name for f in dataset.files[:1]])
        or "Comparison",
        result=result,
        dataset=dataset,
        pictures=pictures,
        methods=methods(result, estimators),
        command=command,
    )


def methods(result: Contrasts, estimators: dict[str, Any]) -> str:
    """A paragraph for a paper."""
    first = result.held_out[result.models[0]]
    repeats, reference = int(first.times.max()), quoted(result.models[0])
    sentences = [
        f"All models were assessed on the same {counted(len(result.splits) // repeats, 'fold')}"
        + f", drawn {repeats} times" * (repeats > 1)
        + ", which kept each subject's samples together" * (first.groups is not None)
        + f" (scikit-learn {sklearn.__version__})."
    ]
    for name, model in estimators.items():
        how = model.method if isinstance(model, Peer) else " ".join(repr(model).split())
        sentences.append(f"{quoted(name)} was {how}.")
    if any(isinstance(model, Peer) for model in estimators.values()):
        sentences.append(
            "PLS-DA, the elastic net and the forest, where used, were given widelda's "
            "normalisation, transform and filling of gaps, and then standardised features, all "
            "learned again in each fold."
        )
    if result.assays:
        sentences.append(f"For each assay alone, {reference} was fitted to its features only.")
    if result.covariates:
        sentences.append(
            "The covariates alone were a ridge-penalised logistic regression. For both, it also "
            f"had the scores of {reference}, pre-validated in five inner folds (Tibshirani and "
            "Efron, 2002)."
        )
    sentences.append(
        "Intervals for differences were paired by sample (DeLong's for the AUC), widened for the "
        "overlap of training sets, and not corrected for the number of models."
    )
    return " ".join([*sentences, *(note.text for note in result.notes)])
