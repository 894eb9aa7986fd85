"""The backends. Listing one here enrols it in the tests, the suite, `doctor` and `bench`."""

from functools import partial

from optidyno.boolgp.job import BoolBackend
from optidyno.devices.cuda.selection import why_no_runtime

BACKENDS = (
    BoolBackend("scalar", "reference", is_benched=False),
    BoolBackend("numpy", "reference"),
    BoolBackend("numba", "numba"),
    BoolBackend("cupy", "gpu", devices=("cuda",), check=partial(why_no_runtime, "cupy")),
    BoolBackend("pycuda", "gpu", devices=("cuda",), check=partial(why_no_runtime, "pycuda")),
)
BY_NAME = {backend.name: backend for backend in BACKENDS}
