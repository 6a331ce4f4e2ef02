"""The statistical methods, as functions of a study: one package for each line of work."""
