"""The permutation test of a plan's classes, in which the luck of one thinning does not decide."""

from dataclasses import replace

import numpy as np

from widelda.inference.permutation import N_SHUFFLES, PermutationTest, permutation_test
from widelda.planning.plan import StudyPlan
from widelda.planning.thinning import thinned_values
from widelda.preprocessing.choice import preprocessed

# A p-value is tested again unless it is the least that the shuffles allow, or is above this. In
# simulated counts, the median overturned 27 of 275 verdicts up to here, and 1 of 174 beyond.
_CLOSE_CALL = 0.3
_FURTHER_THINNINGS = 2  # the fewest that give a median


def means_test(plan: StudyPlan, rng: np.random.Generator) -> PermutationTest:
    tests = [permutation_test(plan.prepared.study, rng)]
    if plan.thinned is not None and 1 / (N_SHUFFLES + 1) < tests[0].p_value <= _CLOSE_CALL:
        for seed in rng.integers(2**31, size=_FURTHER_THINNINGS).tolist():
            thinned = thinned_values(plan.study, plan.thinned_assays, seed)
            assert thinned is not None
            again = preprocessed(plan.study.with_values(thinned), plan.value("normalize"))
            tests.append(permutation_test(again.study, rng))
    median = sorted(tests, key=lambda test: test.p_value)[len(tests) // 2]
    return replace(median, feature_tails=tests[0].feature_tails)
