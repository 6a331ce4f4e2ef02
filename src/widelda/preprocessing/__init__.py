"""Preprocessing steps, one a file, and the one place that chooses among them."""
