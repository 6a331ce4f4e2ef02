from functools import partial

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from support import gaussian_classes

from widelda.core.labels import Labels
from widelda.core.views import align_view
from widelda.methods.pursuit import index_functions

Z, Y = gaussian_classes(20, 2, 3)
LABELS = Labels.unweighted(Y)


@pytest.mark.parametrize(
    "index",
    [
        index_functions.holes,
        index_functions.central_mass,
        partial(index_functions.pda, labels=LABELS, shrinkage=0.3),
        partial(index_functions.lr, labels=LABELS, r=1),
        partial(index_functions.lr, labels=LABELS, r=1, rounding=0.3),
        partial(index_functions.lr, labels=LABELS, r=3),
    ],
)
def test_gradients_match_finite_differences(index):
    slopes = approx_fprime(Z.ravel(), lambda flat: index(flat.reshape(Z.shape))[0])
    np.testing.assert_allclose(index(Z)[1].ravel(), slopes, atol=1e-6)


def test_alignment_undoes_any_change_of_axes():
    other = Z @ [[0, -300], [0.01, 5]] + 7
    np.testing.assert_allclose(align_view(other[15:], other[:15], Z[:15]), Z[15:], atol=1e-6)
