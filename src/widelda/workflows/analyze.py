"""The main job: evaluate the self-tuning classifier, fit it, and explore the data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn import config_context

from widelda.core.blocks import Blocks
from widelda.estimators.flexible_lda import FlexibleLDA
from widelda.estimators.wide_lda import WideLDA
from widelda.evaluation.evaluate import cross_fitting, evaluate_design
from widelda.evaluation.features import log2_fold_changes
from widelda.evaluation.learning_curve import LearningCurve
from widelda.evaluation.subsample import Subsample
from widelda.evaluation.threshold import OperatingPoint, Target
from widelda.evaluation.view import View, classifier_view
from widelda.io.dataset import CONTROLS
from widelda.io.in_memory import as_dataset
from widelda.machine.threads import limited_threads
from widelda.messages import listed, option
from widelda.report.findings import Exploration, Findings
from widelda.storage.coefficients import coefficient_table, preprocessing_text
from widelda.storage.model_file import save
from widelda.storage.own_files import FIGURES, check_results
from widelda.storage.writing import PathLike, atomic_file, publishing, write_csv
from widelda.study.inputs import seed_of
from widelda.tours import penalty_path
from widelda.workflows.forecast import forecast
from widelda.workflows.positive_class import positive_class
from widelda.workflows.progress import fold_progress
from widelda.workflows.study import Setting

if TYPE_CHECKING:
    from widelda.report.page import Report

LINEAR_FILES = ("coefficients.csv", "preprocessing.json")
FILES = ("report.html", "model.widelda", "features.csv", "samples.csv", *LINEAR_FILES)
_ROWS_TO_EXPLORE = 2000  # more points than this only overlap in a picture
_ROWS_TO_FORECAST = 20_000  # and more than this no longer change a forecast


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Findings):
    """The result of `analyze`.

    The views, the forecast and the learning curve are worked out from X on first use.

    Attributes
    ----------
    dataset : Dataset
    evaluation : Evaluation
        Held-out performance, on the labelled samples in their order.
    model : WideLDA or FlexibleLDA
        Fitted to all labelled samples. It has `positive_` and `threshold_` where they were asked
        for, which `widelda.predict` and `widelda.validate` honour.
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

    setting: Setting
    discriminant_coordinates: np.ndarray
    seed: int
    n_jobs: int | None

    @cached_property
    def prepared(self) -> Blocks:
        """All features, not the model's choice: held-out points must not know their labels."""
        return self.setting.design.prepared.apply(self.setting.everything)

    @cached_property
    def view(self) -> View:
        axes, part = self.discriminant_coordinates, self._part(_ROWS_TO_EXPLORE)
        with limited_threads(self.n_jobs):
            return classifier_view(axes, self.evaluation, self.prepared, self.setting.rows, part)

    @cached_property
    def path_run(self) -> Exploration:
        n_axes = min(2, self.dataset.X.shape[1])
        return self._explored(penalty_path, _ROWS_TO_EXPLORE, n_components=n_axes)

    @cached_property
    def forecast_run(self) -> Exploration:
        return self._explored(forecast, _ROWS_TO_FORECAST)

    @cached_property
    def learning(self) -> LearningCurve:
        if self.evaluation.verdict == "confounded":
            raise ValueError(f"{self.evaluation.headline} More samples like these would not help.")
        fitting = cross_fitting(self.model, self.setting.design, None, self.seed)
        with limited_threads(self.n_jobs), config_context(transform_output="default"):
            return LearningCurve.of(fitting, self.evaluation, self.n_jobs)

    @cached_property
    def log2_fold_changes(self) -> np.ndarray:
        design = self.setting.design
        study = design.study.with_values(design.thinned or design.study.X)
        return log2_fold_changes(study, design.prepared.steps)

    @property
    def coefficients(self) -> pd.DataFrame | None:
        rule = self.linear_rule
        return rule and coefficient_table(rule, self.dataset.feature_names, self.positive)

    def _part(self, most_rows: int) -> Subsample:
        return Subsample.draw(self.setting.design.study.X.shape, most_rows, self.seed)

    def _explored(self, method: Callable, most_rows: int, **options: Any) -> Exploration:
        """Run an optional method on a part, if that still holds two classes to test."""
        study, part = self.setting.design.prepared.study, self._part(most_rows)
        y = study.y[part.rows]
        groups = None if study.groups is None else study.groups[part.rows]
        units = part.rows if groups is None else groups
        if sum(len(set(units[y == name])) > 1 for name in np.unique(y)) < 2:
            return Exploration(None, part)
        with limited_threads(self.n_jobs), config_context(transform_output="default"):
            found = method(part.of(study.X), y, groups=groups, random_state=self.seed, **options)
        return Exploration(found, part)

    @cached_property
    def _report(self) -> "Report":
        from widelda.report.page import Report  # which loads Matplotlib

        return Report(self)

    def to_html(self, *, title: str | None = None, command: str | None = None) -> str:
        """The report as one self-contained page.

        `title` is by default the data file's name, and `command` is quoted as the way to repeat it.
        """
        return self._report.page(title, command)

    def report(self, path: PathLike, **wording: str | None) -> Path:
        """Write the report, and return its path. The keywords are those of `to_html`."""
        with atomic_file(path, self.dataset.files) as temporary:
            temporary.write_text(self.to_html(**wording), encoding="utf-8", newline="")
        return Path(path)

    def save(self, folder: PathLike, **wording: str | None) -> list[Path]:
        """Write the results, all of them or none, and return their paths.

        They are report.html, model.widelda, features.csv, samples.csv, the report's pictures in
        figures/ and, for a linear rule, coefficients.csv and preprocessing.json.
        """
        check_results(folder, [*FILES, *FIGURES], self.dataset.files)
        with publishing(folder, self.dataset.files, outdated=[*LINEAR_FILES, *FIGURES]) as staged:
            report, model, features, samples, weights, steps = (staged / name for name in FILES)
            self.report(report, **wording)
            (staged / "figures").mkdir()
            for name, picture in self._report.pictures.items():
                (staged / "figures" / f"{name}.svg").write_bytes(picture.svg)
            save(self.model, model, label=self.dataset.label)
            write_csv(self.features, features)
            write_csv(self.samples, samples)
            if (rule := self.linear_rule) is not None:
                names = self.dataset.feature_names
                write_csv(self.coefficients, weights)
                steps.write_text(preprocessing_text(rule, names, self.positive), encoding="utf-8")
        return [path for name in (*FILES, *FIGURES) if (path := Path(folder, name)).exists()]

    def _repr_html_(self) -> str:
        from widelda.report.figures import view_picture

        lines = "".join(f"<p>{escape(text)}</p>" for text in self._beyond_the_verdict())
        picture = view_picture(self)
        image = f'<img src="{picture.source}" alt="{picture.description}" style="max-width:100%">'
        return self.evaluation._repr_html_() + lines + image


def analyze(
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    batches: Any = None,
    covariates: Any = None,
    positive: Any = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    priors: Any = None,
    model: str = "auto",
    feature_names: Any = None,
    sample_names: Any = None,
    normalize: str = "auto",
    max_features: int | str | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    progress: Callable[[str], None] | None = None,
) -> Analysis:
    """Find out whether the classes can be told apart, how well, and by which features.

    Parameters
    ----------
    X : Dataset, array, sparse matrix, data frame or Dask array
        What `read` returns, or samples × features. NaN is a missing value. A dict of name to any
        of these holds several assays, which are joined by sample name.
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
    positive : class name, default=None
        The class that signs, fold changes, sensitivity and specificity refer to. Of two classes,
        it is by default the second in sorted order.
    sensitivity, specificity : float, default=None
        One of them, such as 0.9. The model gets a threshold that aims at it for `positive`.
    priors : "equal", array of shape (n_classes,) or dict by class, default=None
        The classes' shares among new samples, for the model and its error. By default, as in `y`.
    model : "auto", "linear" or "flexible", default="auto"
        "auto" keeps the linear rule unless another is clearly better, and makes that choice again
        in each fold. "linear" is `WideLDA`. "flexible" takes the best blend of rules anyway.
    feature_names, sample_names : sequences of str, default=None
        By default those of the dataset or frame.
    normalize : "auto", "none" or "total", default="auto"
        As in `WideLDA`.
    max_features : int or "auto", default=None
        Use no more features than this, in a linear rule. "auto" takes the fewest that predict
        about as well as all, and makes that choice again in each fold.
    n_jobs : int, default=None
        Processes that share the folds. It changes the time, never the result.
    random_state : int, default=0
    progress : callable, default=None
        Called with a few words as each stage starts.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> from widelda.datasets import make_needle
    >>> result = analyze(*make_needle(40, 200, random_state=0))
    >>> result.evaluation.verdict, result.top_features[0]
    ('predictive', 'x199')
    """
    dataset = as_dataset(
        X,
        y,
        groups=groups,
        batches=batches,
        covariates=covariates,
        feature_names=feature_names,
        sample_names=sample_names,
    )
    seed, stage = seed_of(random_state), progress or (lambda _: None)
    wanted, kind = Target.of(sensitivity, specificity), _kind(model, max_features)
    shared = {"normalize": normalize, "priors": priors, "random_state": seed}
    fitted: WideLDA | FlexibleLDA = (
        WideLDA(max_features=max_features, **shared)
        if kind == "linear"
        else FlexibleLDA(prefer_linear=kind == "auto", **shared)
    )
    with limited_threads(n_jobs), config_context(transform_output="default"):
        stage("Looking at the design")
        setting = Setting.of(dataset, groups, batches, normalize, seed)
        dataset, study = setting.dataset, setting.design.study
        if wanted is not None and positive is None:
            raise ValueError(
                f"A {wanted.rate} is that of one class. Name it with {option('positive')}: "
                f"one of {listed(study.classes)}."
            )
        called = positive_class(positive, study.classes)
        positive = None if positive is None else called
        stage("Cross-validating")
        evaluation = evaluate_design(
            fitted,
            setting.design,
            dataset.feature_names,
            priors=priors,
            n_jobs=n_jobs,
            seed=seed,
            progress=fold_progress(stage, further_fits=1),
        )
        stage("Fitting the final model")
        probabilities = fitted.fit_study(study, final=True).predict_proba(setting.everything)
        coordinates = fitted.transform(setting.everything)
    point = None if called is None else OperatingPoint.of(evaluation, called, wanted)
    if isinstance(fitted, FlexibleLDA) and kind == "auto" and fitted.is_linear_:
        fitted = fitted.linear_
    if point is not None and positive is not None:
        fitted.set_threshold(positive, point.threshold)
    if dataset.names_features or dataset.files:
        fitted.name_features(dataset.feature_names, are_positions=not dataset.names_features)
    controls = dataset.annotations.get(CONTROLS, np.full(len(probabilities), None))
    return Analysis(
        dataset=dataset,
        evaluation=evaluation,
        model=fitted,
        probabilities=probabilities,
        kind=kind,
        positive=positive,
        operating_point=point,
        is_control=pd.notna(controls) & ~dataset.is_labelled,
        setting=setting,
        discriminant_coordinates=coordinates,
        seed=seed,
        n_jobs=n_jobs,
    )


def _kind(model: Any, max_features: Any) -> str:
    """The kind of model to fit. A signature is always a linear rule."""
    if not isinstance(model, str) or model not in ("auto", "linear", "flexible"):
        raise ValueError(f"{option('model')} takes auto, linear or flexible, not {model!r}.")
    if model == "flexible" and max_features is not None:
        raise ValueError(
            f"{option('max_features')} gives a linear rule on a few features, so it cannot go with "
            f"{option('model', 'flexible')}. Leave one of them out."
        )
    return model if max_features is None else "linear"
