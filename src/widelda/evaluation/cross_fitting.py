"""The one path from a study to held-out predictions: fit in each fold, and predict the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.parallel import Parallel, delayed

from widelda.core.blocks import is_distributed
from widelda.core.folds import Folds, Split, given_splits, is_splitter
from widelda.core.study import Study
from widelda.evaluation.fitting import fit_copy
from widelda.evaluation.held_out import HeldOut

Progress = Callable[[int, int], None]

_MOST_FOR_TEN_FOLDS = 400  # beyond it, a fifth fewer training samples hardly change the error
_UNITS_TO_REPEAT = 40, 100  # below each, one more repeat evens out the luck of the folds


@dataclass(frozen=True, eq=False)
class FoldResult:
    """What one fold's model said about its held-out samples. Columns cover every class.

    `coordinates` place all samples on the discriminant axes, for the LDA classifiers.
    """

    split: Split
    predicted: np.ndarray
    probabilities: np.ndarray
    scores: np.ndarray
    importances: np.ndarray | None
    coordinates: np.ndarray | None


def evaluation_splits(study: Study, cv: Any, seed: int) -> list[Split]:
    """The user's folds or, by default, ten for small studies, repeated for tiny ones."""
    _require_two_of_each(study)
    if is_splitter(cv):
        if not (splits := given_splits(cv, study)):
            raise ValueError("cv holds no folds. A generator can be used only once; pass a list.")
        return splits
    codes = study.labels.codes
    units = np.arange(len(codes)) if study.groups is None else study.groups
    n_splits, repeats = cv, 1
    if cv is None:
        largest = np.bincount(np.unique([codes, units], axis=1)[0]).max()
        n_splits = min(10 if len(codes) <= _MOST_FOR_TEN_FOLDS else 5, largest)
        repeats += sum(units.max() + 1 < limit for limit in _UNITS_TO_REPEAT)
    plan = Folds(n_splits, repeats, equal_classes=True, random_state=seed)
    return [fold.split for fold in plan.make(study.labels, study.groups)]


def _require_two_of_each(study: Study) -> None:
    """A class can be tested only if some of it is left to learn from."""
    cure = "Leave it out: pass --classes with the others, or drop its rows."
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
    """A model and a study. `inputs` is X as the user gave it, for models other than widelda's."""

    model: Any
    study: Study
    inputs: Any
    seed: int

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
            np.concatenate([result.probabilities for result in results]),
            np.concatenate([result.scores for result in results]),
        )

    def _rows(self, rows: np.ndarray) -> Any:
        if hasattr(self.model, "fit_study"):
            return self.study.X.take(rows).gathered()
        return (
            self.inputs[rows] if is_distributed(self.inputs) else _safe_indexing(self.inputs, rows)
        )

    def _fold(self, split: Split) -> FoldResult:
        classes, train, test = self.study.classes, self._rows(split.train), self._rows(split.test)
        study, is_own = self.study.take(split.train), hasattr(self.model, "fit_study")
        fitted = fit_copy(
            self.model, study.with_values(train) if is_own else study, train, self.seed
        )
        known = np.searchsorted(classes, fitted.classes_)
        predicted = np.searchsorted(classes, np.asarray(fitted.predict(test)))
        scores = probabilities = np.eye(len(classes))[predicted]
        if hasattr(fitted, "predict_proba"):
            probabilities[:, known] = fitted.predict_proba(test)
        elif hasattr(fitted, "decision_function"):
            margins = fitted.decision_function(test)
            scores = np.full(probabilities.shape, np.finfo(float).min)
            scores[:, known] = np.c_[-margins, margins] if margins.ndim == 1 else margins
        coordinates = np.asarray(fitted.transform(self.study.X), np.float32) if is_own else None
        final_step = fitted[-1] if isinstance(fitted, Pipeline) and len(fitted) == 1 else fitted
        importances = getattr(final_step, "feature_importances_", None)
        return FoldResult(split, predicted, probabilities, scores, importances, coordinates)
