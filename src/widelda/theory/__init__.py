"""The errors of LDA and QDA after a projection, from known statistics."""

from widelda.theory.known_statistics import (
    asymptotic_error,
    bayes_error,
    effective_ridge,
    jl_dimension,
    minimum_dimension,
    projected_error,
)
from widelda.theory.quadratic import quadratic_error

__all__ = [
    "asymptotic_error",
    "bayes_error",
    "effective_ridge",
    "jl_dimension",
    "minimum_dimension",
    "projected_error",
    "quadratic_error",
]
