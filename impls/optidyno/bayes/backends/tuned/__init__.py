"""The incremental model and its engine, which the numba and cuda backends share."""
