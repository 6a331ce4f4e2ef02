import numpy as np
import pytest
from support import gaussian_classes

from widelda.core.blocks import as_blocks
from widelda.core.labels import Labels
from widelda.methods.projection.linear_scorer import LinearScorer
from widelda.methods.projection.reduced_study import reduce_study
from widelda.study.folds import Folds


def study_of(X, y, groups=None):
    labels = Labels.unweighted(y)
    return reduce_study(as_blocks(X), labels, labels.shares, groups)


def refitted_scores(Z, y, held):
    train, codes = np.delete(Z, held, axis=0), np.delete(y, held)
    means = np.array([train[codes == k].mean(axis=0) for k in np.unique(y)])
    residuals = train - means[codes]
    precision = np.linalg.inv(residuals.T @ residuals / (len(codes) - len(means)))
    steps = Z[held][:, None] - means
    return -np.einsum("nki,ij,nkj->nk", steps, precision, steps) / 2


@pytest.mark.parametrize("shape", [(20, 60), (40, 12)])
@pytest.mark.parametrize("rows", [slice(None), slice(3, 11)])
def test_the_closed_form_equals_a_refit_for_every_sample_and_size(shape, rows):
    X, y = gaussian_classes(*shape, 3)
    study, sizes, rows = study_of(X, y), np.array([1, 4, 4, 11]), np.arange(len(y))[rows]
    draw = np.random.default_rng(0).normal(size=(study.X.shape[1], 11))
    found = LinearScorer.of(study, rows).scores(draw, sizes)
    Z = study.X.dense() @ draw
    expected = [[refitted_scores(Z[:, :d], y, [row])[0] for row in rows] for d in sizes]
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_a_fold_of_groups_equals_a_refit_and_splits_no_group():
    X, y = gaussian_classes(30, 50, 2)
    groups = np.arange(30) // 3
    study, draw = study_of(X, y, groups), np.random.default_rng(0).normal(size=(30, 9))
    folds = [(f.test_rows, f.train) for f in Folds(20).make(study.labels, study.groups)]
    assert len(folds) == 10
    for rows, train in folds:
        assert not np.isin(groups[train.weights > 0], groups[rows]).any()
        found = LinearScorer.of(study, rows, train).scores(draw, np.array([9]))[0]
        np.testing.assert_allclose(
            found, refitted_scores(study.X.dense() @ draw, y, rows), rtol=1e-7
        )


def test_the_study_of_wide_data_keeps_every_distance():
    X, y = gaussian_classes(12, 300, 3)
    centred, Y = X - X.mean(axis=0), study_of(X + 1e6, y).X.dense()
    np.testing.assert_allclose(Y @ Y.T, centred @ centred.T, atol=1e-6)
