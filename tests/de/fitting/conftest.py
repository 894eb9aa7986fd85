from tests.conftest import placements

fitting = placements(lambda backend: backend.name in ("numpy", "numba", "cupy", "pycuda"))
compiling = placements(lambda backend: backend.name in ("numba", "cupy", "pycuda"))
