"""The error of LDA after a random projection, from known statistics (Elkhalil et al.)."""

from widelda.theory.known_statistics import (
    asymptotic_error,
    bayes_error,
    effective_ridge,
    jl_dimension,
    minimum_dimension,
    projected_error,
)

__all__ = [
    "asymptotic_error",
    "bayes_error",
    "effective_ridge",
    "jl_dimension",
    "minimum_dimension",
    "projected_error",
]
