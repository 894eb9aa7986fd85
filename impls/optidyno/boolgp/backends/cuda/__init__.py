"""The GPU backends, and their kernels."""
