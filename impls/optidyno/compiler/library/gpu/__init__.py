"""CuPy and torch, for an objective whose data is on a GPU."""
