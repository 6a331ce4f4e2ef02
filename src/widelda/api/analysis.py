"""`analyze`, the main job, and its result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from widelda.api.arguments import UNSTATED_SEED
from widelda.api.evaluation import Evaluation
from widelda.api.plan import Plan, plan
from widelda.api.reported import Reported, as_public
from widelda.evaluation.power_law import PowerLaw
from widelda.evaluation.view import View
from widelda.methods.projection.forecast_result import Forecast
from widelda.methods.pursuit.path import PenaltyPath
from widelda.report import analysis as words
from widelda.storage.coefficients import coefficient_table, preprocessing_text
from widelda.storage.model_file import model_bytes
from widelda.storage.own_files import ANALYSIS_FILES, PLAN
from widelda.storage.writing import csv_text
from widelda.theory.known_statistics import check_target
from widelda.workflows import explore
from widelda.workflows.analyze import AnalysisResult, analyze_plan
from widelda.workflows.working import working

if TYPE_CHECKING:
    from widelda.report.pictures import Picture


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Reported, AnalysisResult):
    """The result of `analyze`.

    The views, the forecast and the learning curve are worked out on first use.

    Attributes
    ----------
    verdict : str
        That of `evaluation`.
    plan : Plan
        All that was decided before any fit.
    dataset : Dataset
    evaluation : Evaluation
        Held-out performance, on the labelled samples in their order.
    model : WideLDA or FlexibleLDA
        Fitted to all labelled samples. It has the plan's `positive_` class, and any `threshold_`.
    linear_rule : WideLDA or None
        The model, if it is one linear rule.
    operating_point : OperatingPoint or None
        The sensitivity and specificity of the positive class, with any threshold.
    probabilities : array, samples × classes
        That model's. They flatter a labelled sample; `samples` has the held-out ones.
    view : View
        The training and held-out coordinates of all samples.
    path, forecast : PenaltyPath and Forecast
        Of the preprocessed values; of a random part of very large data. None if that part holds
        too little of every class but one.
    features, samples : DataFrames
        The contents of features.csv and samples.csv.
    coefficients : DataFrame or None
        The contents of coefficients.csv; None if the rule is not linear.
    top_features : list of str
        Up to 20 features for which there is evidence, best first.
    size_curve : DataFrame or None
        For `max_features="auto"`, the model's `size_curve_`.
    suspects : DataFrame
        The samples that may be mislabelled.
    """

    plan: Plan
    evaluation: Evaluation
    n_jobs: int | None

    _FILES = ANALYSIS_FILES

    def summary(self) -> str:
        """The verdict in plain sentences."""
        return words.summary(self)

    @cached_property
    def view(self) -> View:
        with working(self.n_jobs):
            return explore.view_of(self)

    @cached_property
    def samples(self) -> pd.DataFrame:
        return explore.with_coordinates(self.predictions, self.view)

    @property
    def coefficients(self) -> pd.DataFrame | None:
        if (rule := self.linear_rule) is None:
            return None
        return coefficient_table(rule, self.dataset.feature_names, self.positive)

    @property
    def path(self) -> PenaltyPath | None:
        return self._path.result

    @cached_property
    def _path(self) -> explore.OnPart[PenaltyPath]:
        with working(self.n_jobs):
            return explore.path_of(self.plan)

    @property
    def forecast(self) -> Forecast | None:
        return self._forecast.result

    @cached_property
    def _forecast(self) -> explore.OnPart[Forecast]:
        with working(self.n_jobs):
            return explore.forecast_of(self.plan)

    @cached_property
    def power_law(self) -> PowerLaw:
        if self.verdict == "confounded":
            raise ValueError(f"{self.evaluation.headline} More samples like these would not help.")
        with working(self.n_jobs):
            return explore.power_law_of(self, self.n_jobs)

    @cached_property
    def exploration(self) -> explore.Exploration:
        with working(self.n_jobs):
            return explore.explore(
                self, self.view, lambda: self.power_law, lambda: self._forecast, lambda: self._path
            )

    def learning_curve(self, n_samples: Any = None) -> pd.DataFrame:
        """Extrapolate this model's error to other numbers of samples, under the same design.

        The first call fits the model to a few parts of the study.

        Parameters
        ----------
        n_samples : int or array of ints, default=None
            By default, from a third of the present number to four times it. The classes keep
            their shares, and subjects their numbers of samples.

        Returns
        -------
        DataFrame
            `n_samples`, the `error`, and its band from `low` to `high`.
        """
        return self.power_law.at(n_samples).to_frame()

    def samples_needed(self, target: float) -> int | None:
        """The number of samples at which `learning_curve` reaches an error.

        Parameters
        ----------
        target : float
            A share, such as 0.05.

        Returns
        -------
        int or None
            None if ten times as many as now would not do, or if there is no evidence that the
            classes differ, and so nothing to extrapolate from.
        """
        target = check_target(target)
        if self.verdict in ("no evidence", "confounded"):
            return None
        return self.power_law.samples_needed(target)

    # The report's modules load Matplotlib, so they are imported only when a picture is wanted.

    @cached_property
    def _pictures(self) -> dict[str, "Picture"]:
        from widelda.report.figures import pictures

        return pictures(self, self.exploration)

    def _page(self, title: str | None, command: str | None) -> str:
        from widelda.report.analysis_page import analysis_page

        return analysis_page(self, self.exploration, self._pictures, title, command)

    def _other_files(self, folder: Path) -> dict[str, bytes]:
        texts = {PLAN: self.plan.to_toml(folder)}
        texts |= {"features.csv": csv_text(self.features), "samples.csv": csv_text(self.samples)}
        if (rule := self.linear_rule) is not None:
            texts["coefficients.csv"] = csv_text(self.coefficients)
            names = self.dataset.feature_names
            texts["preprocessing.json"] = preprocessing_text(rule, names, self.positive)
        return {
            "model.widelda": model_bytes(self.model, self.dataset.label),
            **{name: text.encode() for name, text in texts.items()},
            **{f"figures/{name}.svg": picture.svg for name, picture in self._pictures.items()},
        }

    def _repr_html_(self) -> str:
        from widelda.report.figures import view_picture

        lines = "".join(f"<p>{escape(text)}</p>" for text in words.beyond_the_verdict(self))
        picture = view_picture(self, self.view)
        image = f'<img src="{picture.source}" alt="{picture.description}" style="max-width:100%">'
        return self.evaluation._repr_html_() + lines + image


def analyze(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    batches: Any = None,
    covariates: Any = None,
    values: Any = None,
    positive: Any = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    priors: Any = None,
    model: str | None = None,
    feature_names: Any = None,
    sample_names: Any = None,
    normalize: str | None = None,
    max_features: int | str | None = None,
    controls: Any = None,
    depth: Any = None,
    route: str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    n_jobs: int | None = None,
    random_state: Any = UNSTATED_SEED,
    progress: Callable[[str], None] | None = None,
) -> Analysis:
    """Find out whether the classes can be told apart, how well, and by which features.

    Parameters
    ----------
    X : Dataset, array, sparse matrix, data frame, Dask array, Plan, or the path of a plan.toml
        What `read` returns, or samples × features. NaN is a missing value. A dict of name to any
        of these holds several assays, which are joined by sample name. With a plan, any other
        argument takes the place of what the plan says.
    y : array, default=None
        Each sample's class. A sample with None or NaN is left out of training, and predicted.
        Here and below, a Series joins a frame by its index, and a str names a column.
    groups : array of shape (n_samples,) or "none", default=None
        Each sample's subject, which no fold splits. None looks for repeated samples, by a column
        of identifiers and by their likeness; "none" does not.
    batches : array of shape (n_samples,) or "none", default=None
        Each sample's batch. The rule, the error and the tests are adjusted for it. None uses a
        column that is named as one, such as "batch" or "plate"; "none" does not.
    covariates : frame, dict or array of shape (n_samples, n_covariates), default=None
        Numbers or categories, such as age and sex, to adjust for in the same way.
    values : str or dict by assay, default=None
        The kind of values: "counts", "shares", "amounts", "log2", "log10", "ln" or "other". None
        infers it.
    positive : class name, default=None
        The class that signs, fold changes, sensitivity and specificity refer to. Of two classes,
        it is by default the one that is not named like a control, or else the second in order.
    sensitivity, specificity : float, default=None
        One of them, such as 0.9. The model gets a threshold that aims at it for `positive`.
    priors : "equal", array of shape (n_classes,) or dict by class, default=None
        The classes' shares among new samples, for the model and its error. By default, as in `y`.
    model : "auto", "linear" or "flexible", default=None
        By default "auto", which keeps the linear rule unless another is clearly better, and makes
        that choice again in each fold.
        "linear" is `WideLDA`. "flexible" takes the best blend of rules anyway.
    feature_names, sample_names : sequences of str, default=None
        By default those of the dataset or frame.
    normalize : "auto", "none" or "total", default=None
        As in `WideLDA`; by default "auto".
    max_features : int or "auto", default=None
        Use no more features than this, in a linear rule. "auto" takes the fewest that predict
        about as well as all, and makes that choice again in each fold.
    controls : list of str, default=None
        The labels of samples to set aside. By default, those named like QC, pool or blank.
    depth : "none", "thinning" or "covariate", default=None
        How sequencing depth is allowed for. By default it is where it goes with the class.
    route : "exact" or "iterative", default=None
        The solver. By default it iterates where both sides of X are long.
    folds, repeats : int, default=None
        Of the cross-validation. By default they follow the study's size.
    n_jobs : int, default=None
        Processes that share the folds. It changes the time, never the result.
    random_state : int, default=0
    progress : callable, default=None
        Called with a few words as each stage starts.

    Returns
    -------
    Analysis

    See Also
    --------
    plan : What it would decide, without fitting anything.

    Examples
    --------
    >>> from widelda.datasets import make_needle
    >>> result = analyze(*make_needle(40, 200, random_state=0))
    >>> result.evaluation.verdict, result.top_features[0]
    ('predictive', 'x199')
    """
    stage = progress or (lambda _: None)
    stage("Making the plan")
    settled = plan(
        X,
        y,
        groups=groups,
        batches=batches,
        covariates=covariates,
        values=values,
        positive=positive,
        sensitivity=sensitivity,
        specificity=specificity,
        priors=priors,
        model=model,
        feature_names=feature_names,
        sample_names=sample_names,
        normalize=normalize,
        max_features=max_features,
        controls=controls,
        depth=depth,
        route=route,
        folds=folds,
        repeats=repeats,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    with working(n_jobs):
        result = analyze_plan(settled, n_jobs, stage)
    evaluation = as_public(Evaluation, result.evaluation)
    return as_public(Analysis, result, evaluation=evaluation, n_jobs=n_jobs)
