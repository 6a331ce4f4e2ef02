"""Matplotlib plots. Each takes an `ax`, and returns the numbers that it drew."""

from widelda.plots.views import projection

__all__ = ["projection"]
