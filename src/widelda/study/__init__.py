"""A labelled matrix with what is known about its samples, its folds, and the checks on input."""
