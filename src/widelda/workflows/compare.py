"""Run several models on the same folds, and say which differences are clear."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from widelda.core.blocks import side_by_side
from widelda.estimators.flexible_lda import FlexibleLDA
from widelda.evaluation.confounding import inseparable_cause
from widelda.evaluation.contrasts import BOTH, COVARIATES_ALONE, Contrasts, alone
from widelda.evaluation.cross_fitting import CrossFitting, Progress, evaluation_splits
from widelda.evaluation.evaluate import about_label_copies
from widelda.evaluation.features import label_copies
from widelda.evaluation.model_inputs import final_step, require_classifier
from widelda.evaluation.prevalidation import with_covariates
from widelda.io.dataset import Dataset
from widelda.io.headings import words_of
from widelda.io.in_memory import as_dataset
from widelda.io.name_lists import distinct
from widelda.machine.threads import limited_threads
from widelda.messages import listed, quoted
from widelda.methods.peers.elastic_net import ElasticNet
from widelda.methods.peers.forest import Forest
from widelda.methods.peers.pls_da import PLSDA
from widelda.storage.own_files import check_results
from widelda.storage.writing import PathLike, atomic_file, publishing, write_csv
from widelda.study.inputs import first_draw, seed_of
from widelda.study.study import Study
from widelda.workflows.study import Setting

FILES = ("comparison.html", "comparison.csv")
_OWN_MODELS: dict[str, Callable[..., Any]] = {
    "widelda": FlexibleLDA,
    "PLS-DA": PLSDA,
    "elastic net": ElasticNet,
    "random forest": Forest,
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Contrasts):
    """The result of `compare`.

    Attributes
    ----------
    table : DataFrame
        A row a model, indexed by name: `error`, `auc` (the mean over the classes), and `difference`
        and `auc_difference` from the first row. All but `auc` have their 95% intervals in columns
        that end in `_low` and `_high`.
    headline : str
    added : Difference or None
        With covariates, the error and AUC of "both" less those of "covariates alone".
    chance_error : float
    confounded_with : str or None
        What the label cannot be separated from.
    models, assays, covariates : lists of str
        What was compared.
    classes : array of shape (n_classes,)
    labels : array of shape (n_samples,)
        Each labelled sample's position in `classes`.
    held_out : dict of str to HeldOut
        Each row's predictions, by sample and fold.
    splits : list of (train, test)
        The folds, as positions among the labelled samples.
    dataset : Dataset
    estimators : dict of str to classifier
        The models, unfitted.
    """

    dataset: Dataset
    estimators: dict[str, Any]

    def to_html(self, *, title: str | None = None, command: str | None = None) -> str:
        """The report as one self-contained page.

        Parameters
        ----------
        title : str, default=None
            By default the data file's name, or the assays'.
        command : str, default=None
            It is quoted as the way to repeat the comparison.

        Returns
        -------
        str
        """
        from widelda.report.comparison import render

        return render(self, self.dataset, self.estimators, title, command)

    def report(self, path: PathLike, **wording: str | None) -> Path:
        """Write the report, and return its path. The keywords are those of `to_html`."""
        with atomic_file(path, self.dataset.files) as temporary:
            temporary.write_text(self.to_html(**wording), encoding="utf-8", newline="")
        return Path(path)

    def save(self, folder: PathLike, **wording: str | None) -> list[Path]:
        """Write comparison.html and comparison.csv, both or neither, and return their paths."""
        check_results(folder, FILES, self.dataset.files)
        with publishing(folder, self.dataset.files) as staged:
            self.report(staged / FILES[0], **wording)
            write_csv(self.table.reset_index(), staged / FILES[1])
        return [Path(folder, name) for name in FILES]


def compare(
    X: Any,
    y: Any = None,
    models: Any = None,
    *,
    groups: Any = None,
    batches: Any = None,
    covariates: Any = None,
    normalize: str = "auto",
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    progress: Callable[[str], None] | None = None,
) -> Comparison:
    """Run models on the same folds, and give each difference from the first with its interval.

    Parameters
    ----------
    X : Dataset, array, sparse matrix or data frame, or a dict of name to any of these
        Samples × features. A dict holds several assays, and adds a row for each alone.
    y : array of shape (n_samples,), default=None
        Each sample's class. Here and below, a Series joins a frame by its index, and a str names
        a column.
    models : list, or dict by name, of classifiers or str, default=None
        By default "widelda", "PLS-DA", "elastic net" and "random forest", which get the same
        preprocessing and are tuned in each fold. Your own classifiers get the values as they are.
    groups, batches : arrays of shape (n_samples,) or "none", default=None
        As in `analyze`. No fold splits a subject, and every figure is adjusted for the batches.
    covariates : frame, dict or array of shape (n_samples, n_covariates), default=None
        Numbers or categories, such as age and sex. They add the rows "covariates alone" and
        "both". Unlike in `analyze`, they are predictors here, and nothing is adjusted for them.
    normalize : "auto", "none" or "total", default="auto"
        As in `WideLDA`.
    cv : int, splitter, list of (train, test) or an earlier result, default=None
        As in `evaluate`.
    n_jobs : int, default=None
        Processes that share the folds. It changes the time, never the result.
    random_state : int, default=0
    progress : callable, default=None
        Called with a few words as each fold ends.

    Returns
    -------
    Comparison

    See Also
    --------
    evaluate : One model, with a permutation test and a table of features.

    References
    ----------
    Tibshirani and Efron (2002). Pre-validation and inference in microarrays. Statistical
    Applications in Genetics and Molecular Biology 1.

    Examples
    --------
    >>> from widelda.datasets import make_needle
    >>> result = compare(*make_needle(60, 1000, random_state=0), ["widelda", "PLS-DA"], cv=5)
    >>> result.headline
    "'PLS-DA' is clearly worse than widelda."
    """
    seed, stage = seed_of(random_state), progress or (lambda _: None)
    estimators = _estimators(models, normalize, seed)
    dataset = as_dataset(X, y, groups=groups, batches=batches, covariates=covariates)
    assays, given = list(dataset.assay_columns or ()), dataset.covariates
    _require_distinct_rows(
        [*estimators, *map(alone, assays), *[COVARIATES_ALONE, BOTH] * bool(given)]
    )

    def progress_of(name: str) -> Progress:
        return lambda done, total: stage(f"{name}: fold {done} of {total}")

    with limited_threads(n_jobs), config_context(transform_output="default"):
        # Under weights that make the classes alike in the covariates, those would predict nothing.
        others = {name: each for name, each in dataset.annotations.items() if name not in given}
        unadjusted = replace(dataset, covariates={}, annotations=others)
        setting = Setting.of(unadjusted, groups, batches, normalize, seed)
        design, names = setting.design, dataset.feature_names
        study = design.study.with_values(design.thinned or design.study.X)
        seed = first_draw(seed)  # the folds of `analyze`
        splits = evaluation_splits(study, cv, seed, design.given_groups)

        def fitting_of(model: Any, part: Study, columns: Any = slice(None)) -> CrossFitting:
            own_names = names[columns] if dataset.names_features else None
            return CrossFitting(model, part, _inputs(model, part, own_names), seed)

        fittings = {name: fitting_of(model, study) for name, model in estimators.items()}
        first = next(iter(estimators))
        for assay, columns in (study.assays or {}).items():
            fittings[alone(assay)] = fitting_of(estimators[first], study.by_assay()[assay], columns)
        held_out = {
            name: fitting.held_out(fitting.run(splits, n_jobs, progress_of(name)))
            for name, fitting in fittings.items()
        }
        if given:
            values = {name: each[setting.rows] for name, each in given.items()}
            held_out[COVARIATES_ALONE], held_out[BOTH] = with_covariates(
                fittings[first], splits, held_out[first], values, n_jobs, progress_of(BOTH)
            )
        copies = names[label_copies(study.X, study.labels)].tolist()
    return Comparison(
        held_out,
        study.classes,
        splits,
        list(estimators),
        assays,
        list(given),
        inseparable_cause(study),
        [*design.notes, *about_label_copies(copies)],
        setting.dataset,
        estimators,
    )


def _estimators(models: Any, normalize: str, seed: int) -> dict[str, Any]:
    """By name. One without a name is called after its class."""
    if models is None:
        models = list(_OWN_MODELS)
    elif not isinstance(models, Mapping | list | tuple):
        models = [models]
    if not len(models):
        raise ValueError(f"models is empty. Leave it out for {listed(_OWN_MODELS)}.")
    given = models.items() if isinstance(models, Mapping) else models
    names, estimators = [], []
    for entry in given:
        name, model = entry if isinstance(entry, tuple) and len(entry) == 2 else (None, entry)
        if isinstance(model, str):
            usual = _own_name(model)
            model = _OWN_MODELS[usual](normalize=normalize, random_state=seed)
        else:
            require_classifier(model, "compare")
            usual = type(final_step(model)).__name__
        names.append(usual if name is None else str(name))
        estimators.append(model)
    return dict(zip(distinct(names)[0], estimators, strict=True))


def _own_name(given: str) -> str:
    for name in _OWN_MODELS:
        if words_of(given.lower()).replace(" ", "") == words_of(name.lower()).replace(" ", ""):
            return name
    raise ValueError(f"The models with a name are {listed(_OWN_MODELS)}, and not {quoted(given)}.")


def _require_distinct_rows(rows: list[str]) -> None:
    if len(rows) < 2:
        raise ValueError(f"There is nothing to compare {listed(rows)} with. Name another model.")
    if repeated := distinct(rows)[1]:
        raise ValueError(f"Two rows would be named {listed(repeated)}. Rename the model or assay.")


def _inputs(model: Any, study: Study, names: np.ndarray | None) -> Any:
    """X as a model other than widelda's takes it: sparse if it was, or with its features' names."""
    if hasattr(model, "fit_study"):
        return None
    values = side_by_side([study.X]).data
    return (
        pd.DataFrame(values, columns=names)
        if names is not None and isinstance(values, np.ndarray)
        else values
    )
