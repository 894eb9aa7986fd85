"""One small interface to the GPU, with CuPy or PyCUDA behind it."""
