"""The backends. Listing one here enrols it in the tests, the suite, `doctor` and `bench`."""

from functools import partial

from optidyno.boolgp.backends.job import BoolBackend
from optidyno.devices.cuda.selection import why_no_runtime

BACKENDS = (
    BoolBackend("scalar", "reference.run", is_benched=False),
    BoolBackend("numpy", "reference.run"),
    BoolBackend("numba", "numba.run"),
    BoolBackend("cupy", "cuda.run", devices=("cuda",), check=partial(why_no_runtime, "cupy")),
    BoolBackend("pycuda", "cuda.run", devices=("cuda",), check=partial(why_no_runtime, "pycuda")),
)
BY_NAME = {backend.name: backend for backend in BACKENDS}
