"""The jobs that users run, from a dataset to its results. The commands only call these."""
