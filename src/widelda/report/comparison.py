"""A comparison in words: its table, and which differences are clear."""

from collections.abc import Iterable

import pandas as pd
import sklearn

from widelda.evaluation.comparison import ComparisonResult, alone, in_points, in_units
from widelda.evaluation.notes import Note
from widelda.messages import counted, joined_by_and, quoted
from widelda.methods.peers.peer import Peer
from widelda.report.design import design_notes
from widelda.report.verdict import WHY_CONFOUNDED

_PHRASES = {
    "better": "clearly better than",
    "worse": "clearly worse than",
    "mixed": "better in one of error and AUC, and worse in the other, than",
    "unclear": "not clearly different from",
}


def headline(result: ComparisonResult) -> str:
    if result.confounded_with is not None:
        return f"The label cannot be separated from {result.confounded_with}."
    if not any(each.beats_chance for each in result.performances.values()):
        return "No model is clearly better than guessing."
    return _findings(result)[0]


def summary(result: ComparisonResult) -> str:
    lines = [headline(result)]
    if (cells := table_cells(result)) is not None:
        headings, rows = cells
        table = pd.DataFrame(rows, columns=headings).set_index("model").rename_axis(None)
        lines.append(table.to_string())
    return "\n".join([*lines, *details(result), *adjustments(result), *cautions(result)])


def table_cells(result: ComparisonResult) -> tuple[list[str], list[list[str]]] | None:
    """The table's headings and rows as they are shown. A confounded study shows no figures."""
    if result.confounded_with is not None:
        return None
    rows = [
        [name, f"{error:.1%}", f"{auc:.2f}", in_points(difference.error), in_units(difference.auc)]
        for (name, difference), error, auc in zip(
            result.from_first.items(), result.table["error"], result.table["auc"], strict=True
        )
    ]
    rows[0][-2:] = "", ""
    return ["model", "error", "AUC", "error difference", "AUC difference"], rows


def details(result: ComparisonResult) -> list[str]:
    """The sentences that follow the headline and the table."""
    if result.confounded_with is not None:
        return [WHY_CONFOUNDED]
    lines = [line for line in _findings(result) if line != headline(result)]
    if result.covariates:
        lines.insert(0, f"Both, less the covariates alone: {result.added}.")
        lines.append(
            "No row is adjusted for the covariates, so the features may only reflect them."
        )
    lines.append(
        f"Guessing errs on {result.chance_error:.1%}. A difference is clear where its paired 95% "
        "interval, in error or AUC, leaves out 0. An unclear one may still be as large as the "
        "ends of its interval."
    )
    return lines


def adjustments(result: ComparisonResult) -> list[str]:
    return [note.worded(True) for note in _notes(result) if not note.is_caution]


def cautions(result: ComparisonResult) -> list[str]:
    return [*result.plan.notices, *(n.worded(True) for n in _notes(result) if n.is_caution)]


def methods_paragraph(result: ComparisonResult) -> str:
    repeats, reference = result.first.repeats, quoted(result.models[0])
    folds = f"All models were assessed on the same {counted(len(result.splits) // repeats, 'fold')}"
    if repeats > 1:
        folds += f", drawn {repeats} times"
    if result.first.held_out.groups is not None:
        folds += ", which kept each subject's samples together"
    sentences = [f"{folds} (scikit-learn {sklearn.__version__})."]
    for name, model in result.estimators.items():
        how = model.method if isinstance(model, Peer) else " ".join(repr(model).split())
        sentences.append(f"{quoted(name)} was {how}.")
    if any(isinstance(model, Peer) for model in result.estimators.values()):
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
    if result.confounded_with is None:
        sentences.append(
            "Intervals for differences were paired by sample (DeLong's for the AUC), widened for "
            "the overlap of training sets, and not corrected for the number of models."
        )
    else:
        sentences.append(
            f"The classes were confounded with {result.confounded_with}, so no error is reported."
        )
    return " ".join([*sentences, *(note.text for note in _notes(result))])


def _notes(result: ComparisonResult) -> list[Note]:
    return [*design_notes(result.plan, with_tests=False), *result.doubts]


def _findings(result: ComparisonResult) -> list[str]:
    """A sentence on what the features add, one on the models, and one on the assays."""
    sentences, (first, *others) = [], result.models
    if result.added is not None:
        verb = "clearly add" if result.added.verdict == "better" else "add nothing clear"
        sentences.append(f"The features {verb} to {joined_by_and(map(quoted, result.covariates))}.")
    if others:
        sentences.append(_against(result, others, first))
    if result.assays:
        sentences.append(_against(result, map(alone, result.assays), f"{first} on all assays"))
    return sentences


def _against(result: ComparisonResult, names: Iterable[str], reference: str) -> str:
    verdicts = {name: result.from_first[name].verdict for name in names}
    parts: list[str] = []
    for verdict, phrase in _PHRASES.items():
        if found := [quoted(name) for name, own in verdicts.items() if own == verdict]:
            verb = "is" if len(found) == 1 else "are"
            parts.append(f"{joined_by_and(found)} {verb} {phrase} {'it' if parts else reference}")
    return "; ".join(parts) + "."
