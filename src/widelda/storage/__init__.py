"""The model file, and the safe writing of results."""
