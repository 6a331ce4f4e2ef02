"""Held-out predictions, and every figure and test that is computed from them."""
