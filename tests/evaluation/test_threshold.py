"""Thresholds and suspects, on made-up held-out probabilities whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr

from widelda.evaluation.held_out import HeldOut
from widelda.evaluation.performance import Performance
from widelda.evaluation.suspects import Suspects
from widelda.evaluation.threshold import OperatingPoint, Target, at_threshold
from widelda.inference.intervals import FOLD_STRETCH


def calibrated(n, distance, seed):
    """Two normal classes `distance` apart, with their true probabilities."""
    labels = np.arange(n) % 2
    scores = np.random.default_rng(seed).normal(size=n) + distance * (labels - 0.5)
    return expit(np.outer(distance * scores, [-1, 1])), labels


def operating_point(probabilities, labels, wanted):
    rows, best = np.arange(len(labels)), probabilities.argmax(axis=1)
    held_out = HeldOut(labels, None, rows, rows // 2 % 10, best, best, probabilities, probabilities)
    called = at_threshold(replace(held_out, stretch=FOLD_STRETCH), 1, wanted)
    return OperatingPoint.of(Performance(called, np.arange(2), None), 1, wanted)


@pytest.mark.parametrize("rate", ["sensitivity", "specificity"])
def test_a_threshold_meets_its_target_on_average_and_its_figures_do_not_flatter(rate):
    stated, true = [], []
    for seed in range(150):
        point = operating_point(*calibrated(60, 1.0, seed), Target(rate, 0.9))
        stated.append([point.rates.sensitivity.value, point.rates.specificity.value])
        true.append(ndtr(0.5 + np.array([-1, 1]) * logit(point.threshold)))
    true = np.mean(true, axis=0)
    assert 0.89 < true[int(rate == "specificity")] < 0.93
    assert np.mean(stated) < true.mean() + 0.01


def test_classes_that_lie_apart_are_cut_in_the_gap():
    point = operating_point(*calibrated(60, 7.0, 0), Target("sensitivity", 0.8))
    assert (point.rates.sensitivity.value, point.rates.specificity.value) == (1, 1)


def test_too_few_samples_for_the_target_are_admitted():
    data = calibrated(40, 1.0, 0)
    assert "too few" in operating_point(*data, Target("sensitivity", 0.99)).describe()
    assert "too few" not in operating_point(*data, Target("sensitivity", 0.9)).describe()


def test_right_labels_are_seldom_suspect_and_swapped_ones_are():
    for distance in 1.5, 2.5, 4:
        studies = (calibrated(150, distance, seed) for seed in range(100))
        assert np.mean([Suspects.of(*study).mask.any() for study in studies]) <= 0.08
    probabilities, labels = calibrated(150, 6, 0)
    labels[[3, 8]] = 1 - labels[[3, 8]]
    assert np.flatnonzero(Suspects.of(probabilities, labels).mask).tolist() == [3, 8]
