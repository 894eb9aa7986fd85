"""The compiled kernels of the tuned engine."""
