"""The one path from a study to held-out predictions: fit in each fold, and predict the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from widelda.core.blocks import Blocks
from widelda.core.fold import Split
from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.learners import ArrayLearner, StudyLearner, takes_studies
from widelda.evaluation.model_inputs import final_step
from widelda.inference.intervals import FOLD_STRETCH
from widelda.planning.plan import StudyPlan
from widelda.study.inputs import first_draw
from widelda.study.study import Study

Progress = Callable[[int, int], None]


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


@dataclass(frozen=True, eq=False)
class CrossFitting:
    """A model, and the study that its folds are taken from."""

    learner: StudyLearner | ArrayLearner
    study: Study
    seed: int

    @classmethod
    def of(
        cls,
        model: Any,
        plan: StudyPlan,
        as_inputs: Callable[[Blocks], Any] | None = None,
        assay: str | None = None,
    ) -> "CrossFitting":
        """Every model is tested at equal depths. It may be confined to one `assay`.

        `as_inputs` puts values in the form that a model which does not take studies needs.
        """
        study, assessed, seed = plan.study, plan.assessed, first_draw(plan.value("seed"))
        if assay is not None:
            study, assessed = study.by_assay()[assay], assessed.by_assay()[assay]
        if not takes_studies(model):
            assert as_inputs is not None
            return cls(ArrayLearner(model, as_inputs(assessed.X)), assessed, seed)
        # A model that normalises for depth learns from all the reads, as its final fit will.
        learns_from = study if "normalize" in model.get_params() else assessed
        return cls(StudyLearner(model, assessed.X), learns_from, seed)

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
            FOLD_STRETCH,
        )

    def _fold(self, split: Split) -> FoldResult:
        fitted, test, coordinates = self.learner.fit(self.study, split, self.seed)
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
            if (codes := with_equal_priors(last, own)) is not None:
                evenly = known[codes]
        elif hasattr(fitted, "decision_function"):
            margins = fitted.decision_function(test)
            scores = np.full(probabilities.shape, -1e30)
            scores[:, known] = np.c_[-margins, margins] if margins.ndim == 1 else margins
        importances = getattr(last, "feature_importances_", None)
        is_linear = getattr(last, "is_linear_", True)
        return FoldResult(
            split, predicted, evenly, probabilities, scores, importances, coordinates, is_linear
        )


def with_equal_priors(classifier: Any, probabilities: np.ndarray) -> np.ndarray | None:
    """The likeliest classes under equal priors; None unless the classifier states unequal ones."""
    priors = getattr(classifier, "priors_", None)
    if priors is None or not np.ptp(priors):
        return None
    return (probabilities / priors).argmax(axis=1)
