"""The tuned CPU backend: fused kernels that Numba compiles once."""
