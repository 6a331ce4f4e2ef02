"""Rules that are not linear, and the weighing of them against the linear rule."""
