"""Arrays in, arrays out: blockwise passes, class moments, spectra, folds and calibration."""
