"""Choose the fewest features that predict about as well as any number of them.

That is the smallest size that the best size does not clearly beat in the tuning folds.
"""

import numpy as np

from widelda.core.fold import Fold
from widelda.inference.better_rule import is_clearly_better, log_losses
from widelda.inference.intervals import wilson
from widelda.methods.self_tuning.ensemble import (
    averaged_scores,
    calibrated,
    independent_held_out,
    search_of,
)
from widelda.methods.self_tuning.iterative_search import IterativeSearch
from widelda.methods.self_tuning.search import SCREENS, ExactSearch
from widelda.preprocessing.choice import Transforms, choose_preprocessing
from widelda.study.study import Study

_SIZES = 1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000  # beyond these come all
_NORMALISED_SIZES = 3, 6, 10, 20, 50, 200  # fewer, as each needs a search of its own


def n_references(budget: int) -> int:
    """How many of a signature's features stand in for the total, where values are normalised."""
    return min((budget + 2) // 4, budget - 1)


def size_curve(study: Study, folds: list[Fold], normalize: str) -> dict[str, np.ndarray]:
    """The error in the folds, each of which ranks the features again, at each size and with all.

    The keys are those of `WideLDA.size_curve_`.
    """
    transforms = choose_preprocessing(study, normalize)
    search = _search(transforms, folds)
    by_size = (
        _normalised_scores(study, folds, normalize) if transforms.normalisation else _scores(search)
    )
    by_size[study.X.shape[1]] = search.dense_scores()
    held_out = independent_held_out(study, folds)
    weights, priors, n = held_out.weights, study.labels.shares, held_out.weights.sum()
    rules = [averaged_scores(calibrated(each, held_out, study.labels)) for each in by_size.values()]
    losses = np.array([log_losses(scores, held_out, priors) for scores in rules])
    best = losses[(losses @ weights).argmin()]
    will_do = [not is_clearly_better(best, own, weights) for own in losses]
    predicted = (np.array(rules) + np.log(priors)).argmax(axis=2)
    errors = ((predicted != held_out.codes) @ weights / n).clip(0, 1)
    low, high = np.array([wilson(error, n) for error in errors]).clip(0, 1).T
    return {
        "n_features": np.array(list(by_size)),
        "error": errors,
        "low": low,
        "high": high,
        "chosen": np.arange(len(errors)) == will_do.index(True),
    }


def _search(transforms: Transforms, folds: list[Fold]) -> ExactSearch | IterativeSearch:
    # Leaving one out would give the rules on all features more samples than the others have.
    return search_of(transforms.preferred.filled().study, folds, leave_one_out=False)


def _scores(search: ExactSearch | IterativeSearch) -> dict[int, np.ndarray]:
    """For each size, its candidates' held-out scores."""
    n_varying = search.subset_sizes(search.X.shape[1])[-1]
    if not (sizes := [size for size in _SIZES if size < n_varying]):
        return {}
    scores = search.screened_scores(sizes)
    by_size = scores.reshape(len(SCREENS), len(sizes), -1, *scores.shape[1:]).swapaxes(0, 1)
    return dict(zip(sizes, map(np.concatenate, by_size), strict=True))


def _normalised_scores(study: Study, folds: list[Fold], normalize: str) -> dict[int, np.ndarray]:
    """As `_scores`, with the references that each size allows: a few give a noisy total."""
    by_size = {}
    for budget in (size for size in _NORMALISED_SIZES if size < study.X.shape[1]):
        try:
            transforms = choose_preprocessing(study, normalize, n_references(budget))
        except ValueError:  # totals were asked for, and so few features cannot stand in for them
            continue
        size = budget - n_references(budget) if transforms.normalisation else budget
        search = _search(transforms, folds)
        by_size[budget] = search.screened_scores(search.subset_sizes(size))
    return by_size
