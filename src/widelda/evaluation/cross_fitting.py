"""The one path from a study to held-out predictions: fit in each fold, and predict the rest."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from widelda.core.blocks import Blocks, is_distributed
from widelda.core.fold import Split
from widelda.evaluation.fitting import fit_copy
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.model_inputs import final_step
from widelda.evaluation.replicates import units_by_class
from widelda.messages import at_command_line
from widelda.study.folds import Folds, given_splits, is_splitter
from widelda.study.inputs import about_continuous
from widelda.study.study import Study

Progress = Callable[[int, int], None]

# Beyond so many samples a fifth fewer to train on changes the error by less than its interval; the
# lower number is for very wide data, on which each fit takes long.
_MOST_FOR_TEN_FOLDS, _VERY_WIDE = (400, 150), 10_000
_MOST_FOR_FIVE_FOLDS = 10_000  # of a large matrix; beyond it, a third fewer hardly do
_NEGLIGIBLE_TILT = 0.05  # of the held-out samples: it moves an error by under half as much
_MOST_RARE = 3  # so many numbers that occur once each are measurements, and no rare classes
_UNITS_TO_REPEAT = 40, 100  # below each, one more repeat evens out the luck of the folds


@dataclass(frozen=True, eq=False)
class FoldResult:
    """What one fold's model said about its held-out samples. Columns cover every class.

    `coordinates` place all samples on the discriminant axes, for the LDA classifiers. Where a
    rule that is not linear was chosen, `linear` is the result of the linear one that it beat.
    """

    split: Split
    predicted: np.ndarray
    predicted_evenly: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray
    importances: np.ndarray | None
    coordinates: np.ndarray | None
    is_linear: bool
    linear: "FoldResult | None" = None


def evaluation_splits(
    study: Study, cv: Any, seed: int, given_groups: np.ndarray | None = None
) -> list[Split]:
    """The user's folds or, by default, ten for small studies, repeated for tiny ones.

    `given_groups` are those that the user knows of, and that their splitter must respect.
    """
    _require_two_of_each(study)
    if (earlier := _earlier_splits(cv, study)) is not None:
        return given_splits(earlier, study)
    if is_splitter(cv):
        if not (splits := given_splits(cv, replace(study, groups=given_groups))):
            raise ValueError("cv holds no folds. A generator can be used only once; pass a list.")
        return _made_fair(splits, study, np.random.default_rng(seed))
    codes = study.labels.codes
    units = np.arange(len(codes)) if study.groups is None else study.groups
    n_splits, repeats = cv, 1
    if cv is None:
        most = _MOST_FOR_TEN_FOLDS[study.X.shape[1] > _VERY_WIDE]
        largest = units_by_class(units, codes).max()
        n_splits = min(10 if len(codes) <= most else 5, largest)
        if study.X.is_large and len(codes) > _MOST_FOR_FIVE_FOLDS:
            n_splits = min(3, largest)
        if not study.X.is_large:
            repeats += sum(units.max() + 1 < limit for limit in _UNITS_TO_REPEAT)
    plan = Folds(n_splits, repeats, equal_classes=True, random_state=seed)
    return [fold.split for fold in plan.make(study.labels, study.groups)]


def _earlier_splits(cv: Any, study: Study) -> list[Split] | None:
    """The folds of an earlier result, which are fair already, and must stay just as they are."""
    splits = getattr(cv, "splits", cv)
    if not (isinstance(splits, list) and splits and all(isinstance(s, Split) for s in splits)):
        return None
    n, least = study.X.shape[0], max(np.concatenate(split).max() for split in splits) + 1
    earlier = len(cv.labels) if hasattr(cv, "labels") else max(least, n)
    if earlier != n:
        raise ValueError(
            f"cv holds the folds of {earlier:,} samples, but X has {n:,}. Pass the same samples in "
            "the same order, or cv=None."
        )
    return splits


def _made_fair(splits: list[Split], study: Study, rng: np.random.Generator) -> list[Split]:
    """Trim training sets: of held-out samples' replicates, and to the same mix of classes.

    Otherwise a class is rarest in training just when it is commonest in the test, and leaving one
    out makes a useless model nearly always wrong.
    """
    codes, groups, n_classes = study.labels.codes, study.groups, study.labels.n_classes
    if groups is not None:
        splits = [Split(a[~np.isin(groups[a], groups[b])], b) for a, b in splits]
    trained, tested = (
        np.array([np.bincount(codes[rows], minlength=n_classes) for rows in side])
        for side in zip(*splits, strict=True)
    )
    if (np.count_nonzero(trained, axis=1) < 2).any():
        raise ValueError(
            "A fold of cv has under two classes to train on, once repeated samples are held out "
            "together. Shuffle or stratify the folds, or pass cv=None."
        )
    is_whole = trained.all(axis=1)
    expected = np.outer(tested.sum(axis=1), tested.sum(axis=0)) / tested.sum()
    if not is_whole.any() or abs(tested - expected).sum() <= _NEGLIGIBLE_TILT * tested.sum():
        return splits
    mix = trained[is_whole].min(axis=0)
    for at in np.flatnonzero(is_whole):
        wanted, (train, test) = (mix * (trained[at] / mix).min() + 1e-9).astype(int), splits[at]
        kept = [
            rng.choice(train[codes[train] == k], n, replace=False) for k, n in enumerate(wanted)
        ]
        splits[at] = Split(np.sort(np.concatenate(kept)), test)
    return splits


def _require_two_of_each(study: Study) -> None:
    """A class can be tested only if some of it is left to learn from."""
    is_alone = study.labels.counts < 2
    if is_alone.sum() >= max(_MOST_RARE, len(is_alone) / 5):
        numbers = pd.to_numeric(study.y, errors="coerce")  # a file's classes are text
        if not np.isnan(numbers).any():
            raise ValueError(about_continuous("The label", numbers))
    how = "pass --classes with the others, or " * at_command_line.get()
    cure = f"Leave it out: {how}drop its rows."
    for code, name in enumerate(study.classes.tolist()):
        members = study.labels.codes == code
        if members.sum() < 2:
            raise ValueError(f"Class {name!r} has only 1 sample, and testing needs 2. {cure}")
        if study.groups is not None and len(np.unique(study.groups[members])) < 2:
            raise ValueError(
                f"All {members.sum()} samples of class {name!r} are in 1 group, or are copies "
                f"of one row, and testing needs 2 independent ones. {cure}"
            )


@dataclass(frozen=True, eq=False)
class CrossFitting:
    """A model and a study.

    `inputs` is X as models other than widelda's take it. `test_values` replace the study's values
    of held-out samples.
    """

    model: Any
    study: Study
    inputs: Any
    seed: int
    test_values: Blocks | None = None

    def run(
        self, splits: Sequence[Split], n_jobs: int | None = None, progress: Progress | None = None
    ) -> list[FoldResult]:
        """joblib shares the cores between its processes' BLAS; a cluster is parallel already."""
        parallel = Parallel(n_jobs if self.study.X.is_local else 1, return_as="generator")
        results = []
        for result in parallel(delayed(self._fold)(split) for split in splits):
            results.append(result)
            if progress is not None:
                progress(len(results), len(splits))
        return results

    def held_out(self, results: Sequence[FoldResult]) -> HeldOut:
        return HeldOut(
            self.study.labels.codes,
            self.study.groups,
            np.concatenate([result.split.test for result in results]),
            np.repeat(np.arange(len(results)), [len(result.predicted) for result in results]),
            np.concatenate([result.predicted for result in results]),
            np.concatenate([result.predicted_evenly for result in results]),
            np.concatenate([result.probabilities for result in results]),
            np.concatenate([result.scores for result in results]),
            self.study.confounders,
        )

    def _fold(self, split: Split) -> FoldResult:
        study = self.study.take(split.train)
        coordinates = None
        if hasattr(self.model, "fit_study"):
            fitted = fit_copy(self.model, study.with_values(study.X.gathered()), None, self.seed)
            values = self.test_values or self.study.X
            test = values.take(split.test).gathered()
            if hasattr(fitted, "transform"):
                coordinates = np.asarray(fitted.transform(values), np.float32)
        else:
            take = operator.getitem if is_distributed(self.inputs) else _safe_indexing
            fitted = fit_copy(self.model, study, take(self.inputs, split.train), self.seed)
            test = take(self.inputs, split.test)
        result = self._result(split, fitted, test, coordinates)
        if not result.is_linear and hasattr(fitted, "linear_"):
            return replace(result, linear=self._result(split, fitted.linear_, test))
        return result

    def _result(
        self, split: Split, fitted: Any, test: Any, coordinates: np.ndarray | None = None
    ) -> FoldResult:
        classes = self.study.classes
        known, last = np.searchsorted(classes, fitted.classes_), final_step(fitted)
        evenly = predicted = np.searchsorted(classes, np.asarray(fitted.predict(test)))
        scores = probabilities = np.eye(len(classes))[predicted]
        if hasattr(fitted, "predict_proba"):
            probabilities[:, known] = own = fitted.predict_proba(test)
            if (priors := _priors_of(last)) is not None:
                evenly = known[(own / priors).argmax(axis=1)]
        elif hasattr(fitted, "decision_function"):
            margins = fitted.decision_function(test)
            scores = np.full(probabilities.shape, -1e30)
            scores[:, known] = np.c_[-margins, margins] if margins.ndim == 1 else margins
        importances = getattr(last, "feature_importances_", None)
        is_linear = getattr(last, "is_linear_", True)
        return FoldResult(
            split, predicted, evenly, probabilities, scores, importances, coordinates, is_linear
        )


def _priors_of(classifier: Any) -> np.ndarray | None:
    """Where a classifier states its priors, its probabilities can be turned to equal ones."""
    priors = getattr(classifier, "priors_", None)
    return priors if priors is not None and np.ptp(priors) > 0 else None
