import numpy as np
import pytest

from widelda.core.blocks import as_blocks
from widelda.methods.projection.draws import DISTRIBUTIONS, Projections


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_entries_are_independent_with_variance_one_over_p(distribution):
    drawn = Projections(0, distribution, 3, 3 * 2048).whole(np.arange(100)) * np.sqrt(3 * 2048)
    assert abs(drawn.mean()) < 0.003
    assert drawn.var() == pytest.approx(1, abs=0.005)
    assert len(np.unique(drawn[0].round(9))) > 1000 or distribution != "gaussian"
    streams = drawn[:, 0].reshape(300, 2048)
    assert abs(np.corrcoef(streams) - np.eye(300)).max() < 5.5 / np.sqrt(2048)
    first = streams[:, :8]  # where nearby streams would be most alike
    assert abs((first[1:] * first[:-1]).mean()) < 0.1


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_a_projection_is_the_same_alone_in_a_batch_and_in_blocks(distribution):
    projections, rng = Projections(7, distribution, 150, 5000), np.random.default_rng(0)
    numbers, X, weights = np.array([4, 1, 9]), rng.normal(size=(6, 5000)), rng.normal(size=(450, 2))
    whole = np.vstack([projections.whole(np.array([number]))[0] for number in numbers])
    np.testing.assert_allclose(projections.apply(as_blocks(X), numbers), X @ whole.T, atol=1e-12)
    np.testing.assert_allclose(projections.lift(weights, numbers), whole.T @ weights, atol=1e-12)
