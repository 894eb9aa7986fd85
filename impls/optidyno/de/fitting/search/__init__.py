"""One fit's search, as Numba kernels. `backends/cuda` has the same for the GPU."""
