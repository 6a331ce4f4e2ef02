"""Honest error estimates: evaluation, forecasts and the permutation test."""
