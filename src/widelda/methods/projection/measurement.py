"""Measure the error of a projected classifier on held-out samples, as a mean over projections."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from widelda.core.calibration import Calibration, calibrate
from widelda.core.labels import Labels
from widelda.machine.threads import threaded_map
from widelda.methods.projection.covariance_ridge import (
    is_saturated,
)
from widelda.methods.projection.linear_scorer import LinearScorer
from widelda.methods.projection.quadratic_scorer import QuadraticScorer
from widelda.methods.projection.reduced_study import ReducedStudy, can_hold_out
from widelda.study.folds import Folds

_ROWS_AT_ONCE = 1000  # held-out rows that share a draw; larger studies get more draws
_MOST_ROWS = 20_000  # more held-out samples than this no longer change a forecast
_MOST_CALIBRATED = 2**14  # rows × classes: plenty to fit one temperature
_MOST_GROUP_FOLDS = 20  # each keeps 95% of the groups, so more would change little
_MOST_MEMBERS = 256  # by then an ensemble is close to its limit, ridge LDA
_LEAST_SCORED = 4000  # samples × draws at a size: the draws then add under a point of error
_WORK = 3e8  # multiplications for the draws of one size, however small the data


@dataclass(frozen=True, eq=False)
class Measurement:
    """For each size: the error, its variance from the few draws, and each held-out row's share
    of mistakes (sizes × rows). `weights` are the rows' shares of the priors."""

    error: np.ndarray
    draw_variance: np.ndarray
    mistakes: np.ndarray
    rows: np.ndarray
    weights: np.ndarray


def measure(study: ReducedStudy, sizes: np.ndarray, seed: int, n_members: int = 1) -> Measurement:
    """The held-out error at ascending sizes, averaged over draws.

    One projection is scored by the plain rule. An ensemble, and a saturated size, are scored as
    the classifiers tune them: regularised, corrected for unequal classes, and calibrated.
    """
    saturated = is_saturated(sizes, study.covariance_df)
    runs = [sizes[~saturated]] if not saturated.all() else []
    runs += list(sizes[saturated, None])
    tuned = [n_members > 1 or bool(saturated[sizes == run[0]][0]) for run in runs]
    n, codes, log_priors = len(study.labels.codes), study.labels.codes, np.log(study.priors)
    wrong, seen = np.zeros((2, len(sizes), n), np.float32)
    draws, sums, squares, sampling = np.zeros((4, len(sizes)))
    for run, is_tuned in zip(runs, tuned, strict=True):
        first = int(np.searchsorted(sizes, run[0]))
        scored = _scored_draws(study, run, seed, n_members, is_tuned)
        inverse_temperature = np.ones(len(run))
        if is_tuned:
            kept = list(scored)
            scored, inverse_temperature = (
                iter(kept),
                calibrated(study.labels, study.priors, kept).inverse_temperature,
            )
        for rows, scores in scored:
            at = slice(first, first + len(scores))
            mistakes = _mistakes(
                scores, log_priors / inverse_temperature[: len(scores), None], codes[rows]
            )
            wrong[at, rows] += mistakes
            seen[at, rows] += 1
            rate = mistakes.mean(axis=1)
            draws[at] += 1
            sums[at] += rate
            squares[at] += rate**2
            sampling[at] += rate * (1 - rate) * (1 / len(rows) - 1 / n)
    rows = np.flatnonzero(seen.all(axis=0))
    weights = _prior_weights(study.priors, codes[rows])
    mistakes = wrong[:, rows].astype(float) / seen[:, rows]
    # Nothing shows that a class which cannot be held out is ever recognised.
    error = mistakes @ weights + np.delete(study.priors, np.unique(codes[rows])).sum()
    variance = (squares - sums**2 / draws) / np.maximum(draws - 1, 1) - sampling / draws
    return Measurement(error.clip(0, 1), variance.clip(0) / draws, mistakes, rows, weights)


def calibrated_inverse_temperature(
    study: ReducedStudy, size: int, seed: int, n_members: int
) -> float:
    """The factor on the corrected scores that makes their probabilities hold on new samples."""
    # Other draws than those that chose the size, whose error there is biased low.
    fit = calibrated(
        study.labels,
        study.priors,
        list(_scored_draws(study, np.array([size]), seed + 1, n_members, True)),
    )
    # Every draw of an ensemble gives much the same rule, so its luck on these samples does not
    # average out over the draws. Its factor is discounted for that.
    return float((fit.discounted() if n_members > 1 else fit.inverse_temperature)[0])


def calibrated(
    labels: Labels, priors: np.ndarray, scored: list[tuple[np.ndarray, np.ndarray]]
) -> Calibration:
    """Temperature scaling under these priors, from (rows, scores) pairs."""
    rows = np.concatenate([rows for rows, _ in scored])
    scores = np.concatenate([scores for _, scores in scored], axis=1)
    labels = labels.take(rows)
    weights = _prior_weights(priors, labels.codes) * len(np.unique(rows))
    return calibrate(scores, labels.reweighted(weights), priors, len(np.unique(rows)))


def full_size_mistakes(study: ReducedStudy, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Held-out rows, and whether ridge LDA with no projection and equal priors errs on each."""
    q, found = study.X.shape[1], []
    parts = _parts(study, _MOST_ROWS, np.random.default_rng(seed))
    for rows, train in parts:
        held = LinearScorer.of(study, rows, train)
        found.append(held.scores(np.eye(q), np.array([q]), True, True)[0].argmax(1) != held.codes)
    return np.concatenate([rows for rows, _ in parts]), np.concatenate(found)


def _prior_weights(priors: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return priors[codes] / np.bincount(codes)[codes]


def _mistakes(scores: np.ndarray, log_priors: np.ndarray, codes: np.ndarray) -> np.ndarray:
    odds = scores.mT + log_priors[:, :, None]
    own = odds[:, codes, np.arange(len(codes))]
    # Of classes that tie, the first is predicted.
    odds[:, codes, np.arange(len(codes))] = -np.inf
    best = odds.max(axis=1)
    if (best == own).any():
        return (best > own) | ((best == own) & (odds.argmax(axis=1) < codes))
    return best > own


def _scored_draws(
    study: ReducedStudy, sizes: np.ndarray, seed: int, n_members: int, tuned: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Held-out rows and their scores under one drawn classifier, for the first few sizes.

    Small sizes vary most from draw to draw and cost least, so the later draws reach only them.
    """
    labels, q = study.labels, study.X.shape[1]
    n, m = len(labels.codes), study.covariance_df
    ridged = bool(is_saturated(sizes[0], m))
    most_rows = min(_MOST_ROWS, max(2 * _ROWS_AT_ONCE, _MOST_CALIBRATED // labels.n_classes))
    parts = _parts(study, most_rows if tuned else _MOST_ROWS, np.random.default_rng(seed))
    if not parts:
        raise ValueError("No group can be held out without losing a class; more groups are needed.")
    widths = np.minimum(sizes, q if ridged else study.rank)
    repeats = _repeats(study, widths, parts)
    if tuned:
        by_rows = _MOST_CALIBRATED // (labels.n_classes * sum(len(rows) for rows, _ in parts))
        repeats[:] = max(1, min(repeats[-1] // n_members, max(by_rows, 8 // len(parts))))
    members = min(n_members, max(32, 4 * _MOST_MEMBERS // max(4, len(parts))))

    def draws_of_part(number: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rows, train = parts[number]
        held = (QuadraticScorer if study.rule == "qda" else LinearScorer).of(study, rows, train)
        used = widths if ridged else _matched(widths, m, held.residual_df)

        plans = [
            ((seed, number, draw), used[repeats > draw // members])
            for draw in range(repeats[0] * members)
        ]
        work = partial(_drawn_scores, held, int(sizes[0]) if ridged else None, tuned)
        total = np.zeros(())
        for draw, scores in enumerate(threaded_map(work, plans, None if n * q > 2**11 else 1), 1):
            total = total + scores / members if members > 1 else scores
            if draw % members == 0:
                yield rows, total
                total = np.zeros(())

    # Threads share out the parts if there are several, and otherwise the one part's draws.
    if len(parts) == 1:
        return draws_of_part(0)
    return chain.from_iterable(threaded_map(lambda at: list(draws_of_part(at)), range(len(parts))))


def _drawn_scores(
    held: LinearScorer | QuadraticScorer,
    saturated_size: int | None,
    corrected: bool,
    plan: tuple[tuple, np.ndarray],
) -> np.ndarray:
    seeds, sizes = plan
    rng = np.random.Generator(np.random.SFC64(seeds))
    draw = held.draw(rng, saturated_size or sizes[-1])
    return held.scores(draw, sizes, saturated_size is not None, corrected)


def _parts(
    study: ReducedStudy, most_rows: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, Labels | None]]:
    """Rows to score together, with their training labels, or None to leave out each in turn."""
    labels = study.labels
    # Every class keeps enough rows to be measured, however many the others have.
    chance = np.maximum(most_rows / len(labels.codes), 100 / labels.counts)[labels.codes]
    chosen = rng.random(len(chance)) < chance
    if study.groups is not None:
        folds = Folds(_MOST_GROUP_FOLDS, random_state=rng).make(labels, study.groups)
        parts = [(fold.test_rows[chosen[fold.test_rows]], fold.train) for fold in folds]
        return [(rows, train) for rows, train in parts if len(rows)]
    rows = np.flatnonzero(chosen & can_hold_out(labels, None))
    n_parts = -(-len(rows) // max(_ROWS_AT_ONCE, study.X.shape[1]))
    if n_parts < 2:
        return [(rows, None)] if len(rows) else []
    splits = Folds(n_parts, random_state=rng).split(None, labels.codes[rows])
    return [(rows[split.test], None) for split in splits]


def _repeats(study: ReducedStudy, widths: np.ndarray, parts: list) -> np.ndarray:
    """How many draws reach each size, in each part."""
    n, q = study.X.shape
    rows = len(parts[0][0])
    work = widths * (q + widths) * (rows + q) + 1e3 * rows * study.labels.n_classes
    # On large data, a size gets an eighth of the work that reducing the data took.
    budget = max(_WORK, n * q * study.n_features / 8)
    draws = np.clip(budget / work, np.clip(_LEAST_SCORED / n, 4, 8), np.clip(n / 6, 32, 256))
    # A fold of a few groups is noisy, so each gets more than its share.
    return np.ceil(draws / (len(parts) if study.groups is None else 4)).astype(int)


def _matched(sizes: np.ndarray, m: float, m_left: float) -> np.ndarray:
    """The sizes at which a fold, with `m_left` degrees of freedom, stands in for the whole study.

    Estimating the covariance costs a share d / m of the precision, so a fold needs a smaller d.
    """
    matched = np.rint(sizes * (1 - sizes * (m - m_left) / m**2))
    return np.maximum.accumulate(matched.clip(1, max(m_left - 2, 1))).astype(int)
