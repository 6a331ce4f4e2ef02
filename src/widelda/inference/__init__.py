"""Tests and intervals, on the independent units of a study."""
