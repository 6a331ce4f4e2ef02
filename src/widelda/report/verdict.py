"""An evaluation in words: the verdict, its figures, and what could undo it."""

import numpy as np

from widelda.evaluation.by_batch import ByBatch
from widelda.evaluation.notes import Note
from widelda.evaluation.result import EvaluationResult
from widelda.inference.levels import LEVEL
from widelda.inference.permutation import N_SHUFFLES
from widelda.messages import quoted
from widelda.report.design import design_notes

_HEADLINES = {
    "predictive": "The classes can be told apart.",
    "different": "The classes differ, but this data does not show that new samples can be "
    "classified better than by chance.",
    "inconclusive": "Inconclusive: held-out samples were classified better than by chance, "
    "but the permutation test does not confirm that the classes differ.",
    "no evidence": "There is no evidence that the classes can be told apart.",
    "confounded": "Confounded: this study cannot separate the classes from {cause}.",
}
WHY_CONFOUNDED = (
    "Too few samples of different classes were taken under the same conditions. Any separation "
    "could be the work of either, so no error or p-value can be trusted. It takes new samples, "
    "with every class under the same conditions."
)
_UNBALANCED = 1.5  # the ratio of class sizes from which the plain error flatters a lazy rule
_DEGREES = {0.3: "hardly", 0.6: "partly", 0.999: "strongly", np.inf: "completely"}  # Cramér's V
_MOST_BATCHES = 6  # in a sentence


def headline(evaluation: EvaluationResult) -> str:
    return _HEADLINES[evaluation.verdict].format(cause=evaluation.confounded_with)


def summary(evaluation: EvaluationResult) -> str:
    lines = [headline(evaluation), *findings(evaluation)]
    return "\n".join([*lines, *adjustments(evaluation), *cautions(evaluation)])


def findings(evaluation: EvaluationResult) -> list[str]:
    """The expected error and the evidence, a sentence or two each."""
    if evaluation.confounded_with is not None:
        return [WHY_CONFOUNDED]
    sentences = [" ".join([*_about_errors(evaluation), *_about_auc(evaluation)])]
    sentences.append(_about_test(evaluation))
    if evaluation.paired_order is not None:
        sentences.append(
            f"Two samples of one subject were put in the right order in {evaluation.paired_order} "
            "of pairs, against 50% by chance."
        )
    return sentences


def notes(evaluation: EvaluationResult) -> list[Note]:
    return [*design_notes(evaluation.plan, with_tests=True), *evaluation.doubts]


def adjustments(evaluation: EvaluationResult, advice: bool = True) -> list[str]:
    return [note.worded(advice) for note in notes(evaluation) if not note.is_caution]


def cautions(evaluation: EvaluationResult, advice: bool = True) -> list[str]:
    shown = (note for note in notes(evaluation) if evaluation.is_finding or not note.needs_finding)
    sentences = [note.worded(advice) for note in shown if note.is_caution]
    least = evaluation.permutation.least_p_value
    # The least p-value is itself estimated from the shuffles, so a little below the level counts.
    if evaluation.p_value > LEVEL and least > 0.8 * LEVEL and evaluation.confounded_with is None:
        units = "samples" if evaluation.held_out.groups is None else "groups"
        sentences.append(
            f"With so few {units}, no difference however clear could give a p-value much below "
            f"{least:.2f}."
        )
    if evaluation.batch is not None:
        sentences.append(_about_batches(evaluation.batch, evaluation.confounded_with is None))
    return sentences


def is_unbalanced(evaluation: EvaluationResult) -> bool:
    """Whether the classes are so unequal, among new samples, that the plain error misleads."""
    shares = np.bincount(evaluation.labels) if evaluation.priors is None else evaluation.priors
    return bool(shares.max() >= _UNBALANCED * shares.min())


def _about_errors(evaluation: EvaluationResult) -> list[str]:
    """The first figure is always that of the model as it is."""
    start = "Expected error on new samples"
    if evaluation.priors is not None:
        start += ", with the classes as common as the priors say"
    error = f"{start}: {evaluation.error_estimate}, against {evaluation.chance_error:.1%}"
    if not is_unbalanced(evaluation):
        return [f"{error} by chance."]
    is_tested = evaluation.confusion.sum(axis=1) > 0
    own = f"With every class counted equally it is {1 - evaluation.recall[is_tested].mean():.1%}"
    chance = f"against {evaluation.balanced_chance_error:.1%} by chance"
    if np.array_equal(evaluation.held_out.predicted, evaluation.held_out.predicted_evenly):
        balanced = f"With every class counted equally it is {evaluation.balanced_estimate}"
    else:
        balanced = f"{own}, and with equal priors too it would be {evaluation.balanced_estimate}"
    return [f"{error} for always naming the largest class.", f"{balanced}, {chance}."]


def _about_auc(evaluation: EvaluationResult) -> list[str]:
    """Of several classes it gives the lowest, and none without evidence: some stray by luck."""
    has_two = len(evaluation.classes) == 2
    if np.isnan(evaluation.auc).all() or (not has_two and evaluation.verdict == "no evidence"):
        return []
    code = np.nanargmin(evaluation.auc)
    low, high = evaluation.auc_interval[code]
    figure = f"{evaluation.auc[code]:.2f} (95% interval {low:.2f} to {high:.2f})"
    if has_two:
        return [f"AUC {figure}."]
    return [f"Lowest AUC: {figure}, for {quoted(evaluation.classes[code])} against the rest."]


def _about_test(evaluation: EvaluationResult) -> str:
    design = []
    if evaluation.held_out.groups is not None:
        design.append("the groups")
    if evaluation.held_out.confounders is not None:
        design.append("the adjustment")
    labels = f"labels, respecting {' and '.join(design)}" if design else "labels"
    if (test := evaluation.model_test) is None:
        return (
            f"Permutation test that the classes' means are equal: p = {evaluation.p_value:.3f} "
            f"({N_SHUFFLES} shuffles of the {labels})."
        )
    how = "fitted again to" if test.is_refitted else "whose held-out scores were set against"
    return (
        f"Permutation test of the model itself, {how} {test.n_shuffles} shuffles of the "
        f"{labels}: p = {evaluation.p_value:.3f}. A test of the means alone gave "
        f"p = {evaluation.permutation.p_value:.3f}."
    )


def _about_batches(batch: ByBatch, quotes_errors: bool) -> str:
    if batch.n_batches < 2:
        return "All samples are in one batch, so no other batch could be tested."
    degree = next(word for limit, word in _DEGREES.items() if batch.association <= limit)
    start = f"Batch and label are {degree} confounded (Cramér's V {batch.association:.2f})."
    if not quotes_errors:
        return start
    if batch.error is None:
        return (
            f"{start} Holding out a batch, with any groups that reach into it, leaves under "
            "two classes to learn. So there is no leave-one-batch-out error."
        )
    worst = batch.by_batch.sort_values("error", ascending=False, kind="stable").head(_MOST_BATCHES)
    each = ", ".join(
        f"{quoted(row.batch)} {row.error:.0%} ({row.low:.0%} to {row.high:.0%})"
        for row in worst.itertuples()
    )
    which = "By batch" if len(worst) == len(batch.by_batch) else "In the worst batches"
    return (
        f"{start} Leave-one-batch-out error over {len(batch.by_batch)} batches: "
        f"{batch.error:.1%}. {which}, with 95% intervals: {each}."
    )
