import numpy as np
import pytest
from scipy import sparse
from support import gaussian_classes, reference, reference_data

from widelda import indices


def cases(name):
    data = {key: reference_data(key) for key in ("iris", "iris_unbalanced", "wide")}
    for case in reference(name)["cases"]:
        X, y, A = (data[case["dataset"]][key] for key in ("X", "y", case["projection"]))
        if case["scaling"] != "raw":
            X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=int(case["scaling"][1]))
        if case.get("weight") is not False:
            yield case, X, y, A


def test_indices_match_tourr():
    for case, X, y, A in cases("tourr_indices"):
        expected = case["value"]
        if case["index"] == "lda":
            found = indices.lda_index(X, y, A)
            if A.shape[1] == 1:  # tourr gives the F statistic
                expected = 2 * expected / (2 * expected + len(y) - 3)
        elif case["index"] == "pda":
            found = indices.pda_index(X, y, A, case["lambda"], standardize=False)
        else:
            index = indices.holes_index if case["index"] == "holes" else indices.central_mass_index
            found = index(X, A)
        assert found == pytest.approx(expected, abs=1e-11), case


@pytest.mark.parametrize(("name", "variant"), [("classpp", "total"), ("pptreeviz", "within")])
def test_indices_match_classpp_and_pptreeviz(name, variant):
    for case, X, y, A in cases(f"{name}_indices"):
        if case["index"] == "lda":
            found = indices.lda_index(X, y, A)
        elif case["index"] == "pda":
            found = indices.pda_index(X, y, A, case["lambda"], standardize=False, variant=variant)
        elif case["index"] == "lr" and (name == "classpp" or case["r"] == 1):
            found = indices.lr_index(X, y, A, case["r"])
            if name == "pptreeviz":  # it divides by the sum of both deviations
                found /= 1 + found
        else:
            continue  # PPtreeViz gets these wrong
        assert found == pytest.approx(case["value"], abs=1e-11), case


@pytest.mark.parametrize("variant", ["total", "within"])
def test_the_projection_acts_on_standardised_features(variant):
    X, y = gaussian_classes(30, 8, 3)
    A = np.random.default_rng(0).normal(size=(8, 2))
    standardised = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = indices.pda_index(standardised, y, A, 0.3, standardize=False, variant=variant)
    for same in (X * np.logspace(-8, 8, 8), X + 1e6, sparse.csr_array(X)):
        assert indices.pda_index(same, y, A, 0.3, variant=variant) == pytest.approx(expected)


def test_scatter_matrices_split_the_total_and_give_fishers_criterion():
    X, y = gaussian_classes(31, 6, 3)
    between, within = indices.scatter_matrices(X, y)
    np.testing.assert_allclose(between + within, 30 * np.cov(X.T))
    np.testing.assert_allclose(
        within, sum((np.sum(y == k) - 1) * np.cov(X[y == k].T) for k in range(3))
    )
    np.testing.assert_allclose(indices.class_means(X, y)[1], X[y == 1].mean(axis=0))
    w = np.arange(6.0)
    criterion = indices.fisher_criterion(X, y, w)
    assert criterion == pytest.approx(w @ between @ w / (w @ within @ w))
    assert indices.lda_index(X, y, w) == pytest.approx(criterion / (1 + criterion))
    assert indices.lr_index(X, y, w, 2) == pytest.approx(np.sqrt(criterion))


def test_a_view_without_spread_has_index_zero():
    X, y = gaussian_classes(12, 50, 3)
    outside = np.linalg.svd(X - X.mean(axis=0))[2][-1]
    for A in (outside, np.zeros(50), np.ones((50, 2))):
        assert indices.lda_index(X, y, A) == 0
    assert indices.fisher_criterion(X, y, outside) == indices.lr_index(X, y, outside, 1) == 0
    assert indices.lda_index(X * 1e-100, y, X[0]) == pytest.approx(indices.lda_index(X, y, X[0]))


def test_bad_arguments_name_their_cause():
    X, y = gaussian_classes(12, 5)
    A = np.eye(5, 2)
    for call, cause in [
        (lambda: indices.lda_index(X, y, A.T), r"shape \(2, 5\).*5 features"),
        (lambda: indices.holes_index(X, A * np.nan), "NaN"),
        (lambda: indices.pda_index(X, y, A, 2), "shrinkage"),
        (lambda: indices.pda_index(X, y, A, "auto"), "number"),
        (lambda: indices.pda_index(X, y, A, 0.5, variant="both"), "variant"),
        (lambda: indices.lr_index(X, y, A, 0), "at least 1"),
        (lambda: indices.fisher_criterion(X, y, A), "one direction"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    with pytest.raises(MemoryError, match="GB"):
        indices.scatter_matrices(sparse.eye_array(2, 10**6), [0, 1])
