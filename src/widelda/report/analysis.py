"""An analysis in words, beyond its verdict: the sentences that the terminal and the page share."""

from widelda.estimators.flexible_lda import FlexibleLDA
from widelda.evaluation.power_law import PowerLaw
from widelda.inference.levels import LEVEL
from widelda.messages import counted, listed, quoted
from widelda.methods.projection.forecast_result import Forecast
from widelda.report import verdict
from widelda.report.design import about_values
from widelda.workflows.analyze import AnalysisResult
from widelda.workflows.explore import OnPart

_NOTABLE_DIFFERENCE = 0.02  # in error; less is within the luck of the folds


def summary(analysis: AnalysisResult) -> str:
    return "\n".join([verdict.summary(analysis.evaluation), *beyond_the_verdict(analysis)])


def beyond_the_verdict(analysis: AnalysisResult) -> list[str]:
    features = about_features(analysis)
    if len(names := analysis.leading_features(5)["feature"]):
        features += f" Leading the model: {listed(names)}."
    return [*analysis.plan.notices, *about_calls(analysis), features, *remarks(analysis)]


def about_calls(analysis: AnalysisResult) -> list[str]:
    """The sensitivity and specificity, where the user named the positive class or a rate."""
    point = analysis.operating_point
    if point is None or (analysis.plan["positive"].source != "stated" and point.wanted is None):
        return []
    return [] if analysis.verdict == "confounded" else [point.describe()]


def about_features(analysis: AnalysisResult) -> str:
    if analysis.verdict == "confounded":
        return "No features are named: their differences could be the work of either cause."
    if not analysis.evaluation.is_finding:
        return (
            "No features are named: without evidence that the classes differ, those that rank "
            "highest may only be the luckiest."
        )
    count = int((analysis.features["fdr"] <= LEVEL).sum())
    rate = f"at a false discovery rate of {LEVEL:.0%}"
    if not count and analysis.linear_rule is None:
        return f"No feature's mean differs {rate}; the rule rests on other patterns."
    if not count:
        return f"No single feature differs between the classes {rate}, so ranks are only leads."
    differ = "differs" if count == 1 else "differ"
    return f"{counted(count, 'feature')} {differ} between the classes {rate}."


def about_rule(analysis: AnalysisResult) -> str:
    """A signature's size, or what kind of rule won and by how much; nothing for a plain one."""
    if analysis.is_signature:
        return _about_signature(analysis)
    model, linear = analysis.model, analysis.evaluation.linear_error
    excess, margin = 0.0, ""
    if linear is not None and analysis.verdict == "predictive":
        excess = linear.value - analysis.evaluation.error
    if excess:
        margin = (
            f" On the same held-out samples, the linear rule alone errs by {100 * abs(excess):.1f} "
            f"points {'more' if excess > 0 else 'less'}."
        )
    if not isinstance(model, FlexibleLDA):
        if abs(excess) < _NOTABLE_DIFFERENCE:
            return ""
        return f"The final rule is linear, but another won in some folds.{margin}"
    if model.is_linear_:
        return f"The rule is linear, as {model.untried_ or 'no other rule adds to it'}."
    return f"The rule is not linear, and has no coefficients: it is {model.rule_}.{margin}"


def _about_signature(analysis: AnalysisResult) -> str:
    n_read = int(analysis.model.required_features_.sum())
    if analysis.size_curve is not None and n_read == analysis.dataset.X.shape[1]:
        return "No shorter signature predicted as well as all the features."
    sentence = f"The signature has {counted(analysis.n_used_features, 'feature')}"
    if n_references := n_read - analysis.n_used_features:
        sentence += f", and normalises by {n_references:,} more"
    if analysis.size_curve is not None:
        sentence += ", the fewest that predict about as well as all"
    return f"{sentence}."


def remarks(analysis: AnalysisResult) -> list[str]:
    """The rule, the preprocessing, and samples that call for attention."""
    lines = [*filter(None, [about_rule(analysis)]), *_about_assays(analysis)]
    lines += [*about_values(analysis.plan), about_preprocessing(analysis)]
    if len(names := analysis.suspects["sample"]):
        lines.append(
            f"Confidently misclassified, so perhaps mislabelled: {listed(names, 3)} "
            f"(chance alone would give about {analysis.expected_suspects:,.1f})."
        )
    unlabelled = analysis.unlabelled
    if len(names := unlabelled["sample"][unlabelled["basis"] == "no values"]):
        lines.append(f"Not predicted, for want of any value: {listed(names, 3)}.")
    if count := len(unlabelled) - len(names):
        guesses = "" if analysis.verdict == "predictive" else ", though only as guesses"
        lines.append(
            f"Left out of training, and predicted{guesses}: {counted(count, 'unlabelled sample')}."
        )
    return lines


def about_preprocessing(analysis: AnalysisResult) -> str:
    return f"Preprocessing: {analysis.model.preprocessing_}."


def _about_assays(analysis: AnalysisResult) -> list[str]:
    if (shares := analysis.assay_shares) is None:
        return []
    each = ", ".join(f"{quoted(name)} {share:.0%}" for name, share in shares.items())
    return [
        f"Each assay's share of the model: {each}. An assay with a share may still be "
        "dispensable; compare shows how each does alone."
    ]


def about_more_samples(law: PowerLaw) -> str:
    n, error, low, high = law.at(2 * law.n_samples).to_frame().iloc[0]
    return (
        f"With {n:,.0f} samples, twice as many, the error would be about {error:.1%} "
        f"({low:.1%} to {high:.1%})."
    )


def about_forecast(analysis: AnalysisResult, run: OnPart[Forecast]) -> str:
    assert run.result is not None
    start = "Forecast for LDA on a single random projection, not for the model above"
    if analysis.plan.study.confounders is not None:
        start += " and not adjusted"
    if part := run.part.describe():
        start += f" (from {part})"
    best = f"{run.result.best_error:.1%} error at its best size, {run.result.best_dimension:,}"
    if not run.result.beats_chance:
        best += ", which is not clearly better than guessing"
    return f"{start}: {best}."
