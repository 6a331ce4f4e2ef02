"""From a grid of cells to a matrix, its names and its annotations."""
