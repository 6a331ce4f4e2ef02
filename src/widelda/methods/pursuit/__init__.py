"""Projection pursuit: indices, their exact and numerical optima, tour paths and tree splits."""
