"""Other readings of a study that could explain a finding, one a file."""
