"""Measures the project's own settings: the gate's error rates, and the kernels' shapes."""
