"""The jobs that users run, each from a plan to plain results."""
