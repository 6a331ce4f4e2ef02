"""The methods paragraph, and the call that repeats an analysis."""

import platform

import numpy
import scipy
import sklearn

import widelda
from widelda.core.phrases import counted
from widelda.report.findings import Findings


def methods_paragraph(analysis: Findings) -> str:
    evaluation, model, p = analysis.evaluation, analysis.model, analysis.dataset.X.shape[1]
    repeats, groups = evaluation.repeats, evaluation.n_groups
    sentences = [
        f"We classified {counted(len(evaluation.labels), 'sample')} into "
        f"{len(evaluation.classes)} classes from {counted(p, 'feature')} with widelda "
        f"{widelda.__version__}, by penalised linear discriminant analysis whose transform, "
        "scaling, feature subset and shrinkage were tuned by inner cross-validation.",
        f"The final model's preprocessing was: {model.preprocessing_}.",
        f"The final model gives weight to {counted(len(analysis.used_features), 'feature')}"
        + (
            "."
            if not analysis.is_signature or model.max_features == "auto"
            else f", of at most {model.max_features:,} allowed."
        ),
        f"Performance was estimated by stratified {len(evaluation.splits) // repeats}-fold "
        f"cross-validation{f', repeated {repeats} times' * (repeats > 1)}, with all preprocessing "
        "and tuning done again in each training fold.",
        f"Samples came from {groups} groups, and no fold split a group." * (groups is not None),
        f"The error was {_with_interval(evaluation.error, evaluation.interval)}, against "
        f"{evaluation.chance_error:.1%} for always naming the largest class.",
        "The balanced error was "
        f"{_with_interval(evaluation.balanced_error, evaluation.balanced_interval)}."
        * evaluation.is_unbalanced,
        evaluation.about_test(),
        "The test of means combined a held-out ridge statistic with the largest studentised F.",
        "False discovery rates are Benjamini–Hochberg adjustments of the largest of three p-values "
        "for each feature: the F test's, that of a test which allows unequal spreads (Welch; Brown "
        "and Forsythe), and the share of shuffled features that differ as much."
        * analysis.has_findings,
        evaluation.headline * (evaluation.verdict == "confounded"),
        *evaluation.adjustments(),
        *evaluation.cautions(),
        f"The random seed was {model.random_state}; the software was Python "
        f"{platform.python_version()}, NumPy {numpy.__version__}, SciPy {scipy.__version__} and "
        f"scikit-learn {sklearn.__version__}.",
    ]
    return " ".join(filter(None, sentences))


def python_call(analysis: Findings) -> str:
    data, model = analysis.dataset, analysis.model
    arguments = ["data"] if data.files else ["X", "y"]
    if not data.files:
        given = [name for name in ("groups", "batches") if getattr(data, name) is not None]
        given += ["covariates"] * bool(data.covariates)
        arguments += [f"{name}={name}" for name in given]
    for name, default in [
        ("normalize", "auto"),
        ("max_features", None),
        ("priors", None),
        ("random_state", None),
    ]:
        if repr(value := getattr(model, name, None)) != repr(default):
            arguments.append(f"{name}={value!r}")
    return f"widelda.analyze({', '.join(arguments)})"


def _with_interval(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%})"
