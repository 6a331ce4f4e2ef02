"""The public functions, and their results: each makes a plan, runs a workflow, and can report."""
