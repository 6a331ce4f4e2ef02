"""The main job: evaluate the self-tuning classifier, fit it, and explore the data."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import config_context

from widelda.core.study import Study
from widelda.core.threads import limited_threads
from widelda.core.validation import seed_of
from widelda.estimators.wide_lda import WideLDA
from widelda.evaluation.evaluate import evaluate_design
from widelda.evaluation.subsample import Subsample
from widelda.evaluation.view import classifier_view
from widelda.io.in_memory import as_dataset
from widelda.report.findings import Exploration, Findings
from widelda.storage.model_file import save
from widelda.storage.own_files import check_results
from widelda.storage.writing import PathLike, atomic_file, publishing, write_csv
from widelda.tours import penalty_path
from widelda.workflows.forecast import forecast
from widelda.workflows.study import Setting

FILES = ("report.html", "model.widelda", "features.csv", "samples.csv")
_ROWS_TO_EXPLORE = 2000  # more points than this only overlap in a picture
_ROWS_TO_FORECAST = 20_000  # and more than this no longer change a forecast


class Analysis(Findings):
    """The result of `analyze`.

    Attributes
    ----------
    dataset : Dataset
    evaluation : Evaluation
        Held-out performance, on the labelled samples in their order.
    model : WideLDA
        Fitted to all labelled samples.
    probabilities : array, samples × classes
        That model's. They flatter a labelled sample; `samples` has the held-out ones.
    view : View
        The training and held-out coordinates of all samples.
    path, forecast : PenaltyPath and Forecast
        Of the preprocessed values; of a random part of very large data. None if that part holds
        too little of every class but one.
    features, samples : DataFrames
        The contents of features.csv and samples.csv.
    """

    def to_html(self, *, title: str | None = None, command: str | None = None) -> str:
        """The report as one self-contained page.

        `title` is by default the data file's name, and `command` is quoted as the way to repeat it.
        """
        from widelda.report.page import render

        return render(self, title, command)

    def report(self, path: PathLike, **wording: str | None) -> Path:
        """Write the report, and return its path. The keywords are those of `to_html`."""
        with atomic_file(path, self.dataset.files) as temporary:
            temporary.write_text(self.to_html(**wording), encoding="utf-8", newline="")
        return Path(path)

    def save(self, folder: PathLike, **wording: str | None) -> list[Path]:
        """Write report.html, model.widelda, features.csv and samples.csv: all of them or none."""
        check_results(folder, FILES, self.dataset.files)
        with publishing(folder, self.dataset.files) as staged:
            report, model, features, samples = (staged / name for name in FILES)
            self.report(report, **wording)
            save(self.model, model, label=self.dataset.label)
            write_csv(self.features, features)
            write_csv(self.samples, samples)
        return [Path(folder, name) for name in FILES]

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
    priors: Any = None,
    feature_names: Any = None,
    sample_names: Any = None,
    normalize: str = "auto",
    max_features: int | None = None,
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
    priors : "equal", array of shape (n_classes,) or dict by class, default=None
        The classes' shares among new samples, for the model and its error. By default, as in `y`.
    feature_names, sample_names : sequences of str, default=None
        By default those of the dataset or frame.
    normalize : "auto", "none" or "total", default="auto"
        As in `WideLDA`.
    max_features : int, default=None
        Use no more features than this.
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
    model = WideLDA(
        max_features=max_features, normalize=normalize, priors=priors, random_state=seed
    )
    with limited_threads(n_jobs), config_context(transform_output="default"):
        stage("Looking at the design")
        setting = Setting.of(dataset, groups, batches, normalize, seed)
        dataset, design, everything = setting.dataset, setting.design, setting.everything
        study, prepared = design.study, design.prepared
        stage("Cross-validating")
        evaluation = evaluate_design(
            model,
            design,
            dataset.feature_names,
            priors=priors,
            n_jobs=n_jobs,
            seed=seed,
            progress=lambda done, total: stage(f"Cross-validating: fold {done} of {total}"),
        )
        stage("Fitting the final model")
        probabilities = model.fit_study(study, final=True).predict_proba(everything)

        stage("Finding views")
        # All features, not those that the model chose: held-out points must not know their labels.
        values = prepared.apply(everything)
        part = Subsample.draw(study.X.shape, _ROWS_TO_EXPLORE, seed)
        view = classifier_view(model.transform(everything), evaluation, values, setting.rows, part)
        n_axes = min(2, study.X.shape[1])
        path = _explored(penalty_path, prepared.study, part, n_components=n_axes, random_state=seed)

        stage("Forecasting")
        part = Subsample.draw(study.X.shape, _ROWS_TO_FORECAST, seed)
        outlook = _explored(forecast, prepared.study, part, random_state=seed)
    if dataset.names_features or dataset.files:
        model.feature_names_in_ = dataset.feature_names
        model.names_are_positions_ = not dataset.names_features  # so `predict` ignores them
    return Analysis(dataset, evaluation, model, probabilities, view, values, path, outlook)


def _explored(method: Callable, study: Study, part: Subsample, **options: Any) -> Exploration:
    """Run an optional method on the part, if that still holds two classes to test."""
    y = study.y[part.rows]
    groups = None if study.groups is None else study.groups[part.rows]
    units = part.rows if groups is None else groups
    if sum(len(set(units[y == name])) > 1 for name in np.unique(y)) < 2:
        return Exploration(None, part)
    return Exploration(method(part.of(study.X), y, groups=groups, **options), part)
