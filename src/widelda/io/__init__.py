"""Files in and out: the readers, the model file, and safe writing of results."""
