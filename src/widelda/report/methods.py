"""The methods paragraph, which is written for a paper, and the call that repeats an analysis."""

import platform

import numpy
import scipy
import sklearn

import widelda
from widelda.inference.intervals import FOLD_STRETCH
from widelda.messages import counted, listed
from widelda.report.findings import Findings


def methods_paragraph(analysis: Findings) -> str:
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
        *body,
        *evaluation.cautions(advice=False),
        "Principal components are those of the preprocessed, standardised features.",
        f"The random seed was {analysis.model.random_state}; the software was Python "
        f"{platform.python_version()}, NumPy {numpy.__version__}, SciPy {scipy.__version__} and "
        f"scikit-learn {sklearn.__version__}.",
    ]
    return " ".join(filter(None, sentences))


def _model(analysis: Findings) -> list[str]:
    model, assays = analysis.model, analysis.dataset.assay_columns
    limit = getattr(model, "max_features", None)
    return [
        f"The assays ({listed(assays or (), 12)}) were joined by sample; each was "
        "preprocessed by itself and scaled to unit total variance (block scaling)." * bool(assays),
        "The linear rule was penalised linear discriminant analysis, averaged over feature subsets "
        "and amounts of shrinkage that inner cross-validation weighted, with calibrated "
        "probabilities.",
        *analysis.methods_of_choices(),
        f"The final model's preprocessing was: {model.preprocessing_}.",
        f"That model gives weight to {counted(len(analysis.used_features), 'feature')}"
        + (f", of at most {limit:,} allowed." if isinstance(limit, int) else "."),
    ]


def _validation(analysis: Findings) -> list[str]:
    evaluation = analysis.evaluation
    repeats, groups = evaluation.repeats, evaluation.n_groups
    return [
        f"Performance was estimated by stratified {len(evaluation.splits) // repeats}-fold "
        f"cross-validation{f', repeated {repeats} times' * (repeats > 1)}, with all preprocessing, "
        "feature selection and tuning done again in each training fold.",
        f"The samples came from {groups} subjects; no fold split one, and the tests took the mean "
        "of a subject's samples of one class as their unit." * (groups is not None),
        "Intervals are Wilson's at the effective sample size for rates, and DeLong's for the AUC, "
        f"both widened by a factor of {FOLD_STRETCH:g} because the folds share training samples.",
    ]


def _design(analysis: Findings) -> list[str]:
    evaluation = analysis.evaluation
    confounders = evaluation.held_out.confounders
    sentences = evaluation.adjustments(advice=False)
    if confounders is not None:
        sentences.append(
            "The weights were overlap weights (Li and Li, 2019), from the classes' "
            + ("logistic regression on those variables" if confounders.terms else "shares by batch")
            + "; they applied to the fit, the error and the AUC. Each feature was tested in a "
            "linear model with the same variables, and the classifier predicts from the features "
            "alone."
        )
    return sentences


def _confounding(analysis: Findings) -> str:
    return (
        f"The classes were confounded with {analysis.evaluation.confounded_with}: too few samples "
        "of different classes were taken under the same conditions to separate the two, so no "
        "error rate, p-value or feature is reported as a finding."
    )


def _results(analysis: Findings) -> list[str]:
    evaluation = analysis.evaluation
    return [
        *evaluation.findings(),
        "The balanced error is that of the same rule with equal priors." * evaluation.is_unbalanced,
    ]


def _tests(analysis: Findings) -> list[str]:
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


def _discovery_rates(analysis: Findings) -> list[str]:
    evaluation = analysis.evaluation
    if not analysis.has_findings:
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
    *others, last = p_values
    return [
        "False discovery rates are more conservative than Benjamini and Hochberg's for the F test "
        "alone: their procedure was applied to each preprocessed feature's largest p-value among "
        f"{', '.join(others)}{',' * (len(others) > 1)} and {last}.",
        analysis.about_features(),
    ]


def python_call(analysis: Findings) -> str:
    data, model, point = analysis.dataset, analysis.model, analysis.operating_point
    arguments = ["data"] if data.files else ["X", "y"]
    if not data.files:
        given = [name for name in ("groups", "batches") if getattr(data, name) is not None]
        given += ["covariates"] * bool(data.covariates)
        arguments += [f"{name}={name}" for name in given]
    options = {
        "positive": analysis.positive,
        **dict([point.wanted] if point and point.wanted else []),
        "model": None if analysis.kind == "auto" or analysis.is_signature else analysis.kind,
        "normalize": None if model.normalize == "auto" else model.normalize,
        "max_features": getattr(model, "max_features", None),
        "priors": model.priors,
        "random_state": model.random_state,
    }
    arguments += [f"{name}={value!r}" for name, value in options.items() if value is not None]
    return f"widelda.analyze({', '.join(arguments)})"
