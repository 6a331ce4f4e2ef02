"""What is known about the samples: sheets, labels and replicates."""
