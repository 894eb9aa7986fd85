import shutil

import pytest

import optidyno
from tests.conftest import skip_or_fail

BACKENDS = {backend.name: backend for backend in optidyno.backends("boolgp")}


def among(*names):
    @pytest.fixture(params=names)
    def fixture(request):
        skip_or_fail(BACKENDS[request.param].why_not(), BACKENDS[request.param].on_gpu)
        return request.param

    return fixture


backend = among(*BACKENDS)
on_words = among(*(name for name in BACKENDS if name != "scalar"))
tuned = among(*(name for name in BACKENDS if name not in ("scalar", "numpy")))
gpu_backend = among(*(name for name, each in BACKENDS.items() if each.on_gpu))


def tool(*names):
    found = next(filter(shutil.which, names), None)
    if found is None:
        pytest.skip(f"{names[0]} is not installed")
    return found
