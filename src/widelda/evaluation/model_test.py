"""Test the model itself, where it finds what a test of the class means does not."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import gmean, rankdata

from widelda.evaluation.cross_fitting import CrossFitting
from widelda.evaluation.held_out import HeldOut
from widelda.inference.levels import LEVEL
from widelda.inference.permutation import N_SHUFFLES
from widelda.inference.study_units import units_of
from widelda.study.folds import Folds
from widelda.study.study import Study, recoded

# Each refit costs a cross-validation. So they stop once two shuffles do as well as the true labels,
# and are the fewest (39) at which one such shuffle still gives a finding.
_ENOUGH_AS_GOOD = 2
_MOST_REFITS = round(_ENOUGH_AS_GOOD / LEVEL) - 1


@dataclass(frozen=True)
class ModelTest:
    """The model's held-out AUC against `n_shuffles` shuffles of the labels."""

    p_value: float
    n_shuffles: int
    is_refitted: bool


def held_out_test(study: Study, held_out: HeldOut, rng: np.random.Generator) -> ModelTest:
    """Shuffle the labels within each fold, whose predictions never saw them.

    That is exact for one fold. Folds depend on each other, and e times the geometric mean of
    their p-values holds under any dependence (Vovk and Wang, 2020).
    """
    rows, first = np.unique(held_out.rows, return_index=True)
    if len(rows) < len(held_out.labels):
        study = study.take(rows)
    units = units_of(study).for_shuffling()
    folds = np.empty(len(units.codes), dtype=int)
    folds[units.unit_of] = recoded(held_out.folds[first])
    scores = held_out.scores[first][:, np.unique(held_out.labels[rows])]
    ranks = units.rows(rankdata(scores, axis=0))
    within_folds = replace(units, strata=units.strata * (folds.max() + 1) + folds)
    shuffles = within_folds.shuffles(N_SHUFFLES, rng)
    own = (ranks / np.bincount(units.codes))[np.arange(len(folds)), shuffles]
    by_fold = np.array([own[:, folds == fold].sum(axis=1) for fold in np.unique(folds)])
    p_values = (by_fold >= by_fold[:, :1] * (1 - 1e-9)).mean(axis=1)
    return ModelTest(min(float(np.e * gmean(p_values)), 1.0), N_SHUFFLES, False)


def refit_test(fitting: CrossFitting, rng: np.random.Generator, n_jobs: int | None) -> ModelTest:
    """Cross-validate again on shuffled labels, stopping early (Besag and Clifford, 1991)."""
    study = fitting.study
    units = units_of(study).for_shuffling()

    def mean_auc(unit_codes: np.ndarray) -> float:
        labels = replace(study.labels, codes=unit_codes[units.unit_of].astype(np.intp))
        refitting = replace(fitting, study=replace(study, labels=labels))
        folds = Folds(equal_classes=True, random_state=fitting.seed).make(labels, study.groups)
        results = refitting.run([fold.split for fold in folds], n_jobs)
        return float(np.nanmean(refitting.held_out(results).auc()))

    truth, *shuffles = units.shuffles(_MOST_REFITS, rng)
    observed, as_good = mean_auc(truth), 0
    for done, shuffle in enumerate(shuffles, 1):
        as_good += mean_auc(shuffle) >= observed - 1e-9
        if as_good == _ENOUGH_AS_GOOD:
            return ModelTest(as_good / done, done, True)
    return ModelTest((as_good + 1) / (_MOST_REFITS + 1), _MOST_REFITS, True)
