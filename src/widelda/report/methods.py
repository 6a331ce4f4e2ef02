"""The methods paragraph of an analysis, which is written for a paper."""

import platform

import numpy
import scipy
import sklearn

import widelda
from widelda.inference.intervals import FOLD_STRETCH
from widelda.messages import counted, listed, quoted
from widelda.report import verdict
from widelda.report.analysis import about_calls, about_features, about_rule
from widelda.workflows.analyze import AnalysisResult

_KINDS = {"counts": "counts", "shares": "shares of a total", "amounts": "amounts"}
_KINDS |= {"log2": "logarithms to base 2", "log10": "logarithms to base 10"}
_KINDS |= {"ln": "natural logarithms"}


def methods_paragraph(analysis: AnalysisResult) -> str:
    """What was done and what came of it, with every adjustment and caution, but no advice."""
    evaluation = analysis.evaluation
    if evaluation.verdict == "confounded":
        body = [*_design(analysis), _confounding(analysis)]
    else:
        parts = _model, _validation, _design, _results, _tests, _discovery_rates
        body = [sentence for part in parts for sentence in part(analysis)]
    sentences = [
        f"We analysed {counted(len(evaluation.labels), 'sample')} in {len(evaluation.classes)} "
        f"classes, with {counted(analysis.dataset.X.shape[1], 'feature')}, using widelda "
        f"{widelda.__version__}.",
        *_kind_of_values(analysis),
        *body,
        *verdict.cautions(evaluation, advice=False),
        "Principal components are those of the preprocessed, standardised features.",
        f"The random seed was {analysis.plan.value('seed')}; the software was Python "
        f"{platform.python_version()}, NumPy {numpy.__version__}, SciPy {scipy.__version__} and "
        f"scikit-learn {sklearn.__version__}.",
    ]
    return " ".join(filter(None, sentences))


def _kind_of_values(analysis: AnalysisResult) -> list[str]:
    kinds = analysis.plan.study.value_kinds or {}
    return [
        f"The values{f' of {quoted(assay)}' if assay else ''} were treated as {_KINDS[kind.name]}."
        for assay, kind in kinds.items()
        if kind.name in _KINDS
    ]


def _model(analysis: AnalysisResult) -> list[str]:
    sentences = []
    if assays := analysis.dataset.assay_columns:
        sentences.append(
            f"The assays ({listed(assays, 12)}) were joined by sample; each was preprocessed by "
            "itself and scaled to unit total variance (block scaling)."
        )
    weights = f"That model gives weight to {counted(analysis.n_used_features, 'feature')}"
    if isinstance(limit := analysis.plan.value("max_features"), int):
        weights += f", of at most {limit:,} allowed"
    return [
        *sentences,
        "The linear rule was penalised linear discriminant analysis, averaged over feature subsets "
        "and amounts of shrinkage that inner cross-validation weighted, with calibrated "
        "probabilities.",
        *_choices(analysis),
        about_rule(analysis),
        *about_calls(analysis),
        f"The final model's preprocessing was: {analysis.model.preprocessing_}.",
        f"{weights}.",
    ]


def _choices(analysis: AnalysisResult) -> list[str]:
    """How the rule, its size and the threshold were chosen."""
    sentences, kind = [], analysis.plan.value("model")
    if analysis.plan.value("route") == "iterative":
        sentences.append("It was solved by iteration, in every fold and in the final fit.")
    if kind != "linear":
        choice = "it was kept unless a blend was clearly better"
        if kind == "flexible":
            choice = "the best blend was taken"
        sentences.append(
            "In each training fold, the linear rule was weighed against rules on ranks, kernel "
            "and quadratic rules and, for curves, rules on random convolutions, where the "
            f"study allowed those, and {choice}."
        )
    if analysis.size_curve is not None:
        sentences.append(
            "In each training fold, the number of features was the least whose log loss in "
            "inner cross-validation exceeded the best by no more than one standard error, one nat "
            "or 3%, whichever was largest."
        )
    if analysis.operating_point is not None and analysis.operating_point.wanted is not None:
        sentences.append(
            "The threshold was chosen on held-out probabilities, and each fold was assessed at "
            "the threshold that the other folds' samples gave."
        )
    return sentences


def _validation(analysis: AnalysisResult) -> list[str]:
    evaluation, repeats = analysis.evaluation, analysis.plan.value("repeats")
    scheme = f"stratified {len(evaluation.splits) // repeats}-fold cross-validation"
    if repeats > 1:
        scheme += f", repeated {repeats} times"
    sentences = [
        f"Performance was estimated by {scheme}, with all preprocessing, feature selection and "
        "tuning done again in each training fold."
    ]
    if evaluation.n_groups is not None:
        sentences.append(
            f"The samples came from {evaluation.n_groups} subjects; no fold split one, and the "
            "tests took the mean of a subject's samples of one class as their unit."
        )
    sentences.append(
        "Intervals are Wilson's at the effective sample size for rates, and DeLong's for the AUC, "
        f"both widened by a factor of {FOLD_STRETCH:g} because the folds share training samples."
    )
    return sentences


def _design(analysis: AnalysisResult) -> list[str]:
    sentences = verdict.adjustments(analysis.evaluation, advice=False)
    confounders = analysis.plan.study.confounders
    if confounders is not None and analysis.verdict != "confounded":
        source = (
            "logistic regression on those variables" if confounders.terms else "shares by batch"
        )
        sentences.append(
            f"The weights were overlap weights (Li and Li, 2019), from the classes' {source}; they "
            "applied to the fit, the error and the AUC. Each feature was tested in a linear model "
            "with the same variables, and the classifier predicts from the features alone."
        )
    return sentences


def _confounding(analysis: AnalysisResult) -> str:
    return (
        f"The classes were confounded with {analysis.evaluation.confounded_with}: too few samples "
        "of different classes were taken under the same conditions to separate the two, so no "
        "error rate, p-value or feature is reported as a finding."
    )


def _results(analysis: AnalysisResult) -> list[str]:
    return verdict.findings(analysis.evaluation)


def _tests(analysis: AnalysisResult) -> list[str]:
    test = analysis.evaluation.model_test
    sentences = [
        "The test of means took the more extreme of two statistics, the leave-one-out agreement of "
        "a ridge regression with the labels and the largest studentised F statistic of any "
        "feature, and did the same for every shuffle."
    ]
    if test is not None and test.is_refitted:
        sentences.append(
            "The test of the model compared cross-validated AUCs, and stopped sequentially "
            "(Besag and Clifford, 1991)."
        )
    elif test is not None:
        sentences.append(
            "The test of the model shuffled labels within each test fold, and combined the folds' "
            "p-values as e times their geometric mean (Vovk and Wang, 2020)."
        )
    return sentences


def _discovery_rates(analysis: AnalysisResult) -> list[str]:
    evaluation = analysis.evaluation
    if not evaluation.is_finding:
        return ["As the test gave no evidence that the classes differ, no features are reported."]
    p_values = [
        "that of the F test",
        "that of a test which allows unequal variances (Welch's, or Brown and Forsythe's for more "
        "than two classes)",
    ]
    if evaluation.permutation.feature_tails is not None:
        p_values.append(
            "a lower confidence bound on the share of all features that differ as much under "
            "shuffled labels"
        )
    return [
        "False discovery rates are more conservative than Benjamini and Hochberg's for the F test "
        "alone: their procedure was applied to each preprocessed feature's largest p-value among "
        f"these: {'; '.join(p_values)}.",
        about_features(analysis),
    ]
